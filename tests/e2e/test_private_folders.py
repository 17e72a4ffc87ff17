"""Each trial runs in a private copy of the project, and what it writes there is its own."""

import os
import shutil
import signal

import pytest

from harness import CACHE, PYTHON, kill_together, need, until
from projects import (
    AS_COMMAND,
    AS_FUNCTION,
    FIXED_OUTPUT,
    MIB,
    RUN,
    SCORE,
    files_in,
    git,
    many_files,
    meeting,
    scores,
    trial_files,
)

HYDRA = CACHE / "hydra/bin/python"
UV = CACHE / "uv/bin/uv"


def wait_until_up(winnow, *trials):
    until(lambda: all((winnow.outside / f"up{trial}").exists() for trial in trials))


@pytest.mark.parametrize("start", [AS_COMMAND, AS_FUNCTION, AS_FUNCTION + "fork = false\n"])
def test_a_fixed_output_path_is_each_trials_own(winnow, start):
    winnow.write("train.py", FIXED_OUTPUT)
    winnow.write("data/offset", "10")
    winnow.write("out/model", "left by hand")
    winnow.write("sweep.toml", f"{start}{SCORE}params.k = [1, 2, 3, 4, 5, 6]")
    done = winnow(*RUN, "-j", 4)
    assert scores(winnow) == [11, 12, 13, 14, 15, 16]
    assert [trial_files(winnow, trial) for trial in (1, 6)] == [{"out/model": k} for k in "16"]
    assert (winnow.folder / "out/model").read_text() == "left by hand"
    assert "its files: sweep.winnow/trials/6" in done.stdout
    assert winnow("best", "--format", "dir").stdout == f"{winnow.folder}/sweep.winnow/trials/6\n"
    assert not [*winnow.folder.glob("sweep.winnow/trials.work"), *winnow.folder.glob(".winnow*")]


def test_a_trial_finds_nothing_of_the_one_before(winnow):
    for name in ("kept", "gone", "same-size", "replaced/inner", "linked"):
        winnow.write(name, "old")
    (winnow.folder / "link").symlink_to("linked")
    winnow.sweep(
        """ls -A . replaced; cat kept gone same-size link replaced/inner; echo
        rm gone; cp -p kept same-size; printf new > link; rm -r replaced; echo x > replaced
        mkdir -p new/deep ../beside; echo {x} > new/deep/file; echo {x} > ../beside/file""",
        "params.x = [1, 2, 3]",
    )
    winnow(*RUN, "-j", 1)
    logs = {winnow("logs", "-t", trial).stdout for trial in (1, 2, 3)}
    assert len(logs) == 1 and logs.pop().endswith("old" * 5 + "\n")
    found = trial_files(winnow, 3)
    found.pop("same-size", None)  # It has the same content, and may have the same time.
    assert found == {
        "linked": "new",
        "replaced": "x\n",
        "new/deep/file": "3\n",
        "_parent/beside/file": "3\n",
    }


def test_a_failure_names_the_projects_own_files(winnow):
    winnow.write("train.py", "def objective(params): 1 / 0\nif __name__ == '__main__': 1 / 0")
    for start in (AS_COMMAND, AS_FUNCTION):
        winnow.write("sweep.toml", f"{start}params.k = 1")
        assert f'File "{winnow.folder}/train.py"' in winnow(*RUN, "--fresh", code=1).stderr


def test_a_trial_that_writes_nothing_leaves_no_files(winnow):
    winnow.write("model.py", "")
    winnow("run", "-p", "x=1,2", "--", PYTHON, "-c", "import model")
    assert [path for path in winnow.folder.glob("sweep.winnow/trials/*/*")] == []
    assert sorted(os.listdir(winnow.folder)) == ["model.py", "sweep.winnow"]


