"""Adaptive searches, repeats, several objectives and early stopping, with real processes."""

import json
import statistics

import pytest

from harness import WAIT, most_at_once, until

LOSS = "objective = { metric = 'loss', goal = 'min' }\n"
BOWL = """awk -v x={x} 'BEGIN { print "loss:", (x - 0.3) ^ 2 }' """
UNIT = "params.x = { min = 0.0, max = 1.0 }\n"


@pytest.mark.parametrize("sampler", ["auto", "tpe"])
def test_a_serial_search_repeats_exactly_and_finds_the_optimum(winnow, sampler):
    winnow.sweep(BOWL, LOSS + UNIT)
    for directory in "ab":
        said = winnow(
            "run", "sweep.toml", "--trials", 40, "-j", 1, "--sampler", sampler, "--dir", directory
        ).stderr
    assert ("chosen by gp (auto)" if sampler == "auto" else "chosen by tpe;") in said
    tried = [winnow.column("select x from results order by id", directory) for directory in "ab"]
    assert tried[0] == tried[1] and len(set(tried[0])) == 40
    assert sum(abs(x - 0.3) < 0.05 for x in tried[0]) >= 12


@pytest.mark.parametrize("sampler", ["gp", "tpe"])
def test_a_resumed_search_learns_from_another_samplers_trials_in_an_edited_range(winnow, sampler):
    winnow.sweep(
        BOWL.replace("(x - 0.3)", "-(x - 0.3)"),
        "objective = { metric = 'loss', goal = 'max' }\n" + UNIT,
    )
    winnow("run", "sweep.toml", "--trials", 40, "--sampler", "sobol")
    winnow("run", "sweep.toml", "--trials", 40, "--sampler", sampler, "-p", "x=0.2..1.0", "-j", 1)
    later = winnow.column("select x from results where id > 40")
    # Once gp has found the optimum, it looks elsewhere.
    first = later[: 1 if sampler == "gp" else 3]
    assert len(later) == 8 and sum(abs(x - 0.3) < 0.06 for x in first) > len(first) / 2


def test_every_slot_is_filled_before_any_result_and_auto_says_when_it_changes(winnow):
    winnow.sweep(f"{WAIT}; {BOWL}", LOSS + UNIT)
    with winnow.gate():
        run = winnow.start("run", "sweep.toml", "--trials", 280, "-j", 12)
        winnow.status_when(lambda status: status["counts"]["running"] == 12)
    assert run.finish().count("goes on with tpe") == 1 and most_at_once(winnow) == 12


def test_a_grid_parameter_keeps_equal_shares_across_runs(winnow):
    winnow.sweep(BOWL, LOSS + UNIT + "params.o = { values = ['a', 'b', 'c'], grid = true }")
    for trials in (7, 12):
        winnow("run", "sweep.toml", "--trials", trials)
    assert winnow.column("select count(*) from results group by o") == [4, 4, 4]


NOISY = "echo winnow: loss=$(( {x} * 100 + {@seed} % 50 )) seed={@seed}"


def test_repeats_rank_by_their_mean_on_shared_seeds(winnow):
    winnow.sweep(NOISY, LOSS + "params.x = [2, 1]\nsearch.repeats = 3")
    assert winnow.json("plan", "sweep.toml", "--json")["repeats"] == 3
    assert "+/-" in winnow("run", "sweep.toml").stdout
    seeds = winnow.rows(
        "select repeat, count(distinct seed), min(seed) from trials join results using (id) "
        "group by 1"
    )
    assert [row[:2] for row in seeds] == [(1, 1), (2, 1), (3, 1)] and len(
        {row[2] for row in seeds}
    ) == 3
    losses = winnow.column("select loss from results where x = 1")
    spread = pytest.approx((statistics.mean(losses), statistics.stdev(losses)))
    [best] = winnow.json("best", "--format", "json")
    assert (
        len(best["trials"]) == 3
        and (best["objectives"]["loss"], best["objectives_std"]["loss"]) == spread
    )
    assert winnow.rows("select objective, objective_std from configs where id = 2")[0] == spread
    winnow("best", "--require", f"abs(loss - {statistics.mean(losses)}) < 1e-9")


def test_a_configuration_ranks_only_with_all_its_repeats(winnow):
    winnow.sweep(
        "[ {@id} = 2 ] && [ {@attempt} = 1 ] && exit 1; echo loss={x}",
        LOSS + "params.x = [1, 2]\nsearch.repeats = 2\nlimits.jobs = 1",
    )
    winnow("run", "sweep.toml", "--set", "objective.target=1")
    assert winnow.json("best", "--format", "json")[0]["params"] == {"x": 2}
    assert (
        "reached the target"
        in winnow("run", "sweep.toml", "--retry-failed", "--set", "objective.target=1").stderr
    )
    assert winnow.json("best", "--format", "json")[0]["trials"] == [1, 2]


