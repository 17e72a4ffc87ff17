"""The benchmark of the report and the live view, on a small sweep and a large one."""

import fcntl
import os
import pty
import statistics
import subprocess
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))

from browser import Browser  # noqa: E402

SWEEP = """
command = '''[ {@id} -le $LAST ] || flock -s gate true
[ {n} != 13 ] || { echo "ValueError: {a}"; exit 1; }
for step in 1 2 3; do echo winnow: loss={a} acc={b} step=$step; done'''
objective = { metric = "loss", goal = "min" }
workdir = "."
search.sampler = "random"
limits = { jobs = 4, max_failures = 1000000 }
[params]
lr = { min = 1e-6, max = 1.0, log = true }
n = { min = 1, max = 40 }
kind = ["adam", "sgd", "lion"]
momentum = { min = 0.0, max = 1.0, when = "kind == 'sgd'" }
"""
SWEEP += "".join(f"{name} = {{ min = 0.0, max = 1.0 }}\n" for name in "abcdef")
PAINTED = "requestAnimationFrame(() => requestAnimationFrame(arguments[0]))"


def seconds(work):
    def once():
        began = time.monotonic()
        work()
        return time.monotonic() - began

    return statistics.median(once() for _ in range(3))


def cost_of_a_frame(winnow, directory):
    """Milliseconds of CPU."""
    ours, its = pty.openpty()
    watcher = subprocess.Popen([winnow, "status", "--watch", directory], stdout=its)
    seen = b""
    marks = []
    for frames in (1, 21):
        while seen.count(b"\x1b[J") < frames:
            seen += os.read(ours, 65536)
        marks.append(int(Path(f"/proc/{watcher.pid}/schedstat").read_text().split()[0]))
    watcher.terminate()
    watcher.wait()
    os.close(ours)
    os.close(its)
    return (marks[1] - marks[0]) / 20 / 1e6


def views(bench):
    """The report of 100,000 trials with 10 parameters, and the live view of them"""
    winnow = bench.build / "winnow"
    (bench.folder / "views.toml").write_text(SWEEP)
    costs = []
    for trials in (1000, 100_000):
        directory = bench.new_directory()
        os.environ["LAST"] = str(trials)
        bench.run(directory, "views.toml", "--trials", trials)
        with (bench.folder / "gate").open("w") as gate:
            fcntl.flock(gate, fcntl.LOCK_EX)
            driver = bench.start(directory, "views.toml", "--trials", trials + 4)
            while not (directory / "trials" / str(trials + 4)).exists():
                time.sleep(0.05)
            costs.append(cost_of_a_frame(winnow, directory))
        assert driver.wait() == 0
    bench.show("CPU for a frame at 1,000 trials", f"{costs[0]:.1f} ms")
    ratio = costs[1] / costs[0]
    bench.show("at 100,000, over that", f"{ratio:.2f}", "at most 1.5", ratio <= 1.5)

    page = bench.folder / "report.html"
    command = [winnow, "report", directory, "-o", page]
    took = seconds(lambda: subprocess.run(command, check=True, capture_output=True))
    bench.show("writing the report", f"{took:.2f} s", "under 3 s", took < 3)
    size = page.stat().st_size / 1e6
    bench.show("its size", f"{size:.1f} MB", "under 10 MB", size < 10)
    browser = Browser()
    try:
        took = seconds(lambda: browser.open(page).driver.execute_async_script(PAINTED))
    finally:
        browser.driver.quit()
    bench.show("opening it, until it is painted", f"{took:.2f} s", "under 3 s", took < 3)
