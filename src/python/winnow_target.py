"""Imports the function that `train.py:objective` or `pkg.mod:fn` names."""

import importlib.util
import os
import sys
import traceback
from types import ModuleType
from typing import Any, Callable, Dict, Optional

from winnow_study_script import until_study

Function = Callable[[Dict[str, Any]], object]


class UserError(Exception):
    """Reports a mistake that needs no traceback to explain it."""


def load(target: str) -> Function:
    place, _, name = target.rpartition(":")
    sys.argv[:] = [place]  # A module that parses its arguments on import finds none.
    found: object = _import_file(place, name) if place.endswith(".py") else _import_module(place)
    for part in name.split("."):
        if not hasattr(found, part):
            raise UserError(f"{place} has no function {name!r}{_suggest(part, found)}")
        found = getattr(found, part)
    if not callable(found):
        kind = type(found).__name__
        raise UserError(f"{name!r} in {place} is not a function, but of type {kind}")
    return found


def check_arguments(function: Function, target: str) -> None:
    import inspect

    try:
        signature = inspect.signature(function, follow_wrapped=False)
    except (TypeError, ValueError):
        return  # The function is not written in Python.
    try:
        signature.bind({})
    except TypeError:
        name = target.rpartition(":")[2]
        raise UserError(f"{name}{signature} must take one argument: a dict of parameters") from None


def describe(error: BaseException) -> str:
    """Returns the traceback, starting at the user's first frame."""
    if isinstance(error, UserError):
        return f"{error}\n"
    frames = error.__traceback__
    while frames and _is_ours(frames.tb_frame.f_globals.get("__name__")):
        frames = frames.tb_next
    return "".join(traceback.format_exception(type(error), error, frames))


def _is_ours(module: Optional[str]) -> bool:
    known = ("winnow_", "importlib", "_frozen_importlib", "asyncio.")
    return (module or "").startswith(known)


def _import_file(place: str, function: str) -> ModuleType:
    path = os.path.abspath(place)
    if not os.path.isfile(path):
        raise UserError(f"there is no file {path!r}")
    # The file's neighbours come first, as they do for a script.
    sys.path[:0] = dict.fromkeys([os.path.dirname(path), os.getcwd()])
    name = os.path.basename(path)[: -len(".py")].replace(".", "_")
    while name in sys.modules:
        name += "_"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    # Cached bytecode is bypassed, as it misses an edit of the same size within a second.
    with open(path, "rb") as source:
        text = source.read()
    code = compile(text, path, "exec")
    with until_study(module, function) as run_main_block:
        exec(code, vars(module))
        run_main_block(text, path)
    return module


def _import_module(place: str) -> ModuleType:
    sys.path.insert(0, os.getcwd())
    try:
        return importlib.import_module(place)
    except ModuleNotFoundError as error:
        if not f"{place}.".startswith(f"{error.name}."):
            raise
        here = os.getcwd()
        raise UserError(f"{sys.executable} finds no module {place!r} from {here!r}") from None


def _suggest(name: str, owner: object) -> str:
    import difflib

    module = getattr(owner, "__name__", None)
    members = getattr(owner, "__dict__", {}).items()
    own = [k for k, v in members if callable(v) and getattr(v, "__module__", "") == module]
    close = difflib.get_close_matches(name, own, 1)
    if close:
        return f"; did you mean {close[0]!r}?"
    return "; it has " + ", ".join(own[:10]) if own else ""
