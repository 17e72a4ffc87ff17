"""The Python API, from scripts and from a real notebook kernel. test_packages.py has the wheel."""

import html
import json
import shutil
import subprocess
import textwrap
from signal import SIGINT, SIGKILL

import pytest

from harness import BINARY, CACHE, PYTHON, ROOT, WAIT, Background, blocks, need, until

TRAIN = """import winnow
def train(params):
    return (params["x"] - 2) ** 2
"""


class Api:
    """Has the package as `pip install --target` lays it out."""

    def __init__(self, winnow):
        self.winnow = winnow
        home = winnow.outside / "site-packages"
        shutil.copytree(ROOT / "src/api", home)
        (home / "bin").mkdir()
        (home / "bin/winnow").symlink_to(BINARY)
        # Debian's cloudpickle is hidden, since the package must do without it.
        (winnow.outside / "bare").mkdir()
        (winnow.outside / "bare/cloudpickle.py").write_text("raise ImportError")
        self.home = home

    @property
    def env(self):
        return {**self.winnow.env, "PYTHONPATH": str(self.home)}

    def start(self, source, *args, python=PYTHON, name="tune.py"):
        self.winnow.write(name, textwrap.dedent(source))
        hidden = f":{self.winnow.outside}/bare" if python == PYTHON else ""
        env = {**self.env, "PYTHONPATH": self.env["PYTHONPATH"] + hidden}
        output = self.winnow.outside / "output"
        process = Background([python, name, *args], output, cwd=self.winnow.folder, env=env)
        self.winnow.started.append(process)
        return process

    def __call__(self, source, *args, code=0, **options):
        return self.start(source, *args, **options).finish(code)


@pytest.fixture
def api(winnow):
    return Api(winnow)


def attempts(winnow, directory="sweep.winnow"):
    return winnow.column("select count(*) from attempts", directory)[0]


def test_the_example_of_the_python_page(api):
    assert "'layers':" in api(blocks("docs/api.md", "python")[0])


@pytest.mark.parametrize("python", [PYTHON, CACHE / "python3.8/bin/python"])
def test_a_script_resumes_after_edits_to_its_call_but_not_to_its_function(api, winnow, python):
    need(shutil.which(python), "Python 3.8, which packaging/dev test installs with micromamba")
    script = TRAIN + textwrap.dedent(
        """
        SPACE = {"x": winnow.range(1, 3), "m": {"k": None}}
        sweep = winnow.run(train, params=SPACE, minimize="loss")
        assert sweep.best == winnow.open("sweep").best
        print("found", sweep.best.params, sweep.best.value, len(sweep.trials("x > 1")))
        """
    )
    assert "found {'x': 2, 'm': {'k': None}} 0.0 2" in api(script, python=python)
    api("# a comment\n" + script.replace("1, 3", "1, 5"), python=python)
    assert attempts(winnow) == 5
    said = api(script.replace("** 2", "** 4"), python=python, code=1)
    assert "winnow._errors.InputError" in said and "** 4" in said and "accept_changes=" in said
    api(script.replace("** 2", "** 4").replace('"loss"', '"loss", accept_changes="discard"'))
    assert attempts(winnow) == 8


def test_a_function_sees_what_the_script_has_set_by_then(api, winnow):
    winnow.write("code/helper.py", "BASE = 1000")
    winnow.write("code/data.txt", "100")
    api(
        """
        from __future__ import annotations
        import argparse, functools, pathlib, winnow
        from helper import BASE
        CONFIG = {"shift": 0}
        SCALE = 1

        def read() -> Unknown:
            return int((pathlib.Path(__file__).parent / "data.txt").read_text())

        def train(extra, params):
            return BASE + read() + SCALE * params["x"] + CONFIG["shift"] + args.more + extra

        def main():
            global SCALE
            for SCALE in (10, 20):
                winnow.run(functools.partial(train, 0.5), {"x": 1}, minimize="y", name=f"s{SCALE}")

        if __name__ == "__main__":
            open("ran", "a").write("once\\n")
            parser = argparse.ArgumentParser()
            parser.add_argument("--more", type=int)
            args = parser.parse_args()
            CONFIG.update(shift=1)
            main()
        """,
        "--more=4",
        name="code/tune.py",
    )
    for scale in (10, 20):
        found = winnow.column("select objective from trials", f"s{scale}.winnow")
        assert found == [1105.5 + scale]
    assert winnow.lines("ran") == ["once"] and not list(winnow.folder.glob("*/trials/*/ran"))


