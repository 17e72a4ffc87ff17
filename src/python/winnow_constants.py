"""Works out the value of an expression in a script's syntax tree, without running the script."""

import ast
import builtins
import copy
from typing import Any, Dict, Optional

# Each name stands for an expression of constants and of the placeholders of parameters.
Names = Dict[str, ast.expr]

_FUNCTIONS = "bool dict enumerate float int len list max min range sorted str tuple"
_BUILTINS = {name: getattr(builtins, name) for name in _FUNCTIONS.split()}
_METHODS = {"endswith", "format", "items", "keys", "lower", "startswith", "values"}


class Unknown(Exception):
    """The value is known only when the script runs."""


def substitute(node: ast.expr, names: Names) -> ast.expr:
    result: ast.expr = _Substitution(names).visit(copy.deepcopy(node))
    return result


def evaluate(node: ast.expr, values: Optional[Dict[str, Any]] = None) -> Any:
    """Takes an expression after `substitute`. It can reach only a few harmless functions."""
    for part in ast.walk(node):
        if isinstance(part, ast.Attribute) and part.attr not in _METHODS:
            raise Unknown
    try:
        code = compile(ast.fix_missing_locations(ast.Expression(node)), "", "eval")
        return eval(code, {"__builtins__": _BUILTINS, **(values or {})})
    except Exception as error:
        raise Unknown from error


class _Substitution(ast.NodeTransformer):
    def __init__(self, names: Names) -> None:
        self._names = names

    def visit_Name(self, node: ast.Name) -> ast.expr:
        known = self._names.get(node.id) if isinstance(node.ctx, ast.Load) else None
        return known or node

    def visit_ListComp(self, node: Any) -> ast.AST:
        own = {one.id for loop in node.generators for one in _names_in(loop.target)}
        outer = {name: value for name, value in self._names.items() if name not in own}
        return _Substitution(outer).generic_visit(node)

    visit_DictComp = visit_GeneratorExp = visit_SetComp = visit_ListComp

    def visit_Subscript(self, node: ast.Subscript) -> ast.expr:
        """One entry of a dict may be known although the others are not."""
        self.generic_visit(node)
        key = getattr(node.slice, "value", None)
        key = key.value if isinstance(key, ast.Constant) else key  # Python 3.8 wraps it.
        if isinstance(node.value, ast.Dict):
            for known, value in reversed(list(zip(node.value.keys, node.value.values))):
                if isinstance(known, ast.Constant) and known.value == key:
                    return value
        return node

    def visit_Call(self, node: ast.Call) -> ast.expr:
        """The keys of a dict are known although its values are not."""
        self.generic_visit(node)
        if isinstance(node.func, ast.Attribute) and node.func.attr == "keys":
            return _keys_of(node.func.value) or node
        if isinstance(node.func, ast.Name) and node.func.id in ("list", "sorted", "tuple"):
            node.args = [_keys_of(one) or one for one in node.args]
        return node


def _keys_of(node: ast.expr) -> Optional[ast.expr]:
    if not isinstance(node, ast.Dict) or None in node.keys:
        return None
    return ast.List([key for key in node.keys if key], ast.Load())


def _names_in(node: ast.AST) -> "list[ast.Name]":
    return [part for part in ast.walk(node) if isinstance(part, ast.Name)]
