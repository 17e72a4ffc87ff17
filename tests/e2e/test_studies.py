"""Studies that Optuna wrote and experiments that Ray Tune wrote, read without being touched."""

import json
import math
import shutil
import subprocess
import tomllib

import pytest

from harness import ROOT

pytestmark = pytest.mark.xdist_group("studies")

WRITE_STUDIES = """import json, math, optuna
from optuna.storages import JournalStorage, journal

def conditional(trial):
    kind = trial.suggest_categorical("kind", ["it's", None, "tree"])
    x = trial.suggest_float("x", 1e-3, 1, log=True)
    for layer in range(trial.suggest_int("layers", 1, 3)):
        trial.suggest_int(f"units.{layer}", 8, 64 if trial.number < 9 else 128, step=8)
    if kind != "tree":
        trial.suggest_float("drop", 0, 0.5, step=0.1)
    for step in range(3):
        trial.report(math.nan if trial.number == 6 else x + step, step)
        if trial.number % 5 == 1 and step == 1:
            raise optuna.TrialPruned
    assert trial.number != 7
    return math.inf if trial.number == 8 else -abs(math.log10(x) + 2)

def two(trial):
    a, on = trial.suggest_int("a", -5, 5), trial.suggest_categorical("on", [True, False])
    return a * a, a + on

def rows(study, names):
    states = dict(COMPLETE="completed", PRUNED="pruned", FAIL="failed", WAITING="queued")
    for one in study.trials:
        last = one.last_step is not None and one.intermediate_values[one.last_step]
        yield dict(id=one.number, state=states.get(one.state.name, "running"),
                   params=one.params or one.system_attrs["fixed_params"],
                   objectives=dict(zip(names, one.values if one.state.name == "COMPLETE" else [])),
                   last_step=one.last_step, last_value=last if last and last == last else None)

expected = {}
for file, storage in [("studies.db", "sqlite:///studies.db"),
                      ("studies.log", JournalStorage(journal.JournalFileBackend("studies.log")))]:
    def create(name, **options):
        sampler = optuna.samplers.RandomSampler(1)
        return optuna.create_study(study_name=name, storage=storage, sampler=sampler, **options)
    create("gone").optimize(lambda trial: trial.suggest_float("y", 0, 1), 2)
    first = create("first: one", direction="maximize")
    second = create("second", directions=["minimize", "maximize"])
    optuna.delete_study(study_name="gone", storage=storage)
    second.set_metric_names(["cost", "gain"])
    for _ in range(4):
        first.optimize(conditional, 10, catch=AssertionError)
        second.optimize(two, 3)
    second.add_trial(second.trials[0])
    first.ask().suggest_float("x", 1e-3, 1, log=True)
    first.enqueue_trial({"x": 0.5})
    expected[file] = {"first: one": list(rows(first, ["value"])),
                      "second": list(rows(second, ["cost", "gain"]))}
json.dump(expected, open("expected.json", "w"))
"""
FILES = ["studies.db", "studies.log"]


@pytest.fixture(scope="module")
def written(tmp_path_factory, tools):
    folder = tmp_path_factory.mktemp("studies")
    subprocess.run([tools, "-c", WRITE_STUDIES], cwd=folder, check=True, capture_output=True)
    return folder


def contents(folder):
    return {one: one.read_bytes() for one in folder.rglob("*") if one.is_file()}


def results(winnow, *args):
    return [json.loads(line) for line in winnow("import", "--results", *args).stdout.splitlines()]


@pytest.mark.parametrize("file", FILES)
def test_every_value_is_what_optuna_gives(winnow, written, file):
    before = contents(written)
    for name, expected in json.loads((written / "expected.json").read_text())[file].items():
        found = results(winnow, f"{written / file}:{name}")
        assert found == expected
        types = [[(key, type(one)) for key, one in sorted(row["params"].items())] for row in found]
        assert types == [
            [(key, type(one)) for key, one in sorted(row["params"].items())] for row in expected
        ]
    assert contents(written) == before
    assert "put one of first: one, second" in winnow("import", written / file, code=2).stderr


