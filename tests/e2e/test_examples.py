"""Each example's README works as written, with fewer trials."""

import importlib.util
import shlex
import shutil
import signal

import pytest

from engines import Slurm
from harness import ROOT, blocks, need, until


def copy(winnow, name):
    ignore = shutil.ignore_patterns("*.winnow")
    shutil.copytree(ROOT / "examples" / name, winnow.folder, dirs_exist_ok=True, ignore=ignore)


@pytest.mark.parametrize(
    "name, trials, requirement",
    [
        ("pytorch", 6, "accuracy > 0.9"),
        ("xgboost", 3, "logloss < 0.15"),
        ("latency", 4, "accuracy > 0.9 and latency_ms > 0"),
        ("libsvm", 12, "objective > 90"),
        ("grid", 20, "sharpe > 0 and trades > 10"),
    ],
)
def test_the_readme(winnow, name, trials, requirement):
    if module := {"pytorch": "torch", "xgboost": "xgboost"}.get(name):
        need(importlib.util.find_spec(module), module)
    need(name != "libsvm" or shutil.which("svm-train"), "libsvm's tools")
    copy(winnow, name)
    [script] = blocks(f"examples/{name}/README.md", "sh")
    done = winnow.shell(script.replace("run sweep.toml", f"run sweep.toml --trials {trials}"))
    assert "warning" not in done.stderr
    states = winnow.column("select state from trials")
    assert len(states) == trials
    assert set(states) == ({"completed", "pruned"} if name == "pytorch" else {"completed"})
    assert winnow.column(f"select count(*) from results where {requirement}") != [0]


@pytest.fixture
def slurm(winnow):
    """A job that was requeued waits until its credential has expired, by default for 2 minutes."""
    engine = Slurm(FIXTURE_SLURM_CONF="AuthInfo=cred_expire=15")
    yield engine.serve(winnow)
    winnow.clean_up()
    engine.close()


@pytest.mark.parametrize("is_stopped", [False, True])
def test_the_slurm_job_requeues_itself_until_it_is_done_or_stopped(winnow, slurm, is_stopped):
    copy(winnow, "slurm")
    limit = "" if is_stopped else "limits.time = '8s'"
    winnow.sweep("[ {@attempt} -ge 2 ] || sleep 1000", f"params.x = [1, 2]\n{limit}")
    submit = blocks("examples/slurm/README.md", "sh")[0].split()
    winnow.shell(shlex.join([*map(str, winnow.under), *submit]))
    winnow.status_when(lambda status: status["counts"]["running"] == 2)
    if is_stopped:
        winnow("stop")
    until(lambda: not slurm.jobs())
    assert winnow.column("select exit_code from runs") == ([75] if is_stopped else [75, 0])


def test_the_grid_has_its_stated_size(winnow):
    copy(winnow, "grid")
    assert winnow.json("plan", "sweep.toml", "--json")["trials"] == 10_000


def test_an_interrupted_network_ends_as_it_would_have(winnow):
    need(importlib.util.find_spec("torch"), "PyTorch")
    copy(winnow, "pytorch")
    winnow.write(
        "slowed.py",
        """import os, signal, train
def objective(params):
    for result in train.objective(params):
        yield result
        paused = os.environ["WINNOW_PROJECT"] + "/paused"
        if result["step"] == 3 and not os.path.exists(paused):
            open(paused, "w").close()
            signal.pause()""",
    )
    words = "run sweep.toml --trials 1 -p epochs=5 --set function=slowed.py:objective".split()
    run = winnow.start(*words)
    until((winnow.folder / "paused").exists)
    run.send_signal(signal.SIGINT)
    run.finish(130)
    winnow(*words)
    assert "going on after epoch 2" in winnow("logs", "-t", 1).stdout
    winnow(*words, "--dir", "straight")
    curve = "select step, value from metrics where name = 'val_loss' order by step"
    assert len(winnow.rows(curve)) == 5
    assert winnow.rows(curve) == winnow.rows(curve, "straight")
