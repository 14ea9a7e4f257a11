"""Running programs, and looking through directories.

A command that is cancelled, runs out of time or writes over 10 MB is killed with its process group;
in the last two cases it gives exit code 1 and the reason in `stderr`. Commands do not inherit model
providers' keys or agencyc's own; `setEnv` passes one on.

Searches leave out symbolic links, and do not go down into `node_modules`, `.git`, `dist`, `build`,
`.next` or `.cache` unless `dir` or a glob names it. A search that finds more than its default
`maxResults`, or cannot read something, is a failure whose `data.results` has what it found. A
`maxResults` that the program gives asks for the first so many. A model that calls one of these
gets the `results` under a note that they are `incomplete`, whoever chose the limit.
"""

import os
import shutil
import sys
from collections.abc import Callable, Iterable
from itertools import islice
from pathlib import Path
from stat import S_ISDIR, S_ISREG
from typing import Any, Literal, TypedDict

from agency_runtime.core import (
    OMITTED,
    Omitted,
    begin_destructive,
    environment_overlay,
    failure,
    interrupt,
    library,
)
from agency_runtime.models import is_called_by_model
from agency_runtime.values import AgencyError, Result, Success, to_integer, to_text

from ._defaults import listed
from ._disk import allowed, contained, from_agent_cwd, locate, on_disk, pinned, real, search_disk
from ._globs import check_braces
from ._processes import ExecResult, run_program
from ._scopes import Pinned, PinnedPath
from ._search import Search, Walk, grep_regex

__all__ = [
    "ExecResult",
    "StatInfo",
    "bash",
    "exec_",
    "exists",
    "glob",
    "grep",
    "ls",
    "stat",
    "which",
]

_MOST_GAPS = 5


class StatInfo(TypedDict):
    """What is at a path."""

    exists: bool
    type: Literal["file", "dir", "other", "missing"]
    size: float
    modifiedMs: float


class ExecPayload(TypedDict):
    command: Pinned
    args: list[str]
    subcommand: Pinned
    cwd: str
    timeout: float
    stdin: str


class BashPayload(TypedDict):
    command: Pinned
    cwd: Pinned
    timeout: float
    stdin: str


class LsPayload(TypedDict):
    dir: PinnedPath
    recursive: bool
    maxResults: float


class GlobPayload(TypedDict):
    pattern: str
    dir: PinnedPath
    maxResults: float


class GrepPayload(GlobPayload):
    flags: str
    ignoreCase: bool
    wholeWord: bool
    filesOnly: bool
    invert: bool


EFFECTS = {
    "std::exec": ExecPayload,
    "std::bash": BashPayload,
    "std::ls": LsPayload,
    "std::grep": GrepPayload,
    "std::glob": GlobPayload,
}


@library(raises=["std::exec"])
async def exec_(
    command: str,
    args: list[str] = OMITTED["[]"],
    cwd: str = "",
    timeout: float = 0,
    stdin: str = "",
    allowed_executables: list[str] = OMITTED["[]"],
    blocked_commands: list[str] = OMITTED["[]"],
    allowed_paths: list[str] = OMITTED["[]"],
    use_agent_cwd: bool = False,
) -> ExecResult:
    """Run a program without a shell, so that its arguments are never read as commands.

    @param command - The program
    @param args - Its arguments
    @param cwd - The directory to run it in
    @param timeout - The milliseconds that it may take; 0 for no limit
    @param stdin - Its input
    @param allowedExecutables - The only programs that may run
    @param blockedCommands - Programs that may not run
    @param allowedPaths - The only directories under which cwd may be
    @param useAgentCwd - Whether a relative cwd starts from the agent's working directory
    """
    if listed(allowed_executables) and command not in allowed_executables:
        raise AgencyError(f"'{command}' is not in allowedExecutables")
    if {command, Path(command).name} & set(listed(blocked_commands)):
        raise AgencyError(f"'{command}' is in blockedCommands")
    arguments = [to_text(each) for each in listed(args)]
    data = {"command": command, "args": arguments, "subcommand": arguments[0] if arguments else ""}
    directory = await locate(from_agent_cwd(cwd, use_agent_cwd), listed(allowed_paths))
    return await _run("exec", data, [command, *arguments], directory, timeout, stdin)


