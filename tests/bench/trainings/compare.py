"""Measures the search on tables of real training runs, and prints each figure with its target.

Exits 1 if a target is missed. docs/search.md describes the method, and tasks.py the tables.
Every search is kept in the cache, so a run that is interrupted goes on where it was.
"""

import argparse
import hashlib
import json
import multiprocessing
import os
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import runs
import tasks

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "winnow/trainings"
FLIGHTS = (1, 4)
AUTO = "early_stop.type = 'auto'"


@dataclass(frozen=True)
class Method:
    name: str
    budget: int = 50
    needs_curves: bool = True

    def search(self, program, task, seed, in_flight):
        if self.name.startswith("optuna"):
            return runs.optuna(task, seed, self.budget, in_flight, "hyperband" in self.name)
        trials, trainings = f"search.trials = {self.budget}", f"search.trainings = {self.budget}"
        if self.name == "trials":
            return runs.winnow_by_trial(program, task, seed, [trials], in_flight)
        if self.name.endswith("baseline"):
            ranks = (0, 0.1) if self.name == "good-baseline" else (0.5, 1)
            baseline = runs.inline_table(runs.draw_baseline(task, seed, *ranks))
            settings = [trials, f"search.baseline = {baseline}"]
            return runs.winnow_by_trial(program, task, seed, settings, in_flight)
        rule = {"whole": [], "asha": ["early_stop.type = 'asha'"]}.get(self.name, [AUTO])
        return runs.winnow(program, task, seed, [trainings, *rule], in_flight, self.name != "over")


TRIALS = Method("trials", 50, False)
TPE = Method("optuna-tpe", 50, False)
GOOD, POOR = Method("good-baseline", 12, False), Method("poor-baseline", 50, False)
WHOLE, HYPERBAND = Method("whole", 60), Method("optuna-hyperband", 40)
STOPPING = {budget: Method("auto", budget) for budget in (10, 16, 20, 40)}
STARTING_OVER = {budget: Method("over", budget) for budget in (12, 20)}
ASHA = Method("asha", 20)


def search_once(job):
    folder, program, method, name, seed, in_flight, file = job
    history = method.search(program, tasks.load(folder)[name], seed, in_flight)
    file.with_suffix(".new").write_text(json.dumps(history))
    file.with_suffix(".new").rename(file)


class Comparison:
    def __init__(self, folder, program, seeds):
        self.folder, self.program, self.seeds = folder, program, range(seeds)
        self.tasks = list(tasks.load(folder).values())
        self.curves = [task for task in self.tasks if task.longest > 1]
        self.version = hashlib.sha256(program.read_bytes()).hexdigest()[:12]
        self.missed = 0

    def file_of(self, method, task, seed, in_flight):
        own = "" if method.name.startswith("optuna") else f"{self.version}-{method.budget}-"
        return CACHE / f"{own}{method.name}-{task.name}-{seed}-{in_flight}.json"

    def prepare(self, *methods):
        CACHE.mkdir(parents=True, exist_ok=True)
        jobs = [
            (self.folder, self.program, method, task.name, seed, in_flight, file)
            for seed in self.seeds
            for method in methods
            for task in (self.curves if method.needs_curves else self.tasks)
            for in_flight in FLIGHTS
            if not (file := self.file_of(method, task, seed, in_flight)).exists()
        ]
        if jobs:
            print(f"running {len(jobs)} searches", file=sys.stderr)
            with multiprocessing.get_context("spawn").Pool() as pool:
                list(pool.imap(search_once, jobs))

    def regrets(self, method, chosen, in_flight, costs):
        """By task, seed and cost."""
        def of(task, seed):
            history = json.loads(self.file_of(method, task, seed, in_flight).read_text())
            return [runs.regret_at(history, cost) for cost in costs]

        return np.array([[of(task, seed) for seed in self.seeds] for task in chosen])

    def mean(self, method, chosen, in_flight, cost=None):
        return self.regrets(method, chosen, in_flight, [cost or method.budget]).mean()

    def cost_to_reach(self, method, chosen, in_flight, regret):
        curve = self.regrets(method, chosen, in_flight, range(1, method.budget + 1)).mean((0, 1))
        return next((cost for cost, mean in enumerate(curve, 1) if mean <= regret), None)

    def groups(self, among):
        for in_flight in FLIGHTS:
            for name, belongs in [
                ("all", lambda task: True),
                ("held out", lambda task: task.held_out),
                ("tables", lambda task: isinstance(task, tasks.Table)),
            ]:
                if chosen := list(filter(belongs, among)):
                    print(f" {name} ({len(chosen)} tasks), {in_flight} in flight")
                    yield chosen, in_flight

    def show(self, what, figure, target="", met=True):
        self.missed += not met
        verdict = f"{'met' if met else 'MISSED'}: {target}" if target else ""
        print(f"  {what:<58} {figure:>16}  {verdict}", flush=True)


def saving(comparison):
    """Regret with early stopping, and that of full trainings with a multiple of its steps"""
    pairs = [(STOPPING[10], 25), (STOPPING[16], 40)]
    pairs += [(STARTING_OVER[12], 25), (STARTING_OVER[20], 40)]
    comparison.prepare(WHOLE, *(method for method, _ in pairs))
    for chosen, in_flight in comparison.groups(comparison.curves):
        for method, whole in pairs:
            ours = comparison.mean(method, chosen, in_flight)
            theirs = comparison.mean(WHOLE, chosen, in_flight, whole)
            needed = comparison.cost_to_reach(WHOLE, chosen, in_flight, ours)
            times = f"{needed / method.budget:.1f}" if needed else f"over {60 / method.budget:.1f}"
            how = ", starting over," if method.name == "over" else ""
            what = f"{method.budget}{how} against {whole}; saves {times} times"
            comparison.show(what, f"{ours:.3f} / {theirs:.3f}", "no higher", ours <= theirs)


