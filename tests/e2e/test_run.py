"""A sweep from start to finish."""

import itertools
import json
import os
import re

import pytest

from harness import PYTHON, WAIT, most_at_once, until

LOSS = "[objective]\nmetric = 'loss'\ngoal = 'min'\n"


@pytest.mark.parametrize("jobs", [1, 3, 16, 200])
@pytest.mark.in_place
def test_no_grid_point_is_missed_or_run_twice(winnow, jobs):
    winnow(
        "run",
        "-j",
        jobs,
        "-p",
        "a=1..6",
        "-p",
        "b=x,y,z",
        "-p",
        "c=0..0.4:0.1",
        "--",
        "echo {a} {b} {c} >> ran",
    )
    points = itertools.product(range(1, 7), "xyz", ["0.0", "0.1", "0.2", "0.3", "0.4"])
    assert sorted(winnow.lines("ran")) == [f"{a} {b} {c}" for a, b, c in points]
    assert winnow.rows("select state, count(*) from trials group by 1") == [("completed", 90)]
    assert most_at_once(winnow) <= jobs


def test_random_draws_do_not_depend_on_concurrency_or_resumes(winnow):
    def draw(directory, *flags):
        winnow(
            "run",
            "--dir",
            directory,
            "-p",
            "lr=1e-5..1e-1:log",
            "-p",
            "n=1..8",
            *flags,
            "--",
            "true",
        )
        return winnow.column("select params from trials order by id", directory)

    serial = draw("a", "--trials", 30, "-j", 1)
    draw("b", "--trials", 11, "-j", 7)
    assert draw("b", "--trials", 30, "-j", 4) == serial
    assert len(set(serial)) == 30
    assert not set(draw("c", "--trials", 30, "--seed", 1)) & set(serial)


def test_only_admitted_trials_have_rows(winnow):
    huge = [flag for name in "abc" for flag in ("-p", f"{name}=1..1000000")]
    with winnow.gate():
        run = winnow.start("run", *huge, "--sampler", "grid", "--trials", 20, "-j", 3, "--", WAIT)
        winnow.status_when(lambda s: s["waiting"] and s["waiting"][0]["reason"] == "jobs")
        assert winnow.column("select state from trials") == ["running"] * 3
        assert winnow.column("select count(*) from configs") == [3]
    run.finish()
    assert winnow.column("select c from results") == list(range(1, 21))


@pytest.mark.in_place
def test_a_trial_finds_its_own_row(winnow):
    winnow(
        "run",
        "-p",
        "x=1..20",
        "--",
        "sqlite3 -cmd '.timeout 60000' sweep.winnow/sweep.db "
        "'select state from trials where id = {@id}' >> seen",
    )
    assert winnow.lines("seen") == ["running"] * 20


@pytest.mark.in_place
def test_a_slow_trial_holds_up_no_other_slot(winnow):
    with winnow.gate():
        run = winnow.start("run", "-j", 2, "-p", "x=1..50", "--", f"[ {{x}} != 1 ] || {WAIT}")
        status = winnow.status_when(lambda s: s["counts"]["completed"] == 49)
        assert status["alive"] and status["counts"]["running"] == 1
    run.finish()


@pytest.mark.in_place
def test_a_finished_sweep_starts_nothing_and_says_so(winnow):
    winnow.sweep("echo {x} >> ran; echo winnow: loss={x}", LOSS + "[params]\nx = [3, 1, 2]")
    first = winnow("run", "sweep.toml")
    again = winnow("run", "sweep.toml")
    assert first.stdout == again.stdout == "best: loss 1 (trial 2)\n  x = 1\n"
    assert "already finished" in again.stderr
    assert len(winnow.lines("ran")) == 3
    assert winnow.rows("select id, exit_code from runs") == [(1, 0), (2, 0)]
    assert winnow.processes() == {}


@pytest.mark.parametrize(
    "reduce, goal, value",
    [("last", "min", 3), ("best", "min", 1), ("best", "max", 5), ("mean", "max", 3)],
)
def test_reduce(winnow, reduce, goal, value):
    winnow.sweep(
        """echo winnow: m=5; echo 'winnow: {"m": 1}'; printf 'winnow: m=3 k=7'""",
        f"objective = {{ metric = 'm', goal = '{goal}', reduce = '{reduce}' }}",
    )
    winnow("run", "sweep.toml")
    assert winnow.json("best", "--format", "json") == [
        {
            "config_id": 1,
            "trials": [1],
            "params": {},
            "metrics": {"m": 3, "k": 7},
            "objectives": {"m": value},
        }
    ]
    assert winnow.column("select step from metrics where name = 'm'") == [1, 2, 3]


