"""Passing trouble: shortages, outages, and trials that outlast every time limit."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest

from harness import BINARY, WAIT, need

LOSS = ["--minimize", "loss"]


@pytest.mark.static
def test_trials_wait_for_descriptors(winnow):
    with winnow.gate():
        run = winnow.start(
            "run", "-j40", "-px=1..60", "--", WAIT, under=["prlimit", "--nofile=40:40"]
        )
        run.expect("cannot start more trials for now")
        assert "Too many open files" in run.text()
    assert "60 completed" in run.finish()
    assert winnow.column("select max(attempts) from trials") == [1]


@pytest.mark.static
@pytest.mark.parametrize("script", ["exec sleep 0.2", "sleep 0.2 | sleep 0.2"])
def test_trials_wait_for_processes(winnow, script):
    need(os.geteuid() == 0, "root, to be a user with no other processes")
    user = 200_000 + os.getpid() % 100_000
    with tempfile.TemporaryDirectory() as folder:
        os.chown(folder, user, user)
        binary = shutil.copy(BINARY, Path(folder))
        said = winnow.shell(
            f"cd {folder}; setpriv --reuid={user} --regid={user} --clear-groups "
            f"prlimit --nproc=20 {binary} run -j20 -px=1..40 -- '{script}'"
        ).stderr
    assert "cannot start more trials for now" in said and ": 40 completed\n" in said


OUTAGE = """[ {x} = 3 ] && [ ! -e down ] && date +%s%N > down
[ -e down ] && [ $(date +%s%N) -lt $(($(cat down) + 5000000000)) ] && exit 1; echo loss: {x}"""


@pytest.mark.parametrize("retries, most_failed", [(2, 0), (0, 8)])
@pytest.mark.in_place
def test_an_outage_of_five_seconds_does_not_use_up_the_sweep(winnow, retries, most_failed):
    flags = ["-j2", "-px=1..100", "--set", f"limits.retries={retries}"]
    assert "start slowly" in winnow("run", *flags, *LOSS, "--", OUTAGE).stderr
    assert len(winnow.rows("select 1 from trials where state = 'failed'")) <= most_failed


def test_a_trial_that_waits_for_its_retry_can_be_cancelled(winnow):
    run = winnow.start("run", "--set", "limits.retries=9", "--", "false")
    winnow.status_when(lambda status: [wait["reason"] for wait in status["waiting"]] == ["retry"])
    winnow("stop", "-t", 1)
    assert "1 cancelled" in run.finish(1)


def count_time_limits(winnow, script, most=5):
    for count in range(1, most + 1):
        flags = ["--time-limit", "3s", "--set", "metrics.step=epoch", *LOSS]
        if winnow("run", *flags, "--", f"{script}; sleep 1000", code=None).returncode != 75:
            return count


@pytest.mark.parametrize(
    "script, limits",
    [
        ("true", 2),
        ("echo epoch 1 loss 9; echo epoch 2 loss 8; date > {@dir}/log", 3),
        ("echo loss 9; echo loss 8; date > {@dir}/log", 3),
    ],
)
def test_a_trial_that_gets_no_further_in_two_time_limits_fails(winnow, script, limits):
    assert count_time_limits(winnow, script) == limits
    assert winnow.rows("select state, reason from trials") == [("failed", "timeout")]


@pytest.mark.parametrize(
    "script", ["echo epoch {@attempt} loss 9", "echo loss -{@attempt}", "echo >> {@dir}/checkpoint"]
)
def test_one_that_gets_further_goes_on(winnow, script):
    assert count_time_limits(winnow, script, 3) is None
