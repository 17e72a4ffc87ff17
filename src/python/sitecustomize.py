"""Python runs this as it starts, in each process of a trial that may use W&B's client."""

import importlib
import os
import sys

import winnow_wandb
from winnow_imports import when_imported

when_imported("wandb", winnow_wandb.attach)

# This module may hide another of the same name, which must run too.
sys.path.remove(os.path.dirname(__file__))
_ours = sys.modules.pop(__name__)
try:
    importlib.import_module(__name__)
except ImportError as _error:
    if _error.name != __name__:
        raise
finally:
    sys.modules.setdefault(__name__, _ours)
