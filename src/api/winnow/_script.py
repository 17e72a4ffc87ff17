"""Cuts out of the running script the code that a function needs.

That is the imports, functions and classes that it uses, and the lines that configure a library.
The script's variables are not computed again: they are sent with the values that they have now.
"""

import ast
import importlib.util
import os
import re
import symtable
import sys
from argparse import Namespace
from types import ModuleType, SimpleNamespace
from typing import Any, Dict, Iterable, List, NamedTuple, Optional, Set

from ._modules import is_installed
from ._pickles import NotSendable, class_settings, dump_by_name, loader_of

_CODE = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_CONFIGURES = re.compile(r"[\w.]*(set_|backends|config|enable_|register|\.use)[\w.]* ?[(=]")


class Part(NamedTuple):
    code: str
    variables: Dict[str, Any]  # A class's attribute has a dotted name.
    relevant: Dict[str, Any]  # This is the part of those that the code looks at.
    configuration: str  # This code runs once the variables are there.
    used: List[Any]


def cut_out(function: Any) -> Part:
    """Raises NotSendable if the function uses what only cloudpickle can send."""
    return _Script().cut_out(function)


class _Script:
    def __init__(self) -> None:
        self._globals = vars(sys.modules["__main__"])
        path = self._globals.get("__file__") or ""
        source = ""
        if os.path.isfile(path) and not is_installed(path) and _is_running(self._globals):
            with open(path, "rb") as file:
                source = importlib.util.decode_source(file.read())
        self._lines = source.split("\n")
        self._statements = ast.parse(source).body

    def cut_out(self, function: Any) -> Part:
        settings = [one for one in self._with_main_block() if self._configures_a_library(one)]
        waiting = [*dump_by_name(function)[1], *(name for one in settings for name in _names(one))]
        code: Set[ast.stmt] = set()
        values: Dict[str, Any] = {}
        variables: Dict[str, Any] = {}
        while waiting:
            name = waiting.pop()
            if name in values or name not in self._globals or name.startswith("__"):
                continue
            value = values[name] = self._globals[name]
            if definition := self._definition_of(name):
                code.add(definition)
                waiting += self._globals_read_by(definition)
                own = class_settings(name, value)
            else:
                own = {} if isinstance(value, ModuleType) else {name: value}
            waiting += dump_by_name(own)[1]
            variables.update(own)
        if any(name in variables for name in dump_by_name((function, variables))[1]):
            raise NotSendable  # It is defined within a block.
        ordered = [one for one in self._statements if one in code]
        return Part(
            self._write(ordered, values, variables),
            variables,
            {name: _relevant(name, one, [*code, *settings]) for name, one in variables.items()},
            "".join(f"{self._text(one)}\n" for one in settings),
            list(values.values()),
        )

    def _with_main_block(self) -> Iterable[ast.stmt]:
        for node in self._statements:
            is_main = isinstance(node, ast.If) and "__name__" in _names(node.test)
            yield from getattr(node, "body") if is_main else [node]

    def _configures_a_library(self, node: ast.stmt) -> bool:
        text = self._text(node)
        root = self._globals.get(text.partition(".")[0])
        is_library = is_installed(str(getattr(root, "__file__", "")))
        is_simple = isinstance(node, (ast.Expr, ast.Assign))
        return is_simple and is_library and bool(_CONFIGURES.match(text))

    def _definition_of(self, name: str) -> Optional[ast.stmt]:
        """Returns the statement that made the name's present value, if that is code."""
        value = self._globals[name]
        inner = value
        while hasattr(inner, "__wrapped__"):
            inner = inner.__wrapped__
        found = [one for one in self._statements if isinstance(one, _CODE) and one.name == name]
        if line := getattr(getattr(inner, "__code__", None), "co_firstlineno", None):
            found = [one for one in found if _start(one) == line or one.decorator_list]
        if len(found) > 1:
            raise NotSendable
        is_own = getattr(value, "__module__", None) == "__main__" and callable(value)
        return found[0] if found and (is_own or found[0].decorator_list) else None

    def _globals_read_by(self, node: ast.stmt) -> Set[str]:
        tables = [symtable.symtable(self._text(node), "", "exec")]
        names: Set[str] = set()
        for table in tables:
            tables += table.get_children()
            names.update(one.get_name() for one in table.get_symbols() if not one.is_local())
        return names

    def _write(self, code: List[ast.stmt], values: Dict[str, Any], sent: Dict[str, Any]) -> str:
        lines = [
            self._text(one)
            for one in self._statements
            if isinstance(one, ast.ImportFrom) and one.module == "__future__"
        ]
        if any("__file__" in _names(one) for one in code):
            path = os.path.relpath(self._globals["__file__"])
            lines.append(f"__file__ = _os.path.join(_here, {path!r})")
        if package := self._globals.get("__package__") if code else None:
            lines.append(f"__package__ = {package!r}")
        modules = {key: one.__name__ for key, one in values.items() if isinstance(one, ModuleType)}
        # `import torch.nn` also makes an attribute of `torch`.
        imports = (one for node in self._statements for one in ast.walk(node))
        loaded = [one.name for one in imports if isinstance(one, ast.alias) and "." in one.name]
        loaded = [one for one in loaded if one in sys.modules and one.split(".")[0] in modules]
        lines += [f"import {one}" for one in loaded]
        for name, module in sorted(modules.items()):
            lines.append(f"import {module}" + ("" if name == module else f" as {name}"))
        ready: Set[str] = set()
        for node in code:
            for name in sorted(_read_at_once(node) & sent.keys() - ready):
                lines.append(f"{name} = {loader_of(sent[name])}")
                ready.add(name)
            lines.append(f"\n\n{self._text(node)}")
        return "\n".join(lines) + "\n"

    def _text(self, node: ast.stmt) -> str:
        first = _start(node) - 1
        lines = [line.encode() for line in self._lines[first:node.end_lineno]]
        lines[-1] = lines[-1][:node.end_col_offset]
        lines[0] = lines[0][node.col_offset:]
        return b"\n".join(lines).decode()


