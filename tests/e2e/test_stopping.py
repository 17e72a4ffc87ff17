"""Signals, `winnow stop`, time limits, and the terminal."""

import os
import signal

import pytest

from harness import WAIT, until

pytestmark = pytest.mark.in_place

# Saves a checkpoint on SIGTERM and exits 0; finishes at once if it finds one.
CHECKPOINTING = f"""cd "$WINNOW_DIR"; [ -e saved ] && exit; cd - > /dev/null
{WAIT} & trap 'touch "$WINNOW_DIR/saved"; exit 0' TERM; echo >> started; wait"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_queues_running_trials_and_they_find_their_checkpoints(winnow, number):
    winnow.sweep(CHECKPOINTING, "params.x = [1, 2]\nlimits.jobs = 2")
    with winnow.gate():
        run = winnow.start("run", "sweep.toml", under=["env", "--default-signal=HUP"])
        until(lambda: len(winnow.lines("started")) == 2)
        os.killpg(run.pid, number)
        run.finish(128 + number)
        assert winnow.rows("select outcome, exit_code from attempts") == [("interrupted", 0)] * 2
        assert winnow.column("select state from trials") == ["queued"] * 2
        winnow("run", "sweep.toml")
    assert winnow.rows("select state, attempts from trials") == [("completed", 2)] * 2


def test_a_second_ctrl_c_kills_at_once(winnow):
    run = winnow.start(
        "run",
        "--set",
        "limits.grace=1h",
        "--",
        "trap 'echo >> terms' TERM; echo >> started; while :; do sleep 1; done",
    )
    until(lambda: winnow.lines("started"))
    run.send_signal(signal.SIGINT)
    until(lambda: winnow.lines("terms"))
    assert winnow.json("status", "--json")["counts"]["running"] == 1
    run.send_signal(signal.SIGINT)
    run.finish(130)
    assert winnow.rows("select outcome, signal from attempts") == [("interrupted", 9)]


def test_a_time_limit_cuts_the_grace_period_short(winnow):
    winnow(
        "run",
        "--time-limit",
        "3s",
        "--set",
        "limits.grace=1h",
        "--",
        "trap '' TERM; sleep 1000",
        code=75,
    )
    assert winnow.rows("select state, attempts from trials") == [("queued", 1)]
    assert winnow.column("select exit_code from runs") == [75]
    until(lambda: not winnow.processes())


def test_stop_returns_once_the_sweep_has_stopped(winnow):
    with winnow.gate():
        run = winnow.start("run", "-j", 2, "-p", "x=1..9", "--", WAIT)
        winnow.status_when(lambda s: s["counts"]["running"] == 2)
        winnow("stop")
        assert winnow.column("select state from trials") == ["queued"] * 2
        run.finish(75)
    assert "not running" in winnow("stop").stderr


def test_drain_lets_running_trials_finish(winnow):
    with winnow.gate():
        run = winnow.start("run", "-j", 2, "-p", "x=1..9", "--", WAIT)
        winnow.status_when(lambda s: s["counts"]["running"] == 2)
        winnow("stop", "--drain")
        winnow.status_when(lambda s: s["waiting"][0]["reason"] == "stopping")
    run.finish(75)
    assert winnow.column("select state from trials") == ["completed"] * 2


def test_a_cancelled_trial_stays_cancelled(winnow):
    winnow.sweep(WAIT, "params.x = [1, 2, 3, 4]")
    with winnow.gate():
        run = winnow.start("run", "sweep.toml", "-j", 3)
        winnow.status_when(lambda s: s["counts"]["running"] == 3)
        assert "trial 2 is cancelled" in winnow("stop", "-t", 2).stderr
        winnow.status_when(lambda s: s["nodes"][0]["trials"] == [1, 3, 4])
        winnow("stop")
        run.finish(75)
        winnow("stop", "-t", 3)  # queued, with no driver
        run = winnow.start("run", "sweep.toml", "-j", 1)
        winnow.status_when(lambda s: s["counts"]["running"] == 1)
        winnow("stop", "-t", 4)  # queued, with one
        assert "no trial 9" in winnow("stop", "-t", 9, code=2).stderr
    run.finish()
    winnow("run", "sweep.toml", "--retry-failed")
    assert winnow.column("select state from trials") == ["completed"] + ["cancelled"] * 3


def test_logs_follow_until_the_attempt_ends(winnow):
    with winnow.gate():
        run = winnow.start("run", "--", f"echo one; {WAIT}; echo two >&2")
        winnow.status_when(lambda s: s["counts"]["running"] == 1)
        follower = winnow.start("logs", "-t", 1, "--follow")
        follower.expect("one")
    assert follower.finish() == "one\ntwo\n"
    assert "\x1b" not in run.finish() and "\r" not in run.text()
    assert "has had 1 attempt" in winnow("logs", "-t", 1, "--attempt", 2, code=2).stderr


def test_a_stalled_reader_does_not_stall_the_sweep(winnow):
    with winnow.gate():
        noisy = (
            "winnow run -p x=1..300 --set limits.max_failures=999 -- 'seq -f {x}%0250.0f 9; false'"
        )
        shell = winnow.start(under=["sh", "-c", f"{noisy} 2>&1 | ({WAIT}; cat)"])
        winnow.status_when(lambda s: s["counts"]["failed"] == 300)
    assert shell.finish().count("failed: exited") == 300
