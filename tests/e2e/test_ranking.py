"""Which results count: after edits, early stopping, failures and interruptions."""

import re

import pytest

from harness import WAIT, until

pytestmark = pytest.mark.in_place

KEEP = ["--accept-changes", "keep"]
ASHA = ["--set", "early_stop.type=asha", "--set", "early_stop.max_step=4"]
CURVE = "for step in 1 2 3 4; do echo loss: {x}; done"


def run(winnow, script, *flags, **options):
    """Counts in the file `ran` the attempts that it starts."""
    return winnow(
        "run", "-j1", "--minimize", "loss", *flags, "--", f"echo >> ran; {script}", **options
    )


def best(winnow, *flags):
    return winnow("best", "--format", "args", *flags).stdout.strip()


def states(winnow):
    return winnow.column("select state from results order by x")


def test_only_todays_space_ranks_and_meets_a_target(winnow):
    script = "[ {data} = toy ] && echo loss: 0.0{x} || echo loss: 0.$((9 - {x}))"
    run(winnow, script, "-px=1,2", "-pdata=toy")
    done = run(winnow, script, "-px=1,2", "-pdata=full", "--set", "objective.target=0.1")
    assert "target" not in done.stderr and "loss 0.7 (trial 4)" in done.stdout
    assert "loss 0.01 (trial 1) was better, but is no longer in the space" in done.stderr
    assert (best(winnow), best(winnow, "--all")) == ("--x 2 --data full", "--x 1 --data toy")
    assert winnow.json("status", "--json")["best"]["trials"] == [4]
    assert winnow.column("select in_space from trials") == [0, 0, 1, 1]
    assert len(winnow.json("trials", "--where", "in_space", "--format", "json")) == 2
    winnow("best", "--require", "loss < 0.1", code=1)
    run(winnow, script, "-px=1,2", "-pdata=toy")
    assert best(winnow) == "--x 1 --data toy" and len(winnow.lines("ran")) == 4


def test_old_results_do_not_make_a_failing_sweep_succeed(winnow):
    run(winnow, "[ {x} = 1 ] && echo loss: 1", "-px=1")
    said = run(winnow, "[ {x} = 1 ] && echo loss: 1", "-px=2", code=1).stderr
    assert "no trial in the space has completed" in said
    assert "pass --all" in winnow("best", code=1).stderr


def test_the_report_ranks_todays_space_and_lists_the_rest(winnow, browser):
    for data in (0, 5):
        run(winnow, "echo loss: {data}.{x}", "-px=1..3", f"-pdata={data}")
    winnow("report")
    browser.open(winnow.folder / "sweep-report.html")
    text = browser.driver.execute_script("return document.body.innerText")
    assert "Trial 1 was better, at 0.1" in text and text.count("outside the space") >= 3
    assert browser.driver.execute_script("return [bestTrial, content.records.length]") == [4, 1]


@pytest.mark.parametrize("rule", [ASHA, ["--set", "early_stop={type='median', min_trials=1}"]])
def test_trials_that_left_the_space_set_no_bar_and_keep_none_pruned(winnow, rule):
    run(winnow, CURVE, "-px=1,5,6", *rule)
    assert states(winnow) == ["completed", "pruned", "pruned"]
    flags = ["--json", "--minimize", "loss", "-px=5,6", *rule]
    assert winnow.json("plan", *flags, "--", f"echo >> ran; {CURVE}")["resume"]["queued"] == 1
    assert "1 to run again" in run(winnow, CURVE, "-px=5,6,4", *rule).stderr
    assert states(winnow) == ["completed", "completed", "completed", "pruned"]
    assert "already finished" in run(winnow, CURVE, "-px=5,6,4", *rule).stderr


def test_nor_does_one_that_was_discarded(winnow):
    script = "[ -e mended ] && [ {x} = 1 ] && exit 1; " + CURVE
    run(winnow, script, "-px=1,5", *ASHA)
    winnow("discard", "--where", "x = 1")
    winnow.write("mended", "")
    run(winnow, script, "-px=1,5", *ASHA)
    assert best(winnow) == "--x 5"


