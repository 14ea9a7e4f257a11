"""Asking the compiler, which is in another process."""

from typing import Any

from agency_runtime.children import ask_compiler
from agency_runtime.core import effect, interrupt
from agency_runtime.values import AgencyError, describe_kind
from agency_std._disk import locate_file, on_disk, pinned, read_exact_text

ENTRY = "main.agency"
"""What diagnostics call a source that is given as text."""

_MOST_CHARACTERS = 1 << 20


async def ask(request: str, /, **arguments: Any) -> Any:
    """As an effect: what that function of `agencyc.worker.requests` gives, or throws."""
    return await effect(
        request,
        arguments,
        lambda: ask_compiler(request, **arguments),
        repeatable=True,
        on_timer="repeat",
    )


def source_text(source: object) -> str:
    if not isinstance(source, str):
        raise AgencyError(f"The source must be a string, not {describe_kind(source)}")
    if len(source) > _MOST_CHARACTERS:
        raise AgencyError("The source is longer than the limit of 1 MB")
    return source


async def read_approved(filename: str, directory: str) -> tuple[dict[str, str], str]:
    """A file's real `dir` and `filename`, and its text, once reading it has been approved."""
    place = await locate_file(filename, directory, use_agent_cwd=False)
    await interrupt("Allow reading this file?", {**place}, effect="std::read")
    return place, await read_text(place)


async def read_text(place: dict[str, str]) -> str:
    return await on_disk(
        "read", place, lambda: read_exact_text(pinned(*place.values())), reads=True
    )
