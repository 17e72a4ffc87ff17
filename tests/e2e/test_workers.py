"""Several processes for one trial, on this machine."""

import json

from harness import until


def test_each_has_its_rank_and_sees_all_its_trials_gpus(winnow):
    winnow.sweep(
        "echo $RANK $WORLD_SIZE $LOCAL_RANK $CUDA_VISIBLE_DEVICES $MASTER_ADDR $MASTER_PORT "
        "{@port}; echo winnow: loss=$RANK",
        "resources = { workers = 2, gpus = 1 }\npool = { cpus = 8, gpus = 3 }",
    )
    winnow("run", "sweep.toml", "--minimize", "loss")
    first, second = (winnow("logs", "-t", 1, "--rank", rank).stdout.split() for rank in (0, 1))
    assert first[:5] == ["0", "2", "0", "0,1", "127.0.0.1"]
    assert second[:6] == ["1", "2", "1", "0,1", "127.0.0.1", first[5]]
    assert len({first[5], first[6], second[6]}) == 3
    assert winnow.rows("select name, value from metrics") == [("loss", 0)]
    workers = winnow.rows("select outcome, gpus, log, command from workers order by rank")
    assert [row[:3] for row in workers] == [
        ("completed", "[0]", "logs/1-1.log"),
        ("completed", "[1]", "logs/1-1-rank1.log"),
    ]
    assert second[6] in json.loads(workers[1][3])[2]
    assert "has 2 workers" in winnow("logs", "-t", 1, "--rank", 2, code=2).stderr


def test_one_failure_ends_all(winnow):
    winnow.sweep(
        "[ $RANK = 1 ] && { echo its own words; exit 7; }; sleep 1000",
        "resources.workers = 3\npool.cpus = 3",
    )
    text = winnow("run", "sweep.toml", code=1).stderr
    assert "rank 1 exited with code 7" in text and "its own words" in text
    assert winnow.rows("select outcome, exit_code from attempts") == [("failed", 7)]
    outcomes = winnow.column("select outcome from workers order by rank")
    assert outcomes == ["interrupted", "failed", "interrupted"]


def test_all_start_together_or_not_at_all(winnow):
    winnow.sweep(
        'touch {@dir}/$RANK; until [ "$(ls {@dir} | wc -l)" = $WORLD_SIZE ]; do sleep 0.01; done',
        "params.x = { min = 1, max = 12 }\npool.cpus = 5\n"
        "resources = { workers = 3, override = [{ when = 'x % 3 == 0', workers = 4 }] }",
    )
    winnow("run", "sweep.toml")
    assert winnow.column("select count(*) from workers where outcome = 'completed'") == [40]
    counts = winnow.column(
        "select count(*) from workers a join workers b on b.started_at <= a.started_at "
        "and a.started_at < b.finished_at group by a.trial_id, a.rank"
    )
    assert max(counts) <= 5


def test_a_killed_drivers_workers_are_lost_and_run_again(winnow):
    winnow.sweep("[ {@attempt} = 2 ] || sleep 1000", "resources.workers = 2\npool.cpus = 2")
    run = winnow.start("run", "sweep.toml")
    status = winnow.status_when(lambda status: status["nodes"] and status["nodes"][0]["holders"])
    assert [holder["rank"] for holder in status["nodes"][0]["holders"]] == [0, 1]
    until(lambda: "trial" in winnow.processes().values())
    run.kill()
    winnow("run", "sweep.toml")
    outcomes = winnow.column("select outcome from workers order by attempt")
    assert outcomes == ["lost", "lost", "completed", "completed"]
