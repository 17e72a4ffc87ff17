"""Makes `python -m winnow` the same as `winnow`, which need not be on PATH."""

import os
import sys

from ._program import find_program

if __name__ == "__main__":
    os.execv(find_program(), ["winnow", *sys.argv[1:]])
