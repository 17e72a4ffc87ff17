"""Runs the benchmarks, and prints each figure with its target.

Exits 1 if a target is missed. docs/performance.md describes the method.
"""

import argparse
import contextlib
import json
import os
import select
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import clusters
import growth
import private_copies
import python_trials
import speed
import steering
import views
from growth import cpu_seconds, family
from speed import ask, completed


class Bench:
    def __init__(self, build, folder):
        self.build = build
        self.folder = folder
        self.sweeps = 0
        self.missed = 0

    def show(self, what, figure, target="", met=True):
        self.missed += not met
        verdict = f"{'met' if met else 'MISSED'}: {target}" if target else ""
        print(f"  {what:<50} {figure:>12}  {verdict}", flush=True)

    def new_directory(self):
        self.sweeps += 1
        return self.folder / f"{self.sweeps}.winnow"

    def start(self, directory, *args):
        return subprocess.Popen(
            [self.build / "winnow", "run", "--dir", directory, *map(str, args)],
            cwd=self.folder,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )

    def run(self, directory, *args):
        """Seconds from start to exit, and the driver's peak memory in MB."""
        os.sync()  # so that no run pays for the writes of the one before
        began = time.monotonic()
        driver = self.start(directory, *args)
        # The child's ru_maxrss would start from this process's own, so the peak is read instead.
        peak = 0
        while True:
            with contextlib.suppress(IndexError):
                status = Path(f"/proc/{driver.pid}/status").read_text()
                peak = int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6
            if wait_for_exit(driver, 0.25):
                break
        assert driver.returncode == 0, driver.args
        return time.monotonic() - began, peak

    def time_to_last_end(self, directory, *args):
        """This leaves out the fixed wait for a job-wide signal that may follow the last trial."""
        os.sync()
        began = time.time()
        assert self.start(directory, *args).wait() == 0
        return ask(directory, "select max(finished_at) from trials")[0] - began

    def time_to_first_trial(self, directory, *args):
        """Each trial prints the time at which it runs."""
        began = time.time()
        assert self.start(directory, *args, "--", "date", "+%s.%N").wait() == 0
        return float((directory / "logs/1-1.log").read_text()) - began


def wait_for_exit(process, timeout):
    descriptor = os.pidfd_open(process.pid)
    exited = select.select([descriptor], [], [], timeout)[0]
    os.close(descriptor)
    return exited and process.wait() is not None


def laziness(bench):
    """A grid of 10^18 points with trials = 20"""
    grid = [f"-p{name}=1..1000000" for name in "abc"]
    delays, rows = [], set()
    for sampler in ["grid", "auto"] * 5:
        directory = bench.new_directory()
        delays.append(
            bench.time_to_first_trial(directory, *grid, "--sampler", sampler, "--trials", 20)
        )
        rows.add(ask(directory, "select count(*) from trials")[0])
    delay = statistics.median(delays)
    bench.show("to the first trial", f"{delay * 1000:.0f} ms", "within 100 ms", delay < 0.1)
    bench.show("rows", ", ".join(map(str, rows)), "exactly 20", rows == {20})


def idleness(bench):
    """A driver waiting on 2 long trials, with more in line"""
    window = 20
    driver = bench.start(bench.new_directory(), "-j2", "-px=1..9", "--", "sleep", "1000")
    time.sleep(10)
    groups = [[driver.pid], family(driver.pid)]
    before = [cpu_seconds(group) for group in groups]
    time.sleep(window)
    own, everything = [(cpu_seconds(group) - then) / window for group, then in zip(groups, before)]
    driver.send_signal(signal.SIGINT)
    driver.wait()
    bench.show("the driver's share of a core", f"{own:.4%}", "under 0.1%", own < 0.001)
    bench.show("with its agent and keepers", f"{everything:.4%}")


def placement(bench):
    """Placing 0.2 CPU + 30 MB on nodes of 1 CPU + 1 GB"""
    results = json.loads(
        subprocess.run(
            [
                bench.build / "tests/placement",
                "--benchmark_format=json",
                "--benchmark_repetitions=5",
            ],
            check=True,
            capture_output=True,
        ).stdout
    )["benchmarks"]
    cost = {
        result["run_name"]: 1 / result["items_per_second"]
        for result in results
        if result.get("aggregate_name") == "median"
    }
    base = cost["fill/3000/1"]
    bench.show(
        "15,000 requests on 3,000 nodes", f"{base * 15e6:.2f} ms", "under 20 ms", base * 15e3 < 0.02
    )
    for what, name in [
        ("at ten times the size", "fill/30000/1"),
        ("with 10 shapes", "fill/3000/10"),
        ("with both", "fill/30000/10"),
    ]:
        bench.show(
            f"cost per placement {what}",
            f"{cost[name] / base:.2f} x",
            "at most 2 x",
            cost[name] <= 2 * base,
        )
    for what, name in [
        ("3,000 nodes", "turn_over/3000/1"),
        ("30,000 nodes, 10 shapes", "turn_over/30000/10"),
    ]:
        bench.show(
            f"release and place, {what}",
            f"{cost[name] * 1e6:.2f} us",
            "under 2 us",
            cost[name] < 2e-6,
        )


