"""Metrics from CSV, JSON Lines and TensorBoard's files, read while the trial runs."""

import json
import subprocess

import pytest

from harness import WAIT, until

LOSS = "objective = { metric = 'loss', goal = 'min' }\n"
RUN = ("run", "sweep.toml")
ASHA = "early_stop = { type = 'asha', rungs = [2] }\nparams.x = [1, 9]\nlimits.jobs = 1\n"
# tensorboardX starts in a fraction of the time that PyTorch takes.
WRITER = """import os, sys, time
from tensorboardX import SummaryWriter
x = float(sys.argv[1])
"""


def curve(winnow, trial=1, name="loss"):
    rows = f"trial_id = {trial} and name = '{name}' order by attempt, step"
    return winnow.rows(f"select step, value from metrics where {rows}")


def python_sweep(winnow, python, source, rest):
    winnow.write("train.py", source)
    winnow.write("sweep.toml", f"command = ['{python}', 'train.py', '{{x}}']\n{rest}\n")


@pytest.mark.parametrize(
    "name, header, row",
    [
        ("m.csv", "epoch,loss", "%s,%s"),
        ("m.csv", "epoch;loss", "%s;%s,0"),
        ("m.tsv", "step\\tloss", "%s\\t%s"),
        ("m.json", "", '{ "step": %s, "loss": %s }'),
    ],
)
def test_a_growing_file_stops_a_trial_early(winnow, name, header, row):
    winnow.sweep(
        f"""printf '{header}\\n' > {name}
        for step in $(seq 1000); do
          printf '{row}\\n' $step {{x}} >> {name}
          [ {{x}} = 1 ] && [ $step = 4 ] && exit; sleep 0.1
        done""",
        f"{LOSS}{ASHA}metrics.file = '{name}'",
    )
    winnow(*RUN)
    assert winnow.column("select state from trials") == ["completed", "pruned"]
    assert curve(winnow, 1) == [(step, 1) for step in (1, 2, 3, 4)]
    assert curve(winnow, 2) == [(1, 9), (2, 9)]


def test_a_file_that_is_written_anew_ends_as_its_last_content(winnow):
    winnow.sweep(
        f"""echo step,loss > m.csv
        for step in $(seq 10000); do
          echo $step,7 >> m.csv; flock -n -s ~/gate true && break; sleep 0.05
        done
        {WAIT}; printf 'step,loss,more\\n1,7,\\n2,3,5\\n' > m.csv""",
        LOSS + "metrics.file = 'm.csv'",
    )
    with winnow.gate():
        run = winnow.start(*RUN)
        winnow.status_when(lambda status: status["counts"]["running"])
        until(lambda: len(curve(winnow)) > 2)
    run.finish()
    assert curve(winnow) == [(1, 7), (2, 3)] and curve(winnow, name="more") == [(2, 5)]
    assert winnow.column("select objective from trials") == [3]


@pytest.mark.parametrize("step", ["step", "other"])
def test_rows_that_a_run_by_hand_left_do_not_count(winnow, step):
    winnow.write("m.csv", f"{step},loss,acc\n1,0.001,99\n")
    winnow.sweep(
        "echo 8,5,1 >> m.csv; echo 9,6,2 >> m.csv",
        "objective = { metric = 'loss', goal = 'min', reduce = 'best' }\nmetrics.file = 'm.csv'",
    )
    winnow(*RUN)
    assert winnow.column("select objective from trials") == [5]
    winnow(*RUN, "--maximize", "acc", "--set", "metrics.step=x", "--accept-changes", "keep")
    assert winnow.rows("select objective, attempts from trials") == [(2, 1)]


