"""The benchmarks of many nodes. The engines are those of the end-to-end tests."""

import contextlib
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))

from engines import Kubernetes, Slurm, Ssh  # noqa: E402
from harness import Winnow  # noqa: E402

RUN = ("run", "sweep.toml", "--pool", "pool.toml")


def harness_beside(engine, bench):
    outside = Path(tempfile.mkdtemp(dir=bench.folder))
    (outside / "work").mkdir()
    winnow = Winnow(outside / "work", outside)
    engine.serve(winnow)
    return winnow


def simulation(bench):
    """150,000 trials on 3,000 simulated nodes that are preempted"""
    program = bench.build / "tests/large_cluster"
    runs = [json.loads(subprocess.check_output(program)) for _ in range(5)]
    utilization = runs[0]["utilization"]
    cost = statistics.median(run["driver_us_per_trial"] for run in runs)
    bench.show("preemptions", runs[0]["preemptions"])
    bench.show("utilization of the nodes held", f"{utilization:.1%}", "95%", utilization >= 0.95)
    bench.show("driver's time for each trial", f"{cost:.0f} us", "under 50 us", cost < 50)


def release(bench):
    """Giving nodes back, with room for a tenth of those wanted"""
    for kind in (Slurm, Kubernetes):
        delays, late = [], 0
        for _ in range(3):
            with contextlib.closing(kind()) as engine:
                winnow = harness_beside(engine, bench)
                wanted = 10 * engine.room
                winnow.sweep(
                    "sleep 1",
                    f"params.x = {{ min = 1, max = {wanted} }}\n"
                    "resources = { cpus = 0.01, gpus = 0, per_node = 1 }",
                )
                limits = f"max_nodes = {wanted}\nmax_pending = {wanted}"
                winnow.write("pool.toml", engine.pool(f"{engine.size}\n{limits}"))
                winnow(*RUN)
                ended = time.time()
                assert engine.held() == []
                delays.append(ended - winnow.column("select max(finished_at) from attempts")[0])
                late += engine.ever_started() - engine.room
        name, delay = kind.__name__, max(delays)
        bench.show(f"{name}: nodes started in vain", late, "none", late == 0)
        bench.show(
            f"{name}: last trial's end to all gone", f"{delay:.1f} s", "within 5 s", delay < 5
        )


def agents(bench):
    """200 agents behind ssh on one driver"""
    count, rounds, seconds = 200, 5, 10
    with contextlib.closing(Ssh()) as engine:
        winnow = harness_beside(engine, bench)
        winnow.sweep(f"sleep {seconds}", f"params.x = {{ min = 1, max = {count * rounds} }}")
        winnow.write("pool.toml", engine.pool("cpus = 1", [f"alias{n}" for n in range(count)]))
        began = time.time()
        run = winnow.start(*RUN)
        winnow.status_when(lambda status: status["counts"]["running"] == count)
        driver = winnow.driver()
        peak = int(Path(f"/proc/{driver}/status").read_text().split("VmHWM:")[1].split()[0])
        run.finish()
        [(used, joined, done)] = winnow.rows(
            "select count(*), max(first), sum(done) from (select min(started_at) as first, "
            "sum(outcome = 'completed') as done from attempts group by node)"
        )
    bench.show("nodes that ran trials", used, "all", used == count and done == count * rounds)
    bench.show("until the last had its first", f"{joined - began:.0f} s")
    bench.show("driver's peak memory", f"{peak * 1024 / 1e6:.0f} MB")


def distant(bench):
    """2,400 trials of sleep 0.1 on the 4 slots of an ssh host, with a round trip of 50 ms"""
    count, slots, shares = 2400, 4, []
    for _ in range(3):
        with contextlib.closing(Ssh()) as engine:
            winnow = harness_beside(engine, bench)
            proxy = f"ProxyCommand={sys.executable} {Path(__file__).parent}/delay.py 0.025 %h %p"
            pool = engine.pool(f"cpus = {slots}\nargs = ['-o', '{proxy}']", ["node1"])
            winnow.write("pool.toml", pool)
            space = f"params.x = {{ min = 1, max = {count} }}"
            winnow.write("sweep.toml", f"command = ['/bin/sleep', '0.1']\n{space}")
            assert winnow.start(*RUN).wait() == 0
            [(done, seconds)] = winnow.rows(
                "select sum(state = 'completed'), max(finished_at) - min(started_at) from trials"
            )
            assert done == count
            shares.append(count * 0.1 / slots / seconds)
    share = statistics.median(shares)
    bench.show("utilization, first start to last end", f"{share:.1%}", "95%", share >= 0.95)