@pytest.mark.parametrize("flags", [["--maximize", "loss"], ["--minimize", "other"]])
def test_trials_pruned_under_another_objective_run_again_in_an_empty_folder(winnow, flags):
    script = "mkdir {@dir}/out || exit; for step in 1 2 3 4; do echo loss: {x} other: -{x}; done"
    for aim in (["--minimize", "loss"], flags):
        winnow("run", "-j1", "-px=1..4", *aim, *ASHA, *KEEP, "--", script)
    assert best(winnow) == "--x 4"
    assert (winnow.folder / "sweep.winnow/trials/4.1/out").exists()


TWO_LINES = "echo Average loss: 0.$((10 - {x})); echo Last batch loss: 0.0{x}"
PATTERN = ["--set", r"metrics.patterns.loss=Average loss: (\S+)"]


def test_a_change_to_reading_rereads_the_logs_and_runs_nothing(winnow):
    run(winnow, TWO_LINES, "-px=1..3")
    assert "metrics read again" in run(winnow, TWO_LINES, "-px=1..3", *PATTERN).stderr
    assert winnow.column("select value from metrics") == [0.9, 0.8, 0.7]
    run(winnow, TWO_LINES, "-px=1..3", "--set", "metrics.also='batch loss'")
    assert winnow.rows('select loss, "batch loss" from results where x = 1') == [(0.9, 0.01)]
    assert len(winnow.lines("ran")) == 3


@pytest.mark.parametrize("reduce, runs", [("best", 4), ("last", 2)])
def test_a_log_without_its_middle_gives_only_the_last_value(winnow, reduce, runs):
    script = "seq 999; echo Average loss: 0.{x}; seq 999; echo Average loss: {x}; echo loss: 0"
    flags = ["-px=2,1", "--set", "limits.log_size=1kB", "--set", f"objective.reduce={reduce}"]
    run(winnow, script, *flags)
    run(winnow, script, *flags, *PATTERN)
    assert winnow.column("select min(objective) from trials") == [0.1 if reduce == "best" else 1]
    assert len(winnow.lines("ran")) == runs
    run(winnow, script, *flags, *PATTERN, "--set", "objective.reduce=mean", *KEEP)
    assert winnow.column("select objective from trials") == [1.1, 0.55]


def test_a_trial_whose_log_is_gone_runs_again(winnow):
    run(winnow, TWO_LINES, "-px=1..3")
    (winnow.folder / "sweep.winnow/logs/3-1.log").unlink()
    run(winnow, TWO_LINES, "-px=1..3", *PATTERN)
    assert best(winnow) == "--x 3" and len(winnow.lines("ran")) == 4


@pytest.mark.parametrize("path, runs", [("{@dir}/m.json", 2), ("m{x}.json", 4)])
def test_a_metrics_file_is_read_again_only_from_the_trials_folder(winnow, path, runs):
    script = f"""echo loss: {{x}}; echo '{{"loss": -{{x}}}}' > "{path}" """
    run(winnow, script, "-px=1,2", "--set=workdir=.")
    run(winnow, script, "-px=1,2", "--set=workdir=.", "--set", f"metrics.file={path}")
    assert best(winnow) == "--x 2" and len(winnow.lines("ran")) == runs


def test_undoing_a_mistaken_pattern_brings_the_results_back(winnow):
    script = f"[ {{@attempt}} = 1 ] || {WAIT}; {TWO_LINES}"
    run(winnow, script, "-px=1..3")
    with winnow.gate():
        typo = ["--set", r"metrics.patterns.loss=Avrage loss: (\S+)", "--time-limit", "2s"]
        assert "3 to run again" in run(winnow, script, "-px=1..3", *typo, code=75).stderr
    run(winnow, script, "-px=1..3", *PATTERN)
    assert best(winnow) == "--x 3" and winnow.column("select attempts from trials")[1:] == [1, 1]


def test_a_trial_that_patience_stops_ranks_with_the_value_that_it_had(winnow):
    script = """trap 'echo loss: 77; exit 1' TERM
    for step in 1 2 3 4 5; do echo loss: $(( {x} == 1 ? 1 : 9 - step )); done
    [ {x} = 2 ] || sleep 1000"""
    flags = [
        "-px=2,1",
        "--set",
        "early_stop={type='patience', steps=2}",
        "--set",
        "search.repeats=2",
    ]
    assert "reached the target" in run(winnow, script, *flags, "--set", "objective.target=1").stderr
    run(winnow, script, *flags, "--set", "metrics.also=other")
    assert winnow.rows("select state, objective from results where x = 1") == [("completed", 1)] * 2
    assert "stopped at step 3" in winnow("show", "-t", 4).stdout


