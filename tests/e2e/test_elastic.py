"""Asking Slurm and Kubernetes for nodes, and giving them back."""

import shutil
import signal

import pytest

from engines import PATH
from harness import ROOT, WAIT, kill, kill_together, until

ONE_EACH = "resources = { cpus = 0.01, gpus = 0, per_node = 1 }\nlimits.grace = '2s'"
RUN = ("run", "sweep.toml", "--pool", "pool.toml")


@pytest.fixture(params=["slurm", "kubernetes"])
def engine(request):
    return request.getfixturevalue(request.param)


def crowd(winnow, engine, script, trials, more=""):
    """Wants ten times the nodes for which there is room."""
    winnow.sweep(script, f"params.x = {{ min = 1, max = {trials} }}\n{ONE_EACH}")
    winnow.write("pool.toml", engine.pool(f"{engine.size}\nmax_nodes = {engine.room * 10}\n{more}"))


def start_stuck(winnow, engine):
    """Every node that there is room for has a trial that does not end, and four are pending."""
    crowd(winnow, engine, "[ {@attempt} = 2 ] || [ {x} -gt 3 ] || sleep 1000", 9)
    run = winnow.start(*RUN)
    until(lambda: len(engine.trials()) == engine.room and len(engine.pending()) == 4)
    return run


def test_no_node_starts_once_the_work_has_been_placed(winnow, engine):
    wanted = engine.room * 10
    crowd(
        winnow,
        engine,
        f"[ {{x}} -gt {engine.room} ] || sleep 1000; true",
        wanted,
        "max_pending = 99",
    )
    run = winnow.start(*RUN)
    until(lambda: len(engine.trials()) == engine.room and len(engine.held()) == wanted)
    kill(*engine.trials())
    run.finish()
    assert engine.held() == []
    assert engine.ever_started() == engine.room
    assert winnow.column("select count(*) from trials where state = 'completed'") == [wanted]


def test_requests_are_cancelled_and_idle_nodes_released_while_the_last_trial_runs(winnow, engine):
    crowd(
        winnow, engine, "[ {x} -lt 9 ] || sleep 1000; true", 9, "idle_timeout = '1h'\nmin_nodes = 2"
    )
    run = winnow.start(*RUN)
    until(lambda: engine.trials() and len(engine.held()) == 1, "all other nodes to go")
    kill(*engine.trials())
    run.finish()


def test_status_gives_the_engines_reason_for_each_pending_node(winnow, engine):
    run = start_stuck(winnow, engine)
    words = ("Resources", "Priority", "Insufficient example.com/gpu")

    def all_explained(status):
        reasons = [node["reason"] for node in status["nodes"] if node["state"] == "pending"]
        return len(reasons) == 4 and all(any(word in one for word in words) for one in reasons)

    status = winnow.status_when(all_explained)
    assert {wait["reason"] for wait in status["waiting"]} == {"pending", "resources"}
    assert "(pending): " in winnow("status").stdout
    winnow.signal_driver(signal.SIGINT)
    run.finish(130)
    assert engine.held() == []
    assert engine.ever_started() == engine.room


@pytest.mark.parametrize("then", [("stop",), RUN], ids=["stop", "run"])
def test_what_a_killed_driver_left_pending_is_removed_and_nothing_else(engine, winnow, then):
    engine.add_stranger()
    crowd(winnow, engine, "true", 3)
    with engine.filled():
        run = winnow.start(*RUN)
        until(lambda: len(engine.pending()) == 3)
        winnow.signal_driver()
        run.wait()
        left = engine.names()
        assert "may have left jobs or pods" in winnow("status").stdout
        again = winnow.start(*then)
        until(lambda: not left & engine.names(), "the old requests to go")
    again.finish()
    assert engine.held() == [] and "may have left" not in winnow("status").stdout
    assert engine.has_stranger()


def test_a_copy_of_a_running_sweep_leaves_its_nodes_alone(winnow, engine):
    run = start_stuck(winnow, engine)
    held = engine.names()
    shutil.copytree(winnow.folder / "sweep.winnow", winnow.folder / "copy.winnow")
    winnow("stop", "copy.winnow")
    assert engine.names() == held
    winnow("stop", "sweep.winnow")
    run.finish(75)
    assert engine.held() == []


def test_only_what_the_work_can_use_is_requested(winnow, engine):
    crowd(winnow, engine, "true", 40)
    winnow(*RUN, "--set", "resources.per_node=20", "--cpus", 0.0001, "--jobs", 20)
    assert engine.ever_started() == 1


