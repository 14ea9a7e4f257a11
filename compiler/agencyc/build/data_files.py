"""The files that a helper reads from beside itself, which a build must therefore hold too.

Only those that the helper's text names come along, and none that may be secret or in use.
"""

import glob
import posixpath
import re
from collections.abc import Iterable
from pathlib import Path

from agencyc.files import MAX_FILE_MEGABYTES, find_files

from .sources import SourceTree

_FINDS_OWN_FOLDER = re.compile(
    r"__file__|importlib[._]resources|importlib import .*resources|pkgutil"
)

_CODE = (".py", ".pyc", ".agency")
_PRIVATE = re.compile(
    r"(^|/)\.(?!\./)"
    r"|(^|[\W_])(secrets?|credentials?|passwords?|tokens?|keys?|apikeys?|env|service.account)([\W_]|$)"
    r"|\.(db|sqlite3?|duckdb|mdb|rdb)(-\w+|\.\w+)?$|\.(pem|p12|pfx|jks|log)$"
    r"|(^|/)(id_(rsa|ecdsa|ed25519)|agency(\.local)?\.json)$|\.checkpoint\.json$",
    re.IGNORECASE,
)
_PRIVATE_CONTENTS = re.compile(
    rb"\ASQLite format 3|PRIVATE KEY|://[^\s/:@]{1,99}:[^\s/@]{1,99}@"
    rb"""|(api.?key|secret|password|token)["']? ?[:=] ?["']?[\w+/-]{8}""",
    re.IGNORECASE,
)


def patterns_named(path: str, text: str) -> list[str]:
    """Globs, from the source root, for whatever the strings of the helper at `path` may name.

    A helper that looks for its folder has at least one: its own path.
    """
    if not _FINDS_OWN_FOLDER.search(text):
        return []
    from .path_literals import paths_in

    names = set(paths_in(text))
    folders = [posixpath.dirname(path)]
    while re.search(r"\.parent\.parent|parents\[|dirname\(.*dirname\(", text) and folders[-1]:
        folders.append(posixpath.dirname(folders[-1]))
    found = (posixpath.join(glob.escape(folder), name) for folder in folders for name in names)
    return sorted({glob.escape(path), *map(posixpath.normpath, found)})


def files_matching(patterns: Iterable[str], tree: SourceTree, out: Path) -> dict[str, bool]:
    """The data files that `patterns` name, each with whether it may be copied."""
    found, out = {}, out.resolve()
    for pattern in patterns:
        if pattern.startswith("..") or not pattern.strip("."):
            continue
        top = pattern.partition("/")[0] if pattern.startswith("pkg::") else ""
        folder, rest = tree.locate(top), pattern.removeprefix(top).lstrip("/")
        for match in glob.iglob(rest, root_dir=folder, recursive=True):  # noqa: PTH207
            named = folder / match
            # Only a folder that is named in full comes along, and never an environment.
            is_whole = "*" not in rest and not Path(named, "pyvenv.cfg").exists()
            for file in find_files(named, "") if named.is_dir() and is_whole else [named]:
                if (
                    file.is_file()
                    and file.suffix not in _CODE
                    and out not in file.resolve().parents
                ):
                    path = posixpath.join(top, file.relative_to(folder).as_posix())
                    found[path] = _may_be_copied(path, file, folder)
    return dict(sorted(found.items()))


def _may_be_copied(path: str, file: Path, folder: Path) -> bool:
    real = file.resolve()
    if not real.is_relative_to(folder.resolve()) or file.stat().st_size > MAX_FILE_MEGABYTES << 20:
        return False
    if _PRIVATE.search(path) or _PRIVATE.search(real.name):
        return False
    with file.open("rb") as stream:
        return not _PRIVATE_CONTENTS.search(stream.read(1 << 16))
