"""Facts that outlast a run: `remember` extracts and keeps them, and `recall` finds them again.

Memory is off until `memory` in agency.json or `enableMemory` turns it on. Each branch of a `fork`
has its own settings and scope, which start as its parent's.
"""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any, TypedDict

from agency_runtime.calls import adapt
from agency_runtime.core import attempt, current_branch, current_run, interrupt, library
from agency_runtime.memory import Memory, MemoryConfig, current_memory
from agency_runtime.values import AgencyError, Failure, Result, describe_kind

__all__ = [
    "MemoryConfig",
    "disable_memory",
    "enable_memory",
    "erase_memory",
    "forget",
    "get_memory_id",
    "is_memory_active",
    "memory",
    "recall",
    "remember",
    "set_memory_id",
]


class EnablePayload(TypedDict):
    dir: str


class DisablePayload(TypedDict):
    pass


class RememberPayload(TypedDict):
    contentLength: float


class QueryPayload(TypedDict):
    query: str


class ErasePayload(TypedDict):
    id: str


EFFECTS = {
    "std::memory::enableMemory": EnablePayload,
    "std::memory::disableMemory": DisablePayload,
    "std::memory::remember": RememberPayload,
    "std::memory::recall": QueryPayload,
    "std::memory::forget": QueryPayload,
    "std::memory::eraseMemory": ErasePayload,
}


@library(idempotent=True)
async def is_memory_active() -> bool:
    """Tell whether memory is on in this branch."""
    return bool(current_memory().configs)


@library
async def set_memory_id(id: str | Failure) -> None:
    """Choose the scope that this branch reads and writes. It stays as memory goes on and off.

    @param id - Any text of up to 200 characters, such as a user's id
    """
    # It takes a failure, since a call that was skipped would leave another user's scope in use.
    current_branch().memory = chosen = current_memory().with_id(id)
    if not chosen.id:
        raise AgencyError("A memory id must be a string of 1 to 200 characters.")


@library(idempotent=True)
async def get_memory_id() -> str:
    """Give the scope, which is "default" until one is set and while memory is off."""
    now = current_memory()
    return now.id if now.configs else "default"


@library(raises=["std::memory::enableMemory"])
async def enable_memory(config: MemoryConfig) -> None:
    """Turn memory on in this branch, above any other. If `dir` is in use already, nothing changes.

    @param config - Its settings. `dir` is taken from the working directory, and made if need be.
    """
    enabled = _with(config)
    await _ask("enableMemory", "Allow turning memory on?", dir=config["dir"])
    if not current_memory().is_in(config["dir"]):
        await enabled.open()
        current_branch().memory = enabled


@library(raises=["std::memory::disableMemory"])
async def disable_memory() -> None:
    """Drop the latest settings in this branch, even those of agency.json, for the ones before."""
    if (now := current_memory()).configs:
        await _ask("disableMemory", "Allow turning memory off?")
        current_branch().memory = replace(now, configs=now.configs[:-1])


@library
async def memory(
    config: MemoryConfig, block: Callable[[], Awaitable[Any]] | None = None
) -> Result[Any]:
    """Run a block with these settings, and give its value or its error.

    @param config - The settings, as for `enableMemory`
    """
    if block is None:
        raise AgencyError("memory needs a block to run")
    branch, before = current_branch(), current_memory().configs
    branch.memory = _with(config)
    try:
        return await attempt(adapt(block, 0))
    finally:
        branch.memory = replace(current_memory(), configs=before)


@library(raises=["std::memory::remember"])
async def remember(content: str) -> None:
    """Keep the facts that a text states, for later conversations. It fails if memory is off.

    @param content - The facts, in plain words
    """
    now = _active("remembered")
    await _ask("remember", "Allow saving this to memory?", contentLength=len(_text(content)))
    await now.remember(content)


@library(raises=["std::memory::recall"], idempotent=True)
async def recall(query: str) -> str:
    """Give what is remembered about up to 10 people or things, or "" if nothing matches.

    @param query - What to look for, in plain words
    """
    if not (now := current_memory()).configs:
        return ""
    await _ask("recall", "Allow searching memory?", query=_text(query))
    return await now.recall(query)


@library(raises=["std::memory::forget"])
async def forget(query: str) -> None:
    """Stop recalling some facts. They stay in the database, marked as expired.

    @param query - What to forget, in plain words
    """
    if (now := current_memory()).configs:
        await _ask("forget", "Allow forgetting this?", query=_text(query))
        await now.forget(query)


@library(raises=["std::memory::eraseMemory"], destructive=True)
async def erase_memory() -> None:
    """Delete all that this scope holds, with what it has forgotten. It fails if memory is off."""
    now = _active("erased")
    await _ask("eraseMemory", "Allow erasing this memory?", id=now.id)
    await now.erase()


def _with(config: MemoryConfig) -> Memory:
    if current_run().setup.parent is not None:
        raise AgencyError("A child program cannot use memory.")
    return current_memory().with_config(config)


def _active(done: str) -> Memory:
    if not (now := current_memory()).configs:
        raise AgencyError(
            f'Memory is off, so nothing was {done}. Add "memory" to agency.json, '
            "or call enableMemory."
        )
    return now


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise AgencyError(f"Expected a string, got {describe_kind(value)}")
    return value


async def _ask(name: str, message: str, **data: object) -> None:
    await interrupt(message, data, effect=f"std::memory::{name}")
