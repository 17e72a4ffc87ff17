"""CPUs and memory: handed out exactly, given back clean, and every wait explained."""

import json
import os
import resource
import shlex
from pathlib import Path

import pytest

from harness import PYTHON, WAIT, is_alive, most_at_once, need, until


@pytest.mark.parametrize("count", [50, pytest.param(1200, marks=pytest.mark.static)])
@pytest.mark.in_place
def test_hundredths_of_a_cpu_all_run_at_once(winnow, count):
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    with winnow.gate():
        run = winnow.start(
            "run",
            "--cpus",
            0.01,
            "--node-cpus",
            12,
            "-p",
            f"x=1..{count}",
            "--",
            f"ulimit -n >> started; exec {WAIT}",
            under=["prlimit", f"--nofile=1024:{hard}"],
        )
        until(lambda: len(winnow.lines("started")) == count)
        status = winnow.status_when(lambda s: len(s["nodes"][0]["trials"]) == count)
        assert status["nodes"][0]["free"]["cpus"] == 12 - count / 100
    run.finish()
    assert set(winnow.lines("started")) == {"1024"}


def test_real_affinity_equals_the_grant(winnow):
    winnow(
        "run",
        "--cpus",
        1,
        "-p",
        "x=1..12",
        "--",
        "flock -n cpu-$WINNOW_CPUS grep Cpus_allowed_list /proc/self/status && echo $WINNOW_CPUS",
    )
    for trial, state, cpus in winnow.rows("select trial_id, outcome, cpus from attempts"):
        [cpu] = json.loads(cpus)
        assert state == "completed"
        assert winnow("logs", "-t", trial).stdout.split() == ["Cpus_allowed_list:", *[str(cpu)] * 2]


@pytest.mark.parametrize(
    "flags", ["", "--cpus 0.5", "--cpus 1 --set resources.pin=false", "--cpus 1 --node-cpus 9999"]
)
def test_nothing_is_pinned(winnow, flags):
    winnow("run", *flags.split(), "--", "env -u OMP_NUM_THREADS nproc; echo [$WINNOW_CPUS]")
    assert winnow("logs", "-t", 1).stdout.split() == [str(len(os.sched_getaffinity(0))), "[]"]


def test_only_inherited_cpus_are_used(winnow):
    last = max(os.sched_getaffinity(0))
    under = ["taskset", "-c", str(last)]
    assert winnow.json("nodes", "--json", under=under)["nodes"][0]["total"]["cpus"] == 1
    winnow("run", "--cpus", 1, "-p", "x=1..3", "--", "true", under=under)
    assert winnow.column("select distinct cpus from attempts") == [f"[{last}]"]


