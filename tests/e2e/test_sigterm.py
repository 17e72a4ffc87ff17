"""Who gets SIGTERM, and when: launchers, data loaders, saves, whole jobs and stuck keepers."""

import signal

import pytest

from harness import CACHE, PYTHON, WAIT, is_alive, kill, need, stat_of, until

pytestmark = pytest.mark.in_place

UV = CACHE / "uv/bin/uv"
ASHA = ["--minimize", "loss", "--set", "early_stop.type=asha"]

# Saves after the step in which it is told to stop, for which it needs its loader's workers.
TRAIN = """
import os, signal, time, torch
got = []
signal.signal(signal.SIGTERM, lambda *_: got.append(1))
batches = iter(torch.utils.data.DataLoader(range(10**9), num_workers=2))
next(batches)
open("up", "w").close()
while not got:
    next(batches)
for _ in range(30):
    next(batches)
    time.sleep(0.02)
print("saving", flush=True)
open("saved", "w").write(str(len(got)))
"""
TORCHRUN = f"{PYTHON} -m torch.distributed.run --redirects=0:1 --tee=0:1 --log_dir=logs"


@pytest.mark.parametrize(
    "command",
    [
        f"exec {PYTHON} train.py",
        f"{PYTHON} train.py; touch went_on",
        f"{PYTHON} train.py 2>&1 | tee out",
        f"trap 'kill $!; wait' TERM; {PYTHON} train.py & wait",
        f"timeout 1000 {PYTHON} train.py",
        f"{UV} run --offline --no-project --python {PYTHON} train.py",
        f"{TORCHRUN} train.py",
        f"exec {UV} run --offline --no-project --python {PYTHON} {TORCHRUN} train.py",
    ],
    ids=["bare", "sh", "tee", "trap", "timeout", "uv", "torchrun", "uv-torchrun"],
)
def test_the_training_process_gets_one_sigterm_and_keeps_its_loader(winnow, command):
    need(UV.exists() or str(UV) not in command, "uv, which packaging/dev test installs")
    winnow.write("train.py", TRAIN)
    run = winnow.start("run", "--set", "limits.grace=1m", "--", command)
    until(lambda: run.poll() is not None or (winnow.folder / "up").exists())
    run.terminate()
    run.finish(143)
    assert winnow.lines("saved") == ["1"], winnow("logs", "-t", 1).stdout
    assert not (winnow.folder / "went_on").exists()
    assert winnow.column("select signal from attempts") != [9]
    until(lambda: not winnow.processes())


def test_torchrun_trials_run_side_by_side(winnow):
    winnow.write(
        "train.py",
        "import os\nprint(os.environ['MASTER_PORT'], file=open('ports', 'a'), flush=True)\n"
        f"os.system('{WAIT}')",
    )
    with winnow.gate():
        run = winnow.start("run", "-j2", "-px=1,2", "--", f"{TORCHRUN} train.py {{x}}")
        until(lambda: len(set(winnow.lines("ports"))) == 2 or "failed" in run.text())
    assert "2 completed" in run.finish()


def test_what_a_dead_parent_leaves_gets_its_sigterm_and_then_sigkill(winnow):
    winnow.write(
        "parent.py",
        "import subprocess\nsubprocess.run(['sh', '-c', "
        "'trap \"echo >> terms\" TERM; echo >> up; while :; do sleep 1; done'])",
    )
    run = winnow.start("run", "--set", "limits.grace=2s", "--", PYTHON, "parent.py")
    until(lambda: winnow.lines("up"))
    run.terminate()
    run.finish(143)
    assert len(winnow.lines("terms")) == 1
    until(lambda: not winnow.processes())


# The first trial sets the bar. The second is pruned by its first report.
def prune_second(winnow, program):
    winnow.write("train.py", f"import os, sys, time\nloss = f'loss: {{sys.argv[1]}}\\n'\n{program}")
    return winnow.start("run", "-j1", "-px=1,2", *ASHA, "--", PYTHON, "train.py", "{x}")


