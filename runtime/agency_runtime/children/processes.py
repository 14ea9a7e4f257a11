"""The processes that compile and run Agency code for this one.

A fork server, `agencyc.worker`, starts once, with none of this process's memory or environment.
It forks compilers, which are used again, and children, which run one program each. It kills a
process when that one's lifeline closes, as every lifeline does when this process dies.
"""

import asyncio
import atexit
import os
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from typing import Any
from weakref import WeakSet

from anyio.lowlevel import RunVar

from agency_runtime.values import AgencyError

from .channel import Channel, as_bytes

COMPILER, CHILD = b"c", b"r"

_MOST_AT_ONCE = 4
"""Compilers at work, and processes being started, for each event loop. Others wait."""
_COMPILE_SECONDS = 60
_BOOT = "import sys; sys.path[:] = sys.argv[1:]; import agencyc.worker as w; w.main()"
_KEPT_VARIABLES = ("TZ", "LANG", "LC_ALL", "LD_LIBRARY_PATH")


class Process:
    """A process of the fork server's. Its first message says that it is ready."""

    def __init__(self, connection: socket.socket, lifeline: socket.socket) -> None:
        self.channel = Channel(connection)
        self.is_ready = False
        self.sockets = (connection, lifeline)

    def kill(self) -> None:
        self.channel.close()
        self.sockets[1].close()


class _Server:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._control: socket.socket | None = None
        self._process: subprocess.Popen[bytes] | None = None
        self._all = WeakSet[Process]()
        self.idle: dict[bytes, list[Process]] = {COMPILER: [], CHILD: []}

    def take(self, role: bytes) -> Process:
        """A child has its successor forked at once, so that the next need not wait for that."""
        with self._lock:
            if self._process is None or self._process.poll() is not None:
                self._start()
            idle = self.idle[role]
            process = idle.pop() if idle else self._fork(role)
            if role == CHILD:
                idle.append(self._fork(role))
            return process

    def _start(self) -> None:
        if not hasattr(os, "fork"):
            raise AgencyError("std::agency needs Linux or macOS. On Windows, use WSL.")
        self._drop_idle()
        self._control, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-I", "-c", _BOOT, *map(os.path.abspath, filter(None, sys.path))],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                cwd="/",
                env={name: os.environ[name] for name in _KEPT_VARIABLES if name in os.environ},
                start_new_session=True,
            )

    def _fork(self, role: bytes) -> Process:
        assert self._control is not None
        (connection, their_end), (lifeline, watched) = socket.socketpair(), socket.socketpair()
        with their_end, watched, suppress(OSError):  # If it has died, the channel will tell.
            socket.send_fds(self._control, [role], [their_end.fileno(), watched.fileno()])
        self._all.add(process := Process(connection, lifeline))
        return process

    def _drop_idle(self) -> None:
        for idle in self.idle.values():
            while idle:
                idle.pop().kill()
        if self._control is not None:
            self._control.close()

    def stop(self) -> None:
        self._drop_idle()
        if self._process is not None:
            with suppress(subprocess.TimeoutExpired):  # One that is still starting has no forks.
                self._process.wait(0.2)
            self._process.kill()
            self._process.wait()

    def disown(self) -> None:
        """In a fork of this process, whose copies of the lifelines would keep children alive."""
        for each in (each for process in self._all for each in process.sockets):
            each.close()
        if self._control is not None:
            self._control.close()
        if self._process is not None:
            self._process.returncode = 0
        self._lock, self._process = threading.Lock(), None
        self.idle = {COMPILER: [], CHILD: []}


_server = _Server()
_starting = RunVar[asyncio.Semaphore]("agency_starting")
_compiling = RunVar[asyncio.Semaphore]("agency_compiling")
atexit.register(_server.stop)
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_server.disown)


async def take_process(role: bytes) -> Process:
    """A process that waits for work. The caller must `kill` it."""
    async with _limit(_starting):
        process = _server.take(role)
        try:
            if not process.is_ready:
                process.is_ready = await process.channel.receive()
        except BaseException as error:
            process.kill()
            if isinstance(error, EOFError):
                raise AgencyError("The process that runs code did not start.") from None
            raise
        return process


def _limit(of_this_loop: RunVar[asyncio.Semaphore]) -> asyncio.Semaphore:
    if (limit := of_this_loop.get(None)) is None:
        of_this_loop.set(limit := asyncio.Semaphore(_MOST_AT_ONCE))
    return limit


async def ask_compiler(request: str, /, **arguments: Any) -> Any:
    """What the function of that name in `agencyc.worker.requests` gives. This is no effect."""
    async with _limit(_compiling):
        return await _ask(await take_process(COMPILER), request, arguments)


async def _ask(process: Process, request: str, arguments: dict[str, Any]) -> Any:
    try:
        async with asyncio.timeout(_COMPILE_SECONDS):
            process.channel.send(as_bytes([request, arguments]))
            answer = await process.channel.receive()
    except BaseException as error:
        process.kill()
        if isinstance(error, EOFError | TimeoutError):
            raise AgencyError("The compiler ran out of time or memory on this code.") from None
        raise
    if len(idle := _server.idle[COMPILER]) < _MOST_AT_ONCE:
        idle.append(process)
    else:
        process.kill()
    if "error" in answer:
        raise AgencyError(answer["error"])
    return answer["value"]
