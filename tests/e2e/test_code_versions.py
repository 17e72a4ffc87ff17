"""Trials run the code as it was when the run started, and results say which that was."""

import shutil
import subprocess

import pytest

from harness import PYTHON, need, until
from projects import AS_COMMAND, AS_FUNCTION, MIB, RUN, SCORE, git, many_files, meeting, scores

TRAIN = """import sys
def objective(params):
    import model
    return model.V + params["k"]
if __name__ == "__main__":
    print("score", objective({"k": int(sys.argv[1])}))
"""


def project(winnow, start=AS_COMMAND):
    winnow.write("train.py", TRAIN)
    winnow.write("model.py", "import os\n\nV = 10\n")
    winnow.write("unused.py", "")
    winnow.write("README.md", "")
    winnow.write("sweep.toml", f"{start}{SCORE}params.k = [1, 2]")


@pytest.fixture(params=["access times", "no access times"])
def disk(request, winnow):
    """On a FUSE mount, as on NFS, the times of access do not show what was read."""
    if request.param == "access times":
        yield
        return
    need(shutil.which("bindfs"), "bindfs")
    real = winnow.outside / "real"
    real.mkdir()
    need(subprocess.run(["bindfs", real, winnow.folder]).returncode == 0, "FUSE")
    yield
    winnow.clean_up()
    subprocess.run(["fusermount", "-uz", winnow.folder], check=True)


INSTALLS = {
    "a script's neighbour": "",
    "a path file": "{source}",
    "a finder": "import sys, editable; sys.meta_path.append(editable.Finder)",
}


@pytest.mark.parametrize("install", INSTALLS)
def test_an_edit_during_the_run_reaches_no_trial(winnow, install):
    source = winnow.folder / ("src" if INSTALLS[install] else "")
    model = winnow.write(source / "model/value.py", "V = 1")
    winnow.write(source / "model/__init__.py", "from model.value import V")
    winnow.shell(f"{PYTHON} -m venv --without-pip .venv")
    [packages] = winnow.folder.glob(".venv/lib/*/site-packages")
    (packages / "model.pth").write_text(INSTALLS[install].format(source=source))
    (packages / "editable.py").write_text(
        f"""from importlib.util import spec_from_file_location as spec
class Finder:
    def find_spec(name, *_):
        return spec(name, {str(source / "model/__init__.py")!r}) if name == "model" else None
"""
    )
    winnow.write("train.py", "import model; print('score', model.V)")
    winnow.sweep(f"{meeting(winnow)}; .venv/bin/python train.py", f"{SCORE}params.x = [1, 2, 3]")
    with winnow.gate():
        run = winnow.start(*RUN, "-j", 1)
        until((winnow.outside / "up1").exists)
        model.write_text("V = 22")
    run.finish()
    assert scores(winnow) == [1, 1, 1]
    assert "+ 1: V = 22" in winnow(*RUN, code=2).stderr


def test_a_script_named_by_its_absolute_path_is_frozen_too(winnow):
    script = winnow.folder / "train.sh"
    script.write_text(f"echo 'echo score 2' > '{script}'; echo score 1")
    winnow("run", "-j1", "-p", "x=1,2", "--maximize", "score", "--", "sh", script)
    assert scores(winnow) == [1, 1]


@pytest.mark.parametrize("start", [AS_COMMAND, AS_FUNCTION])
def test_only_a_change_to_what_trials_read_is_refused(winnow, disk, start):
    project(winnow, start)
    winnow(*RUN)
    for name in ("unused.py", "README.md", "new.py"):
        winnow.write(name, "# edited")
    assert "warning" not in winnow(*RUN, "-p", "k=1..3").stderr
    winnow.write("model.py", "import os\n\nV = 20\n")
    said = winnow(*RUN, "-p", "k=1..4", code=2).stderr
    assert "  model.py has changed:\n    - 3: V = 10\n    + 3: V = 20\n" in said
    [change] = winnow.json("plan", "sweep.toml", "--json")["resume"]["changes"]
    assert change["key"] == "files.model.py"
    winnow(*RUN, "-p", "k=1..4", "--accept-changes", "keep")
    winnow(*RUN, "-p", "k=1..4")
    assert scores(winnow) == [11, 12, 13, 24]
    versions = winnow.column("select code_version from trials order by id")
    assert versions[0] == versions[1] and len(set(versions)) == 3
    assert winnow.column("select code_version from attempts order by trial_id") == versions
    assert f"code: {versions[3]}" in winnow("show", "-t", 4).stdout
    assert versions[3] in winnow("report", "-o", "-").stdout
    (winnow.folder / "model.py").unlink()
    assert "model.py is gone" in winnow(*RUN, code=2).stderr


