"""What the user knew before: a baseline, and earlier sweeps."""

import pytest

from harness import PYTHON

SCRIPT = """
import argparse
parser = argparse.ArgumentParser()
parser.add_argument("--x", type=float, default=0.25)
parser.add_argument("--depth", type=int, default=3)
parser.add_argument("--data", required=True)
args = parser.parse_args()
print("score:", 10 - (args.x - 0.5) ** 2 - args.depth)
"""
SPACE = ["-p", "x=0.5,0.75", "-p", "depth=2", "-p", "data=a", "--maximize", "score"]


@pytest.mark.parametrize(
    "words",
    [["{@flags}"], ["--x", "{x}", "--depth={depth}", "--data", "{data}"]],
)
def test_the_scripts_own_defaults_run_first_and_every_result_is_a_gain(winnow, words):
    winnow.write("train.py", SCRIPT)
    done = winnow("run", *SPACE, "--baseline", "--", PYTHON, "train.py", *words)
    assert "0.0625 better than the baseline" in done.stdout
    rows = winnow.rows("select is_baseline, gain from trials order by id")
    assert rows == [(1, 0), (0, 0.0625), (0, 0)]
    assert winnow.column("select gain from configs order by id") == [0, 0.0625, 0]
    assert "--x" not in winnow.column("select command from attempts")[0]
    best = winnow.json("best", "--top", 3, "--format", "json")
    assert [(one["gains"], one.get("is_baseline")) for one in best] == [
        ({"score": 0.0625}, None),
        ({"score": 0}, True),
        ({"score": 0}, None),
    ]
    listed = winnow.json("trials", "--where", "gain > 0", "--format", "json")
    assert [(row["x"], row["gain"]) for row in listed] == [(0.5, 0.0625)]
    assert "gain over the baseline: 0.0625" in winnow("show", "-t", 2).stdout


def test_a_baseline_can_be_added_changed_and_removed_later(winnow):
    run = ["run", "-p", "x=1.0..2.0", "--trials", 3, "--minimize", "y"]
    command = ["--", "echo y {x}"]
    winnow(*run, *command)
    assert "the baseline)" in winnow(*run, "--set", "search.baseline.x=0.5", *command).stdout
    winnow(*run, "--set", "search.baseline.x=4", *command)
    rows = winnow.rows("select x, in_space, is_baseline from results join trials using (id)")
    assert rows[3:] == [(0.5, 0, 0), (4, 1, 1)]
    assert "nothing to run" in winnow(*run, *command).stderr
    assert winnow.column("select count(gain) from trials") == [0]


def test_a_baseline_in_the_grid_runs_once_and_is_never_stopped(winnow):
    winnow.sweep(
        "for step in 1 2 3; do echo winnow: y=nan step=$step; done; echo winnow: y={x} step=4",
        """
        objective = { metric = "y", goal = "min" }
        params.x = [1, 2, 3]
        search = { baseline = { x = 3 }, sampler = "grid" }
        early_stop = { type = "patience", steps = 1 }
        """,
    )
    winnow("run", "sweep.toml")
    assert winnow.column("select x from results") == [3, 1, 2]


def test_a_pruned_configuration_that_becomes_the_baseline_is_finished(winnow):
    flags = ["-j1", "-p", "x=1,9", "--minimize", "y", "--set", "early_stop.type=asha"]
    command = ["--", "for step in 1 2 3; do echo y {x}; done"]
    winnow("run", *flags, *command)
    assert winnow.column("select state from trials") == ["completed", "pruned"]
    winnow("run", *flags, "--set", "search.baseline.x=9", *command)
    assert winnow.column("select gain from trials") == [8, 0]


@pytest.mark.parametrize("command", [["echo y {x}"], ["echo", "y", "{x}"]])
def test_a_value_that_cannot_be_left_out_must_be_given(winnow, command):
    done = winnow("run", "-p", "x=1,2", "--baseline", "--", *command, code=2)
    assert "the baseline has no value for 'x'" in done.stderr


def bowl(scale):
    return f"awk 'BEGIN {{ print \"y\", {scale} * (({{a}} - 0.8)^2 + ({{b}} - 0.1)^2) }}'"


def test_an_earlier_sweep_guides_the_search_and_never_ranks(winnow):
    space = ["-p", "a=0.0..1.0", "-p", "b=0.0..1.0", "-j1"]
    winnow("run", "--dir", "old.winnow", *space, "--trials", 25, "--maximize", "y", "--", bowl(-1))
    before = (winnow.folder / "old.winnow/sweep.db").read_bytes()
    wider = [*space, "-p", "c=1,2", "--set", "search.learn_from=old.winnow", "--trials", 2]
    done = winnow("run", *wider, "--minimize", "y", "--", bowl(100))
    assert "learning from 1 earlier sweep" in done.stderr
    assert len(winnow.rows("select 1 from trials")) == 2
    assert 0 <= winnow.column("select min(objective) from results")[0] < 0.1
    assert (winnow.folder / "old.winnow/sweep.db").read_bytes() == before


@pytest.mark.parametrize(
    "name, path, more, words",
    [
        ("x", "gone.winnow", [], "there is no sweep at"),
        ("z", "old.winnow", [], "none of the parameters"),
        ("x", "old.winnow", ["--sampler", "random"], "cannot learn from other sweeps"),
        ("x", "old.winnow", ["--dir", "old.winnow"], "is this sweep"),
    ],
)
def test_a_sweep_that_can_teach_nothing_is_refused(winnow, name, path, more, words):
    common = ["--minimize", "y", "--", "echo y 1"]
    winnow("run", "--dir", "old.winnow", "-p", "x=1,2", *common)
    flags = ["-p", f"{name}=1,2", "--set", f"search.learn_from={path}", *more]
    assert words in winnow("run", *flags, *common, code=2).stderr
