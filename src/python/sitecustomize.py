"""Python runs this as it starts, in each process of a trial.

It and what it imports at once load none of Python's larger modules, which would slow each start.
"""

import os
import sys

if sys.hexversion >= 0x03060000:
    import winnow_hydra
    import winnow_links
    import winnow_project
    import winnow_tensorboard
    from winnow_imports import when_imported

    winnow_project.use_copy()
    winnow_links.attach()
    when_imported("hydra.core.utils", winnow_hydra.attach)
    for _module in winnow_tensorboard.MODULES:
        when_imported(_module, winnow_tensorboard.attach)
    if "WINNOW_WANDB" in os.environ:
        import winnow_wandb

        when_imported("wandb", winnow_wandb.attach)

# This module may hide another of the same name, which must run too.
sys.path.remove(os.path.dirname(__file__))
_ours = sys.modules.pop(__name__)
try:
    __import__(__name__)
except ImportError as _error:
    if getattr(_error, "name", __name__) != __name__:
        raise
finally:
    sys.modules.setdefault(__name__, _ours)
