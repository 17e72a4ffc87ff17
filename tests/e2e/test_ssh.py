"""Hosts that misbehave, and getting winnow and its files to them."""

import signal

from harness import PYTHON, kill, need, until

RUN = ("run", "sweep.toml", "--pool", "pool.toml")
# Notes it if another copy of this trial is alive. Only SIGKILL ends a first attempt.
EXCLUSIVE = """
exec 9> /run/fixture/trial-{x}; flock -n 9 || echo {x} >> /run/fixture/twice
if [ {@attempt} = 1 ] && [ {x} = 1 ]; then trap '' TERM; sleep 1000; fi
"""


def shown_trials(status):
    """The nodes in a status are posted apart from the commit that its counts come from."""
    return [trial for node in status["nodes"] for trial in node["trials"]]


def start_exclusive(winnow, ssh, more=""):
    winnow.sweep(EXCLUSIVE, "params.x = [1, 2]\nlimits.grace = '2s'")
    winnow.write("pool.toml", ssh.pool(f"cpus = 1\nnode_timeout = '5s'\nhold = '0s'\n{more}"))
    run = winnow.start(*RUN)
    until(ssh.trials)
    winnow.status_when(lambda status: status["counts"]["completed"] == 1)
    return run, winnow.column("select node from trials where id = 1")[0]


def assert_moved_once(winnow, ssh, node):
    assert not (ssh.files / "twice").exists()
    attempts = winnow.rows("select node, outcome from attempts where trial_id = 1")
    assert attempts[0] == (node, "lost")
    assert attempts[1][0] != node and attempts[1][1] == "completed"


def test_a_partition_never_gives_two_live_copies(winnow, ssh):
    run, node = start_exclusive(winnow, ssh)
    ssh.partition(node)
    winnow.status_when(lambda status: "lease" in [wait["reason"] for wait in status["waiting"]])
    assert f"lost {node}, and with it 1 running trial: it has been silent for 5s" in run.finish()
    assert_moved_once(winnow, ssh, node)


def test_nor_if_the_driver_is_killed_and_run_again_meanwhile(winnow, ssh):
    run, node = start_exclusive(winnow, ssh)
    ssh.partition(node)
    winnow.signal_driver()
    run.wait()
    assert "may still be alive" in winnow(*RUN).stderr
    assert_moved_once(winnow, ssh, node)


def test_nor_if_the_agent_is_frozen(winnow, ssh):
    run, node = start_exclusive(winnow, ssh)
    kill(*ssh.agents_on(node), signal=signal.SIGSTOP)
    run.finish()
    # The next agent wakes the frozen one, which then leaves, so the same host may be used again.
    assert not (ssh.files / "twice").exists()
    assert winnow.column("select outcome from attempts where trial_id = 1") == ["lost", "completed"]


def test_nor_if_the_next_agent_gets_another_temporary_folder(winnow, ssh):
    run, _ = start_exclusive(winnow, ssh, "setup = 'export TMPDIR=$(mktemp -d)'")
    winnow.signal_driver()
    run.wait()
    winnow(*RUN)
    assert not (ssh.files / "twice").exists()


def test_nor_on_a_fresh_start(winnow, ssh):
    run, node = start_exclusive(winnow, ssh)
    ssh.partition(node)
    winnow.signal_driver()
    run.wait()
    winnow.sweep(EXCLUSIVE.replace("sleep 1000", "true"), "params.x = [1]")
    winnow(*RUN, "--fresh")
    assert not (ssh.files / "twice").exists()


def start_slow_return(winnow, ssh):
    winnow.sweep("head -c 20000000 /dev/zero > {@dir}/model")
    winnow.write("pool.toml", ssh.pool(hosts=["node1"]))
    ssh.throttle("node1", "1mbit")
    run = winnow.start(*RUN)
    winnow.status_when(lambda status: "20 MB back" in winnow("status").stdout)
    winnow.signal_driver(signal.SIGINT)
    run.expect("20 MB of trial 1 is being copied back")
    return run


