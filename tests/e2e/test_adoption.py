"""Trials on ssh hosts outlive their driver, and the next connection adopts them."""

import collections
import random
import signal
import time

import pytest

from harness import PATIENCE, PYTHON, is_alive, kill, stat_of, until

RUN = ("run", "sweep.toml")
STEPS = list(range(1, 7))
# It has no checkpoint. It reports three steps, two more past the gate "middle", and one past "end".
TRIAL = """
say() { echo "epoch $1 loss $(( {x} * 100 + $1 ))"; echo $1 >> steps; }
say 1; say 2; say 3; flock -s /run/fixture/middle true
say 4; say 5; touch /run/fixture/passed-{x}; flock -s /run/fixture/end true
say 6; touch /run/fixture/ended-{x}
"""
SWEEP = """objective = { metric = 'loss', goal = 'min' }
metrics.step = 'epoch'
limits.grace = '1s'
"""


@pytest.fixture
def gates(winnow, ssh):
    files = [winnow.gate(ssh.files / name) for name in ("middle", "end")]
    yield files
    for file in files:
        file.close()


def define(winnow, ssh, pool="node_timeout = '2s'", more="", hosts=("node1",), trials=2):
    winnow.sweep(
        TRIAL,
        f"{SWEEP}params.x = {list(range(1, trials + 1))}\n{more}\n"
        + ssh.pool(f"cpus = 2\nsync = true\n{pool}", hosts),
    )


def start(winnow, *flags, directory="sweep.winnow", trials=2):
    run = winnow.start(*RUN, *flags)
    count = "select count(*) from metrics"
    winnow.status_when(lambda _: winnow.column(count, directory) == [3 * trials], directory)
    return run


def waiting(ssh):
    return ssh.find(lambda line, entry: line.startswith("flock -s /run/fixture/"))


def suspended(ssh):
    return [pid for pid in waiting(ssh) if is_alive(pid) and stat_of(pid)[0] == "T"]


def wake_driver(run):
    until(lambda: stat_of(run.pid)[0] == "T")  # nsenter stops with its child, and wakes it in turn.
    run.send_signal(signal.SIGCONT)


def kill_driver(winnow, run):
    winnow.signal_driver()
    run.wait(PATIENCE)


def assert_whole_in_one_attempt(winnow, directory="sweep.winnow"):
    attempts = winnow.rows("select attempt, outcome from attempts", directory)
    assert set(attempts) == {(1, "completed")}
    for trial, x in winnow.rows("select id, x from results", directory):
        points = f"select step, value from metrics where trial_id = {trial} order by step"
        assert winnow.rows(points, directory) == [(step, 100 * x + step) for step in STEPS]
        log = winnow.lines(f"{directory}/logs/{trial}-1.log")
        assert log == [f"epoch {step} loss {100 * x + step}" for step in STEPS]
        assert winnow.lines(f"{directory}/trials/{trial}/steps") == list(map(str, STEPS))
    assert winnow.column("select sum(losses) from _trial", directory) == [0]


def assert_nothing_is_left(ssh, host="node1"):
    until(lambda: not ssh.agents() and not waiting(ssh), "the node's processes to end")
    assert [path.suffix for path in ssh.files_of(host).glob("tmp/winnow-*/*")] == [".lock"]


def test_a_driver_that_is_suspended_past_the_timeout_adopts_them_when_it_wakes(winnow, ssh, gates):
    define(winnow, ssh, more="limits.trial_time = '1h'")
    run = start(winnow)
    winnow.signal_driver(signal.SIGSTOP)
    until(lambda: len(suspended(ssh)) == 2)
    for gate in gates:
        gate.close()
    wake_driver(run)
    assert "adopted 2 trials that node1 had kept" in run.finish()
    assert_whole_in_one_attempt(winnow)
    assert_nothing_is_left(ssh)


@pytest.mark.parametrize("is_shared", [False, True])
def test_the_next_run_adopts_those_of_a_killed_driver(winnow, ssh, gates, is_shared):
    define(winnow, ssh, "node_timeout = '4s'")
    flags = ("--dir", "/run/fixture/s.winnow") if is_shared else ()
    directory = "/run/fixture/s.winnow" if is_shared else "sweep.winnow"
    run = winnow.start(*RUN, *flags)
    until(lambda: len(waiting(ssh)) == 2)
    kill_driver(winnow, run)
    gates[0].close()
    until(lambda: len(list(ssh.files.glob("passed-*"))) == 2 and len(suspended(ssh)) == 2)
    assert "the next run adopts them" in winnow("status", directory).stdout
    winnow.write("README.md", "An edit that no trial reads makes another version of the code.")
    gates[1].close()
    winnow(*RUN, *flags, "-p", "x=1..3")
    if is_shared:
        winnow.shell(f"cp -r {ssh.files}/s.winnow sweep.winnow")
    assert_whole_in_one_attempt(winnow)
    assert winnow.column("select count(distinct code_version) from trials") == [2]
    assert_nothing_is_left(ssh)


