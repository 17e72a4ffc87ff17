"""Runs the built binary in a folder of its own, and finds the processes that came of it."""

import contextlib
import fcntl
import json
import os
import re
import sqlite3
import subprocess
import time
import uuid
from pathlib import Path
from signal import SIGKILL, SIGSTOP

import pytest

ROOT = Path(__file__).resolve().parents[2]
BINARY = os.environ.get("WINNOW_BINARY", str(ROOT / "build" / "winnow"))
PYTHON = "/usr/bin/python3"
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "winnow"
TOOLS = CACHE / "tools/bin/python"  # It has Optuna, Ray, TensorBoard, Lightning and Jupyter.
TO_PROJECT = 'cd "${WINNOW_PROJECT:-.}"; '
PATIENCE = int(os.environ.get("WINNOW_TEST_PATIENCE", 90))  # only a broken build waits this long

# In a trial's script: goes on once the test opens its gate. It goes by way of the home, since a
# private copy of the gate would have no lock.
WAIT = "flock -s ~/gate true"


def until(condition, what="a condition"):
    """Waits for `condition` to return something true, and returns that."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.01)
    return value


def need(available, what):
    if not available:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.S | re.M)


def stat_of(pid):
    """The fields after its name: state, parent and so on."""
    return Path(f"/proc/{pid}/stat").read_text(errors="replace").rpartition(")")[2].split()


def is_alive(pid):
    try:
        return stat_of(pid)[0] != "Z"
    except OSError:
        return False


def kill(*pids, signal=9):
    assert pids, "there is no process to signal"
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal)


def kill_together(pids):
    """Stops them all first, so that none sees another die."""
    for signal in (SIGSTOP, SIGKILL):
        for pid in pids:
            kill(pid, signal=signal)


class Background(subprocess.Popen):
    """A command whose output goes to a file, so that it can be read at any time."""

    def __init__(self, argv, output, **options):
        self.output = output
        with output.open("wb") as file:
            super().__init__(
                argv,
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
                start_new_session=True,
                **options,
            )

    def text(self):
        return self.output.read_text(errors="replace")

    def expect(self, text):
        until(lambda: self.poll() is not None or text in self.text(), repr(text))
        assert text in self.text()

    def finish(self, code=0):
        assert self.wait(PATIENCE) == code, self.text()
        return self.text()


class Winnow:
    def __init__(self, folder, outside):
        self.folder = folder
        self.outside = outside  # for the test's own files
        self.mark = f"WINNOW_TEST_MARK={uuid.uuid4()}"
        (outside / "bin").mkdir()
        self.env = {
            "PATH": f"{outside}/bin:{Path(BINARY).parent}:/usr/bin:/bin",
            "HOME": str(outside),
            "WINNOW_HOST_LOCKS": str(outside),
            "WINNOW_TEST_MARK": self.mark.partition("=")[2],
            **{name: value for name, value in os.environ.items() if name.endswith("SAN_OPTIONS")},
        }
        self.started = []
        self.under = ()  # a command that runs winnow, such as nsenter
        self.in_place = False  # The mark of that name sets this.

    def argv(self, args, under):
        args = list(map(str, args))
        if self.in_place and args[:1] in (["run"], ["plan"]) and "--" in args:
            at = args.index("--") + 1
            if len(args) == at + 1 and " " in args[at]:
                args[at] = TO_PROJECT + args[at]
            else:
                args[at:at] = ["sh", "-c", TO_PROJECT + 'exec "$@"', "-"]
        return [*self.under, *under, BINARY, *args]

    def __call__(self, *args, code=0, env=None, under=(), **options):
        done = subprocess.run(
            self.argv(args, under),
            cwd=self.folder,
            env={**self.env, **(env or {})},
            capture_output=True,
            timeout=PATIENCE,
            **{"text": True, **options},
        )
        assert code is None or done.returncode == code, done.stderr
        return done

    def start(self, *args, env=None, under=()):
        self.started.append(
            Background(
                self.argv(args, under),
                self.outside / f"output-{len(self.started)}",
                cwd=self.folder,
                env={**self.env, **(env or {})},
            )
        )
        return self.started[-1]

    def shell(self, script, code=0):
        done = subprocess.run(
            ["bash", "-eo", "pipefail", "-c", script],
            cwd=self.folder,
            env=self.env,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )
        assert done.returncode == code, done.stderr
        return done

    def json(self, *args, **options):
        return json.loads(self(*args, **options).stdout)

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def sweep(self, script, rest=""):
        script = TO_PROJECT + script if self.in_place else script
        return self.write("sweep.toml", f"command = '''{script}'''\n{rest}\n")

    def lines(self, name):
        path = self.folder / name
        return path.read_text().splitlines() if path.exists() else []

    def connect(self, directory="sweep.winnow", mode="ro"):
        uri = f"{(self.folder / directory / 'sweep.db').as_uri()}?mode={mode}"
        return contextlib.closing(
            sqlite3.connect(uri, uri=True, timeout=PATIENCE, isolation_level=None)
        )

    def rows(self, sql, directory="sweep.winnow"):
        with self.connect(directory) as database:
            return database.execute(sql).fetchall()

    def column(self, sql, directory="sweep.winnow"):
        return [row[0] for row in self.rows(sql, directory)]

    def status_when(self, condition, directory="sweep.winnow", **options):
        def look():
            done = self("status", directory, "--json", code=None, **options)
            status = json.loads(done.stdout) if done.returncode == 0 else None
            return status if status and condition(status) else None

        return until(look, "a status")

    def gate(self, name="gate"):
        """Closed until the returned file is."""
        path = self.folder / name
        if name == "gate":
            (self.outside / name).unlink(missing_ok=True)
            (self.outside / name).symlink_to(path)
        file = path.open("w")
        fcntl.flock(file, fcntl.LOCK_EX)
        return file

    def processes(self):
        """The pid and role of each live process that came of this test."""
        found = {}
        for entry in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if self.mark.encode() not in (entry / "environ").read_bytes().split(b"\0"):
                    continue
                words = (entry / "cmdline").read_bytes().split(b"\0")
                role = "driver" if words[0] == BINARY.encode() else "trial"
                if words[:2] in ([b"winnow", b"agent"], [b"winnow", b"keeper"]):
                    is_keeper = (entry / "comm").read_text().startswith("winnow-keeper")
                    role = "keeper" if is_keeper else "agent"
                found[int(entry.name)] = role
        return found

    def pids(self, *roles):
        return [pid for pid, role in self.processes().items() if role in roles]

    def driver(self):
        def the_only_one():  # a child of it looks the same until it has run its program
            found = self.pids("driver")
            return len(found) == 1 and found[0]

        return until(the_only_one, "one driver")

    def signal_driver(self, signal=9):
        kill(self.driver(), signal=signal)

    def clean_up(self):
        while found := self.processes():
            kill(*found)
        for process in self.started:
            process.wait()


def most_at_once(winnow, where="true", directory="sweep.winnow"):
    """The largest number of attempts that held a slot at one moment."""
    spans = winnow.rows(f"select started_at, finished_at from attempts where {where}", directory)
    level = peak = 0
    for _, change in sorted([(start, 1) for start, _ in spans] + [(end, -1) for _, end in spans]):
        level += change
        peak = max(peak, level)
    return peak
