"""Distributed training sees the same world wherever it runs, and uses all that Slurm grants."""

import json

import pytest

from harness import CACHE, need, until

LIGHTNING = CACHE / "lightning/bin/python"
TRAIN = """
import os
import sys
import pytorch_lightning as lightning
import torch

class Model(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(1, 1)

    def training_step(self, batch):
        return self.layer(batch).pow(2).mean()

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.1)

trainer = lightning.Trainer(
    accelerator="cpu", strategy="ddp", num_nodes=int(sys.argv[1]), devices=int(sys.argv[2]),
    max_epochs=1, barebones=True,
)
trainer.fit(Model(), torch.utils.data.DataLoader(torch.ones(64, 1), batch_size=4))
rows = trainer.strategy.reduce(torch.tensor(4.0 * trainer.global_step), reduce_op="sum")
if trainer.is_global_zero:
    world = torch.distributed.get_world_size()
    print(f"winnow: world={world} steps={trainer.global_step} rows={rows.item()}")
torch.distributed.destroy_process_group()
os._exit(0)  # Gloo's threads can abort an interpreter that is shutting down.
"""


def in_sbatch(winnow, slurm, flags, script="winnow run sweep.toml --pool pool.toml"):
    job = ("sbatch", *flags.split(), "--time=30", "--output=out")
    path = f"PATH={winnow.env['PATH']}"
    slurm("env", "-C", winnow.folder, path, *job, input=f"#!/bin/sh\n{script}")
    until(lambda: not slurm.jobs())
    return "\n".join(winnow.lines("out"))


@pytest.mark.parametrize("where", ["local", "pool", "sbatch", "two nodes"])
def test_lightning_trains_on_all_of_the_data(winnow, slurm, where):
    need(LIGHTNING.exists(), "Lightning from conda-forge")
    winnow.write("train.py", TRAIN)
    is_spread = where == "two nodes"
    winnow.sweep(
        f"{LIGHTNING} train.py {'2 1' if is_spread else '1 2'}",
        "env.GLOO_SOCKET_IFNAME = 'lo'\n" + "resources = { workers = 2, per_node = 1 }" * is_spread,
    )
    winnow.write("pool.toml", slurm.pool("cpus = 4\nmax_nodes = 2"))
    if where == "sbatch":
        in_sbatch(winnow, slurm, "--ntasks=1 --cpus-per-task=2", "winnow run sweep.toml")
    else:
        winnow("run", "sweep.toml", *([] if where == "local" else ["--pool", "pool.toml"]))
    [metrics] = winnow.column("select metrics from trials where state = 'completed'")
    assert json.loads(metrics) == {"world": 2, "steps": 8, "rows": 64}
    assert winnow.column("select count(distinct node) from workers") == [2 * is_spread]


@pytest.mark.parametrize(
    "flags, gpus",
    [
        ("-N2 --gpus=4 --ntasks-per-node=1 -c2", 4),
        ("-N2 --gpus=4", 4),
        ("--gpus=2 --ntasks-per-gpu=1", 2),
        ("-N2 --ntasks-per-node=2 --gpus-per-task=1", 4),
    ],
)
def test_each_form_of_sbatch_has_all_its_gpus_used(winnow, slurm, flags, gpus):
    # No trial ends before as many run as there are GPUs.
    winnow.sweep(
        'cd "$WINNOW_PROJECT"; echo $SLURMD_NODENAME $CUDA_VISIBLE_DEVICES >> held\n'
        f"until [ $(wc -l < held) = {gpus} ]; do sleep 0.01; done",
        f"params.x = {list(range(gpus))}\nresources = {{ cpus = 0.1, gpus = 1 }}",
    )
    winnow.write("pool.toml", slurm.pool())
    assert f"{gpus} completed" in in_sbatch(winnow, slurm, flags)
    assert len(set(winnow.lines("held"))) == gpus


def test_jobs_that_a_job_requests_do_not_inherit_its_size(winnow, slurm):
    winnow.sweep("squeue -h -j $SLURM_JOB_ID -o '%C %m'")
    winnow.write("pool.toml", slurm.pool("cpus = 1\nmax_nodes = 1"))
    script = "unset SLURM_JOB_ID; winnow run sweep.toml --pool pool.toml"
    assert "1 completed" in in_sbatch(winnow, slurm, "--mem=3900 -n2 --gpus=1", script)
    assert winnow("logs", "-t", 1).stdout == "1 500M\n"
