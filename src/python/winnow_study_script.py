"""Imports a script that would run an Optuna study of its own, up to where the study begins.

The objective then finds the script's variables as it would under Optuna.
"""

from contextlib import contextmanager, suppress
from types import ModuleType
from typing import Any, Callable, Iterator, Set

from winnow_imports import when_imported
from winnow_optuna import wants_trial


class _StudyBegins(BaseException):
    """Ends the import."""


@contextmanager
def until_study(module: ModuleType, function: str) -> Iterator[Callable[[bytes, str], None]]:
    """Changes nothing for a function that does not take Optuna's trial."""
    is_importing = True

    def applies() -> bool:
        return is_importing and wants_trial(getattr(module, function, None))

    def attach(optuna: Any) -> None:
        if not hasattr(optuna, "Study"):
            return
        create, load, optimize = optuna.create_study, optuna.load_study, optuna.Study.optimize

        # The script's own study is never opened.
        def create_in_memory(*args: object, **options: Any) -> Any:
            return create(**{**options, "storage": None}) if applies() else create(*args, **options)

        def load_in_memory(*args: object, **options: Any) -> Any:
            return create() if applies() else load(*args, **options)

        def stop(*args: object, **options: object) -> Any:
            if applies():
                raise _StudyBegins
            return optimize(*args, **options)

        optuna.create_study = optuna.study.create_study = create_in_memory
        optuna.load_study = optuna.study.load_study = load_in_memory
        optuna.Study.optimize = stop

    def run_main_block(source: bytes, path: str) -> None:
        if applies() and b".optimize(" in source:
            _run_main_block(module, source, path)

    when_imported("optuna", attach)
    try:
        with suppress(_StudyBegins):
            yield run_main_block
    finally:
        is_importing = False


def _run_main_block(module: ModuleType, source: bytes, path: str) -> None:
    """Runs it only if it sets a variable that one of the script's functions reads."""
    import ast
    import symtable

    tables = symtable.symtable(source.decode("utf-8-sig", "replace"), path, "exec").get_children()
    read: Set[str] = set()
    for table in tables:
        tables += table.get_children()
        read.update(one.get_name() for one in table.get_symbols() if one.is_global())
    for node in ast.parse(source).body:
        if not isinstance(node, ast.If) or "'__main__'" not in ast.dump(node.test):
            continue
        targets = [one for one in ast.walk(node) if type(getattr(one, "ctx", 0)) is ast.Store]
        names = {getattr(part, "id", "") for one in targets for part in ast.walk(one)}
        if names & read:
            exec(compile(ast.Module(node.body, []), path, "exec"), vars(module))
