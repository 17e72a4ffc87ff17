"""Calls the function for one trial, and prints what it gives as tagged lines."""

import faulthandler
import json
import os
import random
import sys
from types import CoroutineType
from typing import Any, Dict, Iterator, Mapping, Sequence, Union

from winnow_imports import when_imported
from winnow_optuna import Lacking, Trial, is_pruning, wants_trial
from winnow_reports import notify, number, report, write
from winnow_target import Function, UserError, describe, load


def main(target: str, workdir: str, *objectives: str) -> None:
    """Runs a trial in a process of its own."""
    faulthandler.enable()
    reporter = Reporter(in_utf8(objectives))
    try:
        function = load(target)
    except Exception as error:
        reporter.write_error(describe(error))
        sys.exit(2)
    sys.exit(run(function, workdir, reporter))


def run(function: Function, workdir: Union[str, bytes], reporter: "Reporter") -> int:
    """Returns the exit code."""
    try:
        os.chdir(workdir)
        if "WINNOW_PROJECT_COPY" in os.environ:
            os.environ["PWD"] = os.fsdecode(workdir)
        _seed(int(os.environ.get("WINNOW_SEED", 0)))
        flat = json.loads(os.environb.get(b"WINNOW_PARAMS", b"{}"))
        params = _nest(flat)
        if wants_trial(function):
            params = Trial(flat, params, reporter.names, reporter.report)
        result: Any = function(params)
        if isinstance(result, CoroutineType):
            import asyncio

            result = asyncio.run(result)
        if hasattr(result, "__next__"):
            result = _report_each(result, reporter)
        reporter.report(result, params.last_step() if isinstance(params, Trial) else {})
        return 0
    except Lacking as lacking:
        reporter.notify("lacks", lacking.notice)
        message = f"the function asks for {lacking.notice['name']!r}, which it was not given\n"
    except SystemExit as exit_request:
        if exit_request.code is None or isinstance(exit_request.code, int):
            return (exit_request.code or 0) & 0xFF
        message = f"{exit_request.code}\n"
    except BaseException as error:
        if is_pruning(error):
            reporter.notify("pruned", str(error))
            return 0
        message = describe(error)
    reporter.write_error(message)
    return 1


def in_utf8(arguments: Sequence[str]) -> Sequence[str]:
    """Decodes the arguments as UTF-8, whatever the locale."""
    return [os.fsencode(argument).decode() for argument in arguments]


def warm_up() -> None:
    """A fork must copy each page before it first writes there, which it can do while it waits."""
    json.dumps(_plain(_nest(json.loads(b'{"a": 1.5}'))))
    os.environb.get(b"")


class Reporter:
    """Writes past any redirection that the function makes."""

    def __init__(self, objectives: Sequence[str]) -> None:
        self.names = objectives or ["result"]
        self._out = os.dup(1)
        self._err = os.dup(2)

    def report(self, result: object, step: Mapping[str, object] = {}) -> None:
        if result is not None:
            report(self._out, _plain({**step, **self._name(result)}))

    def notify(self, name: str, content: object) -> None:
        notify(self._out, name, content)

    def write_error(self, text: str) -> None:
        write(self._err, text)

    def _name(self, result: Any) -> Any:
        if _is_mapping(result):
            return result
        values = result if isinstance(result, (tuple, list)) else [result]
        if len(values) == len(self.names) and all(number(one) is not None for one in values):
            return dict(zip(self.names, values))
        import reprlib

        wanted = "a number" if len(self.names) == 1 else f"{len(self.names)} numbers"
        raise UserError(
            f"the function gave {reprlib.repr(result)}, but must give a dict of metrics, "
            f"or {wanted} for {', '.join(self.names)}"
        )


def _report_each(steps: Iterator[object], reporter: Reporter) -> object:
    while True:
        try:
            step = next(steps)
        except StopIteration as end:
            return end.value
        reporter.report(step)


def _is_mapping(value: object) -> bool:
    # Asking an abstract class about a new type is slow, and each fork would ask anew.
    return isinstance(value, dict) or (hasattr(value, "keys") and isinstance(value, Mapping))


def _plain(value: Any) -> object:
    """Replaces a value that is not a number by its type's name, for winnow's warning."""
    if _is_mapping(value):
        return {str(name): _plain(inner) for name, inner in value.items()}
    real = number(value)
    return real if real is not None or value is None else type(value).__name__


def _nest(flat: Mapping[str, object]) -> Dict[str, Any]:
    nested: Dict[str, Any] = {}
    for name, value in flat.items():
        *groups, leaf = name.split(".")
        table = nested
        for group in groups:
            table = table.setdefault(group, {})
        table[leaf] = value
    return nested


def _seed(seed: int) -> None:
    random.seed(seed)
    # The libraries are seeded even if the function imports them only once it runs.
    when_imported("numpy.random", lambda module: getattr(module, "seed", int)(seed))
    when_imported("torch", lambda module: getattr(module, "manual_seed", int)(seed))
