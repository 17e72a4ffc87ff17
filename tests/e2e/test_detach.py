"""A sweep that is left alone: `--detach`, `wait`, events and hooks."""

import json
import signal
import subprocess

import pytest

from harness import PATIENCE, PYTHON, WAIT, is_alive, stat_of, until
from terminal import Tmux

LOSS = "objective = { metric = 'loss', goal = 'min' }\n"
RUN = ("run", "sweep.toml")


def events_in(text):
    return [json.loads(line) for line in text.splitlines()]


def test_it_returns_once_a_trial_runs_and_wait_gives_the_end(winnow):
    winnow.sweep(f"{WAIT}; echo loss {{x}}", LOSS + "params.x = [2, 1]")
    with winnow.gate():
        started = winnow(*RUN, "--detach")  # This would hang if the driver kept its pipes.
        status = winnow.json("status", "--json")
        assert f"detached, as process {status['driver']['pid']};" in started.stderr
        assert status["counts"]["running"] > 0
        assert "still running" in winnow("wait", "--timeout", "0.1s", code=124).stderr
        assert "in use by another driver" in winnow(*RUN, "--detach", code=4).stderr
        waiting = winnow.start("wait")
    for text in (waiting.finish(), winnow("wait").stdout):
        assert "best: loss 1" in text
    assert "finished in" in waiting.text()
    assert "nothing to run" in winnow(*RUN, "--detach").stderr


def test_closing_the_terminal_does_not_stop_it(winnow):
    winnow.sweep(f"{WAIT}; echo loss 1", LOSS)
    with winnow.gate():
        terminal = Tmux(winnow)
        terminal.type("winnow run sweep.toml --detach; echo code $?")
        terminal.showing("detached.*^code 0")
        driver = winnow.json("status", "--json")["driver"]["pid"]
        terminal("kill-server")
        assert stat_of(driver)[3:5] == [str(driver), "0"]  # It leads a session without a terminal.
    winnow("wait")
    assert winnow.column("select outcome from attempts") == ["completed"]


@pytest.mark.parametrize(
    "text, words",
    [
        ("command = ['absent-program']", "absent-program"),
        ("command = 'true'\nresources.cpus = 4096", "4096"),
        (f"function = 'tune.py:f'\npython = '{PYTHON}'", "No module named 'absent'"),
    ],
    ids=["program", "resources", "import"],
)
def test_mistakes_are_seen_in_the_foreground(winnow, text, words):
    winnow.write("tune.py", "import absent\ndef f(params): pass")
    winnow.write("sweep.toml", text)
    assert words in winnow(*RUN, "--detach", code=2).stderr
    until(lambda: not winnow.processes())


def test_ctrl_c_before_it_has_detached_stops_it(winnow):
    winnow.write("tune.py", f"import os\nos.system('{WAIT}')\ndef f(params): pass")
    winnow.write("sweep.toml", f"function = 'tune.py:f'\npython = '{PYTHON}'")
    with winnow.gate():
        run = winnow.start(*RUN, "--detach")
        winnow.status_when(lambda status: status["waiting"])
        run.send_signal(signal.SIGINT)
        run.finish(130)


def test_wait_gives_each_exit_code(winnow):
    winnow.sweep(f"{WAIT}; false")
    with winnow.gate():
        winnow(*RUN, "--detach")
        winnow("stop")
        assert "winnow stop asked for it" in winnow("wait", code=75).stderr
        winnow(*RUN, "--detach")
        winnow.signal_driver()
        assert "the driver was killed" in winnow("wait", code=75).stderr
    winnow(*RUN, "--detach")
    assert "1 failed" in winnow("wait", code=1).stderr
    assert "--timeout" in winnow("wait", "--timeout", "soon", code=2).stderr


def test_events_are_lines_of_json_and_nothing_else(winnow):
    script = "[ {x} != 9 ] && echo loss {x}"
    winnow.sweep(script, LOSS + "params.x = [3, 9, 1, 2]\nlimits.jobs = 1")
    events = events_in(winnow(*RUN, "--events").stdout)

    def all_of(kind, *fields):
        return [tuple(one[field] for field in fields) for one in events if one["event"] == kind]

    assert [events[0]["event"], events[-1]["event"]] == ["start", "end"]
    assert all_of("trial_start", "trial", "params") == [
        (trial, {"x": x}) for trial, x in enumerate([3, 9, 1, 2], 1)
    ]
    assert sorted(all_of("trial_end", "trial", "state", "reason"))[:2] == [
        (1, "completed", None),
        (2, "failed", "exit"),
    ]
    assert all_of("best", "trial", "objectives")[-1] == (3, {"loss": 1})
    assert all_of("end", "exit_code", "cause") == [(0, "finished")]
    assert events[-1]["best"]["params"] == {"x": 1} and events[-1]["counts"]["failed"] == 1
    assert [one["event"] for one in events_in(winnow(*RUN, "--events").stdout)] == ["end"]


