"""Races on fresh seeds, and requirements on results."""

import shutil

import pytest

from harness import PYTHON, WAIT, until

# The value 1 is lucky on the search's seed, and 2 is the best on any other.
SCRIPT = """
import os, pathlib, random, sys
x, seed = int(sys.argv[1]), os.environ["WINNOW_SEED"]
is_search = int(os.environ["WINNOW_TRIAL"]) <= 4
pathlib.Path("model.txt").write_text(str(x))
noise = random.Random(f"{x} {seed}").gauss(0, float(sys.argv[2]))
truth = {1: 5, 2: 1, 3: 1 + float(sys.argv[3]), 4: 9}[x]
print("loss:", x if is_search else truth + noise)
"""


def search(winnow, noise, gap, *flags):
    winnow.write("train.py", SCRIPT)
    space = ["-p", "x=1..4", "--set", "search.baseline.x=4", "--minimize", "loss"]
    return winnow("run", *space, *flags, "--", PYTHON, "train.py", "{x}", noise, gap)


def verdicts(winnow):
    best = winnow.json("best", "--top", 4, "--format", "json")
    return [(one["params"]["x"], one.get("confirmation", {}).get("verdict")) for one in best]


def test_the_lucky_one_loses_and_best_goes_by_the_race(winnow):
    search(winnow, 0.01, 1)
    assert verdicts(winnow)[0] == (1, None)
    done = winnow("confirm", "--repeats", 8)
    assert "on 3 fresh seeds, trial 3 wins" in done.stdout
    assert verdicts(winnow) == [(2, "wins"), (3, "behind"), (1, "behind"), (4, "behind")]
    race = winnow.json("best", "--format", "json")[0]["confirmation"]
    assert race["objective"]["low"] < 1 < race["objective"]["high"] < 1.1
    assert 7.8 < race["gain"]["low"] < 8 < race["gain"]["high"]
    assert winnow("best", "--format", "args").stdout == "--x 2\n"
    assert winnow.json("status", "--json")["best"]["params"] == {"x": 2}
    seeds = winnow.rows("select confirms, count(distinct seed) from trials join _attempt "
                        "on trial_id = id group by 1")
    assert seeds == [(0, 1), (1, 3)]
    assert winnow.column("select count(distinct seed) from _attempt") == [4]
    assert winnow.column("select objective from configs order by id") == [4, 1, 2, 3]
    assert "trial 3 wins" in winnow("confirm", "--repeats", 8).stdout
    assert "trial 3 wins" in search(winnow, 0.01, 1).stdout
    assert winnow.column("select count(*) from trials") == [16]


@pytest.mark.parametrize(
    "slow, said, expected",
    [
        ("1", "trial 2 wins", [(2, "wins"), (3, "behind"), (1, "misses")]),
        ("?", "no configuration meets", [(1, "misses"), (2, "misses"), (3, "misses")]),
    ],
)
def test_the_winner_must_meet_the_requirement_on_fresh_seeds(winnow, slow, said, expected):
    winnow.sweep(
        f"t=5; if [ {{@id}} -gt 3 ]; then case {{x}} in {slow}) t=50;; esac; fi; "
        "echo winnow: loss={x}.00{@id} latency=$t",
        "objective = { metric = 'loss', goal = 'min' }\nparams.x = [1, 2, 3]\n"
        "search = { require = 'latency < 20', confirm = true }",
    )
    assert said in winnow("run", "sweep.toml").stdout
    assert verdicts(winnow) == expected
    assert winnow.column("select count(*) from trials") == [12]


def test_equal_ones_cannot_be_told_apart_and_the_rest_are_dropped(winnow):
    done = search(winnow, 0.05, 0, "--confirm", "--set", "limits.keep_best=1")
    assert "cannot be told apart" in done.stdout
    assert sorted(verdicts(winnow)) == [(1, "behind"), (2, "level"), (3, "level"), (4, "behind")]
    runs = winnow.rows("select x, count(*) from results join trials using (id) where confirms "
                       "group by x")
    assert runs == [(1, 3), (2, 5), (3, 5), (4, 3)]
    [model] = (winnow.folder / winnow("best", "--format", "dir").stdout.strip()).glob("model.txt")
    assert model.read_text() == str(verdicts(winnow)[0][0])


def test_a_script_that_ignores_the_seed_confirms_nothing(winnow):
    winnow("run", "-p", "x=2,3,4", "--minimize", "y", "--", "echo y $(({x} / 2))")
    assert "every seed gave the same values" in winnow("confirm").stdout
    assert verdicts(winnow) == [(2, "untested"), (3, "untested"), (4, "behind")]


def test_the_trials_of_a_race_are_marked_and_not_compared_with_the_search(winnow):
    search(winnow, 0, 2, "--confirm")
    listed = winnow.json("trials", "--format", "json")
    assert {(one["confirms"], one["gain"] is None) for one in listed} == {(0, False), (1, True)}
    shown = winnow("show", "-t", 6).stdout
    assert "for winnow confirm" in shown and "gain over" not in shown
    assert "on fresh seeds: 1 (1 to 1); verdict: untested" in winnow("status").stdout


def test_one_that_fails_on_a_fresh_seed_does_not_win(winnow):
    command = "test {x}$WINNOW_TRIAL != 13 && echo y {x}.$WINNOW_SEED"
    winnow("run", "-j1", "-p", "x=1,2", "--minimize", "y", "--confirm", "--", command)
    assert verdicts(winnow) == [(2, "wins"), (1, "failed")]


