"""Finds the space of an Optuna objective in its source, for `winnow import`. It never runs it.

It follows the function statement by statement, and into the file's other functions. A call of
`suggest_*` leaves a placeholder, so that a later `if` or `for` on its value becomes a condition.
"""

import ast
import json
import sys
from typing import Any, Dict, Iterator, List, Optional, Sequence, Set, Tuple

from winnow_conditions import Condition, either, is_among, simplify
from winnow_constants import Names, Unknown, evaluate, substitute
from winnow_suggest import METHODS, Definition, plain, shortest

_MOST_CASES = 100
_MOST_DEPTH = 8
_PLACEHOLDER = "parameter "
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


def main(path: str, function: str) -> None:
    """Prints one JSON object, which studies/sweep_of_script.cpp reads."""
    try:
        with open(path, "rb") as file:
            script = ast.parse(file.read(), path)
        print(json.dumps(_describe(script, function)))
    except (OSError, SyntaxError, ValueError, RecursionError) as error:
        print(json.dumps({"error": str(error)}))
    sys.exit(0)


def _describe(script: ast.Module, function: str) -> Dict[str, object]:
    finder = _Finder(script, function)
    start = finder.callable_named(function)
    if start is None:
        raise ValueError(f"it has no function {function!r}")
    finder.run(start.body, dict(finder.globals), ())
    params = []
    for name, definition in finder.definitions.items():
        when = " and ".join(either(finder.conditions[name]))
        params.append([name, shortest({**definition, "when": when} if when else definition)])
    unread = [one.lineno for one in _calls(script, *METHODS) if one.lineno not in finder.read]
    directions = finder.option("create_study", "directions") or [
        finder.option("create_study", "direction") or "minimize"
    ]
    return {
        "params": params,
        "first": finder.enqueued(),
        "has_constraints": "constraints_func" in ast.dump(script),
        "unread": sorted({*unread, *finder.unread}),
        "differing": sorted(finder.differing),
        "has_study": bool(finder.calls_for_study("create_study")),
        "directions": [str(direction).lower() for direction in directions],
        "names": finder.option("set_metric_names", "metric_names", 0),
        "trials": finder.option("optimize", "n_trials", 1),
        "timeout": finder.option("optimize", "timeout", 2),
        "prunes": any(_calls(script, "should_prune", "PruningCallback")),
    }


def _name_of(call: ast.Call) -> str:
    return str(getattr(call.func, "attr", None) or getattr(call.func, "id", ""))


def _calls(tree: ast.AST, *endings: str) -> Iterator[ast.Call]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and _name_of(node).endswith(endings):
            yield node


def _lines_of_study(script: ast.Module, function: str) -> range:
    """Of several studies, it is the one that is made last before the function is optimized."""
    starts = sorted(one.lineno for one in _calls(script, "create_study"))
    if len(starts) < 2:
        return range(sys.maxsize)
    ends = [one.lineno for one in _calls(script, "optimize") if repr(function) in ast.dump(one)]
    starts = [line for line in starts if ends and line <= min(ends)]
    return range(starts[-1], min(ends) + 1) if starts else range(0)


