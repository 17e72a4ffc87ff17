"""Other programs on the database, bad disks, and other hosts."""

import contextlib
import os
import shutil
import signal
import sqlite3
import subprocess

import pytest

from harness import WAIT, need, until

COMMAND = ["-j", 2, "-p", "x=1..40", "--minimize", "loss", "--", f"{WAIT}; echo winnow: loss={{x}}"]
ALL_DONE = [(x, "completed", 1) for x in range(1, 41)]
RESULTS = "select objective, state, attempts from trials order by 1"


def as_host(name):
    return ["unshare", "-u", "sh", "-c", f'hostname {name} && exec "$@"', "sh"]


@contextlib.contextmanager
def mounted(point, *command):
    need(os.geteuid() == 0, "root, to mount a file system")
    point.mkdir(exist_ok=True)
    need(subprocess.run([*command, point]).returncode == 0, f"to be able to run {command[0]}")
    try:
        yield point
    finally:
        subprocess.run(["umount", "-l", point], check=True)


@pytest.mark.in_place
def test_an_open_read_transaction_stops_nothing(winnow):
    gate = winnow.gate()
    run = winnow.start("run", *COMMAND)
    winnow.status_when(lambda s: s["counts"]["running"] == 2)
    with winnow.connect() as reader:
        assert reader.executescript("begin").execute("select * from trials").fetchall()
        gate.close()
        run.finish()
        assert reader.execute("select count(*) from trials").fetchall() == [(2,)]
    assert winnow.rows(RESULTS) == ALL_DONE


@pytest.mark.parametrize(
    "safe_mode, begin", [("0", "begin immediate"), ("1", "begin; select * from trials")]
)
def test_a_lock_pauses_admission_and_loses_nothing(winnow, safe_mode, begin):
    gate = winnow.gate()
    run = winnow.start("run", *COMMAND, env={"WINNOW_NETWORK_FS": safe_mode})
    winnow.status_when(lambda s: s["counts"]["running"] == 2)
    with winnow.connect(mode="rw") as other:
        other.executescript(begin)
        gate.close()
        run.expect("waiting: another program holds a lock on sweep.db")
        # From another process: closing the file in this one would drop the lock.
        winnow.status_when(lambda s: [wait["reason"] for wait in s["waiting"]] == ["store"])
        assert "trial" not in winnow.processes().values()
    assert run.finish().count("waiting") == 1
    assert winnow.rows(RESULTS) == ALL_DONE


def test_a_run_waits_for_a_lock_on_a_closed_database(winnow):
    winnow("run", "-p", "x=1", "--", "true")
    with winnow.connect(mode="rw") as other:
        other.execute("begin exclusive")
        winnow("run", "-p", "x=1,2", "--time-limit", "1s", "--", "true", code=75)
        run = winnow.start("run", "-p", "x=1,2", "--", "true")
        run.expect("waiting: another program holds a lock")
    run.finish()


def test_a_lock_cannot_outlast_a_second_ctrl_c(winnow):
    gate = winnow.gate()
    run = winnow.start("run", *COMMAND)
    winnow.status_when(lambda s: s["counts"]["running"] == 2)
    with winnow.connect(mode="rw") as other:
        other.execute("begin immediate")
        gate.close()
        run.expect("waiting: another program")
        until(lambda: run.send_signal(signal.SIGINT) or run.poll() is not None)
        assert run.returncode in (130, -signal.SIGINT), run.text()  # the last may meet it exiting
    winnow("run", *COMMAND)
    assert [row[:2] for row in winnow.rows(RESULTS)] == [row[:2] for row in ALL_DONE]


