"""A fork is a trial like any other, and its server can die."""

import os
import signal

import pytest

from functions import RUN, define, imports, losses
from harness import is_alive, kill, kill_together, need, until

# Notes its own pid and its parent's, and a process that tries to get away.
LINGERING = """
import subprocess

def objective(params):
    stray = subprocess.check_output("setsid sleep 1000 >&- 2>&- & echo $!", shell=True)
    note("running", f"{os.getpid()} {os.getppid()} {int(stray)}")
    wait()
    return params["x"]
"""


def running(winnow, count):
    until(lambda: len(winnow.lines("running")) >= count, "running trials")
    return [list(map(int, line.split())) for line in winnow.lines("running")]


def outcomes(winnow):
    return winnow.column("select outcome from attempts order by trial_id, attempt")


def test_what_a_trial_leaves_is_gone_before_the_next_starts(winnow):
    define(winnow, LINGERING + "\nos.system('sleep 1000 &')", "params.x = [1, 2]")
    winnow.write("gate", "")
    with winnow.gate() as gate:
        run = winnow.start(*RUN, "-j1")
        [[_, _, stray]] = running(winnow, 1)
        gate.close()
        running(winnow, 2)
        assert not is_alive(stray)
    run.finish()
    assert not winnow.processes()


def test_limits_and_accounting(winnow):
    define(
        winnow,
        """
        shared = b"x" * (300 << 20)

        def objective(params):
            own = b"y" * (params["x"] << 20)
            assert b"y" not in shared
            while params["x"] == 1 and time.process_time() < 1:
                pass
            if params["x"] in (2, 200):
                signal.pause()
            return time.process_time()
        """,
        "params.x = [1, 50, 200]\nresources = { memory = '100MiB', enforce_memory = true }",
    )
    winnow(*RUN, "-j1")
    winnow(*RUN, "-p", "x=2", "--set", "limits.trial_time=1s", code=1)
    assert winnow.column("select reason from trials order by id") == [
        None,
        None,
        "memory",
        "timeout",
    ]
    first, second = winnow.rows(
        "select cpu_s, max_rss_bytes >> 20 from attempts where trial_id < 3"
    )
    assert first[0] >= 1 > second[0] - losses(winnow)[1] >= 0
    assert first[1] < 50 <= second[1] < 100


def test_each_fork_is_pinned_and_has_the_threads_and_devices_of_its_import(winnow):
    need(len(os.sched_getaffinity(0)) >= 2, "two CPUs")
    define(
        winnow,
        """
        NAMES = ("OMP_NUM_THREADS", "CUDA_VISIBLE_DEVICES", "XLA_FLAGS")
        AT_IMPORT = [os.environ[name] for name in NAMES]

        def objective(params):
            cpus = ",".join(map(str, sorted(os.sched_getaffinity(0))))
            assert cpus == os.environ["WINNOW_CPUS"] and len(cpus.split(",")) == params["n"]
            note("running", " ".join(AT_IMPORT))
            wait()
            return 1
        """,
        """params = { n = [1, 2], x = [1, 2, 3] }
env.XLA_FLAGS = "1{n}"
resources = { cpus = 1, gpus = 1, override = [{ when = "n == 2", cpus = 2 }] }""",
    )
    with winnow.gate():
        run = winnow.start(*RUN, "--node-gpus", 2, "--node-cpus", 2)
        assert sorted(running(winnow, 2)) == [[1, 0, 11], [1, 1, 11]]
    run.finish()
    seen = winnow.rows("select n, gpus from results join attempts on id = trial_id")
    assert sorted(running(winnow, 6)) == sorted([n, int(gpus[1]), 10 + n] for n, gpus in seen)
    assert imports(winnow) == len(set(seen))


def test_servers_that_are_out_of_use_do_not_pile_up(winnow):
    source = """
    def objective(params):
        servers = open(HERE + "/imports").read().split()
        while any(os.path.exists(f"/proc/{pid}") for pid in servers[:-5]):
            time.sleep(0.01)
        return int(os.environ["TF_LEVEL"])
    """
    define(winnow, source, "params.x = [1, 2, 3, 4, 5, 6, 7]\nenv.TF_LEVEL = '{x}'")
    winnow(*RUN, "-j1")
    assert losses(winnow) == [1, 2, 3, 4, 5, 6, 7] and imports(winnow) == 7


