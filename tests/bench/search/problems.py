"""The problems on which samplers are compared. Each is minimized, and has its optimum off centre.

A space is a dict of parameters as a sweep file has them, with `when` as (parent, values).
"""

import dataclasses
import functools
import json
import math
import os
import random
import statistics
from pathlib import Path
from typing import Callable

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "winnow/search"


def is_present(spec, point):
    return "when" not in spec or point.get(spec["when"][0]) in spec["when"][1]


def values_of(spec):
    if "values" in spec:
        return spec["values"]
    step = spec.get("step", 1)
    count = round((spec["max"] - spec["min"]) / step) + 1
    return [round(spec["min"] + step * index, 9) for index in range(count)]


def grid(space):
    points = [{}]
    for name, spec in space.items():
        points = [
            {**point, name: value} if is_present(spec, point) else point
            for point in points
            for value in (values_of(spec) if is_present(spec, point) else [None])
        ]
    return points


def draw(space, generator):
    point = {}
    for name, spec in space.items():
        if not is_present(spec, point):
            continue
        if spec.get("log"):
            value = math.exp(generator.uniform(math.log(spec["min"]), math.log(spec["max"])))
            point[name] = round(value) if isinstance(spec["min"], int) else value
        elif "values" in spec or "step" in spec or isinstance(spec["min"], int):
            point[name] = generator.choice(values_of(spec))
        else:
            point[name] = generator.uniform(spec["min"], spec["max"])
    return point


def key_of(point):
    return " ".join(f"{v:g}" if isinstance(v, float) else str(v) for v in point.values())


@dataclasses.dataclass
class Problem:
    name: str
    kind: str
    space: dict
    function: Callable
    least: float | None = 0  # None for the least of a table
    noise: float = 0
    held_out: bool = False

    @functools.cached_property
    def optimum(self):
        return min(map(self.function, grid(self.space))) if self.least is None else self.least

    @functools.cached_property
    def scale(self):
        """The median regret of a random point."""
        generator = random.Random(0)
        return statistics.median(self.regret(draw(self.space, generator)) for _ in range(2001))

    def regret(self, point):
        return self.function(point) - self.optimum


@functools.cache
def table(name):
    return json.loads((CACHE / f"{name}.json").read_text())


def look_up(name):
    return lambda point: table(name)[key_of(point)][-1]


def box(count, low, high):
    return {f"x{index}": {"min": float(low), "max": float(high)} for index in range(count)}


def branin(p):
    x, y = p["x0"], p["x1"]
    valley = y - 5.1 / (4 * math.pi**2) * x**2 + 5 / math.pi * x - 6
    return valley**2 + 10 * (1 - 1 / (8 * math.pi)) * math.cos(x) + 10


def hartmann(widths, centres, names):
    def function(p):
        return -sum(
            depth * math.exp(-sum(w * (p[n] - c / 1e4) ** 2 for w, c, n in zip(row, at, names)))
            for depth, row, at in zip((1, 1.2, 3, 3.2), widths, centres)
        )

    return function


hartmann3 = functools.partial(
    hartmann,
    [(3, 10, 30), (0.1, 10, 35), (3, 10, 30), (0.1, 10, 35)],
    [(3689, 1170, 2673), (4699, 4387, 7470), (1091, 8732, 5547), (381, 5743, 8828)],
)
hartmann6 = hartmann(
    [
        (10, 3, 17, 3.5, 1.7, 8),
        (0.05, 10, 17, 0.1, 8, 14),
        (3, 3.5, 1.7, 10, 17, 8),
        (17, 8, 0.05, 10, 0.1, 14),
    ],
    [
        (1312, 1696, 5569, 124, 8283, 5886),
        (2329, 4135, 8307, 3736, 1004, 9991),
        (2348, 1451, 3522, 2883, 3047, 6650),
        (4047, 8828, 8732, 5743, 1091, 381),
    ],
    list(box(6, 0, 1)),
)


def shifted(p):
    return [x - offset for x, offset in zip(p.values(), (2.3, -1.7, 3.1, -2.9, 1.2))]


def ackley(p):
    xs = shifted(p)
    bowl = math.exp(-0.2 * math.sqrt(statistics.fmean(x * x for x in xs)))
    ripples = math.exp(statistics.fmean(math.cos(2 * math.pi * x) for x in xs))
    return 20 + math.e - 20 * bowl - ripples