def scale(bench):
    """100,000 and 1,000,000 trials that each report a metric (20 minutes, 10 GB of disk)"""

    def flags(count, last=2_000_000):
        return ["-j2", f"-px=1..{last}", "--sampler", "grid", "--trials", count, "--minimize", "x"]

    # Without a locale to load, more of a trial's cost is winnow's.
    command = ["--set", "env.LC_ALL=C", "--", "/bin/echo", "winnow: x={x}"]
    cost = {}
    # The small sweep runs before and after the large one, since a machine's speed drifts.
    for count in (100_000, 1_000_000, 100_000):
        directory = bench.new_directory()
        seconds, peak = bench.run(directory, *flags(count), *command)
        assert completed(directory) == count
        cost.setdefault(count, []).append(seconds / count)
        bench.show(f"cost per trial at {count:,}", f"{seconds / count * 1e6:.0f} us")
        if count == 1_000_000:
            large, large_peak = directory, peak
    ratio = cost[1_000_000][0] / statistics.mean(cost[100_000])
    bench.show(
        "the large sweep's over the small ones'", f"{ratio:.3f}", "at most 1.05", ratio <= 1.05
    )
    bench.show("driver's peak memory", f"{large_peak:.1f} MB", "under 100 MB", large_peak < 100)
    for name in ("status", "best"):
        began = time.monotonic()
        subprocess.run([bench.build / "winnow", name, large], check=True, capture_output=True)
        seconds = time.monotonic() - began
        bench.show(
            f"{name} at a million", f"{seconds * 1000:.0f} ms", "under 100 ms", seconds < 0.1
        )
    for what, last in [("resume", 2_000_000), ("resume after an edit", 2_000_001)]:
        count = completed(large)
        began = time.time()
        assert bench.start(large, *flags(count + 2, last), *command).wait() == 0
        seconds = (large / f"logs/{count + 1}-1.log").stat().st_mtime - began
        target = ("under 2 s", seconds < 2) if what == "resume" else ()
        bench.show(f"{what}, to its first trial", f"{seconds:.2f} s", *target)


def scanning(bench):
    """400 MB of output, in which the objective and two more names are looked for"""
    log = (
        "2026-01-02 10:11:12,345 INFO loader: read shard {0} of local_data in 0.{0} s, all valid\n"
    )
    bar = "\r 41%|####      | {0}/90000 [00:04<00:05, 19.74it/s, acc=0.{0}, loss=0.{0}]"
    step = "2026-01-02 10:11:12,345 INFO trainer: epoch 3 batch {0} lr=3e-4 time 31ms loss=0.{0}\n"
    pattern = ["--set", r"metrics.patterns.acc='accuracy is (\S+)'"]
    file = bench.folder / "output"
    for what, line, more in [
        ("lines without a metric", log, []),
        ("the same, with a pattern too", log, pattern),
        ("redraws of a bar with two metrics", bar, []),
        ("a value to store on every line", step, []),
    ]:
        block = "".join(line.format(10_000 + number) for number in range(10_000))
        file.write_text(block * (400_000_000 // len(block)) + "\nloss=1\n")
        also = ["--minimize", "loss", "--set", "metrics.also=['acc', 'val_loss']", *more]
        command = ["--", "cat", file]
        times = [bench.time_to_last_end(bench.new_directory(), *also, *command) for _ in range(3)]
        rate = file.stat().st_size / 1e6 / statistics.median(times)
        bench.show(what, f"{rate:.0f} MB/s", "200 MB/s", rate >= 200)


QUICK = [*speed.ALL, scanning, laziness, idleness, placement, private_copies.folders]
QUICK += [clusters.simulation, clusters.release, clusters.agents, clusters.distant]
QUICK += [python_trials.calls, python_trials.naps, python_trials.sharing, views.views]
QUICK += [steering.steering, growth.repeats, growth.at_once]


def main():
    everything = {"speed": speed.ALL} | {work.__name__: [work] for work in [*QUICK, scale]}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument(
        "names",
        nargs="*",
        metavar="NAME",
        help=f"any of {', '.join(everything)}; by default all but scale",
    )
    args = parser.parse_args()
    if unknown := set(args.names) - set(everything):
        parser.error(f"no benchmark is called {unknown.pop()}")
    missed = 0
    for work in [work for name in args.names for work in everything[name]] or QUICK:
        print(work.__doc__, flush=True)
        # Each has its own folder, since what one leaves would be part of the next one's project.
        with tempfile.TemporaryDirectory(prefix="winnow-bench-") as folder:
            bench = Bench(args.build.resolve(), Path(folder))
            work(bench)
        missed += bench.missed
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
