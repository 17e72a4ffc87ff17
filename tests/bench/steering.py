"""The benchmark of `apply` and `add`, on a running sweep with many trials."""

import fcntl
import statistics
import subprocess
import time

from speed import ask

TRIALS = 100_000
SWEEP = f"""
command = '[ {{@id}} -le {TRIALS} ] || flock -s gate true; echo loss {{a}}'
workdir = "."
objective = {{ metric = "loss", goal = "min" }}
limits.jobs = 4
search = {{ sampler = "random", trials = {2 * TRIALS} }}
[params]
kind = ["adam", "sgd", "lion"]
"""
SWEEP += "".join(f"{name} = {{ min = 0.0, max = 1.0 }}\n" for name in "abcd")


def steering(bench):
    """apply and add, on a running sweep of 100,000 trials with 5 parameters"""
    directory = bench.new_directory()
    (bench.folder / "steered.toml").write_text(SWEEP)

    def winnow(*words):
        began = time.monotonic()
        subprocess.run([bench.build / "winnow", *words], check=True, capture_output=True)
        return time.monotonic() - began

    def measure(what, command, words_of):
        times = [winnow(command, directory, *words_of(n)) for n in range(1, 6)]
        figure = f"{statistics.median(times):.2f} s"
        bench.show(f"{what} (slowest {max(times):.2f} s)", figure, "1 s", max(times) < 1)

    with (bench.folder / "gate").open("w") as gate:
        fcntl.flock(gate, fcntl.LOCK_EX)
        driver = bench.start(directory, "steered.toml")
        while driver.poll() is None and not (directory / f"trials/{TRIALS + 4}").exists():
            time.sleep(1)
        for sampler in ("random", "auto"):
            winnow("apply", directory, "--sampler", sampler)
            values = ["kind=adam", "b=0", "c=0", f"d={len(sampler)}"]
            measure(f"{sampler}: apply --jobs", "apply", lambda n: ["--jobs", str(4 + n)])
            measure(f"{sampler}: apply, a range", "apply", lambda n: ["-p", f"a=0..{1 - n / 50}"])
            measure(f"{sampler}: add", "add", lambda n: [f"a={n}", *values])
        winnow("stop", directory)
    driver.wait()
    assert ask(directory, "select count(*) from trials where state = 'completed'")[0] == TRIALS