def test_data_and_environments_are_linked_and_the_usual_paths_work(winnow):
    many_files(winnow.folder / "images/train", 1100)
    winnow.write("big.bin", "x" * 2 * MIB)
    winnow.write("../data/n", "above")
    winnow.write("lib/table.txt", "beside")
    winnow.write(
        "experiments/train.py",
        """import os, subprocess, sys
from pathlib import Path
root = Path(__file__).resolve().parents[1]
git = subprocess.check_output(["git", "rev-parse", "--show-toplevel", "HEAD"], text=True)
print(git.split("\\n")[0] == str(root), git.split("\\n")[1], sys.prefix != sys.base_prefix)
print(open("../../data/n").read(), (root / "lib/table.txt").read_text())
print(len(os.listdir("../images/train")), *[(root / name).is_symlink() for name in sys.argv[1:]])
""",
    )
    winnow.shell(f"{PYTHON} -m venv --without-pip .venv")
    git(winnow, ".venv", "images")
    winnow.write(
        "experiments/sweep.toml",
        "command = '../.venv/bin/python train.py images big.bin .venv lib'",
    )
    winnow("run", "experiments/sweep.toml")
    commit = winnow.shell("git rev-parse HEAD").stdout.strip()
    assert winnow("logs", "experiments/sweep.toml", "-t", 1).stdout.splitlines() == [
        f"True {commit} True",
        "above beside",
        "1100 True True True False",
    ]
    assert winnow.shell("git status --short").stdout == "?? experiments/sweep.toml\n"


@pytest.mark.parametrize("how", ["next attempt", "killed keeper", "all killed", "copied project"])
def test_the_next_attempt_finds_its_files_where_it_wrote_them(winnow, how):
    winnow.write("train.sh", "echo old")
    winnow.write("seed", "seed")
    winnow.sweep(
        f"""if [ {{@attempt}} = 1 ]; then
          mkdir out; echo 7 > out/step; echo more >> seed; {meeting(winnow)}; exit 1
        fi; sh train.sh; cat seed; echo score $(cat out/step)""",
        f"{SCORE}limits = {{ retries = 1, grace = '1s' }}",
    )
    gate = winnow.gate()
    run = winnow.start(*RUN)
    wait_until_up(winnow, 1)
    if how == "next attempt":
        run.send_signal(signal.SIGINT)
        run.finish(130)
        assert trial_files(winnow, 1) == {"out/step": "7\n", "seed": "seedmore\n"}
    elif how == "killed keeper":
        kill_together(winnow.pids("keeper"))
        run.finish()
    else:
        kill_together(winnow.pids("driver", "agent", "keeper", "trial"))
        run.wait()
    if how == "copied project":
        winnow.shell("cp -r . ../copy && find . -mindepth 1 -delete && cp -r ../copy/. .")
    gate.close()
    winnow.write("train.sh", "echo new")
    winnow(*RUN, "--accept-changes", "keep")
    assert scores(winnow) == [7]
    code = "old" if how == "killed keeper" else "new"
    assert winnow("logs", "-t", 1).stdout == f"{code}\nseedmore\nscore 7\n"
    assert trial_files(winnow, 1) == {"out/step": "7\n", "seed": "seedmore\n"}


def test_a_trial_of_a_moved_directory_leaves_its_successors_files_alone(winnow):
    winnow.sweep(f"echo {{x}} > model; {meeting(winnow).replace('/gate', '/gate{x}')}")
    with winnow.gate("gate2"):
        with winnow.gate("gate1"):
            first = winnow.start(*RUN, "-px=1")
            wait_until_up(winnow, 1)
            winnow.shell("mv sweep.winnow ../moved; rm ../up1")
            second = winnow.start(*RUN, "-px=2")
            wait_until_up(winnow, 1)
        first.finish(3)
        assert trial_files(winnow, 1) == {}
        assert files_in(winnow.outside / "moved/trials/1") == {"model": "1\n"}
    second.finish()
    assert trial_files(winnow, 1) == {"model": "2\n"}
    assert not list(winnow.folder.glob(".winnow*"))


def test_a_running_sweep_has_no_links_for_a_backup_to_follow(winnow):
    winnow.write("../.aws/credentials", "")
    winnow.write("../data/set", "")
    winnow.sweep(f"ls ../data ../.aws; {meeting(winnow)}")
    git(winnow)
    with winnow.gate():
        run = winnow.start(*RUN)
        wait_until_up(winnow, 1)
        assert winnow.shell("find sweep.winnow -type l; git status --short").stdout == "?? gate\n"
        winnow.signal_driver()
        until(lambda: not winnow.processes())
        assert winnow.shell("find . -type l").stdout == ""
    run.wait()
    log = winnow("logs", "-t", 1).stdout
    assert "set" in log and "credentials" not in log


def test_the_sweep_directory_may_be_a_mount_of_its_own(winnow):
    need(os.geteuid() == 0, "root, to mount")
    (winnow.folder / "volume").mkdir()
    script = 'mount -t tmpfs small volume && "$@" && cat volume/trials/2/model && ls -A . volume'
    words = ("run", "--dir", "volume", "-px=1,2", "--", "echo {x} > model")
    found = winnow(*words, under=("unshare", "-m", "sh", "-c", script, "-")).stdout
    assert found.startswith("2\n") and "trees" not in found and "trials.work" not in found


