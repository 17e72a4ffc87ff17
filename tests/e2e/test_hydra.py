"""Pasted multirun lines and `hydra.sweeper.params`, beside Hydra's own multirun."""

import json
import subprocess
import tomllib

import pytest

from harness import CACHE, need

HYDRA = CACHE / "hydra/bin/python"
APP = """import hydra, json
from omegaconf import OmegaConf

@hydra.main(config_path="conf", config_name="config", version_base=None)
def main(cfg):
    print("job", json.dumps(OmegaConf.to_container(cfg, resolve=True)))
    return eval(cfg.result)

main()
"""
CONFIG = """defaults: [{ db: a }, _self_]
lr: 0.5
name: x
gone: 1
result: cfg.lr * 2
number: ${hydra:job.num}
"""
SWEEPER = """hydra:
  mode: MULTIRUN
  sweeper:
    params:
      db: a,b
      lr: range(1, 3)
"""


@pytest.fixture
def app(winnow):
    need(HYDRA.exists(), "Hydra, which packaging/dev test installs with micromamba")
    winnow.write("app.py", APP)
    winnow.write("conf/config.yaml", CONFIG)
    for option in ("a", "b", "c"):
        winnow.write(f"conf/db/{option}.yaml", f"kind: {option}\nport: 1\n")
    return winnow


def jobs_in(output):
    return [line for line in output.splitlines() if line.startswith("job ")]


def own_jobs(winnow, words):
    return jobs_in(subprocess.check_output([HYDRA, *words], cwd=winnow.folder, text=True))


def our_jobs(winnow):
    logs = sorted(winnow.folder.glob("sweep.winnow/logs/*"), key=lambda one: int(one.name[:-6]))
    return jobs_in("".join(log.read_text() for log in logs))


@pytest.mark.parametrize(
    "words",
    [
        ["app.py", "-m", "lr=0.1,0.01", "db=a,b"],
        ["-m", "app", "db.port=range(1,10,4)", "name=1..3", "db=b,c", "~gone", "--multirun"],
        ["app.py", "hydra.mode=MULTIRUN", "+new=[1,2],'a,b',null,1.10,1_0,${lr}"],
        ["app.py", "-m", "lr=1,2", "db=glob(*,exclude=b)", "lr=7", "name=sort(int(2.5,1))"],
    ],
)
def test_a_line_runs_the_jobs_of_hydras_own_multirun(app, words):
    app("run", "--", HYDRA, *words)
    expected = own_jobs(app, words)
    assert len(expected) > 3 and our_jobs(app) == expected


def test_what_the_app_returns_is_the_objective_unless_it_prints_that(app):
    line = ["--", HYDRA, "app.py", "-m", "lr=3,1e-5", "db=b,a", "+tag='a b',c"]
    said = app("run", "--minimize", "loss", "-j1", *line).stderr
    assert "read loss = 6 from trial 1's return value" in said
    assert app.column("select distinct objective from trials") == [6, 2e-5]
    overrides = app("best", "--format", "hydra").stdout
    [job] = jobs_in(app.shell(f"{HYDRA} app.py number=0 {overrides}").stdout)
    found = json.loads(job[4:])
    assert (found["lr"], found["db"]["kind"], found["tag"]) == (1e-5, "b", "a b")
    # It prints the port too, but only as one of its settings.
    app("run", "--fresh", "--minimize", "port", *line[:4], "lr=4,5")
    assert app.column("select objective from trials") == [8, 10]
    app("run", "--fresh", "--minimize", "loss", *line[:4], "result=\"print('loss: 3') or 9\"")
    assert app.column("select objective from trials") == [3]
    app("run", "--fresh", "--minimize", "loss", *line[:4], "lr=4")
    assert app.column("select objective from trials") == [8]


def test_jobs_have_the_folders_that_a_multirun_would_give(app):
    line = ["--", HYDRA, "app.py", "-m", "lr=1,2"]
    app("run", *line, f"hydra.run.dir={app.outside}/one")
    assert len(list(app.outside.glob("one*/.hydra"))) == 2
    app("run", "--fresh", *line, f"hydra.sweep.dir={app.outside}/all", "hydra.sweep.subdir=${lr}")
    assert sorted(one.name for one in app.outside.glob("all/*")) == ["1", "2"]


def test_two_returned_numbers_are_two_objectives(app):
    line = ["+hydra.sweeper.direction=[minimize,maximize]", "lr=1,2", "result='(cfg.lr, 7)'"]
    app("run", "--", HYDRA, "app.py", "-m", *line)
    assert app.rows("select values_0, values_1 from results") == [(1, 7), (2, 7)]


def test_the_sweeps_of_a_config_are_imported_and_never_lost(app):
    app.write("conf/config.yaml", CONFIG + SWEEPER + "      name: fixed\n")
    for line in (["-m", "gone=1,2"], ["-m"]):
        said = app("run", "--fresh", "--", HYDRA, "app.py", *line, code=2).stderr
        assert "hydra.sweeper.params also has db, lr, name" in said
    imported = app("import", "conf/config.yaml", "--", HYDRA, "app.py", "gone=1,2").stdout
    app.write("sweep.toml", imported)
    app("run", "sweep.toml", "--fresh")
    assert len(our_jobs(app)) == 8 and our_jobs(app) == own_jobs(app, ["app.py", "gone=1,2"])


def test_the_settings_of_the_optuna_sweeper(winnow):
    winnow.write(
        "search.yaml",
        """defaults:
  - override /hydra/sweeper: optuna
hydra:
  sweeper:
    direction: maximize
    n_trials: 30
    n_jobs: 2
    sampler: { seed: 7 }
    params:
      model.lr: tag(log, interval(0.0001, 0.1))
      layers: range(1, 3)
      size: choice(32, 64)
""",
    )
    sweep = tomllib.loads(winnow("import", "search.yaml", "--", "python3", "app.py").stdout)
    assert sweep == {
        "command": ["python3", "app.py", "{@hydra}"],
        "objective": {"metric": "value", "goal": "max"},
        "metrics": {"tagged_only": True},
        "params": {
            "model.lr": {"min": 1e-4, "max": 0.1, "log": True},
            "layers": {"min": 1, "max": 3, "step": 1},
            "size": [32, 64],
        },
        "search": {"trials": 30, "seed": 7},
        "limits": {"jobs": 2},
    }


@pytest.mark.parametrize(
    "words", [["python3", "-m", "json.tool", "a=1,2"], ["echo", "-m", "a=1"], ["echo", "a=1,2"]]
)
def test_another_programs_line_stays_as_typed(winnow, words):
    assert winnow.json("plan", "--json", "--", *words)["commands"] == [words]


def test_a_group_and_a_key_in_it_can_both_be_given_with_p(winnow):
    planned = winnow.json("plan", "--json", "-pdb.port=1", "-pdb=a", "--", "echo", "{@hydra}")
    assert planned["commands"] == [["echo", "db.port=1", "db=a"]]
