"""Running code in a child process."""

import os
from typing import Any, TypedDict

from agency_runtime.calls import describe
from agency_runtime.children import (
    Grants,
    Limits,
    are_literals,
    call_parent,
    child_depth,
    run_child,
)
from agency_runtime.core import OMITTED, interrupt, library
from agency_runtime.values import (
    AgencyError,
    Result,
    Success,
    describe_kind,
    format_number,
    is_number,
    to_number,
)
from agency_std._defaults import listed, mapped
from agency_std._disk import child_environment, contained, locate, on_disk

from .compiler import ENTRY, source_text
from .delegation import library_for_child
from .programs import CompiledProgram, compiled, runnable
from .tools import TOOLS_FILE, Toolset

RAISES = ["std::run", "std::guard"]
USUAL = Limits()

_CEILINGS = {
    "wallClock": 3_600_000,
    "memory": 4 << 30,
    "ipcPayload": 1 << 30,
    "stdout": 100 << 20,
    "maxDepth": 10,
}


class RunLimits(TypedDict):
    wallClock: float
    memory: float
    ipcPayload: float
    stdout: float
    maxCost: float | None


class RunPayload(TypedDict):
    moduleId: str
    node: str
    args: dict[str, Any]
    limits: RunLimits
    cwd: str
    logFile: str
    depth: float
    source: str
    tools: list[str]


def limits_of(
    wall_clock: Any,
    memory: Any,
    ipc_payload: Any,
    stdout: Any,
    max_cost: Any,
    max_depth: Any = None,
    *,
    lowers: bool = True,
) -> Limits:
    """Null selects the default. One above its ceiling is an error, unless this `lowers` it."""

    def read(name: str, given: Any, usual: float) -> float:
        if given is None:
            return usual
        if not (is_number(given) and given >= 0):
            raise AgencyError(f"{name} must be a number, 0 or more, not {describe_kind(given)}")
        ceiling = _CEILINGS.get(name, given)
        if given > ceiling and not lowers:
            raise AgencyError(f"{name} is {format_number(given)}, above its maximum of {ceiling}")
        return to_number(min(given, ceiling))

    return Limits(
        read("wallClock", wall_clock, USUAL.wall_clock),
        int(read("memory", memory, USUAL.memory)),
        int(read("ipcPayload", ipc_payload, USUAL.ipc_payload)),
        int(read("stdout", stdout, USUAL.stdout)),
        None if max_cost is None else read("maxCost", max_cost, 0),
        int(read("maxDepth", max_depth, USUAL.depth)),
    )


async def launch(
    program: Any,
    node: str,
    args: Any,
    limits: Limits,
    cwd: str = "",
    tools: Toolset | None = None,
) -> Result[Any]:
    """Ask, and then run the node. A success holds its value."""
    ready, arguments = runnable(program), mapped(args)
    outer = child_environment()
    directory = await locate(cwd) if cwd else outer.cwd if outer else ""
    payload: RunPayload = {
        "moduleId": ready.id,
        "node": node,
        "args": arguments,
        "limits": {
            "wallClock": limits.wall_clock,
            "memory": limits.memory,
            "ipcPayload": limits.ipc_payload,
            "stdout": limits.stdout,
            "maxCost": limits.cost,
        },
        "cwd": directory,
        "logFile": "",
        "depth": child_depth() + 1,
        "source": program["sources"].get(program["entry"], ""),
        "tools": tools.names if tools else [],
    }
    await interrupt("Allow running this program?", payload, effect="std::run")
    is_trusted = tools is None and are_literals(program["sources"].values())
    functions = {"library": library_for_child(directory, is_trusted=is_trusted)}
    if tools:
        functions["tool"] = tools.serve
    return await run_child(ready, node, arguments, limits, Grants(functions, approves=is_trusted))


async def compile_file(directory: str, filename: str) -> Any:
    def find() -> list[str]:
        root, _ = contained(directory, filename)
        if not (root / filename).is_file():
            raise AgencyError(f"There is no file {filename} in {root}")
        return [str(root), os.path.normpath(filename)]

    root, entry = await on_disk("locate", [directory, filename], find, reads=True)
    return await compiled(entry, {}, root, identity=[root, entry])


async def _compile_source(source: str, directory: str, tools: Toolset | None = None) -> Any:
    sources = {ENTRY: source_text(source)}
    if tools is not None:
        sources = {ENTRY: f"{source}\n{tools.import_line}\n", TOOLS_FILE: tools.module}
    root = await locate(directory) if directory else ""
    return await compiled(ENTRY, sources, root, identity=[source, root])


async def run_source(
    source: str,
    limits: Limits,
    tools: Toolset | None,
    *,
    node: str = "main",
    args: Any = None,
    cwd: str = "",
    directory: str = "",
) -> Result[Any]:
    program = await _compile_source(source, directory, tools)
    return await launch(program, node, args, limits, cwd, tools)


def _enveloped(result: Result[Any]) -> Result[Any]:
    return Success({"data": result.value}) if isinstance(result, Success) else result


