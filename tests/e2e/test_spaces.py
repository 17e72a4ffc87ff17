"""Conditions and constraints from the command line, and templates."""

import pytest

HUGE = "[params]\n" + "".join(f"{name} = {{ min = 1, max = 1000 }}\n" for name in "abcd")


def plan(winnow):
    found = winnow.json("plan", "sweep.toml", "--json")
    return found["trials"], found["exact"]


def test_a_huge_grid_that_its_first_parameters_narrow(winnow):
    winnow.sweep("true", HUGE + "[search]\nconstraints = ['a = 1000', 'b + c > 1998']\ntrials = 3")
    winnow("run", "sweep.toml", "--sampler", "grid")
    assert winnow.rows("select a, b, c, d from results") == [
        (1000, 999, 1000, d) for d in (1, 2, 3)
    ]
    winnow.sweep("true", HUGE + "[search]\nconstraints = ['a = 1000', 'b > 997']")
    assert plan(winnow) == (3_000_000, True)


def test_a_count_that_is_not_cheap_is_an_upper_bound(winnow):
    winnow.sweep("true", HUGE + "[search]\nconstraints = ['a + b + c + d < 3000']")
    assert plan(winnow) == (10**12, False)
    assert "at most 1,000,000,000,000 trials" in winnow("plan", "sweep.toml").stdout


@pytest.mark.parametrize("sampler", ["grid", "random"])
def test_an_unsatisfiable_constraint_ends_at_max_rejected(winnow, sampler):
    winnow.sweep(
        "true", HUGE + "[search]\nconstraints = ['a + b + c + d < 0']\nmax_rejected = 5000"
    )
    said = winnow("run", "sweep.toml", "--sampler", sampler, code=1).stderr
    assert "excluded 5,000 points in a row, the last by 'a + b + c + d < 0'" in said
    assert winnow.rows("select * from trials") == []


def test_a_long_scan_is_explained_and_can_be_stopped(winnow):
    search = "[search]\nconstraints = ['a + b + c + d < 0']\nmax_rejected = 1e12"
    winnow.sweep("true", HUGE + search)
    run = winnow.start("run", "sweep.toml")
    winnow.status_when(lambda status: "search" in [wait["reason"] for wait in status["waiting"]])
    winnow("stop")
    run.finish(75)


def test_a_small_space_without_a_point(winnow):
    winnow.sweep("true", "params.x = [1, 2]\nsearch.constraints = ['x > 2']")
    assert plan(winnow) == (0, True)
    assert (
        "no point passes the constraints; see 'x > 2'" in winnow("run", "sweep.toml", code=1).stderr
    )


def test_a_space_that_ran_out_before_its_bound_stays_finished(winnow):
    winnow.sweep(
        "true",
        """search.zip = [['a', 'b']]\n[params]\non = [false, true]
        a = { values = [1, 1, 2], when = 'true' }\nb = { values = [1, 2, 3], when = 'on' }""",
    )
    assert plan(winnow) == (6, False)
    assert "5 completed" in winnow("run", "sweep.toml").stderr
    for _ in range(2):
        assert "already finished" in winnow("run", "sweep.toml").stderr
        assert winnow.json("status", "--json")["unstarted"] == 0
    winnow("discard", "--where", "id = 1")
    assert "5 completed, 1 discarded" in winnow("run", "sweep.toml").stderr


def test_an_expression_that_cannot_be_computed_ends_the_search_in_good_order(winnow):
    text = "params = { s = ['[1]', 'oops'], n = { expr = 'json_array_length(s)' } }"
    winnow.sweep("true", text)
    assert "cannot compute 'json_array_length(s)'" in winnow("run", "sweep.toml", code=1).stderr
    assert winnow.rows("select state, n from results") == [("completed", 1)]


def test_editing_a_constraint_runs_only_what_is_new(winnow):
    for limit, count in ((2, 2), (4, 4), (3, 4)):
        winnow.sweep("true", f"params.x = [1, 2, 3, 4]\nsearch.constraints = ['x <= {limit}']")
        winnow("run", "sweep.toml")
        assert winnow.column("select count(*) from trials") == [count]
    assert winnow.json("plan", "sweep.toml", "--json")["resume"]["outside"] == 1


def test_an_absent_parameter_is_null_in_results_and_empty_in_text(winnow):
    winnow.sweep(
        'echo "[{m}][$M]" {@args}',
        "env.M = '{m}'\n[params]\na = [1, 2]\n"
        "m = { values = [5, { null = true }], when = 'a = 2' }",
    )
    winnow("run", "sweep.toml")
    assert winnow.column("select m from results") == [None, 5, None]
    logs = [winnow("logs", "-t", trial).stdout for trial in (1, 2, 3)]
    assert logs == ["[][] --a=1\n", "[5][5] --a=2 --m=5\n", "[null][null] --a=2 --m=null\n"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_templates_are_written_into_each_trials_folder(winnow, encoding):
    text = '#!/bin/sh\r\necho "é {model.lr} {{x}} ${HOME:+set} {@port}"; cat conf/a.json\r\n'
    (winnow.folder / "run é.in").write_bytes(text.encode(encoding))
    winnow.write("a.in", '{"all": {@json}}')
    winnow.write(
        "sweep.toml",
        """command = ['./run.sh']\nworkdir = '{@dir}'\nparams.model.lr = [0.5]
        [templates]\nrun.sh = 'run é.in'\n'conf/a.json' = 'a.in'""",
    )
    winnow("run", "sweep.toml")
    first, second = winnow("logs", "-t", 1).stdout.split("\n")
    assert first.split()[:4] == ["é", "0.5", "{x}", "set"] and int(first.split()[4]) > 1023
    assert second == '{"all": {"model":{"lr":0.5}}}'
    again = winnow.shell(winnow.json("show", "-t", 1, "--json")["reproduce"]).stdout
    assert again == f"{first}\n{second}"
    winnow.write("a.in", "")
    assert "'a.in' has changed" in winnow("run", "sweep.toml").stderr


def test_a_mistake_in_a_template_names_its_line(winnow):
    winnow.sweep("true", "params.rate = 1\ntemplates.a = 'a.in'")
    assert "sweep.toml:3: cannot read 'a.in'" in winnow("run", "sweep.toml", code=2).stderr
    winnow.write("a.in", "one\ntwo {rat}\n")
    assert "a.in:2: unknown placeholder {rat}" in winnow("run", "sweep.toml", code=2).stderr


def test_templates_and_a_metrics_file_work_on_a_node_with_its_own_disk(winnow, ssh):
    winnow.write("a.in", '{"loss": {x}}')
    winnow.sweep(
        "cp {@dir}/in/a {@dir}/out.json",
        "params.x = [3]\ntemplates.'in/a' = 'a.in'\nmetrics.file = '{@dir}/out.json'\n"
        + ssh.pool(),
    )
    winnow("run", "sweep.toml", "--minimize", "loss")
    assert winnow.column("select objective from trials") == [3]


def test_init_writes_a_file_that_plans_with_or_without_its_comments(winnow):
    winnow("init")
    written = (winnow.folder / "sweep.toml").read_text()
    assert plan(winnow) == (20, True) and winnow("init", "-").stdout == written
    winnow.write(
        "sweep.toml",
        "".join(
            x.removeprefix("# ") if " = " in x or x.startswith("# [") else x
            for x in written.splitlines(True)
        ),
    )
    assert "--warmup" in winnow.json("plan", "sweep.toml", "--json")["commands"][0]
    assert "is there already" in winnow("init", code=2).stderr
    assert (winnow.folder / "sweep.toml").read_text() != written
