"""Has Ray Tune write an experiment into FOLDER/old, and prints what it says of each trial.

Start it through tests/bench/peers/offline.
"""

import json
import os
import socket
import sys
import tempfile

if [name for _, name in socket.if_nameindex()] != ["lo"]:
    sys.exit("start it through tests/bench/peers/offline, which leaves only loopback")
os.environ.update(RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0")

import ray  # noqa: E402
from ray import tune  # noqa: E402
from ray._private.node import Node  # noqa: E402

# The dashboard process asks cloud metadata services where it is, even with usage stats off.
Node.start_api_server = lambda *args, **kwargs: None


def train(config):
    x = config["model"]["x"]
    for step in range(4):
        tune.report({"val": {"loss": abs(x - 3) + 1 / (step + 1)}})
        assert x != 2


with tempfile.TemporaryDirectory() as scratch:
    ray.init(num_cpus=1, include_dashboard=False, _temp_dir=scratch, log_to_driver=False)
    results = tune.Tuner(
        train,
        param_space={"model": {"x": tune.grid_search([3.0, 9.0, 2.0])}, "name": "é"},
        tune_config=tune.TuneConfig(
            metric="val/loss", mode="min", scheduler=tune.schedulers.ASHAScheduler(grace_period=2)
        ),
        run_config=tune.RunConfig(name="old", storage_path=sys.argv[1], verbose=0),
    ).fit()
    rows = []
    for result in sorted(results, key=lambda one: one.config["model"]["x"]):
        state = "completed" if result.metrics["training_iteration"] == 4 else "pruned"
        params = {"model.x": result.config["model"]["x"], "name": "é"}
        rows.append([params, "failed" if result.error else state, result.metrics["val"]["loss"]])
    ray.shutdown()
    print(json.dumps(rows))
