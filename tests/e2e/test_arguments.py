"""Values arrive exactly in real argparse and Hydra programs."""

import json
import random
import re

import pytest

from harness import CACHE, PYTHON, need

HYDRA = CACHE / "hydra/bin/python"
TEXTS = [
    "a b",
    'it\'s "so"',
    "$(echo no) `no` $HOME",
    "two\nlines",
    "-x",
    "--",
    "-1 b",
    "",
    "é漢",
    "\\",
]
REPORT = """
import json, os
def report(values):
    with open(os.environ["WINNOW_DIR"] + "/got.json", "w") as file:
        json.dump(values, file)
"""
ARGPARSE = """
import argparse
parser = argparse.ArgumentParser()
parser.add_argument("--text")
parser.add_argument("--model.lr", type=float)
parser.add_argument("--batch-size", type=int, dest="batch-size")
"""


def run_and_compare(winnow, program, placeholder, params, as_text, locale="C.UTF-8", flags=()):
    argv = [str(program), "train.py", placeholder]
    winnow.write(
        "sweep.toml",
        f"command = {json.dumps(' '.join(argv) if as_text else argv)}\n[params]\n{params}",
    )
    winnow("run", "sweep.toml", *flags, env={"LC_ALL": locale, "PYTHONUTF8": "1"})
    trials = winnow.rows("select state, params, dir from trials")
    for state, sent, folder in trials:
        assert state == "completed", sent
        got = json.loads((winnow.folder / "sweep.winnow" / folder / "got.json").read_text())
        assert json.dumps(got, sort_keys=True) == json.dumps(json.loads(sent), sort_keys=True)
    return len(trials)


def toml_list(items):
    return json.dumps(items, ensure_ascii=False)


@pytest.fixture
def german(winnow):
    """A locale with a decimal comma, in an encoding that is not UTF-8."""
    winnow.shell(f"localedef -i de_DE -f ISO-8859-1 '{winnow.outside}/de_DE'")
    winnow.env.update(LOCPATH=str(winnow.outside), LC_ALL="de_DE")
    assert winnow.shell("locale decimal_point").stdout == ",\n"


@pytest.mark.parametrize("locale", ["C", "de_DE"])
@pytest.mark.parametrize("as_text", [False, True], ids=["array", "string"])
def test_flags_reach_argparse(winnow, german, as_text, locale):
    rest = """
parser.add_argument("--on", action="store_true")
parser.add_argument("--off", action="store_true")
parser.add_argument("--none")
parser.add_argument("--dims", type=float, nargs="*")
parser.add_argument("--empty", nargs="*")
report(vars(parser.parse_args()))"""
    winnow.write("train.py", REPORT + ARGPARSE + rest)
    texts = [text for text in TEXTS if text != "--"]  # argparse drops that, however it is passed
    params = f"""text = {toml_list(texts)}\nmodel.lr = -1e-5\nbatch-size = 64
        on = true\noff = {{ value = false, booleans = "switch" }}\nnone = {{ null = true }}
        dims = {{ value = [-1e-7, -2.5, 3.0] }}\nempty = {{ value = [] }}"""
    assert run_and_compare(winnow, PYTHON, "{@flags}", params, as_text, locale) == len(texts)


@pytest.mark.parametrize("style", ["switch", "negate", "lower", "python", "digit"])
def test_each_style_of_booleans_suits_the_argparse_line_shown_for_it(winnow, style):
    refusal = winnow("run", "-p", "on=true,false", "--", "true", "{@flags}", code=2).stderr
    line = re.search(rf"^  {style} .*(add_argument.*)", refusal, re.M)[1]
    winnow.write(
        "train.py",
        f"{REPORT}import argparse, ast\nparser = argparse.ArgumentParser()\nparser.{line}\n"
        "on = parser.parse_args().on\nassert on in (0, 1)\n"
        "report({'on': bool(on)})\nprint('loss:', int(on))",
    )
    flags = ["--booleans", style, "--minimize", "loss"]
    assert run_and_compare(winnow, PYTHON, "{@flags}", "on = [true, false]", False, "C", flags) == 2
    [command] = winnow.column("select command from attempts where trial_id = 2")
    assert winnow("best", "--format", "args").stdout.split() == json.loads(command)[2:]


def test_best_repeats_values_as_the_trial_got_them(winnow):
    winnow("run", "-pa=false", "-pb=0.10", "--minimize", "m", "--", "echo m=1 {@args}")
    assert winnow("best", "--format", "args").stdout == "--a false --b 0.10\n"


def test_a_parameter_that_no_placeholder_carries_is_named(winnow):
    said = winnow("run", "-p", "lr=1,2", "-p", "depth=3,4", "--", "echo", "{lr}").stderr
    assert "carries 'depth', so" in said


@pytest.mark.parametrize("as_text", [False, True], ids=["array", "string"])
def test_args_reach_argparse(winnow, as_text):
    rest = """
for name in ("--on", "--none", "--dims"):
    parser.add_argument(name, type=json.loads)
report(vars(parser.parse_args()))"""
    winnow.write("train.py", REPORT + ARGPARSE + rest)
    texts = [text for text in TEXTS if text != "--"]
    params = f"""text = {toml_list(texts)}\nmodel.lr = 2.0\nbatch-size = -3\non = false
        none = {{ null = true }}\ndims = {{ value = [[1, 'a b'], {{ k = 0.1 }}] }}"""
    assert run_and_compare(winnow, PYTHON, "{@args}", params, as_text) == len(texts)


@pytest.mark.parametrize("as_text", [False, True], ids=["array", "string"])
def test_overrides_reach_hydra(winnow, german, as_text):
    need(HYDRA.exists(), "Hydra, which packaging/dev test installs with micromamba")
    generator = random.Random(1)
    pieces = [*"a1.-_/ '\"\\,:=[]{}()*?@#%+|é\t\n", "${", "${x}", "null", "true", "1e3", "inf"]
    texts = TEXTS + [
        "007",
        "1e-5",
        "True",
        "null",
        "a,b",
        "${oc.env:HOME}",
        "nan",
        "1_000",
        "a/b.c",
    ]
    texts += ["".join(generator.choices(pieces, k=generator.randint(1, 5))) for _ in range(400)]
    params = "".join(f"t{index} = {toml_list(text)}\n" for index, text in enumerate(texts))
    params += f"""listed = {{ value = {toml_list(texts)} }}\nlr = [1e-5, 2.0]\nn = -3\non = true
        none = {{ null = true }}\ntable = {{ value = {{ a = [1, 'x y'] }} }}"""
    defaults = {f"t{index}": 0 for index in range(len(texts))}
    defaults |= {"listed": [], "lr": 0, "n": 0, "on": False, "none": 0, "table": {"a": []}}
    winnow.write("config.yaml", json.dumps(defaults))
    winnow.write(
        "train.py",
        REPORT
        + """
import hydra, omegaconf
@hydra.main(config_path=".", config_name="config", version_base=None)
def main(config):
    report(omegaconf.OmegaConf.to_container(config, resolve=True))
main()""",
    )
    assert run_and_compare(winnow, HYDRA, "{@hydra}", params, as_text, "de_DE") == 2
    winnow.write("sweep.toml", f'command = ["{HYDRA}", "train.py", "{{@hydra}}"]')
    winnow("run", "sweep.toml", "--fresh", "-p", "n=7", "-p", "lr=${n}", "-p", "t0='at ${n}'")
    got = json.loads((winnow.folder / "sweep.winnow/trials/1/got.json").read_text())
    assert (got["lr"], got["t0"]) == (7, "at 7")
