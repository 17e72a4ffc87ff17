"""Writes metrics as the tagged lines that winnow reads.

Each Python process of a trial loads this, so it imports nothing large until it is used.
"""

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Optional


def number(value: "Any") -> "Optional[float]":
    if isinstance(value, (str, bytes)):
        return None
    try:
        return float(value.item() if hasattr(value, "item") else value)
    except (TypeError, ValueError, RuntimeError, OverflowError):
        return None


def report(fd: int, metrics: object) -> None:
    _write_line(fd, "", metrics)


def notify(fd: int, name: str, content: object) -> None:
    """Writes one of the notices that metrics/notices.cpp reads."""
    _write_line(fd, f"@{name} ", content)


def _write_line(fd: int, start: str, content: object) -> None:
    import json

    # A tag counts only at the start of a line, and the trial may have left one open.
    write(fd, f"\nwinnow: {start}{json.dumps(content)}\n")


def write(fd: int, text: str) -> None:
    rest = text.encode(errors="backslashreplace")
    while rest:
        written = os.write(fd, rest)
        rest = rest[written:]
