"""Digests a function with all that it uses, so that the result is the same in each process.

A pickle will not do: it has addresses, the order of sets, and the file names of notebook cells.
"""

import copyreg
import dis
import hashlib
import pickle
import sys
from types import CodeType, FunctionType, ModuleType
from typing import Any, Dict, Iterator, List, Tuple

from ._pickles import place_in_project

_CACHES = {"__dict__", "__weakref__", "__slotnames__", "_abc_impl", "__firstlineno__", "__doc__"}


class Fingerprints:
    """Unless the code of `__main__` is sent by value, only its names count."""

    def __init__(self, is_by_value: bool) -> None:
        self.imported: List[Any] = []  # These are sent by name.
        self.variables: Dict[str, Any] = {}  # Code that is sent by value uses these.
        self._is_by_value = is_by_value
        self._known: Dict[int, Tuple[object, bytes]] = {}

    def describe(self, named: Dict[str, Any]) -> str:
        """Returns a comment for each, in which a difference names the value that has changed."""
        lines = []
        for name, one in sorted(named.items()):
            is_number = one is None or type(one) in (bool, int, float)
            digest = hashlib.sha256(self.digest(one)).hexdigest()[:16]
            lines.append(f"# {name} = {one}\n" if is_number else f"# {name} has digest {digest}\n")
        return "".join(lines)

    def digest(self, one: Any) -> bytes:
        place = place_in_project(one)
        if place or one is None or type(one) in (bool, int, float, complex, str):
            return ascii(place or one).encode() + b";"
        if isinstance(one, (bytes, bytearray, pickle.PickleBuffer)):
            return hashlib.sha256(one.raw() if hasattr(one, "raw") else one).digest()
        if id(one) not in self._known:
            self._known[id(one)] = one, b"cycle"
            result = hashlib.sha256(type(one).__name__.encode())
            for part in self._parts(one):
                result.update(self.digest(part))
            self._known[id(one)] = one, result.digest()
        return self._known[id(one)][1]

    def _parts(self, one: Any) -> Any:
        if type(one) in (list, tuple):
            return one
        if type(one) is dict:
            return [part for item in one.items() for part in item]
        if type(one) in (set, frozenset):
            return sorted(map(self.digest, one))
        if isinstance(one, ModuleType):
            self.imported.append(one)
            return [one.__name__]
        if isinstance(one, CodeType):
            return [one.co_code, one.co_consts, one.co_names, one.co_varnames, one.co_freevars]
        if isinstance(one, (FunctionType, type)):
            self.imported.append(one)
            content = self._definition(one) if self._is_sent(one) else []
            return [one.__module__, one.__qualname__, *content]
        if type(one).__name__ == "_lru_cache_wrapper":
            return [one.__wrapped__]
        if isinstance(one, (staticmethod, classmethod)):
            return [one.__func__]
        if isinstance(one, property):
            return [one.fget, one.fset]
        if type(one).__module__.startswith("torch") and hasattr(one, "data_ptr"):
            return _tensor_parts(one)
        return _reduce(one)

    def _is_sent(self, one: Any) -> bool:
        found: Any = sys.modules.get(one.__module__)
        for name in one.__qualname__.split("."):
            found = getattr(found, name, None)
        is_local = isinstance(one, FunctionType) and found is not one
        return self._is_by_value and (one.__module__ == "__main__" or is_local)

    def _definition(self, one: Any) -> List[Any]:
        if isinstance(one, type):
            members = {name: value for name, value in vars(one).items() if name not in _CACHES}
            return [one.__bases__, members]
        names = sorted(set(_names_in(one.__code__)) & one.__globals__.keys() - {"__builtins__"})
        closure = [cell for cell in one.__closure__ or () if not repr(cell).endswith(" empty>")]
        cells = [cell.cell_contents for cell in closure]
        used = {name: one.__globals__[name] for name in names}
        self.variables.update(used)
        return [one.__code__, one.__defaults__, one.__kwdefaults__, cells, used]


def _names_in(code: CodeType) -> Iterator[str]:
    """Leaves out attributes, which may be called like a variable that changes."""
    for step in dis.get_instructions(code):
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            yield step.argval
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names_in(inner)


def _tensor_parts(tensor: Any) -> List[Any]:
    """A tensor's pickle has its address."""
    if not hasattr(tensor, "shape") or tensor.is_sparse:
        return [repr(tensor)]
    flat = tensor.detach().cpu().contiguous().reshape(-1).view(sys.modules["torch"].uint8)
    return [str(tensor.dtype), tuple(tensor.shape), flat.numpy()]


def _reduce(one: Any) -> List[Any]:
    reducer: Any = getattr(copyreg, "dispatch_table").get(type(one))
    try:
        parts = reducer(one) if reducer else one.__reduce_ex__(5)
    except (TypeError, pickle.PicklingError):
        return list(one.items()) if hasattr(one, "items") else []
    if isinstance(parts, str):
        return [parts]
    return [list(part) if isinstance(part, Iterator) else part for part in parts]
