"""Writes metrics as the tagged lines that winnow reads."""

import json
import os
from typing import Any, Optional


def number(value: Any) -> Optional[float]:
    if isinstance(value, (str, bytes)):
        return None
    try:
        return float(value.item() if hasattr(value, "item") else value)
    except (TypeError, ValueError, RuntimeError, OverflowError):
        return None


def report(fd: int, metrics: object) -> None:
    # A tag counts only at the start of a line, and the trial may have left one open.
    write(fd, f"\nwinnow: {json.dumps(metrics)}\n")


def write(fd: int, text: str) -> None:
    rest = text.encode(errors="backslashreplace")
    while rest:
        written = os.write(fd, rest)
        rest = rest[written:]