def test_a_partition_that_heals_costs_nothing(winnow, ssh, gates):
    define(winnow, ssh)
    run = start(winnow)
    ssh.partition("node1")
    gates[0].close()
    run.expect("lost node1, and with it 2 running trials")
    winnow.status_when(lambda status: status["counts"]["queued"] == 2)
    assert len(suspended(ssh)) == 2
    ssh.heal()
    gates[1].close()
    run.finish()
    assert_whole_in_one_attempt(winnow)


def test_a_frozen_agent_is_woken_and_hands_them_over(winnow, ssh, gates):
    define(winnow, ssh)
    run = start(winnow)
    kill(*ssh.agents_on("node1"), signal=signal.SIGSTOP)
    run.expect("adopted 2 trials")
    for gate in gates:
        gate.close()
    run.finish()
    assert_whole_in_one_attempt(winnow)


def test_with_a_long_timeout_they_finish_meanwhile(winnow, ssh, gates):
    define(winnow, ssh, "node_timeout = '8h'")
    kill_driver(winnow, start(winnow))
    for gate in gates:
        gate.close()
    until(lambda: len(list(ssh.files.glob("ended-*"))) == 2)
    winnow(*RUN)
    assert_whole_in_one_attempt(winnow)
    assert_nothing_is_left(ssh)


def test_time_spent_suspended_does_not_count(winnow, ssh, gates):
    define(winnow, ssh, "node_timeout = '1s'", "limits.trial_time = '10s'")
    run = start(winnow)
    started = time.monotonic()
    kill_driver(winnow, run)
    until(lambda: len(suspended(ssh)) == 2 and time.monotonic() > started + 11)
    for gate in gates:
        gate.close()
    winnow(*RUN)
    assert_whole_in_one_attempt(winnow)
    assert winnow.column("select max(duration_s) < 10 from trials") == [1]


def test_one_that_was_started_elsewhere_is_killed_and_never_goes_on(winnow, ssh):
    winnow.sweep(
        "flock -s /run/fixture/gate true; echo {@attempt} >> /run/fixture/went-on",
        "limits.grace = '0s'\n" + ssh.pool("node_timeout = '2s'"),
    )
    with winnow.gate(ssh.files / "gate"):
        run = winnow.start(*RUN)
        [first] = until(lambda: waiting(ssh))
        [node] = winnow.column("select node from trials")
        ssh.partition(node)
        until(lambda: len(waiting(ssh)) == 2)
        assert suspended(ssh) == [first]
        ssh.heal()
        until(lambda: not is_alive(first))
    run.finish()
    assert (ssh.files / "went-on").read_text() == "2\n"
    assert winnow.column("select outcome from attempts") == ["lost", "completed"]


def test_after_its_hold_the_node_kills_them_and_cleans_up(winnow, ssh, gates):
    define(winnow, ssh, "node_timeout = '1s'\nhold = '2s'")
    kill_driver(winnow, start(winnow))
    until(lambda: suspended(ssh))
    assert_nothing_is_left(ssh)
    for gate in gates:
        gate.close()
    winnow(*RUN)
    assert winnow.column("select attempts from trials where state = 'completed'") == [2, 2]


@pytest.mark.parametrize("timeout", ["1s", "8h"])
@pytest.mark.parametrize("command", [("stop",), (*RUN, "--fresh", "--", "true")],
                         ids=["stop", "fresh"])
def test_stop_and_fresh_end_them_at_once(winnow, ssh, gates, timeout, command):
    define(winnow, ssh, f"node_timeout = '{timeout}'")
    kill_driver(winnow, start(winnow))
    until(lambda: timeout == "8h" or len(suspended(ssh)) == 2)
    winnow(*command, code=None)
    assert waiting(ssh) == []
    assert_nothing_is_left(ssh)
    assert not (winnow.folder / "sweep.winnow/driver.nodes").exists()


@pytest.mark.parametrize("is_agent_killed", [False, True])
def test_fresh_waits_for_their_grace_period_but_not_for_a_long_lease(winnow, ssh, is_agent_killed):
    pool = ssh.pool("node_timeout = '8h'", ["node1"])
    winnow.sweep("trap '' TERM; sleep 1000", f"limits.grace = '7s'\n{pool}")
    run = winnow.start(*RUN)
    until(ssh.trials)
    kill_driver(winnow, run)
    if is_agent_killed:
        kill(*ssh.agents_on("node1"))
    winnow(*RUN, "--fresh", "--", "true")
    assert ssh.trials() == []


