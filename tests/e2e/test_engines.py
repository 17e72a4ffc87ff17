"""What must hold on every engine: real OpenSSH, Slurm and Kubernetes."""

import json
import os
import re
import signal

import pytest

from engines import Ssh
from harness import until

OBJECTIVE = "objective = { metric = 'loss', goal = 'min' }\n"
# Its first attempt stays until it is stopped; any other completes.
STAYS_ONCE = """
trap 'echo saved > "$WINNOW_DIR/checkpoint"; exit 0' TERM
if [ {@attempt} = 1 ] && [ {x} -le 2 ]; then sleep 1000 & echo winnow: up=1; wait; fi
cat "$WINNOW_DIR/checkpoint" 2>/dev/null; echo winnow: loss={x}
"""


@pytest.fixture(params=["ssh", "slurm", "kubernetes"])
def engine(request):
    return request.getfixturevalue(request.param)


def two_nodes(winnow, engine, more=""):
    """Writes a pool of two nodes, with one trial each. test_adoption.py tests the hold."""
    size = "hold = '0s'" if isinstance(engine, Ssh) else f"{engine.size}\nmax_nodes = 2"
    winnow.write("pool.toml", engine.pool(f"{size}\n{more}"))
    return "run", "sweep.toml", "--pool", "pool.toml"


def sweep(winnow, script, rest="params.x = [1, 2, 3, 4]"):
    winnow.sweep(
        script,
        f"{OBJECTIVE}{rest}\nlimits.grace = '2s'\n"
        "resources = { cpus = 0.01, gpus = 0, per_node = 1 }",
    )


def nodes_once_up(winnow, count=2):
    """The node of each trial, once they have all said that they are up."""
    winnow.status_when(lambda status: status["counts"]["running"] == count)
    until(lambda: winnow.column("select count(*) from metrics where name = 'up'") == [count])
    return winnow.column("select node from trials order by id")


def outcomes(winnow):
    return winnow.rows(
        "select trial_id, outcome from attempts where trial_id <= 2 order by 1, attempt"
    )


def test_a_sweep_completes_with_its_logs_and_files_at_home(winnow, engine):
    winnow.write("data/it's é.txt", "synced\n")
    winnow.write("old.winnow.1/sweep.db", "")
    sweep(
        winnow,
        """cat data/*; ls -A; echo "$MINE, $SET_UP, ${SECRET-no secret}" >&2; mkdir {@dir}/deep
        head -c 1000000 /dev/zero > {@dir}/deep/model; printf %s {text} > {@dir}/text
        echo winnow: loss={x}""",
        """params = { x = [1, 2, 3, 4], text = "a 'b' $(c)" }\nenv.MINE = 'mine'""",
    )
    run = two_nodes(winnow, engine, "sync = true\nsetup = 'echo chatter; export SET_UP=\"set up\"'")
    winnow(*run, env={"SECRET": "leaked"})
    assert engine.held() == []
    assert winnow.column("select objective from trials order by id") == [1, 2, 3, 4]
    assert "local" not in winnow.column("select node from trials")
    for trial in range(1, 5):
        assert sorted(winnow("logs", "-t", trial).stdout.splitlines()) == [
            "data",
            "mine, set up, no secret",
            "pool.toml",
            "sweep.toml",
            "synced",
            f"winnow: loss={trial}",
        ]
        folder = winnow.folder / f"sweep.winnow/trials/{trial}"
        assert (folder / "deep/model").stat().st_size == 1_000_000
        assert (folder / "text").read_text() == "a 'b' $(c)"
    directory = winnow.folder / "sweep.winnow"
    assert sorted(path.name for path in (directory / "trials").iterdir()) == list("1234")
    assert not (directory / "driver.nodes").exists()
    assert (
        "winnow: loss=3" in winnow.shell(winnow.json("show", "-t", 3, "--json")["reproduce"]).stdout
    )


def test_a_node_that_is_killed_loses_no_result(winnow, engine):
    sweep(winnow, STAYS_ONCE.replace("-le 2", "= 1"))
    run = winnow.start(*two_nodes(winnow, engine, "node_timeout = '8s'"))
    until(lambda: engine.trials() and winnow.column("select 1 from metrics where name = 'up'"))
    [node] = winnow.column("select node from trials where id = 1")
    engine.kill_node(node)
    assert f"lost {node}" in run.finish()
    assert winnow.column("select objective from trials order by id") == [1, 2, 3, 4]
    assert outcomes(winnow)[:2] == [(1, "lost"), (1, "completed")]
    assert engine.held() == engine.trials() == []


