"""Writes small projects, for the tests of private working folders."""

import os

from harness import PYTHON

RUN = ("run", "sweep.toml")
SCORE = "objective = { metric = 'score', goal = 'max' }\n"
MIB = 1 << 20

# It saves to a fixed path, waits until its neighbours have saved too, and scores what it loads.
FIXED_OUTPUT = """
import os, sys, time

def objective(params):
    os.makedirs("out", exist_ok=True)
    with open("out/model", "w") as file:
        file.write(str(params["k"]))
    time.sleep(0.3)
    return float(open("out/model").read()) + float(open("data/offset").read())

if __name__ == "__main__":
    print("score", objective({"k": sys.argv[1]}))
"""
AS_COMMAND = f"command = ['{PYTHON}', 'train.py', '{{k}}']\n"
AS_FUNCTION = f"function = 'train.py:objective'\npython = '{PYTHON}'\n"


def scores(winnow, directory="sweep.winnow"):
    return winnow.column(
        "select objective from trials where state = 'completed' order by id", directory
    )


def files_in(folder):
    """Gives the visible files below it, with their text."""
    return {
        str(path.relative_to(folder)): path.read_text()
        for path in folder.rglob("*")
        if path.is_file() and not path.name.startswith(".")
    }


def trial_files(winnow, trial):
    return files_in(winnow.folder / f"sweep.winnow/trials/{trial}")


def git(winnow, *ignored):
    winnow.write(".gitignore", "".join(f"{name}\n" for name in ignored))
    winnow.shell("git init -q && git add -A && git -c user.name=t -c user.email=t commit -qm one")


def many_files(folder, count):
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(count):
        os.close(os.open(folder / str(number), os.O_CREAT))


def meeting(winnow):
    """Gives shell text with which a trial says that it is up, and then waits for the gate."""
    return f'touch "{winnow.outside}/up$WINNOW_TRIAL"; flock -s "{winnow.folder}/gate" true'