def test_early_stopping_waits_for_a_save_of_several_files(winnow):
    program = f"""if sys.argv[1] == "1": sys.exit(print(loss))
with open("model", "w") as model:
    os.write(1, loss.encode())
    os.system("{WAIT}")
    model.write("weights")
with open("optimizer", "w") as optimizer:
    os.system("flock -s second true")
    optimizer.write("moments")
time.sleep(1000)"""
    with winnow.gate("second"):
        with winnow.gate():
            run = prune_second(winnow, program)
            winnow.status_when(lambda status: status["counts"]["pruned"] == 1)
        until((winnow.folder / "optimizer").exists)
    run.finish()
    assert winnow.lines("model") + winnow.lines("optimizer") == ["weights", "moments"]


@pytest.mark.parametrize("mode", ["w", "a"])
def test_a_log_that_stays_open_is_not_waited_for(winnow, mode):
    program = f"""log = open("log", "{mode}", buffering=1)
for step in range(10**9):
    time.sleep(0.01)
    print(step, file=log)
    if step == 100:
        print(loss)
        if sys.argv[1] == "1": break"""
    assert "1 pruned" in prune_second(winnow, program).finish()


def test_a_stop_does_not_wait_for_a_pruned_trials_save(winnow):
    program = """file = open("model", "w")
print(loss)
while sys.argv[1] == "2":
    os.write(file.fileno(), b"x")
    time.sleep(0.01)"""
    run = prune_second(winnow, program)
    winnow.status_when(lambda status: status["counts"]["pruned"] == 1)
    winnow("stop")
    run.finish()


ANSWERS = {
    "exit 0": "trap 'exit 0' TERM; echo loss: 0.01; echo $$ >> pids; sleep 1000 & wait",
    "exit 1": "trap 'exit 1' TERM; echo loss: 0.01; echo $$ >> pids; sleep 1000 & wait",
    "death": "echo $$ >> pids; exec sleep 1000",
}


@pytest.mark.parametrize("answer", ANSWERS)
def test_a_signal_that_reaches_the_last_trials_first_leaves_them_queued(winnow, answer):
    flags = ["-j2", "-px=1,2", "--minimize", "loss", "--set", "objective.target=1"]
    run = winnow.start("run", *flags, "--", ANSWERS[answer])
    until(lambda: len(winnow.lines("pids")) == 2)
    kill(*map(int, winnow.lines("pids")), signal=signal.SIGTERM)
    until(lambda: winnow.rows("select 1 from attempts where outcome <> 'running'"))
    run.terminate()
    run.finish(143)
    assert winnow.rows("select state, objective from trials") == [("queued", None)] * 2
    assert winnow.column("select outcome from attempts") == ["interrupted"] * 2
    winnow("best", code=1)


def test_a_signal_to_every_process_is_not_sent_again(winnow):
    winnow.write(
        "train.py",
        "import signal, time\ngot = []\nsignal.signal(15, lambda *_: got.append(1))\n"
        "open('up', 'w')\nwhile not got: time.sleep(0.01)\ntime.sleep(1)\n"
        "print(len(got), file=open('saved', 'w'))",
    )
    run = winnow.start("run", "--set", "limits.grace=1m", "--", f"{PYTHON} train.py; true")
    until((winnow.folder / "up").exists)
    kill(*sorted(winnow.processes(), reverse=True), signal=signal.SIGTERM)
    run.finish(143)
    assert winnow.lines("saved") == ["1"]


def test_scancel_leaves_no_trial_completed_or_failed(winnow, slurm):
    winnow.sweep(
        ANSWERS["exit 0"].replace("exit 0", "exit $(({x} % 2))"),
        "objective = { metric = 'loss', goal = 'min' }\nparams.x = { min = 1, max = 32 }\n"
        "limits.jobs = 32\n" + slurm.pool("cpus = 4\nmax_nodes = 1"),
    )
    run = winnow.start("run", "sweep.toml")
    until(lambda: len(winnow.lines("pids")) == 32)
    slurm("scancel", *slurm("squeue", "-h", "-o", "%i").split())
    until(lambda: winnow.column("select min(attempts) from trials") == [2])
    winnow("stop")
    run.finish(75)
    assert set(winnow.column("select state from trials")) == {"queued"}


