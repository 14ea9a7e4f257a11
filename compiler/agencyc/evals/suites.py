"""Reading a suite's cases, and the graders in a Python file."""

import runpy
import sys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from agency_runtime.evals import Grader, LlmJudge, grader
from agencyc.errors import ProjectError
from agencyc.files import read_json, shown
from agencyc.shapes import AMOUNT, ANYTHING, TEXT, Shape, check_shape

_LONGEST_ID = 200
_CASE: Shape = {
    **dict.fromkeys(("id", "goal", "files", "graders"), TEXT),
    **dict.fromkeys(("input", "expected"), ANYTHING),
    "timeoutSec": AMOUNT,
    "tags": [TEXT],
}


@dataclass(frozen=True, slots=True)
class EvalCase:
    id: str
    written: Mapping[str, Any]
    files: Path | None
    graders: Sequence[Grader]


def read_suite(path: Path, graders: Sequence[Grader] = ()) -> list[EvalCase]:
    """The cases of a file or a folder. Each has `graders` besides its own, or else the judge."""
    load = cache(load_graders)
    cases = []
    for file, default_id, written in _written_cases(path):
        case_id = written.get("id", default_id)
        if not (case_id.isprintable() and 0 < len(case_id) <= _LONGEST_ID):
            raise ProjectError(
                f"{shown(file)}: the id {case_id!r} must be 1 to {_LONGEST_ID} printable characters"
            )
        files, own = (_attached(file, written, *each) for each in _ATTACHED.items())
        if files and not files.is_dir():
            raise ProjectError(f"{shown(file)}: `files` must name a folder, not {shown(files)}")
        chosen = [*graders, *(load(own) if own else ())]
        if not chosen and written.keys().isdisjoint({"goal", "expected"}):
            raise ProjectError(
                f"{shown(file)}: the case `{case_id}` needs a `goal`, an `expected` or graders"
            )
        cases.append(EvalCase(case_id, written, files, chosen or [LlmJudge(name="goal")]))
    if not cases:
        raise ProjectError(f"there are no cases in {shown(path)}")
    [(commonest, count)] = Counter(case.id for case in cases).most_common(1)
    if count > 1:
        raise ProjectError(f"{shown(path)}: {count} cases have the id `{commonest}`")
    return cases


def _written_cases(path: Path) -> Iterator[tuple[Path, str, dict[str, Any]]]:
    files = sorted([*path.glob("*.json"), *path.glob("*/test.json")]) if path.is_dir() else [path]
    for file in files:
        document = read_json(file)
        if isinstance(document, dict) and "inputs" in document:
            check_shape(document, {"inputs": [_CASE]}, shown(file), allow_notes=True)
            for number, written in enumerate(document["inputs"], 1):
                yield file, f"{file.stem}-{number}", written
        else:
            check_shape(document, _CASE, shown(file), allow_notes=True)
            yield file, file.parent.name if file.name == "test.json" else file.stem, document


# What a case may name by a key, and what a `test.json` has beside it without naming it.
_ATTACHED = {"files": "files", "graders": "graders.py"}


def _attached(file: Path, written: Mapping[str, Any], key: str, usual: str) -> Path | None:
    found = (file.parent / written.get(key, usual)).absolute()
    if key in written and not found.exists():
        raise ProjectError(f"{shown(file)}: `{key}` names {shown(found)}, which does not exist")
    return found if key in written or (file.name == "test.json" and found.exists()) else None


def load_graders(file: Path) -> list[Grader]:
    """The list `graders` of a Python file, which can import its neighbours."""
    if file.suffix != ".py":
        raise ProjectError(f"{shown(file)}: graders are written in Python, in a `.py` file")
    sys.path.append(str(file.parent.absolute()))
    try:
        listed = runpy.run_path(str(file)).get("graders")
    except Exception as problem:
        reason = f"{type(problem).__name__}: {problem}"
        raise ProjectError(f"cannot load {shown(file)}: {reason}") from None
    if not isinstance(listed, list | tuple) or not listed:
        raise ProjectError(f"{shown(file)} needs a list named `graders`, with one or more in it")
    for each in listed:
        if isinstance(each, type) or not (isinstance(each, Grader) or callable(each)):
            raise ProjectError(
                f"{shown(file)}: {each!r} is neither a function nor a grader such as ExactMatch()"
            )
    return [each if isinstance(each, Grader) else grader(each) for each in listed]
