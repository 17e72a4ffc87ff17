"""kill -9, of any of winnow's processes at any moment."""

import collections
import random
import shutil
import time

import pytest

from harness import PATIENCE, WAIT, is_alive, kill, kill_together, until

pytestmark = pytest.mark.in_place

ROLES = [
    {"driver"},
    {"agent"},
    {"keeper"},
    {"agent", "keeper"},
    {"driver", "agent"},
    {"driver", "agent", "keeper"},
]

# The lock is inherited by every process of the trial, so it shows any that is left. The child is
# slow to die, and in odd trials it leaves the session or the environment behind.
TRIAL = """exec 9> lock-$1; flock -n 9 || echo $1 >> twice
echo $1 $WINNOW_ATTEMPT >> started
case $(($1 % 4)) in 1) how=setsid;; 3) how='env -i';; esac
$how /bin/sh -c "trap 'sleep 0.1; exit' TERM; sleep 0.0$(($1 % 10)) & wait"
echo winnow: loss=$1"""


def kill_roles(winnow, roles):
    victims = winnow.pids(*roles)
    kill_together(victims)
    until(lambda: not any(map(is_alive, victims)))
    return victims


def test_kills_at_random_moments(winnow, request):
    chance = random.Random(request.config.getoption("--kill-seed"))
    kills = request.config.getoption("--kills")
    count = 25 * kills
    # The last trial waits, so that the sweep outlasts the kills however slow the machine is.
    winnow.write("trial.sh", f"{TRIAL}\n[ $1 != {count} ] || {WAIT}")
    gate = winnow.gate()
    command = [
        "run",
        "-j",
        4,
        "-p",
        f"x=1..{count}",
        "--minimize",
        "loss",
        "--",
        "sh",
        "trial.sh",
        "{x}",
    ]
    recorded = {}  # for each completed configuration, its attempts when that was first seen
    run = winnow.start(*command)
    while kills > 0:
        time.sleep(chance.choice([0.005, 0.03, 0.1, 0.3]) * chance.random())
        assert run.poll() is None, run.text()
        roles = chance.choice(ROLES)
        kills -= bool(kill_roles(winnow, roles))
        if "driver" not in roles:
            continue
        run.kill()
        run.wait()
        if (winnow.folder / "sweep.winnow/sweep.db").exists():
            status = winnow.json("status", "--json")
            assert not status["alive"] and status["counts"]["running"] == 0
            for trial, attempts in winnow.rows(
                "select id, attempts from trials where state = 'completed'"
            ):
                assert recorded.setdefault(trial, attempts) == attempts
        run = winnow.start(*command)
    gate.close()
    run.wait(PATIENCE + count / 10)
    run.finish()

    assert winnow.lines("twice") == []
    assert winnow.rows("select x, loss, state from results order by x") == [
        (x, x, "completed") for x in range(1, count + 1)
    ]
    assert winnow.column("select count(*) from attempts where outcome = 'completed'") == [count]
    assert winnow.column("select count(*) from attempts where outcome = 'lost'") > [0]
    assert recorded.items() <= dict(winnow.rows("select id, attempts from trials")).items()
    starts = collections.Counter(winnow.lines("started"))
    assert max(starts.values()) == 1
    assert set(starts) <= set(
        winnow.column("select x || ' ' || attempt from attempts join results on id = trial_id")
    )
    assert winnow.rows("pragma integrity_check") == [("ok",)]
    assert winnow.processes() == {}


@pytest.mark.parametrize("roles", ROLES, ids=lambda roles: "+".join(sorted(roles)))
def test_stubborn_leftovers_end_before_the_trial_runs_again(winnow, roles):
    winnow.write(
        "trial.sh",
        """exec 9> lock; flock -n 9 || exit 1
[ -e "$WINNOW_DIR/checkpoint" ] && exit
touch "$WINNOW_DIR/checkpoint"
for how in env setsid 'env -i'; do
  ($how /bin/sh -c "trap '' TERM; echo \\$\\$ >> pids; exec sleep 1000" &)
done
sleep 1000""",
    )
    command = ["run", "--set", "limits.grace=300ms", "--", "sh", "trial.sh"]
    run = winnow.start(*command)
    until(lambda: len(winnow.lines("pids")) == 3)
    try:
        kill_roles(winnow, roles)
        (winnow.start(*command) if "driver" in roles else run).finish()
        assert not any(map(is_alive, winnow.lines("pids")))
    finally:
        for pid in filter(is_alive, winnow.lines("pids")):
            kill(int(pid))
    assert winnow.column("select outcome from attempts") == ["lost", "completed"]