def against_hyperband(comparison, budget):
    comparison.prepare(STOPPING[budget], HYPERBAND, WHOLE)
    for chosen, in_flight in comparison.groups(comparison.curves):
        ours = comparison.mean(STOPPING[budget], chosen, in_flight)
        theirs = comparison.mean(HYPERBAND, chosen, in_flight, budget)
        whole = comparison.mean(WHOLE, chosen, in_flight, budget)
        what = f"at {budget}; {whole:.3f} without stopping"
        comparison.show(what, f"{ours:.3f} / {theirs:.3f}", "lower", ours < theirs)
    for in_flight in FLIGHTS:
        ours, whole = (
            comparison.regrets(method, comparison.curves, in_flight, [budget])[:, :, 0]
            for method in (STOPPING[budget], WHOLE)
        )
        errors = np.sqrt((ours.var(1, ddof=1) + whole.var(1, ddof=1)) / ours.shape[1])
        worse = [
            f"{task.name} ({one.mean():.3f} / {other.mean():.3f})"
            for task, one, other, error in zip(comparison.curves, ours, whole, errors)
            if one.mean() - other.mean() > 2 * error
        ]
        what = f"tasks worse by two standard errors, {in_flight} in flight"
        comparison.show(what, str(len(worse)), f"none {', '.join(worse)}", not worse)


def hyperband(comparison):
    """Regret with early stopping, and that of Optuna's TPE with Hyperband, at the same steps"""
    for budget in (10, 20, 40):
        against_hyperband(comparison, budget)


def asha(comparison):
    """Regret of asha with its defaults after 20 trainings' worth, and that without stopping"""
    comparison.prepare(ASHA, WHOLE)
    for chosen, in_flight in comparison.groups(comparison.curves):
        ours, whole = (comparison.mean(one, chosen, in_flight, 20) for one in (ASHA, WHOLE))
        comparison.show("asha", f"{ours:.3f} / {whole:.3f}", "lower", ours < whole)


def trials(comparison):
    """Full trainings: the trials to reach what Optuna's multivariate TPE has after 50"""
    comparison.prepare(TRIALS, TPE)

    def needed(chosen, in_flight):
        goal = comparison.mean(TPE, chosen, in_flight)
        return comparison.cost_to_reach(TRIALS, chosen, in_flight, goal)

    for chosen, in_flight in comparison.groups(comparison.tasks):
        count = needed(chosen, in_flight)
        comparison.show("on the mean curve", str(count or "over 50"), "30", (count or 51) <= 30)
    for task in comparison.tasks:
        counts = (str(needed([task], in_flight) or "over 50") for in_flight in FLIGHTS)
        comparison.show(task.name, " / ".join(counts))


def baselines(comparison):
    """Regret with a baseline, which counts as a trial, and without one"""
    comparison.prepare(TRIALS, GOOD, POOR)
    for chosen, in_flight in comparison.groups(comparison.tasks):
        good, poor = (comparison.mean(method, chosen, in_flight) for method in (GOOD, POOR))
        at_25, at_50 = (comparison.mean(TRIALS, chosen, in_flight, cost) for cost in (25, 50))
        needed = comparison.cost_to_reach(TRIALS, chosen, in_flight, good)
        what = f"from the best tenth: 12 against 25; as good as {needed}"
        comparison.show(what, f"{good:.3f} / {at_25:.3f}", "no higher", good <= at_25)
        figure, met = f"{poor:.3f} / {at_50:.3f}", poor <= at_50 + abs(at_50) / 10
        comparison.show("from the worst half, at 50", figure, "within 10%", met)


def decisions(comparison):
    """CPU time for a decision, over the last fifth of a search of 1,000 trials"""
    task = max(comparison.curves, key=lambda task: len(task.rows))
    sweep = runs.sweep_file(task, 0, ["search.trials = 1000", "search.trainings = 1000", AUTO])
    answer, _ = runs.replay(comparison.program, sweep, task.trainer(0), 4)
    made = [1000 * seconds for seconds in answer["decisions"] if seconds > 2e-4]
    late = made[-len(made) // 5:]
    comparison.show("mean", f"{np.mean(late):.1f} ms", "under 20 ms", np.mean(late) < 20)
    comparison.show("slowest", f"{max(late):.1f} ms")


def main():
    measures = (saving, trials, baselines, decisions, hyperband, asha)
    everything = {measure.__name__: measure for measure in measures}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, required=True)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("folder", type=Path, help="the folder of tables")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(everything)}")
    args = parser.parse_args()
    if unknown := set(args.names) - set(everything):
        parser.error(f"no benchmark is called {unknown.pop()}")
    comparison = Comparison(args.folder, args.program, args.seeds)
    if not comparison.curves:
        parser.error(f"{args.folder} has no table with learning curves")
    for name in args.names or everything:
        print(everything[name].__doc__, flush=True)
        everything[name](comparison)
    return 1 if comparison.missed else 0


if __name__ == "__main__":
    sys.exit(main())