def test_the_workers_of_a_trial_share_their_folder(winnow):
    winnow.sweep(
        """echo {x} > rank$RANK; until [ -e rank0 ] && [ -e rank1 ]; do sleep 0.01; done
        until [ -s rank$((1 - RANK)) ]; do sleep 0.01; done; echo score $(cat rank1)""",
        f"{SCORE}params.x = [1, 2, 3]\nresources = {{ workers = 2, cpus = 0.5 }}",
    )
    winnow(*RUN)
    assert scores(winnow) == [1, 2, 3]
    assert trial_files(winnow, 2) == {"rank0": "2\n", "rank1": "2\n"}


def test_a_relative_metrics_file_is_each_trials_own(winnow):
    winnow.write("result.json", '{"score": 0}')
    winnow.sweep(
        """echo '{"score": {x}, "other": 1{x}}' > result.json; sleep 0.2""",
        f"{SCORE}params.x = [1, 2, 3]\nmetrics.file = 'result.json'",
    )
    assert "warning" not in winnow(*RUN, "-j", 3).stderr
    assert scores(winnow) == [1, 2, 3]
    winnow(*RUN, "--maximize", "other", "--accept-changes", "keep")
    assert winnow.rows("select objective, attempts from trials") == [(11, 1), (12, 1), (13, 1)]


OVERWRITES = "echo {k} > out/model; sleep 0.3; echo score $(cat out/model)"


def test_a_large_file_left_by_hand_is_not_overwritten(winnow):
    left = winnow.write("out/model", "0" * 3 * MIB)
    git(winnow, "out/")
    winnow.sweep(OVERWRITES, f"{SCORE}params.k = [1, 2, 3, 4, 5, 6]")
    winnow(*RUN, "-j", 4)
    assert scores(winnow) == [1, 2, 3, 4, 5, 6]
    assert winnow.column("select distinct attempts from trials") == [1]
    assert left.read_text() == "0" * 3 * MIB
    assert trial_files(winnow, 5) == {"out/model": "5\n"}


@pytest.mark.parametrize(
    "path",
    [
        "$(realpath out/model)",
        "$(cp -r out copy; echo copy/model)",
        "$(mv out/model out/previous; echo new > out/model; echo out/previous)",
    ],
    ids=["resolved", "copied", "renamed"],
)
def test_nor_is_one_that_a_trial_reaches_by_another_path(winnow, path):
    left = winnow.write("out/model", "0" * 3 * MIB)
    winnow.sweep(
        f'path={path}; echo {{k}} > "$path"; sleep 0.3; echo score $(cat "$path")',
        f"{SCORE}params.k = [1, 2, 3, 4]",
    )
    assert "which trials now get a copy of" in winnow(*RUN, "-j", 2).stderr
    assert scores(winnow) == [1, 2, 3, 4]
    assert left.read_text() == "0" * 3 * MIB


@pytest.mark.parametrize("case", ["in a linked folder", "with two workers", "among many"])
def test_nor_is_one_in_a_rarer_place(winnow, case):
    many_files(winnow.folder / "out/samples", 1100 if case == "in a linked folder" else 0)
    left = winnow.write("out/model", "0" * 3 * MIB)
    for number in range(40 if case == "among many" else 0):
        winnow.write(f"out/later{number}", "0" * (MIB + 1))
    workers = 2 if case == "with two workers" else 1
    resources = f"resources = {{ workers = {workers}, cpus = 0.5 }}"
    winnow.sweep(OVERWRITES, f"{SCORE}params.k = [1, 2, 3]\n{resources}")
    assert "was changed" not in winnow(*RUN).stderr
    assert scores(winnow) == [1, 2, 3]
    assert left.read_text() == "0" * 3 * MIB


def test_nor_is_one_too_large_to_copy(winnow):
    left = winnow.write("out/model", "")
    os.truncate(left, 3 * 1024 * MIB)
    winnow.sweep(OVERWRITES, f"{SCORE}params.k = [1, 2]")
    assert 'set shared = ["out/model"]' in winnow(*RUN, code=2).stderr
    assert left.stat().st_size == 3 * 1024 * MIB


