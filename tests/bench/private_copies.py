"""What a private working folder costs."""

import os
import statistics
import subprocess
import time

from speed import ask

TRIALS = 500


def make_files(folder, folders, each, suffix, content):
    for group in range(folders):
        (folder / str(group)).mkdir(parents=True)
        for number in range(each):
            (folder / f"{group}/f{number}{suffix}").write_bytes(content + b"# %d" % number)


def run(bench, folder, *args):
    """Gives the seconds until the first trial ran, and from each trial's start to the next."""
    directory = bench.new_directory()
    command = [bench.build / "winnow", "run", "--dir", directory, "-j1", f"-px=1..{TRIALS}", *args]
    os.sync()
    began = time.time()
    subprocess.run([*command, "--", "date", "+%s.%N"], cwd=folder, check=True, capture_output=True)
    first, last = (float((directory / f"logs/{one}-1.log").read_text()) for one in (1, TRIALS))
    assert ask(directory, "select count(*) from trials where state = 'completed'") == [TRIALS]
    left = sum(1 for _ in directory.glob("trials*/*/*"))
    return first - began, (last - first) / (TRIALS - 1), left


def measure(bench, what, folder):
    rounds = [(run(bench, folder), run(bench, folder, "--set=workdir=.")) for _ in range(3)]
    first = statistics.median(own[0] for own, _ in rounds)
    added = statistics.median(own[1] - in_place[1] for own, in_place in rounds)
    left = sum(own[2] for own, _ in rounds)
    bench.show(f"{what}: to the first trial", f"{first:.2f} s", "within 1 s", first < 1)
    bench.show("added to each later one", f"{added * 1000:.2f} ms", "under 5 ms", added < 0.005)
    bench.show("files left by all trials", left, "none", left == 0)


def folders(bench):
    """2,000 source files of 8 kB beside 200,000 data files, against the same run in place"""
    project = bench.folder / "projects/one"
    make_files(project / "src", 100, 20, ".py", b"x = 1\n" * 1333)
    make_files(project / "data", 200, 1000, ".jpg", b"")
    measure(bench, "outside git", project)
    subprocess.run("git init -q . && git add src", shell=True, cwd=project, check=True)
    measure(bench, "in git, with the data untracked", project)
    (project / ".gitignore").write_text("data/\n")
    measure(bench, "in git, with the data ignored", project)
    make_files(bench.folder / "projects/others", 2000, 20, ".py", b"")
    began = time.monotonic()
    done = subprocess.run(
        [bench.build / "winnow", "run", "--", "true"], cwd=project.parent, capture_output=True
    )
    seconds = time.monotonic() - began
    assert done.returncode == 2, done.stderr
    bench.show("refusing a folder of 42,000 source files", f"{seconds:.2f} s", "2 s", seconds < 2)