def test_the_files_of_several_attempts_are_read_again_after_an_edit(winnow):
    winnow.sweep(
        "mkdir v{@attempt}; printf 'step,loss,acc\\n{@attempt},1,{@attempt}' > v{@attempt}/m.csv;"
        "[ {@attempt} = 2 ]",
        LOSS + "metrics.file = 'v*/m.csv'\nlimits.retries = 1",
    )
    winnow(*RUN)
    winnow(*RUN, "--minimize", "acc", "--set", "objective.reduce=mean", "--accept-changes", "keep")
    assert winnow.rows("select objective, attempts from trials") == [(1.5, 2)]


@pytest.mark.parametrize(
    "script, problem",
    [
        (r"printf 'a,loss,b\n1,2,3\n1,0.' > m.csv", "line 3 has 2 cells, and the header has 3"),
        (r"printf 'a,loss\n1,2\n2,0,5\n' > m.csv", "line 3 has 3 cells"),
        (r"""printf 'a;loss\n1;2\n2;1,234\n' > m.csv""", "write it with only a decimal point"),
        (r"""printf 'a,loss\n1,2\n"2,3\n' > m.csv""", "a quote is never closed"),
        (r"printf 'a,los\n1,2\n' > m.csv", "no column 'loss', only a, los; did you mean 'los'"),
        ("truncate -s 20G m.csv", "it is larger than 32 MiB"),
        ("(echo loss; yes 1 | head -n 3000000) > m.csv", "over 1,000,000 numbers"),
    ],
)
def test_a_table_that_may_lack_the_last_value_gives_no_result(winnow, script, problem):
    winnow.sweep(script, LOSS + "metrics.file = 'm.csv'\nworkdir = '.'\nlimits.jobs = 1")
    assert problem in winnow(*RUN, code=1, under=["prlimit", "--data=1000000000"]).stderr
    assert winnow.rows("select state, reason from trials") == [("failed", "no_metric")]


def test_lightnings_own_csv_and_event_files(winnow, tools):
    source = """import sys, torch, pytorch_lightning as pl
class Model(pl.LightningModule):
    def __init__(self):
        super().__init__()
        self.save_hyperparameters({"width": 1})
        self.weight = torch.nn.Parameter(torch.zeros(1))
    def training_step(self, batch):
        self.log("train_loss", 5.0)
        self.log("hp_metric", 7.0)
        return self.weight.sum()
    def validation_step(self, batch):
        self.log("val_loss", float(sys.argv[1]) / (self.current_epoch + 1), batch_size=1)
    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.1)
data = torch.utils.data.DataLoader(range(4))
loggers = [pl.loggers.CSVLogger("csv"), pl.loggers.TensorBoardLogger("events")]
pl.Trainer(max_epochs=3, logger=loggers, log_every_n_steps=1, enable_progress_bar=False).fit(
    Model(), data, data)
"""
    metrics = "metrics = { step = 'epoch', also = 'hp_metric' }"
    python_sweep(winnow, tools, source, f"params.x = [6]\n{metrics}")
    winnow(*RUN, "--minimize", "val_loss")
    assert curve(winnow, name="val_loss") == [(0, 6), (1, 3), (2, 2)]
    assert {value for _, value in curve(winnow, name="hp_metric")} == {7}
    # The edit reads the file that the trial has left, without running it again.
    winnow(*RUN, "--minimize", "val_loss", "--set", "metrics.file=csv/*/version_*/metrics.csv")
    assert curve(winnow, name="val_loss") == [(0, 6), (1, 3), (2, 2)]
    assert winnow.rows("select objective, attempts, train_loss from results join trials using "
                       "(id, objective)") == [(2, 1, 5)]


def test_a_script_that_logs_only_through_summary_writer_is_stopped_early(winnow, tools):
    source = """import sys, time
from torch.utils.tensorboard import SummaryWriter
x, writer = float(sys.argv[1]), SummaryWriter()
for step in range(1, 5 if x == 1 else 10000):
    writer.add_scalar("Loss/val", x + 0.31, step)
    writer.add_histogram("weights", __import__("torch").ones(3), step)
    time.sleep(0.1)
"""
    python_sweep(winnow, tools, source, ASHA)
    said = winnow(*RUN, "--minimize", "Loss/val").stderr
    assert "read Loss/val = 1.31 at step 1 from trial 1's TensorBoard event files" in said
    assert winnow.column("select state from trials") == ["completed", "pruned"]
    assert curve(winnow, 1, "Loss/val") == [(step, 1.31) for step in (1, 2, 3, 4)]


