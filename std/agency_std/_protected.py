"""Files that hold keys, history or the state of runs, which no built-in policy gives away.

What looks at the disk blocks.
"""

import os
import re
from pathlib import Path

_NAME = re.compile(
    r"\.git|\.env.*|agency\.local\.json|(.*\.)?checkpoint\.json|runs\.db.*",
    re.IGNORECASE | re.DOTALL,
)
_BESIDE_A_DATABASE = re.compile(r"-(wal|shm|journal)$")
# A checkpoint and a run store may have any name. Any SQLite database is taken for a store.
_START = re.compile(rb'SQLite format 3\0|\s*\{\s*"format":\s*"agency-checkpoint"')


def has_protected_name(path: str) -> bool:
    return _NAME.fullmatch(Path(path).name) is not None


def is_protected(path: str) -> bool:
    """Tell by its name, or else by how the file starts."""
    if has_protected_name(path):
        return True
    file = Path(_BESIDE_A_DATABASE.sub("", path))
    try:
        if not file.is_file():
            return False
        with file.open("rb") as opened:
            return _START.match(opened.read(64)) is not None
    except OSError:
        return False


def holds_protected(path: str) -> bool:
    """Tell whether a path is protected, or anything beneath it."""
    beneath = () if Path(path).is_symlink() else os.walk(path)
    return is_protected(path) or any(
        is_protected(f"{folder}/{name}")
        for folder, folders, files in beneath
        for name in (*folders, *files)
    )