def test_a_generator_is_stopped_early(winnow):
    source = """
    def objective(params):
        yield params["x"]
        if params["x"] > 1:
            signal.pause()
    """
    define(winnow, source, "params.x = [1, 9]\nearly_stop.type = 'asha'")
    winnow(*RUN, "-j1")
    assert outcomes(winnow) == ["completed", "pruned"]


def test_an_interrupted_fork_saves_its_checkpoint_and_resumes(winnow):
    define(
        winnow,
        """
        def save(*_):
            note("saved", os.getpid())
            open(os.environ["WINNOW_DIR"] + "/checkpoint", "w").close()
            sys.exit(0)

        signal.signal(signal.SIGTERM, save)

        def objective(params):
            if not os.listdir(os.environ["WINNOW_DIR"]):
                note("running", os.getpid())
                time.sleep(1000)
            return int(os.environ["WINNOW_ATTEMPT"])
        """,
        "params.x = [1]",
    )
    run = winnow.start(*RUN)
    running(winnow, 1)
    for role in ("driver", "agent", "keeper", "trial"):  # as a CI runner does
        for pid in winnow.pids(role):
            kill(pid, signal=signal.SIGTERM)
    run.finish(143)
    assert set(winnow.lines("saved")) == set(winnow.lines("running"))
    winnow(*RUN)
    assert outcomes(winnow) == ["interrupted", "completed"] and losses(winnow) == [2]


@pytest.mark.parametrize("victim", ["server", "forker"])
def test_no_trial_suffers_from_a_dead_server(winnow, victim):
    define(winnow, LINGERING, "params.x = [1, 2, 3, 4]")
    with winnow.gate():
        run = winnow.start(*RUN, "-j1")
        [[trial, forker, _]] = running(winnow, 1)
        pid = forker if victim == "forker" else int(winnow.lines("imports")[0])
        kill(pid)
        until(lambda: not os.path.exists(f"/proc/{pid}"))
        assert is_alive(trial)
    said = run.finish()
    assert outcomes(winnow) == ["completed"] * 4
    assert imports(winnow) == (2 if victim == "server" else 1)
    assert ("is imported again, as Python was killed by SIGKILL" in said) == (victim == "server")
    assert not winnow.processes()


def test_a_trial_whose_keeper_dies_is_killed_and_runs_again(winnow):
    define(winnow, LINGERING, "params.x = [1]")
    with winnow.gate():
        run = winnow.start(*RUN)
        [first] = running(winnow, 1)
        kill(*winnow.pids("keeper"))
        running(winnow, 2)
        assert not any(map(is_alive, first))
    run.finish()
    assert outcomes(winnow) == ["lost", "completed"] and imports(winnow) == 1


@pytest.mark.parametrize("roles", ["driver", "driver agent", "driver agent keeper"])
def test_a_killed_run_leaves_no_second_copy(winnow, roles):
    define(winnow, LINGERING, "params.x = [1]")
    with winnow.gate():
        run = winnow.start(*RUN)
        [first] = running(winnow, 1)
        kill_together(winnow.pids(*roles.split()))
        until(lambda: not is_alive(first[0]) and not is_alive(int(winnow.lines("imports")[0])))
        run = winnow.start(*RUN)
        running(winnow, 2)
        assert not any(map(is_alive, first))
    run.finish()
    assert losses(winnow) == [1]


def test_an_import_is_explained_and_costs_no_trial_its_time(winnow):
    define(winnow, "wait()\nprint('loaded')\ndef objective(params): return 1")
    with winnow.gate():
        run = winnow.start(*RUN, "--set", "limits.trial_time=2s")
        run.expect("waiting: Python is importing the function on local")
        status = winnow.json("status", "--json")
        assert [wait["reason"] for wait in status["waiting"]] == ["import"]
        run.send_signal(signal.SIGINT)
        run.finish(130)
        assert winnow.column("select count(*) from trials") == [0] and not winnow.processes()
        run = winnow.start(*RUN, "--set", "limits.trial_time=2s")
        run.expect("waiting: Python is importing")
    run.finish()
    assert losses(winnow) == [1, 1, 1]
    assert (winnow.folder / "sweep.winnow/winnow.log").read_text().count("| loaded") == 1


