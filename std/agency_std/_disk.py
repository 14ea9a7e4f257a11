"""Finding what a path really names, and touching only that.

A path is resolved before its interrupt is raised, so that a handler judges the real place. Just
before the work, `pinned` checks that no symbolic link has since been put on the way there.
"""

import asyncio
import os
import stat
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple, TypeVar

from agency_runtime.core import Global, current_branch, effect
from agency_runtime.values import AgencyError

T = TypeVar("T")

MAX_FILE_BYTES = 64 * 1024 * 1024

agent_cwd = Global[str](saved_as="std::index:agentCwd")


class ChildEnvironment(NamedTuple):
    """What a child program's call sees in place of its parent's. An empty `cwd` is the same."""

    cwd: str
    agent_cwd: str
    variables: dict[str, str]
    hooks: tuple[object, ...]
    """The handlers and callbacks that the call is inside of. Any other is the parent's own code."""


current_child = ContextVar[ChildEnvironment | None]("agency_current_child", default=None)


def child_environment() -> ChildEnvironment | None:
    """Those of the child program for which this code is running, if there is one."""
    around = current_child.get()
    return around if around and around.hooks == current_branch().running else None


async def on_disk(kind: str, request: object, work: Callable[[], T], *, reads: bool = False) -> T:
    """Do blocking work as an effect, off the event loop."""
    outcome: T = await effect(kind, request, lambda: _off_the_loop(work), repeatable=reads)
    return outcome


async def search_disk(kind: str, request: object, work: Callable[[Callable[[], None]], T]) -> T:
    """Like `on_disk`, for reading that a time guard may cut short.

    `work` is given a function to call often, which raises once nobody waits for the result.
    """

    async def perform() -> T:
        is_wanted = True

        def check() -> None:
            if not is_wanted:
                raise AgencyError("The search was stopped")

        try:
            return await _off_the_loop(lambda: work(check))
        finally:
            is_wanted = False

    outcome: T = await effect(kind, request, perform, repeatable=True, on_timer="repeat")
    return outcome


async def _off_the_loop(work: Callable[[], T]) -> T:
    try:
        return await asyncio.to_thread(work)
    except OSError as error:
        if error.strerror and error.filename:
            raise AgencyError(f"{error.strerror}: {error.filename}") from None
        raise


async def process_cwd() -> str:
    """Give the process's directory, as it was when the run first got here."""
    if (around := child_environment()) and around.cwd:
        return around.cwd
    directory: str = await effect("cwd", None, os.getcwd, keep_turn=True, repeatable=True)
    return directory


def from_agent_cwd(path: str, wanted: bool = True) -> str:
    """Join a relative path to the agent's directory, if that is wanted and there is one."""
    start = around.agent_cwd if (around := child_environment()) else agent_cwd.value
    if not (wanted and start) or path == "~" or path.startswith("~/"):
        return path
    return str(Path(start, path))


def real(path: str | Path, *, follow_last: bool = True) -> Path:
    """Resolve `~`, `..` and symbolic links, as far as the path exists."""
    spelled = Path(path)
    if spelled.parts[:1] == ("~",):
        spelled = spelled.expanduser()
    if around := child_environment():
        spelled = around.cwd / spelled
    if not follow_last and spelled.name not in ("", ".."):
        return Path(os.path.realpath(spelled.parent), spelled.name)
    return Path(os.path.realpath(spelled))


def allowed(path: Path, allowed_paths: Sequence[str] | None) -> Path:
    """Give a real path back, or throw if there is an allow-list that does not cover it."""
    if allowed_paths and not any(path.is_relative_to(real(root)) for root in allowed_paths if root):
        raise AgencyError(f"{path} is not under any of allowedPaths: {', '.join(allowed_paths)}")
    return path


def contained(directory: str, filename: str, verb: str = "read from") -> tuple[Path, Path]:
    """Give the real directory and the real file. Throws if the file is outside the directory."""
    root = real(directory)
    target = real(root / filename)
    spelled_outside = Path(filename).is_absolute() or Path(filename).parts[:1] == ("~",)
    if spelled_outside or not target.is_relative_to(root):
        raise AgencyError(
            f"The filename '{filename}' must be a relative path that stays inside {root}. "
            f"To {verb} somewhere else, pass that directory in dir."
        )
    return root, target


async def locate(
    path: str, allowed_paths: Sequence[str] | None = None, *, follow_last: bool = True
) -> str:
    """Give the real path, which `allowed_paths` must cover."""

    def resolve() -> str:
        return str(allowed(real(path, follow_last=follow_last), allowed_paths))

    return await on_disk("locate", [path, allowed_paths, follow_last], resolve, reads=True)


async def locate_file(
    filename: str, directory: str, use_agent_cwd: bool, verb: str = "read from"
) -> dict[str, str]:
    """Give the file's own real `dir` and its `filename`, as an interrupt reports them.

    However the two were spelled, a file has one description, so a rule about a folder cannot be
    passed by naming the folder in `filename`.
    """
    directory = from_agent_cwd(directory, use_agent_cwd)

    def resolve() -> dict[str, str]:
        _, target = contained(directory, filename, verb)
        return {"dir": str(target.parent), "filename": target.name}

    return await on_disk("locate", [directory, filename], resolve, reads=True)


def pinned(*parts: str, follow_last: bool = True) -> Path:
    """Give a path that was resolved earlier. Throws if it now leads somewhere else."""
    path = Path(*parts)
    if real(path, follow_last=follow_last) != path:
        raise AgencyError(f"{path} leads somewhere else than it did when it was approved")
    return path


def read_bytes(path: Path) -> bytes:
    """Read a regular file of at most `MAX_FILE_BYTES`."""
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise AgencyError(f"{path} is not a regular file")
    if status.st_size > MAX_FILE_BYTES:
        raise AgencyError(f"{path} is larger than the limit of {MAX_FILE_BYTES >> 20} MB")
    return path.read_bytes()


def read_exact_text(path: Path) -> str:
    """Read text that will be written back, so that nothing in it may be replaced."""
    try:
        return read_bytes(path).decode()
    except UnicodeDecodeError:
        raise AgencyError(f"{path} is not UTF-8 text") from None
