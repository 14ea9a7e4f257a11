"""Finding the Agency file and line that a Python frame stands for, and what failed there."""

import json
import os
import re
import sys
import traceback
from bisect import bisect_right
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from types import FrameType
from typing import Any

_NO_STRING = r"Unknown format code 's' for object of type '(\w+)'|unsupported format \D+ to (\w+)\."
_KINDS = {
    "NoneType": "null",
    "bool": "a boolean",
    "int": "a number",
    "float": "a number",
    "list": "an array",
}


def root_package(namespace: Mapping[str, Any]) -> str:
    """The package that holds a generated module's whole build, or "" if there is none."""
    if "__source__" not in namespace:  # written by hand, as the judge of evaluations is
        return ""
    depth = namespace["__source__"].count("/") + 1
    return ".".join(namespace["__name__"].split(".")[:-depth])


def place_of(error: BaseException) -> str | None:
    """`file.agency:line` of the innermost Agency code that `error` passed through."""
    return innermost_place(traceback.walk_tb(error.__traceback__))


def current_place() -> str | None:
    """That of the innermost Agency code on the stack."""
    frame: FrameType | None = sys._getframe()
    while frame and "__source__" not in frame.f_globals:
        frame = frame.f_back
    return _place(frame, frame.f_lineno) if frame else None


def innermost_place(frames: Iterable[tuple[FrameType, int]]) -> str | None:
    generated = [(frame, line) for frame, line in frames if "__source__" in frame.f_globals]
    return _place(*generated[-1]) if generated else None


def _place(frame: FrameType, line: int) -> str:
    source: str = frame.f_globals["__source__"]
    file = frame.f_code.co_filename
    if file.endswith(".agency"):  # loaded from source, with Agency's own line numbers
        return f"{source}:{line}"
    pairs = line_maps(_build_folder(file, source)).get("modules", {}).get(source, [])
    found = agency_line(pairs, line)
    return f"{source}:{found}" if found else source


def wrong_annotation(error: BaseException) -> str | None:
    """In Agency's words, what Python says where generated code relied on a declared type."""
    may_be = isinstance(error, TypeError | ValueError | AttributeError | KeyError)
    last = error.__traceback__ if may_be else None
    while last and last.tb_next:
        last = last.tb_next
    if last is None or "__source__" not in last.tb_frame.f_globals:
        return None
    if isinstance(error, KeyError):
        return f"An object lacks the field {error}, which its declared type requires"
    if found := re.match(_NO_STRING, str(error)):
        kind = _KINDS.get(found[1] or found[2], "an object")
        return f"A value that is declared a string is {kind}"
    if not str(error).startswith("'NoneType' object"):
        return None
    import dis

    steps = [e for e in dis.get_instructions(last.tb_frame.f_code) if e.opname == "LOAD_CONST"]
    # The key comes before a subscript, and after the `get` that is looked up to take it.
    if isinstance(error, AttributeError):
        keys = [e for e in steps if e.offset > last.tb_lasti][:1] if error.name == "get" else []
    else:
        keys = [e for e in steps if 0 < last.tb_lasti - e.offset <= 4]
    if not keys or not isinstance(key := keys[-1].argval, str):
        return None
    verb, doing = ("set", "setting") if "assignment" in str(error) else ("read", "reading")
    return f"Cannot {verb} properties of null ({doing} '{key}')"


def agency_line(line_map: list[list[int]], python_line: int) -> int | None:
    position = bisect_right(line_map, python_line, key=lambda pair: pair[0])
    return line_map[position - 1][1] if position else None


def dirname(file: str, source: str) -> str:
    """`__dirname`: the folder of a module's source, or its own if it was shipped without that."""
    module = Path(file).absolute()
    return str((module if module.suffix == ".agency" else _original(module, source)).parent)


@lru_cache(maxsize=256)
def _original(module: Path, source: str) -> Path:
    build = _build_folder(module, source)
    original = (build / line_maps(build).get("sourceRoot", "")).resolve() / source
    return Path(os.path.normpath(original)) if original.is_file() else module


@lru_cache(maxsize=256)
def _build_folder(module: Path | str, source: str) -> Path:
    return Path(*Path(module).parts[: -source.count("/") - 1])


@lru_cache(maxsize=16)
def line_maps(build: Path) -> dict[str, Any]:
    """The JSON on the second line of `_lines.py`."""
    with suppress(OSError, ValueError, IndexError):
        document: dict[str, Any] = json.loads((build / "_lines.py").read_bytes().splitlines()[1])
        return document
    return {}
