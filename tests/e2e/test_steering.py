"""`winnow apply` and `winnow add` change a sweep while its trials run on."""

import json
import os
import signal

import pytest

from harness import WAIT, most_at_once, need, until

LOSS = "objective = { metric = 'loss', goal = 'min' }\n"
RUN = ("run", "sweep.toml")


def define(winnow, rest, script=f"{WAIT}; echo loss {{x}}"):
    winnow.sweep(script, LOSS + rest)


def running(winnow, count):
    return winnow.status_when(lambda status: status["counts"]["running"] == count)


def start(winnow, *flags, count=1):
    run = winnow.start(*RUN, *flags)
    running(winnow, count)
    return run


def tried(winnow):
    return winnow.column("select x from results where state = 'completed' order by id")


def assert_none_was_interrupted(winnow):
    assert set(winnow.rows("select attempt, outcome from attempts")) == {(1, "completed")}


def test_an_edited_file_changes_the_space_and_the_jobs(winnow):
    define(winnow, "params.x = [1, 2, 3, 4]\nlimits.jobs = 2")
    with winnow.gate():
        run = start(winnow, count=2)
        define(winnow, "params.x = [2, 4, 5, 6]\nlimits.jobs = 3")
        said = winnow("apply", "sweep.toml").stderr
        assert "- limits.jobs = 2\n  + limits.jobs = 3" in said and "2 trials running on" in said
        running(winnow, 3)
        assert winnow("apply", "sweep.toml").stderr == "nothing changes\n"
    assert "best: loss 2" in run.finish()  # Trial 1 has run to its end, but is outside the space.
    assert tried(winnow) == [1, 2, 4, 5, 6]
    assert_none_was_interrupted(winnow)
    assert winnow.column("select exit_code from runs") == [None, 0]
    assert "nothing to run" in winnow(*RUN).stderr


def test_flags_amend_what_is_running_and_add_up(winnow):
    define(winnow, "params.x = { min = 0.0, max = 1.0 }\nsearch.trials = 2")
    with winnow.gate():
        run = start(winnow, "-j", 1)
        winnow.write("sweep.toml", "not read again")
        winnow("apply", "--trials", 14)
        winnow("apply", "sweep.winnow", "-j", 4, "-p", "x=2.0..3.0")
        running(winnow, 4)
    run.finish()
    assert len(tried(winnow)) == 15 and min(tried(winnow)[1:]) >= 2
    assert most_at_once(winnow) == 4


def test_a_lower_budget_lets_the_running_trials_finish(winnow):
    define(winnow, "params.x = { min = 1, max = 50 }\nlimits.jobs = 3")
    with winnow.gate():
        run = start(winnow, count=3)
        winnow("apply", "--trials", 1)
    run.finish()
    assert tried(winnow) == [1, 2, 3]
    assert_none_was_interrupted(winnow)


def test_resources_and_the_nodes_size_change_for_the_next_trials(winnow):
    define(winnow, "params.x = { min = 1, max = 9 }", f"{WAIT}; echo loss $OMP_NUM_THREADS")
    with winnow.gate():
        run = start(winnow, "--cpus", 4, "--node-cpus", 8, count=2)
        winnow("apply", "--cpus", 3, "--node-cpus", 4)
        winnow.status_when(lambda status: status["nodes"][0]["total"]["cpus"] == 4)
        winnow("apply", "--node-cpus", 14)
        running(winnow, 4)
    run.finish()
    assert winnow.column("select objective from trials") == [4, 4] + [3] * 7


