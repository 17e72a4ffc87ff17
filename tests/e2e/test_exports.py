"""What scripts read: the views, the formats, and the query commands."""

import csv
import io
import json
import random
import struct
import tomllib

import pytest

from harness import PYTHON

VIEWS = {
    "trials": "id state reason params metrics objective config_id repeat attempts node started_at "
    "finished_at duration_s dir in_space code_version is_baseline gain confirms steps_run",
    "results": "id state objective duration_s loss x kind acc",
    "configs": "id params completed objective objective_std in_space is_baseline gain ranks "
               "is_added",
    "attempts": "trial_id attempt run_id outcome exit_code signal node cpus gpus command "
    "started_at finished_at cpu_s max_rss_bytes log code_version "
    "max_gpu_memory_bytes gpu_utilization",
    "workers": "trial_id attempt rank run_id outcome exit_code signal node cpus gpus command "
    "started_at finished_at cpu_s max_rss_bytes log",
    "metrics": "trial_id attempt step name value at",
    "runs": "id started_at finished_at exit_code host version git_commit definition code_version",
}


@pytest.fixture
def small(winnow):
    winnow(
        "run",
        "-j",
        1,
        "-p",
        "x=3,1,2",
        "-p",
        "kind=a,b",
        "--minimize",
        "loss",
        "--set",
        "env.GREETING=hi {kind}",
        "--",
        "echo $GREETING $WINNOW_SEED; [ {x}{kind} != 1a ] && echo winnow: acc=0.{x} loss={x}",
    )
    return winnow


def test_the_views_have_the_promised_columns(small):
    for view, columns in VIEWS.items():
        assert small.column(f"select name from pragma_table_info('{view}')") == columns.split()


def test_where_sort_and_limit(small):
    def ids(*flags):
        return [row["id"] for row in small.json("trials", "--format", "json", *flags)]

    assert ids("--sort", "loss") == [4, 5, 6, 1, 2, 3]
    assert ids("--sort", "-loss", "--limit", 3) == [1, 2, 5]
    assert ids("--where", "x / 2 == 1.5 or reason == 'exit'") == [1, 2, 3]
    assert ids("--where", "kind == 'b'", "--sort", "acc", "--limit", 2) == [4, 6]
    assert ids("--where", "false") == []
    assert "did you mean 'loss'" in small("trials", "--sort", "los", code=2).stderr
    assert "do not chain" in small("trials", "--where", "1 < x < 3", code=2).stderr


def test_best_in_each_format_and_as_a_gate(small):
    assert small("best").stdout.split() == "trial loss x kind 4 1 1 b".split()
    assert (
        small("best", "--format", "args", "--top", 2).stdout == "--x 1 --kind b\n--x 2 --kind a\n"
    )
    assert tomllib.loads(small("best", "--format", "toml").stdout) == {"x": 1, "kind": "b"}
    small("best", "--require", "loss <= 1 and kind == 'b'")
    assert "acc=0.1" in small("best", "--require", "acc > 0.9", code=1).stderr
    small("best", "--require", "nope > 1", code=2)


def test_best_fails_without_a_result(winnow):
    winnow("run", "--minimize", "loss", "--", "true", code=1)
    assert winnow.json("best", "--format", "json", "--require", "true", code=1) == []


def test_show_gives_a_command_that_reproduces_the_trial(small):
    shown = small.json("show", "-t", 4, "--json")
    assert shown["params"] == {"x": 1, "kind": "b"}
    assert shown["reproduce"] in small("show", "-t", 4).stdout
    again = small.shell(f"export TMPDIR=$HOME; cd /; {shown['reproduce']}")
    assert again.stdout == small("logs", "-t", 4).stdout
    assert "failed (exit): exited with code 1" in small("show", "-t", 3).stdout


def test_a_misspelt_column_in_quotes_is_not_taken_for_text(small):
    said = small("sql", 'select count(*) from results where "los" > 0.2', code=2).stderr
    assert "no such column: los" in said and "single quotes for text" in said


def test_sql_only_reads(small):
    assert small.json(
        "sql", "select kind, min(loss) m from results group by 1; -- done", "--format", "json"
    ) == [{"kind": "a", "m": 2}, {"kind": "b", "m": 1}]
    assert small.json(
        "sql",
        "sweep.winnow",
        "select count(*) n from trials, json_each(params)",
        "--format",
        "jsonl",
    ) == {"n": 12}
    for query in [
        "delete from trials",
        "delete from _trial",
        "attach 'new.db' as new",
        "vacuum into 'new.db'",
        "pragma user_version = 9",
        "create temp table t(a)",
        "select 1; select 2",
        "select load_extension('new.db')",
        "selct 1",
    ]:
        assert small("sql", query, code=2).stdout == ""
    assert not (small.folder / "new.db").exists()


def test_doubles_round_trip(winnow):
    chance = random.Random(1)
    values = [0.1 + 0.2, 5e-324, 1.7976931348623157e308] + [
        struct.unpack("d", struct.pack("Q", chance.getrandbits(62)))[0] for _ in range(150)
    ]
    winnow.sweep("echo winnow: m={x}", f"params.x = {values!r}")
    winnow("run", "sweep.toml", "--minimize", "m")
    expected = [(value, value, value) for value in values]
    assert winnow.rows("select x, m, objective from results") == expected
    assert [
        (json.loads(params)["x"], json.loads(metrics)["m"], value)
        for params, metrics, value in winnow.rows("select params, metrics, objective from trials")
    ] == expected
    for form, read in [
        ("json", json.loads),
        ("csv", lambda text: csv.DictReader(io.StringIO(text))),
        ("jsonl", lambda text: map(json.loads, text.splitlines())),
    ]:
        rows = read(winnow("trials", "--format", form).stdout)
        assert [
            tuple(float(row[key]) for key in ("x", "m", "objective")) for row in rows
        ] == expected