def test_a_race_and_a_search_leave_each_others_queued_trials_alone(winnow):
    winnow.sweep(
        f"test $WINNOW_TRIAL -le 2 || {WAIT}; echo y {{x}}.$WINNOW_SEED",
        "workdir = '.'\nobjective = { metric = 'y', goal = 'min' }\nparams.x = [1, 2, 3]",
    )

    def interrupt(*args, trials):
        with winnow.gate():
            driver = winnow.start(*args, "-j1")
            winnow.status_when(lambda status: sum(status["counts"].values()) == trials)
            until(lambda: winnow.column("select 1 from trials where state = 'running'"))
            winnow("stop")
        driver.finish(75)

    interrupt("run", "sweep.toml", trials=3)
    interrupt("confirm", trials=4)
    assert verdicts(winnow) == [(1, None), (2, None)]
    winnow("confirm")
    assert winnow.column("select id from trials where state = 'queued'") == [3]
    assert verdicts(winnow) == [(1, "wins"), (2, "behind")]
    winnow("run", "sweep.toml")
    assert verdicts(winnow) == [(1, None), (2, None), (3, None)]


def test_it_needs_the_same_code_and_works_where_the_project_has_moved(winnow):
    winnow.write("old/train.py", SCRIPT)
    winnow.write(
        "old/sweep.toml",
        f"""
        command = ["{PYTHON}", "train.py", "{{x}}", "0.01", "1"]
        objective = {{ metric = "loss", goal = "min" }}
        params.x = [1, 2, 3, 4]
        env.HF_TOKEN = "hf_abcdefghijklmnop"
        """,
    )
    winnow("run", "old/sweep.toml")
    assert b"hf_abcdefghijklmnop" not in (winnow.folder / "old/sweep.winnow/sweep.db").read_bytes()
    shutil.move(winnow.folder / "old", winnow.folder / "new")
    assert "HF_TOKEN" in winnow("confirm", "new/sweep.toml", code=2).stderr
    env = {"HF_TOKEN": "hf_abcdefghijklmnop"}
    winnow.write("new/train.py", SCRIPT + "# edited\n")
    assert "cannot be confirmed" in winnow("confirm", "new/sweep.toml", env=env, code=2).stderr
    winnow.write("new/train.py", SCRIPT)
    assert "trial 2 wins" in winnow("confirm", "new/sweep.toml", env=env).stdout


def test_refusals(winnow):
    secret = ["sh", "-c", "echo y 1", "--api-key", "abcdefghijklmnopqrs"]
    winnow("run", "-p", "x=1,2", "--minimize", "y", "--", *secret)
    assert "with --confirm" in winnow("confirm", code=2).stderr
    winnow("run", "--fresh", "-p", "x=1,2", "--minimize", "y", "--", "false", code=1)
    assert "nothing to confirm" in winnow("confirm", "sweep.winnow", code=1).stderr
    assert "from 2" in winnow("confirm", "sweep.winnow", "--repeats", 1, code=2).stderr


def test_only_what_meets_the_requirement_ranks_also_after_it_changes(winnow):
    def run(requirement, code=0):
        flags = ["--set", f"search.require={requirement}"] if requirement else []
        command = "echo accuracy: {width}; echo latency: $(({width} * 10))"
        space = ["-p", "width=1..4", "--maximize", "accuracy"]
        return winnow("run", *space, *flags, "--", command, code=code)

    assert "width = 4" in run(None).stdout
    assert "width = 2" in run("latency < 25").stdout
    assert winnow.column("select ranks from configs") == [1, 1, 0, 0]
    assert "width = 3" in run("latency / width <= 10 and width < 4").stdout
    assert "has completed and met 'latency < 5'" in run("latency < 5", code=1).stderr
    assert "has completed and met" in winnow("best", code=1).stderr
    assert "width = 4" in run(None).stdout
    assert winnow.column("select count(*) from attempts") == [4]
    assert "names no metric" in run("width < 3", code=2).stderr
    assert "is not a condition" in run("latency", code=2).stderr


def test_the_report_ranks_neither_a_race_nor_what_misses_the_requirement(winnow, browser):
    flags = ["-p", "x=1..4", "--minimize", "y", "--set", "search.require=cost > 1", "--confirm"]
    winnow("run", *flags, "--", "echo y {x}.$WINNOW_SEED cost {x}")
    winnow("report")
    browser.open(winnow.folder / "sweep-report.html")
    assert browser.driver.execute_script("return bestTrial") == 2


def test_a_misspelt_metric_is_named_at_the_first_result(winnow):
    flags = ["-p", "x=1", "--minimize", "y", "--set", "search.require=csot < 2"]
    assert "did not report 'csot'" in winnow("run", *flags, "--", "echo y 0 cost 1", code=1).stderr


def test_a_trial_that_misses_the_requirement_reaches_no_target(winnow):
    flags = ["--set", "search.require=cost < 2", "--set", "objective.target=1", "-j1"]
    winnow("run", "-p", "x=3,2,1,0", "--minimize", "y", *flags, "--", "echo y 0 cost {x}")
    assert winnow.column("select x from results") == [3, 2, 1]