def test_adopting_one_again_and_again_frees_none_of_a_host_that_is_away(winnow, ssh):
    pool = ssh.pool("cpus = 1\nnode_timeout = '8h'")
    winnow.sweep("flock -s /run/fixture/{x} true", f"params.x = [1, 2]\n{pool}")
    with winnow.gate(ssh.files / "1") as one, winnow.gate(ssh.files / "2") as two:
        run = winnow.start(*RUN)
        until(lambda: len(waiting(ssh)) == 2)
        kill_driver(winnow, run)
        gates = dict(zip(winnow.column("select node from trials"), (one, two)))
        ssh.partition("node2")
        run = winnow.start(*RUN)
        for adoptions in (1, 2, 3):
            until(lambda: run.text().count("adopted 1 trial") == adoptions)
            if adoptions < 3:
                kill(*ssh.connections("node1"))
        gates["node1"].close()
        winnow.status_when(lambda status: status["counts"]["completed"] == 1)
        assert winnow.column("select count(*) from attempts") == [2]
        ssh.heal()
    run.finish()
    assert winnow.column("select outcome from attempts") == ["completed"] * 2


def test_a_copy_of_the_directory_cannot_end_them(winnow, ssh, gates):
    define(winnow, ssh)
    kill_driver(winnow, start(winnow))
    winnow.shell("cp -r sweep.winnow copy.winnow")
    assert "ending" not in winnow("stop", "copy.winnow").stderr
    assert len(waiting(ssh)) == 2


@pytest.mark.parametrize(
    "flags",
    [
        ("--set", "env.A=1", "--accept-changes", "keep"),
        ("--set", "pool.setup=export A=1"),
        ("--set", "pool.hold=0s"),
        ("--set", "pool.setup=export TMPDIR=$(mktemp -d)"),
    ],
    ids=lambda flags: flags[1],
)
def test_those_that_ran_another_way_are_not_adopted(winnow, ssh, gates, flags):
    define(winnow, ssh, trials=1)
    winnow.write("sweep.toml", "\n".join(winnow.lines("sweep.toml")).replace("[[pool]]", "[pool]"))
    kill_driver(winnow, start(winnow, trials=1))
    until(lambda: suspended(ssh))
    for gate in gates:
        gate.close()
    winnow(*RUN, *flags)
    assert winnow.column("select outcome from attempts") == ["lost", "completed"]
    until(lambda: not ssh.agents() and not waiting(ssh))


def test_one_that_read_a_file_which_has_changed_since_runs_again(winnow, ssh):
    winnow.write("train.sh", "flock -s /run/fixture/gate true; echo loss 1")
    winnow.sweep("sh -c '. ./train.sh'", SWEEP + ssh.pool("sync = true", ["node1"]))
    with winnow.gate(ssh.files / "gate"):
        run = winnow.start(*RUN)
        until(lambda: waiting(ssh))
        kill_driver(winnow, run)
    winnow.write("train.sh", "echo loss 2")
    winnow(*RUN)
    assert winnow.rows("select objective, attempts from trials") == [(2, 2)]


def test_forked_functions_and_workers_on_one_host_are_adopted(winnow, ssh):
    winnow.write(
        "tune.py",
        """import os
def objective(params):
    os.system("flock -s /run/fixture/gate true")
    return params["x"]
""",
    )
    winnow.write(
        "sweep.toml",
        f"function = 'tune.py:objective'\npython = '{PYTHON}'\nresources.workers = 2\n"
        "objective = { metric = 'loss', goal = 'min' }\nparams.x = [1, 2, 3]\n"
        + ssh.pool("sync = true\ncpus = 2\nnode_timeout = '2s'", ["node1"]),
    )
    with winnow.gate(ssh.files / "gate"):
        run = winnow.start(*RUN)
        until(lambda: len(waiting(ssh)) == 2)
        kill_driver(winnow, run)
        until(lambda: len(suspended(ssh)) == 2)
    winnow(*RUN)
    assert winnow.rows("select objective, attempts from trials") == [(1, 1), (2, 1), (3, 1)]
    assert winnow.column("select outcome from workers") == ["completed"] * 6
    assert_nothing_is_left(ssh)


