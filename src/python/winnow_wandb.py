"""Stands in for W&B's service: reports what a script logs, and keeps the client offline.

The real client still does everything else. Only its public names are replaced.
"""

import atexit
import functools
import math
import os
from contextlib import suppress
from typing import Any, Callable, Dict, Iterator, List, Optional, Set, Tuple

from winnow_reports import number, report

_OFFLINE = "WINNOW_WANDB_OFFLINE" in os.environ
_LONGEST_NAME = 200


def attach(wandb: Any) -> None:
    # A folder of W&B's files can be imported under this name too.
    if not hasattr(wandb, "init") or hasattr(wandb, "_winnow"):
        return
    listener = wandb._winnow = _Listener()
    _listen_to_runs(wandb.sdk.wandb_run.Run, listener)
    _wrap(wandb, "init", functools.partial(_init, wandb, listener))
    # A script that starts a sweep of its own gets this trial, and no other.
    _wrap(wandb, "sweep", lambda *_, **__: os.environ.get("WANDB_SWEEP_ID", "winnow"))
    _wrap(wandb, "agent", _agent)
    if _OFFLINE:
        os.environ.setdefault("WANDB_SILENT", "true")  # Its last lines would hide a traceback.
        _wrap(wandb, "login", lambda *_, **__: True)
        wandb.Api = type("Api", (wandb.Api,), {"__init__": _refuse_api})


class _Listener:
    def __init__(self) -> None:
        self._out = os.dup(1)  # The client will take over the stream.
        self._latest: Dict[str, float] = {}
        self._not_finite: Dict[str, float] = {}  # W&B does not count these as reports.
        self._summarized: List[object] = []
        self._row: Dict[str, float] = {}  # This is logged for the present step.
        self._step = 0.0
        self._rewritten: Set[str] = set()  # These change within a step, so they wait for its end.
        self._held: Dict[str, float] = {}

    def start_run(self) -> None:
        self._end_row(0)

    def log(self, data: object, step: Any = None, commit: object = None, *_: object) -> None:
        """Like the client, keeps one value for each step, and drops steps that go back."""
        if step is not None and step < self._step:
            return
        if step is not None and step > self._step:
            self._end_row(step)
        fresh = {name: value for name, value in _numbers(data) if self._row.get(name) != value}
        self._rewritten.update(fresh.keys() & self._row.keys())
        self._row.update(fresh)
        for name in fresh.keys() & self._rewritten:
            self._held[name] = fresh.pop(name)
        self._report_finite(fresh)
        if commit or (commit is None and step is None):
            self._end_row(self._step + 1)

    def _end_row(self, next_step: float) -> None:
        self._report_finite(self._held)
        self._row, self._held, self._step = {}, {}, next_step

    def _report_finite(self, metrics: Dict[str, float]) -> None:
        for name, value in metrics.items():
            self._not_finite.pop(name, None)
            if not math.isfinite(value):
                self._not_finite[name] = value
        self._report({name: value for name, value in metrics.items() if math.isfinite(value)})

    def summarize(self, run: Any) -> None:
        """Reports what only the summary has: values set there, and those of define_metric."""
        if any(run is done for done in self._summarized):
            return
        self._summarized.append(run)
        with suppress(Exception):  # The run may be closed already.
            if self._row:
                run.log({}, commit=True)  # Otherwise the summary would lag by a step.
        last, self._not_finite = self._not_finite, {}
        with suppress(Exception):
            last.update(one for one in _numbers(dict(run.summary)) if self._is_new(*one))
        self._report(last)

    def _is_new(self, name: str, value: float) -> bool:
        return not math.isclose(value, self._latest.get(name, math.nan), rel_tol=1e-6)

    def _report(self, metrics: Dict[str, float]) -> None:
        if metrics:
            self._latest.update(metrics)
            report(self._out, metrics)


def _numbers(data: Any, prefix: str = "") -> Iterator[Tuple[str, float]]:
    if "_type" in data.keys():  # This is an image or a table, whose size is no metric.
        return
    for key in data.keys():
        name, value = f"{prefix}{key}", data[key]
        # W&B counts reports, whatever steps they state.
        if name == "step" or name.startswith("_") or not _is_valid_name(name):
            continue
        if hasattr(type(value), "keys"):
            yield from _numbers(value, name + ".")
        elif hasattr(type(value), "__float__"):
            real = number(value)
            if real is not None:
                yield name, real


def _is_valid_name(name: str) -> bool:
    return name.isprintable() and 0 < len(name.encode()) <= _LONGEST_NAME


def _wrap(owner: object, name: str, wrapper: Callable[..., object]) -> None:
    """The wrapper gets the original, and then the arguments."""
    original = getattr(owner, name)

    @functools.wraps(original)
    def wrapped(*args: object, **kwargs: object) -> object:
        return wrapper(original, *args, **kwargs)

    setattr(owner, name, wrapped)


def _record_log_call(listener: _Listener, args: Tuple[object, ...], kwargs: Dict[str, Any]) -> None:
    named = {name: kwargs[name] for name in ("data", "step", "commit") if name in kwargs}
    with suppress(AttributeError, TypeError):  # The client says what is wrong with the call.
        listener.log(*args, **named)


def _listen_to_runs(runs: type, listener: _Listener) -> None:
    """Wraps the class, since another process may get its run by unpickling."""

    def log(original: Any, run: object, *args: object, **kwargs: object) -> object:
        _record_log_call(listener, args, kwargs)
        return original(run, *args, **kwargs)

    def finish(original: Any, run: object, *args: object, **kwargs: object) -> object:
        listener.summarize(run)
        return original(run, *args, **kwargs)

    _wrap(runs, "log", log)
    _wrap(runs, "finish", finish)
    _wrap(runs, "__exit__", finish)


def _init(wandb: Any, listener: _Listener, original: Any, *args: object, **kwargs: Any) -> object:
    settings = kwargs.get("settings")
    stated = settings.get("mode") if isinstance(settings, dict) else getattr(settings, "mode", None)
    if (kwargs.get("mode") or stated or os.environ.get("WANDB_MODE")) == "disabled":
        run = _init_disabled(listener, original, args, {**kwargs, "mode": "disabled"})
        wandb.log = run.log
    else:
        run = original(*args, **({**kwargs, "mode": "offline"} if _OFFLINE else kwargs))
    listener.start_run()
    atexit.register(listener.summarize, run)  # It runs before the client's own clean-up.
    return run


def _init_disabled(listener: _Listener, init: Any, args: Any, kwargs: Dict[str, Any]) -> Any:
    """A disabled run has a `log` of its own, and would not let the sweep's values win."""

    def log(original: Any, *args: object, **kwargs: object) -> object:
        _record_log_call(listener, args, kwargs)
        return original(*args, **kwargs)

    defaults = kwargs.pop("config", None)
    run = init(*args, **kwargs)
    swept = {name: value for name, value in run.config.items() if not name.startswith("_")}
    run.config.update_locked(swept, user="sweep")
    run.config.update(defaults or {})
    if not hasattr(run.log, "_winnow"):  # A second init may give the same run.
        _wrap(run, "log", log)
        run.log._winnow = True
    return run


def _agent(
    original: object,
    sweep_id: object = None,
    function: Optional[Callable[[], object]] = None,
    *_: object,
    **__: object,
) -> None:
    if function is None:
        raise SystemExit("winnow: this script starts an agent for a program; run that one instead")
    function()


def _refuse_api(*_: object, **__: object) -> None:
    raise RuntimeError("winnow keeps W&B offline; to use wandb.Api, set WANDB_MODE=online")
