"""Runs a Hydra job as a trial: in a folder of its own, with what it returns passed to winnow."""

import os
import sys

from winnow_reports import notify, number

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def attach(utils: "Any") -> None:
    run_job = utils.run_job

    def run_as_trial(*args: object, **kwargs: "Any") -> object:
        if "WINNOW_DIR" not in os.environ or not {"config", "job_dir_key"} <= kwargs.keys():
            return run_job(*args, **kwargs)
        config, key = kwargs["config"], kwargs["job_dir_key"]
        is_single = key == "hydra.run.dir"
        _check_sweeper(config.hydra, is_single)
        if is_single:
            _number_job(config.hydra)
        _choose_folder(config, key)
        job = run_job(*args, **kwargs)
        if is_single or config.hydra.job.num == 0:
            _pass_on(getattr(job, "_return_value", None), config)
        else:
            notify(2, "returned", None)  # The trial is a multirun of several jobs.
        return job

    utils.run_job = run_as_trial


def _is_pasted(hydra: "Any") -> bool:
    """hydra/multirun.cpp adds this override to a multirun line."""
    return "++hydra.mode=RUN" in hydra.overrides.hydra


def _is_stated(hydra: "Any", start: str) -> bool:
    return any(one.lstrip("+").startswith(start) for one in hydra.overrides.hydra)


def _check_sweeper(hydra: "Any", is_single: bool) -> None:
    """Stops a multirun whose configuration has sweeps that winnow was not told of."""
    params = getattr(hydra.sweeper, "params", None) if "params" in hydra.sweeper else None
    if not params or is_single != _is_pasted(hydra):
        return
    if is_single == (os.environ.get("WINNOW_PARAMS") == "{}"):
        return  # This is the baseline, or a trial that is meant to be a whole multirun.
    given = {one.partition("=")[0] for one in hydra.overrides.task} if is_single else set()
    missing = ", ".join(key for key in params if key not in given)
    if missing:
        advice = "add that to the line, or make a sweep file with winnow import CONFIG -- COMMAND"
        notify(2, "mismatch", f"the app's hydra.sweeper.params also has {missing}; {advice}")
        sys.exit(2)


def _number_job(hydra: "Any") -> None:
    """A configuration that was written for multiruns may use ${hydra:job.num}."""
    omegaconf: Any = sys.modules["omegaconf"]
    index = int(os.environ.get("WINNOW_TRIAL", 1)) - 1
    with omegaconf.read_write(hydra):
        for key in ("num", "id"):
            if omegaconf.OmegaConf.is_missing(hydra.job, key):
                hydra.job[key] = index


def _pass_on(result: "Any", config: "Any") -> None:
    if result is None or isinstance(result, (bool, BaseException)):
        return
    if isinstance(result, dict):
        numbers = ((str(name), number(value)) for name, value in result.items())
        content: object = {name: value for name, value in numbers if value is not None}
    elif isinstance(result, (list, tuple)):
        content = [number(value) for value in result[:100]]
    else:
        content = number(result)
    if content is not None:
        settings = sys.modules["omegaconf"].OmegaConf.to_container(config)
        del settings["hydra"]
        notify(2, "returned", {"value": content, "settings": _numbers_in(settings)[:1000]})


def _numbers_in(settings: "Any") -> "list[object]":
    """An app that prints its configuration may print the objective's name beside one of these."""
    found: "list[object]" = []
    for key, value in settings.items():
        if isinstance(value, dict):
            found += _numbers_in(value)
        elif number(value) is not None:
            found.append([str(key), value])
    return found


def _is_within(path: str, folder: str) -> bool:
    return os.path.join(os.path.realpath(path), "").startswith(os.path.join(folder, ""))


def _choose_folder(config: "Any", key: str) -> None:
    omegaconf: Any = sys.modules["omegaconf"]
    is_pasted = _is_pasted(config.hydra)
    if is_pasted and _is_stated(config.hydra, "hydra.sweep."):
        with omegaconf.read_write(config.hydra):
            config.hydra.run.dir = "${hydra.sweep.dir}/${hydra.sweep.subdir}"
        return
    try:
        folder = str(omegaconf.OmegaConf.select(config, key))
    except omegaconf.errors.OmegaConfBaseException:
        return  # Hydra says what is wrong, or resolves it once its job has begun.
    own = os.environ["WINNOW_DIR"]
    is_stated = not is_pasted and _is_stated(config.hydra, key + "=")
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