@library(raises=["std::bash"])
async def bash(
    command: str,
    cwd: str = "",
    timeout: float = 0,
    stdin: str = "",
    blocked_commands: list[str] = OMITTED["[]"],
    allowed_paths: list[str] = OMITTED["[]"],
    use_agent_cwd: bool = False,
) -> ExecResult:
    """Run a command line with `sh -c`. The shell reads all of it, so use exec for outside text.

    @param command - The command line, which may use pipes, redirection and wildcards
    @param cwd - The directory to run it in
    @param timeout - The milliseconds that it may take; 0 for no limit
    @param stdin - Its input
    @param blockedCommands - Beginnings that the command line may not have
    @param allowedPaths - The only directories under which cwd may be; the command can leave them
    @param useAgentCwd - Whether a relative cwd starts from the agent's working directory
    """
    for blocked in listed(blocked_commands):
        if command.lstrip().startswith(blocked):
            raise AgencyError(f"'{blocked}' is in blockedCommands")
    directory = await locate(from_agent_cwd(cwd, use_agent_cwd), listed(allowed_paths))
    arguments = ["sh", "-c", command]
    return await _run("bash", {"command": command}, arguments, directory, timeout, stdin)


@library(raises=["std::ls"], idempotent=True)
async def ls(
    dir: str = ".",
    recursive: bool = False,
    max_results: float = OMITTED["1000"],
    allowed_paths: list[str] = OMITTED["[]"],
    use_agent_cwd: bool = False,
) -> Result[Any]:
    """List a directory. Each entry has a name, a path, a type (file, dir or other) and a size.

    @param recursive - Whether to list the directories inside it too, except those such as
        node_modules, .git and build
    @param maxResults - The most entries to give
    @param allowedPaths - The only directories under which dir may be
    @param useAgentCwd - Whether a relative dir starts from the agent's working directory
    """

    def entries(walk: Walk) -> Iterable[dict[str, Any]]:
        for path, entry in walk.entries() if recursive else walk.entries(lambda _: False):
            info = _describe(entry.stat())
            yield {"name": entry.name, "path": path, "type": info["type"], "size": info["size"]}

    directory = await locate(from_agent_cwd(dir, use_agent_cwd), listed(allowed_paths))
    return await _find("ls", directory, max_results, {"recursive": recursive}, entries)


@library(raises=["std::grep"], idempotent=True)
async def grep(
    pattern: str,
    dir: str = ".",
    flags: str = "",
    max_results: float = OMITTED["200"],
    allowed_paths: list[str] = OMITTED["[]"],
    use_agent_cwd: bool = False,
    ignore_case: bool = False,
    whole_word: bool = False,
    files_only: bool = False,
    invert: bool = False,
    respect_gitignore: bool = True,
) -> Result[Any]:
    """Search the text files beneath a directory. Each match has a file, a line and a text.

    It skips directories such as node_modules, .git and build, and the files .env*,
    agency.local.json and checkpoints. A line is cut at 2,000 characters, and says so.

    @param pattern - A regular expression, in JavaScript's syntax
    @param flags - Its flags: any of i, m, s and u
    @param maxResults - The most matches to give
    @param allowedPaths - The only directories under which dir may be
    @param useAgentCwd - Whether a relative dir starts from the agent's working directory
    @param wholeWord - Whether a match must be a whole word
    @param filesOnly - Whether to give only the paths of the files that match
    @param invert - Whether to give the lines that do not match
    @param respectGitignore - Whether to skip what .gitignore files under dir ignore
    """
    regex = grep_regex(pattern, flags, ignore_case=bool(ignore_case), whole_word=whole_word)
    search = Search(regex, bool(invert), files_only, respect_gitignore)
    data = {
        "pattern": pattern,
        "flags": flags,
        "ignoreCase": ignore_case,
        "wholeWord": whole_word,
        "filesOnly": files_only,
        "invert": invert,
    }
    directory = await locate(from_agent_cwd(dir, use_agent_cwd), listed(allowed_paths))
    return await _find("grep", directory, max_results, data, search.run)


@library(raises=["std::glob"], idempotent=True)
async def glob(
    pattern: str,
    dir: str = ".",
    max_results: float = OMITTED["500"],
    allowed_paths: list[str] = OMITTED["[]"],
    use_agent_cwd: bool = False,
) -> Result[Any]:
    """Give the paths beneath a directory that match a pattern, such as `src/**/*.{md,py}`.

    `**` skips directories such as node_modules, .git and build, unless the pattern names them.

    @param maxResults - The most paths to give
    @param allowedPaths - The only directories under which dir may be
    @param useAgentCwd - Whether a relative dir starts from the agent's working directory
    """
    check_braces(pattern)

    def paths(walk: Walk) -> Iterable[str]:
        return walk.glob(pattern.removeprefix("./").removeprefix(f"{walk.root}/"))

    directory = await locate(from_agent_cwd(dir, use_agent_cwd), listed(allowed_paths))
    return await _find("glob", directory, max_results, {"pattern": pattern}, paths)


