"""The prelude's functions for files."""

import binascii
import io
from base64 import b64decode, b64encode
from itertools import islice
from typing import Any, Literal, TypeAlias, TypedDict

from agency_runtime.core import begin_destructive, interrupt, library
from agency_runtime.values import AgencyError, Result, Success, describe_kind, to_integer

from ._disk import agent_cwd, from_agent_cwd, locate_file, on_disk, pinned, read_bytes
from ._scopes import PinnedPath

__all__ = [
    "WriteMode",
    "apply_agent_cwd",
    "get_agent_cwd",
    "read",
    "read_binary",
    "set_agent_cwd",
    "write",
    "write_binary",
]

WriteMode: TypeAlias = Literal["overwrite", "append", "create-only"]

_OPEN_MODES = {"overwrite": "wb", "append": "ab", "create-only": "xb"}


class FilePayload(TypedDict):
    dir: PinnedPath
    filename: str


class WriteBinaryPayload(FilePayload):
    mode: WriteMode


class WritePayload(WriteBinaryPayload):
    content: str


EFFECTS = {
    "std::read": FilePayload,
    "std::readBinary": FilePayload,
    "std::readImage": FilePayload,
    "std::write": WritePayload,
    "std::writeBinary": WriteBinaryPayload,
}


@library
async def set_agent_cwd(dir: str) -> None:
    """Set the directory from which file and shell functions start under `useAgentCwd: true`.

    @param dir - An absolute path
    """
    agent_cwd.value = dir


@library
async def get_agent_cwd() -> str:
    """Give the agent's working directory, or an empty string if it has none."""
    return agent_cwd.value or ""


@library
async def apply_agent_cwd(dir: str) -> str:
    """Join a relative path to the agent's working directory, if it has one.

    @param dir - The path; an absolute one is given back as it is
    """
    return from_agent_cwd(dir)


@library(raises=["std::read"], idempotent=True)
async def read(
    filename: str, dir: str = ".", offset: float = 0, limit: float = 0, use_agent_cwd: bool = False
) -> Result[Any]:
    """Read a UTF-8 text file of up to 64 MB.

    @param filename - The file, relative to dir, which it may not leave
    @param dir - The directory that holds the file
    @param offset - The first line to give, counting from 1; 0 for the start
    @param limit - How many lines to give; 0 for all
    @param useAgentCwd - Whether a relative dir starts from the agent's working directory
    """
    place = await locate_file(filename, dir, use_agent_cwd)
    payload = {**place, "offset": offset, "limit": limit}
    await interrupt("Allow reading this file?", payload, effect="std::read")

    def work() -> str:
        path = pinned(*place.values())
        text = read_bytes(path).decode(errors="surrogateescape")
        wanted = _lines(text, to_integer(offset), to_integer(limit))
        try:
            wanted.encode()
        except UnicodeEncodeError as error:
            line = max(to_integer(offset), 1) + wanted.count("\n", 0, error.start)
            raise AgencyError(
                f"{path} is not UTF-8 text at line {line}. readBinary gives its bytes."
            ) from None
        return wanted

    return Success(await on_disk("read", [place, offset, limit], work, reads=True))


@library(raises=["std::readBinary"], idempotent=True)
async def read_binary(filename: str, dir: str = ".", use_agent_cwd: bool = False) -> Result[Any]:
    """Read any file of up to 64 MB, as base64.

    @param filename - The file, relative to dir, which it may not leave
    @param dir - The directory that holds the file
    @param useAgentCwd - Whether a relative dir starts from the agent's working directory
    """
    place = await locate_file(filename, dir, use_agent_cwd)
    await interrupt("Allow reading this binary file?", {**place}, effect="std::readBinary")

    def work() -> str:
        return b64encode(read_bytes(pinned(*place.values()))).decode()

    return Success(await on_disk("readBinary", place, work, reads=True))


@library(raises=["std::write"])
async def write(
    filename: str,
    content: str,
    dir: str = ".",
    mode: WriteMode = "overwrite",
    use_agent_cwd: bool = False,
) -> Result[Any]:
    """Write text to a file, in a directory that exists.

    @param filename - The file, relative to dir, which it may not leave
    @param content - The text
    @param dir - The directory that holds the file
    @param mode - What to do if the file exists: replace it, add to it, or fail
    @param useAgentCwd - Whether a relative dir starts from the agent's working directory
    """
    if not isinstance(content, str):
        raise AgencyError(f"write needs a string as content, not {describe_kind(content)}")
    _check_mode(mode)
    place = await locate_file(filename, dir, use_agent_cwd, "write")
    data = {**place, "mode": mode, "content": content}
    await interrupt("Allow writing to this file?", data, effect="std::write")
    return await _store(place, content.encode(errors="replace"), mode, content)


@library(raises=["std::writeBinary"])
async def write_binary(
    filename: str,
    base64: str,
    dir: str = ".",
    mode: WriteMode = "overwrite",
    use_agent_cwd: bool = False,
) -> Result[Any]:
    """Write bytes, such as an image, to a file in a directory that exists.

    @param filename - The file, relative to dir, which it may not leave
    @param base64 - The bytes, in base64
    @param dir - The directory that holds the file
    @param mode - What to do if the file exists: replace it, add to it, or fail
    @param useAgentCwd - Whether a relative dir starts from the agent's working directory
    """
    try:
        content = b64decode("".join(base64.split()), validate=True)
    except binascii.Error as error:
        raise AgencyError(f"writeBinary was not given base64: {error}") from None
    _check_mode(mode)
    place = await locate_file(filename, dir, use_agent_cwd, "write")
    data = {**place, "mode": mode}
    await interrupt("Allow writing to this binary file?", data, effect="std::writeBinary")
    return await _store(place, content, mode, base64)


def _check_mode(mode: str) -> None:
    if mode not in _OPEN_MODES:
        raise AgencyError(f"Unknown write mode '{mode}': use one of {', '.join(_OPEN_MODES)}")


async def _store(place: dict[str, str], content: bytes, mode: str, given: str) -> Result[Any]:
    def work() -> bool:
        with pinned(*place.values()).open(_OPEN_MODES[mode]) as file:
            file.write(content)
        return True

    begin_destructive()
    return Success(await on_disk("write", [place, mode, given], work))


def _lines(text: str, offset: int, limit: int) -> str:
    if offset <= 1 and limit <= 0:
        return text
    start = max(offset - 1, 0)
    lines = islice(io.StringIO(text, newline="\n"), start, start + limit if limit > 0 else None)
    return "".join(lines).removesuffix("\n")
