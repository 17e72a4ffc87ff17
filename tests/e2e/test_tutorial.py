"""The tutorial and the recipes work as written, with real frameworks and smaller budgets."""

import importlib.util
import json
import re
import shutil
import signal
from pathlib import Path

import pytest
import yaml

from harness import CACHE, PYTHON, ROOT, WAIT, blocks, need

TUTORIAL, RECIPES = "docs/tutorial.md", "docs/recipes.md"


def copy(winnow, example):
    ignore = shutil.ignore_patterns("*.winnow")
    source = ROOT / "examples" / example
    shutil.copytree(source, winnow.folder, dirs_exist_ok=True, ignore=ignore)


def openings(text):
    """The first three words of each line, without the numbers and punctuation that vary."""
    masked = re.sub(r"-?\b\d[\w.-]*", "#", re.sub("[,;:]", "", text))
    return {tuple(line.split()[:3]) for line in masked.splitlines() if line != "..."}


class Session:
    """Goes through the tutorial's commands in order, and checks the output that it shows."""

    def __init__(self, winnow):
        self.winnow = winnow
        text = "".join(blocks(TUTORIAL, "console"))
        self.steps = re.findall(r"^\$ (.*)\n((?:[^$].*\n)+)", text, re.M)

    def take(self, start, flags):
        command, shown = self.steps.pop(0)
        assert command.startswith(start)
        head, dashes, tail = command.partition(" -- ")
        return f"{head} {flags}{dashes}{tail}", shown

    def run(self, start, flags=""):
        command, shown = self.take(start, flags)
        said = self.winnow.shell(command + " 2>&1").stdout
        assert openings(shown) <= openings(said) and "warning" not in said, said
        return said

    def interrupt(self, start, flags):
        command, shown = self.take(start, flags)
        with self.winnow.gate():
            run = self.winnow.start(*command.split()[1:])
            self.winnow.status_when(lambda status: status["counts"]["running"], "spirals.winnow")
            run.send_signal(signal.SIGINT)
            said = run.finish(130)
        assert openings(shown) <= openings(said), said


def budget(trials):
    """A wide network costs several times as much. One trial at a time keeps the search steady."""
    return f"--trials {trials} -p width=16,32 -j 1"


def test_the_tutorial(winnow):
    def column(sql):
        return winnow.column(sql, "spirals.winnow")

    need(importlib.util.find_spec("torch"), "PyTorch")
    copy(winnow, "tutorial")
    python = winnow.outside / "bin/python3"
    python.write_text(f'#!/bin/sh\n{WAIT}\nexec {PYTHON} "$@"\n')
    python.chmod(0o755)
    session = Session(winnow)
    first, with_baseline, with_early_stop = blocks(TUTORIAL, "toml")
    above_search = first.partition("[search]")[0]

    session.run("python3 train.py")
    assert "  lr = 0.01\n" in session.run("winnow run -p", "--trials 2 --sampler grid")

    winnow.write("spirals.toml", first)
    session.run("winnow plan")
    session.run("winnow run", budget(2))
    assert column("select max(step) from metrics where name = 'val_acc'") == [30]

    winnow.write("spirals.toml", above_search + with_baseline)
    said = session.run("winnow run", budget(2))
    assert "keeping 2 finished trials; 1 new" in said and "better than the baseline" in said

    winnow.write("spirals.toml", above_search + with_early_stop)
    session.run("winnow run", budget(4))
    assert "pruned" in column("select outcome from attempts")

    for command in ("status", "best", "show", "report"):
        session.run(f"winnow {command}")
    assert "val_loss" in (winnow.folder / "spirals-report.html").read_text()

    completed = "select trial_id from attempts where outcome = 'completed'"
    session.interrupt("winnow run", budget(5))
    assert column("select state from trials").count("queued") == 1
    assert "1 unfinished will run" in session.run("winnow run", budget(5))
    assert set(column("select state from trials")) <= {"completed", "pruned"}
    assert len(column(completed)) == len(set(column(completed)))

    session.run("winnow confirm", "--top 1 --repeats 2")
    session.run("winnow best")
    [winner] = winnow.json("best", "spirals.toml", "--format", "json")
    assert winner["confirmation"]["verdict"] in ("wins", "level")
    assert winner["confirmation"]["gain"]["mean"] > 0.4 and winner["metrics"]["val_acc"] > 0.9
    assert f"--width {winner['params']['width']} " in session.run("winnow best")
    session.run("ls")
    assert not session.steps


def recipe(winnow, heading, example, environment):
    """Sets up an example as its recipe says, and returns the recipe's shell blocks."""
    programs = CACHE / environment / "bin"
    need(programs.exists(), f"{heading}, which packaging/dev test installs with micromamba")
    winnow.env["PATH"] = f"{programs}:{winnow.env['PATH']}"
    copy(winnow, example)
    section = (ROOT / RECIPES).read_text().partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    for text in blocks(RECIPES, "toml"):
        if text in section:
            winnow.write("sweep.toml", text)
    return [script for script in blocks(RECIPES, "sh") if script in section]


def run_one_trial(winnow, script):
    """Returns the output, the trial's parameters and its folder. One import takes seconds."""
    done = winnow.shell(script.replace("run sweep.toml", "run sweep.toml --trials 1"))
    assert "warning" not in done.stderr
    [best] = winnow.json("best", "--format", "json")
    return done.stdout, best["params"], Path(winnow("best", "--format", "dir").stdout.strip())


def curve(winnow, name):
    return winnow.column(f"select value from metrics where name = '{name}' order by step")


def test_the_lightning_recipe(winnow):
    [script] = recipe(winnow, "Lightning", "lightning", "lightning")
    said, params, folder = run_one_trial(winnow, script)
    assert re.search(r"^epoch=9.*\.ckpt$", said, re.M)
    assert yaml.safe_load((folder / "lightning_logs/version_0/hparams.yaml").read_text()) == params
    losses = curve(winnow, "val_loss")
    assert len(losses) == 10 and losses[-1] < 0.1 < losses[0]


def test_the_hugging_face_recipe(winnow):
    [script] = recipe(winnow, "Hugging Face", "huggingface", "transformers")
    winnow.env["HF_HUB_OFFLINE"] = "1"
    said, params, folder = run_one_trial(winnow, script)
    assert "model.safetensors" in said
    assert json.loads((folder / "out/config.json").read_text())["model_type"] == "bert"
    losses, accuracies = curve(winnow, "eval_loss"), curve(winnow, "eval_accuracy")
    assert len(losses) == len(accuracies) == params["num_train_epochs"]
    assert losses[-1] < losses[0] and accuracies[-1] > 0.65


def test_the_hydra_recipe(winnow):
    multirun, search = recipe(winnow, "Hydra", "hydra", "hydra")
    assert winnow.shell(multirun).stdout.endswith("\noptimizer.lr=0.01 optimizer.momentum=0.9\n")
    assert winnow.column("select state from trials") == ["completed"] * 4
    assert winnow.column("select min(loss) from results") == [pytest.approx(0.000245, rel=0.01)]

    winnow.shell(search.replace("--trials 20", "--trials 2"))
    losses = winnow.column("select loss from results", "search.winnow")
    assert len(set(losses)) == 2 and min(losses) < 0.1
