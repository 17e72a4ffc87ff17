"""Gives each trial a Hydra run folder of its own, where several would otherwise share one."""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def attach(utils: "Any") -> None:
    run_job = utils.run_job

    def run_in_own_folder(*args: object, **kwargs: "Any") -> object:
        if "WINNOW_DIR" in os.environ and {"config", "job_dir_key"} <= kwargs.keys():
            _choose_folder(kwargs["config"], kwargs["job_dir_key"])
        return run_job(*args, **kwargs)

    utils.run_job = run_in_own_folder


def _is_within(path: str, folder: str) -> bool:
    return os.path.join(os.path.realpath(path), "").startswith(os.path.join(folder, ""))


def _choose_folder(config: "Any", key: str) -> None:
    omegaconf: Any = sys.modules["omegaconf"]
    try:
        folder = str(omegaconf.OmegaConf.select(config, key))
    except omegaconf.errors.OmegaConfBaseException:
        return  # Hydra says what is wrong, or resolves it once its job has begun.
    own = os.environ["WINNOW_DIR"]
    is_stated = any(one.lstrip("+").startswith(key + "=") for one in config.hydra.overrides.hydra)
    copy = os.environ.get("WINNOW_PROJECT_COPY", own)
    is_private = _is_within(folder, own) or _is_within(folder, copy)
    if is_stated or is_private or os.path.realpath(folder) == os.getcwd():
        return
    if os.path.isabs(folder) or os.path.normpath(folder).startswith(".."):
        folder = "{}-trial{}".format(os.path.normpath(folder), os.environ.get("WINNOW_TRIAL"))
    else:
        folder = os.path.join(own, folder)
    with omegaconf.read_write(config.hydra):
        omegaconf.OmegaConf.update(config, key, folder.replace("${", "\\${"))
