"""Writes a sweep's definition as TOML, with one line for each key."""

import datetime
import json
import os
import re
from typing import Any, Dict, Iterator, List, Mapping, Tuple

from ._errors import InputError
from ._space import Parameter

Path = Tuple[str, ...]

# A dict in `params` with one of these sets of keys is a parameter, as it would be in braces.
_DEFINING = ({"min", "max"}, {"mean", "std"}, {"alpha", "beta"}, {"values"}, {"value"}, {"expr"})
_OPTIONS = {"log", "step", "type", "round", "weights", "when", "grid", "booleans"}


class Definition:
    def __init__(self, keys: Mapping[str, Any]) -> None:
        lines = list(_lines((), keys))
        self._paths = [".".join(path) for path, _ in lines]
        self.text = "".join(f"{'.'.join(map(_text, path))} = {text}\n" for path, text in lines)

    def explain(self, message: str) -> str:
        """Names keys where winnow names lines, and arguments where it names flags."""

        def key_of(line: "re.Match[str]") -> str:
            return self._paths[min(int(line[1]), len(self._paths)) - 1]

        message = re.sub(r"\bstdin:(\d+)", key_of, message)
        message = re.sub(r"--accept-changes (keep|discard)\b", r'accept_changes="\1"', message)
        message = re.sub(r"--(fresh|retry-failed)\b", r"\1=True", message)
        return message.replace("retry-failed=", "retry_failed=").replace("or --dir", "or name=")


def put(keys: Dict[str, Any], path: Path, value: Any) -> None:
    """Sets a key without changing the caller's own dicts."""
    for name in path[:-1]:
        table = keys.get(name, {})
        if not isinstance(table, Mapping):
            raise InputError(f"{name} must be a dict, to have {path[-1]} set in it")
        keys[name] = dict(table)
        keys = keys[name]
    keys[path[-1]] = value


def _lines(path: Path, table: Mapping[Any, Any]) -> Iterator[Tuple[Path, str]]:
    for key, value in table.items():
        inner = (*path, str(key))
        is_param = inner[0] == "params" and len(inner) > 1
        if isinstance(value, Mapping) and value and not (is_param and _defines(value)):
            yield from _lines(inner, value)
        elif value is not None or is_param:
            try:
                yield inner, _toml(value)
            except TypeError as error:
                raise InputError(f"{'.'.join(inner)}: {error}") from None


def _defines(table: Mapping[Any, Any]) -> bool:
    known = _OPTIONS.union(*_DEFINING)
    return table.keys() <= known and any(keys <= table.keys() for keys in _DEFINING)


def _text(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


def _toml(value: Any) -> str:
    if hasattr(value, "tolist"):  # NumPy and PyTorch have this, for scalars too.
        value = value.tolist()
    if isinstance(value, Parameter):
        value = value.keys
    if value is None:
        return "{ null = true }"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, (int, float)):
        return repr(int(value) if isinstance(value, int) else float(value))
    if isinstance(value, (str, os.PathLike)):
        return _text(os.fsdecode(value))
    if isinstance(value, datetime.timedelta):
        return _text(f"{value.total_seconds()}s")
    if isinstance(value, Mapping):
        entries: List[str] = [f"{_text(str(key))} = {_toml(one)}" for key, one in value.items()]
        return "{ " + ", ".join(entries) + " }"
    if isinstance(value, (list, tuple, range)):
        return "[" + ", ".join(map(_toml, value)) + "]"
    raise TypeError(
        f"{value!r} cannot be stored; use numbers, text, booleans, None, and lists of these"
    )