def test_many_reports_and_a_log_past_its_limit_are_replayed(winnow, ssh):
    winnow.sweep(
        "seq 50000 | sed 's/.*/winnow: step=& loss=&/'; flock -s /run/fixture/gate true; echo last",
        SWEEP + "limits.log_size = '100kB'\n" + ssh.pool("node_timeout = '8h'", ["node1"]),
    )
    with winnow.gate(ssh.files / "gate"):
        run = winnow.start(*RUN)
        until(lambda: waiting(ssh))
        kill_driver(winnow, run)
    winnow(*RUN)
    counts = "select count(*), count(distinct step), max(attempt) from metrics where name = 'loss'"
    assert winnow.rows(counts) == [(50000, 50000, 1)]
    log = winnow("logs", "-t", 1).stdout
    assert len(log) <= 100_000 and log.endswith("loss=50000\nlast\n")


class Faults:
    """Does things to a sweep on three hosts, and undoes them after a while."""

    def __init__(self, winnow, ssh, chance):
        self.winnow, self.ssh, self.chance = winnow, ssh, chance
        self.added = []
        self.write()
        self.run = winnow.start(*RUN)

    def write(self, budget=100_000):
        hosts = self.chance.sample(["node1", "node2", "node3"], self.chance.randint(1, 3))
        self.winnow.sweep(
            "for step in $(seq 20); do echo {@id} {@attempt} >> /run/fixture/alive; "
            "echo epoch $step loss $step; sleep 0.1; done; echo {x} > saved",
            f"{SWEEP}limits.jobs = {self.chance.randint(2, 6)}\nsearch.trials = {budget}\n"
            f"params.x = {{ min = 1, max = {self.chance.randint(100_000, 200_000)} }}\n"
            "search.sampler = 'grid'\n"
            + self.ssh.pool("cpus = 2\nsync = true\nnode_timeout = '1s'\nhold = '8s'", hosts),
        )

    def pause(self, longest):
        time.sleep(self.chance.random() * longest)

    def kill_driver(self):
        kill(*self.winnow.pids("driver"))
        self.run.wait(PATIENCE)
        self.pause(2)
        self.run = self.winnow.start(*RUN)

    def suspend_driver(self):
        self.winnow.signal_driver(signal.SIGSTOP)
        self.pause(3)
        wake_driver(self.run)

    def partition(self):
        self.ssh.partition(f"node{self.chance.randint(1, 3)}")
        self.pause(5)
        self.ssh.heal()

    def kill_some(self, pids):
        if pids:
            kill(self.chance.choice(pids))

    def kill_connection(self):
        self.kill_some(self.ssh.connections())

    def kill_agent_or_keeper(self):
        self.kill_some(self.ssh.agents())

    def apply(self):
        self.write()
        self.winnow("apply", "sweep.toml")

    def add(self):
        self.added.append(-len(self.added))
        self.winnow("add", f"x={self.added[-1]}")


def test_faults_and_edits_at_random_moments(winnow, ssh, request):
    chance = random.Random(request.config.getoption("--kill-seed"))
    faults = Faults(winnow, ssh, chance)
    names = "kill_driver suspend_driver partition kill_connection kill_agent_or_keeper apply add"
    for name in chance.choices(names.split(), k=request.config.getoption("--kills")):
        winnow.status_when(lambda status: status["alive"] or faults.run.poll() is not None)
        faults.pause(1)
        assert faults.run.poll() is None, faults.run.text()
        getattr(faults, name)()
    winnow.status_when(lambda status: status["alive"])
    faults.write(budget=1)
    winnow("apply", "sweep.toml", code=None)
    winnow("wait", code=None)
    winnow(*RUN, "--retry-failed")  # A trial fails the fourth time that it is lost.

    results = winnow.rows("select id, x, t.state, attempts from results join trials t using (id)")
    values = sorted(x for _, x, _, _ in results)
    assert values == list(range(1 - len(faults.added), values[-1] + 1))
    for trial, x, state, attempts in results:
        assert state == "completed"
        steps = winnow.column(f"select step from metrics where trial_id = {trial} order by step")
        assert steps == list(range(1, 21)), trial
        assert len(winnow.lines(f"sweep.winnow/logs/{trial}-{attempts}.log")) == 20, trial
        assert winnow.lines(f"sweep.winnow/trials/{trial}/saved") == [str(x)]
    signs_of_life = collections.defaultdict(list)
    for line in (ssh.files / "alive").read_text().splitlines():
        trial, attempt = map(int, line.split())
        signs_of_life[trial].append(attempt)
    for trial, attempts in signs_of_life.items():
        assert attempts == sorted(attempts), f"an old copy of trial {trial} ran beside a new one"
    until(lambda: not ssh.agents() and not ssh.find(lambda line, entry: "fixture/alive" in line))
    print(len(results), "trials;", winnow.column("select count(*) from attempts"), "attempts")