@pytest.mark.parametrize(
    "top, main, value",
    [
        ("T = {'a': 1}\ndef change(table): table['a'] = 5", "change(T)", "T['a']"),
        ("class T:\n a = 1", "T.a = 5", "T.a"),
        ("import random; T = random.random()", "pass", "T"),
        ("import config", "config.A = 2; config.K.b = 3", "config.total()"),
        ("from config import get; T = get()", "pass", "T.more"),
        ("import os; os.chdir('code')", "pass", "int(os.path.isfile('config.py'))"),
        ("import numpy\nnumpy.set_printoptions(2)", "pass", "len(str(numpy.ones(1) / 3))"),
        ("import functools\nD = 2.5\n@functools.lru_cache\ndef f(d=D): return d", "pass", "f()"),
    ],
)
def test_a_trial_computes_what_the_caller_would(api, winnow, top, main, value):
    winnow.write("config.py", "raise ImportError('this is the wrong one')")
    winnow.write(
        "code/config.py",
        "import argparse\nA = 1\nclass K:\n b = 1\ndef total(): return A + K.b\ndef get():\n"
        " parser = argparse.ArgumentParser(); parser.add_argument('--more', type=int, default=0)\n"
        " return parser.parse_args()",
    )
    script = f"""import winnow\n{top}\ndef train(params): return {value}
if __name__ == "__main__":
    {main}
    assert winnow.run(train, minimize="y").best.value == train({{}})
"""
    api(script, "--more=4", name="code/tune.py")


def test_arguments_that_the_function_ignores_may_change_and_others_are_named(api, winnow):
    script = """import argparse, winnow
parser = argparse.ArgumentParser()
for name in ("--trials", "--scale"): parser.add_argument(name, type=int)
args = parser.parse_args()
def train(params): return params["x"] * args.scale, 0
best = winnow.run(train, {"x": range(1, 9)}, maximize="a", minimize="b", trials=args.trials).best
assert best.objectives["b"] == 0
"""
    api(script, "--trials=1", "--scale=2")
    api(script, "--trials=2", "--scale=2")
    assert attempts(winnow) == 2
    assert "# args has digest" in api(script, "--trials=2", "--scale=3", code=1)


def test_a_command_a_modules_function_and_every_kind_of_key(api, winnow):
    winnow.write("model.py", "def train(params): return params['x'], -params['x']")
    said = api(
        """
        import datetime, pathlib, numpy, model, winnow
        sweep = winnow.run(
            ["sh", "-c", 'echo loss: {x}; echo "$TEXT"'],
            {"x": numpy.arange(1, 4), "f": {"values": [True]}, "y": winnow.derived("2 * x"),
             "z": winnow.value([1, {"a": 2}], when="x == 1")},
            minimize="loss", objective={"reduce": "best"},
            env={"TEXT": "é \\"q\\"\\n\\x7f{y}{f}{z}"},
            search={"repeats": 2, "constraints": ["x < 3"]}, pool=[{"cpus": 2}],
            limits={"trial_time": datetime.timedelta(minutes=1)}, dir=pathlib.Path("out"))
        assert sweep.logs(1) == 'loss: 1\\né "q"\\n\\x7f2true[1,{"a":2}]\\n', sweep.logs(1)
        assert sweep.to_pandas().loc[3, "y"] == 4 and len(sweep.to_pandas("x > 9")) == 0
        assert sweep.confirm(repeats=2).params["x"] == 1
        assert sweep.sql("select count(*) n from configs") == [{"n": 2}]
        both = winnow.run(model.train, {"x": [1, 2]}, minimize=["a", "b"], detach=True).wait()
        print([one.objectives for one in both.top()])
        """
    )
    assert "[{'a': 1.0, 'b': -1.0}, {'a': 2.0, 'b': -2.0}]" in said
    assert not list(winnow.folder.glob("*_function.py"))


@pytest.mark.parametrize(
    "call, error",
    [
        ("run(train, {'x': winnow.range(3, 1)})", "InputError: params.x: 'x': "),
        ("run(train, {'x': 1}, limit={'jobs': 1})", "unknown key 'limit' at the top level; did"),
        ("run(train, {'x': [print]})", "InputError: params.x: <built-in function print> cannot"),
        ("run(lambda params: 1)", "pip install cloudpickle"),
        ("run(train, {'y': 1}, minimize='loss')", "GaveUp: no trial has completed (1 failed)"),
        ("open('nothing')", "InputError: there is no sweep at"),
    ],
)
def test_errors_are_exceptions_with_winnows_message(api, call, error):
    assert error in api(f"{TRAIN}winnow.{call}", code=1).splitlines()[-1]


