"""Two objectives with names, from an object that holds the data."""

import optuna


class Objective:
    def __init__(self, price):
        self.price = price

    def __call__(self, trial):
        sizes = [trial.suggest_int(f"size{i}", 1, 64, log=True) for i in range(2)]
        return self.price * sum(sizes), 1 - 1 / (sizes[0] * sizes[1])


objective = Objective(3)

if __name__ == "__main__":
    study = optuna.create_study(directions=["minimize", "maximize"])
    study.set_metric_names(["cost", "quality"])
    study.optimize(objective, n_trials=10)
