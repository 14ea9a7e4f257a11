"""The process and the machine: arguments, environment variables, standard input, the desktop."""

import os
import sys
from typing import Any, TypedDict

from agency_runtime.core import (
    OMITTED,
    ProgramExit,
    Rejection,
    effect,
    environment_overlay,
    interrupt,
    library,
    note_environment_read,
    read_standard_input,
)
from agency_runtime.values import URL, AgencyError, Result, Success, field, to_integer, to_text

from ._defaults import listed
from ._disk import locate, on_disk, pinned, process_cwd
from ._processes import run_program
from ._program import command_line
from ._scopes import Pinned

__all__ = [
    "args",
    "cwd",
    "env",
    "exit_",
    "is_tty",
    "notify",
    "open_url",
    "read_stdin",
    "screenshot",
    "set_env",
    "set_title",
]

# The texts are arguments of the script, so they are never read as code.
_APPLE_NOTIFICATION = (
    "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend run"
)


class EnvPayload(TypedDict):
    name: Pinned


class SetEnvPayload(EnvPayload):
    value: str


class ExitPayload(TypedDict):
    code: float


class NotifyPayload(TypedDict):
    title: str
    body: str


class OpenUrlPayload(TypedDict):
    url: str
    host: Pinned


class ScreenshotPayload(TypedDict):
    filepath: str


EFFECTS = {
    "std::env": EnvPayload,
    "std::setEnv": SetEnvPayload,
    "std::exit": ExitPayload,
    "std::notify": NotifyPayload,
    "std::openUrl": OpenUrlPayload,
    "std::screenshot": ScreenshotPayload,
}


@library
async def args() -> list[str]:
    """Give the program's own command-line arguments."""
    return list((await command_line()).argv)


@library
async def cwd() -> str:
    """Give the absolute path of the current directory."""
    return await process_cwd()


@library(raises=["std::env"])
async def env(name: str) -> str | None:
    """Give an environment variable, or null if it is not set or reading it is refused.

    Its value is not stored in a checkpoint: a resumed run reads it again.
    """
    try:
        await interrupt("Allow reading this variable?", {"name": name}, effect="std::env")
    except Rejection:
        return None
    value = environment_overlay().get(name, os.environ.get(name))
    note_environment_read(None if name in environment_overlay() else value)
    return value


@library(raises=["std::setEnv"])
async def set_env(name: str, value: str) -> Result[Any]:
    """Set an environment variable for this run's `env`, commands and model requests.

    A provider's address that is set here gets only a key that is set here too.
    """
    text = to_text(value)
    if not name or "=" in name or "\0" in name + text:
        raise AgencyError("A variable needs a name without '=', and cannot hold a NUL character")
    data = {"name": name, "value": text}
    await interrupt("Allow setting this variable?", data, effect="std::setEnv")
    environment_overlay()[name] = text
    return Success(None)


@library(raises=["std::exit"])
async def exit_(code: float = 0) -> None:
    """End the run at once. `agencyc run` exits with the code; an application keeps running."""
    await interrupt("Allow ending the program?", {"code": code}, effect="std::exit")
    raise ProgramExit(to_integer(code))


@library(name="isTTY")
async def is_tty() -> bool:
    """Tell whether standard input is a terminal."""
    return await effect("isTTY", None, sys.stdin.isatty, keep_turn=True, repeatable=True)


@library
async def read_stdin() -> str:
    """Read standard input to its end."""
    return await effect("stdin", None, lambda: read_standard_input(to_the_end=True), free=True)


@library
async def set_title(title: str) -> None:
    """Set the name under which `ps` and system monitors show this process."""
    from setproctitle import setproctitle

    await effect("title", title, lambda: setproctitle(title), keep_turn=True, repeatable=True)


@library(raises=["std::notify"])
async def notify(title: str, message: str) -> bool:
    """Show a desktop notification, and tell whether it was shown. Linux needs `notify-send`."""
    data = {"title": title, "body": message}
    await interrupt("Allow this notification?", data, effect="std::notify")
    program = ["osascript", "-e", _APPLE_NOTIFICATION] if _is_mac() else ["notify-send"]
    try:
        return (await run_program([*program, "--", title, message]))["exitCode"] == 0
    except AgencyError:
        return False


@library(raises=["std::openUrl"])
async def open_url(url: str) -> Result[Any]:
    """Open an http or https URL in the user's browser."""
    import webbrowser

    parsed = URL(url)
    if field(parsed, "protocol") not in ("http:", "https:"):
        raise AgencyError(f"openUrl opens only http and https URLs, not '{url}'")
    address = field(parsed, "href")
    data = {"url": address, "host": field(parsed, "hostname")}
    await interrupt("Allow opening this URL?", data, effect="std::openUrl")
    if not await on_disk("openUrl", address, lambda: webbrowser.open(address)):
        raise AgencyError("No browser could be started")
    return Success(None)


@library(raises=["std::screenshot"])
async def screenshot(
    filepath: str,
    x: float = -1,
    y: float = -1,
    width: float = -1,
    height: float = -1,
    allowed_paths: list[str] = OMITTED["[]"],
) -> None:
    """Save a picture of the screen. Linux needs ImageMagick's `import`.

    @param x - With y, width and height, the region to take; -1 for the whole screen
    @param allowedPaths - The only directories under which the file may be
    """
    path = await locate(filepath, listed(allowed_paths))
    await interrupt("Allow taking a screenshot?", {"filepath": path}, effect="std::screenshot")
    await on_disk("locate", path, lambda: str(pinned(path)), reads=True)
    left, top, across, down = region = [to_integer(each) for each in (x, y, width, height)]
    if _is_mac():
        program, crop = ["screencapture", "-x"], ["-R", f"{left},{top},{across},{down}"]
    else:
        program, crop = ["import", "-window", "root"], ["-crop", f"{across}x{down}+{left}+{top}"]
    outcome = await run_program([*program, *(crop if min(region) >= 0 else []), path])
    if outcome["exitCode"]:
        raise AgencyError(f"{program[0]} failed: {outcome['stderr'].strip()}")


def _is_mac() -> bool:
    return sys.platform == "darwin"