def test_in_ci_a_commit_that_ruins_the_model_fails_the_gate(winnow):
    project(winnow)
    git(winnow)
    job = (*RUN, "--accept-changes", "discard")
    winnow(*job)
    assert "nothing to run" in winnow(*job).stderr
    winnow("best", "--require", "score > 10")
    winnow.write("model.py", "V = 0")
    winnow(*job)
    winnow("best", "--require", "score > 10", code=1)
    assert winnow.shell("git status --short").stdout == " M model.py\n"


def test_an_edit_changes_nothing_while_no_trial_has_a_result(winnow):
    project(winnow)
    winnow.write("model.py", "V = oops")
    winnow(*RUN, code=1)
    winnow.write("model.py", "V = 5")
    winnow(*RUN, "--retry-failed")
    assert scores(winnow) == [6, 7]


def test_a_change_to_linked_data_is_refused_but_not_one_to_an_output(winnow):
    winnow.write("data.csv", "1" * 2 * MIB)
    winnow.write("results.csv", "")
    winnow.sweep("echo {k} >> results.csv; echo score $(head -c1 data.csv)", f"{SCORE}params.k = 1")
    winnow(*RUN)
    winnow.write("results.csv", "by hand")
    winnow(*RUN)
    winnow.write("data.csv", "2" * 2 * MIB)
    assert "data.csv has changed\n" in winnow(*RUN, code=2).stderr


@pytest.mark.parametrize("count", [3, 1100, 50_001], ids=["copied", "linked", "huge"])
def test_a_new_file_in_a_folder_of_data_is_refused_but_not_one_elsewhere(winnow, count):
    many_files(winnow.folder / "data", count)
    many_files(winnow.folder / "unused", min(count, 1100))
    winnow.write("lib/model.py", "")
    winnow.sweep("ls . lib; echo score $(ls data/ | wc -l)", f"{SCORE}params.k = 1")
    winnow(*RUN)
    for path in ("notes.txt", "lib/notes.txt", "unused/new"):
        winnow.write(path, "")
    winnow(*RUN)
    new = winnow.write("data/new", "")
    assert "data has changed\n" in winnow(*RUN, code=2).stderr
    new.unlink()
    winnow(*RUN)


@pytest.mark.parametrize("start", [AS_COMMAND, AS_FUNCTION])
def test_show_reproduces_a_trial_with_its_own_code(winnow, start):
    project(winnow, start)
    winnow(*RUN)
    (winnow.folder / "model.py").unlink()
    winnow.write("model/__init__.py", "V = 30")
    winnow(*RUN, "-p", "k=3", "--accept-changes", "keep")
    for trial, score in [(2, "12"), (3, "33")]:
        assert score in winnow.shell(winnow.json("show", "-t", trial, "--json")["reproduce"]).stdout
    folder = winnow("checkout", "-t", 1, "--to", winnow.outside / "one").stdout.rstrip("\n")
    assert open(f"{folder}/model.py").read() == "import os\n\nV = 10\n"
    assert "not an empty folder" in winnow("checkout", "-t", 1, "--to", ".", code=2).stderr


def test_a_stated_workdir_has_no_version(winnow):
    project(winnow)
    winnow(*RUN, "--set", "workdir=.")
    assert winnow.column("select distinct code_version from attempts") == [None]
    assert "not stored" in winnow("checkout", "-t", 1, "--to", "x", code=2).stderr
