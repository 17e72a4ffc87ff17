"""Reads the results of a sweep, whether or not it is running."""

import html
import json
import os
from dataclasses import dataclass
from typing import Any, Dict, List, Optional, Union

from ._program import ask, drive
from ._progress import Progress

Path = Union[str, "os.PathLike[str]"]
Row = Dict[str, Any]


@dataclass(frozen=True)
class Result:
    """Is a configuration that has completed. With repeats, its numbers are means."""

    params: Dict[str, Any]
    """These are as a function gets them: `model.width` is `params["model"]["width"]`."""
    objectives: Dict[str, float]
    metrics: Dict[str, float]
    trials: List[int]
    folder: str
    """This holds the files of its first trial."""

    @property
    def value(self) -> float:
        """Returns the first objective."""
        return next(iter(self.objectives.values()))


class Sweep:
    """Stands for a sweep directory. Each method reads it anew."""

    def __init__(self, directory: Path) -> None:
        self.directory = os.path.abspath(directory)

    @property
    def best(self) -> Result:
        """Raises GaveUp if no trial has completed."""
        return self.top(1)[0]

    def top(self, count: Optional[int] = None) -> List[Result]:
        """Returns the best first. Without a count, several objectives give their Pareto set."""
        found = self._json("best", "--format=json", *_flags(top=count))
        return [
            Result(
                _nest(one["params"]),
                one["objectives"],
                one["metrics"],
                one["trials"],
                os.path.join(self.directory, "trials", str(one["trials"][0])),
            )
            for one in found
        ]

    def trials(self, where: Optional[str] = None, sort: Optional[str] = None) -> List[Row]:
        """Returns the rows of the `results` view, as `winnow trials` does."""
        rows: List[Row] = self._json("trials", "--format=json", *_flags(where=where, sort=sort))
        return rows

    def to_pandas(self, where: Optional[str] = None) -> Any:
        """Returns those rows as a DataFrame, whose index is the trial's id."""
        pandas = __import__("pandas")
        rows = self.trials(where)
        return pandas.DataFrame(rows, columns=None if rows else ["id"]).set_index("id")

    def sql(self, query: str) -> List[Row]:
        """Runs one statement that reads the views, such as `metrics` for the curves."""
        rows: List[Row] = self._json("sql", "--format=json", "--", query)
        return rows

    def status(self) -> Row:
        status: Row = self._json("status", "--json")
        return status

    def logs(self, trial: int) -> str:
        return ask("logs", self.directory, "--trial", trial)

    def report(self) -> str:
        """Returns the report, as one page of HTML."""
        return ask("report", self.directory, "--output", "-")

    def confirm(self, top: Optional[int] = None, repeats: Optional[int] = None) -> Result:
        """Races the best configurations on fresh seeds, and returns the leader."""
        progress = Progress(self.directory)
        drive(["confirm", self.directory, *_flags(top=top, repeats=repeats)], on_tick=progress.tick)
        progress.show()
        return self.best

    def wait(self) -> "Sweep":
        """Returns once a sweep that was detached has ended."""
        drive(["wait", self.directory], on_tick=Progress(self.directory).tick)
        return self

    def stop(self) -> None:
        ask("stop", self.directory)

    def __repr__(self) -> str:
        return f"winnow.open({self.directory!r})"

    def _repr_html_(self) -> str:
        """The frame keeps the report's styles and scripts apart from the notebook's."""
        style = "width: 100%; height: 80vh; border: 0"
        page = html.escape(self.report())
        return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{page}"></iframe>'

    def _json(self, command: str, *arguments: str) -> Any:
        return json.loads(ask(command, self.directory, *arguments))


def open(directory: Path) -> Sweep:
    """Takes a sweep directory, with or without its suffix. Raises InputError if it is none."""
    path = os.fspath(directory).rstrip("/")
    if os.path.basename(path) == "sweep.db":
        path = os.path.dirname(path)
    elif not os.path.exists(os.path.join(path, "sweep.db")) and not path.endswith(".winnow"):
        path = (os.path.splitext(path)[0] if os.path.isfile(path) else path) + ".winnow"
    sweep = Sweep(path)
    sweep.status()
    return sweep


def _flags(**options: object) -> List[str]:
    return [f"--{name}={value}" for name, value in options.items() if value is not None]


def _nest(flat: Row) -> Row:
    nested: Row = {}
    for name, value in flat.items():
        *groups, leaf = name.split(".")
        if any(".".join(groups[: end + 1]) in flat for end in range(len(groups))):
            groups, leaf = [], name  # Hydra may have both `model` and `model.lr`.
        table = nested
        for group in groups:
            table = table.setdefault(group, {})
        table[leaf] = value
    return nested
