"""Bad input is refused before anything is written, and untidy files work."""

import os

import pytest


@pytest.mark.parametrize(
    "text, message",
    [
        ("command = ['true']\nx = = 1", "sweep.toml:2"),
        (
            "command = ['true']\n[serch]",
            "sweep.toml:2: unknown key 'serch' at the top level; did you",
        ),
        ("params.lr = 1\ncommand = ['echo', '{rl}']", "sweep.toml:2: unknown placeholder {rl}"),
        ("command = ['true']\nparams.x = []", "sweep.toml:2"),
        ("command = ['true']\nparams.x = { min = 3, max = 2 }", "sweep.toml:2"),
        ("\ncommand = ['no-such-program']", "sweep.toml:2: there is no program 'no-such-program'"),
        ("command = 'no-such-program --x'", "sweep.toml:1: there is no program"),
        ("command = ['./sweep.toml']", "is not executable"),
        ("command = ['sh', 'trian.sh']", "sweep.toml:1: there is no script 'trian.sh'"),
        ("command = 'true'\nworkdir = 'gone'", "sweep.toml:2: there is no folder"),
        ("command = 'true'\nresources.cpus = 100000", "sweep.toml:2: a trial needs 100000 CPUs"),
        (
            "command = 'true'\nresources.memory = '9000GB'",
            "sweep.toml:2: a trial needs 9000 GB of memory",
        ),
        ("command = 'true'\nresources.labels = ['ssd']", "needs the label 'ssd'"),
        (
            "command = 'true'\nparams.x = [1, 2]\n[[resources.override]]\nwhen = 'x = 2'\ngpus = 9",
            "sweep.toml:5: a trial needs 9 GPUs",
        ),
        ("", "there is no command"),
        ('command = "true"\nobjective = { metric = "a\\tb", goal = "min" }', "a metric's name"),
        ("command = “true”", "sweep.toml:1: this is not valid TOML; it has curly quotes"),
        ("command = 'true'\nparams.x = [True]", "sweep.toml:2: this is not valid TOML; write true"),
        ("command = 'true'\nresources.cpus = 0,5", "with a decimal point"),
        ("command = 'true'\nparams.x = { min = 0,5, max = 2 }", "with a decimal point"),
        ("command = 'true'\nsearch.trials = '5'", "leave out the quotes"),
        pytest.param(
            "command = 'true'\n" + "".join(f"params.p{i} = 1\n" for i in range(1001)),
            "1,000 parameters at most",
            id="wide",
        ),
        pytest.param(
            f"command = 'true'\nparams.x = {{ expr = '{'1+' * 5000}1' }}",
            "10,000 bytes at most",
            id="long",
        ),
        pytest.param("#" * 5_000_000, "4 MiB", id="huge"),
        pytest.param("a = " + "[" * 100_000, "sweep.toml:1", id="deep"),
        pytest.param("a." * 100_000 + "a = 1", "sweep.toml:1", id="dotted"),
        pytest.param('"\\""' + ".a" * 500_000 + " = 1", "sweep.toml:1", id="dotted after a quote"),
        pytest.param('["="' + '.",=" ' * 500_000 + "]", "sweep.toml:1", id="dotted header"),
        pytest.param(
            "a = [\n" + ("{" + "a." * 999 + "a = [\n") * 120 + "]}" * 120 + "]",
            "sweep.toml:2",
            id="dotted in braces",
        ),
    ],
)
def test_a_bad_file(winnow, text, message):
    winnow.write("sweep.toml", text)
    assert message in winnow("run", "sweep.toml", code=2).stderr
    assert os.listdir(winnow.folder) == ["sweep.toml"]


@pytest.mark.parametrize(
    "args, message",
    [
        ("", "a command is needed"),
        ("statsu", "did you mean 'status'"),
        ("run", "name a sweep file"),
        ("run nope.toml", "cannot read 'nope.toml'"),
        ("run --gpu 1 -- true", "did you mean '--gpus'"),
        ("run -p x=1 echo hi", "goes after --"),
        ("run -p x -- true", "NAME=VALUES"),
        ("run -p x=5..1 -- true", "-p x=5..1"),
        ("run -j 0 -- true", "--jobs 0"),
        ("run --time-limit 5 -- true", "--time-limit 5"),
        ("run --set limits.grase=1s -- true", "did you mean 'grace'"),
        ("run --minimize a --maximize b -- true", "excludes"),
        ("run --accept-changes yes -- true", "keep|discard"),
        ("run --sampler gp -- true", "needs an objective"),
        ("run --set python=python3 -- true", "only for a sweep with a 'function'"),
        ("status --watch --json", "excludes"),
    ],
)
def test_a_bad_command_line(winnow, args, message):
    done = winnow(*args.split(), code=2)
    assert message in done.stderr and done.stdout == ""
    assert os.listdir(winnow.folder) == []


def test_items_are_numbers_only_if_toml_reads_them_so(winnow):
    winnow("run", "-j", 1, "-p", "x=007,7,7.5,true,a b,../c", "--", "true")
    assert winnow.column("select x from results") == ["007", 7, 7.5, 1, "a b", "../c"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_is_the_same_sweep(winnow, encoding):
    text = 'command = """\necho {größe}\necho b"""\n[params]\n"größe" = ["é", 2]\n'
    winnow.write("my sweep.toml", text)
    winnow("run", "my sweep.toml")
    (winnow.folder / "my sweep.toml").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert "already finished" in winnow("run", "my sweep.toml").stderr
    assert winnow("logs", "-t", 1).stdout == "é\nb\n"


def test_any_path_can_hold_a_sweep(winnow):
    winnow("run", "--dir", "a?b#c%41 'd", "--", "true")
    assert winnow.json("status", "a?b#c%41 'd", "--json")["counts"]["completed"] == 1


def test_text_that_was_likely_meant_as_something_else_is_a_warning(winnow):
    assert "is taken as text" in winnow("plan", "-p", "x=1,2..5", "--", "true").stderr


@pytest.mark.parametrize("word", ["abc123", "--help"])
def test_wandbs_way_to_start_an_agent_gets_a_hint(winnow, word):
    assert "winnow run FILE" in winnow("agent", word, code=2).stderr


def test_flags_never_drop_one_of_several_objectives(winnow):
    twice = ("--minimize", "a", "--minimize", "b")
    assert "takes one metric" in winnow("run", *twice, "--", "true", code=2).stderr
    winnow.sweep("true", "objective = [{metric = 'a', goal = 'min'}, {metric = 'b', goal = 'min'}]")
    said = winnow("run", "sweep.toml", "--minimize", "a", code=2).stderr
    assert "several [[objective]] tables" in said