@pytest.mark.parametrize(
    "flags, words",
    [
        (("--set", "limits.job=2"), "unknown key 'job'"),
        (("--cpus", 4096), "4096"),
        (("--set", "env.A=1"), "'env' cannot change while the sweep runs"),
        (("--maximize", "loss"), "'objective.goal' cannot change"),
        (("--seed", 5), "'search.seed' cannot change"),
        (("--set", "metrics.step=epoch"), "'metrics' cannot change"),
        (("--set", "limits.grace=1h"), "'limits.grace' cannot change"),
        (("--node-gpus", 2), "the GPUs of 'local'"),
        (("--", "echo", "{x}"), "'command' cannot change"),
        (("broken.toml", "--dir", "sweep.winnow"), "broken.toml:2"),
        (("other/sweep.toml", "--dir", "sweep.winnow"), "its file must lie there too"),
        (("--fresh",), "has no flag '--fresh'"),
    ],
)
def test_a_bad_edit_is_refused_and_the_sweep_goes_on_as_it_was(winnow, flags, words):
    define(winnow, "params.x = [1, 2, 3]\nlimits.jobs = 1")
    winnow.write("broken.toml", "command = 'true'\nparams.x = [1,,]\n")
    winnow.write("other/sweep.toml", "command = 'true'\n")
    with winnow.gate():
        run = start(winnow)
        assert words in winnow("apply", "-p", "x=7", *flags, code=2).stderr
    run.finish()
    assert tried(winnow) == [1, 2, 3]
    assert winnow.column("select count(*) from runs") == [1]


def test_one_that_an_edit_left_out_is_not_retried_until_another_brings_it_back(winnow):
    script = f"{WAIT}; [ {{x}}{{@attempt}} != 11 ] && echo loss {{x}}"
    define(winnow, "params.x = [1, 2]\nlimits = { jobs = 1, retries = 1 }", script)
    with winnow.gate():
        run = start(winnow)
        winnow("apply", "-p", "x=2,3")
    run.finish()
    assert winnow.column("select state from trials") == ["cancelled", "completed", "completed"]
    winnow(*RUN)
    assert tried(winnow) == [1, 2, 3]


def test_retry_failed_and_a_new_time_limit_apply_at_once(winnow):
    script = f"[ {{x}}{{@attempt}} != 11 ] && {WAIT} && echo loss {{x}}"
    define(winnow, "params.x = [1, 2]\nlimits.jobs = 2", script)
    with winnow.gate():
        run = winnow.start(*RUN)
        run.expect("trial 1 failed")
        until(lambda: "1 failed will run again" in winnow("apply", "--retry-failed").stderr)
        running(winnow, 2)
        winnow("apply", "--time-limit", "1s")
        assert "the time limit of 1s is near" in run.finish(75)


def test_trials_that_are_retried_count_once_among_the_first_ten(winnow):
    define(winnow, "params.x = { min = 1, max = 6 }", f"[ {{x}} = 6 ] && {WAIT} && echo loss 6")
    with winnow.gate():
        run = winnow.start(*RUN, "--events", "-j", 6)
        until(lambda: run.text().count('"state":"failed"') == 5)
        winnow("apply", "--retry-failed")
        until(lambda: run.text().count('"state":"failed"') == 10)
    run.finish()


def test_each_new_leader_is_an_event_whether_an_edit_comes_between_or_makes_it(winnow):
    # With a handler, an end stays in doubt for a moment.
    script = f"trap exit TERM; echo loss {{x}}; sleep 0.1; [ {{x}} != 9 ] || {WAIT}"
    define(winnow, "params.x = [1, 2, 9]\nlimits.jobs = 1", script)

    def leaders():
        lines = [line for line in run.text().splitlines() if line.startswith('{"event":"best"')]
        return [json.loads(line)["objectives"]["loss"] for line in lines]

    with winnow.gate():
        run = winnow.start(*RUN, "--events", "-q")
        winnow.status_when(lambda status: status["counts"]["completed"] == 2)
        winnow("apply", "-j", 2)
        until(leaders)
        winnow("apply", "-p", "x=2,9")
    run.finish()
    assert leaders() == [1, 2]


def test_without_a_driver_or_its_answer_nothing_changes(winnow):
    define(winnow, "params.x = [1, 2]\nlimits.jobs = 1")
    with winnow.gate():
        run = start(winnow)
        winnow.signal_driver(signal.SIGSTOP)
        assert "so nothing has changed" in winnow("apply", "-p", "x=7", code=1).stderr
        winnow.signal_driver(signal.SIGCONT)
    run.finish()
    assert tried(winnow) == [1, 2]
    assert "this sweep is not running" in winnow("apply", "-j", 2, code=1).stderr


