"""Searching, splitting and replacing, with a regex or with plain text."""

import re
from typing import Any

from agency_runtime.calls import first_match
from agency_runtime.calls.matching import all_matches, matches, next_match
from agency_runtime.values import AgencyError, Regex, to_integer, to_text
from agency_runtime.values.regexes import Match

from .callbacks import callback
from .table import GLOBAL, NEW, REGEX, STRING

REGEX.fields(source="string", flags="string", lastIndex="number", **{"global": "boolean"})

_REFERENCE = re.compile(r"\$(?:[$&`']|[0-9]{1,2}|<[^>]*>)")
_WITH_TEXT = "(pattern: string, replacement: string): string"
_WITH_ANYTHING = "(pattern: string | regex, replacement: any): string"


@(NEW | GLOBAL).row("RegExp", "(source: string | regex, flags?: string): regex")
def new_regex(source: str | Regex, flags: str | None = None) -> Regex:
    if isinstance(source, Regex):
        return Regex(source.source, source.flags if flags is None else to_text(flags))
    return Regex(to_text(source), to_text(flags or ""))


@REGEX.row("test", "(text: string): boolean")
async def regex_test(regex: Regex, text: str) -> bool:
    # Runs share a static, so it keeps no position.
    if regex.keeps_position and not regex.frozen:
        return await next_match(regex, to_text(text)) is not None
    return await matches(to_text(text), regex)


@REGEX.row("exec", "(text: string): any")
async def regex_exec(regex: Regex, text: str) -> Any:
    return await (next_match if regex.keeps_position else first_match)(regex, to_text(text))


@STRING.row("match", "(pattern: regex | string): any")
async def match_text(text: str, pattern: Regex | str) -> Any:
    regex = new_regex(pattern)
    if regex.is_global:
        return [found[0] for found in await all_matches(regex, text)] or None
    return await first_match(regex, text)


@STRING.row("matchAll", "(pattern: regex | string): any[]")
async def match_all(text: str, pattern: Regex | str) -> list[Any]:
    _require_global(pattern, "matchAll")
    return await all_matches(new_regex(pattern), text)


@STRING.row("search", "(pattern: regex | string): number")
async def search_text(text: str, pattern: Regex | str) -> float:
    found = await first_match(new_regex(pattern), text)
    return -1 if found is None else found.start


def _require_global(pattern: object, method: str) -> None:
    if isinstance(pattern, Regex) and not pattern.is_global:
        raise AgencyError(f"{method} needs a regex with the g flag, but got {pattern}")


def _plain_text(pattern: object) -> str:
    if isinstance(pattern, Regex):
        raise AgencyError(f"The regex {pattern} was given where the type says string")
    return to_text(pattern)


@STRING.row("split", "(separator?: string, limit?: number): string[]")
def split(text: str, separator: str | None = None, limit: float | None = None) -> list[str]:
    if separator is None:
        return _limited([text], limit)
    return _limited(list(text) if separator == "" else text.split(_plain_text(separator)), limit)


@STRING.row("split", "(separator?: string | regex, limit?: number): string[]")
async def split_by(
    text: str, separator: str | Regex | None = None, limit: float | None = None
) -> list[str]:
    if not isinstance(separator, Regex):
        return split(text, separator, limit)
    if not text:
        return _limited([] if await matches(text, separator) else [text], limit)
    parts = []
    start = 0
    for found in await all_matches(Regex(separator.source, separator.flags.replace("y", "")), text):
        if found.end != start and found.start < len(text):
            parts += [text[start : found.start], *found[1:]]
            start = found.end
    return _limited([*parts, text[start:]], limit)


def _limited(parts: list[str], limit: float | None) -> list[str]:
    return parts if limit is None else parts[: to_integer(limit) % 2**32]


@STRING.row("replace", _WITH_TEXT)
def replace(text: str, pattern: str, replacement: str) -> str:
    return _replace_text(text, _plain_text(pattern), to_text(replacement), everywhere=False)


@STRING.row("replaceAll", _WITH_TEXT)
def replace_all(text: str, pattern: str, replacement: str) -> str:
    return _replace_text(text, _plain_text(pattern), to_text(replacement), everywhere=True)


@STRING.row("replace", _WITH_ANYTHING)
async def replace_with(text: str, pattern: str | Regex, replacement: Any) -> str:
    return await _replace(text, pattern, replacement, everywhere=False)


@STRING.row("replaceAll", _WITH_ANYTHING)
async def replace_all_with(text: str, pattern: str | Regex, replacement: Any) -> str:
    _require_global(pattern, "replaceAll")
    return await _replace(text, pattern, replacement, everywhere=True)


def _replace_text(text: str, pattern: str, template: str, *, everywhere: bool) -> str:
    if "$" not in template:
        return text.replace(pattern, template, -1 if everywhere else 1)
    found = _occurrences(text, pattern, everywhere=everywhere)
    return _substitute(text, found, [_expand(template, each) for each in found])


async def _replace(
    text: str, pattern: str | Regex, replacement: object, *, everywhere: bool
) -> str:
    if not isinstance(pattern, Regex):
        if not callable(replacement):
            return _replace_text(
                text, to_text(pattern), to_text(replacement), everywhere=everywhere
            )
        found = _occurrences(text, to_text(pattern), everywhere=everywhere)
    elif pattern.is_global:
        found = await all_matches(pattern, text)
    else:
        found = list(filter(None, [await first_match(pattern, text)]))
    if not found:
        return text
    if callable(replacement):
        apply = callback(replacement, len(found[0]) + 2)
        return _substitute(text, found, [to_text(await apply(*m, m.start, text)) for m in found])
    template = to_text(replacement)
    return _substitute(text, found, [_expand(template, each) for each in found])


def _occurrences(text: str, pattern: str, *, everywhere: bool) -> list[Match]:
    every = [
        Match([found[0]], {"index": found.start(), "input": text, "groups": None})
        for found in re.finditer(re.escape(pattern), text)
    ]
    return every if everywhere else every[:1]


def _substitute(text: str, every: list[Match], replacements: list[str]) -> str:
    pieces = []
    start = 0
    for found, replacement in zip(every, replacements, strict=True):
        pieces += [text[start : found.start], replacement]
        start = found.end
    return "".join(pieces) + text[start:]


def _expand(template: str, found: Match) -> str:
    if "$" not in template:
        return template
    return _REFERENCE.sub(lambda reference: _referent(reference[0][1:], found), template)


def _referent(name: str, found: Match) -> str:
    """Give the text for `$name` in a replacement. An unknown reference stays as it is."""
    text: str = found.fields["input"]
    match name[0]:
        case "$":
            return "$"
        case "&":
            return text[found.start : found.end]
        case "`":
            return text[: found.start]
        case "'":
            return text[found.end :]
        case "<":
            groups = found.fields["groups"]
            return f"${name}" if groups is None else groups.get(name[1:-1]) or ""
    # With fewer than twelve groups, `$12` is the first group and a 2.
    for digits in (name, name[0]):
        if 0 < int(digits) < len(found):
            return (found[int(digits)] or "") + name[len(digits) :]
    return f"${name}"
