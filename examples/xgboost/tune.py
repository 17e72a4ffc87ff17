"""Cross-validates XGBoost on the breast cancer table that comes with scikit-learn."""

from typing import Any, Dict

import xgboost
from sklearn.datasets import load_breast_cancer

FEATURES, LABELS = load_breast_cancer(return_X_y=True)


def objective(params: Dict[str, Any]) -> Dict[str, float]:
    # Made here and not at import, because making it starts XGBoost's threads.
    data = xgboost.DMatrix(FEATURES, LABELS)
    history = xgboost.cv(
        {"objective": "binary:logistic", "tree_method": "hist", **params},
        data,
        num_boost_round=300,
        nfold=5,
        stratified=True,
        metrics="logloss",
        early_stopping_rounds=10,
        as_pandas=False,
    )
    losses, spreads = history["test-logloss-mean"], history["test-logloss-std"]
    return {"logloss": losses[-1], "spread": spreads[-1], "trees": len(losses)}
