"""Starts the runner. Its modules follow this one in a variable, so that no file is needed."""

import os
import sys

if sys.hexversion < 0x03080000:
    sys.exit("a function needs Python 3.8 or later, and this is " + sys.version.split()[0])

# The working folder may hold a module that is named like one of Python's own.
sys.path[:] = [folder for folder in sys.path if folder]
_parts = os.environ.pop("WINNOW_RUNNER").split("\f")
# Each needs only those before it. The first argument names the one to run.
for _name, _source in zip(_parts[1::2], _parts[2::2]):
    _module = sys.modules[_name] = type(sys)(_name)
    exec(compile(_source, "<" + _name + ">", "exec"), vars(_module))
    if _name == sys.argv[1]:
        _module.main(*sys.argv[2:])
