"""Asking for a git command and running it, so that no name or path becomes an option."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from agency_runtime.core import interrupt
from agency_runtime.values import AgencyError, describe_kind
from agency_std._defaults import listed
from agency_std._disk import from_agent_cwd, locate, on_disk, real
from agency_std._processes import ExecResult, run_program

# What git reads must not run a program that the work tree names, or depend on a user's taste.
_SETTINGS = (
    "core.fsmonitor=false",
    "safe.bareRepository=explicit",
    "core.quotePath=false",
    "color.ui=false",
    "log.showSignature=false",
    "i18n.logOutputEncoding=UTF-8",
)
# Inside a hook these are set, and would lead to another repository than the one approved.
_UNSET = (
    *("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"),
    *("GIT_NAMESPACE", "GIT_GLOB_PATHSPECS", "GIT_NOGLOB_PATHSPECS", "GIT_ICASE_PATHSPECS"),
)
_LONGEST_ERROR = 2000


def name(value: str, what: str) -> str:
    """Give back a name that git can take for nothing else. Throws if it could."""
    if not isinstance(value, str):
        raise AgencyError(f"The {what} must be a string, not {describe_kind(value)}")
    if not value or value.startswith("-") or "\0" in value:
        raise AgencyError(f'The {what} may not be empty, start with "-" or hold a NUL: {value!r}')
    return value


def revisions(*given: str) -> list[str]:
    """Those that are not empty. `git diff` would read a path, or `REV:PATH`, as a file."""
    for each in filter(None, given):
        parts = name(each, "revision").split("/")
        if not parts[0] or ".." in parts or ":" in re.sub(r"@\{[^{}]*\}", "", each):
            raise AgencyError(f"'{each}' names a file, not a revision")
    return [each for each in given if each]


async def repository(cwd: str) -> str:
    return await locate(from_agent_cwd(cwd))


async def confined(directory: str, paths: Sequence[str], allowed_paths: list[str]) -> list[str]:
    """Give the paths to act on: those given, if they are allowed, or else all that are allowed."""
    given, roots = [name(each, "path") for each in paths], listed(allowed_paths)

    def check() -> None:
        for path in given:
            place = real(Path(directory, path), follow_last=False)
            if not any(place.is_relative_to(real(Path(directory, root))) for root in roots if root):
                raise AgencyError(f"{path} is not under any of allowedPaths: {', '.join(roots)}")

    if given and roots:
        await on_disk("locate", [directory, given, roots], check, reads=True)
    return given or list(roots)


async def ask(action: str, question: str, directory: str, data: Mapping[str, Any]) -> None:
    await interrupt(question, {"cwd": directory, **data}, effect=f"std::git::{action}")


async def attempt(
    directory: str, *arguments: str, reads: bool = False, stdin: str = ""
) -> ExecResult:
    """Only a commit runs the repository's hooks."""
    settings = [*_SETTINGS, *(() if arguments[0] == "commit" else [f"core.hooksPath={os.devnull}"])]
    options = ["--no-pager", "--no-optional-locks"]
    if arguments[0] not in ("commit", "stash"):  # Hooks and stash itself rely on patterns.
        options.append("--literal-pathspecs")
    options += (part for setting in settings for part in ("-c", setting))
    command = ["git", *options, *arguments]
    return await run_program(command, cwd=directory, stdin=stdin, unset=_UNSET, reads=reads)


async def read(directory: str, *arguments: str) -> str:
    return _succeeded(await attempt(directory, *arguments, reads=True), arguments[0])["stdout"]


async def change(directory: str, *arguments: str, stdin: str = "") -> str:
    """Give what git said, on either stream."""
    result = _succeeded(await attempt(directory, *arguments, stdin=stdin), arguments[0])
    return (result["stdout"] + result["stderr"]).strip()


def _succeeded(result: ExecResult, command: str) -> ExecResult:
    if result["exitCode"]:
        said = (result["stderr"].strip() or result["stdout"].strip()).partition("\nusage: ")[0]
        raise AgencyError(f"git {command} failed: {said[-_LONGEST_ERROR:]}")
    return result
