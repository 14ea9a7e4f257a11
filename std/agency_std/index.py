"""The prelude: what every Agency file can use without an import."""

from typing import Any

from agency_runtime import core
from agency_runtime.calls import adapt
from agency_runtime.core import Global, library
from agency_runtime.values import AgencyError, display, to_json, to_number, to_text

from ._arrays import (
    count,
    every,
    exclude,
    filter_,
    find,
    find_index,
    flat_map,
    flatten,
    group_by,
    map_,
    map_with_index,
    range_,
    reduce,
    some,
    sort_by,
    unique,
)
from ._files import EFFECTS as EFFECTS
from ._files import (
    WriteMode,
    apply_agent_cwd,
    get_agent_cwd,
    read,
    read_binary,
    set_agent_cwd,
    write,
    write_binary,
)

__all__ = [
    "WriteMode",
    "apply_agent_cwd",
    "callback",
    "count",
    "every",
    "exclude",
    "filter_",
    "find",
    "find_index",
    "flat_map",
    "flatten",
    "get_agent_cwd",
    "group_by",
    "input_",
    "map_",
    "map_with_index",
    "print_",
    "print_json",
    "range_",
    "read",
    "read_binary",
    "reduce",
    "save_draft",
    "set_agent_cwd",
    "sleep",
    "some",
    "sort_by",
    "unique",
    "write",
    "write_binary",
]

scripted_input = Global[list[Any] | None]()
"""In tests, the delay in milliseconds and the answer that `input` gives."""

_terminal = core.RunVariable(core.Lock)


@library
async def print_(*messages: Any) -> Any:
    """Write values on one line of the output, separated by spaces.

    @param messages - What to write
    """
    await core.write_output(" ".join(map(display, messages)) + "\n")
    return "Message printed."


@library(name="printJSON")
async def print_json(obj: Any, highlight: bool = False) -> Any:
    """Write a value to the output as indented JSON.

    @param obj - What to write
    @param highlight - Whether to colour it for a terminal
    """
    text = to_json(obj, 2)
    await core.write_output((_coloured(text) if highlight else text) + "\n")
    return "JSON printed."


def _coloured(json_text: str) -> str:
    from rich.console import Console
    from rich.highlighter import JSONHighlighter

    console = Console(force_terminal=True, color_system="standard", no_color=False)
    with console.capture() as capture:
        console.print(JSONHighlighter()(json_text), end="", soft_wrap=True)
    return capture.get()


@library
async def input_(prompt: str = "") -> str:
    """Ask at the terminal, and give the line that is typed. The wait counts against no guard.

    @param prompt - The question to show
    """
    run, scripted, question = core.current_run(), scripted_input.value, to_text(prompt)

    async def ask() -> str:
        if scripted is not None:
            await run.setup.clock.sleep(scripted[0])
            return str(scripted[1])
        run.setup.output(question)
        if not (line := await core.read_standard_input()):
            raise AgencyError("input() found nothing more to read.")
        return line.rstrip("\r\n")

    terminal = _terminal.value
    await terminal.acquire("the terminal")
    try:
        return await core.effect("input", question, ask, repeatable=True, free=True)
    finally:
        terminal.release()


@library(idempotent=True)
async def sleep(ms: float) -> None:
    """Wait for a while. Other branches carry on.

    @param ms - How long, in milliseconds; a unit literal such as 2s reads best
    """
    await core.sleep(to_number(ms))


@library
async def save_draft(value: Any) -> None:
    """Save the best result so far. If a guard stops the work, the latest draft is its result.

    @param value - A value of the type that the calling function or guard block returns
    """
    core.save_draft(value)


@library
async def callback(name: str, fn: Any) -> None:
    """Hear a lifecycle event until the calling function returns, or at top level for the whole run.

    @param name - The event, such as "onLLMCallEnd"
    @param fn - Called with the event's data
    """
    core.add_callback(name, adapt(fn, 1))
