"""Running a block several times, and choosing among its results."""

from collections import Counter
from collections.abc import Awaitable, Callable
from typing import Any, TypedDict

from agency_runtime.calls import adapt, fork
from agency_runtime.core import library, tick
from agency_runtime.values import checked_length, field, to_integer, to_json, truthy

__all__ = [
    "Critique",
    "consensus",
    "first_valid",
    "retry",
    "retry_with_feedback",
    "revise",
    "sample",
]


class Critique(TypedDict):
    """Whether an attempt is good enough, and if not, what the next one should change."""

    accepted: bool
    feedback: str


@library
async def sample(n: float, block: Callable[[], Awaitable[Any]]) -> list[Any]:
    """Run a block n times at once, and give every result."""
    run = adapt(block, 0)

    async def once(_: object) -> Any:
        return await run()

    return await fork(list(range(checked_length(max(to_integer(n), 0)))), once)


@library
async def consensus(n: float, block: Callable[[], Awaitable[Any]]) -> Any:
    """Run a block n times at once, and give the commonest result. The earliest wins a tie."""
    results = await sample(n, block)
    votes = [to_json(result) for result in results]
    return results[votes.index(Counter(votes).most_common(1)[0][0])] if votes else None


@library
async def retry(
    n: float, test: Callable[[Any], Awaitable[bool]], block: Callable[[], Awaitable[Any]]
) -> Any:
    """Run a block until its result passes a test. Give null if n attempts do not."""
    run, passes = adapt(block, 0), adapt(test, 1)
    for _ in range(to_integer(n)):
        await _breathe()
        if truthy(await passes(result := await run())):
            return result
    return None


@library
async def retry_with_feedback(
    n: float, test: Callable[[Any], Awaitable[bool]], block: Callable[[Any, float], Awaitable[Any]]
) -> Any:
    """Run a block until its result passes a test. Give the last result if n attempts do not.

    @param block - Takes the previous result and the attempt's number, counting from 1
    """
    run, passes = adapt(block, 2), adapt(test, 1)
    result = None
    for number in range(1, to_integer(n) + 1):
        await _breathe()
        if truthy(await passes(result := await run(result, number))):
            break
    return result


@library
async def revise(
    max_attempts: float,
    check: Callable[[Any], Awaitable[Critique]],
    block: Callable[[str], Awaitable[Any]],
) -> Any:
    """Run a block until a check accepts its result. Give the last result if none is accepted.

    @param block - Takes the feedback on the previous attempt, which is empty at first
    """
    run, judge = adapt(block, 1), adapt(check, 1)
    result, feedback = None, ""
    for _ in range(to_integer(max_attempts)):
        await _breathe()
        critique = await judge(result := await run(feedback))
        if truthy(field(critique, "accepted")):
            break
        feedback = field(critique, "feedback")
    return result


@library
async def first_valid(
    variants: list[Any],
    test: Callable[[Any], Awaitable[bool]],
    block: Callable[[Any], Awaitable[Any]],
) -> Any:
    """Run a block on every variant at once. Give the first result that passes a test, or null."""
    run, passes = adapt(block, 1), adapt(test, 1)

    async def once(variant: object) -> Any:
        return await run(variant)

    for result in await fork(variants, once):
        if truthy(await passes(result)):
            return result
    return None


async def _breathe() -> None:
    """Let guards and other branches in, as every loop of a program does."""
    await tick()
