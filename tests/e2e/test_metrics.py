"""Metrics from the output and the files of scripts that know nothing of winnow."""

import json
import math

import pytest

from harness import ROOT, WAIT, until

# Made-up lines in the formats of common trainers; the metrics to read are model-labelled.
RECORDS = [json.loads(line) for line in (ROOT / "tests/fixtures/trainer_output.jsonl").open()]
LOSS = "objective = { metric = 'loss', goal = 'min' }\n"


def series(winnow, name="loss"):
    return winnow.rows(f"select step, value from metrics where name = '{name}' order by at, step")


@pytest.mark.parametrize("record", RECORDS, ids=lambda record: record["source"])
def test_what_common_trainers_print(winnow, record):
    (winnow.folder / "text").write_bytes(record["text"].encode())
    names = json.dumps([*record["metrics"], *record.get("watch", [])])
    winnow.sweep(
        "[ {stream} = 1 ] && exec cat text; cat text >&2",
        f"params.stream = [1, 2]\nmetrics.also = {names}",
    )
    winnow("run", "sweep.toml")
    wanted = {name: float(value) for name, value in record["metrics"].items()}
    for trial in (1, 2):
        sql = f"select name, value from metrics where trial_id = {trial} order by step"
        assert dict(winnow.rows(sql)) == {
            n: None if math.isnan(v) else v for n, v in wanted.items()
        }


def test_the_first_matched_line_is_shown_once(winnow):
    script = "echo epoch 7 - val_loss: 9 - loss: 0.{x}; echo loss: 1"
    winnow.sweep(script, LOSS + "params.x = [1, 2]\nmetrics.step = 'epoch'")
    shown = [x for x in winnow("run", "sweep.toml", "-j", 1).stderr.split("\n") if "read loss" in x]
    assert shown == [
        "read loss = 0.1 at step 7 from trial 1's line 'epoch 7 - val_loss: 9 - loss: 0.1'"
    ]


def test_a_name_in_another_setting_is_shown_too_and_a_missing_step_is_a_warning(winnow):
    winnow.sweep("echo Epoch 1 loss: 1; echo aux loss: 2", LOSS + "metrics.step = 'epoch'")
    said = winnow("run", "sweep.toml").stderr
    assert "also read loss = 2 from trial 1's line 'aux loss: 2'" in said
    assert "no number follows 'epoch'" in said


def test_a_failed_attempts_file_does_not_overrule_the_retry(winnow):
    winnow.sweep(
        """[ {@attempt} = 2 ] && exec echo winnow: loss=7
        echo '{"loss": 1}' > {@dir}/m.json; exit 1""",
        LOSS + "metrics.file = '{@dir}/m.json'\nlimits.retries = 1",
    )
    winnow("run", "sweep.toml")
    assert winnow.column("select objective from trials") == [7]


def test_a_missing_objective_lists_the_names_that_appeared(winnow):
    winnow.sweep("echo 'lr=1 Loss: 2'; seq 100000; echo \"{'val/acc': 0.5}\" >&2", LOSS)
    said = winnow("run", "sweep.toml", code=1).stderr
    assert "without reporting 'loss'; its output has " in said and "did you mean 'Loss'?" in said
    assert all(name in said.split("its output has ")[1].split(";")[0] for name in ("val/acc", "lr"))


@pytest.mark.in_place
def test_a_tagged_report_discards_stored_ordinary_ones(winnow):
    winnow.sweep(
        f"echo loss: 0.1; echo loss: 0.2; {WAIT}; echo winnow: loss=5; echo loss: 0.3",
        "objective = { metric = 'loss', goal = 'min', reduce = 'best' }",
    )
    with winnow.gate():
        run = winnow.start("run", "sweep.toml")
        winnow.status_when(lambda status: status["counts"]["running"] == 1)
        until(lambda: len(series(winnow)) == 2)
    run.finish()
    assert series(winnow) == [(1, 5)] and winnow.column("select objective from trials") == [5]


def test_tagged_only_reads_no_ordinary_output(winnow):
    winnow.sweep("echo loss: 1", LOSS + "metrics.tagged_only = true")
    winnow("run", "sweep.toml", code=1)
    assert winnow.column("select reason from trials") == ["no_metric"]


@pytest.mark.in_place
def test_ordinary_output_that_no_driver_heard_is_read_from_the_log(winnow):
    winnow.sweep(
        f"""[ {{@attempt}} = 2 ] && exec echo epoch 3 loss 7
        trap 'echo epoch 2 loss 4; exit' TERM; echo epoch 1 loss 1; {WAIT}""",
        "objective = { metric = 'loss', goal = 'min', reduce = 'mean' }\nmetrics.step = 'epoch'",
    )
    with winnow.gate():
        winnow.start("run", "sweep.toml")
        winnow.status_when(lambda status: status["counts"]["running"] == 1)
        until(lambda: series(winnow))
        winnow.signal_driver()
        until(lambda: not winnow.processes())
    winnow("run", "sweep.toml")
    assert series(winnow) == [(1, 1), (2, 4), (3, 7)]
    assert winnow.column("select objective from trials") == [4]


def test_a_file_of_json_lines_overrules_ordinary_output(winnow):
    winnow.sweep(
        """echo loss: 99; printf '{"loss": %s, "step": %s}\\n' 5 10 {x} 20 > "out {x}.jsonl" """,
        LOSS + "params.x = [1, 2]\nmetrics.file = 'out {x}.jsonl'",
    )
    assert "warning" not in winnow("run", "sweep.toml").stderr
    assert winnow.column("select objective from trials order by id") == [1, 2]
    assert winnow.column("select step from metrics where trial_id = 2") == [10, 20]


@pytest.mark.parametrize(
    "script, problem",
    [
        ("true", "it was there before, and has not changed"),
        ("rm out.json", "it was not written"),
        ("rm out.json; mkfifo out.json", "it is not a regular file"),
        ("echo 'loss,1' > out.json", "line 1 is not a JSON object"),
        ("truncate -s 1G out.json", "it is larger than 32 MiB"),
    ],
)
def test_a_metrics_file_that_cannot_be_used(winnow, script, problem):
    winnow.write("out.json", '{"loss": 1}')
    winnow.sweep(script, LOSS + "metrics.file = 'out.json'")
    said = winnow("run", "sweep.toml", code=1).stderr
    assert "same metrics file" not in said and problem in said
    said = winnow("run", "sweep.toml", "--fresh", "--set=workdir=.", code=1).stderr
    assert "all trials write the same metrics file" in said and problem in said
