"""Runs hyperparameter sweeps from Python. The `winnow` program does the work.

    import winnow

    sweep = winnow.run(
        train,
        params={"lr": winnow.log_range(1e-5, 1e-1), "layers": [2, 4]},
        minimize="loss",
        trials=40,
    )
    print(sweep.best.params)
"""

from ._errors import Busy, Error, GaveUp, InputError, StoreError
from ._run import run
from ._space import Parameter, choice, derived, log_range, normal, range, value
from ._sweep import Result, Sweep, open

__all__ = [
    "Busy",
    "Error",
    "GaveUp",
    "InputError",
    "Parameter",
    "Result",
    "StoreError",
    "Sweep",
    "choice",
    "derived",
    "log_range",
    "normal",
    "open",
    "range",
    "run",
    "value",
]
