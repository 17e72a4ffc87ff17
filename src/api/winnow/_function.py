"""Makes a function importable for the trials, which run in other processes and on other machines.

A function of a module is named as it is. For one of a script or a notebook, a module is written
beside the sweep directory. That module is the sweep's code: it is frozen, synced and versioned like
any other file, and it changes only if the function or what it uses does.
"""

import base64
import inspect
import os
import re
import sys
import textwrap
from typing import Any, Callable, List, Optional

from ._errors import InputError
from ._fingerprint import fingerprint
from ._script import note_call, without_script

_MARK = "# winnow.run wrote this file for its trials, and replaces it when the function changes.\n"
_LARGEST_INLINE = 2000
_FUTURE = re.compile(r"^from __future__ import (?:\([^)]*\)|.*)\n", re.MULTILINE)
_ENDING = """winnow_function, _changed = _pickle.loads({source})
_sys.modules['__main__'] = _main
globals().update(_changed)
"""


def name_function(function: Callable[..., Any], directory: str) -> str:
    """Returns the value for the key `function`."""
    script = note_call()
    if target := _importable_name(function):
        return target
    stem = os.path.basename(os.path.normpath(directory)).rpartition(".winnow")[0]
    path = re.sub(r"\W", "_", stem or os.path.basename(os.path.normpath(directory)))
    path += "_function.py"
    if os.path.exists(path) and not _read(path).startswith(_MARK):
        raise InputError(f"{path} is in the way; give the sweep another name")
    if part := (script.part_for(function) if script else without_script(function)):
        _write(path, part.code, part.pickled, fingerprint(part.content, False))
    else:
        _write_by_value(function, path)
    return f"{path}:winnow_function"


def _importable_name(function: Any) -> Optional[str]:
    module = sys.modules.get(getattr(function, "__module__", "__main__"))
    name = getattr(function, "__name__", "")
    if not module or module.__name__ == "__main__" or getattr(module, name, None) is not function:
        return None
    home = os.path.abspath(getattr(module, "__file__", None) or "/")
    is_local = home.startswith(os.path.abspath(module.__name__.partition(".")[0]))
    is_plain = (is_local or _is_installed(home)) and _added_folders() in ([], ["."])
    return f"{module.__name__}:{name}" if is_plain else None


def _is_installed(path: str) -> bool:
    homes = (sys.prefix, sys.base_prefix, os.path.expanduser("~/.local"))
    return path.startswith(tuple(os.path.join(home, "lib") for home in homes))


def _added_folders() -> List[str]:
    """Returns those on the search path that another Python would lack, as seen from here."""
    folders = [os.path.abspath(one) for one in sys.path if os.path.isdir(one or ".")]
    inherited = {os.path.abspath(one) for one in os.environ.get("PYTHONPATH", "").split(":")}
    added = [one for one in folders if one not in inherited and not _is_installed(one)]
    return list(dict.fromkeys(map(os.path.relpath, added)))


def _write_by_value(function: Any, path: str) -> None:
    try:
        cloudpickle = __import__("cloudpickle")
    except ImportError:
        raise InputError(
            "this function is not at the top level of a file, or uses something that is not; "
            "to send it to the trials, run pip install cloudpickle"
        ) from None
    try:
        pickled = cloudpickle.dumps((function, {}))
    except Exception as error:
        raise InputError(
            f"the function uses something that cannot be sent to the trials: {error}; make that "
            "inside the function"
        ) from error
    try:
        source = textwrap.dedent(inspect.getsource(function))
    except (OSError, TypeError):
        source = ""
    comment = textwrap.indent(source, "# ", lambda _: True)
    _write(path, comment, pickled, fingerprint(function, True))


def _write(path: str, code: str, pickled: bytes, digest: str) -> None:
    """A pickle's bytes differ from run to run, so the digest says whether it has changed."""
    futures = _FUTURE.findall(code)
    data = os.path.splitext(path)[0] + ".pkl"
    head = "".join([_MARK, *futures, _preamble(), _FUTURE.sub("", code)])
    head += f"\n\n# The function and its data have the digest {digest}.\n"
    is_inline = len(pickled) <= _LARGEST_INLINE
    if os.path.exists(path) and _read(path).startswith(head):
        if is_inline or os.path.exists(data):
            return
    if is_inline:
        source = f"__import__('base64').b64decode({base64.b64encode(pickled)!r})"
    else:
        with open(data, "wb") as file:
            file.write(pickled)
        source = f"open(_os.path.join(_here, {data!r}), 'rb').read()"
    with open(path, "w", encoding="utf-8") as text:
        text.write(head + _ENDING.format(source=source))


def _preamble() -> str:
    folders = [one for one in _added_folders() if one != "."]
    return (
        "import os as _os, pickle as _pickle, sys as _sys\n"
        "_here = _os.path.dirname(__file__)\n"
        f"_sys.path += [_os.path.normpath(_os.path.join(_here, _one)) for _one in {folders!r}]\n"
        "_main, _sys.modules['__main__'] = _sys.modules['__main__'], _sys.modules[__name__]\n\n"
    )


def _read(path: str) -> str:
    with open(path, encoding="utf-8", errors="replace") as file:
        return file.read()
