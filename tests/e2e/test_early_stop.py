"""Early stopping of type auto, which takes stopped trials up again."""

import pytest

from harness import PYTHON, until

# Trial 2 is far behind trial 1, and waits in its first attempt until it is stopped.
SCRIPT = """
import json, os, pathlib, signal, sys, time
x, kind = float(sys.argv[1]), sys.argv[2]
saved = pathlib.Path("saved.json")
state = json.loads(saved.read_text()) if saved.exists() else {"epoch": 0, "trained": 0}
if kind == "in the way":
    os.mkdir("out")
if kind != "checkpoints":
    state["epoch"] = 0
if kind != "weights only":
    state["trained"] = state["epoch"]
while state["epoch"] < 12:
    state = {"epoch": state["epoch"] + 1, "trained": state["trained"] + 1}
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    saved.write_text(json.dumps(state))
    step = "" if kind == "no steps" else f"epoch {state['epoch'] - 1}"
    print(step, "loss:", x + 1 / state["trained"], "size:", 10 - x, flush=True)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])
    where = os.environ["WINNOW_TRIAL"], os.environ["WINNOW_ATTEMPT"], state["epoch"]
    time.sleep(600 if where == ("2", "1", 4) else 0.02)
"""


def write(winnow, kind, values="[1, 9, 2, 3]", more=""):
    winnow.write("train.py", SCRIPT)
    winnow.write(
        "sweep.toml",
        f"""
        command = ["{PYTHON}", "train.py", "{{x}}", "{kind}"]
        objective = {{ metric = "loss", goal = "min" }}
        metrics.step = "epoch"
        params.x = {values}
        search.first = [{{ x = 1 }}, {{ x = 9 }}]
        limits.jobs = 1
        {more}
        """,
    )


@pytest.mark.parametrize(
    "kind", ["checkpoints", "starts over", "weights only", "in the way", "no steps"]
)
def test_a_resumed_trial_ends_as_if_it_had_never_stopped(winnow, kind):
    write(winnow, kind)
    done = winnow("run", "sweep.toml", "--early-stop", "--trainings", 9)
    assert "failed" not in done.stderr
    results = winnow.rows("select x, state, objective from results order by x")
    assert results == [(x, "completed", x + 1 / 12) for x in (1, 2, 3, 9)]
    outcomes = winnow.column("select outcome from attempts where trial_id = 2 order by attempt")
    assert (outcomes[0], outcomes[-1]) == ("pruned", "completed")
    first = 1 if kind == "no steps" else 0
    steps = winnow.column("select step from metrics where trial_id = 2 and name = 'loss'")
    assert sorted(steps) == list(range(first, first + 12))
    [steps_run] = winnow.column("select steps_run from trials where id = 2")
    assert steps_run == 12 if kind == "checkpoints" else steps_run > 12


def test_the_budget_holds_over_runs_and_a_larger_one_goes_on(winnow):
    write(winnow, "checkpoints", "{ min = 1.0, max = 9.0 }")
    run = ["run", "sweep.toml", "--early-stop", "--trainings"]
    assert "for the steps of 4 full trainings" in winnow(*run, 4).stderr

    def steps():
        return winnow.column("select count(*) from metrics where name = 'loss'")[0]

    # A trial may run a few steps more before its signal reaches it.
    assert 3 * 12 <= steps() <= 5 * 12
    assert winnow.column("select total(steps_run) from trials") == [steps()]
    assert len(winnow.rows("select 1 from trials")) > 4
    assert "as other trials promised more" in winnow("show", "-t", 2).stdout
    before = winnow.rows("select * from attempts")
    assert "raise --trainings to go on" in winnow(*run, 4).stderr
    assert winnow.rows("select * from attempts") == before
    assert winnow.json("status", "--json")["unstarted"] == 0
    winnow(*run, 7)
    assert 6 * 12 <= steps() <= 8 * 12


def test_a_later_run_takes_up_what_an_earlier_one_stopped(winnow):
    write(winnow, "checkpoints", "[1, 9, 20]")
    winnow("run", "sweep.toml", "--early-stop")
    assert winnow.column("select state from trials where id = 2") == ["pruned"]
    winnow("run", "sweep.toml", "--early-stop", "--trainings", 4)
    assert winnow.rows("select state, steps_run from trials") == [("completed", 12)] * 3


def test_a_killed_driver_loses_no_steps_of_the_budget(winnow):
    write(winnow, "checkpoints", "{ min = 1.0, max = 9.0 }")
    run = ["run", "sweep.toml", "--early-stop", "--trainings", 6]
    driver = winnow.start(*run)
    winnow.status_when(lambda status: status["counts"]["pruned"] >= 2)
    winnow.signal_driver()
    driver.wait()
    until(lambda: not winnow.processes())
    winnow(*run)
    assert 5 * 12 <= len(winnow.rows("select 1 from metrics where name = 'loss'")) <= 7 * 12


def test_only_a_configuration_that_gets_to_its_end_is_repeated(winnow):
    write(winnow, "checkpoints", "[1, 9, 20, 30]", "search.repeats = 2")
    winnow.write("train.py", SCRIPT.replace('("2", "1", 4)', '("3", "1", 4)'))
    winnow("run", "sweep.toml", "--early-stop")
    assert winnow.rows("select state from results where x = 1") == [("completed",)] * 2
    assert winnow.rows("select state from results where x = 9") == [("pruned",)]
    assert "nothing to run" in winnow("run", "sweep.toml", "--early-stop").stderr


def test_it_finds_the_front_of_two_objectives(winnow):
    write(winnow, "checkpoints")
    both = "objective=[{ metric = 'loss', goal = 'min' }, { metric = 'size', goal = 'min' }]"
    winnow.write("train.py", SCRIPT.replace("600", "0.02"))
    winnow("run", "sweep.toml", "--early-stop", "--set", both)
    front = [one["params"]["x"] for one in winnow.json("best", "--format", "json")]
    assert {1, 9} <= set(front)


def test_a_script_that_reports_once_is_never_run_twice(winnow):
    space = ["-p", "x=0.0..1.0", "--minimize", "y", "--early-stop", "--trainings", 8]
    winnow("run", *space, "-j1", "--", "echo y {x}")
    assert winnow.rows("select state, attempts from trials") == [("completed", 1)] * 8


@pytest.mark.parametrize(
    "flags, words",
    [
        (["--early-stop"], "needs an objective"),
        (["--minimize", "y", "--early-stop", "--set", "early_stop.eta=2"], "has no settings"),
        (["--trainings", 2, "--set", "search.repeats=3"], "must be at least 3"),
        (["--trainings", 0], "--trainings 0"),
    ],
)
def test_refusals(winnow, flags, words):
    assert words in winnow("run", "-p", "x=1,2", *flags, "--", "true", code=2).stderr
