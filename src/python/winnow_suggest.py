"""Translates the arguments of Optuna's `suggest_*` methods into a parameter's definition."""

from typing import Any, Callable, Dict, Optional, Sequence

Definition = Dict[str, Any]


def plain(choice: Any) -> Any:
    """Returns what stands for a choice in a sweep file. A class or a function has its name."""
    if hasattr(choice, "item") and getattr(choice, "ndim", None) == 0:
        choice = choice.item()
    if isinstance(choice, (list, tuple)):
        return [plain(item) for item in choice]
    if isinstance(choice, dict):
        return {str(key): plain(item) for key, item in choice.items()}
    if choice is None or (isinstance(choice, (bool, int, float, str)) and choice == choice):
        return choice
    return getattr(choice, "__name__", None) or str(choice)


def _categorical(name: str, choices: Sequence[Any]) -> Definition:
    return {"values": [plain(choice) for choice in choices]}


def _range(low: float, high: float, step: Optional[float], log: bool) -> Definition:
    if low == high or high - low < (step or 0) * (1 - 1e-9):
        return {"value": low}
    options = {"log": bool(log), "step": step}
    return {"min": low, "max": high, **{key: value for key, value in options.items() if value}}


def _float(
    name: str, low: float, high: float, *, step: Optional[float] = None, log: bool = False
) -> Definition:
    return _range(float(low), float(high), step and float(step), log)


def _int(name: str, low: int, high: int, step: int = 1, log: bool = False) -> Definition:
    if (low, high, step) == (0, 1, 1):
        return {"values": [0, 1]}
    return _range(int(low), int(high), None if step == 1 else int(step), log)


# Each takes the arguments of Optuna's method, under the same names.
METHODS: Dict[str, Callable[..., Definition]] = {
    "suggest_categorical": _categorical,
    "suggest_float": _float,
    "suggest_int": _int,
    "suggest_uniform": lambda name, low, high: _float(name, low, high),
    "suggest_loguniform": lambda name, low, high: _float(name, low, high, log=True),
    "suggest_discrete_uniform": lambda name, low, high, q: _float(name, low, high, step=q),
}


def shortest(definition: Definition) -> object:
    """Leaves out the braces where a sweep file can."""
    if len(definition) == 1:
        return next(iter(definition.values()))
    return definition
