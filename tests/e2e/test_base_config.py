"""{@config} with a `base_config`, read back by the parsers that programs use."""

import json
import random
import tomllib

import pytest
import yaml

RUN = ("run", "sweep.toml")
YAML = r"""# @package _global_
defaults: &defaults
  lr: &lr 0.1  # a comment
  wd: 1e-5
model:
  <<: *defaults
  sizes:
    - 64
    - 64
  shape: !!python/tuple [3, 32]
same: *defaults
follows: *lr
types: [007, "007", yes, "yes", 1:30, 2024-01-02, ~, "", 0x1F, 1.0, 12345678901234567890123]
text: |
  two "é"
  lines: ${model.lr}
stages: [{ epochs: 1 }, { epochs: 2 }]
"a.b": 1
signs: [+, -, {a: -}]
last: |
  no line ending"""
TOML = """# a comment
day = 2024-01-02 03:04:05
"é" = 'é' # another
[model]
lr = 0.1
sizes = [
  64, # ]
  64,
]
inline = { "é" = "a\\"]", wd = 1e-5 }
name = '''x''y'''
[[stages]]
epochs = 1
[[stages]]
epochs = 2
"""
JSON = """{"big": 12345678901234567890123, "nan": NaN, "\\u00e9": "\\"}", "one": 1.0,
\t"model": {"lr": 0.1, "sizes": [64, 64]}, "stages": [{"epochs": 1}, {"epochs": 2}]}"""
PARAMS = "model.lr = 1e-7\nmodel.sizes = { value = [1, 2.0, 'no'] }\nstages.1.epochs = 5\n"


def define(winnow, name, text, params=PARAMS):
    winnow.write(name, text)
    command = "command = ['cat', '{@config}']"
    winnow.write("sweep.toml", f"{command}\nbase_config = '{name}'\n[params]\n{params}")


def rendered(winnow, *args):
    define(winnow, *args)
    winnow(*RUN, "--fresh")
    return winnow("logs", "-t", 1).stdout


def lay_over(content):
    content["model"].update(lr=1e-7, sizes=[1, 2.0, "no"])
    content["stages"][1]["epochs"] = 5
    return content


def test_yaml_keeps_its_types_tags_and_aliases(winnow):
    text = rendered(winnow, "c.yaml", YAML)
    assert text.startswith("# @package _global_\n")
    expected = lay_over(yaml.full_load(YAML))
    assert yaml.full_load(text) == expected
    assert repr(yaml.full_load(text)["types"]) == repr(expected["types"])


def test_an_alias_follows_the_value_that_it_stands_for(winnow):
    params = "defaults.lr = 3\nsame.wd = 'yes'\nmodel.shape = { value = [1] }\n"
    params += "'a.b' = { null = true }"
    found = yaml.full_load(rendered(winnow, "c.yml", YAML, params))
    assert (found["follows"], found["model"]["lr"], found["model"]["shape"]) == (3, 3, (1,))
    assert found["same"] == {"lr": 3, "wd": "yes"} and found["defaults"]["wd"] == "1e-5"
    assert found["a.b"] is None


def test_toml_changes_only_at_the_parameters(winnow):
    params = PARAMS + "day = 1\n'é' = 2\nmodel.inline.'é' = 3\nmodel.inline.wd = 4\n"
    params += "model.name = '\"'"
    expected = {**lay_over(tomllib.loads(TOML)), "day": 1, "é": 2}
    expected["model"].update(inline={"é": 3, "wd": 4}, name='"')
    text = rendered(winnow, "c.toml", TOML, params)
    assert repr(tomllib.loads(text)) == repr(expected) and "2 # another" in text
    assert rendered(winnow, "c.toml", TOML, "model.lr = 0.5") == TOML.replace("0.1", "0.5")


def test_json_changes_only_at_the_parameters(winnow):
    text = rendered(winnow, "c.json", JSON, PARAMS + "'é' = 1")
    assert repr(json.loads(text)) == repr({**lay_over(json.loads(JSON)), "é": 1})


def random_value(draw, depth):
    texts = ["", "no", "1e3", "a: b", " #x", "é\n", "- ", "'\"\\", "null", "{a}", "\x07", "*x"]
    if depth == 0 or draw.random() < 0.4:
        return draw.choice([*texts, None, True, -3, 1e-9, 2.0, 1e30])
    items = [random_value(draw, depth - 1) for _ in range(draw.randrange(4))]
    return items if draw.random() < 0.5 else dict(zip(draw.sample(texts, 4), items))


@pytest.mark.parametrize("style", [None, True, False])
def test_random_yaml_reads_as_before(winnow, style):
    draw = random.Random(str(style))
    shared = random_value(draw, 2)
    content = {"x": 1, "all": [random_value(draw, 4) for _ in range(300)] + [shared, shared]}
    source = yaml.safe_dump(content, default_flow_style=style, allow_unicode=True, width=30)
    found = yaml.safe_load(rendered(winnow, "c.yaml", source, "x = 2"))
    assert repr(found) == repr({**yaml.safe_load(source), "x": 2})


@pytest.mark.parametrize(
    "name, text, params, problem",
    [
        ("c.yaml", YAML, "model.lrr = 1", "'model.lrr'; did you mean 'model.lr'"),
        ("c.json", JSON, "lr = 1", "did you mean 'model.lr'?"),
        ("c.toml", TOML, "model = 1", "'model' is a whole table"),
        ("c.toml", TOML, "day = [1, { null = true }]", "TOML cannot hold"),
        ("c.json", '{\n"a": 1,\n}', "a = 1", "c.json:3: this is not valid JSON"),
        ("c.yaml", "a: 1\nb: [\n", "a = 1", "c.yaml:2: this is not valid YAML"),
        ("c.yaml", "a: 1\n---\nb: 2\n", "a = 1", "second document"),
        ("c.ini", "a = 1", "a = 1", "use [templates]"),
        (
            "c.yaml",
            "a0: &a0 [1]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(30)),
            "a0 = 1",
            "too large",
        ),
    ],
)
def test_what_is_refused(winnow, name, text, params, problem):
    define(winnow, name, text, params)
    assert problem in winnow(*RUN, code=2).stderr


def test_an_absent_parameter_and_the_baseline_keep_the_files_value(winnow):
    params = "k = [1, 2]\nb = { expr = '10 * k', when = 'k == 2' }\n[search]\nbaseline = true"
    define(winnow, "c.yaml", "b: 5\n", params)
    winnow(*RUN, "--minimize", "b", "-j", 1)
    assert winnow.column("select objective from trials") == [5, 5, 20]
    said = winnow(*RUN, "--", "true", code=2).stderr
    assert "nothing passes this file to the trials" in said


def test_a_changed_value_is_refused_and_show_keeps_the_old_one(winnow):
    define(winnow, "c.yaml", "lr: 1\nepochs: 3\napi_key: hunter22\n", "lr = 2")
    winnow(*RUN)
    winnow.write("c.yaml", "# new\nlr: 1\napi_key: hunter33\nepochs:   3\n")
    assert "already finished" in winnow(*RUN).stderr
    winnow.write("c.yaml", "lr: 1\nepochs: 4\napi_key: hunter22\n")
    assert "base_config.epochs" in winnow(*RUN, code=2).stderr
    assert b"hunter" not in (winnow.folder / "sweep.winnow/sweep.db").read_bytes()
    command = winnow.json("show", "-t1", "--json")["reproduce"]
    assert "lr: 2\nepochs: 3\n" in winnow.shell(command).stdout