def test_what_a_trial_gets(winnow):
    winnow.write(
        "sub/show.py",
        """import json, os, sys
json.dump({"argv": sys.argv[1:], "env": dict(os.environ), "cwd": os.getcwd(),
           "config": json.load(open(sys.argv[1])), "stdin": sys.stdin.read()},
          open(os.environ["WINNOW_DIR"] + "/seen", "w"))""",
    )
    winnow.write(
        "sweep.toml",
        f"""name = "été"
workdir = "sub"
command = ["{PYTHON}", "show.py", "{{@config}}", "{{@id}}/{{@attempt}}/{{@seed}}", "{{@flags}}"]
env = {{ RUN = "r-{{model.lr}}", MKL_NUM_THREADS = 7 }}
params.model.lr = 1e-5
params.note = "$(a) 'b'\\n"
resources.cpus = 1.5
pool.cpus = 2
""",
    )
    winnow("run", "sweep.toml", env={"CUDA_VISIBLE_DEVICES": "-1"}, input="not for trials")
    folder = winnow.folder / "été.winnow" / winnow.column("select dir from trials", "été.winnow")[0]
    seen = json.loads((folder / "seen").read_text())
    env = seen["env"]
    assert seen["argv"][1:] == [
        f"1/1/{env['WINNOW_SEED']}",
        "--model.lr",
        "1.0e-05",
        "--note",
        "$(a) 'b'\n",
    ]
    assert seen["config"] == {"model": {"lr": 1e-5}, "note": "$(a) 'b'\n"}
    assert (seen["cwd"], seen["stdin"]) == (str(winnow.folder / "sub"), "")
    assert json.loads(env["WINNOW_PARAMS"]) == {"model.lr": 1e-5, "note": "$(a) 'b'\n"}
    assert 0 <= int(env["WINNOW_SEED"]) < 2**31
    assert (
        env.items()
        >= {
            "WINNOW_TRIAL": "1",
            "WINNOW_ATTEMPT": "1",
            "WINNOW_DIR": str(folder),
            "WINNOW_CPUS": "",
            "CUDA_VISIBLE_DEVICES": "",
            "OMP_NUM_THREADS": "2",
            "OPENBLAS_NUM_THREADS": "2",
            "MKL_NUM_THREADS": "7",
            "PYTHONUNBUFFERED": "1",
            "RUN": "r-1.0e-05",
        }.items()
    )


@pytest.mark.in_place
def test_threads_are_shared_out_without_cpus(winnow):
    winnow("run", "--node-cpus", 12, "-j", 5, "--", "echo $OMP_NUM_THREADS > threads")
    assert winnow.lines("threads") == ["2"]


@pytest.mark.in_place
def test_running_trials_get_different_ports(winnow):
    with winnow.gate():
        run = winnow.start(
            "run", "-j", 30, "-p", "x=1..30", "--", f"echo {{@port}} >> ports; {WAIT}"
        )
        until(lambda: len(winnow.lines("ports")) == 30)
    run.finish()
    recorded = {
        re.search(r"echo (\d+)", command)[1]
        for command in winnow.column("select command from attempts")
    }
    assert recorded == set(winnow.lines("ports")) and len(recorded) == 30


def test_each_way_to_fail_has_its_reason(winnow):
    winnow.sweep(
        """case {x} in
1) echo winnow: loss=1;; 2) echo boom >&2; exit 3;; 3) kill -SEGV $$;; 4) echo winnow: acc=1;;
5) echo winnow: loss=nan;; 6) echo winnow: loss=-inf;; esac""",
        LOSS + "[params]\nx = [1, 2, 3, 4, 5, 6]",
    )
    done = winnow("run", "sweep.toml", "--quiet")
    assert winnow.column("select reason from trials") == [
        None,
        "exit",
        "signal",
        "no_metric",
        "not_finite",
        "not_finite",
    ]
    assert (
        "trial 2 failed: exited with code 3\n  with x=2\n  | boom\n"
        "  log: sweep.winnow/logs/2-1.log\n"
    ) in done.stderr
    assert "SIGSEGV" in done.stderr and "it reported acc" in done.stderr
    assert "finished" not in done.stderr and done.stdout == ""
    assert [best["trials"] for best in winnow.json("best", "--top", 9, "--format", "json")] == [[1]]
    assert winnow("logs", "-t", 2).stdout == "boom\n"


@pytest.mark.static  # TSan turns vfork into fork, whose child cannot say why it failed
def test_a_program_that_vanishes_fails_with_spawn(winnow):
    winnow.write("once.sh", "#!/bin/sh\nrm once.sh").chmod(0o755)
    winnow("run", "-j", 1, "-p", "x=1,2", "--set=workdir=.", "--", "./once.sh")
    assert winnow.column("select reason from trials") == [None, "spawn"]


