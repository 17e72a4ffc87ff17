"""Secrets reach trials, and are neither stored nor shown."""

import shutil

import pytest

from harness import ROOT
from projects import RUN, SCORE, scores


def leaks(winnow, secret, *said):
    outputs = [
        winnow(*command).stdout
        for command in [
            ("show", "-t", 1),
            ("show", "-t", 1, "--json"),
            ("report", "-o", "-"),
            ("sql", "select * from runs, attempts", "--format", "json"),
            ("sql", "select * from _run, _attempt", "--format", "json"),
        ]
    ]
    return [text for text in [*said, *outputs] if secret in text]


def files_with(winnow, secret):
    files = (winnow.folder / "sweep.winnow").rglob("*")
    return [path for path in files if path.is_file() and secret.encode() in path.read_bytes()]


@pytest.mark.parametrize(
    "command, rest",
    [
        ("echo score ${#HF_TOKEN}", "env.HF_TOKEN = 'VALUE'"),
        ("echo score ${#WANDB_API_KEY}", "env.WANDB_API_KEY = 'VALUE'"),
        ("echo score $((${#DB} - 9))", "env.DB = 'pg://u:VALUE@h'"),
        ("echo score ${#MINE}", "env.MINE = '${OUTER}'"),
        ("HF_TOKEN=VALUE; echo score ${#HF_TOKEN}", ""),
    ],
)
def test_a_secret_is_not_stored_and_may_change(winnow, command, rest):
    said = []
    for count, value in enumerate(["hf_first111", "hf_second2222"], 1):
        winnow.sweep(*(text.replace("VALUE", value) for text in (command, SCORE + rest)))
        shutil.copy(winnow.folder / "sweep.toml", winnow.folder / "other.toml")
        for name in ("plan", "run"):
            done = winnow(name, "sweep.toml", "-p", f"x=1..{count}", env={"OUTER": value})
            said.append(done.stdout + done.stderr)
    assert scores(winnow) == [11, 13]
    for secret in ("first111", "second2222"):
        assert leaks(winnow, secret, *said) == [] and files_with(winnow, secret) == []
    winnow.env.update(HF_TOKEN="12345", WANDB_API_KEY="12345", DB="9" * 14, OUTER="12345")
    assert winnow.shell(winnow.json("show", "-t", 1, "--json")["reproduce"]).stdout == "score 5\n"


def test_a_secret_that_a_trial_prints_is_masked(winnow):
    winnow.sweep(
        """echo score 1 with $HF_TOKEN; printf hf_fro; sleep 0.1; echo m_the_shell >&1
        echo winnow: $DB; echo --api-key flag_value; [ {x} = 1 ]""",
        f"{SCORE}params.x = [1, 2]\nenv.DB = 'pg://u:url_password@h'",
    )
    said = winnow(*RUN, env={"HF_TOKEN": "hf_from_the_shell"}).stderr
    assert scores(winnow) == [1]
    log = "score 1 with ***\n***\nwinnow: pg://u:***@h\n--api-key ***\n"
    assert winnow("logs", "-t", 2).stdout == log
    for secret in ("hf_from_the_shell", "url_password", "flag_value"):
        assert leaks(winnow, secret, said) == [] and files_with(winnow, secret) == []


@pytest.mark.parametrize("param", ["wandb.api_key = 'abc123def'", "db = ['pg://u:abc123def@h']"])
def test_a_secret_cannot_be_a_parameter(winnow, param):
    winnow.sweep("true", f"params.{param}")
    said = winnow(*RUN, code=2).stderr
    assert "sweep.toml:2" in said and "holds a secret" in said and "abc123def" not in said
    winnow.sweep("true", "params = { pad_token = ['<pad>', '</eos>'], sort_key = 'length' }")
    winnow(*RUN)


def test_a_short_secret_of_the_sweep_stays_out_of_the_stored_code(winnow):
    winnow.write("login.py", "connect('x9!z')")
    winnow.sweep("true", "env.PGPASSWORD = 'x9!z'")
    winnow(*RUN)
    assert files_with(winnow, "x9!z") == []


def test_other_variables_are_stored_and_compared(winnow):
    winnow.sweep("true", "env = { MAX_TOKENS = 512, PAD_TOKEN = '<p>' }")
    winnow(*RUN)
    assert "MAX_TOKENS=512" in winnow("show", "-t", 1).stdout
    said = winnow(*RUN, "--set", "env.MAX_TOKENS=64", "--set", "env.PAD_TOKEN=q", code=2).stderr
    assert 'env.MAX_TOKENS = "64"' in said and 'env.PAD_TOKEN = "q"' in said


def test_a_reference_takes_the_drivers_value_as_text(winnow):
    winnow.sweep('echo "$A"', "params.x = 1\nenv.A = '${B}/{x} $${B} ${B:-c} $B'")
    assert "sweep.toml:3: B is not set" in winnow(*RUN, code=2).stderr
    winnow(*RUN, env={"B": "{x} $(no)"})
    assert winnow("logs", "-t", 1).stdout == "{x} $(no)/1 ${B} ${B:-c} $B\n"
    winnow.env["B"] = "a b"
    again = winnow.shell(winnow.json("show", "-t", 1, "--json")["reproduce"])
    assert again.stdout == "a b/1 ${B} ${B:-c} $B\n"


def test_the_secrets_of_an_older_directory_are_hidden_and_then_removed(winnow):
    shutil.copytree(ROOT / "tests/fixtures/format-2", winnow.folder, dirs_exist_ok=True)
    with winnow.connect(mode="rw") as database:
        database.executescript(
            """update _run set definition = json_set(definition, '$.env.HF_TOKEN', 'hf_old_one'),
              facts = json_set(facts, '$.meaning."env.HF_TOKEN"', 'hf_old_one');
            update _attempt set variables = json_array('HF_TOKEN=hf_old_one')"""
        )
    assert files_with(winnow, "hf_old_one") != []
    assert leaks(winnow, "hf_old_one") == []
    winnow.write("go", "")
    done = winnow(*RUN, "--set", "env.HF_TOKEN=hf_new_one")
    assert leaks(winnow, "_one", done.stderr) == [] and files_with(winnow, "hf_old_one") == []
