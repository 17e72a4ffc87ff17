"""W&B sweep files: their commands, their folders, and `import`."""

import json

import pytest

from harness import PYTHON

ECHO = "import json, sys; json.dump(sys.argv[1:], open('argv', 'w'))"
VALUES = {
    "aug": True,
    "ema": False,
    "lr": 1e-05,
    "norm": None,
    "odd": ["it's", 'a "b"', "'\"\\\n\x01\x7f é😀", 1.5e16, [0.1, None], {"k": True}],
    "text": "-a b $(x) {lr} é",
}


def write(winnow, name="sweep.yaml", **keys):
    usual = {"program": "train.py", "method": "grid", "parameters": {"x": {"values": [1, 2]}}}
    keys = {key: value for key, value in {**usual, **keys}.items() if value is not None}
    winnow.write(name, json.dumps(keys, ensure_ascii=False).replace("\x7f", "\\x7f"))


def commands(winnow, *args, **options):
    return winnow.json("plan", "--json", *args, **options)["commands"]


@pytest.mark.parametrize(
    "macro, expected",
    [
        ("args", [f"--{k}={v}" for k, v in VALUES.items()]),
        ("args_no_hyphens", [f"{k}={v}" for k, v in VALUES.items()]),
        ("args_append_hydra", [f"+{k}={v}" for k, v in VALUES.items()]),
        ("args_override_hydra", [f"++{k}={v}" for k, v in VALUES.items()]),
        ("args_no_equals", [word for k, v in VALUES.items() for word in (f"--{k}", str(v))]),
        ("args_no_boolean_flags", ["--aug", *[f"--{k}={v}" for k, v in list(VALUES.items())[2:]]]),
        ("args_json", [json.dumps(VALUES)]),
    ],
)
def test_each_macro_spells_values_as_python_does(winnow, macro, expected):
    parameters = {name: {"value": VALUES[name]} for name in reversed(VALUES)}
    write(winnow, parameters=parameters, command=[PYTHON, "-c", ECHO, f"${{{macro}}}"])
    winnow("run", "sweep.yaml")
    assert json.loads(winnow.lines("sweep.winnow/trials/1/argv")[0]) == expected


def test_groups_are_one_argument_and_dots_are_no_groups(winnow):
    parameters = {
        "opt.rate": {"value": 3e6},
        "opt": {"values": ["sgd", "adam"]},
        "Z": {
            "parameters": {"n": {"parameters": {"b": {"values": [1.0, 0.5]}}}, "a.b": {"value": 0}}
        },
    }
    write(winnow, parameters=parameters)
    start = ["/usr/bin/env", "python", "train.py"]
    assert commands(winnow, "sweep.yaml") == [
        [*start, f"--Z={{'a.b': 0, 'n': {{'b': {b}}}}}", f"--opt={opt}", "--opt.rate=3000000"]
        for b in (1, 0.5)
        for opt in ("sgd", "adam")
    ]
    copy = ["sh", "-c", 'cp "$0" got; cat got >&2; echo loss: 1', "${args_json_file}"]
    write(winnow, parameters=parameters, command=copy, run_cap=1, metric={"name": "loss"})
    winnow("run", "sweep.yaml")
    expected = {"Z": {"a.b": 0, "n": {"b": 1}}, "opt": "sgd", "opt.rate": 3000000}
    assert winnow.lines("sweep.winnow/trials/1/got") == [json.dumps(expected)]
    assert '\n"opt.rate" = 3000000' in winnow("best", "--format", "toml").stdout
    again = winnow.shell(winnow.json("show", "-t", 1, "--json")["reproduce"])
    note, printed = again.stderr.splitlines()
    assert note.startswith("running in /") and json.loads(printed) == expected


def test_other_items_of_a_command(winnow):
    items = ["${envvar:A}/${envvar:B}", "${envvar:C}", "${nothing}", "-${program}", 2.0, True, None]
    write(winnow, command=["${program}", *items, "{x} {@id}", "12e45"])
    [first, _] = commands(winnow, "sweep.yaml", env={"A": "{x} $y", "C": ""})
    assert first[:4] == ["train.py", "{x} $y/B", "", "-${program}"]
    assert first[4:] == ["2.0", "True", "None", "{x} {@id}", "12e45"]


