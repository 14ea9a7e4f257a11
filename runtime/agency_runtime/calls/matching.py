"""Matching a regex so that no pattern holds up other runs, or outlasts a time guard.

A match that is sure to be quick runs on the spot, and any other in a process of its own.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import wait

from agency_runtime.core.branch import branch_variable
from agency_runtime.core.computing import compute
from agency_runtime.core.ticks import rest
from agency_runtime.values import AgencyError, Regex, describe_kind, to_text, usable
from agency_runtime.values.regexes import Match, Spans


async def matches(text: object, pattern: object, /) -> bool:
    """`=~`: whether the regex matches anywhere in the text. It ignores `lastIndex`."""
    if not isinstance(pattern, Regex):
        raise AgencyError(f"The right side of =~ is {describe_kind(pattern)}, not a regex")
    if type(text) is not str:
        text = to_text(usable(text))
    if len(text) <= pattern.trivial_length:
        return pattern.occurs_in(text)
    if pattern.occurs_early(text):
        return True
    found = await _find(pattern, text, everywhere=False)
    return pattern.counts(found)


async def first_match(regex: Regex, text: str) -> Match | None:
    if len(text) <= regex.trivial_length:
        return regex.first(text)
    found = regex.read_matches(await _find(regex, text, everywhere=False), text)
    return found[0] if found else None


async def all_matches(regex: Regex, text: str) -> list[Match]:
    return regex.read_matches(await _find(regex, text, everywhere=True), text)


async def next_match(regex: Regex, text: str) -> Match | None:
    """Give the next match from `lastIndex`, and move that past it or back to 0."""
    regex.before_change()
    start = regex.last_index
    if not regex.has_scanned(text, start):
        found = await _find(regex, text[start:], everywhere=True) if start <= len(text) else []
        regex.keep_scan(found, text, start)
    return regex.advance(start)


def which_match(regex: Regex, texts: list[str], check: Callable[[], None]) -> list[bool]:
    """Whether it occurs in each text. It blocks its thread, calling `check`, which may raise."""
    found: list[bool | None] = []
    for text in texts:
        if len(text) > regex.trivial_length:
            check()
        found.append(regex.occurs_in(text) if regex.is_quick(text) else None)
    slow = [position for position, each in enumerate(found) if each is None]
    if slow:
        from .match_pool import MatchJob

        job = MatchJob(regex, [texts[position] for position in slow])
        try:
            while not wait([job.future], timeout=0.02).done:
                check()
        finally:
            job.stop()
        for position, spans in zip(slow, job.future.result(), strict=True):
            found[position] = regex.counts(spans)
    return list(map(bool, found))


async def _find(regex: Regex, text: str, *, everywhere: bool) -> list[Spans]:
    if len(text) <= regex.trivial_length:
        return regex.find(text, everywhere=everywhere)
    branch = branch_variable.get(None)
    # A child is itself a process that can be killed.
    if regex.is_quick(text) or (branch is not None and branch.run.setup.parent is not None):
        # A loop would make dozens of these between two of its own rests.
        if branch is not None and not branch.run.replays_version_1:
            await rest()
        return regex.find(text, everywhere=everywhere)

    async def find_elsewhere() -> list[Spans]:
        from .match_pool import MatchJob

        job = MatchJob(regex, [text], everywhere=everywhere)
        try:
            return (await asyncio.wrap_future(job.future))[0]
        finally:
            job.stop()

    text.encode()  # The engine refuses half a surrogate pair, and here that can be said.
    return await (find_elsewhere() if branch is None else compute("match", find_elsewhere))
