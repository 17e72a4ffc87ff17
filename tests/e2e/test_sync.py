"""The project gets to nodes as it was when the run started, and trials' files come home."""

import os

import pytest

from engines import Kubernetes, Ssh
from harness import PYTHON, until
from projects import (
    AS_COMMAND,
    AS_FUNCTION,
    FIXED_OUTPUT,
    RUN,
    SCORE,
    git,
    many_files,
    scores,
    trial_files,
)

ON_POOL = (*RUN, "--pool", "../pool.toml")
# The image has no Python, so the pod borrows this machine's.
POD_WITH_PYTHON = """
cpus = 0.04
[pool.pod_template.spec]
volumes = [
  { name = 'usr', hostPath.path = '/usr' },
  { name = 'lib', hostPath.path = '/usr/lib' },
  { name = 'lib64', hostPath.path = '/usr/lib64' },
]
[[pool.pod_template.spec.containers]]
volumeMounts = [
  { name = 'usr', mountPath = '/usr', readOnly = true },
  { name = 'lib', mountPath = '/lib', readOnly = true },
  { name = 'lib64', mountPath = '/lib64', readOnly = true },
]
"""


@pytest.fixture(params=["ssh", "slurm", "kubernetes"])
def engine(request):
    return request.getfixturevalue(request.param)


def one_host(winnow, ssh, more="sync = true"):
    winnow.write("../pool.toml", ssh.pool(more, hosts=["node1"]))


@pytest.mark.parametrize("start", [AS_COMMAND, AS_FUNCTION], ids=["command", "function"])
def test_a_fixed_output_path_is_each_trials_own_and_comes_home(winnow, engine, start):
    size = POD_WITH_PYTHON if isinstance(engine, Kubernetes) else "cpus = 1"
    if isinstance(engine, Ssh):
        one_host(winnow, engine)
    else:
        winnow.write("../pool.toml", engine.pool(f"sync = true\nmax_nodes = 1\n{size}"))
    winnow.write("train.py", FIXED_OUTPUT)
    winnow.write("data/offset", "10")
    winnow.write("sweep.toml", f"{start}{SCORE}params.k = [1, 2, 3, 4, 5, 6]")
    winnow(*ON_POOL, "-j", 4, "--cpus", 0.01)
    assert scores(winnow) == [11, 12, 13, 14, 15, 16]
    assert trial_files(winnow, 4) == {"out/model": "4"}
    winnow.write("data/offset", "20")
    assert "data/offset has changed" in winnow(*ON_POOL, code=2).stderr


def test_only_what_git_does_not_ignore_is_sent_unless_the_pool_says_otherwise(winnow, ssh):
    for name in ".env a.py data/big data/small/1 docs/x out/old tracked.log x/w.ckpt".split():
        winnow.write(name, name)
    winnow.sweep("find . ! -type d | sort; echo $FROM_SETUP $MINE", "env.MINE = '${OUTER}'")
    git(winnow, "data", "out")
    winnow.write("untracked", "")
    one_host(
        winnow,
        ssh,
        "sync = true\ninclude = ['data/small']\nexclude = ['docs', '*.ckpt']\n"
        "setup = 'export FROM_SETUP=$(cat a.py)'",
    )
    said = winnow(*ON_POOL, env={"OUTER": "reaches the node"}).stderr
    assert "left behind out/;" in said
    assert winnow("logs", "-t", 1).stdout.splitlines() == [
        *(f"./{name}" for name in (".gitignore", "a.py", "data/small/1", "sweep.toml")),
        "./tracked.log",
        "./untracked",
        "a.py reaches the node",
    ]
    assert "cannot be used" not in winnow("nodes", "--pool", "../pool.toml").stdout


@pytest.mark.parametrize("more", ["", "workdir = 'code'"])
def test_deleted_code_is_gone_and_unchanged_code_is_not_sent_again(winnow, ssh, more):
    winnow.write("model/__init__.py", "V = 1")
    winnow.write("train.py", "import model; print('score', model.V)")
    winnow.sweep(f"{PYTHON} train.py", SCORE)
    one_host(winnow, ssh, f"sync = true\n{more}")
    winnow(*ON_POOL)
    copy = "code" if more else ".cache/*/*"
    [script] = ssh.files_of("node1").glob(f"run/home/{copy}/train.py")
    (script.parent / "theirs").write_text("")
    inode = script.stat().st_ino
    winnow.shell("rm -r model; echo 'V = 2' > model.py; touch train.py")
    winnow(*ON_POOL, "--fresh")
    assert scores(winnow) == [2]
    names = [name for name in sorted(os.listdir(script.parent)) if not name.startswith(".")]
    assert names == ["model.py", "sweep.toml", "theirs", "train.py"]
    assert script.stat().st_ino == inode


