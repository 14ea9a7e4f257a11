"""Reads `.test.json` files."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agencyc.errors import ProjectError
from agencyc.files import find_files, read_json, shown
from agencyc.shapes import (
    ANYTHING,
    BOOLEAN,
    COUNT,
    OBJECT,
    POSITIVE,
    TEXT,
    Shape,
    ValueTest,
    check_shape,
    one_of,
)
from agencyc.syntax import nodes as n
from agencyc.syntax import parse

SUFFIX = ".test.json"
DEFAULT_TIMEOUT_MS = 120_000

_FETCH_MOCK: Shape = {
    **dict.fromkeys(("url", "urlPattern", "method", "bodyPattern", "returnFile"), TEXT),
    **dict.fromkeys(("body", "return"), ANYTHING),
    "status": POSITIVE,
    "headers": OBJECT,
}
_TOOL_CALL: Shape = {"name": TEXT, "args": ANYTHING, "id": TEXT}
_REPLY: Shape = {
    "return": ANYTHING,
    "toolCall": _TOOL_CALL,
    "toolCalls": [_TOOL_CALL],
    "delayMs": ANYTHING,
}
_SHARED: dict[str, Shape] = {
    "description": TEXT,
    "fetchMocks": [_FETCH_MOCK],
    "skip": BOOLEAN,
    "skipOnCI": BOOLEAN,
    "skipReason": TEXT,
    "useTestLLMProvider": BOOLEAN,
}
_CASE: Shape = {
    **_SHARED,
    "nodeName": TEXT,
    "input": TEXT,
    "expectedOutput": TEXT,
    "evaluationCriteria": [OBJECT],
    "interruptHandlers": [
        {
            "action": one_of("approve", "reject", "resolve"),
            "value": ANYTHING,
            "resolvedValue": ANYTHING,
            "expectedMessage": TEXT,
        }
    ],
    "llmMocks": ValueTest("an array of replies", lambda value: isinstance(value, list | dict)),
    "fakeClock": BOOLEAN,
    "argv": [TEXT],
    "timeoutMs": POSITIVE,
    "retry": COUNT,
}
_FILE: Shape = {
    **_SHARED,
    "sourceFile": TEXT,
    "expectedCompileError": TEXT,
    "defaultTimeoutMs": POSITIVE,
    "tests": [_CASE],
}


@dataclass(frozen=True, slots=True)
class SuiteCase:
    """One entry of `tests`, with what it takes from its file."""

    node: str
    input: str
    expected: str
    description: str
    criteria: list[dict[str, Any]]
    answers: list[dict[str, Any]]
    replies: list[Any]
    fetch_mocks: list[dict[str, Any]] | None
    fake_clock: bool
    argv: list[str]
    timeout_ms: int
    retries: int
    skip: bool


@dataclass(frozen=True, slots=True)
class Suite:
    """One `.test.json` file."""

    source: Path
    cases: list[SuiteCase]
    expected_compile_error: str | None
    skip: bool


def find_suites(paths: Iterable[Path]) -> list[Path]:
    """The test files that `paths` name: themselves, those in a folder, or that of a program."""
    files: list[Path] = []
    for path in paths:
        if path.is_dir():
            found = list(find_files(path, SUFFIX))
        else:
            file = path.with_suffix(SUFFIX) if path.suffix == ".agency" else path
            found = [file] if file.is_file() else []
        if not found:
            raise ProjectError(f"there is no {SUFFIX} file for {shown(path)}")
        files += found
    return list(dict.fromkeys(files))


def read_suite(file: Path) -> Suite:
    document = read_json(file)
    check_shape(document, _FILE, shown(file), allow_notes=True)
    if "tests" not in document and "expectedCompileError" not in document:
        raise ProjectError(f"{shown(file)}: it needs `tests` or `expectedCompileError`")
    source = file.parent / document.get("sourceFile", file.name.removesuffix(SUFFIX) + ".agency")
    cases = [_case(entry, document, source) for entry in document.get("tests", [])]
    replies = {"tests": [{"llmMocks": case.replies} for case in cases]}
    check_shape(replies, {"tests": [{"llmMocks": [_REPLY]}]}, shown(file), allow_notes=True)
    return Suite(source, cases, document.get("expectedCompileError"), _is_skipped(document))


def _case(entry: dict[str, Any], document: dict[str, Any], source: Path) -> SuiteCase:
    replies = entry.get("llmMocks", [])
    if isinstance(replies, dict):
        replies = replies.get(source.stem, replies.get("*", []))
    mocks = [holder["fetchMocks"] for holder in (entry, document) if "fetchMocks" in holder]
    return SuiteCase(
        node=entry.get("nodeName", "main"),
        input=entry.get("input", ""),
        expected=entry.get("expectedOutput") or "null",
        description=entry.get("description", ""),
        criteria=entry.get("evaluationCriteria", []),
        answers=entry.get("interruptHandlers", []),
        replies=replies,
        fetch_mocks=[mock for group in mocks for mock in group] if mocks else None,
        fake_clock=entry.get("fakeClock", False),
        argv=entry.get("argv", []),
        timeout_ms=entry.get("timeoutMs", document.get("defaultTimeoutMs", DEFAULT_TIMEOUT_MS)),
        retries=entry.get("retry", 0),
        skip=_is_skipped(entry),
    )


def _is_skipped(holder: dict[str, Any]) -> bool:
    return bool(holder.get("skip") or (holder.get("skipOnCI") and os.environ.get("CI")))


def parse_arguments(text: str) -> list[Any]:
    """The values of a case's `input`: Agency literals, separated by commas."""
    module, problems = parse("input", f"const values = [{text}\n]")
    match module.body:
        case (n.Declaration(value=n.Array(items)),) if not problems:
            return [_literal(item) for item in items]
        case _:
            raise _not_literals()


def _literal(node: n.Node) -> Any:
    match node:
        case n.Null():
            return None
        case n.Boolean(value) | n.Number(value) | n.String(value):
            return value
        case n.Unary("-", n.Number(number)):
            return -number
        case n.Array(items):
            return [_literal(item) for item in items]
        case n.Object(entries):
            return dict(map(_literal, entries))
        case n.Entry(n.String(key), item):
            return key, _literal(item)
        case _:
            raise _not_literals()


def _not_literals() -> ProjectError:
    return ProjectError('`input` must be literals separated by commas, such as `"Ann", 2`')
