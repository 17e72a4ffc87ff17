"""Makes a function importable for the trials, which run in other processes and on other machines.

A function of a module is named as it is. For one of a script or a notebook, a module is written
into the current folder. That module is the sweep's code: it is frozen, synced and versioned like
any other file, and it changes only if the function or what it uses does.
"""

import inspect
import os
import re
import sys
import textwrap
from typing import Any, Callable, Dict, List, Optional

from ._errors import InputError
from ._fingerprint import Fingerprints
from ._modules import changed_settings, is_installed
from ._pickles import LOADER, NotSendable, dump_by_name, dump_by_value, inline
from ._script import cut_out

_MARK = "# winnow.run wrote this file for its trials, and replaces it when the function changes.\n"
_LARGEST_INLINE = 2000
_FUTURE = re.compile(r"^from __future__ import (?:\([^)]*\)|.*)\n", re.MULTILINE)
_ENDING = """winnow_function, _values = _content
for (_module, _name), _value in _values.items():
    _owner = __import__("importlib").import_module(_module)
    for _part in _name.split(".")[:-1]:
        _owner = getattr(_owner, _part)
    setattr(_owner, _name.split(".")[-1], _value)
"""


def name_function(function: Callable[..., Any], directory: str) -> str:
    """Returns the value for the key `function`."""
    if (target := _importable_name(function)) and not changed_settings([function]):
        return target
    name = os.path.basename(os.path.normpath(directory))
    path = re.sub(r"\W", "_", name.rpartition(".winnow")[0] or name) + "_function.py"
    if os.path.exists(path) and not _read(path).startswith(_MARK):
        raise InputError(f"{path} is in the way; give the sweep another name")
    try:
        _write_by_name(function, path)
    except NotSendable:
        _write_by_value(function, path)
    return f"{path}:winnow_function"


def _importable_name(function: Any) -> Optional[str]:
    module = sys.modules.get(getattr(function, "__module__", "__main__"))
    name = getattr(function, "__name__", "")
    if not module or module.__name__ == "__main__" or getattr(module, name, None) is not function:
        return None
    home = os.path.abspath(getattr(module, "__file__", None) or "/")
    is_local = home.startswith(os.path.abspath(module.__name__.partition(".")[0]))
    is_plain = (is_local or is_installed(home)) and _added_folders() in ([], ["."])
    return f"{module.__name__}:{name}" if is_plain else None


def _added_folders() -> List[str]:
    """Returns those on the search path that another Python would lack, as seen from here."""
    folders = [os.path.abspath(one) for one in sys.path if os.path.isdir(one or ".")]
    inherited = {os.path.abspath(one) for one in os.environ.get("PYTHONPATH", "").split(":")}
    added = [one for one in folders if one not in inherited and not is_installed(one)]
    return list(dict.fromkeys(map(os.path.relpath, added)))


def _write_by_name(function: Any, path: str) -> None:
    part = cut_out(function)
    settings = changed_settings([getattr(function, "func", function), *part.used])
    values = {**{("__main__", name): one for name, one in part.variables.items()}, **settings}
    pickled = dump_by_name((function, values))[0]
    named = {"the function": function, **part.relevant, **_by_name(settings)}
    _write(path, part.code, Fingerprints(False).describe(named), pickled, part.configuration)


def _write_by_value(function: Any, path: str) -> None:
    fingerprints = Fingerprints(True)
    fingerprints.digest(function)
    settings = changed_settings(fingerprints.imported)
    pickled = dump_by_value((function, settings))
    try:
        source = textwrap.dedent(inspect.getsource(function))
    except (OSError, TypeError):
        source = ""
    # A lambda's source is its whole line, which may also say how many trials to run.
    source = "" if getattr(function, "__name__", "") == "<lambda>" else source
    named = {"the function": function, **fingerprints.variables, **_by_name(settings)}
    comment = textwrap.indent(source, "# ", lambda _: True)
    _write(path, comment, fingerprints.describe(named), pickled, "")


def _by_name(settings: Dict[Any, Any]) -> Dict[str, Any]:
    return {".".join(key): value for key, value in settings.items()}


def _write(path: str, code: str, described: str, pickled: bytes, configuration: str) -> None:
    """A pickle's bytes differ from run to run, so the description says whether it has changed."""
    folders = f"[_os.path.normpath(_os.path.join(_here, _one)) for _one in {_added_folders()!r}]"
    head = "".join([_MARK, *_FUTURE.findall(code), LOADER, f"_sys.path[:0] = {folders}\n"])
    head += f"{_FUTURE.sub('', code)}\n\n{described}_content = "
    tail = f"\n{_ENDING}{configuration}"
    data = os.path.splitext(path)[0] + ".pkl"
    is_inline = len(pickled) <= _LARGEST_INLINE
    before = _read(path) if os.path.exists(path) else ""
    if before.startswith(head) and before.endswith(tail):
        if repr(data) not in before or os.path.exists(data):
            return
    if not is_inline:
        with open(data, "wb") as file:
            file.write(pickled)
    from_file = f"_load(open(_os.path.join(_here, {data!r}), 'rb').read())"
    with open(path, "w", encoding="utf-8") as text:
        text.write(head + (inline(pickled) if is_inline else from_file) + tail)


def _read(path: str) -> str:
    with open(path, encoding="utf-8", errors="replace") as file:
        return file.read()