def test_a_trial_that_has_finished_completes_though_ctrl_c_comes_during_its_copy(winnow, ssh):
    run = start_slow_return(winnow, ssh)
    ssh.throttle("node1", "10gbit")
    run.finish(130)
    assert winnow.column("select state from trials") == ["completed"]
    assert (winnow.folder / "sweep.winnow/trials/1/model").stat().st_size == 20_000_000


def test_a_copy_that_is_given_up_is_reported_and_leaves_no_part(winnow, ssh):
    run = start_slow_return(winnow, ssh)
    winnow.signal_driver(signal.SIGINT)
    until(lambda: run.text().count("is being copied back") == 2)
    winnow.signal_driver(signal.SIGINT)
    assert "no time to copy its folder back from node1" in run.finish(130)
    assert winnow.column("select state from trials") == ["queued"]
    assert [path.name for path in (winnow.folder / "sweep.winnow/trials").rglob("*")] == ["1"]


def test_a_trial_whose_folder_cannot_come_back_fails(winnow, ssh):
    winnow.sweep("head -c 50000000 /dev/zero > {@dir}/model")
    winnow.write("pool.toml", ssh.pool("setup = 'ulimit -f unlimited'"))
    done = winnow(*RUN, under=("prlimit", "--fsize=20000000:unlimited"), code=1)
    assert "its folder could not be copied back: cannot write 'model'" in done.stderr
    assert winnow.rows("select state, reason from trials") == [("failed", "transfer")]


def test_a_setup_may_use_set_e_and_ends_with_the_run(winnow, ssh):
    winnow.write("pool.toml", ssh.pool('setup = "set -e\\nfalse\\nexport A=1"'))
    assert "its setup exited with code 1" in winnow("nodes", "--pool", "pool.toml", code=1).stdout
    winnow.write("pool.toml", ssh.pool("setup = 'sleep 1000'"))
    run = winnow.start("run", "--pool", "pool.toml", "--", "true")
    run.expect("waiting: connecting to 2 hosts")
    until(ssh.trials)
    winnow.signal_driver(signal.SIGINT)
    run.finish(130)
    until(lambda: not ssh.trials(), "the setup to end")


def test_jobs_without_cpus_are_divided_among_the_hosts(winnow, ssh):
    winnow.sweep("sleep 1000; true", "params.x = { min = 1, max = 9 }")
    pools = ssh.pool("cpus = 1", ["node1"]) + ssh.pool("cpus = 2", ["node2"])
    winnow.write("pool.toml", pools)
    winnow.start(*RUN, "--jobs", 6)
    status = winnow.status_when(lambda status: len(shown_trials(status)) == 6)
    until(lambda: winnow.column("select count(*) from trials") == [6])
    assert sorted(winnow.column("select node from trials")) == ["node1"] * 2 + ["node2"] * 4
    assert len(status["nodes"]) == 2


def test_quick_failures_beside_slow_successes_set_no_node_aside(winnow, ssh):
    winnow.sweep(
        "[ $(({x} % 4)) = 0 ] || exit 1; sleep 1000; true", "params.x = { min = 1, max = 32 }"
    )
    winnow.write("pool.toml", ssh.pool("cpus = 4"))
    run = winnow.start(*RUN)
    until(lambda: len(ssh.trials()) == 8, "every slot to fill")
    kill(*ssh.trials())
    assert "set aside" not in run.finish()
    assert winnow.rows("select count(*), sum(outcome = 'completed') from attempts") == [(32, 8)]


def test_a_short_partition_costs_nothing(winnow, ssh):
    winnow.sweep("echo before; sleep 1000; echo after")
    winnow.write("pool.toml", ssh.pool(hosts=["node1"]))
    run = winnow.start(*RUN)
    until(ssh.trials)
    ssh.partition("node1")
    kill(*ssh.trials())
    until(lambda: not ssh.trials())
    ssh.heal()
    run.finish()
    assert winnow.column("select outcome from attempts") == ["completed"]
    assert "after" in winnow("logs", "-t", 1).stdout.splitlines()