@pytest.mark.parametrize("rest", ["", "workdir = '.'", "shared = ['runs']"])
def test_each_trial_has_only_its_own_events(winnow, tools, rest):
    source = WRITER + "w = SummaryWriter('runs/same'); time.sleep(0.5); w.add_scalar('loss', x, 1)"
    python_sweep(winnow, tools, source, f"{rest}\n{LOSS}params.x = [1, 2, 3]")
    subprocess.run([tools, "train.py", "-5"], cwd=winnow.folder, check=True)
    [old] = (winnow.folder / "runs/same").iterdir()
    old.rename(old.with_name("events.out.tfevents.1700000000.host"))
    winnow(*RUN, "-j", 3)
    assert [curve(winnow, trial) for trial in (1, 2, 3)] == [[(1, 1)], [(1, 2)], [(1, 3)]]


def test_scalars_that_are_tensors_as_tensorflow_writes_them(winnow, tools):
    source = """import numpy, tensorboard.util.tensor_util as tensors
from tensorboard.compat.proto import event_pb2, summary_pb2
from tensorboard.summary.writer.event_file_writer import EventFileWriter
writer = EventFileWriter("logs/validation")
values = [numpy.float32(0.1), 0.2, numpy.int32(-3), numpy.int64(4), [5.0, 6.0]]
for step, value in enumerate(map(numpy.array, values)):
    entry = summary_pb2.Summary.Value(tag="loss", tensor=tensors.make_tensor_proto(value))
    writer.add_event(event_pb2.Event(step=step, summary=summary_pb2.Summary(value=[entry])))
"""
    python_sweep(winnow, tools, source, "params.x = [1]\nmetrics.file = 'logs'")
    winnow(*RUN, "--minimize", "validation/loss")
    assert curve(winnow, name="validation/loss") == [(0, 0.1), (1, 0.2), (2, -3), (3, 4)]


def test_the_output_comes_before_event_files(winnow, tools):
    source = WRITER + f"""w = SummaryWriter()
for step in (1, 2, 3): w.add_scalar('loss', 9, step)
w.flush(); os.system('{WAIT}'); print('loss:', x)"""
    python_sweep(winnow, tools, source, LOSS + "params.x = [4]")
    with winnow.gate():
        run = winnow.start(*RUN)
        run.expect("event files")
    run.finish()
    assert curve(winnow) == [(1, 4)]


def test_a_tag_in_two_folders_stops_the_run_until_one_is_named(winnow, tools):
    source = WRITER + """with SummaryWriter() as w:
    for step in (1, 2): w.add_scalars('loss', {'train': 0, 'val': x * step}, step)
    w.add_scalar('acc', 1, 1); w.add_hparams({'x': x}, {'acc': 2})"""
    python_sweep(winnow, tools, source, "params.x = [3]")
    assert "as in 'val/loss'" in winnow(*RUN, "--minimize", "loss", code=2).stderr
    said = winnow(*RUN, "--fresh", "--minimize", "Acc", code=1).stderr
    assert "its event files have acc, loss; did you mean 'acc'?" in said
    winnow(*RUN, "--fresh", "--minimize", "val/loss", "--set", "metrics.also=['acc']")
    assert curve(winnow, name="val/loss") == [(1, 3), (2, 6)]
    assert curve(winnow, name="acc") == [(1, 1)]


