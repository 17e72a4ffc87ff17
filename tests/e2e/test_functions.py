"""What a function gets and gives, and what is said when it cannot be imported."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from functions import RUN, define, imports, losses
from harness import CACHE, PYTHON, need

BOTH_WAYS = pytest.mark.parametrize("fork", ["fork=true", "fork=false"])


@BOTH_WAYS
def test_a_trial_gets_its_parameters_and_its_own_surroundings(winnow, fork):
    define(
        winnow,
        """
        calls = []

        def objective(params):
            calls.append(params)
            names = ["WINNOW_TRIAL", "WINNOW_DIR", "OWN", "SHARED"]
            seen = [calls, [os.environ[name] for name in names], os.getcwd(), sys.stdin.read()]
            print(json.dumps(seen + [sys.argv, "WINNOW_RUNNER" in os.environ]), end="")
            return params["x"] / 4
        """,
        """workdir = "{@dir}"
env = { OWN = "x is {x}", SHARED = "é" }
params = { x = [1, 2], "model.lr" = 2.0, "model.name" = "a \\"é\\"\\n", "on" = true }""",
    )
    winnow(*RUN, "-j1", "--set", fork)
    assert losses(winnow) == [0.25, 0.5]
    assert imports(winnow) == (1 if fork == "fork=true" else 3)
    for x in (1, 2):
        folder = str(winnow.folder / f"sweep.winnow/trials/{x}")
        line = winnow("logs", "-t", x).stdout.splitlines()[0]
        params = {"x": x, "model": {"lr": 2.0, "name": 'a "é"\n'}, "on": True}
        variables = [str(x), folder, f"x is {x}", "é"]
        assert json.loads(line) == [[params], variables, folder, "", ["train.py"], False]
        assert '"lr": 2.0' in line


def test_results_of_every_kind(winnow):
    define(
        winnow,
        """
        import contextlib, fractions, io

        def steps():
            with contextlib.redirect_stdout(io.StringIO()):
                yield 9
                yield {"loss": 8, "step": 5}
            return {"test": 0.5}

        async def later():
            return 3

        def objective(params):
            if params["x"] == 5:
                print("loss: 5")
            return {
                1: lambda: {"loss": fractions.Fraction(1, 2), "val": {"top1": True}, "tag": "7"},
                2: steps,
                3: later,
                4: lambda: float("nan"),
                5: lambda: None,
                6: lambda: None,
                7: lambda: "0.5",
            }[params["x"]]()
        """,
        "params.x = { min = 1, max = 7, step = 1 }",
    )
    said = winnow(*RUN).stderr
    assert losses(winnow) == [0.5, 8, 3, None, 5, None, None]
    metrics = "select name, step, value from metrics where trial_id = {} order by name, step"
    assert winnow.rows(metrics.format(1)) == [("loss", 1, 0.5), ("val.top1", 1, 1)]
    assert winnow.rows(metrics.format(2)) == [("loss", 1, 9), ("loss", 5, 8), ("test", 1, 0.5)]
    reasons = winnow.column("select reason from trials where state = 'failed' order by id")
    assert reasons == ["not_finite", "no_metric", "exit"]
    assert "the value of 'tag' is not a number" in said
    assert "the function must return or yield it" in said
    assert "gave '0.5', but must give a dict of metrics, or a number for loss" in said


def test_several_numbers_are_the_objectives_in_order(winnow):
    objectives = "objective = [{ metric = 'é', goal = 'min' }, { metric = 'b', goal = 'max' }]\n"
    define(winnow, "def objective(p): return (1, 2)[: p['x']]", "params.x = [1, 2]", objectives)
    assert "or 2 numbers for é, b" in winnow(*RUN).stderr
    assert winnow.rows("select trial_id, name, value from metrics order by value") == [
        (2, "é", 1),
        (2, "b", 2),
    ]


@BOTH_WAYS
def test_a_crash_fails_only_its_own_trial(winnow, fork):
    define(
        winnow,
        """
        import ctypes

        def helper():
            raise ValueError("too large")

        def objective(params):
            crashes = {1: helper, 2: lambda: ctypes.string_at(0), 3: lambda: os._exit(7)}
            crashes[4] = lambda: sys.exit("no data")
            crashes.get(params["x"], int)()
            return 1
        """,
        "params.x = [1, 2, 3, 4, 5]",
    )
    said = winnow(*RUN, "-j1", "--set", fork).stderr
    assert "in string_at" in said and "<winnow_" not in said
    ends = winnow.rows("select exit_code, signal from attempts order by trial_id")
    assert ends == [(1, None), (None, 11), (7, None), (1, None), (0, None)]
    log = winnow("logs", "-t", 1).stdout
    assert [line.split()[-1] for line in log.splitlines() if "File" in line] == [
        "objective",
        "helper",
    ]
    assert log.endswith('raise ValueError("too large")\nValueError: too large\n')
    assert "in objective" in winnow("logs", "-t", 2).stdout
    assert winnow("logs", "-t", 4).stdout == "no data\n"


@pytest.mark.parametrize(
    "source, expected",
    [
        ("print('so far'); import absent", "ModuleNotFoundError: No module named 'absent'"),
        ("def objective(:", "SyntaxError"),
        ("def objectiv(params): pass", "has no function 'objective'; did you mean 'objectiv'?"),
        ("objective = 3", "is not a function, but of type int"),
        ("def objective(a, b): pass", "objective(a, b) must take one argument"),
        ("sys.exit('no data')", "SystemExit: no data"),
        ("os._exit(0)", "Python exited with code 0"),
        ("os.abort()", "Python was killed by SIGABRT"),
        ("raise OSError('\\x1b]0;title\\x07 and \\x08')", "OSError:  and \\x08"),
    ],
)
def test_a_failed_import_is_reported_once_and_spends_nothing(winnow, source, expected):
    define(winnow, source)
    said = winnow(*RUN, code=2).stderr
    assert said.count("cannot import train.py:objective:") == 1
    assert said.count(expected) == 1
    assert "winnow_" not in said or "Fatal Python error" in said
    assert imports(winnow) <= 1
    assert winnow.column("select count(*) from trials") == [0]
    assert not winnow.processes()
    winnow.write("fixed.py", "def objective(params): return 1")
    winnow(*RUN, "--set", "function=fixed.py:objective")
    assert losses(winnow) == [1, 1, 1]


def test_so_is_one_that_would_not_be_forked(winnow):
    define(winnow, "import absent")
    assert "No module named 'absent'" in winnow(*RUN, "--set", "fork=false", code=2).stderr
    assert winnow.column("select count(*) from trials") == [0]


@pytest.mark.parametrize(
    "setting, expected",
    [
        ("function=absent.py:f", "there is no file 'absent.py'"),
        ("function=pkg.absent:f", "finds no module 'pkg.absent'"),
        ("python=python9", "there is no program 'python9' on PATH"),
        ("python=.venv", "'.venv' is a folder; did you mean '.venv/bin/python'?"),
        ("python=/bin/false", "Python exited with code 1"),
    ],
)
def test_what_is_missing_is_named(winnow, setting, expected):
    define(winnow, "def objective(params): return 1")
    (winnow.folder / ".venv/bin").mkdir(parents=True)
    (winnow.folder / ".venv/bin/python").symlink_to(PYTHON)
    assert expected in winnow(*RUN, "--set", setting, code=2).stderr


def test_a_module_in_a_virtual_environment(winnow):
    subprocess.run([PYTHON, "-m", "venv", "--without-pip", winnow.folder / ".venv"], check=True)
    [site] = winnow.folder.glob(".venv/lib/*/site-packages")
    (site / "installed.py").write_text("VALUE = 42")
    winnow.write("pkg/near.py", "from installed import VALUE")
    winnow.write("pkg/mod.py", "from .near import VALUE\nclass A:\n  fn = lambda p: VALUE")
    winnow.write("struct.py", "raise SystemExit('this is not the module that Python has')")
    settings = ("--set", "function=pkg.mod:A.fn", "--set", "python=.venv/bin/python")
    winnow("run", *settings, "--minimize", "loss")
    assert losses(winnow) == [42]


def test_a_file_as_people_save_it(winnow):
    winnow.write("my code/near.py", "VALUE = 2")
    source = "\ufefffrom near import VALUE\r\ndef größe(params):\r\n    return VALUE\r\n"
    winnow.write("my code/json.py", source)
    winnow("run", "--set", "function=my code/json.py:größe", "--minimize", "loss")
    assert losses(winnow) == [2]


@BOTH_WAYS
def test_the_oldest_python(winnow, fork):
    python = CACHE / "python3.8/bin/python"
    need(python.exists(), "Python 3.8")
    define(winnow, "def objective(params): yield sys.version_info.minor", python=python)
    winnow(*RUN, "--set", fork)
    assert losses(winnow) == [8, 8, 8]


def test_plan_and_show_give_a_command_that_does_the_same(winnow):
    source = "import random\ndef objective(p): return p['x'] + random.random()"
    define(winnow, source, "params.x = [1]\nworkdir = '{@dir}'")
    [planned] = winnow.json("plan", "sweep.toml", "--json")["commands"]
    assert planned[:2] == ["winnow", "call"] and planned[-2:] == ["train.py:objective", '{"x":1}']
    assert imports(winnow) == 0
    winnow(*RUN)
    shown = winnow.json("show", "-t", 1, "--json")
    assert shown["command"] == planned
    winnow.env["PATH"] = "/usr/bin:/bin"
    line = f"winnow: {json.dumps({'loss': losses(winnow)[0]})}"
    assert winnow.shell(shown["reproduce"]).stdout.strip() == line
    assert "KeyError: 'x'" in winnow("call", "train.py:objective", "{}", code=1).stderr
    assert "missing" in winnow("call", "train.py:missing", code=2).stderr
    assert "not a JSON object" in winnow("call", "train.py:objective", "x=1", code=2).stderr


def test_edits_between_runs(winnow):
    define(winnow, "def objective(params): return 1\nother = objective")
    winnow(*RUN)
    assert "nothing to run" in winnow(*RUN, "--set", "fork=false", "--set", "python=python3").stderr
    assert imports(winnow) == 1
    said = winnow(*RUN, "--set", "function=train.py:other", code=2).stderr
    assert "train.py:objective" in said and "train.py:other" in said
    script = Path(winnow.folder / "train.py")
    before = script.stat()
    script.write_text(script.read_text().replace("return 1", "return 2"))
    os.utime(script, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "train.py has changed" in winnow(*RUN, code=2).stderr
    winnow(*RUN, "-p", "x=1,2,3,4", "--accept-changes", "keep")
    assert losses(winnow) == [1, 1, 1, 2]