def rastrigin(p):
    return sum(10 + x * x - 10 * math.cos(2 * math.pi * x) for x in shifted(p))


def rosenbrock(p):
    xs = list(p.values())
    return sum(100 * (b - a * a) ** 2 + (1 - a) ** 2 for a, b in zip(xs, xs[1:]))


def network(p):
    """The best rate depends on the optimizer and on the batch; too high a rate diverges."""
    best_rate, floor = {"sgd": (-1.6, 0.08), "adam": (-3.4, 0), "lion": (-4.3, 0.04)}[p["solver"]]
    off = math.log10(p["rate"]) - best_rate - 0.25 * math.log2(p["batch"] / 48)
    if off > 1.8:
        return 1000 * off
    return (
        floor
        + 0.15 * off**2
        + 0.03 * math.log2(p["batch"] / 48) ** 2
        + 0.01 * (p["layers"] - 9) ** 2
        + 1.5 * (p["dropout"] - 0.15) ** 2
        + {"relu": 0.03, "gelu": 0, "tanh": 0.2, "elu": 0.06}[p["activation"]]
    )


def pipeline(p):
    """Three families of models, each with parameters of its own."""
    shared = 0.4 * (p["keep"] - 0.8) ** 2
    if p["model"] == "linear":
        return shared + 0.12 + 0.01 * (math.log10(p["penalty"]) + 2) ** 2
    if p["model"] == "forest":
        return shared + 0.06 + 0.002 * (p["depth"] - 14) ** 2 + 0.2 * (p["features"] - 0.3) ** 2
    off = math.log10(p["eta"]) + 1.5 + 0.5 * math.log10(p["rounds"] / 400)
    return shared + 0.2 * off**2 + 0.05 * math.log10(p["rounds"] / 400) ** 2


def schedule(p):
    """Conditions two deep. The best optimizer is the hardest to set."""
    loss = 0.02 * (math.log10(p["decay"]) + 4.5) ** 2
    if p["solver"] == "adam":
        return loss + 0.05 + 0.05 * (math.log10(p["epsilon"]) + 7) ** 2
    if p["solver"] == "rmsprop":
        return loss + 0.1 + 0.3 * (p["rho"] - 0.9) ** 2
    loss += 1.2 * (p["momentum"] - 0.85) ** 2
    return loss + (0.08 if p["plan"] == "flat" else 0.0005 * (p["period"] - 12) ** 2)


def encoder(p):
    """Two families of networks, whose results are noisy."""
    loss = 0.5 * (p["dropout"] - 0.35) ** 2
    if p["cell"] == "recurrent":
        return loss + 0.02 * math.log2(p["state"] / 300) ** 2 + 0.03 * (p["stack"] - 2) ** 2
    return loss + 0.07 + 0.01 * (p["kernel"] - 7) ** 2


def whole(low, high, **more):
    return {"min": low, "max": high, **more}


def logarithmic(low, high, **more):
    return {"min": low, "max": high, "log": True, **more}


