"""Runs a sweep, or resumes it."""

import functools
import os
import sys
from typing import Any, Callable, Dict, Mapping, Optional, Sequence, TypeVar, Union, cast

from ._definition import Definition, put
from ._errors import InputError
from ._function import name_function
from ._program import drive
from ._progress import Progress
from ._sweep import Path, Sweep

Metrics = Union[str, Sequence[str], None]
Amount = Union[float, str, None]
Run = TypeVar("Run", bound=Callable[..., Any])


def _in_the_order_given(function: Run) -> Run:
    """A function's tuple follows the order of `minimize` and `maximize`, which Python hides."""

    @functools.wraps(function)
    def note_order(*args: Any, **keys: Any) -> Any:
        goals = [key for key in keys if key in ("minimize", "maximize")]
        return function(*args, **keys, _maximize_first=goals[:1] == ["maximize"])

    return cast(Run, note_order)


@_in_the_order_given
def run(
    target: Union[Callable[..., Any], str, Sequence[str], None] = None,
    params: Optional[Mapping[str, Any]] = None,
    *,
    minimize: Metrics = None,
    maximize: Metrics = None,
    trials: Optional[int] = None,
    trainings: Optional[int] = None,
    early_stop: Union[bool, Mapping[str, Any]] = False,
    baseline: Union[bool, Mapping[str, Any], None] = None,
    seed: Optional[int] = None,
    jobs: Optional[int] = None,
    cpus: Optional[float] = None,
    gpus: Amount = None,
    memory: Optional[str] = None,
    name: Optional[str] = None,
    dir: Optional[Path] = None,
    accept_changes: Optional[str] = None,
    retry_failed: bool = False,
    fresh: bool = False,
    detach: bool = False,
    quiet: bool = False,
    **keys: Any,
) -> Sweep:
    """Runs the sweep until it ends. The same call resumes it, and one with more trials extends it.

    `target` is a function that takes a dict of parameters, or Optuna's trial; or a command, as a
    list or as shell text. In `params`, a list is a choice, and a dict is a group.

    The named arguments are the flags of `winnow run`. Any other is a key of the sweep file, such
    as `search={"repeats": 3}`. The results go to `NAME.winnow`, by default `sweep.winnow`.
    """
    keys = {"name": name, "params": params, **keys}
    directory = os.fspath(dir) if dir is not None else f"{name or 'sweep'}.winnow"
    _add_objectives(keys, minimize, maximize)
    if early_stop:
        keys["early_stop"] = {"type": "auto"} if early_stop is True else early_stop
    shortcuts: Dict[str, Dict[str, Any]] = {
        "search": {"trials": trials, "trainings": trainings, "baseline": baseline, "seed": seed},
        "limits": {"jobs": jobs},
        "resources": {"cpus": cpus, "gpus": gpus, "memory": memory},
    }
    for table, entries in shortcuts.items():
        for key, value in entries.items():
            if value is not None:
                put(keys, (table, key), value)
    if target is not None and ("command" in keys or "function" in keys):
        raise InputError("give a target, or one of command and function, but not both")
    if callable(target):
        keys["function"] = name_function(target, directory)
    elif target is not None:
        keys["command"] = target
    if "function" in keys:
        keys.setdefault("python", sys.executable)

    switches = {"retry-failed": retry_failed, "fresh": fresh, "detach": detach, "quiet": quiet}
    arguments = ["run", "-", "--dir", directory]
    arguments += [f"--{flag}" for flag, is_on in switches.items() if is_on]
    if accept_changes is not None:
        arguments.append(f"--accept-changes={accept_changes}")
    definition = Definition(keys)
    progress = Progress(os.path.abspath(directory), quiet)
    try:
        drive(arguments, definition.text, definition.explain, progress.tick)
    finally:
        progress.show()
    return Sweep(directory)


def _add_objectives(keys: Dict[str, Any], minimize: Metrics, maximize: Metrics) -> None:
    goals = [(minimize, "min"), (maximize, "max")]
    objectives = [
        {"metric": metric, "goal": goal}
        for metrics, goal in (goals[::-1] if keys.pop("_maximize_first") else goals)
        for metric in ([metrics] if isinstance(metrics, str) else metrics or [])
    ]
    if len(objectives) == 1:
        for key, value in objectives[0].items():
            put(keys, ("objective", key), value)
    elif objectives and "objective" in keys:
        raise InputError("give several objectives in objective, or in minimize and maximize")
    elif objectives:
        keys["objective"] = objectives