@pytest.mark.parametrize("python", [PYTHON, CACHE / "python3.8/bin/python"])
def test_python_lists_and_removes_linked_folders_as_it_does_by_hand(winnow, python):
    need(os.path.exists(python), "Python 3.8, which packaging/dev test installs")
    for folder, count in [("data/train", 1100), ("data/val/a", 10), ("out/samples", 1100)]:
        many_files(winnow.folder / folder, count)
    winnow.write("data/prepare.py", "")
    winnow.write(
        "train.py",
        """import os, shutil
from pathlib import Path
print(sum(len(files) for _, _, files in os.walk("data")))
for found in Path("data").rglob("1*"), Path().glob("data/**/*"), Path("data").glob("**/a/*"):
    print(sorted(map(str, found)))
shutil.rmtree("out/"); os.mkdir("out"); Path("out/model").write_text("m")
""",
    )
    winnow("run", "--", python, "train.py")
    assert trial_files(winnow, 1) == {"out/model": "m"}
    assert len(os.listdir(winnow.folder / "out/samples")) == 1100
    assert winnow("logs", "-t", 1).stdout == winnow.shell(f"{python} train.py").stdout


def test_each_attempt_has_the_same_path_and_links_to_it_still_lead_somewhere(winnow):
    winnow.sweep('echo m > model; ln -sf "$PWD/model" best; pwd >> paths; [ {@attempt} = 2 ]')
    winnow(*RUN, code=1)
    winnow(*RUN, "--retry-failed")
    found = trial_files(winnow, 1)
    assert found["best"] == "m\n" and len(set(found["paths"].splitlines())) == 1


def test_a_plain_user_keeps_and_cleans_folders_that_a_trial_made_read_only(winnow):
    as_plain_user = ("setpriv", "--bounding-set=-all") if os.geteuid() == 0 else ()
    winnow.sweep("mkdir -p a/b; echo 1 > a/b/c; chmod -R a-w a", "params.x = [1, 2]")
    winnow(*RUN, "-j1", under=as_plain_user)
    assert trial_files(winnow, 2) == {"a/b/c": "1\n"}
    winnow("clean", "--keep-best", 0, under=as_plain_user)
    assert os.listdir(winnow.folder / "sweep.winnow/trials") == []


@pytest.mark.parametrize("kind", ["file", "folder"])
def test_no_result_counts_that_a_write_through_a_link_could_have_touched(winnow, kind):
    winnow.write("out/model", "0" * 3 * MIB if kind == "file" else "0")
    os.utime(winnow.folder / "out/model", (1e9, 1e9))
    for number in range(70):  # Only the newest files are protected.
        winnow.write(f"out/later{number}", "0" * (MIB + 1 if kind == "file" else 1))
    many_files(winnow.folder / "out/samples", 1100 if kind == "folder" else 0)
    winnow.sweep(
        f"[ -e out/model ] && [ $(head -c 1 out/model) != 0 ] && echo resumed; {OVERWRITES}",
        f"{SCORE}params.k = [1, 2, 3, 4]",
    )
    said = winnow(*RUN, "-j", 4, under=("prlimit", "--nofile=256")).stderr
    assert "was changed in the project itself" in said and "shared = [" in said
    winnow(*RUN, "-p", "k=1..6")
    assert scores(winnow) == [1, 2, 3, 4, 5, 6]
    first = winnow.column("select distinct outcome from attempts where attempt = 1 and run_id = 1")
    assert first == ["interrupted"]
    for trial in range(1, 7):
        assert winnow("logs", "-t", trial).stdout == f"score {trial}\n"
        assert trial_files(winnow, trial) == {"out/model": f"{trial}\n"}


def test_a_long_trial_that_writes_through_a_link_is_stopped_and_prunes_no_other(winnow):
    many_files(winnow.folder / "logs", 1100)
    winnow.sweep(
        """if [ {k} = 1 ] && [ {@attempt} = 1 ]; then
          touch logs/mine; for i in 1 2 3; do echo winnow: score=99 step=$i; done; sleep 1000
        fi
        [ {k} = 1 ] || sleep 0.3; for i in 1 2 3 4; do echo winnow: score={k} step=$i; done""",
        f"{SCORE}params.k = [1, 2, 3]\nearly_stop = {{ type = 'asha', max_step = 4 }}",
    )
    winnow(*RUN, "-j", 3)
    assert winnow.json("best", "--format", "json")[0]["objectives"] == {"score": 3}
    assert winnow.column("select max(value) from metrics") == [3]


