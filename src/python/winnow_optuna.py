"""Stands in for Optuna's trial, so that an `objective(trial)` runs unchanged."""

import functools
import json
import os
import sys
from types import SimpleNamespace
from typing import Any, Callable, Dict, Optional, Sequence, Set

from winnow_reports import number
from winnow_suggest import METHODS, plain, shortest

Report = Callable[[Dict[str, object]], None]


class Lacking(BaseException):
    """Ends the trial. It is no Exception, since an objective may well catch those."""

    def __init__(self, name: str, definition: object) -> None:
        self.notice = {"name": name, "definition": definition}


def wants_trial(function: Any) -> bool:
    """Goes by the name or the annotation of the first argument, or by a call of `suggest_*`."""
    skipped = 0
    while isinstance(function, functools.partial):
        function, skipped = function.func, skipped + len(function.args)
    function = getattr(function, "__wrapped__", function)
    if not hasattr(function, "__code__"):
        function = getattr(function, "__call__", None)
    code = getattr(function, "__code__", None)
    if code is None:
        return False
    skipped += hasattr(function, "__self__")
    name = code.co_varnames[skipped] if skipped < code.co_argcount else ""
    annotation = str(getattr(function, "__annotations__", {}).get(name, ""))
    return name == "trial" or "Trial" in annotation or _suggests(code)


def _suggests(code: Any) -> bool:
    inner = [one for one in code.co_consts if hasattr(one, "co_names")]
    return any(name in METHODS for name in code.co_names) or any(map(_suggests, inner))


def is_pruning(error: BaseException) -> bool:
    return any(kind.__name__ == "TrialPruned" for kind in type(error).__mro__)


class Trial(Dict[str, Any]):
    """It is also the dict of parameters, for a function that only calls its argument `trial`."""

    def __init__(
        self, flat: Dict[str, Any], nested: Dict[str, Any], names: Sequence[str], report: Report
    ) -> None:
        super().__init__(nested)
        self.number = self._trial_id = int(os.environ.get("WINNOW_TRIAL", 1)) - 1
        self.params: Dict[str, Any] = {}
        self.user_attrs: Dict[str, Any] = {}
        self._given = flat
        self._names = names
        self._report = report
        self._steps: Set[int] = set()
        self._last: Optional[Dict[str, object]] = None
        for method in METHODS:
            setattr(self, method, functools.partial(self._suggest, method))

    def __bool__(self) -> bool:
        return True

    def __reduce__(self) -> Any:
        return dict, (dict(self),)

    def _suggest(self, method: str, *args: Any, **kwargs: Any) -> Any:
        definition = METHODS[method](*args, **kwargs)
        name = args[0] if args else kwargs["name"]
        if name not in self._given:
            raise Lacking(name, shortest(definition))
        value = self._given[name]
        if method == "suggest_categorical":
            choices = list(args[1] if len(args) > 1 else kwargs["choices"])
            equal = [choice for choice in choices if plain(choice) == value]
            # True equals 1, so a choice of the same type comes first.
            equal.sort(key=lambda choice: type(plain(choice)) is not type(value))
            value = equal[0] if equal else value
        elif number(value) is not None and (method != "suggest_int" or value == int(value)):
            value = int(value) if method == "suggest_int" else float(value)
        else:
            raise TypeError(f"{method} cannot give {name} = {value!r}, which the sweep chose")
        self.params[name] = value
        return value

    def report(self, value: Any, step: int) -> None:
        if number(value) is None:
            raise TypeError(f"report needs a number, not {type(value).__name__}")
        if int(step) not in self._steps:  # Optuna also keeps a step's first value.
            self._steps.add(int(step))
            self._last = {self._names[0]: number(value), "step": int(step)}
            self._report(self._last)

    def should_prune(self) -> bool:
        """winnow stops a trial from outside."""
        return False

    def set_user_attr(self, key: str, value: Any) -> None:
        self.user_attrs[key] = value
        if number(value) is not None and key not in (*self._names, "step"):
            self._report({key: value})
        if "WINNOW_DIR" in os.environ:
            with open(os.path.join(os.environ["WINNOW_DIR"], "user_attrs.json"), "w") as file:
                json.dump(plain(self.user_attrs), file)

    def last_step(self) -> Dict[str, object]:
        """The result belongs to the step of the last report."""
        return {"step": self._last["step"]} if self._last else {}

    @property
    def study(self) -> SimpleNamespace:
        """Has what Optuna's pruning callbacks ask of a study."""
        kinds = sys.modules["optuna"].study.StudyDirection
        goals = os.environ.get("WINNOW_GOALS", "min").split(",")
        directions = [kinds.MAXIMIZE if goal == "max" else kinds.MINIMIZE for goal in goals]
        return SimpleNamespace(
            study_name="winnow",
            direction=directions[0],
            directions=directions,
            user_attrs={},
            _is_multi_objective=lambda: len(directions) > 1,
        )
