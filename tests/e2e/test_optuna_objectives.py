"""Unchanged Optuna objectives: imported, run, and compared with what Optuna's own trial gives."""

import json
import shutil
import subprocess
import tomllib

import pytest

from functions import RUN, define
from harness import CACHE, ROOT, need

SPACES = {
    "quadratic": {
        "x": {"min": -10.0, "max": 10.0},
        "offset": [{"null": True}, 1, 2.5],
        "coarse": {"min": 0.0, "max": 1.0, "step": 0.25},
    },
    "classifiers": {
        "family": ["ridge", "tree", "neighbours"],
        "alpha": {"min": 1e-3, "max": 1e3, "log": True, "when": "family == 'ridge'"},
        "cut": {"values": [True, False], "when": "family == 'tree'"},
        "depth": {"min": 1, "max": 6, "when": "family == 'tree' and cut == true"},
        "neighbours": {"min": 1, "max": 9, "step": 2, "when": "family == 'neighbours'"},
    },
    "network": {
        "layers": {"min": 1, "max": 3},
        "width_0": {"min": 4, "max": 32},
        "width_1": {"min": 4, "max": 32, "when": "layers > 1"},
        "width_2": {"min": 4, "max": 32, "when": "layers > 2"},
        "optimizer": ["Adam", "SGD"],
        "lr": {"min": 1e-5, "max": 0.1, "log": True},
    },
    "tradeoff": {f"size{i}": {"min": 1, "max": 64, "log": True} for i in range(2)},
    "descent": {"rate": {"min": 0.1, "max": 4.0}, "schedule": ["flat", "falling"]},
}
# It gives each trial's parameters to Optuna's own stand-in, and notes which ones that is asked for.
WITH_OPTUNA = """import json, sys, optuna
optuna.create_study = lambda **_: sys.exit()
names = {"__name__": "script"}
try:
    exec(open("train.py").read(), names)
except SystemExit:
    pass
results = []
for params, seed in json.load(sys.stdin):
    "torch" in names and names["torch"].manual_seed(seed)
    trial = optuna.trial.FixedTrial(params)
    try:
        value = names["objective"](trial)
        results.append([trial.params, list(value) if isinstance(value, tuple) else [value]])
    except optuna.TrialPruned:
        results.append([trial.params, None])
print(json.dumps(results))
"""


def import_objective(winnow, name, python):
    shutil.copy(ROOT / f"tests/e2e/objectives/{name}.py", winnow.folder / "train.py")
    done = winnow("import", "train.py:objective", "--set", f"python={python}")
    assert done.stderr == ""
    return tomllib.loads(winnow.write("sweep.toml", done.stdout).read_text())


@pytest.mark.parametrize("name", SPACES)
def test_an_objective_runs_unchanged(winnow, tools, name):
    sweep = import_objective(winnow, name, tools)
    assert repr(sweep["params"]) == repr(SPACES[name])
    assert "failed" not in winnow(*RUN).stderr
    objectives = sweep["objective"] if name == "tradeoff" else [sweep["objective"]]
    metrics = [one["metric"] for one in objectives]
    seed = winnow.json("show", "-t1", "--json")["attempts"][0]["seed"]
    rows = winnow.rows("select params, state, metrics from trials")
    assert len(rows) == sweep["search"]["trials"]
    given = json.dumps([[json.loads(row[0]), seed] for row in rows])
    answer = subprocess.run(
        [tools, "-c", WITH_OPTUNA], input=given, stdout=-1, text=True, cwd=winnow.folder, check=True
    )
    for (params, state, reported), (asked, values) in zip(rows, json.loads(answer.stdout)):
        assert json.loads(params) == asked
        if state == "completed":
            assert [json.loads(reported)[one] for one in metrics] == pytest.approx(values, 1e-3)
        else:
            assert state == "pruned" and (values is None or name == "network")
    assert not list(winnow.folder.rglob("own.db"))


def test_an_old_python_finds_the_same_space(winnow):
    python = CACHE / "python3.8/bin/python"
    need(python.exists(), "Python 3.8, which packaging/dev test installs with micromamba")
    for name, space in SPACES.items():
        assert import_objective(winnow, name, python)["params"] == space