def test_writing_into_a_huge_folder_stops_the_run_until_it_is_shared(winnow):
    many_files(winnow.folder / "data", 50_001)
    winnow.sweep("touch data/cache; echo score {k}", f"{SCORE}params.k = [1, 2]")
    assert 'set shared = ["data"]' in winnow(*RUN, code=2).stderr
    assert scores(winnow) == []
    winnow(*RUN, "--set", "shared=['data']")
    assert scores(winnow) == [1, 2]


def test_shared_paths_are_used_in_place(winnow):
    winnow.write("data/code.py", "")
    winnow.sweep(
        "for file in cache/a data/b deep/er/c ../up/d runs.db; do echo {x} >> $file; done",
        "params.x = [1, 2]\nshared = ['cache', './data/', 'deep/er', '../up', 'runs.db']",
    )
    winnow(*RUN, "-j", 1)
    for name in ("cache/a", "data/b", "deep/er/c", "../up/d", "runs.db"):
        assert winnow.lines(name) == ["1", "2"]
    assert trial_files(winnow, 1) == {}


@pytest.mark.parametrize(
    "rest, message",
    [
        ("shared = ['.']", 'to share that, set workdir = "."'),
        ("shared = ['..']", "holds the whole project"),
        ("shared = ['*.pt']", "must be a plain path"),
        ("shared = [1]", "sweep.toml:2"),
        ("shared = ['a']\nworkdir = '.'", "leave it or 'shared' out"),
        ("limits.keep_best = 1", "needs an objective"),
        ("pool = [{ type = 'ssh', hosts = ['a'], include = ['x'] }]", "needs sync = true"),
    ],
)
def test_keys_that_cannot_work_are_refused(winnow, rest, message):
    winnow.sweep("true", rest)
    assert message in winnow(*RUN, code=2).stderr


def test_a_folder_past_the_limits_is_refused_with_the_ways_out(winnow):
    for package in range(21):
        many_files(winnow.folder / f"p{package}", 1000)
        winnow.write(f"p{package}/x.py", "")
    said = winnow("run", "--", "true", code=2).stderr
    assert "over 20,000 files" in said and 'workdir = "."' in said and "shared" in said
    assert not (winnow.folder / "sweep.winnow").exists()
    winnow("run", "--set", "shared=['p1', 'p2']", "--", "true")
    winnow("run", "--set", "workdir=.", "--fresh", "--", "touch", "here")
    assert (winnow.folder / "here").exists()


def test_the_sweep_directory_may_be_the_project(winnow):
    winnow.write("train.sh", "ls; echo score 1")
    for trials in ("x=1", "x=1,2"):
        winnow("run", "--dir", ".", "-p", trials, "--maximize", "score", "--", "sh", "train.sh")
    assert winnow("logs", ".", "-t", 2).stdout == "train.sh\nscore 1\n"
    assert not (winnow.folder / ".gitignore").exists()


def test_a_fork_finds_what_its_import_made(winnow):
    winnow.write(
        "train.py",
        f"""import os
open({str(winnow.outside / "imports")!r}, "a").write("once\\n")
os.makedirs("out"); open("prepared", "w").write("10")
def objective(params):
    open("out/model", "w").write(str(params["k"]))
    return int(open("prepared").read()) + params["k"]
""",
    )
    winnow.write("sweep.toml", f"{AS_FUNCTION}{SCORE}params.k = [1, 2, 3]")
    winnow(*RUN)
    assert scores(winnow) == [11, 12, 13]
    assert winnow.lines("../imports") == ["once"]
    assert trial_files(winnow, 3) == {"out/model": "3"}


@pytest.mark.parametrize("left", [0, 3 * MIB])
def test_forks_that_write_beside_their_code_import_anew(winnow, left):
    winnow.write("data/offset", "10")
    if left:
        winnow.write("out/model", "0" * left)
    source = FIXED_OUTPUT.replace('"out', 'os.path.dirname(os.path.abspath(__file__)) + "/out')
    winnow.write("train.py", source)
    winnow.write("sweep.toml", f"{AS_FUNCTION}{SCORE}params.k = [1, 2, 3, 4, 5]")
    assert "imports its function anew" in winnow(*RUN, "-j", 4).stderr
    assert scores(winnow) == [11, 12, 13, 14, 15]
    assert trial_files(winnow, 2) == {"out/model": "2"}
    assert files_in(winnow.folder / "out") == ({"model": "0" * left} if left else {})


