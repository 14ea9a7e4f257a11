"""Reading and writing files, with errors that name them."""

import errno
import json
import math
import os
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from agencyc.errors import ProjectError

_NEVER_SOURCES = frozenset({"node_modules", "__pycache__", "site-packages"})
MAX_FILE_MEGABYTES = 64


def shown(path: Path) -> str:
    """`path` as the user would write it: from the working folder, if it is beneath that."""
    absolute = Path(os.path.normpath(path.absolute()))
    here = Path.cwd()
    return str(absolute.relative_to(here) if absolute.is_relative_to(here) else absolute)


def find_files(folder: Path, suffix: str) -> Iterator[Path]:
    """The files beneath `folder` that end in `suffix`, in order, skipping hidden folders."""
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(f for f in folders if not f.startswith(".") and f not in _NEVER_SOURCES)
        here = Path(parent)
        for name in sorted(names):
            if name.endswith(suffix) and not name.startswith("."):
                yield here / name


def check_size(path: Path, megabytes: int = MAX_FILE_MEGABYTES) -> None:
    """Raise `OSError` for a file that is too large to be worth reading."""
    if path.stat().st_size > megabytes << 20:
        raise OSError(errno.EFBIG, f"it is larger than the limit of {megabytes} MB", str(path))


def read_text(path: Path, megabytes: int = MAX_FILE_MEGABYTES) -> str:
    try:
        check_size(path, megabytes)
        return path.read_text(encoding="utf-8-sig")
    except OSError as problem:
        raise ProjectError(f"cannot read {shown(path)}: {problem.strerror}") from None
    except UnicodeDecodeError:
        raise ProjectError(f"cannot read {shown(path)}: it is not UTF-8 text") from None


def read_json(path: Path) -> Any:
    try:
        return json.loads(
            read_text(path), object_pairs_hook=_object, parse_float=_number, parse_constant=_number
        )
    except json.JSONDecodeError as problem:
        place = f"{shown(path)}:{problem.lineno}:{problem.colno}"
        raise ProjectError(f"{place}: not valid JSON: {_mistake(problem)}") from None
    except ValueError as problem:
        raise ProjectError(f"{shown(path)}: {problem}") from None
    except RecursionError:
        raise ProjectError(f"{shown(path)} is nested too deeply") from None


def _object(entries: list[tuple[str, Any]]) -> dict[str, Any]:
    """Keeping the last of two equal keys would lose a setting, or a policy's rules, unseen."""
    for key, count in Counter(key for key, _ in entries).items():
        if count > 1:
            raise ValueError(f"the key `{key}` stands twice in one object; merge the two")
    return dict(entries)


def _number(text: str) -> float:
    number = float(text)
    if not math.isfinite(number):
        raise ValueError(f"{text} is not a finite number")
    return int(number) if number.is_integer() else number


def _mistake(problem: json.JSONDecodeError) -> str:
    before, rest = problem.doc[: problem.pos].rstrip(), problem.doc[problem.pos :]
    if not before and not rest:
        return "the file is empty"
    if rest.startswith(("//", "/*", "#")):
        return "it cannot hold comments"
    # Before 3.13, Python points at the bracket and not at the comma.
    if trailing := re.match(r"[^,]?,\s*([}\]])", before[-1:] + rest):
        return f"remove the comma before the closing `{trailing[1]}`"
    return problem.msg


def write_atomically(path: Path, data: bytes, *, private: bool = False) -> None:
    """Replace `path` in one step. Private data is for its owner alone, and survives a power cut."""
    temporary = path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    mode = 0o600 if private else 0o666
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with open(temporary, "xb", opener=lambda name, how: os.open(name, how, mode)) as file:
                file.write(data)
                if private:
                    file.flush()
                    os.fsync(file.fileno())
            temporary.replace(path)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as problem:
        raise ProjectError(f"cannot write {shown(path)}: {problem.strerror}") from None


def replace_text(path: Path, text: str) -> None:
    """Give a user's file new text. It keeps its permissions, its line ends and any link to it."""
    target = path.resolve()
    is_from_windows = b"\r\n" in target.read_bytes()
    mode = target.stat().st_mode
    write_atomically(target, (text.replace("\n", "\r\n") if is_from_windows else text).encode())
    target.chmod(mode)
