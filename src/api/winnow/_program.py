"""Finds the `winnow` program and runs it."""

import ctypes
import functools
import importlib.metadata
import os
import signal
import subprocess
import sys
import threading
from collections import deque
from typing import Callable, Deque, Optional, Sequence

from ._errors import Error, error_for

_PAUSED = 75
_PR_SET_PDEATHSIG = 1


@functools.lru_cache(maxsize=None)
def find_program() -> str:
    """Returns the one that was installed with this package, so that their versions agree."""
    home = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    places = [os.path.join(home, "bin", "winnow")]  # `pip install --target` puts it there.
    for package in importlib.metadata.distributions(name="winnow-tune", path=[home]):
        places += [str(one.locate()) for one in package.files or [] if one.match("bin/winnow")]
    for place in places:
        if os.access(place, os.X_OK):
            return os.path.normpath(place)
    raise Error("the winnow program is missing; install the package winnow-tune again")


def ask(*arguments: object) -> str:
    """Runs a command that only answers, and returns its output."""
    done = subprocess.run(
        [find_program(), *map(str, arguments)],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if done.returncode != 0:
        raise error_for(done.returncode, _last_message(done.stderr))
    return done.stdout


def drive(
    arguments: Sequence[str],
    definition: str = "",
    explain: Callable[[str], str] = str,
    on_tick: Callable[[], None] = lambda: None,
) -> None:
    """Runs a command that runs trials, and shows its messages as they come.

    An interrupt stops the trials as Ctrl-C does, and is raised once they have ended.
    """
    prctl = ctypes.CDLL(None).prctl
    process = subprocess.Popen(
        [find_program(), *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        # It gets each interrupt once, from us, and it stops if we are killed.
        start_new_session=True,
        preexec_fn=lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGTERM),
    )
    assert process.stdin and process.stdout
    lines: Deque[str] = deque(maxlen=1000)
    reader = threading.Thread(target=_read, args=(process, definition, lines), daemon=True)
    reader.start()
    interrupt: Optional[KeyboardInterrupt] = None
    recent: Deque[str] = deque(maxlen=200)
    is_over = False
    while not is_over:
        try:
            reader.join(0.1)
            is_over = process.stdout.closed
            _show(lines, recent, explain)
            on_tick()
        except KeyboardInterrupt as error:
            interrupt = error
            process.send_signal(signal.SIGINT)
    code = process.wait()
    if interrupt:
        raise interrupt
    if code not in (0, _PAUSED):
        raise error_for(code, _last_message("".join(recent)))


def _read(process: "subprocess.Popen[str]", definition: str, lines: Deque[str]) -> None:
    assert process.stdin and process.stdout
    with process.stdout as output:
        try:
            with process.stdin as source:
                source.write(definition)
        except BrokenPipeError:
            pass  # It has refused its arguments, and says why.
        for line in output:
            lines.append(line)


def _show(lines: Deque[str], recent: Deque[str], explain: Callable[[str], str]) -> None:
    while lines:
        recent.append(explain(lines.popleft()))
        # An error's message goes into the exception instead.
        if not any(line.startswith("winnow: ") for line in recent):
            sys.stderr.write(recent[-1])
            sys.stderr.flush()


def _last_message(output: str) -> str:
    _, found, message = ("\n" + output).partition("\nwinnow: ")
    return message.strip() if found else "\n".join(output.strip().splitlines()[-20:])
