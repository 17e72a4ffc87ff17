"""Looks for hangs in stopping: many pruned function trials, and many stops at random moments.

usage: soak.py WINNOW [--trials N] [--stops N] [--seed N]
"""

import argparse
import contextlib
import os
import random
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
from pathlib import Path

# Many of them end by themselves just as they are told to stop, which is where a race would be.
TRAIN = """
import time
def objective(params):
    yield params["x"]
    time.sleep(params["x"] % 8 * 0.001)
    yield params["x"]
"""
SWEEP = """
function = "train.py:objective"
python = "/usr/bin/python3"
objective = { metric = "loss", goal = "min" }
early_stop = { type = "asha", eta = 1e6 }
limits = { jobs = 4, grace = "60s" }
"""
# Without a hang, nothing comes near this. It is shorter than the grace, which would hide one.
PATIENCE = 30


def query(folder, sql):
    uri = f"file:{folder}/sweep.winnow/sweep.db?mode=ro"
    with contextlib.closing(sqlite3.connect(uri, uri=True, timeout=PATIENCE)) as database:
        return database.execute(sql).fetchone()[0]


@contextlib.contextmanager
def project():
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "train.py").write_text(TRAIN)
        Path(folder, "sweep.toml").write_text(SWEEP)
        yield folder


def start(winnow, folder, trials):
    return subprocess.Popen([winnow, "run", "sweep.toml", "-q", f"-px=1..{trials}"], cwd=folder)


def longest_attempt(folder):
    return query(folder, "select max(finished_at - started_at) from attempts")


def prune(winnow, trials):
    with project() as folder:
        started = time.monotonic()
        run = start(winnow, folder, trials + 4)
        try:
            assert run.wait(PATIENCE + trials / 20) == 0
        finally:
            run.kill()
        pruned = query(folder, "select count(*) from trials where state = 'pruned'")
        longest = longest_attempt(folder)
        assert pruned >= trials and longest < PATIENCE, (pruned, longest)
        assert query(folder, "select min(objective) from trials") == 1
        took = time.monotonic() - started
        print(f"{pruned} pruned in {took:.0f} s; the longest took {longest:.2f} s")


def stop(winnow, stops, chance):
    slowest = 0
    with project() as folder:
        for _ in range(stops):
            run = start(winnow, folder, 10**9)
            try:
                time.sleep(0.05 + chance.random() * 0.5)
                asked = time.monotonic()
                number = chance.choice([signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
                run.send_signal(number)
                assert run.wait(PATIENCE) in (128 + number, -number)
                slowest = max(slowest, time.monotonic() - asked)
            finally:
                run.kill()
        unsound = "select count(*) from attempts where outcome in ('running', 'failed', 'lost')"
        assert query(folder, unsound) == 0 and query(folder, "pragma integrity_check") == "ok"
        trials = query(folder, "select count(*) from trials")
        print(f"{stops} stops among {trials} trials; the slowest took {slowest:.2f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("winnow", type=os.path.abspath)
    parser.add_argument("--trials", type=int, default=50_000)
    parser.add_argument("--stops", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    prune(options.winnow, options.trials)
    stop(options.winnow, options.stops, random.Random(options.seed))


if __name__ == "__main__":
    sys.exit(main())