def test_an_added_configuration_runs_next_ranks_and_uses_no_budget(winnow):
    define(winnow, "params.x = { min = 1.0, max = 2.0 }\nsearch.trials = 12\nlimits.jobs = 1")
    with winnow.gate():
        run = start(winnow)
        assert "added trial 2, which runs next: x=0.25" in winnow("add", "x=0.25").stderr
        assert "nothing added, as trial 2 (queued)" in winnow("add", "x=2.5e-1").stderr
    run.finish()
    assert tried(winnow)[1] == 0.25 and len(tried(winnow)) == 13
    assert winnow("best", "--format", "args").stdout == "--x 0.25\n"
    assert winnow.column("select id from configs where is_added") == [2]
    assert "nothing to run" in winnow(*RUN).stderr


def test_one_that_is_added_to_a_finished_sweep_runs_with_its_repeats_at_the_next_run(winnow):
    define(winnow, "params = { x = [3, 4], data = 'toy', v = ['3.9', '3.10'] }\nsearch.repeats = 2")
    winnow(*RUN)
    assert "at the next winnow run" in winnow("add", "sweep.toml", "x=1", "v=3.10").stderr
    assert winnow.json("status", "--json")["counts"]["queued"] == 1
    winnow(*RUN)
    assert winnow.rows("select x, data, v from results where id > 8") == [(1, "toy", "3.10")] * 2

    def best():
        return winnow.json("best", "--format", "json")[0]["params"]["x"]

    winnow(*RUN, "-p", "x=3,5")
    assert best() == 1
    winnow(*RUN, "-p", "data=full")  # Its result on other data decides nothing.
    assert best() == 3


@pytest.mark.parametrize(
    "end", ["search.time = '1s'", "objective.target = 5"], ids=lambda text: text.split()[0]
)
def test_one_runs_even_if_the_time_is_spent_or_the_target_reached(winnow, end):
    rest = "objective.metric = 'loss'\nobjective.goal = 'min'\nlimits.jobs = 2\n"
    winnow.sweep("[ {x} != 2 ] || sleep 1000; echo loss {x}", f"{rest}params.x = [1, 2]\n{end}")
    winnow(*RUN)
    winnow("add", "x=0")
    winnow(*RUN)
    assert winnow.column("select state from trials") == ["completed", "queued", "completed"]
    assert "nothing to run" in winnow(*RUN).stderr


def test_an_edit_lets_it_run_on_after_the_search_is_over(winnow):
    objective = LOSS.replace(" }", ", target = 5 }")
    winnow.sweep(f"{WAIT}; echo loss {{x}}", objective + "params.x = [1]")
    winnow(*RUN)
    winnow("add", "x=0")
    with winnow.gate():
        run = start(winnow)
        winnow("apply", "-j", 3)
    run.finish()
    assert tried(winnow) == [1, 0]


def test_zipped_values_follow_or_are_each_held_to_their_own_list(winnow):
    define(winnow, "params = { x = [1, 2], m = ['a', 'b'], s = [10, 20] }\n"
                   "search.zip = [['m', 's']]")
    winnow(*RUN)
    assert "x=0 m=b s=20" in winnow("add", "x=0", "m=b").stderr
    winnow("add", "x=-1", "m=a", "s=20")
    winnow(*RUN)
    assert winnow("best", "--format", "args").stdout == "--x=-1 --m a --s 20\n"
    winnow(*RUN, "-p", "s=11,21")
    assert winnow("best", "--format", "args").stdout == "--x 1 --m a --s 11\n"


def test_one_that_the_space_has_left_counts_again(winnow):
    define(winnow, "params.x = [1, 2]")
    winnow(*RUN)
    winnow(*RUN, "-p", "x=2,3")
    assert "trial 1 has these values, and counts again" in winnow("add", "x=1").stderr
    assert winnow("best", "--format", "args").stdout == "--x 1\n"


@pytest.mark.parametrize(
    "words, message",
    [
        (["x=1", "y=2"], "give a value for opt too"),
        (["x=1", "opt=sgd"], "give a value for y too"),
        (["x=1", "opt=adam", "y=2"], "'y' is used only when"),
        (["x=1,2", "opt=adam"], "give one value"),
        (["x=1e-3x", "opt=adam"], "'x' takes numbers"),
        (["x=1", "op=adam"], "did you mean 'opt'?"),
        (["x=1", "x=2"], "given twice"),
        (["x=1", "opt"], "write NAME=VALUE"),
        ([], "give the values to add"),
    ],
)
def test_bad_values_are_refused(winnow, words, message):
    params = "x = [1, 2]\nopt = ['adam', 'sgd']\ny = { values = [1, 2], when = \"opt == 'sgd'\" }"
    define(winnow, f"[params]\n{params}")
    winnow(*RUN)
    assert message in winnow("add", *words, code=2).stderr
    assert winnow.column("select count(*) from trials") == [6]