def test_values_that_are_not_finite_keep_json_valid(winnow):
    winnow("run", "--", "echo winnow: a=nan b=inf")
    assert winnow.column("select metrics from trials") == ['{"a":null,"b":null}']
    assert winnow.column("select value from metrics") == [None, float("inf")]
    json.loads(winnow("trials", "--format", "json").stdout, parse_constant=pytest.fail)


def test_csv_is_rfc_4180_and_holds_no_formula(winnow):
    texts = ["=1+1", "+x", "-x", "@x", "\t=x", " =x", 'a,"b"\r\nc', ""]
    winnow.sweep("echo winnow: @m=-1", f"params.x = {json.dumps(texts + [-2.5, True, [1, 2]])}")
    winnow("run", "sweep.toml")
    output = winnow("trials", "--format", "csv", text=False).stdout.decode()
    header, *rows = csv.reader(io.StringIO(output, newline=""), strict=True)
    assert output.endswith(",-1.0\r\n") and header[4:] == ["x", "'@m"]
    assert [row[4] for row in rows] == ["'" + text for text in texts[:6]] + texts[6:] + [
        "-2.5",
        "true",
        "[1,2]",
    ]


def test_colliding_names_get_a_prefix_and_keep_it(winnow):
    command = ["--", "echo winnow: lr=2 LR=3 state=4 true=5 'a\"b=6'"]
    winnow("run", "-p", "id=7", "-p", "lr=1", *command)
    winnow("run", "-p", "id=7", "-p", "LR=8", "--accept-changes", "keep", *command)
    first, second = winnow.json("trials", "--format", "json")
    assert list(first.items())[4:] == [
        ("param.id", 7),
        ("lr", 1),
        ("param.LR", None),
        ("metric.lr", 2),
        ("metric.metric.LR", 3),
        ("metric.state", 4),
        ("metric.true", 5),
        ('a"b', 6),
    ]
    assert second["param.LR"] == 8


def test_escape_codes_do_not_reach_the_terminal(winnow):
    winnow.write(
        "trial.py",
        "import sys; print('\\x1b]0;x\\x07\\x1b[2Jred\\x9b\\x08'); "
        "print('winnow: m=1 \\x9bn=2'); sys.exit(len(sys.argv[1]) > 5)",
    )
    winnow.write(
        "sweep.toml",
        f"""command = ["{PYTHON}", "trial.py", "{{x}}"]
params.x = ["\\u001b[2J", "\\u001b]0;longer\\u0007"]""",
    )
    outputs = (
        [winnow("run", "sweep.toml", "--minimize", "m")]
        + [
            winnow(*words.split())
            for words in [
                "trials",
                "best",
                "status",
                "show -t 2",
                "plan sweep.toml --fresh",
                "best --format toml",
                "trials --format json",
            ]
        ]
        + [winnow("sql", "select x, char(27) from results")]
    )
    assert "| red" in outputs[0].stderr
    for done in outputs:
        assert not set(done.stdout + done.stderr) & set("\x1b\x07\x08\x9b"), done.args


def test_a_reader_that_leaves_is_no_error(winnow):
    winnow("run", "--", "seq 999999")
    endless = "with recursive n(i) as (select 1 union all select i + 1 from n) select i from n"
    for command in [
        "logs -t 1",
        *(f"sql '{endless}' --format {form}" for form in ["table", "csv"]),
    ]:
        assert winnow.shell(f"winnow {command} | head -1").stderr == ""
    assert "No space left" in winnow.shell("winnow trials > /dev/full", code=1).stderr
    winnow.shell("winnow run --dir b -p x=1..50 -- 'echo hi; [ {x} -lt 30 ]' 2>&1 | true")
    assert winnow.column("select count(*) from trials", "b") == [50]


def test_reproducing_a_trial_leaves_its_folder_alone(winnow):
    winnow(
        "run",
        "-p",
        "a.b=1",
        "--",
        "cat {@config} > {@dir}/out; rm {@config}; tr -d ' \\n' < {@dir}/out; rm {@dir}/out",
    )
    kept = winnow.write("sweep.winnow/trials/1/out", "result")
    again = winnow.shell(
        "export TMPDIR=$HOME; " + winnow.json("show", "-t", 1, "--json")["reproduce"]
    )
    assert (again.stdout, kept.read_text()) == ('{"a":{"b":1}}', "result")


def test_reproducing_moves_templates_too_and_no_other_trials_folder(winnow):
    winnow.write("run.in", 'echo run >> "{@dir}/count"; cat "{@config}"; echo " $RANK $1"')
    rest = "params.x = 1\nresources = { workers = 2, cpus = 0.5 }\ntemplates.run = 'run.in'"
    winnow.write("sweep.toml", "command = ['sh', '{@dir}/run', '{@dir}2/count']\n" + rest)
    winnow("run", "sweep.toml", "--dir", "a.b:[c]*")
    again = winnow.shell(
        "export TMPDIR=$HOME; " + winnow.json("show", "a.b:[c]*", "-t1", "--json")["reproduce"]
    )
    assert "".join(again.stdout.split()).startswith('{"x":1}0/')
    assert again.stdout.endswith("a.b:[c]*/trials/12/count\n")
    assert winnow.lines("a.b:[c]*/trials/1/count") == ["run", "run"]


def test_a_long_line_of_a_failure_is_cut_between_characters(winnow):
    said = winnow("run", "--", f"echo x{'é' * 500}; exit 1", code=1).stderr
    assert "éé..." in said and "\\x" not in said
    assert "earlier run" not in (winnow.folder / "sweep.winnow/winnow.log").read_text()
