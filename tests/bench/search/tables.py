"""Trains real models over whole grids, so that a search can look its results up.

The data sets come with scikit-learn: the digits of Alpaydin and Kaynak (UCI, CC BY 4.0) and the
diabetes data of Efron, Hastie, Johnstone and Tibshirani.

usage: tables.py NAME FILE
"""

import json
import sys
import warnings
from pathlib import Path

import numpy as np
from sklearn import datasets, metrics, model_selection, neural_network, svm

import problems

EPOCHS = 27


def support_vectors():
    images, digits = datasets.load_digits(return_X_y=True)
    train, test = slice(0, 300), slice(300, None)

    def error(p):
        model = svm.SVC(
            kernel=p["kernel"],
            C=2.0 ** p["log2_c"],
            gamma=2.0 ** p.get("log2_gamma", 0),
            degree=p.get("degree", 3),
            coef0=1.0 if p["kernel"] == "poly" else 0.0,
            max_iter=20_000,
        )
        model.fit(images[train] / 16, digits[train])
        return [1 - model.score(images[test] / 16, digits[test])]

    return error


def boosted_trees():
    import xgboost

    features, progression = datasets.load_diabetes(return_X_y=True)
    folds = [
        (xgboost.DMatrix(features[a], progression[a]), xgboost.DMatrix(features[b]), progression[b])
        for a, b in model_selection.KFold(2, shuffle=True, random_state=0).split(features)
    ]

    def rmse(p):
        settings = {
            "eta": 2.0 ** p["log2_eta"],
            "max_depth": p["depth"],
            "min_child_weight": 3.0 ** p["log3_child_weight"],
            "subsample": p["subsample"],
            "colsample_bytree": p["columns"],
            "lambda": 10.0 ** p["log10_lambda"],
            "nthread": 1,
            "max_bin": 32,
        }
        errors = [
            metrics.mean_squared_error(truth, xgboost.train(settings, train, 40).predict(test))
            for train, test, truth in folds
        ]
        return [float(np.sqrt(np.mean(errors)))]

    return rmse


def perceptron():
    images, digits = datasets.load_digits(return_X_y=True)
    train, test, train_digits, test_digits = model_selection.train_test_split(
        images / 16, digits, train_size=640, random_state=0
    )

    def curve(p):
        model = neural_network.MLPClassifier(
            hidden_layer_sizes=2 ** p["log2_width"],
            activation=p["activation"],
            alpha=10.0 ** p["log10_alpha"],
            batch_size=2 ** p["log2_batch"],
            learning_rate_init=3.0 ** p["log3_rate"],
            random_state=0,
        )
        errors = []
        for _ in range(EPOCHS):
            model.partial_fit(train, train_digits, classes=range(10))
            errors.append(1 - float(np.mean(model.predict(test) == test_digits)))
        return errors

    return curve


def main(name, file):
    warnings.simplefilter("ignore")
    train = {"svm": support_vectors, "xgboost": boosted_trees, "mlp": perceptron}[name]()
    grid = problems.grid(problems.TABLE_SPACES[name])
    Path(file).write_text(json.dumps({problems.key_of(point): train(point) for point in grid}))


if __name__ == "__main__":
    main(*sys.argv[1:])