def test_a_failed_trial_sets_no_bar_now_or_after_a_resume(winnow):
    script = CURVE + "; [ {x} != 1 ]"
    run(winnow, script, "-px=1,5", *ASHA)
    run(winnow, script, "-px=1,5,4", *ASHA)
    assert states(winnow) == ["failed", "completed", "completed"]


@pytest.mark.parametrize("repeats", [1, 2])
def test_those_that_a_trial_had_beaten_run_again_when_it_fails(winnow, repeats):
    script = f"""[ {{x}} = 1 ] && echo loss: 1 && {WAIT} && exit 1
    flock -s "$WINNOW_PROJECT/second" true; {CURVE}"""
    flags = ["-j", repeats + 1, "-px=1,5,6", "--set", f"search.repeats={repeats}", *ASHA]
    with winnow.gate():
        with winnow.gate("second"):
            sweep = winnow.start("run", "--minimize", "loss", *flags, "--", script)
            winnow.status_when(lambda _: winnow.rows("select 1 from metrics"))
        winnow.status_when(lambda status: status["counts"]["pruned"] == 2)
    sweep.finish()
    assert best(winnow) == "--x 5"


@pytest.mark.parametrize("rule", ["type='asha'", "type='patience', steps=1"])
@pytest.mark.parametrize("reduce", ["last", "mean"])
def test_nan_before_the_first_finite_report_stops_nothing(winnow, rule, reduce):
    script = "echo loss: nan; echo loss: nan; for n in 3 2 1; do echo loss: $((n * {x})); done"
    run(
        winnow,
        script,
        "-px=2,1",
        "--set",
        f"early_stop={{{rule}}}",
        "--set",
        f"objective.reduce={reduce}",
    )
    assert winnow.column("select min(objective) from trials") == [1 if reduce == "last" else 2]


@pytest.mark.parametrize("step", ["", "step=1"])
def test_best_is_the_best_over_all_attempts(winnow, step):
    script = f"echo winnow: loss={{@attempt}} {step}; [ {{@attempt}} = 2 ]"
    run(winnow, script, "--set", "objective.reduce=best", "--set", "limits.retries=1")
    assert winnow.column("select objective from trials") == [1]
    run(winnow, script, "--set", "objective.reduce=last", *KEEP)
    assert winnow.column("select objective from trials") == [2]


@pytest.mark.parametrize("last_step, attempts", [(1, 3), (2, 2)])
def test_a_silent_attempt_completes_only_a_trial_that_had_reached_the_end(
    winnow, last_step, attempts
):
    script = f"""mkdir {{@dir}}/out || exit 0
    for step in 1 2; do
      echo loss: $step; [ {{x}}$step{{@attempt}} != 2{last_step}1 ] || sleep 1000
    done"""
    run(winnow, script, "-px=1")
    sweep = winnow.start("run", "--minimize", "loss", "-px=1,2", "--", f"echo >> ran; {script}")
    until(lambda: len(winnow.rows("select 1 from metrics where trial_id = 2")) == last_step)
    winnow("stop")
    sweep.finish(75)
    run(winnow, script, "-px=1,2")
    assert winnow.rows("select objective, attempts from trials where id = 2") == [(2, attempts)]


def test_shorter_configurations_do_not_show_that_a_trial_reached_its_end(winnow):
    script = """mkdir {@dir}/out || exit 0
    for step in $(seq {x}); do echo loss: -$step; [ {x}$step{@attempt} != 831 ] || exit 1; done"""
    run(winnow, script, "-px=3,8", "--set", "limits.retries=1")
    assert winnow.column("select objective from trials") == [-3, -8]


def test_an_earlier_attempts_metrics_file_completes_nothing(winnow):
    script = """[ -e {@dir}/m.json ] && exit
    echo '{"loss": {@attempt}}' > {@dir}/m.json; [ {@attempt} != 1 ]"""
    run(winnow, script, "--set", "metrics.file={@dir}/m.json", "--set", "limits.retries=1")
    assert winnow.column("select objective from trials") == [3]


SPLIT = """for step in 1 2 3; do echo Train loss: 0.0{x}; done; flock -s ~/gate true
for step in 1 2; do echo Test set: Average loss: 0.$((9 - {x})); done"""