def test_a_killed_driver_leaves_nothing_behind_once_it_is_run_again(winnow, engine):
    sweep(winnow, STAYS_ONCE)
    command = two_nodes(winnow, engine)
    run = winnow.start(*command)
    nodes_once_up(winnow)
    winnow.signal_driver()
    run.wait()
    until(lambda: not engine.agents() and not engine.trials(), "the nodes to end themselves")
    winnow(*command)
    assert winnow.column("select objective from trials order by id") == [1, 2, 3, 4]
    assert engine.held() == engine.agents() == []
    until(lambda: not winnow.processes(), "the engine's commands to exit")


def test_ctrl_c_brings_checkpoints_home_for_the_next_run(winnow, engine):
    sweep(winnow, STAYS_ONCE)
    command = two_nodes(winnow, engine)
    run = winnow.start(*command)
    nodes_once_up(winnow)
    winnow.signal_driver(signal.SIGINT)
    run.finish(130)
    assert engine.held() == engine.trials() == []
    assert winnow.lines("sweep.winnow/trials/1/checkpoint") == ["saved"]
    winnow(*command)
    assert winnow("logs", "-t", 2).stdout == "saved\nwinnow: loss=2\n"


def test_a_preempted_trial_goes_on_from_its_checkpoint_without_a_retry(winnow, engine):
    sweep(winnow, STAYS_ONCE, "params.x = [1, 3]")
    run = winnow.start(*two_nodes(winnow, engine))
    until(lambda: engine.trials() and winnow.column("select 1 from metrics where name = 'up'"))
    [node] = winnow.column("select node from trials where id = 1")
    engine.preempt(node)
    # The signal may reach the trial or its agent first, and either way the cause is named.
    assert re.search(f"{node} (is|began) leaving, as it got SIGTERM", run.finish())
    assert outcomes(winnow)[:2] == [(1, "interrupted"), (1, "completed")]
    assert winnow("logs", "-t", 1).stdout == "saved\nwinnow: loss=1\n"


def test_a_frozen_drivers_trials_end_by_themselves(winnow, engine):
    sweep(winnow, STAYS_ONCE)
    run = winnow.start(*two_nodes(winnow, engine, "node_timeout = '6s'"))
    nodes_once_up(winnow)
    winnow.signal_driver(signal.SIGSTOP)
    until(lambda: not engine.trials(), "the lease to end")
    os.killpg(run.pid, signal.SIGCONT)  # nsenter has stopped along with it
    run.finish()
    assert winnow.column("select objective from trials order by id") == [1, 2, 3, 4]
    assert engine.held() == []


def test_workers_on_two_nodes_share_one_folder(winnow, engine):
    winnow.sweep(
        'echo "$RANK of $WORLD_SIZE, $LOCAL_RANK at $MASTER_ADDR:$MASTER_PORT" | tee {@dir}/$RANK\n'
        "echo winnow: loss=$RANK",
        f"{OBJECTIVE}params.x = [1, 2, 3]\n"
        "resources = { cpus = 0.01, gpus = 0, per_node = 1, workers = 2 }",
    )
    winnow(*two_nodes(winnow, engine))
    assert winnow.column("select objective from trials") == [0, 0, 0]
    assert winnow.column("select count(distinct node) from workers group by trial_id") == [2, 2, 2]
    [first], [second] = (winnow.lines(f"sweep.winnow/trials/2/{rank}") for rank in (0, 1))
    assert first.startswith("0 of 2, 0 at ") and second == "1" + first[1:]
    assert "127.0.0.1" not in first
    assert winnow("logs", "-t", 2, "--rank", 1).stdout.startswith(second)


def test_a_setup_that_fails_ends_the_sweep_with_its_words(winnow, engine):
    sweep(winnow, "true")
    done = winnow(*two_nodes(winnow, engine, "setup = 'echo no such module >&2; false'"), code=1)
    last = done.stderr.splitlines()[-1]
    assert "its setup exited with code 1" in last and "no such module" in last
    assert winnow.column("select count(*) from trials") == [0]
    assert engine.held() == []


def test_nodes_says_what_the_pool_offers_and_holds_nothing(winnow, engine):
    two_nodes(winnow, engine)
    nodes = json.loads(winnow("nodes", "--pool", "pool.toml", "--json").stdout)["nodes"]
    expected = ["ready", "ready"] if isinstance(engine, Ssh) else ["on_demand"]
    assert [node["state"] for node in nodes] == expected
    assert all(node["total"]["cpus"] > 0 for node in nodes)
    until(lambda: engine.held() == [])