def _is_running(variables: Dict[str, Any]) -> bool:
    """A notebook may have `__file__` too, from a script that it once ran."""
    frame: Any = sys._getframe()
    while frame and not (
        frame.f_globals is variables and frame.f_code.co_filename == variables["__file__"]
    ):
        frame = frame.f_back
    return frame is not None


def _start(node: ast.stmt) -> int:
    return int(min(one.lineno for one in [node, *getattr(node, "decorator_list", [])]))


def _names(node: ast.AST) -> Set[str]:
    return {one.id for one in ast.walk(node) if isinstance(one, ast.Name)}


def _read_at_once(node: ast.AST) -> Set[str]:
    """Returns the names in a definition that are outside the bodies of its functions."""
    if isinstance(node, ast.Name):
        return {node.id}
    skipped = node.body if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)) else []
    parts = [one for one in ast.iter_child_nodes(node) if one not in skipped]
    return {name for part in parts for name in _read_at_once(part)}


def _relevant(name: str, value: Any, code: List[ast.stmt]) -> Any:
    """The parsed arguments may also hold the number of trials, which the code never looks at."""
    if type(value) not in (Namespace, SimpleNamespace, dict):
        return value
    table = value if isinstance(value, dict) else vars(value)
    keys: Set[Any] = set()
    for node in (one for statement in code for one in ast.walk(statement)):
        for child in ast.iter_child_nodes(node):
            if not isinstance(child, ast.Name) or child.id != name:
                continue
            key = getattr(getattr(node, "slice", None), "value", None)
            key = getattr(key, "value", key) if table is value else getattr(node, "attr", None)
            if not isinstance(key, str) or key not in table:
                return value
            keys.add(key)
    return {key: table[key] for key in sorted(keys)} if keys else value
