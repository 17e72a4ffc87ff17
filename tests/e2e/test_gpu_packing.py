"""`gpus = "auto"`, and running out of memory, on a stand-in device that keeps books."""

import json
import os
import shlex
import subprocess

import pytest

from harness import PYTHON, ROOT, WAIT, kill, most_at_once, until

OBJECTIVE = "objective = { metric = 'loss', goal = 'min' }\nlimits.jobs = 40\n"
ENDS = "select state, reason, count(*) from trials group by 1, 2"


class Device:
    def __init__(self, winnow, sizes=(24000,), in_container=False):
        self.winnow, self.folder = winnow, winnow.outside / "device"
        self.folder.mkdir()
        config = {"sizes": sizes, "in_container": in_container}
        (self.folder / "config.json").write_text(json.dumps(config))
        self.program = shlex.join(
            [PYTHON, "-IS", str(ROOT / "tests/e2e/gpu_device.py"), str(self.folder)]
        )
        tool = winnow.outside / "bin/nvidia-smi"
        tool.write_text(f'#!/bin/sh\nexec {self.program} smi "$@"')
        tool.chmod(0o755)

    def sweep(self, sizes, percent, rest="", seconds=0.2):
        """Trial n takes the nth of the sizes."""
        self.winnow.sweep(
            f"set -- {' '.join(map(str, sizes))}; shift {{n}}; "
            f"exec {self.program} train $1 {percent} {seconds}",
            f"{OBJECTIVE}params.n = {list(range(len(sizes)))}\n{rest}",
        )

    def gate(self):
        return self.winnow.gate(self.folder / "gate")

    def most_used(self):
        return max(map(int, self.winnow.lines(self.folder / "totals")), default=0)

    def count_samples(self):
        return len(self.winnow.lines(self.folder / "samples"))

    def start_stranger(self, size, percent):
        stranger = subprocess.Popen(
            [*shlex.split(self.program), "train", str(size), str(percent), "1000"],
            env={**self.winnow.env, "CUDA_VISIBLE_DEVICES": "0"},
        )
        self.winnow.started.append(stranger)
        until(self.most_used)
        return stranger

    def wait_for_reason(self, words):
        return self.winnow.status_when(lambda status: words in json.dumps(status["waiting"]))


@pytest.mark.parametrize("in_container", [False, True])
def test_trials_of_mixed_sizes_fill_the_device_and_all_complete(winnow, in_container):
    device = Device(winnow, in_container=in_container)
    device.sweep([2000, 1000, 3000] * 8, 6)
    with device.gate():
        run = winnow.start("run", "sweep.toml")
        # Twelve fit, which take all of it.
        until(lambda: device.most_used() >= 0.8 * 24000, "the device to fill")
        device.wait_for_reason("its memory is full")
    assert "gpus: a trial takes up to" in run.finish()
    assert winnow.rows(ENDS) == [("completed", None, 24)]
    assert most_at_once(winnow) >= 10
    [(peak, share)] = winnow.rows(
        "select max_gpu_memory_bytes >> 20, gpu_utilization from attempts where trial_id = 1"
    )
    assert (peak == 2000 or in_container and 2000 <= peak <= 4000) and 0.04 < share < 0.08
    assert "of GPU memory" in winnow("show", "-t", 1).stdout


@pytest.mark.parametrize(
    "size, percent, most, reason",
    [(1000, 95, 1, "no time to spare"), (1000, 32, 3, "no time to spare"), ("all", 10, 1, "full")],
)
def test_a_device_takes_only_what_it_has_time_and_memory_for(winnow, size, percent, most, reason):
    device = Device(winnow, sizes=(24000, 16000))
    device.sweep([size] * 8, percent, seconds=0)
    with device.gate():
        run = winnow.start("run", "sweep.toml")
        winnow.status_when(
            lambda status: status["counts"]["running"] == 2 * most
            and reason in json.dumps(status["waiting"])
            and "measured" not in json.dumps(status["waiting"])
        )
        assert [most_held(winnow, card) for card in (0, 1)] == [most, most]
    run.finish()
    assert winnow.column("select outcome from attempts") == ["completed"] * 8


def test_trials_that_are_timed_have_a_device_to_themselves(winnow):
    device = Device(winnow)
    device.sweep([1000] * 4, 10, seconds=0)
    definition = winnow.folder / "sweep.toml"
    timed = "objective = { metric = 'val/step_time', goal = 'min' }\n"
    definition.write_text(definition.read_text().replace(OBJECTIVE, timed))
    with device.gate():
        winnow.start("run", "sweep.toml")
        status = winnow.status_when(lambda now: now["counts"]["running"] and now["waiting"])
        assert status["counts"]["running"] == 1
        assert "needs 1 GPU" in json.dumps(status["waiting"])


def most_held(winnow, card):
    return winnow.column(f"select count(*) from attempts where gpus = '[{card}]'")[0]


@pytest.mark.in_place
def test_trials_that_leave_the_gpu_alone_are_limited_by_cpus_only(winnow):
    Device(winnow)
    command = f"echo $CUDA_VISIBLE_DEVICES >> held; [ {{x}} = 1 ] || {WAIT}"
    with winnow.gate():
        run = winnow.start("run", "--set", "pool.cpus=6", "-p", "x=1..9", "--", command)
        until(lambda: len(winnow.lines("held")) == 7)
    assert "only CPUs limit them" in run.finish()
    assert winnow.lines("held") == ["0"] * 9
    assert most_at_once(winnow) == 6