@pytest.mark.parametrize(
    "options, work",
    [
        ("size=600k", "true"),
        ("size=2m", "head -c 20000 /dev/zero > {@dir}/checkpoint"),
        ("size=2m", "head -c 20000 /dev/zero"),
        ("size=9m,nr_inodes=100", "true"),
    ],
    ids=["database", "checkpoints", "logs", "inodes"],
)
@pytest.mark.in_place
def test_a_full_disk_stops_the_sweep_and_fails_no_trial(winnow, options, work):
    count = 3000 if options == "size=600k" else 200
    command = ["run", "--dir", "disk/s", "-p", f"x=1..{count}", "--", f"{work} && true"]
    if "inodes" in options:  # A private copy links to whatever happens to lie around the project.
        command[1:1] = ["--set", "workdir=."]
    with mounted(winnow.folder / "disk", "mount", "-t", "tmpfs", "-o", options, "small") as disk:
        for _ in range(2):
            assert "disk" in winnow(*command, code=3).stderr
            counts = winnow.json("status", "disk/s", "--json")["counts"]
            assert 0 < counts["completed"] < count and counts["failed"] == 0
        subprocess.run(["mount", "-o", "remount,size=99m,nr_inodes=99k", disk], check=True)
        winnow(*command)
        assert winnow.rows(
            "select outcome, count(*) from attempts where outcome <> 'interrupted' " "group by 1",
            "disk/s",
        ) == [("completed", count)]


def change(path, sql):
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.executescript(sql)