def test_a_request_that_could_never_fit_is_refused_at_once(winnow):
    winnow.write("pool.toml", "[[pool]]\ntype = 'slurm'\ncpus = 4\nmax_nodes = 2")
    for flag, words in [
        ("--cpus=5", "needs 5 CPUs, but a node of slurm has 4"),
        ("--memory=1GB", "state 'memory' in the pool"),
        ("--set=resources.workers=9", "the pool has room for 8 at once"),
    ]:
        for command in ("run", "plan"):
            assert (
                words in winnow(command, "--pool", "pool.toml", flag, "--", "true", code=2).stderr
            )
    assert not (winnow.folder / "sweep.winnow").exists()


@pytest.mark.parametrize(
    "keys, words",
    [
        ("cpus = 1\nargs = ['--partition=nope']", "Invalid partition name"),
        ("cpus = 99", "would never start its job (PartitionConfig)"),
    ],
)
def test_slurm_requests_that_are_rejected_give_up_with_the_cause(winnow, slurm, keys, words):
    winnow.write("pool.toml", slurm.pool(f"{keys}\nmax_nodes = 3"))
    done = winnow("run", "--pool", "pool.toml", "--", "true", code=1)
    assert words in done.stderr.splitlines()[-1]
    assert done.stderr.count("cannot get a node") == 1
    assert slurm.held() == []


def test_slurm_is_asked_for_the_stated_amounts_and_about_all_jobs_at_once(winnow, slurm):
    spy = winnow.outside / "bin/squeue"
    spy.write_text(f'#!/bin/sh\necho "$*" >> {winnow.outside}/asked\nexec /usr/bin/squeue "$@"\n')
    spy.chmod(0o755)
    winnow.sweep(
        'echo "$CUDA_VISIBLE_DEVICES" > {@dir}/gpu; sleep 1000; true',
        "params.x = { min = 1, max = 2 }\nresources = { cpus = 1, gpus = 1 }",
    )
    size = "cpus = 2\ngpus = 1\nmemory = '1GiB'\nwalltime = '1h'\nmax_nodes = 9"
    winnow.write("pool.toml", slurm.pool(f"{size}\nargs = ['-w', 'node2']"))
    run = winnow.start(*RUN)
    until(lambda: len(slurm.trials()) == 2)
    assert [(job["cpus"], job["memory"], job["limit"]) for job in slurm.held()] == [
        ("2", "1G", "1:00:00")
    ] * 2
    kill(*slurm.trials())
    run.finish()
    assert sorted(winnow.lines(f"sweep.winnow/trials/{n}/gpu") for n in (1, 2)) == [["0"], ["1"]]
    assert all(
        "--name=winnow-" in line for line in (winnow.outside / "asked").read_text().splitlines()
    )


def test_a_trial_that_gets_no_further_in_two_walltimes_fails(winnow, slurm):
    winnow.sweep("sleep 1000")
    winnow.write("pool.toml", slurm.pool("cpus = 1\nmax_nodes = 1\nwalltime = '10s'"))
    assert "twice without getting further" in winnow(*RUN, code=1).stderr
    assert winnow.rows("select reason, attempts from trials") == [("timeout", 2)]


def test_a_trial_gets_sigterm_before_the_walltime_and_goes_on_in_the_next_job(winnow, slurm):
    winnow.sweep(
        """[ -e {@dir}/checkpoint ] && exit
        trap 'touch "$WINNOW_DIR/checkpoint"; exit 1' TERM; sleep 1000 & wait"""
    )
    winnow.write("pool.toml", slurm.pool("cpus = 1\nmax_nodes = 1\nwalltime = '20s'"))
    text = winnow(*RUN, env={"SQUEUE_PARTITION": "other"}).stderr
    assert "its walltime is near" in text
    assert winnow.column("select outcome from attempts") == ["interrupted", "completed"]
    assert [job["state"] for job in slurm.jobs("--states=all")] == ["COMPLETED"] * 2


def allow_jobs(winnow, count):
    """As a site's quota does."""
    quota = winnow.outside / "bin/srun"
    quota.write_text(
        f"""#!/bin/sh
        for n in $(seq {count}); do
          exec 9> {winnow.outside}/quota-$n; flock -n 9 && exec /usr/bin/srun "$@"
        done
        echo 'srun: error: QOSMaxSubmitJobPerUserLimit' >&2; exit 1"""
    )
    quota.chmod(0o755)


def test_a_quota_that_its_own_node_fills_does_not_end_the_sweep(winnow, slurm):
    allow_jobs(winnow, 1)
    winnow.sweep("[ {@attempt} = 2 ] || [ {x} = 2 ] || sleep 1000", "params.x = [1, 2]")
    winnow.write("pool.toml", slurm.pool("cpus = 1\nmax_nodes = 2"))
    run = winnow.start(*RUN)
    winnow.status_when(lambda status: "failed 4 times" in str(status["waiting"]))
    slurm.preempt(*winnow.column("select node from trials"))
    run.finish()


