"""Trials that misbehave."""

import re
from pathlib import Path

import pytest

from harness import WAIT, until


@pytest.mark.parametrize(
    "flood",
    [
        "yes some output",
        "tr '\\0' x < /dev/zero",
        "cat /dev/urandom",
        "yes winnow: loss=9 a=1",
        "seq -f 'winnow: m%.0f=1' 1 inf",
        "yes 'winnow: {{{'",
    ],
)
def test_an_endless_flood_holds_up_no_one(winnow, flood):
    run = winnow.start(
        "run",
        "-j",
        2,
        "-p",
        "x=1..40",
        "--minimize",
        "loss",
        "--set",
        "limits.log_size=1MiB",
        "--",
        f"[ {{x}} = 1 ] && {flood}; {WAIT}; echo winnow: loss={{x}}",
    )
    log = winnow.folder / "sweep.winnow/logs/1-1.log"
    until(lambda: log.exists() and b"[winnow left out" in log.read_bytes())
    winnow.status_when(lambda s: s["counts"]["completed"] == 39)
    winnow("stop", "-t", 1)
    assert len(run.finish()) < 2000
    assert log.stat().st_size <= 1 << 20
    assert winnow.json("best", "--format", "json")[0]["trials"] == [2]


def test_a_capped_log_keeps_head_and_tail_and_every_report_counts(winnow):
    winnow(
        "run",
        "--minimize",
        "m",
        "--set",
        "objective.reduce=best",
        "--set",
        "limits.log_size=10kB",
        "--",
        "echo first; seq 99999; echo winnow: m=1; seq 99999; echo winnow: m=2; echo last",
    )
    log = winnow("logs", "-t", 1).stdout
    assert re.fullmatch(r"first\n.*\[winnow left out [\d,]+ bytes.*last\n", log, re.S)
    assert len(log) <= 10_000
    assert winnow.column("select objective from trials") == [1]


@pytest.mark.parametrize(
    "script",
    [
        "echo winnow: m=1; exec >&- 2>&-; sleep 0.1",
        "read line; cat; echo winnow: m=1",
        "cat /dev/tty; echo winnow: m=1",
        "sleep 1000 & echo winnow: m=1",
        "sleep 1000 & kill -STOP $!; echo winnow: m=1",
        "printf '\\0\\377\\n'; echo winnow: m=1 > /dev/stderr",
        "trap '' TERM; kill 0; echo winnow: m=1",
        "echo winnow: m=oops; echo winnow: m=1",
    ],
)
def test_it_ends_properly(winnow, script):
    winnow("run", "-p", "x=1,2", "--minimize", "m", "--set", "limits.grace=1s", "--", script)
    assert winnow.rows("select state, objective from trials") == [("completed", 1)] * 2
    assert winnow.processes() == {}


def test_a_trial_gets_no_descriptor_or_ignored_signal_of_ours(winnow):
    winnow("run", "--", "sh", "-c", "ls /proc/$$/fd; grep -E 'Sig(Ign|Blk)' /proc/self/status")
    ignored = re.search(r"SigIgn:\s(\w+)", Path("/proc/self/status").read_text())[1]
    expected = int(ignored, 16) & ~sum(1 << (number - 1) for number in (1, 2, 3, 13, 25))
    assert winnow("logs", "-t", 1).stdout.split() == [
        "0",
        "1",
        "2",
        "SigBlk:",
        "0" * 16,
        "SigIgn:",
        f"{expected:016x}",
    ]


def test_a_malformed_report_warns_once(winnow):
    done = winnow("run", "--", "echo winnow: a; echo winnow: b")
    assert done.stderr.count("warning: trial 1: malformed report") == 1
