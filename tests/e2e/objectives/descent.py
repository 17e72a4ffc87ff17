"""An objective that prunes itself when it diverges, and that catches its own errors."""

import math

import optuna

SCHEDULES = {"flat": lambda step: 1, "falling": lambda step: 1 / math.sqrt(step)}


def objective(trial):
    try:
        rate = trial.suggest_float("rate", 0.1, 4.0)
        schedule = SCHEDULES[trial.suggest_categorical("schedule", list(SCHEDULES))]
    except Exception:
        return 0.0
    x = 1.0
    for step in range(100, 600, 100):
        x -= rate * schedule(step / 100) * x
        trial.report(x * x, step=step)
        if x * x > 2:
            raise optuna.TrialPruned(f"diverged at {step}")
    return x * x + 1


if __name__ == "__main__":
    optuna.create_study(direction=optuna.study.StudyDirection.MINIMIZE).optimize(objective, 12)