@pytest.mark.parametrize(
    "rest, folder",
    [("", None), ("workdir = '.'", None), ("", "run"), ("workdir = '.'", "${oc.env:HOME}/run")],
)
def test_hydra_trials_get_a_run_folder_each(winnow, rest, folder):
    need(HYDRA.exists(), "Hydra, which packaging/dev test installs with micromamba")
    winnow.write("config.yaml", "k: 0\n" + (f"hydra:\n run:\n  dir: {folder}\n" if folder else ""))
    winnow.write(
        "train.py",
        """import hydra, time
@hydra.main(config_path=".", config_name="config", version_base="1.1")
def main(config):
    open("model", "w").write(str(config.k))
    time.sleep(0.5)
    print("score", open("model").read())
main()
""",
    )
    winnow.sweep(f"{HYDRA} train.py {{@hydra}}", f"{SCORE}params.k = [1, 2, 3, 4]\n{rest}")
    winnow(*RUN, "-j", 4)
    assert scores(winnow) == [1, 2, 3, 4]
    models = list(winnow.outside.rglob("model"))
    assert sorted(path.read_text() for path in models) == ["1", "2", "3", "4"]
    assert all("sweep.winnow/trials/" in str(path) or "HOME" in folder for path in models)


def test_uv_uses_the_projects_own_environment(winnow):
    need(UV.exists(), "uv, which packaging/dev test installs")
    winnow.write("pyproject.toml", "[project]\nname = 'p'\nversion = '1'\nrequires-python = '>=3'")
    winnow.write("train.py", "import sys; print(sys.prefix); open('model', 'w').write('m')")
    winnow.sweep(f"{UV} run -q --offline --python {PYTHON} train.py", "params.x = [1, 2]")
    winnow(*RUN)
    assert winnow("logs", "-t", 2).stdout == f"{winnow.folder}/.venv\n"
    assert trial_files(winnow, 2) == {"model": "m"}


def test_trials_that_each_write_the_same_large_file_are_named(winnow):
    winnow.sweep(
        "mkdir data; head -c 5000000 /dev/zero > data/set; head -c 6000000 /dev/urandom > model",
        "params.x = [1, 2, 3]",
    )
    said = winnow(*RUN).stderr
    assert said.count("each write the same") == 1
    assert "'data/set' (5 MB)" in said and 'shared = ["data"]' in said


def test_a_sweep_that_will_not_fit_on_the_disk_says_so(winnow):
    room = shutil.disk_usage(winnow.folder).free
    winnow.sweep(
        f"truncate -s {room // 10} model; [ {{x}} = 1 ] || sleep 1000",
        "params.x = { min = 1, max = 100 }\nlimits.jobs = 1\nsearch.sampler = 'grid'",
    )
    winnow.start(*RUN).expect("this sweep will not fit on the disk")


SAVES = "echo {x} > model; echo log; echo score {x}; [ {x} != 2 ]"


def with_files(winnow):
    return sorted(int(path.parent.name) for path in winnow.folder.glob("*/trials/*/model"))


def test_clean_removes_only_the_files_of_other_finished_trials(winnow):
    winnow.write("in.cfg", "{x}")
    winnow.sweep(SAVES, f"{SCORE}params.x = [5, 2, 9, 1, 7]\ntemplates.cfg = 'in.cfg'")
    winnow(*RUN)
    before = winnow.rows("select * from trials"), winnow.rows("select * from metrics")
    assert with_files(winnow) == [1, 2, 3, 4, 5]
    assert "removed the files of 3 trials" in winnow("clean", "--keep-best", 2).stderr
    assert with_files(winnow) == [3, 5]
    assert trial_files(winnow, 1) == {"cfg": "5"}
    assert (winnow.rows("select * from trials"), winnow.rows("select * from metrics")) == before
    assert winnow("logs", "-t", 4).stdout == "log\nscore 1\n"
    assert "--keep-best" in winnow("clean", code=2).stderr


def test_keep_best_removes_files_during_the_run_but_not_those_of_an_unfinished_trial(winnow):
    winnow.sweep(
        SAVES.replace("echo log", "[ {x} != 0 ] || sleep 1000"),
        f"{SCORE}params.x = [0, 5, 2, 9, 1]\nlimits = {{ keep_best = 1, jobs = 2 }}",
    )
    run = winnow.start(*RUN)
    winnow.status_when(lambda status: status["counts"]["completed"] == 3)
    until(lambda: with_files(winnow) == [4])
    run.send_signal(signal.SIGINT)
    run.finish(130)
    assert with_files(winnow) == [1, 4]
    assert sorted(os.listdir(winnow.folder / "sweep.winnow/trials")) == ["1", "4"]
