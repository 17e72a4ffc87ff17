"""A choice of model, each with parameters of its own."""

import optuna
from sklearn.datasets import load_wine
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier


def objective(t: optuna.Trial) -> float:
    features, labels = load_wine(return_X_y=True)
    options = {"family": t.suggest_categorical("family", ("ridge", "tree", "neighbours"))}
    if options["family"] == "ridge":
        model = RidgeClassifier(t.suggest_float("alpha", 1e-3, 1e3, log=True))
    elif options["family"] == "tree":
        cut = t.suggest_categorical("cut", [True, False])
        depth = t.suggest_int("depth", 1, 6) if cut else None
        model = DecisionTreeClassifier(max_depth=depth, random_state=0)
    else:
        model = KNeighborsClassifier(t.suggest_int("neighbours", 1, 9, step=2))
    return cross_val_score(model, features, labels, cv=3).mean()


if __name__ == "__main__":
    study = optuna.create_study(direction="maximize")
    study.optimize(objective, n_trials=14)