TABLE_SPACES = {
    "svm": {
        "kernel": {"values": ["linear", "rbf", "poly", "sigmoid"]},
        "log2_c": whole(-8, 12),
        "log2_gamma": whole(-14, 3, when=("kernel", ["rbf", "poly", "sigmoid"])),
        "degree": whole(2, 5, when=("kernel", ["poly"])),
    },
    "xgboost": {
        "log2_eta": whole(-7, 0),
        "depth": whole(1, 6),
        "log3_child_weight": whole(0, 4),
        "subsample": {"min": 0.25, "max": 1.0, "step": 0.25},
        "columns": {"min": 0.2, "max": 1.0, "step": 0.4},
        "log10_lambda": whole(0, 2),
    },
    "mlp": {
        "log3_rate": whole(-8, -1),
        "log10_alpha": whole(-3, 0),
        "log2_width": whole(4, 7),
        "log2_batch": whole(5, 7),
        "activation": {"values": ["relu", "tanh", "logistic"]},
    },
}
NETWORK = {
    "solver": {"values": ["sgd", "adam", "lion"]},
    "rate": logarithmic(1e-6, 1.0),
    "batch": logarithmic(8, 1024),
    "layers": whole(1, 12),
    "dropout": {"min": 0.0, "max": 0.7},
    "activation": {"values": ["relu", "gelu", "tanh", "elu"]},
}
PIPELINE = {
    "model": {"values": ["linear", "forest", "boost"]},
    "keep": {"min": 0.1, "max": 1.0},
    "penalty": logarithmic(1e-5, 100.0, when=("model", ["linear"])),
    "depth": whole(2, 20, when=("model", ["forest"])),
    "features": {"min": 0.05, "max": 1.0, "when": ("model", ["forest"])},
    "eta": logarithmic(1e-4, 1.0, when=("model", ["boost"])),
    "rounds": logarithmic(10, 1000, when=("model", ["boost"])),
}
SCHEDULE = {
    "solver": {"values": ["adam", "rmsprop", "sgd"]},
    "decay": logarithmic(1e-6, 0.1),
    "epsilon": logarithmic(1e-9, 1e-3, when=("solver", ["adam"])),
    "rho": {"min": 0.1, "max": 1.0, "when": ("solver", ["rmsprop"])},
    "momentum": {"min": 0.0, "max": 1.0, "when": ("solver", ["sgd"])},
    "plan": {"values": ["flat", "cosine"], "when": ("solver", ["sgd"])},
    "period": whole(1, 40, when=("plan", ["cosine"])),
}
ENCODER = {
    "cell": {"values": ["recurrent", "convolution"]},
    "dropout": {"min": 0.0, "max": 1.0},
    "state": logarithmic(16, 1024, when=("cell", ["recurrent"])),
    "stack": whole(1, 6, when=("cell", ["recurrent"])),
    "kernel": whole(2, 9, when=("cell", ["convolution"])),
}
BRANIN = {"x0": {"min": -5.0, "max": 10.0}, "x1": {"min": 0.0, "max": 15.0}}

PROBLEMS = [
    Problem("branin", "smooth", BRANIN, branin, 0.397887357),
    Problem("hartmann6", "smooth", box(6, 0, 1), hartmann6, -3.32236802),
    Problem("ackley5", "rugged", box(5, -10, 10), ackley),
    Problem("hartmann3", "noisy", box(3, 0, 1), hartmann3(["x0", "x1", "x2"]), -3.86278, noise=0.1),
    Problem("network", "mixed", NETWORK, network),
    Problem("3-of-12", "irrelevant", box(12, 0, 1), hartmann3(["x2", "x7", "x9"]), -3.86278),
    Problem("pipeline", "conditional", PIPELINE, pipeline),
    Problem("svm", "table, conditional", TABLE_SPACES["svm"], look_up("svm"), None),
    Problem("xgboost", "table", TABLE_SPACES["xgboost"], look_up("xgboost"), None),
    Problem("rosenbrock4", "smooth", box(4, -2, 2), rosenbrock, held_out=True),
    Problem("rastrigin3", "rugged", box(3, -5.12, 5.12), rastrigin, held_out=True),
    Problem("schedule", "conditional", SCHEDULE, schedule, held_out=True),
    Problem("encoder", "conditional, noisy", ENCODER, encoder, noise=0.01, held_out=True),
    Problem("mlp", "table, mixed", TABLE_SPACES["mlp"], look_up("mlp"), None, held_out=True),
]
BY_NAME = {problem.name: problem for problem in PROBLEMS}


def search(problem, sampler, seed, in_flight, trials):
    """The regret after each trial, of the one that looks best so far.

    `sampler` has ask(), which gives a ticket and a point, and tell(ticket, value). Trials take
    random times, and each that ends is replaced at once.
    """
    generator = random.Random(seed)
    running, regrets, best, now = [], [], (math.inf, math.inf), 0.0
    while len(regrets) < trials:
        while len(running) < in_flight and len(running) + len(regrets) < trials:
            running.append((now + generator.uniform(0.5, 1.5), *sampler.ask()))
        now, ticket, point = min(running, key=lambda trial: trial[0])
        running = [trial for trial in running if trial[0] != now]
        value = problem.function(point) + generator.gauss(0, problem.noise)
        sampler.tell(ticket, value)
        best = min(best, (value, problem.regret(point)))
        regrets.append(best[1])
    return regrets
