"""Editing a sweep between runs, and what `plan` says of it beforehand."""

import os

import pytest

from harness import TO_PROJECT, WAIT

pytestmark = pytest.mark.in_place

SCRIPT = "echo $WINNOW_PARAMS >> ran; echo winnow: loss={x} gain={x}; echo winnow: gain=0.5"
LOSS = "objective = { metric = 'loss', goal = 'min' }\n"


def run_edit(winnow, rest, *flags, script=SCRIPT):
    """Returns how many trials ran, having checked that `plan` said so."""
    winnow.sweep(script, rest)
    resume = winnow.json("plan", "sweep.toml", "--json", *flags)["resume"]
    before = len(winnow.lines("ran"))
    winnow("run", "sweep.toml", *flags)
    ran = len(winnow.lines("ran")) - before
    assert resume is None or ran == resume["new"] + resume["queued"]
    return ran


def best_trial(winnow):
    return winnow.json("best", "--format", "json")[0]["trials"][0]


def test_only_new_points_run(winnow):
    assert run_edit(winnow, "params.x = [1, 3]\nparams.y = ['a', 'b']") == 4
    assert run_edit(winnow, "params.x = [1, 2, 3]\nparams.y = ['a', 'b']") == 2
    assert run_edit(winnow, "params.y = ['b', 'a']\nparams.x = [3.0, 2, 1.0]") == 0
    assert run_edit(winnow, "params.y = ['a']\nparams.x = [1, true, '1']") == 2
    assert len(set(winnow.lines("ran"))) == 8


def test_raising_the_budget_runs_the_difference(winnow):
    space = "params.x = { min = 0.0, max = 1.0 }\n"
    assert run_edit(winnow, space, "--trials", 10) == 10
    assert run_edit(winnow, space, "--trials", 15) == 5
    assert run_edit(winnow, space, "--trials", 12) == 0


def test_trials_outside_the_space_neither_rank_nor_use_budget(winnow):
    assert run_edit(winnow, LOSS + "params.x = { min = 0.0, max = 1.0 }", "--trials", 5) == 5
    assert run_edit(winnow, LOSS + "params.x = { min = 2.0, max = 3.0 }", "--trials", 5) == 5
    assert best_trial(winnow) > 5


def test_undoing_an_edit_revives_what_it_cancelled(winnow):
    script = f"{WAIT}; {SCRIPT}"
    winnow.sweep(script, "params.x = [1, 2]")
    with winnow.gate():
        run = winnow.start("run", "sweep.toml", "-j", 2)
        winnow.status_when(lambda s: s["counts"]["running"] == 2)
        winnow("stop")
        run.finish(75)
    winnow.sweep(script, "params.x = [2]")
    assert "1 cancelled" in winnow("plan", "sweep.toml").stdout
    assert run_edit(winnow, "params.x = [2]", script=script) == 1
    assert winnow.column("select state from trials") == ["cancelled", "completed"]
    winnow.sweep(script, "params.x = [1, 2]")
    assert "1 back in the space" in winnow("plan", "sweep.toml").stdout
    assert run_edit(winnow, "params.x = [1, 2]", script=script) == 1
    assert winnow.rows("select state, attempts from trials") == [("completed", 2)] * 2


@pytest.mark.parametrize(
    "flags, line",
    [
        (["--set", "env.A=b"], '+ env.A = "b"'),
        (["--seed", 3], "- search.seed = 0"),
        (["--maximize", "loss"], '+ objective.goal = "max"'),
        (["-p", "y=1"], '+ params = ["x","y"]'),
        (["--set", f"command={TO_PROJECT}{SCRIPT} "], "+ command = "),
    ],
)
def test_a_change_of_meaning_must_be_accepted(winnow, flags, line):
    rest = LOSS + "params.x = [1, 2]"
    run_edit(winnow, rest)
    database = (winnow.folder / "sweep.winnow/sweep.db").read_bytes()
    assert line in winnow("plan", "sweep.toml", *flags).stdout
    assert line in winnow("run", "sweep.toml", *flags, code=2).stderr
    assert (winnow.folder / "sweep.winnow/sweep.db").read_bytes() == database
    assert run_edit(winnow, rest, *flags, "--accept-changes", "discard") == 2
    assert run_edit(winnow, rest, *flags, "--accept-changes", "discard") == 0
    assert winnow.column("select state from trials") == ["discarded"] * 2 + ["completed"] * 2


