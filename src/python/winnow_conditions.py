"""Writes conditions on parameters in the language of a sweep file."""

import json
from typing import Any, Dict, List, Sequence, Tuple

# All of its parts must hold. With none, it always holds.
Condition = Tuple[str, ...]


class _Among(str):
    name: str
    chosen: Sequence[Any]
    everything: Sequence[Any]


def is_among(name: str, chosen: Sequence[Any], everything: Sequence[Any]) -> Condition:
    """`chosen` is a part of `everything`, in the same order, and is not empty."""
    if len(chosen) == len(everything):
        return ()
    part = _Among(*_tests(name, chosen, everything))
    part.name, part.chosen, part.everything = name, chosen, everything
    return (part,)


def simplify(condition: Condition) -> Condition:
    """Joins the parts that are about one parameter, such as those of an `if` and its `elif`."""
    parts: Dict[str, str] = {}
    for part in condition:
        key = part.name if isinstance(part, _Among) else f"({part})"
        earlier = parts.get(key)
        if isinstance(part, _Among) and isinstance(earlier, _Among):
            both = [value for value in part.chosen if value in earlier.chosen]
            [part] = is_among(key, both or part.chosen, part.everything)
        parts[key] = part
    return tuple(parts.values())


def _tests(name: str, chosen: Sequence[Any], everything: Sequence[Any]) -> Condition:
    if not (name.isascii() and name.isidentifier()):
        name = "`" + name.replace("`", "``") + "`"
    if isinstance(everything, range):
        start = len(everything) - len(chosen)
        if list(chosen) == list(everything[start:]):
            return (f"{name} > {everything[start - 1]}",)
    literals = [_literal(value) for value in chosen if value is not None]
    tests = [f"{name} is null"] if len(literals) < len(chosen) else []
    if len(literals) == 1:
        tests.append(f"{name} == {literals[0]}")
    elif literals:
        tests.append(f"{name} in ({', '.join(literals)})")
    return either([(test,) for test in tests])


def either(conditions: List[Condition]) -> Condition:
    different = list(dict.fromkeys(conditions))
    common = tuple(part for part in different[0] if all(part in one for one in different))
    rests = [" and ".join(part for part in one if part not in common) for one in different]
    return common if "" in rests else (*common, "(" + " or ".join(rests) + ")")


def _literal(value: Any) -> str:
    if isinstance(value, (bool, int, float)):
        return repr(value).lower()
    text = value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))
    return "'" + text.replace("'", "''") + "'"