@pytest.mark.parametrize(
    "damage, problem",
    [
        ("f.truncate(size - 3)", "ends in the middle of a record"),
        ("f.seek(size - 6); f.write(b'X')", "is damaged at byte"),
        ("f.truncate(50 << 30)", "is damaged at byte"),
    ],
)
def test_a_damaged_event_file_gives_no_result(winnow, tools, damage, problem):
    source = WRITER + f"""with SummaryWriter('runs') as w:
    for step in (1, 2, 3): w.add_scalar('loss', step, step)
with open('runs/' + os.listdir('runs')[0], 'r+b') as f:
    size = f.seek(0, 2); {damage}"""
    python_sweep(winnow, tools, source, LOSS + "params.x = [1]\nworkdir = '.'")
    assert problem in winnow(*RUN, code=1).stderr
    assert winnow.rows("select state, reason from trials") == [("failed", "no_metric")]


def test_event_files_on_a_node_with_its_own_disk(winnow, tools, ssh):
    source = WRITER + "w = SummaryWriter()\nfor s in (1, 2): w.add_scalar('loss', x / s, s)"
    python_sweep(winnow, tools, source, f"{LOSS}params.x = [8]\n{ssh.pool()}\nsync = true")
    winnow(*RUN)
    assert curve(winnow) == [(1, 8), (2, 4)]


LOAD_EXPORT = """import json, sys
from google.protobuf.json_format import MessageToDict
from tensorboard import context
from tensorboard.backend.event_processing import data_provider, plugin_event_multiplexer
from tensorboard.plugins import base_plugin
from tensorboard.plugins.hparams import api_pb2, backend_context, list_session_groups
runs = plugin_event_multiplexer.EventMultiplexer()
runs.AddRunsFromDirectory(sys.argv[1]).Reload()
provider = data_provider.MultiplexerDataProvider(runs, sys.argv[1])
ctx = context.RequestContext()
scalars = provider.read_scalars(ctx, experiment_id="", plugin_name="scalars", downsample=99)
request = api_pb2.ListSessionGroupsRequest(slice_size=99, allowed_statuses=[0, 1, 2, 3])
backend = backend_context.Context(base_plugin.TBContext(data_provider=provider))
groups = list_session_groups.Handler(ctx, backend, "", request).run()
print(json.dumps([
    {run: {tag: [(one.step, one.value) for one in points] for tag, points in tags.items()}
     for run, tags in scalars.items()},
    MessageToDict(groups)["sessionGroups"]]))
"""


def test_tensorboards_own_loader_reads_the_export(winnow, tools):
    winnow.sweep(
        "echo winnow: loss=9 step=0; echo winnow: loss={x} step=10; echo winnow: part=1 step=0.5;"
        "[ {x} != 3 ]",
        LOSS + "[params]\nx = [1.5, 3]\n'é' = true\nmixed = { expr = \"iif(x > 2, 'a', 1)\" }\n"
        "only = { value = 'b', when = 'x > 2' }",
    )
    winnow(*RUN)
    winnow("export", "--tensorboard", "board")
    loaded = subprocess.check_output([tools, "-c", LOAD_EXPORT, winnow.folder / "board"])
    scalars, groups = json.loads(loaded)
    assert scalars == {
        "trial-1": {"loss": [[0, 9], [10, 1.5]], "part": [[1, 1]], "winnow/objective": [[0, 1.5]]},
        "trial-2": {"loss": [[0, 9], [10, 3]], "part": [[1, 1]]},
    }
    assert [group["hparams"] for group in groups] == [
        {"x": 1.5, "é": True, "mixed": "1"},
        {"x": 3, "é": True, "mixed": "a", "only": "b"},
    ]
    statuses = [group["sessions"][0]["status"] for group in groups]
    assert statuses == ["STATUS_SUCCESS", "STATUS_FAILURE"]
    assert {one["name"]["tag"]: one["value"] for one in groups[0]["metricValues"]}["loss"] == 1.5

    winnow("export", "--tensorboard", "board", "--where", "x > 2")
    assert [one.name for one in (winnow.folder / "board").glob("trial-*")] == ["trial-2"]
    assert "holds other files" in winnow("export", "--tensorboard", ".", code=2).stderr