def test_a_second_driver_exits_4_and_names_the_first(winnow):
    with winnow.gate():
        run = winnow.start("run", "--", WAIT)
        winnow.status_when(lambda s: s["counts"]["running"] == 1)
        for words in (
            ["run", "--", WAIT],
            ["run", "--fresh", "--", WAIT],
            ["discard", "--where", "true"],
        ):
            assert f"process {run.pid} on " in winnow(*words, code=4).stderr
    run.finish()


def test_a_copy_of_a_running_sweep_is_a_sweep_of_its_own(winnow):
    command = ["--", f'[ -n "$COPY" ] || {WAIT}']
    with winnow.gate():
        run = winnow.start("run", *command)
        until(lambda: "trial" in winnow.processes().values())
        shutil.copytree(winnow.folder / "sweep.winnow", winnow.folder / "copy")
        assert not winnow.json("status", "copy", "--json")["alive"]
        winnow("run", "--dir", "copy", *command, env={"COPY": "1"})
    run.finish()
    assert winnow.column("select outcome from attempts") == ["completed"]


@pytest.mark.parametrize("number", [9, 15])
def test_a_trial_that_kills_its_keeper_does_not_loop_for_ever(winnow, number):
    assert (
        "were killed 20 times"
        in winnow("run", "--", f"kill -{number} $PPID; sleep 9", code=1).stderr
    )


def test_files_of_a_trial_whose_record_was_lost_are_not_taken_for_a_checkpoint(winnow):
    winnow("run", "-p", "x=1", "--", "ls {@dir}")
    winnow.write("sweep.winnow/trials/2/checkpoint", "")
    winnow("run", "-p", "x=1,2", "--", "ls {@dir}")
    assert winnow("logs", "-t", 2).stdout == ""
    assert (winnow.folder / "sweep.winnow/trials/2.1/checkpoint").exists()


@pytest.mark.parametrize("step", ["", "step=$1"])
def test_reports_that_no_driver_heard_still_count(winnow, step):
    winnow.write(
        "trial.sh",
        f"""[ -e "$WINNOW_DIR/done" ] && exit
report() {{ printf '\\r50%%|#  |' >&2; echo winnow: loss=$2 {step}; }}
sleep 1000 & trap 'report 2 3; echo winnow: acc=7; touch "$WINNOW_DIR/done"; exit' TERM
report 1 9; wait""",
    )
    command = [
        "run",
        "--minimize",
        "loss",
        "--set",
        "objective.reduce=mean",
        "--set",
        "early_stop={type='asha', max_step=2}",
        "--",
        "sh",
        "trial.sh",
    ]
    run = winnow.start(*command)
    winnow.status_when(lambda s: winnow.rows("select 1 from metrics"))
    run.kill()
    winnow(*command)
    assert winnow.rows("select objective, loss, acc from results") == [(6, 6, 7)]
    assert winnow.rows("select step, value from metrics where name = 'loss'") == [(1, 9), (2, 3)]


@pytest.mark.parametrize("flags", [["--fresh", "-p", "x=2"], ["-p", "x=1"]])
def test_leftovers_end_even_if_their_trial_is_not_resumed(winnow, flags):
    script = ["--", "[ {x} = 1 ] && exit; [ -e pid ] && exit; sleep 1000 & echo $! > pid; wait"]
    run = winnow.start("run", "-j", 1, "-p", "x=1,2", *script)
    [pid] = until(lambda: winnow.lines("pid"))
    kill_roles(winnow, {"driver", "agent", "keeper"})
    run.wait()
    assert is_alive(pid)
    winnow("run", *flags, *script)
    assert not is_alive(pid)


def test_a_driver_stops_when_its_directory_is_moved(winnow):
    with winnow.gate():
        run = winnow.start("run", "-j", 1, "-p", "x=1..3", "--", WAIT)
        winnow.status_when(lambda s: s["counts"]["running"] == 1)
        (winnow.folder / "sweep.winnow").rename(winnow.folder / "old")
        winnow("run", "-p", "x=9", "--", "true")
    assert "moved or deleted" in run.finish(3)
    assert winnow.column("select x from results") == [9]