def test_reports_attributes_and_pruning_are_recorded(winnow):
    define(
        winnow,
        """
        class TrialPruned(Exception):
            pass

        def objective(trial):
            x = trial.suggest_int("x", 1, 3)
            trial.set_user_attr("size", 7 * x)
            trial.set_user_attr("words", ["a", x])
            for step in (10, 20, 20):
                trial.report(x + step, step)
            if x == 2:
                raise TrialPruned
            return x
        """,
    )
    winnow(*RUN)
    rows = winnow.rows("select state, objective, size from results")
    assert rows == [("completed", 1, 7), ("pruned", None, 14), ("completed", 3, 21)]
    points = winnow.rows("select step, value from metrics where trial_id = 3 and name = 'loss'")
    assert sorted(points) == [(10, 13), (20, 3), (20, 23)]
    assert json.loads(winnow.lines("sweep.winnow/trials/1/user_attrs.json")[0])["words"] == ["a", 1]
    assert "raised TrialPruned" in winnow("show", "-t2").stdout
    winnow(*RUN, "-px=2..3")
    assert winnow.column("select attempts from trials") == [1, 1, 1]


@pytest.mark.parametrize("rest", ["", "search.repeats = 2"])
def test_a_trial_that_pruned_itself_is_never_taken_up_again(winnow, rest):
    define(
        winnow,
        """
        class TrialPruned(Exception):
            pass

        def objective(trial):
            x = trial.suggest_int("x", 1, 99)
            for step in range(1, 10):
                trial.report(x % 2 + 1 / step, step)
                if x % 2 == 0 and step == 3:
                    raise TrialPruned
            return 1 + 1 / 9
        """,
        f"params.x = {{ min = 1, max = 99 }}\nearly_stop.type = 'auto'\n{rest}",
    )
    for trials in (10, 14):
        winnow(*RUN, "--trials", trials)
    logs = winnow.folder.glob("sweep.winnow/logs/*")
    pruned = [log.name.split("-")[0] for log in logs if "@pruned" in log.read_text()]
    assert len(pruned) == len(set(pruned)) > 1


def test_a_name_that_is_not_declared_stops_the_run_with_the_line_to_add(winnow):
    source = """
        def objective(trial):
            try:
                return trial.suggest_int("x", 1, 3) + trial.suggest_float("my rate", 1, 9, log=True)
            except Exception:
                return 0
        """
    define(winnow, source, "[params]\nx = { min = 1, max = 900 }")
    said = winnow(*RUN, "-j1", code=2).stderr
    assert winnow.column("select state from trials") == ["queued"]
    line = said.splitlines()[-1]
    assert line == '  "my rate" = { min = 1.0, max = 9.0, log = true }'
    define(winnow, source, "[params]\nx = [1, 2]\n" + line.replace(" }", ', when = "x == 1" }'))
    assert "correct its 'when'" in winnow(*RUN, "--trials", 9, code=2).stderr
    define(winnow, source, "[params]\nx = [1, 2]\n" + line)
    winnow(*RUN, "--trials", 9, "--fresh")


def test_a_function_that_takes_a_dict_still_gets_a_plain_one(winnow):
    define(winnow, "def objective(params): return int(type(params) is dict)")
    winnow(*RUN)
    assert winnow.column("select distinct objective from trials") == [1]


def test_the_objective_sees_what_the_script_sets_before_its_own_study(winnow, tools):
    winnow.write(
        "train.py",
        """import optuna
SCALE = 1
def other(trial): return 0
def objective(trial): return SCALE * shift + trial.suggest_int("x", 1, 9)
if __name__ == "__main__":
    shift = 10
    study = optuna.create_study(direction="maximize", storage="sqlite:///own.db")
    study.enqueue_trial({"x": 4})
    SCALE = 100
    study.optimize(objective, n_trials=1)
    optuna.create_study(direction="minimize").optimize(other, n_trials=7)
""",
    )
    text = winnow("import", "train.py", "--set", f"python={tools}").stdout
    assert tomllib.loads(text)["objective"]["goal"] == "max"
    winnow.write("sweep.toml", text)
    winnow(*RUN)
    assert winnow.column("select objective from trials") == [1004]
    assert not list(winnow.folder.rglob("own.db"))


def test_import_names_the_calls_that_it_cannot_read_and_runs_nothing(winnow):
    winnow.write(
        "train.py",
        """open("ran", "w")
def objective(trial):
    low = trial.suggest_float("low", 0, 1)
    if low > 0.5:
        trial.suggest_int("either", 0, 1)
    return trial.suggest_float("high", low, open("ran", "w").write("1"))
""",
    )
    done = winnow("import", "train.py", "--maximize", "score", "--trials", 5)
    assert done.stderr.startswith("warning: train.py:6: this call is left out")
    assert tomllib.loads(done.stdout)["params"] == {"low": {"min": 0, "max": 1}, "either": [0, 1]}
    assert not (winnow.folder / "ran").exists()
    assert "no function 'other'" in winnow("import", "train.py:other", code=2).stderr