@pytest.mark.parametrize("search", ["sampler = 'gp'", "sampler = 'tpe'", "trainings = 8"])
def test_models_take_values_outside_their_ranges(winnow, search):
    params = "params = { x = { min = 0.1, max = 1.0, log = true }, opt = ['a', 'b'] }\n"
    stop = "early_stop.type = 'auto'\nmetrics.step = 'epoch'\n"
    script = f"{WAIT}; for step in 1 2 3 4; do echo epoch $step loss {{x}}; done"
    define(winnow, f"{params}{stop}search.trials = 16\nsearch.{search}", script)
    with winnow.gate():
        run = start(winnow, "-j", 1)
        winnow("add", "x=0", "opt=other")
    run.finish()
    assert winnow("best", "--format", "args").stdout == "--x 0 --opt other\n"


def test_only_who_may_write_the_directory_can_steer(winnow):
    need(os.geteuid() == 0, "root, to be another user")
    define(winnow, "params.x = [1]")
    (winnow.folder / "sweep.winnow").mkdir(mode=0o755)
    # That user may read everything, and winnow has no umask that would keep it out.
    other = ("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups")
    other += ("--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search")
    other += ("--securebits=+no_setuid_fixup",)
    with winnow.gate():
        run = winnow.start(*RUN, under=("sh", "-c", 'umask 0; exec "$@"', "-"))
        running(winnow, 1)
        for command in (("apply", "-p", "x=2"), ("add", "x=2")):
            assert "Permission denied" in winnow(*command, under=other, code=3).stderr
    run.finish()
    assert tried(winnow) == [1]


def test_hosts_are_added_drained_and_added_again(winnow, ssh):
    def use(*hosts):
        winnow.write("pool.toml", ssh.pool("cpus = 1", hosts))
        return winnow("apply", "--pool", "pool.toml").stderr

    def nodes():
        return {node["name"]: node["state"] for node in winnow.json("status", "--json")["nodes"]}

    define(winnow, "params.x = [1, 2, 3, 4]", "flock -s /run/fixture/{x} true; echo loss {x}")
    gates = [winnow.gate(ssh.files / str(x)) for x in (1, 2, 3, 4)]
    run = start(winnow, "--node-cpus", 1)
    assert '+ pool.hosts = ["node1"]' in use("node1")
    running(winnow, 2)
    assert "pass --pool again" in winnow("apply", "sweep.toml", code=2).stderr
    use("node2")
    running(winnow, 3)
    until(lambda: nodes() == {"local": "draining", "node1": "draining", "node2": "ready"})
    gates[0].close()
    gates[1].close()
    until(lambda: nodes() == {"node2": "ready"} and not ssh.agents_on("node1"))
    use("node1", "node2")
    running(winnow, 2)
    gates[2].close()
    gates[3].close()
    assert "node1 is drained" in run.finish()
    assert winnow.column("select node from trials") == ["local", "node1", "node2", "node1"]
    assert_none_was_interrupted(winnow)


def test_a_slurm_pool_grows_and_shrinks(winnow, slurm):
    define(winnow, "params.x = { min = 1, max = 24 }\n" + slurm.pool("cpus = 4\nmax_nodes = 1"))
    text = (winnow.folder / "sweep.toml").read_text().replace("~", str(winnow.outside))
    winnow.write("sweep.toml", text)
    with winnow.gate():
        run = start(winnow, count=4)
        for most, count in ((2, 8), (1, 8)):
            winnow.write("sweep.toml", text.replace("max_nodes = 1", f"max_nodes = {most}"))
            winnow("apply", "sweep.toml")
            running(winnow, count)
    run.finish()
    assert winnow.column("select count(distinct node) from trials where id > 8") == [1]
    assert_none_was_interrupted(winnow)
