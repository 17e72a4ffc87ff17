"""Calls the function for one trial, and prints what it gives as tagged lines."""

import faulthandler
import importlib.util
import json
import os
import random
import sys
from importlib.machinery import ModuleSpec
from types import CoroutineType, ModuleType
from typing import Any, Dict, Iterator, Mapping, Optional, Sequence, Union

from winnow_target import Function, Misuse, describe, load

# Each library's module, and its function that seeds the global generator.
_SEEDERS = {"numpy.random": "seed", "torch": "manual_seed"}


def main(target: str, workdir: str, *objectives: str) -> None:
    """Runs a trial in a process of its own."""
    faulthandler.enable()
    reporter = Reporter(in_utf8(objectives))
    try:
        function = load(target)
    except Exception as error:
        sys.exit(describe(error).rstrip())
    sys.exit(run(function, workdir, reporter))


def run(function: Function, workdir: Union[str, bytes], reporter: "Reporter") -> int:
    """Returns the exit code."""
    try:
        os.chdir(workdir)
        _seed(int(os.environ.get("WINNOW_SEED", 0)))
        result: Any = function(_nest(json.loads(os.environb.get(b"WINNOW_PARAMS", b"{}"))))
        if isinstance(result, CoroutineType):
            import asyncio

            result = asyncio.run(result)
        reporter.report(_follow(result, reporter) if hasattr(result, "__next__") else result)
        return 0
    except SystemExit as leaving:
        if leaving.code is None or isinstance(leaving.code, int):
            return (leaving.code or 0) & 0xFF
        complaint = f"{leaving.code}\n"
    except BaseException as error:
        complaint = describe(error)
    reporter.complain(complaint)
    return 1


def in_utf8(arguments: Sequence[str]) -> Sequence[str]:
    """As they were meant, whatever the locale."""
    return [os.fsencode(argument).decode() for argument in arguments]


def rehearse() -> None:
    """A fork must copy each page before it first writes there, which it can do while it waits."""
    json.dumps(_plain(_nest(json.loads(b'{"a": 1.5}'))))
    os.environb.get(b"")


class Reporter:
    """Writes past any redirection that the function makes."""

    def __init__(self, objectives: Sequence[str]) -> None:
        self._names = objectives or ["result"]
        self._out = os.dup(1)
        self._err = os.dup(2)

    def report(self, result: object) -> None:
        if result is None:
            return
        # A tag counts only at the start of a line, and the function may have left one open.
        _write(self._out, f"\nwinnow: {json.dumps(_plain(self._name(result)))}\n")

    def complain(self, text: str) -> None:
        _write(self._err, text)

    def _name(self, result: object) -> object:
        if _is_mapping(result):
            return result
        values = result if isinstance(result, (tuple, list)) else [result]
        if len(values) == len(self._names) and all(_number(one) is not None for one in values):
            return dict(zip(self._names, values))
        import reprlib

        wanted = "a number" if len(self._names) == 1 else f"{len(self._names)} numbers"
        raise Misuse(
            f"the function gave {reprlib.repr(result)}, but must give a dict of metrics, "
            f"or {wanted} for {', '.join(self._names)}"
        )


def _write(fd: int, text: str) -> None:
    rest = text.encode(errors="backslashreplace")
    while rest:
        written = os.write(fd, rest)
        rest = rest[written:]


def _follow(steps: Iterator[object], reporter: Reporter) -> object:
    while True:
        try:
            step = next(steps)
        except StopIteration as end:
            return end.value
        reporter.report(step)


def _is_mapping(value: object) -> bool:
    # Asking an abstract class about a new type is slow, and each fork would ask anew.
    return isinstance(value, dict) or (hasattr(value, "keys") and isinstance(value, Mapping))


def _number(value: Any) -> Optional[float]:
    if isinstance(value, (str, bytes)):
        return None
    try:
        return float(value.item() if hasattr(value, "item") else value)
    except (TypeError, ValueError, RuntimeError, OverflowError):
        return None


def _plain(value: Any) -> object:
    """What is no number keeps only its type, for the warning that winnow gives."""
    if _is_mapping(value):
        return {str(name): _plain(inner) for name, inner in value.items()}
    number = _number(value)
    return number if number is not None or value is None else type(value).__name__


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
    for name, seeder in _SEEDERS.items():
        if name in sys.modules:
            getattr(sys.modules[name], seeder, int)(seed)
        else:
            sys.meta_path.insert(0, _SeedOnImport(name, seed))


class _SeedOnImport:
    """For a library that the function imports only once it runs."""

    def __init__(self, name: str, seed: int) -> None:
        self._name = name
        self._seed = seed
        self._searching = False

    def find_spec(self, name: str, path: object, target: object = None) -> Optional[ModuleSpec]:
        if name != self._name or self._searching:
            return None
        self._searching = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._searching = False
        if not spec or not spec.loader:
            return spec
        execute = spec.loader.exec_module

        def execute_and_seed(module: ModuleType) -> None:
            execute(module)
            if module.__name__ == name:
                getattr(module, _SEEDERS[name], int)(self._seed)

        setattr(spec.loader, "exec_module", execute_and_seed)
        return spec
