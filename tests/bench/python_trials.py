"""The benchmarks of Python functions, beside Ray Tune and Optuna."""

import contextlib
import fcntl
import json
import sqlite3
import statistics
import subprocess
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))

from harness import CACHE, PYTHON  # noqa: E402

SCRIPTS = Path(__file__).resolve().parent / "peers"
CONDA = CACHE / "peers/bin/python"
PYTHONS = {"Debian's Python": PYTHON, "the peers' Python": CONDA}
ROUNDS = 3

SLEEPER = """import time, sklearn.svm
def objective(params):
    if params["seconds"]:
        time.sleep(params["seconds"])
    return params["x"]
"""
# What any design with a fresh fork for each trial must pay: two loops that only fork and wait.
BARE_LOOP = """import os, time, sklearn.svm
began = time.monotonic()
second = os.fork()
for _ in range(200):
    os.waitpid(os.fork() or os._exit(0), 0)
os.waitpid(second or os._exit(0), 0)
print(400 / (time.monotonic() - began))
"""
HOARDER = """import fcntl, os
DATA = os.urandom(1000) * 1_000_000
def objective(params):
    total = DATA.count(b"winnow")
    open(f"reading-{params['x']}", "w").close()
    fcntl.flock(open("gate"), fcntl.LOCK_SH)
    return total
"""


def peer(*argv):
    done = subprocess.run(list(map(str, argv)), capture_output=True, text=True, check=True)
    [line] = [line for line in done.stdout.splitlines() if line.startswith('{"peer"')]
    result = json.loads(line)
    assert result["trials"] == 400 and not result.get("errors")
    return result["wall_s"]


def ray(slots, seconds, *more):
    script = [SCRIPTS / "offline", CONDA, SCRIPTS / "ray_grid.py"]
    return peer(*script, 400, slots, seconds, "--reuse", *more)


def optuna(slots, seconds, *more):
    return peer(CONDA, SCRIPTS / "optuna_grid.py", 400, slots, seconds, "--random", *more)


def sweep_of(bench, source, python, trials, slots):
    (bench.folder / "trial.py").write_text(source)
    settings = ["--set", "function=trial.py:objective", "--set", f"python={python}"]
    return [*settings, "--minimize", "loss", f"-px=1..{trials}", "--cpus", 1, "--node-cpus", slots]


def ours(bench, python, slots, seconds):
    """From the first trial's start, which is after the import, until winnow has exited."""
    directory = bench.new_directory()
    bench.run(directory, *sweep_of(bench, SLEEPER, python, 400, slots), f"-pseconds={seconds}")
    ended = time.time()
    with contextlib.closing(sqlite3.connect(directory / "sweep.db")) as database:
        query = "select min(started_at), count(*) from trials where state = 'completed'"
        began, count = database.execute(query).fetchone()
    assert count == 400
    return ended - began


def bare_rate(python):
    threads = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
    return float(subprocess.check_output([python, "-c", BARE_LOOP], env=threads))


def medians(measures):
    """They take turns, so that a drift in the machine's speed reaches them all."""
    rounds = [[measure() for measure in measures.values()] for _ in range(ROUNDS)]
    return dict(zip(measures, map(statistics.median, zip(*rounds))))


def calls(bench):
    """400 calls of an empty function on 2 slots, with scikit-learn imported"""
    measures = {"Ray Tune": lambda: 400 / ray(2, 0), "Optuna": lambda: 400 / optuna(2, 0)}
    for name, python in PYTHONS.items():
        measures[f"winnow in {name}"] = lambda python=python: 400 / ours(bench, python, 2, 0)
        measures[f"bare forks in {name}"] = lambda python=python: bare_rate(python)
    rates = medians(measures)
    for name, rate in rates.items():
        bench.show(name, f"{rate:.0f}/s")
    for name in PYTHONS:
        for other, least in (("Ray Tune", 6), ("Optuna", 3)):
            ratio = rates[f"winnow in {name}"] / rates[other]
            bench.show(f"{name}: over {other}", f"{ratio:.1f}", f"{least}", ratio >= least)


def naps(bench):
    """400 calls that sleep for 100 ms on 8 slots, with scikit-learn imported"""
    measures = {"Ray Tune": lambda: ray(8, 0.1), "Optuna": lambda: optuna(8, 0.1)}
    for name, python in PYTHONS.items():
        measures[f"winnow in {name}"] = lambda python=python: ours(bench, python, 8, 0.1)
    for name, seconds in medians(measures).items():
        share = 400 * 0.1 / 8 / seconds
        target = "90%" if name.startswith("winnow") else ""
        bench.show(f"utilization of {name}", f"{share:.1%}", target, not target or share >= 0.9)


def memory_under(pid):
    """Each page counts once, however many processes have it."""
    rollup = Path(f"/proc/{pid}/smaps_rollup").read_text()
    lists = [path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children")]
    below = sum(memory_under(child) for child in " ".join(lists).split())
    return int(rollup.split("Pss:")[1].split()[0]) * 1024 + below


def sharing(bench):
    """8 running trials that have each read 1 GB from the import"""
    with (bench.folder / "gate").open("w") as gate:
        fcntl.flock(gate, fcntl.LOCK_EX)
        flags = ["--set=workdir=.", *sweep_of(bench, HOARDER, PYTHON, 8, 8)]
        driver = bench.start(bench.new_directory(), *flags)
        while len(list(bench.folder.glob("reading-*"))) < 8:
            assert driver.poll() is None
            time.sleep(0.05)
        size = memory_under(driver.pid) / 1e9
    assert driver.wait() == 0
    bench.show("memory of all processes", f"{size:.2f} GB", "1 to 1.25 GB", 1 <= size < 1.25)