def test_missing_repeats_are_made_up_after_a_stop_an_edit_and_a_discard(winnow):
    winnow.sweep(
        f"{WAIT}; {NOISY}", LOSS + "params.x = [1, 2]\nsearch.repeats = 3\nlimits.jobs = 1"
    )
    with winnow.gate():
        run = winnow.start("run", "sweep.toml")
        assert winnow.status_when(lambda status: status["counts"]["running"] == 1)["unstarted"] == 5
        winnow("stop")
    run.finish(75)
    repeats = """select group_concat(repeat, '')
        from (select * from trials where state = 'completed' order by repeat) group by config_id"""
    winnow("run", "sweep.toml")
    assert winnow.column(repeats) == ["123", "123"]
    winnow("discard", "--where", "x = 1 and repeat = 2")
    assert winnow.json("best", "--format", "json")[0]["params"] == {"x": 2}
    assert "3 new" in winnow("run", "sweep.toml", "--set", "search.repeats=4").stderr
    assert winnow.column(repeats) == ["1234", "1234"]
    assert "already finished" in winnow("run", "sweep.toml").stderr
    assert len(winnow.json("best", "--format", "json")[0]["trials"]) == 4


TWO = """params.n = [1, 2, 3, 4]
[[objective]]\nmetric = 'acc'\ngoal = 'max'\nreduce = 'best'\n{}
[[objective]]\nmetric = 'ms'\ngoal = 'min'\n{}"""
TRADE = """echo winnow: acc=0 ms=0 step=1; echo winnow: acc=$(( {n} % 4 )) ms={n} step=2
echo winnow: acc=-1 ms=99 step=3"""


def test_best_gives_the_pareto_set(winnow):
    winnow.sweep(TRADE.replace("acc=0 ", "acc=-2 "), TWO.format("", ""))
    assert "best: 3 configurations" in winnow("run", "sweep.toml").stdout
    front = [one["objectives"] for one in winnow.json("best", "--format", "json")]
    assert front == [{"acc": n, "ms": n} for n in (3, 2, 1)]
    assert len(winnow.json("best", "--top", 9, "--format", "json")) == 4
    assert list(winnow.json("trials", "--format", "json")[0])[4:] == ["acc", "ms", "n"]
    winnow("best", "--require", "acc >= 2 and ms <= 2")
    winnow("best", "--require", "acc >= 3 and ms <= 2", code=1)


def test_all_targets_must_be_reached_by_one_configuration(winnow):
    winnow.sweep(TRADE, TWO.format("target = 2", "target = 2"))
    for _ in range(2):
        assert (
            "trial 2 reached the target of 2 and 2" in winnow("run", "sweep.toml", "-j", 1).stderr
        )
    assert winnow.column("select count(*) from trials") == [2]


def test_an_objective_that_is_added_ranks_the_kept_trials(winnow):
    winnow.sweep("echo winnow: acc=$(( {n} % 4 )) ms={n}", "params.n = [1, 2, 3, 4]")
    winnow("run", "sweep.toml", "--maximize", "acc")
    winnow.sweep("echo winnow: acc=$(( {n} % 4 )) ms={n}", TWO.format("", ""))
    assert "objective.2.metric" in winnow("run", "sweep.toml", code=2).stderr
    winnow("run", "sweep.toml", "--accept-changes", "keep")
    assert len(winnow.json("best", "--format", "json")) == 3


# The first trial ends by itself. Any other stays after its reports, until it is stopped.
CURVE = """trap 'echo got TERM; exit 0' TERM
for step in 1 2 3 4; do echo "epoch $step loss {x}"; done
[ {x} -le 5 ] || { sleep 1000 & wait; }"""
ASHA = "metrics.step = 'epoch'\nearly_stop = { type = 'asha', min_step = 2 }\nlimits.jobs = 1\n"


def test_a_pruned_trial_gets_sigterm_and_its_slot_is_refilled(winnow):
    winnow.sweep(CURVE, LOSS + ASHA + "params.x = [5, 8, 4]")
    assert "2 completed, 1 pruned" in winnow("run", "sweep.toml").stderr
    assert winnow("logs", "-t", 2).stdout.endswith("got TERM\n")
    assert winnow.rows(
        "select outcome, loss from attempts join results on id = trial_id where id = 2"
    ) == [("pruned", 8)]
    assert (
        "stopped at step 2, where loss was 8; the threshold was 5" in winnow("show", "-t", 2).stdout
    )
    winnow("run", "sweep.toml", "-p", "x=5,8,4,9")  # the rungs come back from the store
    assert "the threshold was 5, the cut for the best 2 of 4" in winnow("show", "-t", 4).stdout


