"""Finds the settings in the user's own modules that have been changed since their import."""

import ast
import os
import sys
from argparse import Namespace
from types import ModuleType
from typing import Any, Dict, Iterable, Iterator, List, Tuple


def is_installed(path: str) -> bool:
    is_standard = path.startswith(os.path.dirname(os.__file__))
    return is_standard or bool({"site-packages", "dist-packages"} & set(path.split("/")))


def changed_settings(used: Iterable[Any]) -> Dict[Tuple[str, str], Any]:
    """Returns each by its module and its dotted name, for the modules that those come from."""
    found: Dict[Tuple[str, str], Any] = {}
    seen = {"__main__", "winnow"}
    waiting = list(used)
    while waiting:
        one = waiting.pop()
        name = one.__name__ if isinstance(one, ModuleType) else getattr(one, "__module__", None)
        if not isinstance(name, str) or name in seen or name.startswith("winnow."):
            continue
        seen.add(name)
        path = getattr(sys.modules.get(name), "__file__", None) or ""
        if not path.endswith(".py") or is_installed(path) or not os.path.isfile(path):
            continue
        module = sys.modules[name]
        waiting += vars(module).values()
        with open(path, "rb") as file:
            body = ast.parse(file.read()).body
        found.update(((name, key), value) for key, value in _changed_in(module, body, ""))
    return dict(sorted(found.items()))


def _changed_in(owner: Any, body: List[ast.stmt], prefix: str) -> Iterator[Tuple[str, Any]]:
    """A setting is written as a literal, or holds the parsed arguments."""
    written: Dict[str, Any] = {}
    for node in body:
        if isinstance(node, ast.ClassDef) and isinstance(vars(owner).get(node.name), type):
            if not hasattr(kind := vars(owner)[node.name], "__members__"):
                yield from _changed_in(kind, node.body, f"{prefix}{node.name}.")
        for target in getattr(node, "targets", None) or [getattr(node, "target", None)]:
            if isinstance(target, ast.Name) and isinstance(node, (ast.Assign, ast.AnnAssign)):
                written[target.id] = node.value
    for name, source in written.items():
        value = vars(owner).get(name)
        if name.startswith("_") or name not in vars(owner) or hasattr(value, "__get__"):
            continue
        try:
            is_changed = ascii(ast.literal_eval(source)) != ascii(value) and type(value) is not set
        except ValueError:
            is_changed = isinstance(value, Namespace)
        if is_changed:
            yield prefix + name, value
