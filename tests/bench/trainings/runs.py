"""One search of one task, by winnow or by Optuna.

Each returns a list with an entry for each completed trial: the trainings' worth of steps that had
been run by then, and the regret of the trial that looked best.
"""

import heapq
import json
import math
import subprocess
import warnings

import numpy as np


def answers(task, completed):
    """`completed` has the steps so far, the loss that was seen and the true one."""
    seen, regret, history = math.inf, 1, []
    for steps, loss, true_loss in completed:
        if loss < seen:
            seen, regret = loss, task.regret(true_loss)
        history.append([steps / task.training, float(regret)])
    return history


def inline_table(values):
    return "{ " + ", ".join(f"{key} = {json.dumps(value)}" for key, value in values.items()) + " }"


def sweep_file(task, seed, settings):
    lines = ["command = 'x'", "objective = { metric = 'loss', goal = 'min' }"]
    for spec in task.space:
        wanted = ["values"] if "values" in spec else ["min", "max", "type", "log"]
        keys = {key: spec[key] for key in wanted}
        if "when" in spec:
            parent, values = spec["when"]
            keys["when"] = f"{parent} in ({', '.join(map(repr, values))})"
        lines.append(f"params.{spec['name']} = {inline_table(keys)}")
    return "\n".join([*lines, f"search.seed = {seed}", *settings])


def draw_baseline(task, seed, low, high):
    """The parameters of a row whose rank lies between these two shares."""
    order = task.finals.argsort()
    chosen = order[int(low * len(order)):int(high * len(order))]
    return task.params_of(np.random.default_rng(seed).choice(chosen))


def replay(program, sweep, train, in_flight=1, checkpoints=True):
    """The program's last line, and what `train` gave for each trial."""
    trained = []
    pipe = subprocess.PIPE
    with subprocess.Popen([program], stdin=pipe, stdout=pipe, text=True) as process:
        message = {"sweep": sweep, "in_flight": in_flight, "checkpoints": checkpoints}
        while True:
            print(json.dumps(message), file=process.stdin, flush=True)
            answer = json.loads(process.stdout.readline())
            if "params" not in answer:
                return answer, trained
            trained.append(train(answer["params"]))
            message = {"losses": trained[-1][0], "pace": trained[-1][1]}


def winnow(program, task, seed, settings, in_flight=1, checkpoints=True):
    sweep = sweep_file(task, seed, settings)
    answer, trained = replay(program, sweep, task.trainer(seed), in_flight, checkpoints)
    return answers(task, [
        (steps, trained[trial - 1][0][-1], trained[trial - 1][2])
        for trial, steps in answer["completions"]
    ])


def winnow_by_trial(program, task, seed, settings, in_flight=1):
    """Counts trials, failed ones too, in place of steps."""
    sweep = sweep_file(task, seed, settings)
    answer, trained = replay(program, sweep, task.trainer(seed), in_flight)
    completed = [trial for trial, _ in answer["completions"]]
    failed = set(range(1, len(trained) + 1)) - set(completed)
    return answers(task, [
        ((count + sum(other < trial for other in failed)) * task.training,
         trained[trial - 1][0][-1], trained[trial - 1][2])
        for count, trial in enumerate(completed, 1)
    ])


def suggest(trial, space):
    params = {}
    for spec in space:
        name = spec["name"]
        if "when" in spec and params[spec["when"][0]] not in spec["when"][1]:
            continue
        if spec["type"] == "category":
            params[name] = trial.suggest_categorical(name, spec["values"])
        elif "values" in spec:
            params[name] = spec["values"][trial.suggest_int(name, 0, len(spec["values"]) - 1)]
        else:
            draw = trial.suggest_int if spec["type"] == "int" else trial.suggest_float
            params[name] = draw(name, spec["min"], spec["max"], log=spec["log"])
    return params


def optuna(task, seed, budget, in_flight, hyperband):
    """With Hyperband and the default TPE the budget is in trainings. Otherwise it is in trials."""
    import optuna as library

    warnings.simplefilter("ignore")
    library.logging.set_verbosity(library.logging.ERROR)
    states = library.trial.TrialState
    sampler = library.samplers.TPESampler(
        seed=seed, multivariate=not hyperband, group=not hyperband, constant_liar=in_flight > 1
    )
    pruner = library.pruners.HyperbandPruner(1, task.longest) if hyperband else None
    study = library.create_study(sampler=sampler, pruner=pruner, study_name=f"{task.name} {seed}")
    rungs = {3**power for power in range(12)} if hyperband else set()
    train, running, completed, spent, now = task.trainer(seed), [], [], 0, 0
    while spent < budget * task.training:
        while len(running) < in_flight:
            trial = study.ask()
            curve, pace, true_loss = train(suggest(trial, task.space))
            heapq.heappush(running, (now + pace, trial.number, 1, trial, curve, pace, true_loss))
        now, number, step, trial, curve, pace, true_loss = heapq.heappop(running)
        spent += 1 if hyperband else task.training * (step == len(curve))
        if step == len(curve):
            if math.isfinite(curve[-1]):
                study.tell(trial, curve[-1])
                completed.append((spent, curve[-1], true_loss))
            else:
                study.tell(trial, state=states.FAIL)
            continue
        # Hyperband looks only at its rungs, so the other steps are not reported.
        if step in rungs:
            trial.report(curve[step - 1], step)
        if step in rungs and trial.should_prune():
            study.tell(trial, state=states.PRUNED)
        else:
            heapq.heappush(running, (now + pace, number, step + 1, trial, curve, pace, true_loss))
    return answers(task, completed)


def regret_at(history, cost):
    return next((entry[-1] for entry in reversed(history) if entry[0] <= cost + 1e-6), 1)