def test_a_failure_prints_at_once(winnow):
    with winnow.gate():
        run = winnow.start("run", "-j", 2, "-p", "x=1,2", "--", f"[ {{x}} = 1 ] && {WAIT}")
        run.expect("trial 2 failed")
        assert run.poll() is None
    run.finish()


def test_it_gives_up_when_the_first_ten_fail(winnow):
    done = winnow("run", "-j", 1, "-p", "x=1..100", "--", "false", code=1)
    assert "the first 10 trials all failed" in done.stderr
    assert winnow.column("select count(*) from trials") == [10]


def test_max_failures_counts_over_the_sweeps_life(winnow):
    run = ["run", "-j", 1, "-p", "x=1..20", "--set", "limits.max_failures=2"]
    script = ["--", "[ -e fixed ] || [ $(({x} % 3)) != 0 ]"]
    winnow(*run, *script, code=1)
    winnow(*run, *script, code=1)
    assert winnow.column("select max(id) from trials") == [9]
    winnow.write("fixed", "")
    winnow(*run, "--retry-failed", *script)
    assert winnow.rows("select state, count(*) from trials group by 1") == [("completed", 20)]


@pytest.mark.in_place
def test_retries(winnow):
    winnow(
        "run",
        "-j",
        1,
        "-p",
        "x=2,9,1",
        "--set",
        "limits.retries=2",
        "--",
        "echo {x} >> ran; [ $WINNOW_ATTEMPT = {x} ]",
    )
    assert winnow.rows("select state, attempts from trials") == [
        ("completed", 2),
        ("failed", 3),
        ("completed", 1),
    ]
    assert sorted(winnow.lines("ran")) == list("122999")


def test_a_target_ends_the_sweep_for_good(winnow):
    winnow.sweep("echo winnow: loss=-{x}", LOSS + "target = -4\n[params]\nx = {min = 1, max = 99}")
    for _ in range(2):
        assert "reached the target" in winnow("run", "sweep.toml", "-j", 1).stderr
        assert winnow.column("select count(*) from trials") == [4]


def test_a_time_budget_spans_invocations(winnow):
    winnow.sweep("true {x}", "search.time = '1s'\nparams.x = { min = 0.0, max = 1.0 }")
    assert winnow.json("plan", "sweep.toml", "--json")["trials"] is None
    assert "time of 1s is spent" in winnow("run", "sweep.toml", code=None).stderr
    count = winnow.column("select count(*) from trials")
    assert "already finished" in winnow("run", "sweep.toml").stderr
    assert winnow.column("select count(*) from trials") == count


def test_plan_shows_and_stores_nothing(winnow):
    winnow.write(
        "sweep.toml",
        "command = ['echo', '{@flags}']\nparams.lr = [0.1, 1e-5]\n"
        "params.n = { min = 1, max = 24 }\nresources.cpus = 4",
    )
    plan = winnow.json("plan", "sweep.toml", "--json", "--node-cpus", 9)
    assert (plan["trials"], plan["exact"], plan["repeats"]) == (48, True, 1)
    assert plan["commands"][1] == ["echo", "--lr", "0.1", "--n", "2"]
    assert "4 CPUs: 2 at once" in winnow("plan", "sweep.toml", "--node-cpus", 9).stdout
    lacking = winnow("plan", "--gpus", 1, "--", "no-such-program").stderr
    assert "warning" in lacking and "no-such-program" in lacking and "needs 1 GPU" in lacking
    assert os.listdir(winnow.folder) == ["sweep.toml"]


def test_a_sweep_is_found_by_file_directory_or_database(winnow):
    winnow.write("deep/a.toml", "command = 'true'\nname = 'b'")
    winnow("run", "deep/a.toml")
    for name in ["deep/a.toml", "deep/b.winnow", "deep/b.winnow/", "deep/b.winnow/sweep.db"]:
        assert winnow.json("status", name, "--json")["counts"]["completed"] == 1
    assert "no sweep" in winnow("status", code=2).stderr
    for name in "xy":
        winnow("run", "--set", f"name={name}", "--", "true")
    assert "x.winnow, y.winnow" in winnow("status", code=2).stderr


def test_a_run_records_its_commit(winnow):
    winnow.shell("git init -q && git -c user.name=t -c user.email=t@t commit -qm a --allow-empty")
    winnow("run", "--", "true")
    head = winnow.shell("git rev-parse HEAD").stdout.strip()
    assert winnow.column("select git_commit from runs") == [head]
