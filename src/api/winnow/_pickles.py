"""Pickles what a function's trials need, so that it loads in their copy of the project."""

import base64
import enum
import functools
import io
import os
import pathlib
import pickle
from types import FunctionType
from typing import Any, Dict, Optional, Set, Tuple

from ._errors import InputError

# The generated module starts with this. `_load` undoes `place_in_project`.
LOADER = """import base64 as _base64, io as _io, os as _os, pickle as _pickle, sys as _sys
_here = _os.path.dirname(__file__)
_sys.modules["__main__"] = _sys.modules[__name__]


def _load(content):
    loader = _pickle.Unpickler(_io.BytesIO(content))
    loader.persistent_load = lambda place: place[0](_here + place[1].decode())
    return loader.load()


"""


class NotSendable(Exception):
    """It takes cloudpickle to send this."""


def place_in_project(value: Any) -> Optional[Tuple[type, bytes]]:
    """An absolute path into the project must lead into the trial's own copy of it."""
    if type(value) not in (str, pathlib.PosixPath) or not os.fspath(value).startswith("/"):
        return None
    text, here = os.fspath(value), os.getcwd()
    if not (text + "/").startswith(here + "/"):
        return None
    return type(value), text.replace(here, "", 1).encode()


def dump_by_name(content: Any) -> Tuple[bytes, Set[str]]:
    """Also returns the functions and classes of `__main__` that the pickle only names."""
    names: Set[str] = set()

    class Pickler(pickle.Pickler):
        def persistent_id(self, one: Any) -> Any:
            is_named = isinstance(one, (FunctionType, type)) or _is_cached(one)
            if is_named and one.__module__ == "__main__":
                names.add(one.__qualname__.partition(".")[0])
            return place_in_project(one)

    file = io.BytesIO()
    try:
        Pickler(file, 4).dump(content)
    except Exception as error:
        raise NotSendable from error
    return file.getvalue(), names


def dump_by_value(content: Any) -> bytes:
    try:
        cloudpickle: Any = __import__("cloudpickle")
    except ImportError:
        raise InputError(
            "this function is not at the top level of a file, or uses something that plain pickle "
            "cannot send to the trials; run pip install cloudpickle"
        ) from None

    def reducer_override(pickler: Any, one: Any) -> Any:
        if _is_cached(one) and one.__module__ == "__main__":
            return functools.lru_cache, (one.__wrapped__,)
        return cloudpickle.CloudPickler.reducer_override(pickler, one)

    methods = {
        "reducer_override": reducer_override,
        "persistent_id": staticmethod(place_in_project),
    }
    file = io.BytesIO()
    try:
        type("Pickler", (cloudpickle.CloudPickler,), methods)(file).dump(content)
    except Exception as error:
        raise InputError(
            f"the function uses something that cannot be sent to the trials: {error}; make that "
            "inside the function"
        ) from error
    return file.getvalue()


def _is_cached(one: Any) -> bool:
    return type(one).__name__ == "_lru_cache_wrapper"


def inline(pickled: bytes) -> str:
    return f"_load(_base64.b64decode({base64.b64encode(pickled)!r}))"


def loader_of(value: Any) -> str:
    """Returns an expression for the value, which is a plain literal where that is enough."""
    if type(value) in (bool, int, str, type(None)) and not place_in_project(value):
        return repr(value)
    return inline(dump_by_name(value)[0])


def class_settings(name: str, kind: Any) -> Dict[str, Any]:
    """A class may serve as a table of settings, which the script has changed since."""
    if not isinstance(kind, type) or issubclass(kind, enum.Enum):
        return {}
    return {
        f"{name}.{key}": value
        for key, value in vars(kind).items()
        if not key.startswith("_") and not hasattr(value, "__get__") and not callable(value)
    }