@library(idempotent=True)
async def stat(
    filename: str,
    dir: str = "",
    allowed_paths: list[str] = OMITTED["[]"],
    use_agent_cwd: bool = False,
) -> StatInfo:
    """Tell whether something is at a path, and its type, size in bytes and time of change.

    @param dir - A directory that filename may not leave, and beneath which a link counts as missing
    @param allowedPaths - The only directories under which the path may be
    @param useAgentCwd - Whether a relative path starts from the agent's working directory
    """
    return await _stat(filename, dir, listed(allowed_paths), use_agent_cwd)


@library(idempotent=True)
async def exists(
    filename: str,
    dir: str = "",
    allowed_paths: list[str] = OMITTED["[]"],
    use_agent_cwd: bool = False,
) -> bool:
    """Tell whether a file or a directory is at a path.

    @param dir - A directory that filename may not leave, and beneath which a link counts as missing
    @param allowedPaths - The only directories under which the path may be
    @param useAgentCwd - Whether a relative path starts from the agent's working directory
    """
    return (await _stat(filename, dir, listed(allowed_paths), use_agent_cwd))["exists"]


@library(idempotent=True)
async def which(command: str) -> str:
    """Give the absolute path of a program on the PATH, or an empty string.

    @param command - The program's name, without a directory
    """
    if Path(command).name != command:
        raise AgencyError(f"which takes the name of a program, not a path: '{command}'")
    search_path = environment_overlay().get("PATH")

    def work() -> str:
        found = shutil.which(command, path=search_path)
        return str(Path(found).absolute()) if found else ""

    return await on_disk("which", command, work, reads=True)


async def _run(
    name: str, data: dict[str, Any], arguments: list[str], cwd: str, timeout: float, stdin: str
) -> ExecResult:
    data = {**data, "cwd": cwd, "timeout": timeout, "stdin": stdin}
    await interrupt("Allow running this command?", data, effect=f"std::{name}")
    begin_destructive()
    return await run_program(arguments, cwd=cwd, timeout=timeout or 0, stdin=stdin or "")


async def _find(
    name: str,
    directory: str,
    max_results: float,
    data: dict[str, Any],
    results: Callable[[Walk], Iterable[Any]],
) -> Result[Any]:
    is_chosen = not isinstance(max_results, Omitted)
    if isinstance(max_results, Omitted):
        max_results = int(max_results.source)
    most = max(to_integer(max_results), 0)
    data = {"dir": directory, **data, "maxResults": max_results}
    await interrupt("Allow looking through this directory?", data, effect=f"std::{name}")

    def work(check: Callable[[], None]) -> Any:
        walk = Walk(pinned(directory), check)
        found = list(islice(results(walk), min(most + 1, sys.maxsize)))
        return {"found": found, "gaps": walk.gaps[:_MOST_GAPS]} if walk.gaps else found

    outcome = await search_disk(name, data, work)
    found: list[Any] = outcome if isinstance(outcome, list) else outcome["found"]
    gaps: list[str] = [] if isinstance(outcome, list) else outcome["gaps"]
    is_for_model = is_called_by_model()
    if len(found) > most and (is_for_model or not is_chosen):
        gaps.append(f"there are more than {most} results, so narrow it or raise maxResults")
    if not gaps:
        return Success(found[:most])
    problem = f"The {name} of {directory} is incomplete: {'; '.join(gaps)}"
    if is_for_model:
        # First, where cutting a long result cannot lose it.
        return Success({"incomplete": problem, "results": found[:most]})
    return failure(problem, {"results": found[:most]})


async def _stat(filename: str, directory: str, roots: list[str], use_agent_cwd: bool) -> StatInfo:
    start = from_agent_cwd(directory or filename, use_agent_cwd)

    def work() -> StatInfo:
        if directory:
            spelled = Path(os.path.normpath(real(start) / filename))
            if spelled.is_relative_to(real(start)) and real(spelled) != spelled:
                return _describe(None)
        path = allowed(contained(start, filename)[1] if directory else real(start), roots)
        return _describe(path.stat() if filename and path.exists() else None)

    return await on_disk("stat", [start, filename, roots], work, reads=True)


def _describe(status: os.stat_result | None) -> StatInfo:
    if status is None:
        return {"exists": False, "type": "missing", "size": 0, "modifiedMs": 0}
    mode = status.st_mode
    return {
        "exists": True,
        "type": "dir" if S_ISDIR(mode) else "file" if S_ISREG(mode) else "other",
        "size": status.st_size,
        "modifiedMs": status.st_mtime_ns // 1_000_000,
    }
