"""How costs grow with the number of repeats, and of trials at once."""

import os
import signal
import statistics
import time
from pathlib import Path

from speed import completed


def family(pid):
    children = [
        int(child)
        for file in Path(f"/proc/{pid}/task").glob("*/children")
        for child in file.read_text().split()
    ]
    return [pid] + [member for child in children for member in family(child)]


def cpu_seconds(pids):
    return (
        sum(
            int(file.read_text().split()[0])
            for pid in pids
            for file in Path(f"/proc/{pid}/task").glob("*/schedstat")
        )
        / 1e9
    )


def show_ratio(bench, measure, small, large, most=None):
    rounds = [(measure(small), measure(large)) for _ in range(5)]
    for count, seconds in zip((small, large), zip(*rounds)):
        bench.show(f"CPU for {count:,}", f"{statistics.median(seconds):.2f} s")
    ratio = statistics.median(more / less for less, more in rounds)
    target = (f"at most {most}", ratio <= most) if most else ()
    bench.show("their ratio", f"{ratio:.1f}", *target)


def repeats(bench):
    """The driver's CPU for one configuration with 300 repeats, and with 3,000"""

    def measure(count):
        directory = bench.new_directory()
        flags = ["-j2", "--set=workdir=.", f"--set=search.repeats={count}", "--minimize=loss"]
        driver = bench.start(directory, *flags, "--", "echo", "loss={@id}")
        # Until it is reaped, it still shows its own time apart from its children's.
        os.waitid(os.P_PID, driver.pid, os.WEXITED | os.WNOWAIT)
        seconds = cpu_seconds([driver.pid])
        assert driver.wait() == 0 and completed(directory) == count
        return seconds

    show_ratio(bench, measure, 300, 3000, 12)


def at_once(bench):
    """The CPU of the driver, its agent and the keepers until 250 trials run at once, or 2,000"""

    def measure(count, later=0):
        directory = bench.new_directory()
        flags = ["--set=workdir=.", f"-px=1..{count}", "--cpus=1", f"--node-cpus={count}"]
        driver = bench.start(directory, *flags, "--", "sleep", "1000")
        while True:
            time.sleep(0.05)
            assert driver.poll() is None
            if (directory / f"trials/{count}").exists():
                pids = family(driver.pid)
                own = [pid for pid in pids if Path(f"/proc/{pid}/comm").read_text() != "sleep\n"]
                if len(pids) - len(own) == count:
                    break
        time.sleep(later)
        seconds = cpu_seconds(own)
        driver.send_signal(signal.SIGINT)
        driver.wait()
        return seconds

    show_ratio(bench, measure, 250, 2000, 10)
    print("The same until 5 s later, when both have supervised their trials' first seconds")
    show_ratio(bench, lambda count: measure(count, 5), 250, 2000)
