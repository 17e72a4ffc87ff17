"""The live view of `run` and `status --watch`, in tmux."""

import re
import signal

import pytest

from harness import WAIT
from terminal import Tmux

SCRIPT = f"""[ {{x}} != 2 ] || exit 7
echo winnow: loss=$((100 - {{x}})) step=12; [ {{x}} -lt 6 ] || {WAIT}; sleep 0.05"""
REST = """objective = { metric = 'loss', goal = 'min' }
params = { x = { min = 1, max = 90 }, text = ["日本語\\u001b[2J"], fixed = 1 }
resources = { cpus = 1, gpus = 0.5 }
pool = { type = 'local', cpus = 64, gpus = %d }"""


@pytest.fixture
def tmux(winnow):
    winnow.sweep(SCRIPT, REST % 1)
    with winnow.gate() as gate:
        terminal = Tmux(winnow)
        terminal.gate = gate
        yield terminal


@pytest.mark.in_place
def test_all_of_it_fits_and_only_the_summary_stays(winnow, tmux):
    tmux.type("settings=$(stty -g); winnow run sweep.toml; echo exit $?")
    screen = tmux.showing(r"^7 +local +GPU 0 .*? 12 +93 +x=7")
    for pattern in (
        r"^sweep: 5/90 done, 1 failed, 2 running$",
        r"^██░+ 5% .* so far, .* left$",
        r"^█▅▃▁ best loss so far 95, from 99$|^██▅▃▁",
        r"^CPUs ░{8} 2/64 +GPUs █{8} 1/1$",
        r"^waiting: next trial needs .*GPU",
        r"^best +loss.*\n5 +95 +x=5\n4 +96",
        r"^failed.*\n2 +exited with code 7",
    ):
        assert re.search(pattern, screen, re.M), screen
    assert "\x1b[32m" in tmux.showing("running", "-e")
    tmux("send-keys Enter C-c")
    tmux.showing("^exit 130")
    tmux.type('[ "$settings" = "$(stty -g)" ] && echo sane')
    tmux.showing("^sane")
    history = tmux.history()
    assert "trial 2 failed" in history and "stopped after" in history and "best: loss 95" in history
    assert "█" not in history and "done, 1 failed, 2 running" not in history
    assert tmux("display -p '#{cursor_flag} #{alternate_on} #{wrap_flag}'") == "1 0 1\n"


@pytest.mark.in_place
def test_it_follows_resizes(winnow, tmux):
    winnow.sweep(SCRIPT, REST % 30)
    tmux.type("winnow run sweep.toml")
    tmux.showing(r"60 running.*^\+5\d more")
    tmux("resize-window -x 160 -y 60")
    screen = tmux.showing(r"^\+[12]\d more")
    assert screen.count("60 running") == 1
    tmux("resize-window -x 30 -y 10")
    screen = tmux.showing(r"\A\s*^sweep: 5/90 done, 1 failed, …$")
    assert screen.count("sweep:") == 1 and max(map(len, screen.splitlines())) < 30
    tmux("resize-window -x 80 -y 24")
    tmux.showing(r"60 running.*^\+5\d more")
    tmux.gate.close()
    assert "running" not in tmux.showing("^best: loss 10").partition("finished in")[2]


def test_no_color_and_a_locale_without_utf8(winnow, tmux):
    winnow.sweep(SCRIPT, (REST % 1).replace('text = ["', 'text = ["a", "'))
    tmux.type("NO_COLOR=1 LC_ALL=C winnow run sweep.toml 2>&1")
    view = tmux.showing(r"^running.*text=\?\?\?\\x1b.*^failed", "-e").rpartition("sweep: ")[2]
    assert "GPUs ######## 1/1" in view and view.isascii() and "\x1b" not in view


@pytest.mark.in_place
def test_repeats_show_their_parameters_and_jobs_no_empty_gauge(winnow, tmux):
    winnow.sweep(WAIT, "params.x = [7, 8]\nsearch.repeats = 2\nlimits.jobs = 2")
    tmux.type("winnow run sweep.toml")
    assert "CPUs" not in tmux.showing(r"^2 +local .* x=7$")


@pytest.mark.static  # TSan runs a handler with all signals blocked
@pytest.mark.in_place
def test_a_job_in_the_background_leaves_the_terminal_alone(winnow, tmux):
    tmux.type("winnow run sweep.toml")
    tmux.showing("5/90 done")
    tmux("send-keys C-z")
    assert "5/90" not in tmux.showing("Stopped")
    tmux.type("bg")
    assert "█" not in tmux.showing(r"^(> )?5/90 done, 1 failed, 2 running \|")
    tmux.type("fg")
    tmux.showing("█")


@pytest.mark.in_place
def test_watching_from_another_terminal(winnow, tmux):
    run = winnow.start("run", "sweep.toml")
    winnow.status_when(lambda status: status["counts"]["completed"] == 4)
    piped = winnow.start("status", "--watch")
    tmux.type("winnow status --watch; echo exit $?")
    tmux.showing(r"^sweep: 5/90 done.*^waiting: .*^7 +local")
    tmux("send-keys C-c")
    assert "█" not in tmux.showing("^exit 130") and run.poll() is None
    tmux.type("clear; winnow status --watch; echo exit $?")
    tmux.showing("█")
    piped.expect("5/90 done, 1 failed, 2 running\n")
    run.send_signal(signal.SIGKILL)
    assert "█" not in tmux.showing("4 completed.*^exit 0")
    assert "\x1b" not in piped.finish()


def test_a_status_too_long_to_read_at_once(winnow, tmux):
    winnow.sweep(WAIT, "params.x = { min = 1, max = 9 }\nresources.gpus = 1")
    winnow.start("run", "sweep.toml", "--node-gpus", 1000, "-j2")
    status = winnow.status_when(lambda status: status["counts"]["running"] == 2)
    assert (winnow.folder / "sweep.winnow/driver.owner").stat().st_size > 50_000
    assert len(status["nodes"][0]["gpus"]) == 1000
    tmux.type("winnow status --watch")
    tmux.showing("GPUs ░+ 2/1000")