def test_trials_pruned_by_training_lines_run_again_once_validation_lines_come(winnow):
    with winnow.gate():
        script = '[ {x} = 1 ] || flock -s "$WINNOW_PROJECT/second" true; ' + SPLIT
        with winnow.gate("second"):
            sweep = winnow.start("run", "-j2", "-px=1,2", "--minimize", "loss", *ASHA, "--", script)
            winnow.status_when(lambda _: winnow.rows("select 1 from metrics"))
        winnow.status_when(lambda status: status["counts"]["pruned"] == 1)
    assert re.search("instead, read loss = 0.[78]", sweep.finish())
    assert best(winnow) == "--x 2"


def test_patience_waits_for_validation_lines(winnow):
    run(winnow, SPLIT, "-px=1,2", "--set", "early_stop={type='patience', steps=1}")
    assert winnow.column("select objective from trials") == [0.8, 0.7]


@pytest.mark.parametrize("order", ["1,2", "2,1"])
@pytest.mark.parametrize("mark", ["Train", "step 10"])
def test_a_trial_without_validation_lines_does_not_compete_with_them(winnow, order, mark):
    script = f"echo {mark} loss: 0.01; [ {{x}} = 2 ] || echo Val loss: 0.5"
    assert "best: loss 0.5" in run(winnow, script, f"-px={order}").stdout
    assert winnow.rows("select state, objective from results where x = 2") == [("failed", None)]


VALIDATES_LATER = "echo Train loss: 0.0{x}; [ ! -e validates ] || echo Val loss: 0.{x}"


def test_trials_from_before_a_script_validated_run_again(winnow):
    run(winnow, VALIDATES_LATER, "-px=1,2")
    winnow.write("validates", "")
    run(winnow, VALIDATES_LATER, "-px=1,2,3")
    assert winnow.column("select objective from trials") == [0.1, 0.2, 0.3]


def test_one_without_validation_that_comes_back_into_the_space_runs_again(winnow):
    run(winnow, VALIDATES_LATER, "-px=1,2")
    winnow.write("validates", "")
    run(winnow, VALIDATES_LATER, "-px=3,4")
    run(winnow, VALIDATES_LATER, "-px=1,3")
    assert winnow.column("select objective from trials") == [0.1, 0.02, 0.3, 0.4]


def test_one_without_validation_runs_again_once_those_with_it_have_left_the_space(winnow):
    script = "echo loss: 0.{x}; [ {x} != 3 ] || echo Val loss: 0.5"
    for _ in range(2):
        run(winnow, script, "-px=1,3")
        assert best(winnow) == "--x 3" and len(winnow.lines("ran")) == 2
    run(winnow, script, "-px=1,2")
    assert best(winnow) == "--x 1"


def test_one_whose_log_turns_out_to_lack_validation_runs_again(winnow):
    script = "echo Train loss: 0.0{x}; [ {x} = 1 ] || echo Val loss: 0.{x}"
    run(winnow, script, "-px=1,2", "--set", "metrics.patterns.loss='loss: (.*)'")
    assert best(winnow) == "--x 1"
    run(winnow, script, "-px=1,2", *KEEP)
    assert (best(winnow), states(winnow)) == ("--x 2", ["failed", "completed"])


def test_one_that_patience_stopped_before_its_first_validation_runs_again(winnow):
    script = "echo loss: 2; echo loss: {x}; echo Val loss: -{x}"
    run(winnow, script, "-px=3,1", "--set", "early_stop={type='patience', steps=1}")
    assert winnow.column("select objective from trials") == [-3, -1]


def test_a_resumed_attempts_training_lines_do_not_replace_validation(winnow):
    script = """echo Train loss: 0.0{@attempt}
    [ {@attempt} = 2 ] || echo Val loss: 5; [ {@attempt} != 1 ]"""
    run(winnow, script, "--set", "limits.retries=1")
    assert winnow.column("select objective from trials") == [5]


def test_an_earlier_attempts_log_does_not_stand_in_for_one_that_is_gone(winnow):
    script = "echo Average: 0.{@attempt}; [ {@attempt} != 1 ]"
    run(winnow, script, "--set", "limits.retries=1", code=1)
    (winnow.folder / "sweep.winnow/logs/1-2.log").unlink()
    run(winnow, script, "--set", "metrics.patterns.loss='Average: (.*)'")
    assert winnow.column("select objective from trials") == [0.3]
