"""Cuts out of the running script the part that its trials need.

That is what stands at its top level before it first runs a sweep, without its `__main__` block and
without the settings that only the sweep uses. So more trials or a wider range are no change of
code. Variables that the rest has changed are sent as they are now.
"""

import ast
import importlib.util
import io
import os
import pickle
import sys
from types import FunctionType
from typing import Any, Dict, Iterable, List, NamedTuple, Optional, Sequence, Set

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom)
_script: Optional["Script"] = None


class Part(NamedTuple):
    code: str
    content: object  # This holds the function, and the variables that have changed.
    pickled: bytes


def note_call() -> Optional["Script"]:
    """Returns nothing in a notebook, a console or a test runner."""
    global _script
    main = sys.modules["__main__"]
    path = getattr(main, "__file__", None) or ""
    frames = []
    frame: Any = sys._getframe()
    while frame:
        if frame.f_globals is vars(main) and frame.f_code.co_filename == path:
            frames.append(frame.f_lineno)
        frame = frame.f_back
    if not frames or not os.path.isfile(path) or "site-packages" in path:
        return None
    _script = _script or Script(path, frames[-1])
    _script.note_running(frames)
    return _script


def without_script(function: Any) -> Optional[Part]:
    """Succeeds for what modules alone can make, such as a partial of one of their functions."""
    return _pickle_part("", (function, {}), set())


class Script:
    def __init__(self, path: str, first_call: int) -> None:
        self._path = path
        with open(path, "rb") as file:
            source = importlib.util.decode_source(file.read())
        self._lines = source.split("\n")
        self._statements = ast.parse(source).body
        self._first_call = first_call
        self._running: Set[ast.stmt] = set()
        self._last_call = first_call

    def note_running(self, lines: List[int]) -> None:
        self._last_call = lines[-1]
        self._running.update(
            one for one in self._statements for line in lines if _start(one) <= line <= _end(one)
        )

    def part_for(self, function: Any) -> Optional[Part]:
        reached = [one for one in self._statements if _start(one) <= self._last_call]
        kept = [one for one in reached if self._is_kept(one)]
        roots: Set[str] = set()
        if not _pickle_part("", function, None, roots):
            return None
        needed = _needed(kept, roots)
        dropped = [one for one in reached if one not in kept]
        called = _needed(kept, _loaded(dropped)) - needed
        others = [one for one in kept if isinstance(one, _DEFINITIONS) and _stored([one]) & called]
        variables = vars(sys.modules["__main__"])
        names = sorted((_changed(dropped) | _changed(others)) & needed & variables.keys())
        changed = {name: variables[name] for name in names if not _is_module(variables[name])}
        imports = [
            f"{name} = __import__('importlib').import_module({variables[name].__name__!r})"
            for name in names
            if name not in changed and name not in _stored(kept)
        ]
        in_use = _needed(kept, roots | _loaded(one for one in kept if not _is_setting(one)))
        kept = [one for one in kept if not _is_setting(one) or _stored([one]) & in_use]
        code = "\n".join([*self._context(kept), *map(self._text, kept), *imports])
        return _pickle_part(code, (function, changed), _stored(kept) - changed.keys())

    def _is_kept(self, node: ast.stmt) -> bool:
        if node in self._running or _is_main_block(node):
            return False
        return _end(node) < self._first_call or isinstance(node, _DEFINITIONS)

    def _text(self, node: ast.stmt) -> str:
        lines = [line.encode() for line in self._lines[_start(node) - 1:_end(node)]]
        lines[-1] = lines[-1][:node.end_col_offset]
        lines[0] = lines[0][node.col_offset:]
        return b"\n".join(lines).decode()

    def _context(self, kept: List[ast.stmt]) -> List[str]:
        """Returns the lines that give the code the script's own path and arguments."""
        words = _loaded(kept) | {getattr(one, "attr", "") for one in _walk(kept)}
        path = os.path.relpath(self._path)
        lines = [f"__file__ = _os.path.join(_here, {path!r})"] if "__file__" in words else []
        if words & {"argv", "parse_args", "parse_known_args"}:
            lines.append(f"_sys.argv[:] = {[path, *sys.argv[1:]]!r}")
        return lines