class _Finder:
    def __init__(self, script: ast.Module, function: str) -> None:
        self.definitions: Dict[str, Definition] = {}
        self.conditions: Dict[str, List[Condition]] = {}
        self.read: Set[int] = set()
        self.unread: Set[int] = set()
        self.differing: Set[str] = set()
        self.globals: Names = {}
        self._script = script
        self._study_lines = _lines_of_study(script, function)
        self._depth = 0
        for statement in script.body:
            if isinstance(statement, (ast.Assign, ast.AnnAssign)) and statement.value:
                self._assign(statement, substitute(statement.value, self.globals), self.globals)

    def callable_named(self, name: str) -> Any:
        """Returns a function, a class's `__init__`, or the `__call__` of an instance."""
        instance = self.globals.get(name)
        kind = _name_of(instance) if isinstance(instance, ast.Call) else name
        method = "__init__" if kind == name else "__call__"
        for node in ast.walk(self._script):
            if isinstance(node, _FUNCTIONS) and node.name == name:
                return node
            if isinstance(node, ast.ClassDef) and node.name == kind:
                return next((one for one in node.body if getattr(one, "name", "") == method), None)
        return None

    def calls_for_study(self, function: str) -> List[ast.Call]:
        return [one for one in _calls(self._script, function) if one.lineno in self._study_lines]

    def enqueued(self) -> List[Any]:
        found = []
        for call in self.calls_for_study("enqueue_trial"):
            try:
                found += [evaluate(substitute(one, self.globals)) for one in call.args[:1]]
            except Unknown:
                self.unread.add(call.lineno)
        return [plain(one) for one in found]

    def option(self, function: str, keyword: str, position: int = 99) -> Any:
        for call in self.calls_for_study(function):
            given = [one.value for one in call.keywords if one.arg == keyword]
            for node in given + call.args[position:][:1]:
                for part in [node, *getattr(node, "elts", [])]:
                    if getattr(part, "attr", "") in ("MINIMIZE", "MAXIMIZE"):
                        found = [getattr(one, "attr", "") for one in getattr(node, "elts", [node])]
                        return found if part is not node else found[0]
                try:
                    return evaluate(substitute(node, self.globals))
                except Unknown:
                    if keyword.startswith("direction"):
                        return ["unknown"] if keyword == "directions" else "unknown"
        return None

    def run(self, statements: Sequence[ast.stmt], names: Names, when: Condition) -> None:
        for node in statements:
            if isinstance(node, ast.If):
                test = self._read(node.test, names, when)
                for body, outcome in ((node.body, True), (node.orelse, False)):
                    if (condition := self._condition(test, outcome)) is not None:
                        self.run(body, dict(names), when + condition)
            elif isinstance(node, ast.For):
                for inner, condition in self._turns(node, names, when):
                    self.run(node.body, inner, condition)
            elif isinstance(node, (ast.Assign, ast.AnnAssign)) and node.value:
                self._assign(node, self._read(node.value, names, when), names)
                continue
            elif not isinstance(node, (*_FUNCTIONS, ast.ClassDef)):
                self._run_parts(node, names, when)
            # What a branch or a loop has assigned is not known after it.
            if not isinstance(node, (ast.With, ast.Try)):
                for part in ast.walk(node):
                    if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store):
                        names.pop(part.id, None)

    def _run_parts(self, node: ast.AST, names: Names, when: Condition) -> None:
        for part in ast.iter_child_nodes(node):
            if isinstance(part, ast.expr):
                self._read(part, names, when)
            elif isinstance(part, ast.stmt):
                self.run([part], names, when)
            else:
                self._run_parts(part, names, when)

    def _assign(self, statement: Any, value: ast.expr, names: Names) -> None:
        for target in getattr(statement, "targets", None) or [statement.target]:
            self._bind(target, value, names)

    def _bind(self, target: Any, value: ast.expr, names: Names) -> None:
        if isinstance(target, ast.Name):
            is_small = sum(1 for _ in ast.walk(value)) < 10_000
            names[target.id] = value if is_small else ast.Name("unknown value", ast.Load())
        elif isinstance(target, (ast.Tuple, ast.List)):
            items = getattr(value, "elts", [])
            unknown = [ast.Name("unknown value", ast.Load())] * len(target.elts)
            for one, item in zip(target.elts, items if len(items) == len(unknown) else unknown):
                self._bind(one, item, names)
        elif isinstance(target, ast.Subscript) and isinstance(target.value, ast.Name):
            table = names.get(target.value.id)
            key: Any = target.slice
            key = key if isinstance(key, ast.expr) else key.value  # Python 3.8 wraps it.
            if isinstance(table, ast.Dict):
                names[target.value.id] = ast.Dict([*table.keys, key], [*table.values, value])

    def _read(self, node: ast.expr, names: Names, when: Condition) -> ast.expr:
        """Notes the calls in an expression, and returns it with placeholders in their place."""
        return substitute(self._rewrite(node, names, when), names)

    def _rewrite(self, node: Any, names: Names, when: Condition) -> Any:
        if isinstance(node, list):
            return [self._rewrite(one, names, when) for one in node]
        if not isinstance(node, ast.AST):
            return node
        if isinstance(node, ast.IfExp):
            test = self._read(node.test, names, when)
            for body, outcome in ((node.body, True), (node.orelse, False)):
                if (condition := self._condition(test, outcome)) is not None:
                    self._read(body, names, when + condition)
            return node
        if isinstance(node, _COMPREHENSIONS) and len(node.generators) == 1:
            parts = [getattr(node, key) for key in ("elt", "key", "value") if hasattr(node, key)]
            for inner, condition in self._turns(node.generators[0], names, when):
                self._rewrite(parts, inner, condition)
            return node
        fields = {key: self._rewrite(value, names, when) for key, value in ast.iter_fields(node)}
        result = ast.copy_location(type(node)(**fields), node)
        if not isinstance(result, ast.Call):
            return result
        if _name_of(result) in METHODS:
            return self._suggest(result, names, when)
        self._follow(result, names, when)
        return result

    def _suggest(self, call: ast.Call, names: Names, when: Condition) -> ast.expr:
        try:
            args = [evaluate(substitute(one, names)) for one in call.args]
            kwargs = {str(one.arg): evaluate(substitute(one.value, names)) for one in call.keywords}
            definition = METHODS[_name_of(call)](*args, **kwargs)
        except (Unknown, TypeError, ValueError):
            self.unread.add(call.lineno)
            return call
        name = str(args[0] if args else kwargs["name"])
        self.read.add(call.lineno)
        if self.definitions.setdefault(name, definition) != definition:
            self.differing.add(name)
        self.conditions.setdefault(name, []).append(simplify(when))
        return ast.Name(_PLACEHOLDER + name, ast.Load())

    def _follow(self, call: ast.Call, names: Names, when: Condition) -> None:
        function = self.callable_named(_name_of(call))
        takes_trial = function and any("trial" in one.arg for one in function.args.args)
        if self._depth == _MOST_DEPTH or not function:
            return
        if not takes_trial and not any(_calls(function, *METHODS)):
            return
        arguments = [one.arg for one in function.args.args if one.arg != "self"]
        inner = {name: value for name, value in self.globals.items() if name not in arguments}
        inner.update(zip(reversed(arguments), reversed(function.args.defaults)))
        given = [*zip(arguments, call.args), *((one.arg, one.value) for one in call.keywords)]
        inner.update((str(name), substitute(value, names)) for name, value in given)
        self._depth += 1
        self.run(function.body, inner, when)
        self._depth -= 1

    def _cases(self, node: ast.expr) -> Tuple[str, Sequence[Any], List[Any]]:
        """Returns the one parameter in an expression, its values, and the result for each."""
        used = {one.id for one in ast.walk(node) if isinstance(one, ast.Name)}
        found = [name for name in self.definitions if _PLACEHOLDER + name in used]
        if not found:
            return "", [None], [evaluate(node)]
        definition = self.definitions[found[0]]
        values = definition.get("values") or [definition.get("value")]
        if "min" in definition:
            if not isinstance(definition["min"], int):
                raise Unknown
            values = range(definition["min"], definition["max"] + 1, definition.get("step", 1))
        if len(values) > _MOST_CASES:
            raise Unknown
        return found[0], values, [evaluate(node, {_PLACEHOLDER + found[0]: one}) for one in values]

    def _condition(self, test: ast.expr, outcome: bool) -> Optional[Condition]:
        """Returns None if the test never has that outcome. In doubt, it may always have it."""
        try:
            name, values, results = self._cases(test)
            chosen = [value for value, result in zip(values, results) if bool(result) == outcome]
            return is_among(name, chosen, values) if chosen else None
        except Unknown:
            if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
                return self._condition(test.operand, not outcome)
            if not isinstance(test, ast.BoolOp):
                return ()
        parts = [self._condition(one, outcome) for one in test.values]
        possible = [part for part in parts if part is not None]
        if isinstance(test.op, ast.And) == outcome:
            return sum(possible, ()) if len(possible) == len(parts) else None
        return either(possible) if possible else None

    def _turns(self, loop: Any, names: Names, when: Condition) -> Iterator[Tuple[Names, Condition]]:
        """Yields the names and the condition for each turn that a loop can take."""
        changed = {
            one.id
            for one in ast.walk(loop)
            if isinstance(one, ast.Name) and isinstance(one.ctx, ast.Store)
        }
        source = self._read(loop.iter, names, when)
        outer = {name: value for name, value in names.items() if name not in changed}
        try:
            name, values, results = self._cases(source)
            lists = [[item for _, item in zip(range(_MOST_CASES + 1), one)] for one in results]
            items = {repr(item): item for one in lists for item in one}
            literals = {text: ast.parse(text, mode="eval").body for text in items}
        except (Unknown, TypeError, SyntaxError):
            items = {}
        if not 0 < len(items) <= _MOST_CASES:
            yield outer, when
            return
        for text, item in items.items():
            inner = dict(outer)
            self._bind(loop.target, literals[text], inner)
            chosen = [value for value, one in zip(values, lists) if item in one]
            yield inner, when + is_among(name, chosen, values)