def test_trials_do_not_disturb_what_the_import_left_open(winnow):
    define(
        winnow,
        """
        import atexit, tempfile, threading

        scratch = tempfile.TemporaryDirectory(dir=HERE, prefix="scratch")
        data = open("data", "rb", buffering=0)
        data.read(1)
        results = open("results", "w")
        results.write("header\\n")
        atexit.register(note, "exits", "import")

        def objective(params):
            os.stat(scratch.name)
            results.write(f"{params['x']}\\n")
            atexit.register(note, "exits", "trial")
            sys.unclosed = open("unclosed", "a")
            sys.unclosed.write("line\\n")
            threading.Timer(0.05, note, ["exits", "thread"]).start()
            return int(data.read(1))
        """,
    )
    winnow.write("data", "12345")
    winnow(*RUN, "-j1", "--set=workdir=.")
    assert losses(winnow) == [2, 2, 2]
    assert winnow.lines("results") == ["header", "1", "2", "3"]
    assert winnow.lines("unclosed") == ["line"] * 3
    assert winnow.lines("exits") == ["thread", "trial"] * 3 + ["import"]
    assert not list(winnow.folder.glob("scratch*"))


def test_a_run_ends_only_after_the_imports_slow_clean_up(winnow):
    source = """
    import atexit
    atexit.register(lambda: (time.sleep(0.5), note("exits", "import")))
    def objective(params): return 1
    """
    define(winnow, source, "params.x = [1]")
    winnow(*RUN)
    assert winnow.lines("exits") == ["import"] and not winnow.processes()


def test_each_worker_has_its_rank(winnow):
    source = "def objective(params): note('ranks', os.environ['RANK']); return 1"
    define(winnow, source, "params.x = [1]\nresources = { workers = 2, cpus = 0.5 }")
    winnow(*RUN)
    assert sorted(winnow.lines("ranks")) == ["0", "1"] and imports(winnow) == 1


@pytest.mark.parametrize("kind", ["ssh", "slurm"])
def test_on_remote_nodes(winnow, request, kind):
    engine = request.getfixturevalue(kind)
    source = """
    IMPORTER = os.getpid()

    def objective(params):
        note(os.environ["WINNOW_DIR"] + "/checkpoint")
        return {"loss": params["x"], "forked": os.getpid() != IMPORTER}
    """
    define(winnow, source, "params.x = [1, 2, 3, 4]\nresources.cpus = 1")
    size = "" if kind == "ssh" else f"{engine.size}\nmax_nodes = 2"
    winnow.write("pool.toml", engine.pool(f"{size}\nsync = true"))
    winnow(*RUN, "--pool", "pool.toml")
    assert winnow.rows("select loss, forked from results order by x") == [
        (x, 1) for x in (1, 2, 3, 4)
    ]
    assert len(list(winnow.folder.glob("sweep.winnow/trials/*/checkpoint"))) == 4
    assert not engine.held()


def test_a_host_that_cannot_import_is_set_aside_unless_all_are_like_it(winnow, ssh):
    source = """
    assert os.uname().nodename in os.environ["GOOD"], "a package is missing"

    def objective(params):
        return 1
    """
    define(winnow, source)
    winnow.write("pool.toml", ssh.pool("cpus = 1\nsync = true"))
    said = winnow(*RUN, "--pool", "pool.toml", "--set", "env.GOOD=none", code=2).stderr
    assert said.count("AssertionError: a package is missing") == 1
    assert winnow.column("select count(*) from trials") == [0]
    run = winnow.start(*RUN, "--pool", "pool.toml", "--set", "env.GOOD=node2", "-p", "x=1..500")
    assert "set aside node1: cannot import train.py:objective on node1:" in run.finish()
    assert winnow.rows("select distinct node, outcome from attempts") == [("node2", "completed")]
