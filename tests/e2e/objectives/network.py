"""A network whose layers a helper builds, with a report and a test for pruning in each epoch."""

import time

import optuna
import torch
from optuna.trial import TrialState

EPOCHS = 9


def build(trial, inputs):
    layers = []
    for index in range(trial.suggest_int("layers", 1, 3)):
        width = trial.suggest_int("width_{}".format(index), 4, 32)
        layers += [torch.nn.Linear(inputs, width), torch.nn.Tanh()]
        inputs = width
    return torch.nn.Sequential(*layers, torch.nn.Linear(inputs, 1))


def objective(trial):
    model = build(trial, 2)
    kind = getattr(torch.optim, trial.suggest_categorical("optimizer", ["Adam", "SGD"]))
    optimizer = kind(model.parameters(), lr=trial.suggest_loguniform("lr", 1e-5, 1e-1))
    points = torch.rand(64, 2)
    for epoch in range(EPOCHS):
        for _ in range(10):
            optimizer.zero_grad()
            loss = (model(points)[:, 0] - points.prod(1)).square().mean()
            loss.backward()
            optimizer.step()
        time.sleep(0.02)
        trial.report(loss.item(), epoch)
        if trial.should_prune():
            raise optuna.exceptions.TrialPruned()
    return loss.item()


if __name__ == "__main__":
    study = optuna.create_study(direction="minimize")
    study.optimize(objective, n_trials=8, timeout=600)
    print(len(study.get_trials(states=[TrialState.PRUNED])))
