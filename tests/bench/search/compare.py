"""Compares winnow's samplers with Optuna's, and prints each figure with its target.

Exits 1 if a target is missed. docs/search.md describes the method.
"""

import argparse
import functools
import json
import math
import random
import statistics
import subprocess
import sys
import time
from pathlib import Path

import optuna_runs
import problems
from ours import Winnow

HERE = Path(__file__).parent
SEEDS = 20
FLOOR = 1e-3
OURS = ("auto", "tpe", "random")


class Comparison:
    def __init__(self, program):
        self.winnow = Winnow(program)
        self.missed = 0

    def show(self, what, figure, target="", met=True):
        self.missed += not met
        verdict = f"{'met' if met else 'MISSED'}: {target}" if target else ""
        print(f"  {what:<66} {figure:>10}  {verdict}", flush=True)

    @functools.cache
    def runs(self, sampler, name, in_flight):
        problem = problems.BY_NAME[name]
        if sampler.startswith("optuna "):
            theirs = sampler.split()[1]
            files = [
                optuna_runs.file_of(theirs, problem, seed, in_flight)
                for seed in range(optuna_runs.SEEDS[theirs])
            ]
            return [json.loads(file.read_text()) for file in files]
        trials = optuna_runs.TRIALS
        return [
            problems.search(
                problem,
                self.winnow.start(sampler, problem.space, seed, trials),
                seed,
                in_flight,
                trials,
            )
            for seed in range(SEEDS)
        ]

    def regret(self, sampler, problem, in_flight, trials):
        """The median over seeds, as a share of the problem's scale."""
        runs = self.runs(sampler, problem.name, in_flight)
        return max(statistics.median(run[trials - 1] for run in runs) / problem.scale, FLOOR)


def regrets(comparison):
    """Median regret in thousandths of the problem's scale, at 50 and 200 trials"""
    samplers = [*OURS, *(f"optuna {name}" for name in optuna_runs.SEEDS)]
    for in_flight in (1, 8):
        print(f"\n| {in_flight} in flight | Kind | {' | '.join(samplers)} | auto catches up at |")
        for problem in problems.PROBLEMS:
            cells = [
                " / ".join(
                    f"{1000 * comparison.regret(sampler, problem, in_flight, trials):.0f}"
                    for trials in (50, 200)
                )
                for sampler in samplers
            ]
            name = problem.name + ("*" if problem.held_out else "")
            cells.append(str(catch_up(comparison, problem, in_flight)))
            print(f"| {name} | {problem.kind} | {' | '.join(cells)} |")
    for held_out in (False, True):
        chosen = [problem for problem in problems.PROBLEMS if problem.held_out == held_out]
        for in_flight in (1, 8):
            print(f"\n{'Held-out' if held_out else 'Tuning'} problems, {in_flight} in flight")
            judge(comparison, chosen, in_flight)


def catch_up(comparison, problem, in_flight):
    """The trials that auto takes to reach what Optuna's default sampler has after 50."""
    goal = comparison.regret("optuna tpe", problem, in_flight, 50)
    reached = (n for n in range(1, 201) if comparison.regret("auto", problem, in_flight, n) <= goal)
    return next(reached, math.inf)


def judge(comparison, chosen, in_flight):
    def ratios(ours, theirs, trials):
        return [
            comparison.regret(ours, problem, in_flight, trials)
            / min(comparison.regret(other, problem, in_flight, trials) for other in theirs)
            for problem in chosen
        ]

    quick = sum(catch_up(comparison, problem, in_flight) <= 25 for problem in chosen)
    what = "auto reaches the default's 50-trial regret within 25"
    comparison.show(what, f"{quick} of {len(chosen)}", "most", quick > len(chosen) / 2)
    for trials in (50, 200):
        for what, ours, theirs, combine in [
            ("auto over random, at worst", "auto", ["random"], max),
            (
                "auto over Optuna's best",
                "auto",
                [f"optuna {name}" for name in optuna_runs.SEEDS],
                statistics.geometric_mean,
            ),
            (
                "tpe over Optuna's multivariate",
                "tpe",
                ["optuna multivariate"],
                statistics.geometric_mean,
            ),
        ]:
            ratio = combine(ratios(ours, theirs, trials))
            comparison.show(f"{what}, {trials} trials", f"{ratio:.2f}", "at most 1", ratio <= 1)


def speed(comparison):
    """CPU time for each suggestion, over 200 serial trials of four problems"""
    chosen = [problems.BY_NAME[name] for name in ("branin", "hartmann6", "network", "3-of-12")]
    each = {}
    for problem in chosen:
        for name in optuna_runs.SEEDS:
            began = time.process_time()
            problems.search(problem, optuna_runs.Optuna(name, problem.space, 0, 1), 0, 1, 200)
            each.setdefault(f"optuna {name}", []).append((time.process_time() - began) / 200)
        for name in ("tpe", "gp"):
            problems.search(
                problem, comparison.winnow.start(name, problem.space, 0, 200), 0, 1, 200
            )
            each.setdefault(name, []).append(comparison.winnow.seconds() / 200)
    mean = {name: statistics.fmean(times) for name, times in each.items()}
    for name, seconds in mean.items():
        comparison.show(name, f"{1000 * seconds:.2f} ms")
    for ours, theirs, goal in [("tpe", "tpe", 20), ("tpe", "multivariate", 20), ("gp", "gp", 10)]:
        ratio = mean[f"optuna {theirs}"] / mean[ours]
        comparison.show(
            f"Optuna's {theirs} over {ours}", f"{ratio:.1f}", f"at least {goal}", ratio >= goal
        )


