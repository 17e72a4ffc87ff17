"""After many short trials, the next one is sent to its node while the last still runs."""

from harness import until
from projects import RUN, SCORE, scores, trial_files

ALL = list(range(1, 31))
WAITING = "select trial_id from _attempt where outcome = 'waiting'"


def define(winnow, place, more="", ending="true"):
    winnow.sweep(
        f"echo {{x}} >> {place}/ran; echo {{x}} > mine\n"
        f"[ {{x}} != 25 ] || flock -s {place}/gate true; echo score {{x}}; {ending}",
        f"{SCORE}params.x = {ALL}\nsearch.sampler = 'grid'\n{more}",
    )


def start_until_26_waits(winnow, **options):
    define(winnow, "~", **options)
    gate = winnow.gate()
    run = winnow.start(*RUN, "-j1")
    winnow.status_when(lambda _: winnow.column(WAITING) == [26])
    return run, gate


def ran(winnow):
    return list(map(int, winnow.lines("../ran")))


def test_a_trial_that_waits_is_queued_and_starts_when_the_last_has_ended(winnow):
    run, gate = start_until_26_waits(winnow)
    assert winnow.rows("select state, attempts from trials where id > 25") == [("queued", 0)]
    assert winnow.column("select max(trial_id) from attempts") == [25]
    gate.close()
    run.finish()
    assert ran(winnow) == ALL == scores(winnow)
    assert not winnow.rows(
        "select 1 from attempts a join attempts b on b.trial_id = a.trial_id + 1 "
        "where b.started_at < a.finished_at"
    )


def test_it_does_not_start_once_the_run_drains(winnow):
    run, gate = start_until_26_waits(winnow)
    winnow("stop", "--drain")
    until(lambda: not winnow.column(WAITING))
    gate.close()
    run.wait()
    assert ran(winnow) == ALL[:25]
    winnow(*RUN, "-j1")
    assert ran(winnow) == ALL and winnow.column("select distinct attempts from trials") == [1]


def test_it_can_be_cancelled(winnow):
    run, gate = start_until_26_waits(winnow)
    winnow("stop", "-t", 26)
    until(lambda: winnow.column("select id from trials where state = 'cancelled'") == [26])
    gate.close()
    run.finish()
    assert ran(winnow) == [x for x in ALL if x != 26]


def test_it_does_not_follow_the_failure_that_ends_the_sweep(winnow):
    run, gate = start_until_26_waits(winnow, more="limits.max_failures = 0", ending="[ {x} != 25 ]")
    gate.close()
    run.finish(1)
    assert ran(winnow) == ALL[:25]


def test_after_a_crash_it_counts_as_lost_since_it_may_have_begun(winnow):
    run, gate = start_until_26_waits(winnow)
    winnow.signal_driver()
    run.wait()
    gate.close()
    winnow(*RUN)
    assert scores(winnow) == ALL
    assert winnow.column("select trial_id from attempts where outcome = 'lost'") == [25, 26]


def test_a_long_trial_holds_up_no_other(winnow):
    define(winnow, "~")
    with winnow.gate():
        run = winnow.start(*RUN, "-j2")
        winnow.status_when(lambda status: status["counts"]["completed"] == 29)
    run.finish()
    assert sorted(ran(winnow)) == ALL


def test_on_a_host_its_files_come_home_and_it_can_be_adopted(winnow, ssh):
    pool = ssh.pool("cpus = 1\nsync = true", ["node1"])
    # A trial lasts long enough for its successor to arrive.
    define(winnow, "/run/fixture", pool, "[ {x} -lt 22 ] || sleep 0.5")
    with winnow.gate(ssh.files / "gate"):
        run = winnow.start(*RUN)
        winnow.status_when(lambda _: winnow.column(WAITING) == [26])
        winnow.signal_driver()
        run.wait()
        run = winnow.start(*RUN)
        run.expect("adopted")
    run.finish()
    assert list(map(int, (ssh.files / "ran").read_text().split())) == ALL == scores(winnow)
    sent_ahead = winnow.column("select trial_id from _attempt where sent_at and exit_code = 0")
    assert 25 in sent_ahead
    for trial in sent_ahead:
        assert trial_files(winnow, trial) == {"mine": f"{trial}\n"}
        assert winnow("logs", "-t", trial).stdout == f"score {trial}\n"