def _pickle_part(
    code: str, content: Any, defined: Optional[Set[str]], used: Optional[Set[str]] = None
) -> Optional[Part]:
    """Fails if the pickle names something of the script that is not among those `defined`."""
    names: Set[str] = set() if used is None else used

    class Pickler(pickle.Pickler):
        def persistent_id(self, one: Any) -> None:
            is_named = isinstance(one, (FunctionType, type)) or hasattr(one, "__wrapped__")
            if is_named and getattr(one, "__module__", "") == "__main__":
                names.add(one.__qualname__.partition(".")[0])

    file = io.BytesIO()
    try:
        Pickler(file, 4).dump(content)
    except (pickle.PicklingError, AttributeError, TypeError):
        return None
    return Part(code, content, file.getvalue()) if defined is None or names <= defined else None


def _start(node: ast.stmt) -> int:
    return int(min(one.lineno for one in [node, *getattr(node, "decorator_list", [])]))


def _end(node: ast.stmt) -> int:
    return node.end_lineno or node.lineno


def _walk(nodes: Iterable[ast.AST]) -> Iterable[Any]:
    return (part for node in nodes for part in ast.walk(node))


def _is_module(value: object) -> bool:
    return isinstance(value, type(sys))


def _is_main_block(node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and "__name__" in _loaded([node.test])


def _is_setting(node: ast.stmt) -> bool:
    """Holds for a statement that only gives a name a meaning, or that uses only winnow."""
    if isinstance(node, ast.Import):
        return [one.name for one in node.names] == ["winnow"]
    if isinstance(node, ast.ImportFrom):
        return node.module == "winnow"
    if isinstance(node, ast.Expr):
        return isinstance(node.value, ast.Constant)
    if isinstance(node, ast.FunctionDef):
        return not node.decorator_list
    targets = getattr(node, "targets", None) or [getattr(node, "target", None)]
    if not isinstance(node, (ast.Assign, ast.AnnAssign)) or not isinstance(targets[0], ast.Name):
        return False
    variables = vars(sys.modules["__main__"])
    for call in (one for one in ast.walk(node) if isinstance(one, ast.Call)):
        called = variables.get(getattr(getattr(call.func, "value", call.func), "id", ""))
        home = getattr(called, "__module__", None) or getattr(called, "__name__", "")
        is_builtin = getattr(call.func, "id", "") in ("dict", "list", "range", "tuple")
        if not is_builtin and str(home).partition(".")[0] != "winnow":
            return False
    return True


def _loaded(nodes: Iterable[ast.AST]) -> Set[str]:
    return {one.id for one in _walk(nodes) if isinstance(one, ast.Name)}


def _stored(nodes: Iterable[ast.AST]) -> Set[str]:
    """Returns the names of the module that these statements bind."""
    names: Set[str] = set()
    for node in nodes:
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
            names.add(node.name)
        elif isinstance(node, ast.alias):
            names.add(node.asname or node.name.partition(".")[0])
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
        else:
            names |= _stored(ast.iter_child_nodes(node))
    return names


def _changed(nodes: Sequence[ast.stmt]) -> Set[str]:
    """Returns the names that these statements, or calls of them, may bind or modify."""
    names = _stored(one for one in nodes if not isinstance(one, _DEFINITIONS))
    for node in _walk(nodes):
        part: Any = None
        if isinstance(node, ast.Global):
            names.update(node.names)
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            part = getattr(node.value.func, "value", None)
        elif isinstance(getattr(node, "ctx", None), ast.Store) and not isinstance(node, ast.Name):
            part = node
        while isinstance(part, (ast.Attribute, ast.Subscript)):
            part = part.value
        if isinstance(part, ast.Name):
            names.add(part.id)
    return names


def _needed(statements: List[ast.stmt], roots: Set[str]) -> Set[str]:
    """Returns the names that those use, directly or through others."""
    uses: Dict[str, Set[str]] = {}
    for statement in statements:
        for name in _stored([statement]):
            uses.setdefault(name, set()).update(_loaded([statement]))
    needed = set(roots)
    waiting = list(roots)
    while waiting:
        new = uses.get(waiting.pop(), set()) - needed
        needed |= new
        waiting += new
    return needed