@pytest.mark.parametrize("share", ["'auto'", 0.25])
def test_a_neighbour_does_not_decide_the_winner(winnow, share):
    device = Device(winnow)
    device.sweep([2000, 2000, 23000, 30000, 2000], 10, f"resources.gpus = {share}")
    with device.gate():
        run = winnow.start("run", "sweep.toml")
        crowded_out = "select 1 from attempts where outcome = 'interrupted' and trial_id <> 4"
        winnow.status_when(lambda _: winnow.rows(crowded_out))
    assert "ran out of GPU memory beside others; it runs again alone" in run.finish()
    assert winnow.rows(ENDS) == [("completed", None, 4), ("failed", "memory", 1)]
    assert winnow.column("select n from results where state = 'failed'") == [3]
    assert winnow("best", "--format", "args").stdout.replace("=", " ").split() == ["--n", "2"]


@pytest.mark.in_place
def test_a_trial_that_lacks_the_hosts_memory_runs_again_alone(winnow):
    lacks = f"exec {PYTHON} -c 'bytearray(1 << 60)'"
    winnow.sweep(
        f"""case {{x}} in
        small) flock -s memory sh -c 'touch up; {WAIT}';;
        large) until [ -e up ]; do sleep 0.01; done; flock -n memory true || {lacks};;
        huge) {lacks};; esac""",
        "params.x = ['small', 'large', 'huge']\nlimits.jobs = 3",
    )
    with winnow.gate():
        run = winnow.start("run", "sweep.toml")
        run.expect("trial 2 ran out of memory beside others")
    run.finish()
    assert winnow.column("select reason from trials order by id") == [None, None, "memory"]


def test_an_idle_program_only_takes_its_memory(winnow):
    device = Device(winnow)
    device.start_stranger(14000, 0)
    device.sweep([3000] * 5, 10)
    with device.gate():
        run = winnow.start("run", "sweep.toml")
        until(lambda: device.most_used() >= 14000 + 6000)
        device.wait_for_reason("its memory is full")
    run.finish()
    assert winnow.column("select outcome from attempts") == ["completed"] * 5
    assert winnow.column("select max(max_gpu_memory_bytes) >> 20 from attempts") == [3000]


@pytest.mark.parametrize("in_container", [False, True])
def test_a_program_that_computes_is_named_with_the_ways_out(winnow, in_container):
    device = Device(winnow, in_container=in_container)
    stranger = device.start_stranger(1000, 80)
    device.sweep([1000], 10, seconds=0)
    run = winnow.start("run", "sweep.toml")
    run.expect("another program" if in_container else f"process {stranger.pid}")
    run.expect("--gpus 0")
    way_out = shlex.split(run.text().partition(", or --set ")[2].partition(" to share")[0])
    assert winnow.column("select count(*) from trials") == [0]
    os.kill(run.pid, 15)
    run.wait()
    winnow("run", "sweep.toml", "--dir", "shared", "--set", *way_out)
    run = winnow.start("run", "sweep.toml")
    run.expect("--gpus 0")
    kill(stranger.pid)
    run.finish()


def test_a_trial_that_another_program_crowds_out_runs_again_once_that_has_gone(winnow):
    device = Device(winnow)
    winnow.sweep(f"cd \"$WINNOW_PROJECT\"; {WAIT}; {device.program} train 14000 95 0")
    with winnow.gate():
        run = winnow.start("run", "sweep.toml")
        winnow.status_when(lambda status: status["counts"]["running"] == 1)
        stranger = device.start_stranger(14000, 95)
        samples = device.count_samples()
        until(lambda: device.count_samples() > samples + 2)
    run.expect(f"process {stranger.pid}")
    kill(stranger.pid)
    run.finish()
    assert winnow.column("select outcome from attempts") == ["interrupted", "completed"]


def test_words_like_an_error_and_an_unused_gpu_cause_no_second_attempt(winnow):
    Device(winnow)
    winnow.sweep(
        "echo throughput of memory, java.lang.OutOfMemoryError; [ {x} = 1 ] || sleep 1000",
        "params.x = [1, 2, 3]\nlimits = { jobs = 3, trial_time = '2s' }",
    )
    winnow("run", "sweep.toml")
    assert winnow.rows("select reason, attempts from trials order by id") == [
        (None, 1),
        ("timeout", 1),
        ("timeout", 1),
    ]


def test_a_trial_that_sharing_made_too_slow_runs_again_alone(winnow):
    device = Device(winnow)
    winnow.sweep(
        f"[ {{x}} = 1 ] || [ {{@attempt}} = 2 ] || {device.program} train 1000 95 1000",
        "params.x = [1, 2, 3]\nlimits = { jobs = 3, trial_time = '5s' }",
    )
    assert "ran past its trial_time while it shared a GPU" in winnow("run", "sweep.toml").stderr
    assert winnow.rows(ENDS) == [("completed", None, 3)]
