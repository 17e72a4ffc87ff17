"""Writes sweeps of a Python function."""

import textwrap

from harness import PYTHON

RUN = ("run", "sweep.toml")
LOSS = "objective = { metric = 'loss', goal = 'min' }\n"
# For train.py. Each import leaves a line in a file.
PRELUDE = """import fcntl, json, os, signal, sys, time

def note(name, text=""):
    with open(os.path.join(HERE, name), "a") as file:
        file.write(f"{text}\\n")

def wait():
    with open(os.path.join(HERE, "gate")) as gate:
        fcntl.flock(gate, fcntl.LOCK_SH)

HERE = os.environ.get("WINNOW_PROJECT", os.getcwd())
note("imports", os.getpid())
"""


def define(winnow, source, rest="params.x = [1, 2, 3]", objective=LOSS, python=PYTHON):
    winnow.write("train.py", PRELUDE + textwrap.dedent(source))
    winnow.write(
        "sweep.toml", f"function = 'train.py:objective'\npython = '{python}'\n{objective}{rest}\n"
    )


def imports(winnow):
    return len(winnow.lines("imports"))


def losses(winnow):
    return winnow.column("select objective from trials order by id")
