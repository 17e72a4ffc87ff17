"""Unchanged scripts that use W&B's real client. Each runs with no network but loopback."""

import json
import os
import textwrap

import pytest

from harness import CACHE, need

CLIENT = CACHE / "wandb/bin"
ISOLATED = ("unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh")
GRID = """
program: train.py
method: grid
project: digits
metric: {name: val/loss}
parameters:
  x: {values: %s}
"""


@pytest.fixture(autouse=True)
def client(winnow):
    need((CLIENT / "wandb").exists() and os.geteuid() == 0, "wandb from conda-forge, and root")
    winnow.env["PATH"] = f"{CLIENT}:{winnow.env['PATH']}:/usr/sbin"
    winnow.under = ISOLATED


def define(winnow, script, values="[2]", rest=""):
    winnow.write("train.py", "import json, os, signal, wandb\n" + textwrap.dedent(script))
    winnow.write("sweep.yaml", GRID % values + rest)


def series(winnow, name="val/loss"):
    return winnow.rows(f"select step, value from metrics where name = '{name}' order by step")


def test_a_script_gets_its_configuration_is_heard_and_is_stopped_early(winnow):
    script = """
        with wandb.init(config={"x": 9, "own": 1}, mode="online") as run:
            wandb.config.update({"x": 8}, allow_val_change=True)
            json.dump([dict(run.config), run.project, bool(run.sweep_id)], open("seen", "w"))
            for epoch in range(5):
                run.log({"train": {"loss": 1}, "note": "text", "step": 99})
                wandb.log({"val/loss": wandb.config.x / (epoch + 1)}, step=1000 * (epoch + 1))
                if wandb.config.x == 6 and epoch == 2:
                    signal.pause()
    """
    rest = """  lr: {value: 1e-5}
  net: {parameters: {name: {value: "é😀\\n'"}, sizes: {value: [2.0, null, 1.0e+20]}}}
command: ["${env}", "${interpreter}", "${program}"]
early_terminate: {type: hyperband, min_iter: 3}
"""
    define(winnow, script, "[3, 6]", rest)
    assert "warning" not in winnow("run", "sweep.yaml", "-j1").stderr
    assert winnow.rows('select state, "val/loss" from results') == [
        ("completed", 0.6),
        ("pruned", 2),
    ]
    assert [step for step, _ in series(winnow)] == [1, 1, 2, 2, 3, 3, 4, 5]
    assert winnow.column('select "train.loss" from results') == [1, 1]
    net = {"name": "é😀\n'", "sizes": [2, None, 1e20]}
    config = {"x": 6, "own": 1, "lr": 1e-5, "net": net}
    assert json.loads(winnow.lines("sweep.winnow/trials/2/seen")[0]) == [config, "digits", True]
    assert not (winnow.folder / "wandb").exists()


@pytest.mark.static  # LeakSanitizer cannot run under strace
def test_nothing_is_sent_or_looked_up(winnow):
    script = """
        def main():
            wandb.init(settings=wandb.Settings(mode="online"))
            wandb.log({"val/loss": wandb.config.x})
            try:
                wandb.Api()
            except RuntimeError as error:
                print(error)

        os.environ["WANDB_MODE"] = "online"
        wandb.login()
        wandb.agent(wandb.sweep({"method": "grid"}, project="p"), function=main, count=9)
    """
    define(winnow, script)
    winnow.env["WANDB_API_KEY"] = "0" * 40
    watched = ("strace", "-f", "--seccomp-bpf", "-o", "calls", "-e", "trace=connect,sendto")
    winnow("run", "sweep.yaml", under=watched)
    assert series(winnow) == [(1, 2)]
    assert "set WANDB_MODE=online" in winnow("logs", "-t", 1).stdout
    assert any("AF_UNIX" in call for call in winnow.lines("calls"))
    assert [call for call in winnow.lines("calls") if "AF_INET" in call] == []


@pytest.mark.parametrize("mode", ["offline", "disabled"])
def test_a_users_own_mode_is_kept(winnow, mode):
    script = """
        run = wandb.init(config={"x": 9})
        print("sweep", run.sweep_id, "mode", run.settings.mode)
        wandb.log({"val/loss": wandb.config.x})
        run.log(data={"val/loss": 1})
        run.summary["best"] = 7
        wandb.finish()
    """
    define(winnow, script)
    winnow("run", "sweep.yaml", env={"WANDB_MODE": mode})
    assert series(winnow) == [(1, 2), (2, 1)] and series(winnow, "best") == [(1, 7)]
    assert f"sweep None mode {mode}" in winnow("logs", "-t", 1).stdout
    assert len(list(winnow.folder.glob("*/trials/1/wandb/offline-run-*"))) == (mode == "offline")


def test_what_counts_as_a_report(winnow):
    script = """
        wandb.init()
        wandb.define_metric("at", summary="max")
        for step, loss in [(1, 3), (1, 3), (2, float("nan")), (3, 2), (4, 2), (5, 1)]:
            wandb.log({"val/loss": loss, "at": step, "other": float("inf")}, step=step)
            wandb.log({"table": wandb.Table(["a"])}, step=step)
    """
    define(winnow, script)
    winnow("run", "sweep.yaml")
    assert series(winnow) == [(1, 3), (2, 2), (3, 2), (4, 1)]
    metrics = winnow.json("show", "-t", 1, "--json")["metrics"]
    assert metrics == {"val/loss": 1, "at": 5, "at.max": 5, "other": None}


def test_steps_that_go_back_are_dropped_and_one_that_is_logged_often_counts_once(winnow):
    script = """
        wandb.init()
        for step, loss in [(1, 9), (1, 8), (1, 7), (2, 6), (2, 5), (1, 0), (3, 4), (3, 3)]:
            wandb.log({"val/loss": loss}, step=step)
        print("checkpoints/" + wandb.run.name)
    """
    define(winnow, script)
    winnow("run", "sweep.yaml")
    assert [value for _, value in series(winnow)] == [9, 7, 5, 3]  # the first could not wait
    assert "checkpoints/trial-1-" in winnow("logs", "-t", 1).stdout


def test_the_users_own_python_path_and_sitecustomize_still_work(winnow):
    winnow.write("lib/sitecustomize.py", "import builtins; builtins.LOSS = 4")
    command = 'command: ["${env}", PYTHONPATH=lib, python, "${program}"]'
    define(winnow, "wandb.init().log({'val/loss': LOSS})", rest=command)
    winnow("run", "sweep.yaml", "--dir", "at 12:30")
    assert winnow.column("select objective from trials", "at 12:30") == [4]


def test_a_python_that_ignores_the_hook_is_still_read_from_the_clients_summary(winnow):
    command = 'command: [python, -I, "${program}"]'
    script = "run = wandb.init(); run.log({'val/loss': wandb.config.x}); run.finish()"
    define(winnow, script, rest=command)
    winnow("run", "sweep.yaml")
    assert series(winnow) == [(1, 2)]


def test_on_a_host_that_gets_its_files_by_copy(winnow, ssh):
    define(winnow, "wandb.init().log({'val/loss': wandb.config.x})")
    winnow.write("pool.toml", ssh.pool("cpus = 1\nsync = true"))
    winnow("run", "sweep.yaml", "--pool", "pool.toml", "--set", f"python={CLIENT}/python")
    assert series(winnow) == [(1, 2)]
    assert list(winnow.folder.glob("sweep.winnow/trials/1/wandb/offline-run-*/*.wandb"))
