"""Separates the state that forks inherit from the import, so trials cannot disturb each other."""

import atexit
import fcntl
import gc
import io
import os
import re
import signal
import stat
import sys
import threading
import weakref
from contextlib import suppress
from typing import Any, Collection, Dict, List, Tuple

from winnow_hazards import open_files

_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGCHLD)
_WRITERS = {io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom}
_ANONYMOUS_REGION = re.compile(rb"^(\w+)-(\w+) rw-p 0+ 00:00 .*?^Rss: +(\d+)", re.M | re.S)
_MADV_COLLAPSE = 25


class InheritedState:
    def __init__(self, own_fds: Collection[int]) -> None:
        """Construct this after the import. `own_fds` were open before that."""
        if "numpy" in sys.modules:
            with suppress(ImportError):
                __import__("numpy.random")  # NumPy 2 would import it on first use, in each fork.
        self._handlers = {
            number: signal.signal(number, signal.SIG_DFL)
            for number in _SIGNALS
            if signal.getsignal(number) not in (None, signal.SIG_DFL, signal.default_int_handler)
        }
        self._readers: Dict[int, Tuple[int, int]] = {}  # Each descriptor has flags and a position.
        self._writers: List[Any] = []
        files = [fd for fd, status in open_files().items() if stat.S_ISREG(status.st_mode)]
        for fd in set(files) - set(own_fds):
            flags = fcntl.fcntl(fd, fcntl.F_GETFL)
            if flags & os.O_ACCMODE == os.O_RDONLY:
                self._readers[fd] = flags, os.lseek(fd, 0, os.SEEK_CUR)
            elif not self._writers:
                self._writers = _find_writers()
        _flush(self._writers)
        gc.freeze()  # Otherwise each fork's first collection would copy the import's objects.
        with suppress(ImportError, OSError):
            _use_huge_pages()

    def enter(self) -> None:
        """Call this in a fork that is to be a trial."""
        for fd, (flags, position) in self._readers.items():
            with suppress(OSError):  # Forks share a file's position unless they reopen it.
                own = os.open(f"/proc/self/fd/{fd}", flags & ~os.O_NOFOLLOW)
                os.lseek(own, position, os.SEEK_SET)
                os.dup2(own, fd, os.get_inheritable(fd))
                os.close(own)
        # What the import wants done at exit, such as removing a temporary folder, is the server's.
        atexit._clear()
        finalize: Any = weakref.finalize
        for cleanup in getattr(finalize, "_registry", {}).values():
            cleanup.atexit = False
        finalize._registered_with_atexit = False

    def handle_signals(self) -> None:
        """Restores the import's handlers, which would take any other process for a trial."""
        for number, handler in self._handlers.items():
            signal.signal(number, handler)

    def leave(self) -> None:
        """Does what Python does at exit, without the slow freeing of modules."""
        if threading.active_count() > 1:
            getattr(threading, "_shutdown")()
        atexit._run_exitfuncs()
        for module, name in (("multiprocessing.util", "_exit_function"), ("logging", "shutdown")):
            getattr(sys.modules.get(module), name, int)()
        if _find_writers():
            gc.collect()  # This closes the files that only a cycle holds.
            _flush(_find_writers())
        _flush(self._writers)


def _find_writers() -> List[Any]:
    """Searches only the objects that are not frozen."""
    return [one for one in gc.get_objects() if type(one) in _WRITERS]


def _flush(writers: List[Any]) -> None:
    for stream in [*writers, sys.stdout, sys.stderr]:
        try:
            stream.flush()
        except Exception:
            continue  # The stream is closed, or has no flush.


def _use_huge_pages() -> None:
    """A fork copies an entry for each page, and so takes far less time over large ones.

    Linux before 6.1 refuses, which does no harm.
    """
    import ctypes

    madvise = ctypes.CDLL(None).madvise
    madvise.argtypes = ctypes.c_size_t, ctypes.c_size_t, ctypes.c_int
    with open("/proc/self/smaps", "rb") as maps:
        regions = _ANONYMOUS_REGION.findall(maps.read())
    for first, end, resident_kib in regions:
        size = int(end, 16) - int(first, 16)
        # A sparse region is skipped, because its gaps would be filled.
        if size >= 4 << 20 and int(resident_kib) << 10 >= 0.8 * size:
            madvise(int(first, 16), size, _MADV_COLLAPSE)