def history(comparison):
    """CPU time for each of 200 suggestions after 10,000 trials, with 10 parameters"""
    space = problems.box(10, -5, 5)
    for sampler in ("auto", "gp"):
        winnow = comparison.winnow.start(sampler, space, 0, 10_200)
        generator = random.Random(0)
        for _ in range(10_000):
            point = problems.draw(space, generator)
            winnow.recall(point, sum((x - 2) ** 2 for x in point.values()))
        for count in range(201):
            if count == 1:  # the first takes in the history
                before = winnow.seconds()
            ticket, point = winnow.ask()
            winnow.tell(ticket, sum((x - 2) ** 2 for x in point.values()))
        each = (winnow.seconds() - before) / 200
        target = "under 5 ms" if sampler == "auto" else ""
        comparison.show(sampler, f"{1000 * each:.2f} ms", target, not target or each < 0.005)


def stop_early(winnow, sampler, rule, seed, in_flight, trials=100):
    """The best final accuracy with and without the stops, and the share of steps that ran."""
    curves = problems.table("mlp")
    winnow.start(
        sampler, problems.TABLE_SPACES["mlp"], seed, trials, [f"early_stop = {{ {rule} }}"]
    )
    generator = random.Random(seed)
    running, tried, finished, steps = [], [], [], 0
    while running or len(tried) < trials:
        while len(running) < in_flight and len(tried) < trials:
            ticket, point = winnow.ask()
            tried.append(curves[problems.key_of(point)])
            running.append((ticket, 1))
        ticket, step = running.pop(generator.randrange(len(running)))
        curve = tried[ticket]
        steps += 1
        if winnow.is_stopped(ticket, step, curve[step - 1]):
            continue
        if step < len(curve):
            running.append((ticket, step + 1))
        else:
            winnow.tell(ticket, curve[-1])
            finished.append(curve[-1])
    return 1 - min(finished), 1 - min(curve[-1] for curve in tried), steps / sum(map(len, tried))


def pruning(comparison):
    """Early stopping of 100 random trials of 27 epochs, on the perceptron's learning curves"""
    for rule in ("type = 'asha', min_step = 1, max_step = 27", "type = 'median'"):
        for in_flight in (1, 8):
            runs = [
                stop_early(comparison.winnow, "random", rule, seed, in_flight)
                for seed in range(SEEDS)
            ]
            gaps = [1 - found / unpruned for found, unpruned, _ in runs]
            share = statistics.fmean(run[2] for run in runs)
            is_asha = "asha" in rule
            what = f"{'asha' if is_asha else 'median'}, {in_flight} in flight"
            met = not is_asha or statistics.fmean(gaps) <= 0.01
            comparison.show(
                f"{what}: accuracy lost, mean",
                f"{statistics.fmean(gaps):.2%}",
                "within 1%" * is_asha,
                met,
            )
            comparison.show(f"{what}: accuracy lost, worst of {SEEDS} seeds", f"{max(gaps):.2%}")
            comparison.show(
                f"{what}: steps run",
                f"{share:.1%}",
                "a third" * is_asha,
                not is_asha or share <= 1 / 3,
            )


def hypervolume(results, corner=(1.1, 1.1)):
    area, lowest = 0, corner[1]
    for first, second in sorted(results):
        if first < corner[0] and second < lowest:
            area += (corner[0] - first) * (lowest - second)
            lowest = second
    return area


def trade_offs(comparison):
    """Two objectives (ZDT1 with 5 parameters, moved off centre): hypervolume missing after 100"""
    space = problems.box(5, 0, 1)

    def losses(point):
        first, *rest = point.values()
        worse = 1 + 9 * statistics.fmean(abs(x - 0.3) ** 2 for x in rest)
        return first, worse * (1 - math.sqrt(first / worse))

    for sampler in ("gp", "tpe", "random"):
        missing = []
        for seed in range(SEEDS):
            winnow, results = comparison.winnow.start(sampler, space, seed, 100, objectives=2), []
            for _ in range(100):
                ticket, point = winnow.ask()
                results.append(losses(point))
                winnow.tell(ticket, *results[-1])
            missing.append(1 - hypervolume(results) / (1.21 - 1 / 3))
        comparison.show(sampler, f"{statistics.median(missing):.1%}")


def prepare(names):
    problems.CACHE.mkdir(parents=True, exist_ok=True)
    for name in problems.TABLE_SPACES:
        if not (file := problems.CACHE / f"{name}.json").exists():
            print(f"training the {name} table", file=sys.stderr)
            subprocess.run([sys.executable, "-B", HERE / "tables.py", name, file], check=True)
    if "regrets" in names:
        print("running what is missing of Optuna's searches", file=sys.stderr)
        optuna_runs.main()


def main():
    everything = {work.__name__: work for work in (regrets, speed, history, pruning, trade_offs)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(everything)}")
    args = parser.parse_args()
    if unknown := set(args.names) - set(everything):
        parser.error(f"no benchmark is called {unknown.pop()}")
    names = args.names or everything
    optuna_runs.quieten()
    prepare(names)
    comparison = Comparison(args.build / "tests/suggest")
    for name in names:
        print(everything[name].__doc__, flush=True)
        everything[name](comparison)
    return 1 if comparison.missed else 0


if __name__ == "__main__":
    sys.exit(main())
