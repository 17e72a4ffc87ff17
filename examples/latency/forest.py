"""Measures a random forest's accuracy on handwritten digits, and its time for one prediction."""

import statistics
import timeit
from typing import Any, Dict

from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split

TRAIN_X, TEST_X, TRAIN_Y, TEST_Y = train_test_split(*load_digits(return_X_y=True), random_state=0)


def objective(params: Dict[str, Any]) -> Dict[str, float]:
    forest = RandomForestClassifier(**params).fit(TRAIN_X, TRAIN_Y)
    times = timeit.repeat(lambda: forest.predict(TEST_X[:1]), number=1, repeat=21)
    return {"accuracy": forest.score(TEST_X, TEST_Y), "latency_ms": 1e3 * statistics.median(times)}