@pytest.mark.parametrize("file", FILES)
def test_the_sweep_file_goes_on_from_the_study(winnow, written, file):
    source = f"{written / file}:first: one"
    text = winnow("import", source, "--", "echo", "value=1").stdout
    sweep = tomllib.loads(text)
    units = {"min": 8, "max": 128, "step": 8}
    assert sweep["objective"] == {"metric": "value", "goal": "max"}
    assert sweep["params"] == {
        "kind": ["it's", {"null": True}, "tree"],
        "x": {"min": 1e-3, "max": 1, "log": True},
        "layers": {"min": 1, "max": 3},
        "units.0": units,
        "units.1": {**units, "when": "layers > 1"},
        "units.2": {**units, "when": "layers > 2"},
        "drop": {"min": 0, "max": 0.5, "step": 0.1, "when": "kind is null or kind == 'it''s'"},
    }
    assert sweep["search"] == {"trials": 42, "learn_from": [source], "first": [{"x": 0.5}]}
    assert sweep["early_stop"] == {"type": "auto"}
    winnow.write("sweep.toml", text)
    winnow("run", "sweep.toml", "--trials", 2, "-j1")
    rows = json.loads((written / "expected.json").read_text())[file]["first: one"]
    finite = [row for row in rows if math.isfinite(row["objectives"].get("value", math.nan))]
    best = max(finite, key=lambda row: row["objectives"]["value"])["params"]
    first, second = map(json.loads, winnow.column("select params from trials"))
    assert first["x"] == 0.5 and second == pytest.approx(best)

    text = winnow("import", f"{written / file}:second", "--", "echo", "cost=1 gain=2").stdout
    goals = [{"metric": "cost", "goal": "min"}, {"metric": "gain", "goal": "max"}]
    assert tomllib.loads(text)["objective"] == goals
    winnow.write("sweep.toml", text)
    winnow("run", "sweep.toml", "--fresh", "--trials", 2)


def test_a_database_with_a_write_ahead_log_gets_no_files(winnow, written):
    shutil.copy(written / "studies.db", winnow.folder)
    winnow.shell("sqlite3 studies.db 'pragma journal_mode = wal'")
    assert len(results(winnow, "sqlite:///studies.db:second")) == 13
    assert [one.name for one in winnow.folder.iterdir()] == ["studies.db"]


@pytest.mark.parametrize(
    "file, damage, problem",
    [
        ("studies.log", "truncate -s -9 studies.log", None),
        ("studies.log", "sed -i '5s/.$//' studies.log", "studies.log: line 5 is damaged"),
        ("studies.log", "truncate -s 40G studies.log", "is longer than 4 MiB"),
        ("studies.db", "truncate -s 50000 studies.db", "studies.db: it cannot be read"),
        ("studies.db", "sqlite3 studies.db 'drop table study_directions'", "storage upgrade"),
        ("studies.db", "sqlite3 studies.db 'update trial_params set param_value = 7.5'", "'7.5'"),
    ],
)
def test_a_torn_or_damaged_study(winnow, written, file, damage, problem):
    shutil.copy(written / file, winnow.folder)
    winnow.shell(damage)
    limit = ["prlimit", "--data=300000000"]
    done = winnow("import", "--results", f"{file}:second", code=2 if problem else 0, under=limit)
    assert problem in done.stderr if problem else len(done.stdout.splitlines()) == 13


def test_a_ray_tune_experiment(winnow, tools):
    folder = winnow.outside / "ray"
    script = [ROOT / "tests/bench/peers/offline", tools, ROOT / "tests/e2e/ray_experiment.py"]
    expected = json.loads(subprocess.check_output([*script, folder]).splitlines()[-1])
    for pickle in folder.rglob("*.pkl"):
        pickle.chmod(0)
    for reports in folder.rglob("result.json"):
        reports.touch()  # as any copy of the folder may
    before = {one: one.stat().st_ctime_ns for one in folder.rglob("*")}
    trace = ["strace", "-f", "-e", "trace=open,openat", "-o", winnow.outside / "trace"]
    done = winnow("import", "--results", folder / "old", "--minimize", "val/loss", under=trace)
    found = [json.loads(line) for line in done.stdout.splitlines()]
    found = [[one["params"], one["state"], one["last_value"]] for one in found]
    assert sorted(found, key=lambda one: one[0]["model.x"]) == expected
    assert {one[1] for one in expected} == {"completed", "pruned", "failed"}
    assert ".pkl" not in (winnow.outside / "trace").read_text()

    learn = ["--set", f"search.learn_from='{folder}/old'", "-pmodel.x=0.0..10.0", "--trials", 1]
    assert "did you mean 'val/loss'" in winnow(
        "run", *learn, "--minimize", "val_loss", "--", "true", code=2
    ).stderr
    winnow("run", *learn, "--minimize", "val/loss", "--", "echo", "val/loss=1")
    assert winnow.column("select `model.x` from results") == [3]
    assert {one: one.stat().st_ctime_ns for one in folder.rglob("*")} == before