def test_an_unreachable_host_is_reported_once_and_used_when_it_comes(winnow, ssh):
    ssh.kill_node("node2")
    winnow.sweep("sleep 1000; true", "params.x = [1, 2]")
    winnow.write("pool.toml", ssh.pool("cpus = 1"))
    run = winnow.start(*RUN)
    status = winnow.status_when(lambda status: len(shown_trials(status)) == 1)
    assert [node["state"] for node in status["nodes"]] == ["ready", "unreachable"]
    assert "Connection refused" in status["nodes"][1]["reason"]
    ssh.start_node("node2")
    until(lambda: len(ssh.trials()) == 2)
    kill(*ssh.trials())
    assert run.finish().count("Connection refused") == 1


def test_with_no_usable_host_it_exits_1_with_the_words_of_ssh(winnow, ssh):
    (ssh.files / "known_hosts").write_text("")
    winnow.write("pool.toml", ssh.pool(hosts=["node1", "nowhere"]))
    last = winnow("run", "--pool", "pool.toml", "--", "true", code=1).stderr.splitlines()[-1]
    assert "Host key verification failed" in last and "Could not resolve hostname" in last
    assert (ssh.files / "known_hosts").read_text() == ""


def test_a_trial_that_loses_its_node_four_times_fails(winnow, ssh):
    winnow.sweep("sleep 1000; true", "limits.grace = '0s'")
    winnow.write("pool.toml", ssh.pool(hosts=["node1"]))
    for losses, code in [(2, 75), (2, 1)]:  # counted across runs
        run = winnow.start(*RUN)
        for _ in range(losses):
            [trial] = until(ssh.trials)
            kill(*ssh.agents_on("node1"))
            until(lambda: trial not in ssh.trials())
        if code == 75:
            until(ssh.trials)
            winnow("stop")
        run.finish(code)
    assert winnow.rows("select state, reason, attempts from trials") == [("failed", "node_lost", 5)]


def test_a_node_on_which_every_trial_fails_is_set_aside(winnow, ssh):
    winnow.sweep(
        "[ $(hostname) != node1 ] && flock -s /run/fixture/gate true",
        "params.x = { min = 1, max = 40 }",
    )
    pools = ssh.pool("cpus = 12", ["node1"]) + ssh.pool("cpus = 2", ["node2"])
    winnow.write("pool.toml", pools)
    with winnow.gate(ssh.files / "gate"):
        run = winnow.start(*RUN)
        winnow.status_when(
            lambda status: status["counts"]["failed"] >= 12 and status["counts"]["running"] == 2
        )
    assert "set aside node1" in run.finish()
    assert winnow.rows("select distinct state, node from trials") == [("completed", "node2")]


def test_trials_that_fail_everywhere_set_no_node_aside(winnow, ssh):
    winnow.sweep("false", "params.x = { min = 1, max = 1000 }")
    winnow.write("pool.toml", ssh.pool())
    done = winnow(*RUN, code=1)
    assert "the first 10 trials all failed" in done.stderr and "set aside" not in done.stderr
    assert winnow.column("select max(attempts) from trials") == [1]


def test_the_binary_is_cached_and_replaced_if_it_is_damaged(winnow, ssh):
    winnow.write("pool.toml", ssh.pool(hosts=["node1"]))
    home = ssh.files_of("node1") / "run/home"
    (home / ".bashrc").write_text("echo a greeting; printf 'without a newline'")
    (home / ".profile").write_text(". ~/.bashrc")

    def install():
        winnow("nodes", "--pool", "pool.toml")
        [binary] = home.glob(".cache/winnow/*/*")
        return binary, binary.stat().st_ino

    binary, first = install()
    assert install() == (binary, first)
    until(lambda: not ssh.agents())
    binary.write_text("#!/bin/sh\ntouch ~/ran\n")
    assert install()[1] != first
    assert not (home / "ran").exists()


def test_another_architecture_is_a_clear_error(winnow, ssh):
    winnow.write("pool.toml", ssh.pool("setup = 'uname() { echo Linux riscv64; }'"))
    done = winnow("nodes", "--pool", "pool.toml", code=1)
    assert "node1 cannot be used: it is Linux riscv64, but this winnow is built for" in done.stdout


