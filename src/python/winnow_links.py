"""Has Python treat a folder that a trial's copy only links to as the folder that it stands for.

Otherwise `os.walk` and `rglob` would pass over a data set in silence, and `rmtree` would refuse.
"""

import os

from winnow_imports import when_imported

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Iterator

_plain_walk = os.walk


def attach() -> None:
    if "WINNOW_PROJECT_COPY" in os.environ:
        setattr(os, "walk", _walk)
        when_imported("pathlib", _attach_to_pathlib)
        when_imported("shutil", _attach_to_shutil)


def _in_project(folder: "Any") -> "str | None":
    """Returns the folder of the project for which this one of the copy stands."""
    real = os.path.join(os.fsdecode(os.path.realpath(folder)), "")
    copy = os.path.join(os.environ.get("WINNOW_PROJECT_COPY", "\0"), "")
    project = os.path.join(os.environ.get("WINNOW_PROJECT", ""), "")
    return real.replace(copy, project, 1) if real.startswith(copy) else None


def _stands_for_a_folder(path: "Any") -> bool:
    if not os.path.islink(path):
        return False
    parent, name = os.path.split(os.fsdecode(path))
    original = os.path.join(_in_project(parent or ".") or "\0", name)
    target = os.fsdecode(os.readlink(path))
    return target == original and os.path.isdir(target) and not os.path.islink(target)


def _walk(
    top: "Any", topdown: bool = True, onerror: "Any" = None, followlinks: bool = False
) -> "Iterator[Any]":
    # A walk from the bottom up is usually one that deletes.
    enters_links = topdown and not followlinks and _in_project(top) is not None
    for entry in _plain_walk(top, topdown, onerror, followlinks):
        yield entry
        for name in entry[1] if enters_links else ():
            path = os.path.join(entry[0], name)
            if _stands_for_a_folder(path):
                yield from _plain_walk(path, topdown, onerror, followlinks)


def _links_below(top: "Any") -> "Iterator[str]":
    if _in_project(top) is not None:
        for folder, names, _ in _plain_walk(top):
            yield from filter(_stands_for_a_folder, (os.path.join(folder, one) for one in names))


def _attach_to_pathlib(pathlib: "Any") -> None:
    plain_glob = pathlib.Path.glob

    def glob(self: "Any", pattern: "Any", **options: object) -> "Iterator[Any]":
        yield from plain_glob(self, pattern, **options)
        before, stars, rest = os.fspath(pattern).partition("**")
        if stars and not options.get("recurse_symlinks"):
            for top in plain_glob(self, before) if before.strip("./") else [self / before]:
                for link in _links_below(top):
                    yield from plain_glob(type(self)(link), stars + rest, **options)

    def rglob(self: "Any", pattern: "Any", **options: object) -> "Iterator[Any]":
        return glob(self, os.path.join("**", pattern), **options)

    pathlib.Path.glob, pathlib.Path.rglob = glob, rglob


def _attach_to_shutil(shutil: "Any") -> None:
    plain_rmtree = shutil.rmtree

    def rmtree(path: "Any", *args: object, **options: object) -> None:
        name = os.fsdecode(path).rstrip("/")
        if options.get("dir_fd") is None and _stands_for_a_folder(name):
            os.unlink(name)
        else:
            plain_rmtree(path, *args, **options)

    vars(rmtree).update(vars(plain_rmtree))
    shutil.rmtree = rmtree