@pytest.mark.parametrize("jobs", [1, 3])
def test_repeats_are_stopped_together(winnow, jobs):
    winnow.sweep(
        "if [ {x} = 5 ]; then echo epoch 2 loss 5; exit; fi; "
        f"{WAIT}; [ $(( {{@id}} % 3 )) = 1 ] && echo epoch 2 loss 8; sleep 1000",
        LOSS + ASHA + "search.repeats = 3",
    )
    winnow("run", "sweep.toml", "-p", "x=5")
    with winnow.gate():
        run = winnow.start("run", "sweep.toml", "-p", "x=5,8", "-j", jobs)
        winnow.status_when(lambda status: status["counts"]["running"] == jobs)
    run.finish()
    assert winnow.column("select state from results where x = 8") == ["pruned"] * jobs
    assert "already finished" in winnow("run", "sweep.toml", "-p", "x=5,8").stderr


@pytest.mark.parametrize("step, state", [("", "completed"), ("step=3", "pruned")])
def test_a_resumed_attempt_is_judged_only_by_stated_steps(winnow, step, state):
    winnow.sweep(
        f"[ {{x}}{{@attempt}} = 91 ] && echo winnow: loss=0 && exit 1\n"
        f"echo winnow: loss={{x}} {step}",
        LOSS + "params.x = [1, 9]\nearly_stop.type = 'asha'\nlimits = { jobs = 1, retries = 1 }",
    )
    winnow("run", "sweep.toml")
    assert winnow.column("select state from trials") == ["completed", state]


def test_patience_stops_a_trial_that_no_longer_improves(winnow):
    winnow.sweep(
        "for acc in 1 2 2 {x}; do echo winnow: acc=$acc; done; [ {x} = 3 ] || sleep 1000",
        "params.x = [3, 2]\nearly_stop = { type = 'patience', steps = 2 }",
    )
    winnow("run", "sweep.toml", "--maximize", "acc")
    assert "stopped at step 4, where acc was 2" in winnow.json("show", "-t", 2, "--json")["detail"]


@pytest.mark.in_place
def test_a_trial_that_ignores_sigterm_is_still_pruned_if_the_sweep_stops(winnow):
    winnow.sweep(
        "trap 'touch told' TERM; echo winnow: loss={x}; "
        "while [ {x} = 9 ]; do sleep 1000 & wait; done",
        LOSS + "params.x = [1, 9]\nearly_stop.type = 'asha'\nlimits = { jobs = 1, grace = '1h' }",
    )
    run = winnow.start("run", "sweep.toml")
    until((winnow.folder / "told").exists)
    run.send_signal(2)
    run.expect("again to kill")
    run.send_signal(2)
    run.finish(130)
    assert json.loads(winnow.column("select metrics from trials where state = 'pruned'")[0]) == {
        "loss": 9
    }


def test_equal_repeats_meet_a_target_exactly(winnow):
    winnow.sweep("echo acc=0.9", "params.x = [1, 2]\nsearch.repeats = 3\nlimits.jobs = 1")
    winnow("run", "sweep.toml", "--maximize", "acc", "--set", "objective.target=0.9")
    assert winnow.column("select count(*) from trials") == [3]


@pytest.mark.in_place
def test_a_pruning_outlasts_a_killed_driver(winnow):
    winnow.sweep(
        "trap 'touch told; sleep 1000' TERM; echo winnow: loss={x} step=1; "
        "while [ {x} != 1 ]; do sleep 0.1; done",
        LOSS + "params.x = [1, 9]\nearly_stop.type = 'asha'\nlimits = { jobs = 1, grace = '1h' }",
    )
    winnow.start("run", "sweep.toml")
    until((winnow.folder / "told").exists)
    winnow.clean_up()
    assert "1 completed, 1 pruned" in winnow("run", "sweep.toml").stderr
    assert "stopped at step 1" in winnow("show", "-t", 2).stdout
    assert winnow.column("select outcome from attempts") == ["completed", "lost"]


def test_rungs_outlast_a_resume_of_a_script_that_also_prints_its_loss(winnow):
    winnow.sweep(
        "echo initial loss: 0; echo winnow: loss={x} step=1",
        LOSS + "early_stop.type = 'asha'\nlimits.jobs = 1",
    )
    for values in ("1", "1,50"):
        winnow("run", "sweep.toml", "-p", f"x={values}")
    assert winnow.column("select state from trials") == ["completed", "pruned"]


def test_a_file_that_is_read_at_the_end_prunes_nothing(winnow):
    winnow.sweep(
        """echo '{"loss": {x}}' > {@dir}/m""",
        LOSS + "params.x = [1, 9]\nearly_stop.type = 'asha'\nmetrics.file = '{@dir}/m'",
    )
    assert "2 completed" in winnow("run", "sweep.toml", "-j", 1).stderr
