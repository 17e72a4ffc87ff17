"""Shows how far a sweep has got, in a notebook."""

import html
import json
import sys
import time
from typing import Any, Optional

from ._errors import Error
from ._program import ask


class Progress:
    """Does nothing outside a notebook, where winnow's own lines are enough."""

    def __init__(self, directory: str, is_quiet: bool = False) -> None:
        ipython: Any = sys.modules.get("IPython")
        is_notebook = ipython is not None and hasattr(ipython.get_ipython(), "kernel")
        self._is_shown = is_notebook and not is_quiet
        self._directory = directory
        self._display: Optional[Any] = None
        self._due = 0.0

    def tick(self) -> None:
        if time.monotonic() >= self._due:
            self.show()

    def show(self) -> None:
        began = time.monotonic()
        try:
            status = self._is_shown and json.loads(ask("status", self._directory, "--json"))
        except Error:
            status = None  # The directory is yet to be made.
        self._due = time.monotonic() + max(0.5, 20 * (time.monotonic() - began))
        if not status or not (status["alive"] or self._display):
            return
        content = _describe(status)
        if self._display:
            self._display.update(content, raw=True)
        else:
            display = sys.modules["IPython"].display.display
            self._display = display(content, raw=True, display_id=True)


def _describe(status: Any) -> "dict[str, str]":
    counts = status["counts"]
    text = ", ".join(f"{count:,} {state}" for state, count in counts.items() if count)
    best = status["best"]
    for metric, value in (best["objectives"] if best else {}).items():
        text += f"; best {metric} {value:.6g}"
    done = sum(counts[state] for state in ("completed", "pruned", "failed"))
    left = counts["running"] + counts["queued"] + (status["unstarted"] or 0)
    is_known = status["unstarted"] is not None or not status["alive"]
    bar = f'<progress value="{done}" max="{done + left}">' if is_known else "<progress>"
    return {"text/plain": text, "text/html": f"{bar}</progress> {html.escape(text)}"}