def test_a_detached_run_goes_on_writing_its_events(winnow):
    winnow.sweep(WAIT, "params.x = [1]")
    with winnow.gate():
        winnow.shell("winnow run sweep.toml --detach --events > ~/events")
        winnow("add", "x=2")
        winnow("stop")
    until(lambda: '"end"' in (winnow.outside / "events").read_text())
    events = events_in((winnow.outside / "events").read_text())
    assert "edit" in [one["event"] for one in events] and events[-1]["cause"] == "stop"


def test_a_reader_of_events_that_stalls_does_not_stall_the_sweep(winnow):
    winnow.sweep("true", "params.x = { min = 1, max = 500 }")
    argv = winnow.argv([*RUN, "--events", "-q"], ())
    with subprocess.Popen(argv, cwd=winnow.folder, env=winnow.env, stdout=subprocess.PIPE) as run:
        winnow.status_when(lambda status: status["counts"]["completed"] == 500)
        assert len(events_in(run.communicate(timeout=PATIENCE)[0])) == 1002


def test_each_hook_gets_its_event_and_can_ask_about_the_sweep(winnow):
    winnow.sweep(
        "[ {x} != 9 ] && echo loss {x}",
        LOSS
        + """params.x = [3, 9, 1]
[hooks]
on_best = "cat >> ~/best; winnow best --format args > ~/asked"
on_failure = ["sh", "-c", "cat > ~/failure", "https://example.org/T0KEN"]
on_end = "cat >> ~/end; winnow discard --where 'x == 3'"
""",
    )
    winnow(*RUN, "-j", 1)

    def last(name):
        return events_in((winnow.outside / name).read_text())[-1]

    assert last("best")["params"] == {"x": 1}
    assert (winnow.outside / "asked").read_text() == "--x 1\n"
    assert (last("failure")["trial"], last("failure")["detail"]) == (2, "exited with code 1")
    assert last("end")["exit_code"] == 0 and "finished in" in last("end")["summary"]
    assert winnow.column("select state from trials where id = 1") == ["discarded"]
    assert b"T0KEN" not in (winnow.folder / "sweep.winnow/sweep.db").read_bytes()


def test_a_flood_is_coalesced_while_a_hook_is_slow(winnow):
    winnow.sweep(
        "echo loss -{x}",
        LOSS + f"params.x = {{ min = 1, max = 300 }}\nhooks.on_best = 'cat >> ~/best; {WAIT}'",
    )
    with winnow.gate():
        run = winnow.start(*RUN, "-j", 1)
        winnow.status_when(lambda status: status["counts"]["completed"] == 300)
    run.finish()
    events = events_in((winnow.outside / "best").read_text())
    assert len(events) == 2 and sum(one["count"] for one in events) == 300
    assert events[-1]["trial"] == 300


def test_hooks_that_fail_or_never_end_harm_nothing(winnow):
    hooks = ("on_best = 'echo oops; exit 3'\non_failure = ['absent']\n"
             f"on_end = 'echo $$ > ~/pid; {WAIT}'")
    winnow.sweep("[ {x} != 9 ] && echo loss {x}", f"{LOSS}params.x = [1, 9]\n[hooks]\n{hooks}")
    with winnow.gate():
        said = winnow(*RUN).stderr
        assert is_alive(int((winnow.outside / "pid").read_text()))
    assert "the hook on_best exited with code 3" in said and "on_failure did not start" in said
    assert winnow.lines("sweep.winnow/logs/hooks.log") == ["oops"]


@pytest.mark.parametrize(
    "hook, words",
    [("on_done = 'true'", "unknown key 'on_done'"), ("on_end = []", "needs a command")],
)
def test_a_bad_hook_is_refused(winnow, hook, words):
    winnow.sweep("true", f"[hooks]\n{hook}")
    assert words in winnow(*RUN, code=2).stderr
