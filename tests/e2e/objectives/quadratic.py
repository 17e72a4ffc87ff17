"""The plainest kind of script: it runs its study at the top level, with no guard."""

import optuna

LIMIT = 10


def objective(trial):
    x = trial.suggest_float("x", -LIMIT, LIMIT)
    offset = trial.suggest_categorical("offset", [None, 1, 2.5])
    coarse = trial.suggest_float(name="coarse", low=0, high=1, step=0.25)
    trial.set_user_attr("distance", abs(x - 2))
    trial.set_user_attr("note", f"trial {trial.number}")
    return (x - 2) ** 2 + (offset or 0) + coarse


study = optuna.create_study(storage="sqlite:///own.db")
study.optimize(objective, n_trials=12)
print(study.best_params)
