"""The fork server imports the function once, and has each trial run in a fork of that.

A trial must be a descendant of its keeper, which watches over all of its processes. So for each
keeper that the agent asks for, the server forks twice. One copy executes winnow and becomes the
keeper. The other is that keeper's child, the fork helper, which forks its trials one by one.

agent/fork_server.h and agent/fork_helper.h describe the two conversations.
"""

import atexit
import faulthandler
import fcntl
import functools
import os
import signal
import socket
import struct
import traceback
from contextlib import suppress
from typing import Callable, List, NoReturn, Optional, Sequence, Tuple

import winnow_hazards as hazards
from winnow_inheritance import InheritedState
from winnow_target import Function, check_arguments, describe, load
from winnow_trial import Reporter, in_utf8, warm_up, run

_LARGEST_REQUEST = 192 << 10
_ROOM_FOR_FDS = socket.CMSG_SPACE(8 * 4)
_RECORD = struct.Struct("=4q")  # It holds pid, wait status, microseconds of CPU and peak KiB.
_STARTED = -1  # This status says that the trial has started.


def main(target: str, winnow: str, late: str, *objectives: str) -> NoReturn:
    """`winnow` is the executable, or empty to only import. `late` joins names with "="."""
    agent = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    faulthandler.enable()
    environment = dict(os.environb)
    own_fds = set(hazards.open_files())

    def reply(outcome: str, text: str = "") -> None:
        agent.sendall(f"{outcome} {text}\0".encode(errors="backslashreplace"))

    function: Optional[Function] = None
    with hazards.lookups_of(set(late.split("="))) as asked:
        try:
            function = load(target)
            check_arguments(function, target)
        except BaseException as error:
            function, problem = None, describe(error)
    if asked:
        reply("fresh", f"reads {asked[0]}, which differs between trials")
    elif function is None:
        reply("failed", problem)
    elif not winnow:
        reply("fresh")
    elif not os.access(winnow, os.X_OK):
        reply("fresh", "runs where winnow cannot be started")
    elif hazard := hazards.find(own_fds):
        reply("fresh", hazard)
    else:
        helper = ForkHelper(function, in_utf8(objectives), InheritedState(own_fds))
        reply("ready")

        def start_keeper(fds: List[int]) -> None:
            agent.close()
            ours, its = socket.socketpair(type=socket.SOCK_SEQPACKET)
            for end in (ours, its):
                end.setblocking(True)
            pid = _fork(lambda: helper.run_forever(its, [ours.detach(), *fds]))
            _execute_keeper(winnow, pid, [ours.fileno(), *fds], environment)

        while fds := _receive(agent, 1)[1]:
            # The middle process exits at once, which makes the keeper the agent's child.
            os.waitpid(_fork(lambda: _fork(lambda: start_keeper(fds))), 0)
            _close(fds)
    atexit._run_exitfuncs()
    os._exit(0)


class ForkHelper:
    def __init__(self, function: Function, objectives: Sequence[str], own: InheritedState) -> None:
        self._function = function
        self._objectives = objectives
        self._inherited = own

    def run_forever(self, keeper: socket.socket, not_ours: List[int]) -> None:
        """Keeps two forks at all times, so that one is ready while the other is a trial."""
        _close(not_ours)
        os.setpgid(0, 0)
        run_trial = functools.partial(self._run_trial, keeper)
        _fork(run_trial)
        with suppress(ConnectionError):
            while True:
                _fork(run_trial)
                pid, status, usage = os.wait4(-1, 0)
                cpu_time = int((usage.ru_utime + usage.ru_stime) * 1e6)
                keeper.send(_RECORD.pack(pid, status, cpu_time, usage.ru_maxrss))

    def _run_trial(self, keeper: socket.socket) -> None:
        trial = os.getpid()
        os.setpgid(0, 0)
        self._inherited.enter()
        warm_up()
        request, streams = _receive(keeper, _LARGEST_REQUEST)
        if not streams:
            return
        # The next thing to happen on the socket is its end, and then nothing watches over us.
        fcntl.fcntl(keeper, fcntl.F_SETOWN, trial)
        fcntl.fcntl(keeper, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(keeper, fcntl.F_SETFL, os.O_ASYNC)
        os.dup2(streams[0], 1)
        os.dup2(streams[1], 2)
        _close(streams)
        self._inherited.handle_signals()
        keeper.send(_RECORD.pack(trial, _STARTED, 0, 0))
        os.close(keeper.detach())
        workdir, cpus, *variables = request.split(b"\0")
        if cpus:
            os.sched_setaffinity(0, map(int, cpus.split()))
        for variable in variables:
            name, _, value = variable.partition(b"=")
            os.environb[name] = value
        code = run(self._function, workdir, Reporter(self._objectives))
        if os.getpid() == trial:
            self._inherited.leave()
        os._exit(code)


def _fork(body: Callable[[], object]) -> int:
    pid = os.fork()
    if pid != 0:
        return pid
    try:
        body()
        os._exit(0)
    except BaseException:
        with suppress(Exception):
            traceback.print_exc()
    os._exit(1)


def _execute_keeper(
    winnow: str, helper: int, fds: List[int], environment: "dict[bytes, bytes]"
) -> NoReturn:
    os.setpgid(0, 0)
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    for fd in fds:
        os.set_inheritable(fd, True)
    signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    os.execve(winnow, ["winnow", "keeper", str(helper), *map(str, fds)], environment)


def _receive(peer: socket.socket, size: int) -> Tuple[bytes, List[int]]:
    """Returns no descriptors once the peer is gone."""
    try:
        data, parts, _, _ = peer.recvmsg(size, _ROOM_FOR_FDS, socket.MSG_CMSG_CLOEXEC)
    except ConnectionError:
        return b"", []
    return data, [fd for _, _, part in parts for fd in memoryview(part).cast("i")]


def _close(fds: List[int]) -> None:
    for fd in fds:
        os.close(fd)
