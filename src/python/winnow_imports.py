"""Acts on a library once it is imported, without importing it."""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Callable

    Action = Callable[[ModuleType], object]


def when_imported(name: str, action: "Action") -> None:
    if name in sys.modules:
        action(sys.modules[name])
    else:
        sys.meta_path.insert(0, _Finder(name, action))


class _Finder:
    def __init__(self, name: str, action: "Action") -> None:
        self._name = name
        self._action = action
        self._searching = False

    def find_spec(self, name: str, path: object, target: object = None) -> "ModuleSpec | None":
        if name != self._name or self._searching:
            return None
        import importlib.util

        self._searching = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._searching = False
        if not spec or not spec.loader:
            return spec
        execute = spec.loader.exec_module

        def execute_and_act(module: "ModuleType") -> None:
            execute(module)
            if module.__name__ == name:
                self._action(module)

        setattr(spec.loader, "exec_module", execute_and_act)
        return spec