def hold(winnow, pid):
    """A process that SIGCONT does not move, as it waits for its tracer at each system call."""
    tracer = winnow.start(under=["sh", "-c", f"exec strace -p {pid} -o /dev/null"])
    tracer.expect("attached")
    kill(tracer.pid, signal=signal.SIGSTOP)
    until(lambda: stat_of(tracer.pid)[0] == "T")


SAVING = [
    "--set",
    "limits.grace=1s",
    "--",
    "[ {@attempt} = 1 ] || exit 0; trap 'touch saved; exit' TERM; touch up; sleep 1000 & wait",
]


@pytest.mark.parametrize("role", ["keeper", "agent"])
def test_a_suspended_keeper_or_agent_is_woken_for_a_stop(winnow, role):
    run = winnow.start("run", *SAVING)
    until((winnow.folder / "up").exists)
    kill(*winnow.pids(role), signal=signal.SIGSTOP)
    winnow("stop")
    run.finish(75)
    assert (winnow.folder / "saved").exists()


@pytest.mark.parametrize("role", ["keeper", "agent"])
def test_the_next_run_wakes_a_keeper_or_agent_but_not_the_shell_of_a_trial(winnow, role):
    winnow.write(
        "train.py",
        "import os, signal\nsignal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])\n"
        "open('up', 'w').close()\nsignal.sigwait([signal.SIGTERM])\n"
        f"os.system('touch saving; {WAIT}')",
    )
    script = f"[ {{@attempt}} = 1 ] || exit 0; echo $$ > shell; {PYTHON} train.py; : > went_on"
    command = ["run", "--set", "limits.grace=1m", "--", script]
    with winnow.gate():
        first = winnow.start(*command)
        until((winnow.folder / "up").exists)
        first.kill()
        until((winnow.folder / "saving").exists)
        [suspended] = winnow.pids(role)
        kill(suspended, signal=signal.SIGSTOP)
        until(lambda: stat_of(suspended)[0] == "T")
        second = winnow.start(*command)
        until(lambda: stat_of(suspended)[0] != "T")
        assert stat_of(*winnow.lines("shell"))[0] == "T"
    second.finish()
    assert not (winnow.folder / "went_on").exists()


@pytest.mark.static
@pytest.mark.parametrize("role", ["keeper", "agent"])
@pytest.mark.parametrize("ending", ["stop", "crash"])
def test_a_stuck_keeper_or_agent_holds_up_neither_a_stop_nor_the_next_run(winnow, role, ending):
    run = winnow.start("run", *SAVING)
    until((winnow.folder / "up").exists)
    trials = winnow.pids("trial")
    hold(winnow, *winnow.pids(role))
    run.send_signal(signal.SIGTERM if ending == "stop" else signal.SIGKILL)
    run.finish(143 if ending == "stop" else -9)
    assert "1 completed" in winnow("run", *SAVING).stderr
    assert not any(map(is_alive, trials))


@pytest.mark.static
def test_a_function_that_ends_just_as_it_is_stopped_does_not_hang(winnow):
    winnow.write(
        "train.py", f"import os\ndef f(p):\n    os.system('touch up; {WAIT}')\n    return 1"
    )
    with winnow.gate():
        run = winnow.start("run", "--minimize=loss", "--set=function=train.py:f", "--set=workdir=.")
        until((winnow.folder / "up").exists)
        # The keeper is held in the wait4 that the stop leads to, and the function ends meanwhile.
        [keeper] = winnow.pids("keeper")
        delay = "-e trace=wait4 -e inject=wait4:delay_enter=2s:when=1"
        tracer = winnow.start(under=["sh", "-c", f"exec strace -p {keeper} {delay}"])
        tracer.expect("attached")
        run.terminate()
        tracer.expect("wait4(")
    run.finish(143)
    assert winnow.column("select outcome from attempts") == ["interrupted"]
    assert "has not said that it ended" not in run.text()