@pytest.mark.parametrize("signal", [SIGINT, SIGKILL])
def test_no_trial_outlives_a_script_that_is_stopped(api, winnow, signal):
    # A shell starts a background job, which these tests may be, with SIGINT ignored.
    script = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
    script += f"import winnow; winnow.run('{WAIT}; echo {{x}}', {{'x': [1, 2]}})"
    with winnow.gate():
        process = api.start(script)
        winnow.status_when(lambda status: status["counts"]["running"] == 2)
        process.send_signal(signal)
        process.finish(-signal)
        if signal == SIGKILL:
            until(lambda: not winnow.processes())
        assert not winnow.processes()
    assert winnow.column("select outcome from attempts") == ["interrupted"] * 2


# It runs the cells that it reads in a new kernel, and prints what each one displayed.
NOTEBOOK = """import json, sys
from jupyter_client.manager import start_new_kernel
manager, client = start_new_kernel()
shown = []
for cell in json.load(sys.stdin):
    outputs = []
    def take(message):
        outputs.append(message["content"])
        if "interrupt" in cell and "2 running" in str(outputs[-1].get("data")) and not sent:
            sent.append(manager.interrupt_kernel())
    sent = []
    client.execute_interactive(cell, output_hook=take, timeout=80)
    shown.append(outputs)
manager.shutdown_kernel()
print(json.dumps(shown))
"""
DEFINE = """import dataclasses, enum, functools, os, numpy, winnow
DATA, WORDS = numpy.arange(5000.0), {"a", "b", "c", "d"}
class Kind(enum.Enum):
    A = 1
@dataclasses.dataclass
class Model:
    x: float
    def loss(self):
        return abs(self.x - DATA[2]) + size() * Kind.A.value
@functools.lru_cache
def size():
    return len(WORDS)
def train(params):
    if params["x"] > 3:
        os.system("%s")
    return Model(params["x"]).loss()
"""


def run_cells(api, tools, *cells):
    done = subprocess.run(
        [tools, "-c", NOTEBOOK],
        input=json.dumps(cells),
        stdout=subprocess.PIPE,
        text=True,
        check=True,
        cwd=api.winnow.folder,
        env={**api.env, "PATH": f"{tools.parent}:{api.env['PATH']}"},
    )
    return json.loads(done.stdout)


def errors(outputs):
    return [(one["ename"], one["evalue"]) for one in outputs if "ename" in one]


def test_a_notebook_shows_progress_stops_on_an_interrupt_and_resumes(api, winnow, tools, browser):
    call = "winnow.run(train, {'x': winnow.range(1, %d)}, minimize='loss', jobs=2)"
    with winnow.gate():
        cells = DEFINE % WAIT, call % 3, call % 5 + " # interrupt", "winnow.open('sweep').best"
        _, first, stopped, after = run_cells(api, tools, *cells)
    pages = [one["data"]["text/html"] for one in first if "data" in one]
    assert errors(first) == [] and '<progress value="3" max="3">' in pages[-2]
    assert "3 completed; best loss 4" in pages[-2]
    assert errors(stopped) == [("KeyboardInterrupt", "")] and "'x': 2" in str(after)
    assert winnow.column("select state from trials")[3:] == ["queued"] * 2
    assert not winnow.processes()

    assert "<title>" in html.unescape(pages[-1])
    browser.driver.get(winnow.write("cell.html", pages[-1]).as_uri())
    browser.driver.switch_to.frame(0)
    until(lambda: browser.driver.find_elements("css selector", "#trials td"))
    browser.driver.switch_to.default_content()

    # A new kernel has other addresses, hashes and names for its cells.
    _, _, resumed, _, changed = run_cells(
        api, tools, "1", "\n\n" + DEFINE % WAIT, call % 5, "DATA[9] = 0", call % 5
    )
    assert errors(resumed) == [] and attempts(winnow) == 7
    [(kind, message)] = errors(changed)
    assert kind == "InputError" and "sweep_function.py has changed" in message


def test_a_closure_and_an_optuna_objective_reach_a_node_with_its_own_disk(api, winnow, tools, ssh):
    winnow.write("pool.toml", ssh.pool() + "\nsync = true")
    script = """import tomllib, winnow
def make(data):
    return lambda trial: data[trial.suggest_int("x", 0, 9999)]
sweep = winnow.run(make(list(range(0, 30000, 3))), {"x": [7]}, minimize="y",
                   **tomllib.load(open("pool.toml", "rb")))
print("found", sweep.best.value)
"""
    winnow.write("tune.py", script)
    done = subprocess.run(
        [*winnow.under, tools, "tune.py"], cwd=winnow.folder, env=api.env, capture_output=True
    )
    assert b"found 21.0" in done.stdout, done.stderr