def test_workers_that_can_get_only_some_of_their_nodes_give_up(winnow, slurm):
    allow_jobs(winnow, 1)
    winnow.sweep("true", "resources.workers = 2")
    winnow.write("pool.toml", slurm.pool("cpus = 1\nmax_nodes = 2"))
    last = winnow(*RUN, code=1).stderr.splitlines()[-1]
    assert "room for 1 at once" in last and "QOSMaxSubmitJobPerUserLimit" in last
    assert slurm.held() == []


def test_no_node_is_requested_for_a_part_of_a_trial(winnow, slurm):
    winnow.sweep("true", "params.x = [1, 2, 3]\nresources.workers = 2")
    winnow.write("pool.toml", slurm.pool("cpus = 1\nmax_nodes = 3"))
    winnow(*RUN)
    assert len(slurm.jobs("--states=all")) == 2


def test_jobs_without_cpus_still_get_a_cpu_each(winnow, slurm):
    winnow.write("pool.toml", slurm.pool("cpus = 2\nmax_nodes = 9"))
    winnow.start("run", "--pool", "pool.toml", "-j6", "-p", "x=1..9", "--", "sleep 1000; true")
    until(lambda: len(slurm.trials()) == 6)
    assert len(slurm.held()) == 3


def test_a_job_whose_login_shell_hangs_is_given_back(winnow, slurm):
    (slurm.files / "home/.profile").write_text("[ -e ~/once ] || { touch ~/once; sleep 999; }")
    winnow.write("pool.toml", slurm.pool("cpus = 1\nmax_nodes = 1\nnode_timeout = '9s'"))
    done = winnow("run", "--pool", "pool.toml", "--", "true")
    assert "its login shell gave no answer in 10s" in done.stderr


@pytest.mark.in_place
def test_a_slurm_node_on_which_every_trial_fails_is_avoided(winnow, slurm):
    winnow.sweep(
        '[ "$SLURMD_NODENAME" != node1 ] && flock -s gate true', "params.x = { min = 1, max = 30 }"
    )
    winnow.write("pool.toml", slurm.pool("cpus = 4\nmax_nodes = 3"))
    with winnow.gate():
        run = winnow.start(*RUN, "--cpus", 2, "--set", "limits.max_failures=99")
        winnow.status_when(
            lambda status: status["counts"]["running"] == 4 and status["counts"]["failed"] >= 5
        )
    assert "set aside node1" in run.finish()
    assert [job["node"] for job in slurm.jobs("--states=all")].count("node1") == 1


def test_a_job_whose_srun_was_killed_with_its_watcher_cancels_itself(winnow, slurm):
    winnow.sweep("sleep 1000", "limits.grace = '1s'")
    winnow.write("pool.toml", slurm.pool("cpus = 1\nmax_nodes = 1\nnode_timeout = '4s'"))
    winnow.start(*RUN)
    until(slurm.trials)
    kill_together(winnow.processes())
    until(lambda: not slurm.held() and not slurm.trials(), "the job to end")


@pytest.mark.in_place
def test_a_job_whose_srun_was_killed_just_after_the_driver_cancels_itself(winnow, slurm):
    winnow.sweep(f"trap 'touch stopping; {WAIT}' TERM; sleep 1000 & wait", "limits.grace='1m'")
    winnow.write("pool.toml", slurm.pool("cpus = 1\nmax_nodes = 1"))
    with winnow.gate():
        winnow.start(*RUN)
        until(slurm.trials)
        winnow.signal_driver()
        until((winnow.folder / "stopping").exists)
        kill_together(winnow.processes())
    until(lambda: not slurm.held(), "the job to end")


def test_a_job_that_the_driver_releases_ends_as_completed(winnow, slurm):
    winnow.write("pool.toml", slurm.pool("cpus = 1\nmax_nodes = 1"))
    winnow("run", "--pool", "pool.toml", "--", "true")
    until(lambda: not slurm.held(), "the job to end")
    assert [job["state"] for job in slurm.jobs("--states=all")] == ["COMPLETED"]


