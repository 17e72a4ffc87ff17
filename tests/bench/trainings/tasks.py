"""Tasks that answer a configuration with the learning curve of a real training run.

A table is a file NAME.npz with these arrays:

    meta    JSON, whose "space" lists the parameters
    X       the parameters of each row; a category is its index, and an absent one is NaN
    Y       the loss by row, replicate and step
    steps   the length of each row's curve
    sec     the seconds that a step of each row takes

The folder may also hold YAHPO Gym's surrogate of LCBench, as lcbench-model.onnx and
lcbench-encoding.json, which takes its space from a table called lcbench-*.npz.
"""

import functools
import json
import math

import numpy as np
import onnxruntime

EXACT_TASKS = (126025, 126029, 167104, 167152, 167181, 167190, 168329, 168335, 168908, 189354,
               189866, 189908)
HELD_OUT = {"taskset-irnn", "lcbench-189873", "xgboost-16", "exact-167104", "exact-167190",
            "exact-168908", "exact-189908"}


def position(spec, value):
    """Where a value lies on its parameter's scale. Two categories are far apart."""
    if value is None or value != value:
        return 0.5
    if spec["type"] == "category":
        return 10 * (spec["values"].index(value) if isinstance(value, str) else value)
    if "values" in spec:
        distances = [abs(value - level) for level in spec["values"]]
        return distances.index(min(distances)) / max(len(distances) - 1, 1)
    scale = math.log if spec["log"] else float
    return (scale(value) - scale(spec["min"])) / (scale(spec["max"]) - scale(spec["min"]))


class Task:
    """Regret is 0 at the best row and 1 at the median one, or anywhere behind it."""

    def __init__(self, name, space, rows, finals, lengths):
        self.name, self.space, self.rows = name, space, rows
        self.finals = np.nan_to_num(finals, nan=np.inf)
        self.best, self.median = self.finals.min(), np.median(self.finals)
        self.longest, self.training = int(lengths.max()), lengths.mean()
        self.held_out = name in HELD_OUT

    def regret(self, loss):
        return min((loss - self.best) / (self.median - self.best), 1)

    def params_of(self, row):
        def value(spec, number):
            if spec["type"] == "category":
                return spec["values"][int(number)]
            if "values" in spec:
                return min(spec["values"], key=lambda level: abs(level - number))
            number = min(max(float(number), spec["min"]), spec["max"])
            return round(number) if spec["type"] == "int" else number

        pairs = zip(self.space, self.rows[row])
        return {spec["name"]: value(spec, number) for spec, number in pairs if number == number}


class Table(Task):
    """Answers with the nearest row. Unless it is a grid, no search gets a row twice."""

    def __init__(self, file):
        arrays = np.load(file)
        space = json.loads(str(arrays["meta"]))["space"]
        self.losses, self.lengths, self.paces = arrays["Y"], arrays["steps"], arrays["sec"]
        finals = self.losses[np.arange(len(self.lengths)), :, self.lengths - 1].mean(axis=1)
        super().__init__(file.stem, space, arrays["X"], finals, self.lengths)
        self.points = np.array([list(map(position, space, row)) for row in self.rows.tolist()])

    def trainer(self, seed):
        """A function from parameters to their curve, their pace and their true final loss."""
        is_grid = all("values" in spec for spec in self.space)
        offsets = (self.points**2).sum(axis=1)

        def train(params):
            point = np.array([position(spec, params.get(spec["name"])) for spec in self.space])
            row = (offsets - 2 * self.points @ point).argmin()
            if not is_grid:
                offsets[row] = np.inf
            curve = self.losses[row, (row + seed) % self.losses.shape[1], : self.lengths[row]]
            return curve.tolist(), float(self.paces[row]), float(self.finals[row])

        return train


class Surrogate(Task):
    """Answers any configuration exactly. The rows of `table` only set the scale of regret."""

    def __init__(self, folder, table, task):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.model = onnxruntime.InferenceSession(str(folder / "lcbench-model.onnx"), options)
        codes = json.loads((folder / "lcbench-encoding.json").read_text())
        self.code = codes["OpenML_task_id"][str(task)]
        finals = self.errors(np.full(len(table.rows), table.longest), table.rows)
        super().__init__(f"exact-{task}", table.space, table.rows, finals, table.lengths)

    def errors(self, epochs, rows):
        inputs = {
            "x_cat": np.full((len(epochs), 1), self.code, np.int32),
            "x_cont": np.column_stack([epochs, rows]).astype(np.float32),
        }
        return 1 - self.model.run(None, inputs)[0][:, 1].astype(float) / 100

    def trainer(self, seed):
        generator = np.random.default_rng(seed)

        def train(params):
            row = [params[spec["name"]] for spec in self.space]
            curve = self.errors(np.arange(1, self.longest + 1), np.tile(row, (self.longest, 1)))
            return curve.tolist(), generator.uniform(0.8, 1.2), curve[-1]

        return train


@functools.cache
def load(folder):
    """The folder's tasks, by name."""
    tasks = [Table(file) for file in sorted(folder.glob("*.npz"))]
    lcbench = next((task for task in tasks if task.name.startswith("lcbench-")), None)
    if lcbench and (folder / "lcbench-model.onnx").exists():
        tasks += [Surrogate(folder, lcbench, task) for task in EXACT_TASKS]
    return {task.name: task for task in tasks}
