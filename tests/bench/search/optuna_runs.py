"""Runs Optuna's samplers on the problems, and keeps each run in the cache. It takes hours.

Several of these may run at once: each takes the runs that no other has begun.
"""

import fcntl
import itertools
import json
import warnings

import optuna

import problems

SEEDS = {"tpe": 20, "multivariate": 20, "gp": 10}
TRIALS = 200


class Optuna:
    def __init__(self, name, space, seed, in_flight):
        if name == "gp":
            sampler = optuna.samplers.GPSampler(seed=seed)
        elif name == "tpe":
            sampler = optuna.samplers.TPESampler(seed=seed)
        else:  # with the options that its manual advises for conditions and for parallel trials
            sampler = optuna.samplers.TPESampler(
                seed=seed, multivariate=True, group=True, constant_liar=in_flight > 1
            )
        self.study = optuna.create_study(sampler=sampler)
        self.space = space

    def ask(self):
        trial, point = self.study.ask(), {}
        for name, spec in self.space.items():
            if not problems.is_present(spec, point):
                continue
            if "values" in spec:
                point[name] = trial.suggest_categorical(name, spec["values"])
                continue
            suggest = trial.suggest_int if isinstance(spec["min"], int) else trial.suggest_float
            options = {key: spec[key] for key in ("log", "step") if key in spec}
            point[name] = suggest(name, spec["min"], spec["max"], **options)
        return trial, point

    def tell(self, trial, value):
        self.study.tell(trial, value)


def file_of(name, problem, seed, in_flight):
    return problems.CACHE / f"optuna-{name}-{problem.name}-{seed}-{in_flight}.json"


def quieten():
    warnings.simplefilter("ignore")
    optuna.logging.set_verbosity(optuna.logging.ERROR)


def main():
    quieten()
    for seed, (name, seeds) in itertools.product(range(20), SEEDS.items()):
        for problem, in_flight in itertools.product(problems.PROBLEMS, (1, 8)):
            if seed >= seeds:
                break
            with file_of(name, problem, seed, in_flight).open("a") as file:
                try:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    continue
                if file.seek(0, 2) == 0:
                    sampler = Optuna(name, problem.space, seed, in_flight)
                    json.dump(problems.search(problem, sampler, seed, in_flight, TRIALS), file)


if __name__ == "__main__":
    main()