def test_workdir_is_only_ever_a_path_and_sync_sends_only_what_differs(winnow, ssh):
    name = "-it's $(touch ~/ran) é"
    winnow.sweep("./show", "workdir = 'code'")
    winnow.write("code/show", "#!/bin/sh\npwd; cat changing").chmod(0o755)
    winnow.write("code/changing", "one\n")
    winnow("run", "--dir", "code/another", "--", "true")
    winnow.write("pool.toml", ssh.pool(f'workdir = "{name}"', ["node1"]))
    assert "there is no folder" in winnow(*RUN, code=1).stderr
    winnow(*RUN, "--set", "pool.sync=true")
    folder = ssh.files_of("node1") / "run/home" / name
    first = (folder / "show").stat().st_ino
    (folder / "its own").write_text("")
    winnow.write("code/changing", "two\n")
    winnow(*RUN, "--set", "pool.sync=true", "--fresh")
    assert winnow("logs", "-t", 1).stdout == f"/run/home/{name}\ntwo\n"
    assert (folder / "show").stat().st_ino == first
    assert sorted(path.name for path in folder.glob("[!.]*")) == ["changing", "its own", "show"]
    assert not (folder.parent / "ran").exists()


def test_links_that_a_node_sends_lead_no_write_outside(winnow, ssh):
    precious = winnow.write("precious/file", "kept")
    winnow.sweep(
        f"""cd {{@dir}}; cat {{@config}} > /dev/null
        case {{@attempt}} in
        1) ln -s "{precious.parent}" a; ln -sf "{precious}" params.json; mkfifo pipe; exit 1;;
        2) [ -L a ] && [ ! -e a ] || exit 2; rm a; mkdir a; echo new > a/file
           ln -sf "{precious}" params.json; exit 1;;
        esac"""
    )
    winnow.write("pool.toml", ssh.pool())
    winnow(*RUN, "--set", "limits.retries=1", code=1)
    winnow("run", "sweep.toml", "--retry-failed")
    assert winnow.column("select exit_code from attempts") == [1, 1, 0]
    assert precious.read_text() == "kept"
    assert winnow.lines("sweep.winnow/trials/1/a/file") == ["new"]


def test_a_shared_directory_is_used_in_place(winnow, ssh):
    winnow.write("pool.toml", ssh.pool())
    winnow("run", "--pool", "pool.toml", "--dir", "/run/fixture/s.winnow", "--", "echo {@dir}")
    assert (ssh.files / "s.winnow/logs/1-1.log").read_text() == "/run/fixture/s.winnow/trials/1\n"


def test_a_remote_log_keeps_to_its_limit(winnow, ssh):
    winnow.sweep("seq 2000000; echo winnow: loss=1", "limits.log_size = '100kB'")
    winnow.write("pool.toml", ssh.pool())
    winnow(*RUN, "--minimize", "loss")
    log = winnow("logs", "-t", 1).stdout
    assert (
        len(log) <= 100_000 and log.startswith("1\n") and log.endswith("2000000\nwinnow: loss=1\n")
    )


def test_this_machine_works_beside_hosts_and_a_misfit_is_refused(winnow, ssh):
    pools = "[[pool]]\ncpus = 1\n" + ssh.pool("cpus = 1\nlabels = ['far']", ["node1"])
    winnow.write("pool.toml", pools)
    winnow.sweep(
        "true", "params.x = [1, 2]\nresources.override = [{ when = 'x == 2', labels = ['far'] }]"
    )
    assert "no other node could hold it" in winnow(*RUN, "--cpus", 2, code=2).stderr
    winnow(*RUN)
    assert winnow.column("select node from results join trials using (id) where x = 2") == ["node1"]


