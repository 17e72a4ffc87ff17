"""Tells whether a fork of this process would differ from a process that had imported anew."""

import os
import re
import socket
import stat
import sys
import threading
import time
from contextlib import contextmanager, suppress
from typing import Any, Collection, Dict, Iterator, List, Optional, Set

# Their libraries start them again, or do without them, after a fork.
_HARMLESS_THREADS = {"jemalloc_bg_thd"}
_HARMLESS_PYTHON_THREADS = {"tqdm._monitor"}


@contextmanager
def lookups_of(names: Collection[str]) -> Iterator[List[str]]:
    """Collects the variables among `names` that Python code reads."""
    asked: List[str] = []
    environ: Any = type(os.environ)
    look_up = environ.__getitem__

    def watched(self: object, name: Any) -> object:
        value = os.fsdecode(name) if isinstance(name, bytes) else name
        if value in names:
            asked.append(value)
        return look_up(self, name)

    environ.__getitem__ = watched
    try:
        yield asked
    finally:
        environ.__getitem__ = look_up


def open_files() -> Dict[int, os.stat_result]:
    found = {}
    for name in os.listdir("/proc/self/fd"):
        with suppress(OSError):  # The listing's own descriptor is closed by now.
            found[int(name)] = os.fstat(int(name))
    return found


def find(own_fds: Collection[int]) -> Optional[str]:
    """Returns text that completes "its import ...". `own_fds` were open before the import."""
    if _has_started_cuda():
        return "starts CUDA, which a fork cannot use"
    for thread in threading.enumerate():
        is_harmless = type(thread).__module__ in _HARMLESS_PYTHON_THREADS
        if thread is not threading.current_thread() and not is_harmless:
            return f"starts the thread {thread.name!r}, which a fork would lack"
    if _has_native_threads():
        if any(re.search(r"/lib[gi]?omp[^/]*$", library) for library in _libraries()):
            return "starts an OpenMP team or other threads, which a fork would wait for in vain"
        return "starts threads in a library, which a fork would wait for in vain"
    for fd, status in open_files().items():
        if fd not in own_fds and stat.S_ISSOCK(status.st_mode) and _is_connection(fd):
            return "keeps a network connection open, which all forks would share"
    return None


def _libraries() -> Set[str]:
    with open("/proc/self/maps", "rb") as maps:
        return {os.fsdecode(path) for path in re.findall(rb"/.*", maps.read())}


def _has_started_cuda() -> bool:
    cuda = sys.modules.get("torch.cuda")
    if getattr(cuda, "is_initialized", bool)():  # This covers AMD's devices too.
        return True
    # Even torch.cuda.is_available() calls cuInit. Until then, each call into the driver fails.
    for library in _libraries():
        if os.path.basename(library).startswith("libcuda.so"):
            with suppress(ImportError, OSError, AttributeError):
                import ctypes

                if ctypes.CDLL(library).cuDeviceGetCount(ctypes.byref(ctypes.c_int())) == 0:
                    return True
    return False


def _has_native_threads() -> bool:
    if not _native_threads():
        return False
    # OpenBLAS ends its threads before a fork, and starts them when it is next used.
    child = os.fork()
    if child == 0:
        os._exit(0)
    os.waitpid(child, 0)
    deadline = time.monotonic() + 0.2  # The kernel lists a thread for a moment after its end.
    while _native_threads() and time.monotonic() < deadline:
        time.sleep(0.005)
    return bool(_native_threads())


def _native_threads() -> List[str]:
    known = {str(thread.native_id) for thread in threading.enumerate()}
    found = []
    for thread in set(os.listdir("/proc/self/task")) - known:
        with suppress(OSError), open(f"/proc/self/task/{thread}/comm", "rb") as name:
            if os.fsdecode(name.read()).strip() not in _HARMLESS_THREADS:
                found.append(thread)
    return found


def _is_connection(fd: int) -> bool:
    with suppress(OSError), socket.socket(fileno=os.dup(fd)) as copy:
        return copy.type == socket.SOCK_STREAM and bool(copy.getpeername())
    return False
