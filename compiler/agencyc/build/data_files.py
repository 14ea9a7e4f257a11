"""The files that a helper reads from beside itself, which a build must therefore hold too.

Only those that the helper's text names come along, and none that may be secret or in use.
"""

import ast
import glob
import posixpath
import re
import warnings
from collections.abc import Iterable, Iterator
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

_TAKING_PATHS = ("Path", "get_data", "glob", "join", "joinpath", "open", "rglob", "with_name")
_TEXT_FILES = ("*.txt", "*.md", "*.html", "*.j2", "*.jinja", "*.jinja2", "*.sql")
_PLAIN = re.compile(r"[\w ./*-]{1,200}")


def patterns_named(path: str, text: str) -> list[str]:
    """Globs, from the source root, for whatever the strings of the helper at `path` may name.

    A helper that looks for its folder has at least one: its own path.
    """
    if not _FINDS_OWN_FOLDER.search(text):
        return []

    names = set(_paths_in(text))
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


def _paths_in(text: str) -> Iterator[str]:
    """Each string with an extension, and any other that is joined to a path."""
    with warnings.catch_warnings(action="ignore"):
        nodes = list(ast.walk(ast.parse(text)))
    joined = {part for node in nodes for part in _joined_by(node)}
    for node in nodes:
        name = _glob_for(node).strip("/")
        has_extension = re.search(r"[\w*]\.\w+$", name)
        # A pattern such as `*_*` would bring files that have nothing to do with the helper.
        is_exact = node in joined and re.match(r"[^*]*\w[^*]*(/|$)", name)
        if _PLAIN.fullmatch(name) and (has_extension or is_exact):
            yield name
    if any(map(_joins_unknown_name, nodes)):
        yield from _TEXT_FILES


def _glob_for(node: ast.AST) -> str:
    match node:
        case ast.JoinedStr(parts):
            return "".join(str(p.value) if isinstance(p, ast.Constant) else "*" for p in parts)
        case ast.BinOp(left, ast.Add(), ast.Constant(str(ending))):
            return (_glob_for(left) or "*") + ending
        case ast.Constant(str(value)):
            return re.sub(r"\{\w*\}|%s", "*", value)
    return ""


def _joined_by(node: ast.AST) -> list[ast.expr]:
    match node:
        case ast.BinOp(_, ast.Div(), right):
            return [right]
        case ast.Call(ast.Attribute(attr=name) | ast.Name(name), given) if name in _TAKING_PATHS:
            return given
    return []


def _joins_unknown_name(node: ast.AST) -> bool:
    """As in `HERE / name`, and unlike `HERE / "prompts" / name`."""
    match _joined_by(node):
        case [*_, ast.Name(name)] if name != "__file__":
            return not any(map(_glob_for, ast.walk(node)))
    return False