def test_many_agents_on_one_driver(winnow, ssh):
    count = 24
    winnow.sweep("flock -s /run/fixture/gate true", f"params.x = {{ min = 1, max = {3 * count} }}")
    winnow.write("pool.toml", ssh.pool("cpus = 1", [f"alias{n}" for n in range(count)]))
    with winnow.gate(ssh.files / "gate"):
        run = winnow.start(*RUN, under=("prlimit", "--nofile=64:4096"))
        winnow.status_when(lambda status: status["counts"]["running"] == count)
    run.finish()
    assert winnow.rows("select count(*), count(distinct node) from attempts") == [
        (3 * count, count)
    ]
    assert ssh.agents() == []


def test_a_real_all_reduce_over_two_nodes(winnow, ssh):
    need(
        winnow.shell(
            f"{PYTHON} -c 'import importlib.util as u; print(u.find_spec(\"torch\"))'"
        ).stdout
        != "None\n",
        "PyTorch",
    )
    winnow.write(
        "train.py",
        """import sys, torch, torch.distributed as dist
dist.init_process_group("gloo")
total = torch.tensor([float(sys.argv[1]) * (dist.get_rank() + 1)])
dist.all_reduce(total)
print(f"winnow: total={total.item()}")
""",
    )
    winnow.sweep(f"{PYTHON} train.py {{x}}", "params.x = [1, 10]\nresources.workers = 2")
    winnow.write("pool.toml", ssh.pool("cpus = 1\nsync = true"))
    winnow(*RUN, "--maximize", "total")
    assert winnow.column("select objective from trials") == [3, 30]
    assert winnow.column("select node from workers where trial_id = 2") == ["node1", "node2"]


def test_a_worker_whose_peer_is_lost_costs_no_retry(winnow, ssh):
    winnow.sweep("[ {@attempt} = 2 ] || sleep 1000", "resources.workers = 2\nlimits.grace = '1s'")
    winnow.write(
        "pool.toml", ssh.pool("cpus = 1\nnode_timeout = '4s'", ["node1", "node2", "node3"])
    )
    run = winnow.start(*RUN)
    until(lambda: len(ssh.trials()) == 2)
    [peer] = winnow.column("select node from workers where rank = 1")
    ssh.partition(peer)
    for pid in ssh.trials():  # rank 0 fails before the driver knows of the partition
        kill(pid)
    run.finish()
    assert winnow.column("select outcome from attempts") == ["lost", "completed"]


def test_leaving_out_the_pool_on_a_resume_gets_a_warning(winnow, ssh):
    winnow.sweep("true", "params.x = [1, 2, 3]")
    winnow.write("pool.toml", ssh.pool())
    winnow(*RUN, "--trials", 1)
    assert "raise --trials" in winnow(*RUN, "--trials", 1).stderr
    assert "was --pool left out?" in winnow("run", "sweep.toml", "--trials", 2).stderr
    assert "warning" not in winnow("run", "sweep.toml").stderr
    assert "raise" not in winnow("run", "sweep.toml").stderr


def test_failures_on_a_pool_without_setup_point_to_that(winnow, ssh):
    winnow.sweep("python3 -c 'import absent'")
    winnow.write("pool.toml", ssh.pool())
    assert "activate it in the pool's setup" in winnow(*RUN, code=1).stderr


def test_a_broken_host_costs_an_adaptive_search_no_trial(winnow, ssh):
    winnow.sweep(
        "[ $(hostname) != node1 ] && for step in 1 2 3 4 5; do echo loss: {x}; done",
        "params.x = { min = 0.0, max = 1.0 }\nearly_stop = { type = 'patience', steps = 3 }",
    )
    winnow.write("pool.toml", ssh.pool("cpus = 1"))
    with_budget = ("--trials", 20, "--minimize", "loss")
    winnow(*RUN, *with_budget)
    assert winnow.rows("select state, node, count(*) from trials group by 1, 2") == [
        ("completed", "node2", 20)
    ]


def test_a_hosts_remote_command_is_left_out(winnow, ssh):
    winnow.write("pool.toml", ssh.pool(hosts=["node1"]))
    ssh("tee", "-a", "/run/fixture/ssh_config", input="RemoteCommand tmux\nRequestTTY force\n")
    winnow("run", "--pool", "pool.toml", "--", "true")