def overwrite_middle(path):
    with path.open("r+b") as file:
        file.seek(path.stat().st_size // 4)
        file.write(b"\xff" * (path.stat().st_size // 2))


@pytest.mark.parametrize(
    "damage, message",
    [
        (lambda path: os.truncate(path, path.stat().st_size // 2), "truncated"),
        (lambda path: os.truncate(path, path.stat().st_size - 100), "truncated"),
        (lambda path: os.truncate(path, 0), "truncated"),
        (overwrite_middle, "damaged"),
        (lambda path: path.write_text("id,loss\n" * 999), "not a winnow database"),
        (lambda path: path.unlink() or change(path, "create table t(a)"), "not a winnow database"),
        (lambda path: change(path, "pragma user_version = 99"), "newer winnow"),
    ],
    ids=["half", "last-page", "empty", "middle", "text", "foreign", "newer"],
)
def test_an_unusable_database_is_named_and_left_alone(winnow, damage, message):
    winnow("run", *COMMAND)
    path = winnow.folder / "sweep.winnow/sweep.db"
    damage(path)
    before = path.read_bytes()
    for words in (["run", *COMMAND], ["trials"], ["discard", "--where", "x = 1"]):
        assert message in winnow(*words, code=3).stderr
        assert path.read_bytes() == before
    winnow("run", "--fresh", *COMMAND)


def test_trial_folders_without_their_database_are_not_reused(winnow):
    winnow("run", "--", "true")
    (winnow.folder / "sweep.winnow/sweep.db").unlink()
    assert "no sweep.db" in winnow("run", "--", "true", code=3).stderr


@pytest.mark.parametrize("ending", ["clean", "killed", "killed, without -shm"])
def test_a_read_only_folder_can_be_read(winnow, ending):
    last = "" if ending == "clean" else "; [ {x} != 3 ] || sleep 1000"
    run = winnow.start("run", "-p", "x=1..3", "--minimize", "m", "--", "echo winnow: m={x}" + last)
    if ending != "clean":
        winnow.status_when(lambda s: s["counts"]["completed"] == 2)
        run.kill()
    run.wait()
    if "shm" in ending:
        (winnow.folder / "sweep.winnow/sweep.db-shm").unlink()
    with mounted(
        winnow.folder / "ro", "mount", "--bind", "-o", "ro", winnow.folder / "sweep.winnow"
    ):
        assert winnow.json("best", "ro", "--format", "json")[0]["params"] == {"x": 1}
        assert not winnow.json("status", "ro", "--json")["alive"]
        assert winnow("logs", "ro", "-t", 2).stdout == "winnow: m=2\n"
        if ending == "clean":
            assert (
                winnow.shell("sqlite3 ro/sweep.db 'select sum(m) from results'").stdout == "6.0\n"
            )


@pytest.mark.in_place
def test_a_directory_resumes_on_another_path_and_host(winnow):
    need(os.geteuid() == 0, "root, to change the host name")
    winnow.sweep(
        'cat "$WINNOW_DIR/saved" || { echo {x} > {@dir}/saved; echo >> up; sleep 1000; }',
        "params.x = [1, 2]\nlimits.jobs = 2",
    )
    run = winnow.start("run", "sweep.toml", under=as_host("first"))
    until(lambda: len(winnow.lines("up")) == 2)
    winnow("stop")
    run.finish(75)
    winnow.shell("mkdir else; tar c sweep.toml sweep.winnow | tar x -C else; rm -r sweep.*")
    winnow("run", "else/sweep.toml", under=as_host("second"))
    assert winnow("logs", "else/sweep.toml", "-t", 2).stdout == "2\n"
    assert winnow.column("select host from runs", "else/sweep.winnow") == ["first", "second"]


@pytest.fixture
def two_hosts(winnow):
    """Two FUSE mounts of one folder, a/ and b/, which share neither locks nor memory."""
    server = winnow.outside / "server"
    server.mkdir()
    with mounted(winnow.folder / "a", "bindfs", server), mounted(
        winnow.folder / "b", "bindfs", server
    ):
        yield


@pytest.mark.in_place
def test_status_and_stop_work_from_another_host(winnow, two_hosts):
    here, there = {"under": as_host("one")}, {"under": as_host("two")}
    command = ["-j", 2, "-p", "x=1..100000", "--", f"[ {{x}} != 1 ] || {WAIT}"]
    with winnow.gate():
        run = winnow.start("run", "--dir", "a/s", *command, **here)
        status = winnow.status_when(lambda s: s["counts"]["completed"] > 5, "b/s", **there)
        assert status["alive"] and status["driver"] == {"host": "one", "pid": run.pid}
        assert not (winnow.outside / "server/s/sweep.db-wal").exists()
        assert "on one" in winnow("run", "--dir", "b/s", *command, code=4, **there).stderr
        assert "is cancelled" in winnow("stop", "b/s", "-t", 1, **there).stderr
        winnow("stop", "b/s", **there)
        run.finish(75)
    assert winnow.rows("pragma integrity_check", "b/s") == [("ok",)]


@pytest.mark.in_place
def test_a_silent_driver_is_replaced_and_then_gives_way(winnow, two_hosts):
    # A second copy would find the lock taken, and fail.
    script = f'flock -n copy sh -c \'[ "$(hostname)" = two ] || {WAIT}\''
    command = ["--set", "pool.node_timeout=12s", "--set", "limits.grace=1s", "--", script]
    with winnow.gate():
        run = winnow.start("run", "--dir", "a/s", *command, under=as_host("one"))
        winnow.status_when(lambda s: s["counts"]["running"] == 1, "a/s")
        shutil.copytree(winnow.folder / "b/s", winnow.folder / "b/copy")
        assert not winnow.json("status", "b/copy", "--json", under=as_host("two"))["alive"]
        run.send_signal(signal.SIGSTOP)
        winnow("run", "--dir", "b/s", *command, under=as_host("two"))
        run.send_signal(signal.SIGCONT)
        assert "took over" in run.finish(3)
    assert winnow.column("select outcome from attempts", "b/s") == ["lost", "completed"]


@pytest.mark.in_place
def test_a_lock_does_not_run_down_a_trials_time(winnow):
    gate = winnow.gate()
    run = winnow.start(
        "run",
        "--set",
        "limits.trial_time=8s",
        "--set",
        "limits.grace=0s",
        "--",
        f"[ {{@attempt}} = 2 ] || {{ echo $$ > pid; {WAIT}; yes winnow: $(seq -f m%.0f=1 99); }}",
    )
    [pid] = until(lambda: winnow.lines("pid"))
    with winnow.connect(mode="rw") as other:
        other.execute("begin immediate")
        gate.close()
        until(lambda: not os.path.exists(f"/proc/{pid}"))
    run.finish()
    assert winnow.column("select outcome from attempts") == ["interrupted", "completed"]