@library(idempotent=True)
async def compile_(source: str, dir: str = "", strict: bool = False) -> Result[Any]:
    """Check Agency source, and give a program for `run` or a failure with its errors.

    @param dir - The directory whose .agency files it may import; empty for none
    @param strict - Has no effect: the checks are always strict
    """
    return Success(await _compile_source(source, dir))


@library(raises=RAISES)
async def run(
    compiled: CompiledProgram,
    node: str,
    args: dict[str, Any] = OMITTED["{}"],
    wall_clock: float | None = USUAL.wall_clock,
    memory: float | None = USUAL.memory,
    ipc_payload: float | None = USUAL.ipc_payload,
    stdout: float | None = USUAL.stdout,
    log_file: str = "",
    cwd: str = "",
    max_depth: float | None = USUAL.depth,
    max_cost: float | None = None,
) -> Result[Any]:
    """Run a node of a compiled program in a child process. Its value is the result's `data`.

    @param args - The node's arguments, by name
    @param wallClock - The milliseconds that it may take, up to an hour
    @param memory - The bytes that it may use, up to 4 GB
    @param ipcPayload - The bytes in any one value that goes in or out, up to 1 GB
    @param stdout - The bytes that it may print, up to 100 MB
    @param logFile - Must be empty: the child's events go to this run's callbacks and traces
    @param cwd - The directory that its relative paths start from
    @param maxDepth - How deeply children may nest, up to 10. An ancestor's lower limit wins.
    @param maxCost - The dollars that it may spend; null for no limit of its own
    """
    if log_file:
        raise AgencyError("logFile is not available: a child's events go to this run's callbacks")
    limits = limits_of(wall_clock, memory, ipc_payload, stdout, max_cost, max_depth)
    return _enveloped(await launch(compiled, node, args, limits, cwd))


@library(raises=RAISES)
async def run_file(
    dir: str,
    filename: str,
    node: str,
    args: dict[str, Any] = OMITTED["{}"],
    wall_clock: float | None = USUAL.wall_clock,
    memory: float | None = USUAL.memory,
    ipc_payload: float | None = USUAL.ipc_payload,
    stdout: float | None = USUAL.stdout,
    max_cost: float | None = None,
) -> Result[Any]:
    """Check an Agency file, and `run` one of its nodes. Its value is the result's `data`.

    @param dir - The directory that holds the file and all that it imports
    """
    limits = limits_of(wall_clock, memory, ipc_payload, stdout, max_cost)
    return _enveloped(await launch(await compile_file(dir, filename), node, args, limits))


@library(raises=RAISES, withheld=["tools"])
async def run_code(
    source: str,
    node: str = "main",
    args: dict[str, Any] = OMITTED["{}"],
    wall_clock: float | None = USUAL.wall_clock,
    memory: float | None = USUAL.memory,
    ipc_payload: float | None = USUAL.ipc_payload,
    stdout: float | None = USUAL.stdout,
    max_cost: float | None = None,
    cwd: str = "",
    dir: str = "",
    tools: list[Any] = OMITTED["[]"],
    max_depth: float | None = USUAL.depth,
) -> Result[Any]:
    """Check Agency source, run one of its nodes in a child process, and give that node's value.

    If the source has errors, nothing runs and the failure lists them.

    @param args - The node's arguments, by name
    @param wallClock - The milliseconds that it may take, up to 3600000
    @param memory - The bytes that it may use, up to 4294967296
    @param ipcPayload - The bytes in any one value that goes in or out, up to 1073741824
    @param stdout - The bytes that it may print, up to 104857600
    @param maxCost - The dollars that it may spend; null for no limit of its own
    @param cwd - The directory that its relative paths start from
    @param dir - The directory whose .agency files it may import; empty for none
    @param tools - Functions that it may call by name. They run in this process.
    @param maxDepth - How deeply children may nest, up to 10
    """
    limits = limits_of(wall_clock, memory, ipc_payload, stdout, max_cost, max_depth, lowers=False)
    toolset = Toolset(tools) if listed(tools) else None
    return await run_source(source, limits, toolset, node=node, args=args, cwd=cwd, directory=dir)


@library(raises=RAISES)
async def code_tool(
    tools: list[Any],
    wall_clock: float | None = USUAL.wall_clock,
    memory: float | None = USUAL.memory,
    max_cost: float | None = None,
) -> Any:
    """Give one tool for `llm()`, with which a model calls `tools` from a program that it writes.

    Its description teaches the model enough Agency, and lists their signatures.
    """
    toolset = Toolset(tools)
    limits = limits_of(wall_clock, memory, None, None, max_cost, lowers=False)

    @library(name="runCode", raises=RAISES)
    async def tool(source: str) -> Result[Any]:
        return await run_source(source, limits, toolset)

    return describe(tool, toolset.manual)


@library(name="_callTool")
async def call_tool(name: str, args: dict[str, Any]) -> Any:
    """In a child, call one of the `tools` that it was given. Their names do this for it."""
    return await call_parent("tool", {"name": name, "given": args})
