"""Has Python import the project's modules from the trial's copy, however they were installed."""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from typing import Any


def use_copy() -> None:
    project, copy = os.environ.get("WINNOW_PROJECT"), os.environ.get("WINNOW_PROJECT_COPY")
    if project and copy:
        finder = _Finder(os.path.join(project, ""), os.path.join(copy, ""))
        sys.path[:] = [finder.in_copy(folder) for folder in sys.path]
        sys.meta_path.insert(0, finder)


class _Finder:
    """Asks the other finders, and redirects what they find in the project itself."""

    def __init__(self, project: str, copy: str) -> None:
        self._project = project
        self._copy = copy

    def in_copy(self, path: str) -> str:
        """Leaves a path as it is if the copy only links to it, as to a virtual environment."""
        if not os.path.join(path, "").startswith(self._project) or path.startswith(self._copy):
            return path
        other = os.path.normpath(path.replace(self._project[:-1], self._copy, 1))
        is_copied = os.path.join(os.path.realpath(other), "").startswith(self._copy)
        return other if is_copied and os.path.exists(other) else path

    def find_spec(self, name: str, path: "Any", target: "Any" = None) -> "ModuleSpec | None":
        later = iter(sys.meta_path)
        for finder in later:
            if finder is self:
                break
        for finder in later:
            if not hasattr(finder, "find_spec"):
                return None  # Python itself knows how to ask an older kind of finder.
            spec = finder.find_spec(name, path, target)
            if spec is not None:
                self._redirect(spec)
                return spec
        return None

    def _redirect(self, spec: "Any") -> None:
        origin = self.in_copy(spec.origin) if spec.has_location else spec.origin
        if origin == spec.origin or getattr(spec.loader, "path", None) != spec.origin:
            return
        spec.origin = spec.loader.path = origin
        spec.cached = None
        if spec.submodule_search_locations:
            spec.submodule_search_locations = [
                self.in_copy(folder) for folder in spec.submodule_search_locations
            ]
