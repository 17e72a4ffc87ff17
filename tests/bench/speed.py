"""The cost of a trial beside every peer, and of a report and a command."""

import array
import contextlib
import functools
import os
import sqlite3
import statistics
import subprocess
import time

from python_trials import medians, optuna, ray

EMPTY = ["/bin/true", "1"]  # xargs and GNU parallel cannot leave the argument out
NAP = ["/bin/sleep", "0.1"]
BARE = "a bare vfork loop"


def ask(directory, sql):
    with contextlib.closing(sqlite3.connect(f"file:{directory}/sweep.db?mode=ro", uri=True)) as db:
        return [row[0] for row in db.execute(sql)]


def completed(directory):
    return ask(directory, "select count(*) from trials where state = 'completed'")[0]


def timed(*argv, **options):
    began = time.monotonic()
    subprocess.run(list(map(str, argv)), check=True, stdout=subprocess.DEVNULL, **options)
    return time.monotonic() - began


class Race:
    """Each method runs the same command `count` times, and gives the seconds that it took."""

    def __init__(self, bench, count, slots, command):
        self.bench, self.count, self.slots, self.command = bench, count, slots, command
        self.sweeps = []
        self.peak = 0

    def winnow(self):
        directory = self.bench.new_directory()
        flags = [f"-px=1..{self.count}", "--set=workdir=."]
        flags += (
            [f"-j{self.slots}"] if self.slots <= 2 else ["--cpus=1", f"--node-cpus={self.slots}"]
        )
        seconds, peak = self.bench.run(directory, *flags, "--", *self.command)
        assert completed(directory) == self.count
        self.sweeps.append(directory)
        self.peak = max(self.peak, peak)
        return seconds

    def bare(self):
        os.sync()
        return timed(self.bench.build / "tests/bare_loop", self.count, self.slots, *self.command)

    def fed(self, *launcher):
        program, argument = self.command
        os.sync()
        return timed(*launcher, program, input=f"{argument}\n" * self.count, text=True)

    def xargs(self):
        return self.fed("xargs", f"-P{self.slots}", "-n1")

    def parallel(self):
        return self.fed("parallel", f"-j{self.slots}", "--joblog", self.bench.folder / "jobs")

    def quickest(self):
        return {"winnow": self.winnow, BARE: self.bare, "xargs": self.xargs}


def peers(bench):
    """400 trials of the same command under every peer: times, and each over winnow's"""
    for command, seconds, slots in [(EMPTY, 0, 2), (NAP, 0.1, 8)]:
        race = Race(bench, 400, slots, command)
        measures = race.quickest() | {"GNU parallel": race.parallel}
        for name, peer in [("Optuna", optuna), ("Ray Tune", ray)]:
            measures[name] = functools.partial(peer, slots, seconds, "--", *command)
        times = medians(measures)
        for name, took in times.items():
            what = f"{' '.join(command)} on {slots} slots: {name}"
            bench.show(what, f"{took:.2f} s {took / times['winnow']:6.2f} x")


def throughput(bench):
    """20,000 empty trials on 2 slots"""
    race = Race(bench, 20_000, 2, EMPTY)
    rounds = [{name: run() for name, run in race.quickest().items()} for _ in range(5)]
    for name in rounds[0]:
        bench.show(name, f"{race.count / statistics.median(one[name] for one in rounds):,.0f}/s")
    for name in ("xargs", BARE):
        low, _, ratio, _, high = sorted(one[name] / one["winnow"] for one in rounds)
        target = ("at least 1", ratio >= 1) if name == "xargs" else ()
        bench.show(f"winnow over {name} ({low:.2f} to {high:.2f})", f"{ratio:.2f}", *target)


def last_tenth_over_first(race, directory):
    starts = ask(directory, "select started_at from trials order by id")
    tenth = race.count // 10 // race.slots * race.slots  # whole waves: slots turn over together
    return (starts[tenth] - starts[0]) / (starts[-1] - starts[-1 - tenth])


def utilization(bench):
    """19,440 trials of sleep 0.1 on 32 slots"""
    race = Race(bench, 19_440, 32, NAP)
    ideal = race.count * 0.1 / race.slots
    shares = {name: ideal / took for name, took in medians(race.quickest()).items()}
    for name, share in shares.items():
        bench.show(f"utilization of {name}", f"{share:.2%}")
    gap = 100 * (shares["xargs"] - shares["winnow"])
    bench.show("winnow's points below xargs", f"{gap:.2f}", "at most 0.2", gap <= 0.2)
    ratio = statistics.median(last_tenth_over_first(race, one) for one in race.sweeps)
    steady = abs(ratio - 1) <= 0.03
    bench.show("rate of the last tenth over the first", f"{ratio:.3f}", "within 3%", steady)
    bench.show("driver's peak memory", f"{race.peak:.1f} MB", "under 50 MB", race.peak < 50)
    log = sum(file.stat().st_size for file in race.sweeps[0].glob("winnow*.log"))
    bench.show("winnow's own log", f"{log} B", "under 1 MB", log < 1e6)


def handover(bench):
    """From just before a trial exits until the next one's main, on 1 slot"""
    stamps = bench.folder / "stamps"

    def gap(run):
        stamps.write_bytes(b"")
        run()
        times = array.array("d", stamps.read_bytes())
        return 1000 * statistics.median(new - old for old, new in zip(times[1::2], times[2::2]))

    race = Race(bench, 500, 1, [bench.build / "tests/stamp", stamps])
    gaps = medians({name: functools.partial(gap, run) for name, run in race.quickest().items()})
    own = gaps.pop("winnow")
    bench.show("median under winnow", f"{own:.2f} ms", "under 0.5 ms", own < 0.5)
    for name, milliseconds in gaps.items():
        bench.show(f"median under {name}", f"{milliseconds:.2f} ms")


def reports(bench):
    """20 trials on 2 slots that each print 50,000 tagged reports"""
    file = bench.folder / "reports"
    file.write_text("".join(f"winnow: loss={1 / step} step={step}\n" for step in range(1, 50_001)))

    def rate():
        directory = bench.new_directory()
        seconds, _ = bench.run(directory, "-j2", "-px=1..20", "--minimize=loss", "--", "cat", file)
        assert ask(directory, "select count(*) from metrics") == [1_000_000]
        return 1_000_000 / seconds

    stored = statistics.median(rate() for _ in range(3))
    bench.show("reports stored", f"{stored:,.0f}/s", "200,000", stored >= 200_000)


def startup(bench):
    """Short commands, from start to exit"""
    directory = bench.new_directory()
    bench.run(directory, "-px=1..100", "--minimize", "loss", "--", "echo", "loss={x}")
    for words, most in [(["--version"], 5), (["status", directory], 10)]:
        took = 1000 * statistics.median(timed(bench.build / "winnow", *words) for _ in range(101))
        bench.show(f"winnow {words[0]}", f"{took:.1f} ms", f"under {most} ms", took < most)


ALL = [peers, throughput, utilization, handover, reports, startup]
