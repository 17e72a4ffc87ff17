"""Describes the values that a parameter can take, beyond a constant and a list."""

from typing import Any, Dict, Iterable, Optional


class Parameter:
    """Holds what a sweep file writes in braces. It takes any of those keys."""

    def __init__(self, **keys: Any) -> None:
        self.keys: Dict[str, Any] = {key: one for key, one in keys.items() if one is not None}

    def __repr__(self) -> str:
        return f"Parameter({', '.join(f'{key}={one!r}' for key, one in self.keys.items())})"


def range(
    low: float, high: float, step: Optional[float] = None, *, when: Optional[str] = None
) -> Parameter:
    """Includes both ends, and holds integers if they and the step are integers."""
    return Parameter(min=low, max=high, step=step, when=when)


def log_range(low: float, high: float, *, when: Optional[str] = None) -> Parameter:
    """Is like `range`, on a log scale."""
    return Parameter(min=low, max=high, log=True, when=when)


def normal(mean: float, std: float, *, when: Optional[str] = None) -> Parameter:
    return Parameter(mean=mean, std=std, when=when)


def choice(
    values: Iterable[Any], weights: Optional[Iterable[float]] = None, *, when: Optional[str] = None
) -> Parameter:
    """Is one of the values, as a plain list is, but with weights or a condition."""
    return Parameter(values=list(values), weights=weights and list(weights), when=when)


def value(constant: Any, *, when: Optional[str] = None) -> Parameter:
    """Is a constant, which may itself be a list or a dict."""
    return Parameter(values=[constant], when=when)


def derived(expression: str, *, when: Optional[str] = None) -> Parameter:
    """Is computed from earlier parameters, as in `derived("2 * width")`."""
    return Parameter(expr=expression, when=when)