@pytest.mark.in_place
def test_two_sweeps_take_different_whole_cores(winnow):
    machine = {"HWLOC_SYNTHETIC": "numa:2 core:4 pu:2"}
    with winnow.gate():
        runs = [
            winnow.start(
                "run",
                "--dir",
                name,
                "--cpus",
                4,
                "-p",
                "x=1,2",
                "--",
                f"echo $WINNOW_CPUS >> pins; {WAIT}",
                env=machine,
            )
            for name in "ab"
        ]
        until(lambda: len(winnow.lines("pins")) == 4)
    for run in runs:
        run.finish()
    pins = [[int(cpu) for cpu in line.split(",")] for line in winnow.lines("pins")]
    assert sorted(sum(pins, [])) == list(range(16))
    assert all(len({cpu // 2 for cpu in pin}) == 2 for pin in pins)


@pytest.mark.parametrize(
    "resources, at_once, needs, words",
    [
        ("memory = '3GiB'", 2, {"memory_bytes": 3 << 30}, "2 GiB of 8 GiB free"),
        ("cpus = 2.5", 3, {"cpus": 2.5}, "0.5 of 8 free"),
        ("custom.licence = 2", 1, {"custom": {"licence": 2}}, "1 of 3 free (held by trial 1)"),
        ("per_node = 4\nlabels = ['ssd']", 4, {"per_node": 4}, "held by trials 1, 2, 3 and 4"),
    ],
)
@pytest.mark.in_place
def test_each_dimension_limits_and_is_explained(winnow, resources, at_once, needs, words):
    winnow.sweep(WAIT, f"params.x = {{ min = 1, max = 9 }}\n[resources]\n{resources}")
    winnow.write(
        "pool.toml",
        "[[pool]]\ntype = 'local'\ncpus = 8\nmemory = '8GiB'\n"
        "custom.licence = 3\nlabels = ['ssd']",
    )
    with winnow.gate():
        run = winnow.start("run", "sweep.toml", "--pool", "pool.toml")
        status = winnow.status_when(
            lambda s: s["counts"]["running"] == at_once
            and s["waiting"]
            and s["waiting"][0]["reason"] == "resources"
        )
        [wait] = status["waiting"]
        assert wait["needs"].items() >= needs.items() and words in wait["message"]
        assert status["nodes"][0]["trials"] == list(range(1, at_once + 1))
        assert wait["message"] in winnow("status").stdout
    assert "waiting" not in run.finish()  # ordinary turnover ends it
    assert most_at_once(winnow) == at_once
    assert sum("waiting: next" in line for line in winnow.lines("sweep.winnow/winnow.log")) == 1


@pytest.mark.in_place
def test_small_trials_fill_gaps_and_a_large_one_does_not_starve(winnow):
    winnow.sweep(
        f"[ {{x}} -gt 2 ] || {WAIT}",
        """params.x = { min = 1, max = 40 }
pool.cpus = 4
[resources]
cpus = 1
override = [{ when = "x == 1 or x == 2", cpus = 3 }]""",
    )
    with winnow.gate():
        run = winnow.start("run", "sweep.toml")
        status = winnow.status_when(lambda s: s["counts"]["completed"] == 38)
        assert status["counts"]["running"] == 1
    run.finish()
    winnow(
        "run",
        "sweep.toml",
        "--dir",
        "whole",
        "--set",
        "resources.override=[{ when = 'x == 3', cpus = 4 }]",
    )
    assert winnow.column("select id from results where x = 3", "whole") == [3]


def test_a_shape_too_rare_to_foresee_fails_alone(winnow):
    winnow.sweep(
        "true",
        """params.x = { min = 1, max = 1000000 }
search = { sampler = "grid", trials = 3 }
pool.gpus = [{ id = 0, memory = "8GiB" }, { id = 1, memory = "16GiB" }]
resources.override = [{ when = "x == 2", gpus = 2 }, { when = "x == 2", gpu_memory = "9GiB" }]""",
    )
    assert "needs 2 GPUs with at least 9 GiB" in winnow("run", "sweep.toml").stderr
    assert winnow.column("select reason from trials") == [None, "unschedulable", None]


@pytest.mark.in_place
def test_a_slot_is_reused_only_when_every_descendant_is_gone(winnow):
    winnow.write(
        "trial.sh",
        """exec 9> device; flock -n 9 || exit 1
mkfifo ready$1
setsid env -i /bin/sh -c "trap '' TERM; echo \\$\\$ >> escaped; echo > ready$1; exec sleep 1000" &
read done < ready$1""",
    )
    winnow(
        "run", "-j", 1, "-p", "x=1..3", "--set", "limits.grace=200ms", "--", "sh", "trial.sh", "{x}"
    )
    assert winnow.column("select state from trials") == ["completed"] * 3
    assert [is_alive(pid) for pid in winnow.lines("escaped")] == [False] * 3


def test_trial_time(winnow):
    winnow(
        "run",
        "--set",
        "limits.trial_time=300ms",
        "--set",
        "limits.grace=100ms",
        "--",
        "trap '' TERM; sleep 1000",
        code=1,
    )
    assert winnow.column("select reason from trials") == ["timeout"]
    assert winnow.processes() == {}


def hog(megabytes, then):
    return shlex.join([PYTHON, "-c", f"import mmap, os; data = b'x' * ({megabytes} << 20); {then}"])


def test_enforce_memory_counts_what_the_whole_tree_has_resident(winnow):
    winnow.sweep(
        f"""case {{x}} in
tree) for i in 1 2 3 4; do {hog(60, "os.system('sleep 1000')")} & done; wait;;
mapped) {hog(60, "area = mmap.mmap(-1, 4 << 30); sum(range(5_000_000))")};; esac""",
        "params.x = ['tree', 'mapped']\n"
        "resources = { memory = '150MiB', enforce_memory = true }",
    )
    winnow("run", "sweep.toml")
    assert winnow.column("select reason from trials") == ["memory", None]
    [(cpu, peak)] = winnow.rows("select cpu_s, max_rss_bytes from attempts where trial_id = 2")
    assert cpu > 0.01 and 60 << 20 < peak < 150 << 20


def test_enforce_memory_leaves_out_mapped_files(winnow):
    with open(winnow.outside / "data", "wb") as data:
        data.truncate(400 << 20)
    read = (
        f"import time; file = open({str(winnow.outside / 'data')!r}); "
        "area = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ); area[::4096]; time.sleep(0.5)"
    )
    winnow.sweep(hog(1, read), "resources = { memory = '200MiB', enforce_memory = true }")
    winnow("run", "sweep.toml")


def test_admission_pauses_while_memory_is_nearly_gone(winnow):
    need(os.geteuid() == 0, "root, to put a file over /proc/meminfo")
    meminfo = winnow.write("meminfo", "MemTotal: 8000000 kB\nMemAvailable: 1000 kB\n")
    run = winnow.start(
        "run",
        "--",
        "true",
        under=[
            "unshare",
            "-m",
            "sh",
            "-c",
            'mount --bind meminfo /proc/meminfo && exec "$@"',
            "sh",
        ],
    )
    run.expect("waiting: local is nearly out of memory")
    status = winnow.status_when(lambda s: s["waiting"])
    assert (status["waiting"][0]["reason"], status["counts"]["running"]) == ("low_memory", 0)
    with meminfo.open("r+") as file:
        file.write("MemTotal: 8000000 kB\nMemAvailable: 7000000 kB\n")
    assert run.finish().count("waiting") == 1


def test_a_real_cgroups_limit_is_seen(winnow):
    own = dict(line.split(":")[1:] for line in Path("/proc/self/cgroup").read_text().split())
    parent = Path("/sys/fs/cgroup/memory" + own["memory"] if "memory" in own else "/nonexistent")
    if not os.access(parent, os.W_OK):
        pytest.skip("needs a writable cgroup v1 memory controller; unit tests cover both versions")
    group = parent / f"winnow-test-{os.getpid()}"
    group.mkdir()
    try:
        (group / "memory.limit_in_bytes").write_text(str(512 << 20))
        nodes = winnow.json(
            "nodes",
            "--json",
            under=["sh", "-c", f'echo $$ > {group}/cgroup.procs; exec "$@"', "sh"],
        )
        assert nodes["nodes"][0]["total"]["memory_bytes"] == 512 << 20
    finally:
        until(lambda: not (group / "cgroup.procs").read_text())
        group.rmdir()