def test_inside_an_allocation_its_nodes_are_used_and_no_job_is_made(winnow, slurm):
    winnow.sweep(
        'echo "$CUDA_VISIBLE_DEVICES"',
        "params.x = { min = 1, max = 4 }\nresources = { cpus = 2, gpus = 1, workers = 4 }",
    )
    winnow.write("pool.toml", slurm.pool())
    script = "#!/bin/sh\nwinnow run sweep.toml --pool pool.toml"
    job = ("sbatch", "--nodes=2", "--exclusive", "--gres=gpu:2", "--time=30", "--output=out")
    slurm("env", "-C", winnow.folder, f"PATH={winnow.env['PATH']}", *job, input=script)
    until(lambda: not slurm.jobs())
    assert "4 completed" in winnow.lines("out")[-1]
    assert winnow.rows("select node, count(*) from workers group by 1") == [
        ("node1", 8),
        ("node2", 8),
    ]
    assert winnow("logs", "-t", 1, "--rank", 3).stdout == "0,1\n"
    assert len(slurm.jobs("--states=all")) == 1


def test_kubernetes_gives_up_on_an_image_that_is_missing(winnow, kubernetes):
    winnow.write(
        "pool.toml",
        "[[pool]]\ntype = 'kubernetes'\nimage = 'localhost/none:1'\ncpus = 0.01\nmax_nodes = 2\n"
        "pod_template.spec.containers = [{ imagePullPolicy = 'Never' }]",
    )
    done = winnow("run", "--pool", "pool.toml", "--cpus", 0.01, "--", "true", code=1)
    assert "ErrImageNeverPull" in done.stderr.splitlines()[-1]
    assert kubernetes.held() == []


def test_kubernetes_says_where_permission_is_lacking(winnow, kubernetes):
    winnow.write("pool.toml", kubernetes.pool("cpus = 1\nmax_nodes = 2\nnamespace = 'default'"))
    assert "forbidden" in winnow("nodes", "--pool", "pool.toml", code=1).stdout
    assert "forbidden" in winnow("run", "--pool", "pool.toml", "--", "true", code=1).stderr


def test_kubernetes_takes_a_template_file_and_the_stated_amounts(winnow, kubernetes):
    text = (ROOT / "configs/kubernetes-pod.yaml").read_text()
    winnow.write("pools/pod é.yaml", "\ufeff" + text.replace("\n", "\r\n"))
    size = "cpus = 0.05\nmemory = '64MiB'\nmax_nodes = 1\npod_template = 'pod é.yaml'"
    winnow.write("pools/pool.toml", kubernetes.pool(size))
    run = winnow.start("run", "--pool", "pools/pool.toml", "--cpus", 0.05, "--", "sleep 1000; true")
    until(kubernetes.trials)
    [pod] = kubernetes.held()
    [container] = pod["spec"]["containers"]
    assert container["resources"] == {"requests": {"cpu": "50m", "memory": "67108864"}}
    assert container["volumeMounts"][0]["mountPath"] == "/dev/shm"
    assert winnow.column("select node from trials") == [pod["metadata"]["name"]]
    kill(*kubernetes.trials())
    run.finish()


def test_a_pods_log_has_nothing_of_its_trials(winnow, kubernetes):
    winnow.sweep(
        "echo weights > {@dir}/model; echo output; [ {x} = 1 ] || sleep 1000",
        "params.x = [1, 2]\nresources.cpus = 0.01",
    )
    winnow.write("pool.toml", kubernetes.pool("cpus = 0.01\nmax_nodes = 1"))
    winnow.start("run", "sweep.toml", "--pool", "pool.toml")
    until(lambda: winnow.lines("sweep.winnow/trials/1/model") and kubernetes.trials())
    [pod] = kubernetes.names()
    assert kubernetes.kubectl("logs", pod) == ""


def test_a_pod_that_runs_out_of_memory_costs_only_the_trial_at_fault(winnow, kubernetes):
    """The cluster has no cgroups, so the test does the killing, and kubectl is told why."""
    tool = winnow.outside / "bin/kubectl"
    real = shutil.which("kubectl", path=PATH)
    tool.write_text(
        f'#!/bin/bash\n[ $1 = get ] || exec {real} "$@"\n'
        f"exec {real} \"$@\" > >(sed -uE 's/\"(Completed|Error)\"/\"OOMKilled\"/')"
    )
    tool.chmod(0o755)
    winnow.sweep(
        "[ {x} != 2 ] && [ {@attempt} != 1 ] || sleep 1000",
        "params.x = [1, 2, 3]\nresources.cpus = 0.01",
    )
    winnow.write("pool.toml", kubernetes.pool("cpus = 0.03\nmax_nodes = 1"))
    run = winnow.start("run", "sweep.toml", "--pool", "pool.toml")
    for count in (3, 1):
        until(lambda: len(kubernetes.trials()) == count)
        kill_together(kubernetes.agents() + kubernetes.trials())
        until(lambda: not kubernetes.trials())
    run.finish()
    assert winnow.rows("select state, reason, attempts from trials order by id") == [
        ("completed", None, 2),
        ("failed", "memory", 2),
        ("completed", None, 2),
    ]
