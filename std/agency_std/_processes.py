"""Running a program so that it cannot outlive its wait, and the environment that it gets."""

import asyncio
import contextlib
import os
import signal
from collections.abc import Sequence
from typing import Any, TypedDict

from agency_runtime.core import effect
from agency_runtime.models import command_environment
from agency_runtime.values import AgencyError, to_text

from ._disk import child_environment, pinned

MAX_OUTPUT_BYTES = 10 * 1024 * 1024
_BASIC = ("PATH", "HOME", "USER", "LANG", "LC_ALL", "TMPDIR", "TZ")


class ExecResult(TypedDict):
    """What a command wrote, and how it ended."""

    stdout: str
    stderr: str
    exitCode: float


async def run_program(
    arguments: Sequence[str],
    *,
    cwd: str | None = None,
    timeout: float = 0,
    stdin: str = "",
    unset: Sequence[str] = (),
    reads: bool = False,
) -> ExecResult:
    """Run a program as an effect.

    If it is cancelled, runs out of time or writes too much, its whole process group is killed.
    It does not get the variables in `unset`. One that only `reads` is run again after a crash.
    """
    environment = {name: text for name, text in _environment().items() if name not in unset}

    async def perform() -> ExecResult:
        process = _Process(stdin.encode(errors="replace"))
        starting = asyncio.ensure_future(
            asyncio.get_running_loop().subprocess_exec(
                lambda: process,
                *arguments,
                cwd=str(pinned(cwd)) if cwd else None,
                env=environment,
                start_new_session=True,
            )
        )
        try:
            # Cancelled while it starts, asyncio would kill the program but not its children.
            await asyncio.shield(starting)
            await asyncio.wait([process.ended], timeout=timeout / 1000 if timeout > 0 else None)
            process.stop(f"timed out after {to_text(timeout)} ms")
        except OSError as error:
            raise AgencyError(f"Cannot run {arguments[0]}: {error}") from None
        finally:
            process.stop("was cancelled")
        return process.result()

    request = [list(arguments), cwd, timeout, stdin]
    result: ExecResult = await effect(
        "process", request, perform, repeatable=reads, on_timer="repeat" if reads else "fail"
    )
    return result


def _environment() -> dict[str, str]:
    """A child program's command inherits only what it needs to find programs and read text."""
    inherited = command_environment()
    if (around := child_environment()) is None:
        return inherited
    return {name: inherited[name] for name in _BASIC if name in inherited} | around.variables


class _Process(asyncio.SubprocessProtocol):
    def __init__(self, stdin: bytes) -> None:
        self.ended: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._stdin = stdin
        self._output = {1: bytearray(), 2: bytearray()}
        self._transport: Any = None
        self._stopped_because: str | None = None

    def connection_made(self, transport: Any) -> None:
        self._transport = transport
        if self._stopped_because:
            self._kill()
        else:
            pipe = transport.get_pipe_transport(0)
            pipe.write(self._stdin)
            pipe.close()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self._output[fd] += data
        if len(self._output[fd]) > MAX_OUTPUT_BYTES:
            del self._output[fd][MAX_OUTPUT_BYTES:]
            self.stop(f"wrote more than {MAX_OUTPUT_BYTES >> 20} MB")

    def connection_lost(self, exc: Exception | None) -> None:
        self._transport.close()
        if not self.ended.done():
            self.ended.set_result(None)

    def stop(self, reason: str) -> None:
        """End the program and its children, unless it has ended."""
        if not self.ended.done():
            self._stopped_because = reason
            self.ended.set_result(None)
            if self._transport:
                self._kill()

    def _kill(self) -> None:
        # Closed after the kill, the transport could reap the program before asyncio's watcher does.
        self._transport.close()
        if hasattr(os, "killpg"):
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._transport.get_pid(), signal.SIGKILL)

    def result(self) -> ExecResult:
        stdout, stderr = (output.decode(errors="replace") for output in self._output.values())
        if self._stopped_because:
            stderr += f"\n[The process {self._stopped_because} and was stopped]"
            return {"stdout": stdout, "stderr": stderr, "exitCode": 1}
        code = self._transport.get_returncode()
        # Shells report death by a signal so.
        return {"stdout": stdout, "stderr": stderr, "exitCode": code if code >= 0 else 128 - code}