def test_kept_results_are_ranked_by_the_new_objective(winnow):
    run_edit(winnow, LOSS + "params.x = [1, 3, 2]", "-j", 1)
    rest = "objective = { metric = 'gain', goal = 'max', reduce = 'best' }\nparams.x = [1, 3, 2]"
    assert run_edit(winnow, rest, "--accept-changes", "keep") == 0
    assert run_edit(winnow, rest) == 0
    assert best_trial(winnow) == 2
    assert winnow.rows("select objective, gain from results") == [(1, 1), (3, 3), (2, 2)]


def test_under_a_stated_workdir_a_changed_script_is_a_warning(winnow):
    command = ["run", "--set=workdir=.", "--", "sh train.sh data.txt"]
    for name, warned in [("train.sh", False), ("data.txt", False), ("train.sh", True)]:
        winnow.write(name, f"true {warned}")
        assert ("'train.sh' has changed" in winnow(*command).stderr) == warned


def test_discarded_trials_run_again_under_new_ids(winnow):
    rest = LOSS + "params.x = [1, 2, 3]"
    run_edit(winnow, rest, "-j", 1)
    assert "discarded 2 trials" in winnow("discard", "--where", "loss < 3").stderr
    assert best_trial(winnow) == 3
    assert run_edit(winnow, rest, "-j", 1) == 2
    assert best_trial(winnow) == 4
    assert winnow.column("select config_id from trials order by id") == [1, 2, 3, 1, 2]
    assert "loss=1" in winnow("logs", "-t", 1).stdout


def test_fresh_moves_the_old_directory_aside(winnow):
    run_edit(winnow, "params.x = [1, 2]")
    winnow("run", "--fresh", "--set", "command=['no-such-program']", code=2)
    assert not (winnow.folder / "sweep.winnow.1").exists()
    assert run_edit(winnow, "params.x = [1]", "--fresh") == 1
    assert winnow.json("status", "--json")["counts"]["completed"] == 1
    assert winnow.json("status", "sweep.winnow.1", "--json")["counts"]["completed"] == 2


def test_fresh_never_moves_a_folder_that_holds_other_things(winnow):
    run_edit(winnow, "params.x = 1", "--dir", ".")
    assert "also holds" in winnow("run", "sweep.toml", "--dir", ".", "--fresh", code=2).stderr
    assert "sweep.toml" in os.listdir(winnow.folder)
    for name in ("driver.py", "winnow.toml"):
        kept = winnow.write(f"{name}-folder/{name}", "mine")
        winnow("run", "sweep.toml", "--dir", kept.parent)
        winnow("run", "sweep.toml", "--dir", kept.parent, "--fresh", code=2)
        assert kept.exists()


def test_a_misspelt_objective_is_mended_without_running_again(winnow):
    winnow.sweep(SCRIPT, "params.x = [2, 1]")
    winnow("run", "sweep.toml", "--minimize", "los", code=1)
    winnow("run", "sweep.toml", "--minimize", "loss", "--accept-changes", "keep")
    assert (best_trial(winnow), len(winnow.lines("ran"))) == (2, 2)
    unlogged = winnow("run", "sweep.toml", "--minimize", "no", "--accept-changes", "keep", code=1)
    assert "2 to run again" in unlogged.stderr and "without reporting 'no'" in unlogged.stderr


def test_so_is_one_that_was_only_in_ordinary_output(winnow):
    script = "echo >> ran; echo winnow: other=7; echo val loss: 0.{x}; printf 'val loss: 1{x}'"
    winnow.sweep(script, "params.x = { min = 1, max = 9 }")
    winnow("run", "sweep.toml", "--minimize", "val_loss", code=1)
    mended = [
        "--minimize",
        "val loss",
        "--set",
        "objective.reduce=best",
        "--accept-changes",
        "keep",
    ]
    winnow("run", "sweep.toml", *mended)
    assert len(winnow.lines("ran")) == 9
    assert winnow.rows("select state, objective, other from results") == [
        ("completed", x / 10, 7) for x in range(1, 10)
    ]
    assert winnow.column("select value from metrics where trial_id = 2 and name != 'other'") == [
        0.2,
        12,
    ]


def test_a_replaced_metric_is_gone_from_every_view(winnow):
    winnow(
        "run",
        "--minimize",
        "m",
        "--set",
        "limits.retries=1",
        "--",
        "[ {@attempt} = 2 ] && echo winnow: m=5 step=2 && exit; echo winnow: a=1 step=1;"
        "echo winnow: m=1 a=2 b=3 step=9; false",
    )
    assert winnow.rows("select m, a, b from results") == [(5, 1, None)]
    assert winnow.column("select metrics from trials") == ['{"a":1.0,"m":5.0}']