def test_what_is_missing_is_named_with_its_flag(winnow):
    write(winnow, program=None, method="random", parameters={"x": {"min": 0.0, "max": 1.0}})
    assert "--set program=" in winnow("plan", "sweep.yaml", code=2).stderr
    given = ("sweep.yaml", "--set", "program=go.py")
    assert "sweep.yaml:1: 'x' is a continuous range, so the search has no end; pass --trials N" in (
        winnow("run", *given, code=2).stderr
    )
    assert "--set python=python3" in winnow("run", *given, "--trials", 1, code=2).stderr
    given = (*given, "--trials", 1, "--set", "python=python3")
    assert "there is no script 'go.py'" in winnow("run", *given, code=2).stderr
    [command] = commands(winnow, "sweep.yaml", "--trials", 1, "--", "go", "${args_no_equals}")
    assert command[:2] == ["go", "--x"]
    warnings = winnow("import", "sweep.yaml").stderr
    assert "--set program=" in warnings and "--trials N" in warnings
    assert not (winnow.folder / "sweep.winnow").exists()


@pytest.mark.parametrize("folder", [".", "my sweeps"])
def test_trials_run_here_unless_the_program_is_only_beside_the_file(winnow, folder):
    write(winnow, "my sweeps/é.yml")
    winnow.write(f"{folder}/train.py", ECHO)
    winnow("run", "my sweeps/é.yml", "--set", f"python={PYTHON}", "-j1")
    assert winnow.lines("my sweeps/é.winnow/trials/2/argv") == ['["--x=2"]']
    assert winnow.json("status", "my sweeps/é.yml", "--json")["counts"]["completed"] == 2


def test_an_import_plans_the_same_and_resumes_the_same_sweep(winnow):
    write(
        winnow,
        description="two\nlines \x1b",
        method="random",
        metric={"name": "val/loss"},
        early_terminate={"type": "hyperband", "min_iter": 2, "eta": 1.2},
        command=["echo", "val/loss: 1", "${args}"],
        parameters={"g": {"parameters": {"x": {"distribution": "q_normal", "sigma": 99}}}},
    )
    text = winnow("import", "sweep.yaml", "--trials", 3).stdout
    assert max(map(len, text.splitlines())) <= 100 and "\x1b" not in text
    winnow.write("sweep.toml", text)
    assert winnow("plan", "sweep.toml", "--json").stdout == (
        winnow("plan", "sweep.yaml", "--json", "--trials", 3).stdout
    )
    winnow("run", "sweep.yaml", "--trials", 2)
    winnow("run", "sweep.toml")
    assert winnow.column("select count(*) from attempts group by run_id") == [2, 1]


def test_a_target_ends_a_search_without_run_cap(winnow):
    write(
        winnow,
        method="bayes",
        metric={"name": "x", "goal": "maximize", "target": 0.9},
        command=["echo", "${args_no_hyphens}"],
        parameters={"x": {"distribution": "beta", "b": 3}},
    )
    assert "reached the target" in winnow("run", "sweep.yaml").stderr
    winnow("best", "--require", "objective >= 0.9")


def test_a_random_search_ends_once_even_its_rarest_values_are_tried(winnow):
    rare = {"distribution": "q_beta", "a": 40, "q": 0.25}
    write(winnow, method="random", command=["true"], parameters={"x": rare})
    winnow("run", "sweep.yaml")
    assert winnow.column("select x from results order by x") == [0, 0.25, 0.5, 0.75, 1]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_windows(winnow, encoding):
    text = "program: t.py\r\nmethod: grid\r\nparameters:\r\n  größe:\r\n    value: é\r\n"
    (winnow.folder / "S.YAML").write_bytes(text.encode(encoding))
    assert commands(winnow, "S.YAML") == [["/usr/bin/env", "python", "t.py", "--größe=é"]]


def test_what_a_script_prints_before_it_logs_is_not_judged(winnow):
    bands = {"type": "hyperband", "min_iter": 1}
    command = ["sh", "-c", "for batch in 1 2 3; do echo loss $WINNOW_TRIAL; done"]
    write(winnow, command=command, metric={"name": "loss"}, early_terminate=bands)
    winnow("run", "sweep.yaml", "-j1")
    assert winnow.column("select state from trials") == ["completed"] * 2