def test_a_copy_that_has_long_been_unused_is_removed(winnow, ssh):
    winnow.sweep("true")
    one_host(winnow, ssh)
    cache = ssh.files_of("node1") / "run/home/.cache/winnow"
    for name in ("old", "recent"):
        winnow(*ON_POOL, "--dir", f"../{name}")
    winnow(*ON_POOL, "--dir", "../with-downloads", "--set", "shared=['downloads']")
    old, recent, shared = sorted(cache.glob("*/.winnow-synced-*"), key=os.path.getmtime)
    for record in (old, shared):
        os.utime(record, (1e9, 1e9))
    winnow(*ON_POOL)
    assert not old.parent.exists() and recent.exists() and shared.exists()


def test_another_script_of_that_name_in_the_home_folder_is_not_run(winnow, ssh):
    winnow.write("train.sh", "echo score 1")
    theirs = ssh.files_of("node1") / "run/home/train.sh"
    theirs.write_text("echo score 2")
    winnow.sweep("sh train.sh", SCORE)
    one_host(winnow, ssh, "")
    assert "does not have the same 'train.sh'" in winnow(*ON_POOL, code=1).stderr
    theirs.write_text("echo score 1")
    winnow(*ON_POOL)
    assert scores(winnow) == [1]


def test_a_node_that_joins_late_gets_the_code_from_the_start_of_the_run(winnow, slurm):
    winnow.write("train.sh", "echo score 1")
    winnow.sweep("sh train.sh", SCORE)
    for more in ("", "sync = true", f"sync = true\nworkdir = '{winnow.folder}'"):
        winnow.write("train.sh", "echo score 1")
        winnow.write("../pool.toml", slurm.pool(f"cpus = 1\nmax_nodes = 1\n{more}"))
        with slurm.filled():
            run = winnow.start(*ON_POOL, "--fresh")
            until(slurm.pending)
            winnow.write("train.sh", "echo score 2")
        run.finish()
        assert scores(winnow) == [1]
        assert winnow.lines("train.sh") == ["echo score 2"]


def test_results_from_two_different_checkouts_are_not_mixed(winnow, ssh):
    for number in (1, 2):
        folder = ssh.files_of(f"node{number}") / "run/home/code"
        folder.mkdir()
        (folder / "train.py").write_text(f"import time; time.sleep(0.3); print('score {number}')")
    winnow.sweep(f"{PYTHON} train.py", f"{SCORE}params.x = {list(range(40))}")
    winnow.write("../pool.toml", ssh.pool("workdir = 'code'\ncpus = 1"))
    assert "read another 'train.py'" in winnow(*ON_POOL, code=2).stderr
    assert len(set(scores(winnow))) == 1
    assert len(winnow.column("select distinct code_version from attempts")) == 2


def test_files_in_the_working_folder_follow_a_trial_to_another_node(winnow, ssh):
    winnow.sweep(
        "cat out/path; mkdir -p out; pwd >> out/path; [ {@attempt} = 2 ]",
    )
    for host, code in [("node1", 1), ("node2", 0)]:
        winnow.write("../pool.toml", ssh.pool("sync = true", hosts=[host]))
        winnow(*ON_POOL, "--retry-failed", code=code)
    assert trial_files(winnow, 1) == {"out/path": winnow("logs", "-t", 1).stdout * 2}


@pytest.mark.parametrize("had_files", [False, True])
def test_a_returned_folder_is_put_in_place_whole(winnow, ssh, had_files):
    first = 1 + had_files
    winnow.sweep(
        f"""cd $WINNOW_DIR; touch early; echo score $(ls | grep -c shard)
        [ {{@attempt}} = {first} ] && seq -f shard%g 10000 | xargs touch
        [ {{@attempt}} -gt {first} ]""",
        f"{SCORE}limits = {{ retries = 2, grace = '100ms' }}",
    )
    one_host(winnow, ssh, "sync = true\nnode_timeout = '3s'")
    run = winnow.start(*ON_POOL)
    shard = winnow.folder / "sweep.winnow/trials/1/shard1"
    driver = until(lambda: winnow.pids("driver") and winnow.driver())
    while not shard.exists():  # A pause here would miss the moment.
        assert run.poll() is None
    os.kill(driver, 9)
    run.wait()
    winnow(*ON_POOL)
    assert scores(winnow) == [10000]


def test_a_node_with_a_project_past_the_limits_says_so(winnow, ssh):
    many_files(ssh.files_of("node1") / "run/home/code", 20_001)
    winnow.sweep("true")
    one_host(winnow, ssh, "workdir = 'code'")
    assert "over 20,000 files" in winnow(*ON_POOL, code=1).stderr
