"""What git prints, as data. Fields are separated by NULs, so any file name survives."""

import re
from collections.abc import Iterator
from typing import Any, Literal, NotRequired, TypeAlias, TypedDict

from agency_std._protected import has_protected_name

ChangeCode: TypeAlias = Literal[".", "M", "A", "D", "R", "C", "U", "T", "?", "!"]


class FileStatus(TypedDict):
    """How a file differs in the index and in the work tree. "." is unchanged, "?" untracked."""

    path: str
    index: ChangeCode
    worktree: ChangeCode
    renamedFrom: NotRequired[str]


class GitStatus(TypedDict):
    branch: str
    upstream: str
    ahead: float
    behind: float
    entries: list[FileStatus]


class GitCommit(TypedDict):
    sha: str
    author: str
    email: str
    date: str
    subject: str
    body: str


class GitLog(TypedDict):
    commits: list[GitCommit]


class FileDiff(TypedDict):
    """A binary file has no counts."""

    path: str
    status: ChangeCode
    additions: NotRequired[float]
    deletions: NotRequired[float]


class GitDiff(TypedDict):
    files: list[FileDiff]
    patch: str


class GitBranch(TypedDict):
    name: str
    current: bool
    upstream: str
    sha: str


class BlameLine(TypedDict):
    sha: str
    author: str
    line: float
    content: str


class GitRemote(TypedDict):
    name: str
    url: str
    direction: Literal["fetch", "push"]


class GitStash(TypedDict):
    ref: str
    description: str


DIFF_OPTIONS = (
    *("-z", "--raw", "--numstat", "--patch", "--find-renames", "--no-color", "--no-ext-diff"),
    *("--no-textconv", "--submodule=short", "--src-prefix=a/", "--dst-prefix=b/"),
)

_FIELDS_BEFORE_PATH = {"1": 8, "2": 9, "u": 10}
_COUNTS = re.compile(r"(\d+|-)\t(\d+|-)\t(.*)", re.DOTALL)


def rows(text: str, *fields: str) -> list[Any]:
    """Objects from output in which each field ends with a NUL."""
    values = iter(text.split("\0"))
    return [dict(zip(fields, row, strict=True)) for row in zip(*[values] * len(fields))]  # noqa: B905


def status(text: str) -> GitStatus:
    """From `status --porcelain=v2 --branch -z`."""
    headers: dict[str, str] = {}
    entries: list[Any] = []
    records = iter(text.split("\0")[:-1])
    for record in records:
        kind = record[0]
        if kind == "#":
            key, _, value = record[2:].partition(" ")
            headers[key] = value
        elif kind in "?!":
            entries.append({"path": record[2:], "index": kind, "worktree": kind})
        else:
            path = record.split(" ", _FIELDS_BEFORE_PATH[kind])[-1]
            entries.append({"path": path, "index": record[2], "worktree": record[3]})
            if kind == "2":
                entries[-1]["renamedFrom"] = next(records)
    ahead, behind = (abs(int(count)) for count in headers.get("branch.ab", "0 0").split())
    return {
        "branch": headers["branch.head"],
        "upstream": headers.get("branch.upstream", ""),
        "ahead": ahead,
        "behind": behind,
        "entries": entries,
    }


def diff(text: str, named: str = "") -> GitDiff:
    """From `DIFF_OPTIONS`. The patch has a protected file's lines only if it was `named`."""
    summary, _, patch = text.partition("\0\0")
    files: dict[str, Any] = {}
    records = iter(summary.split("\0"))
    for record in records:
        if record.startswith(":"):
            code = record.rpartition(" ")[2][0]
            path = _last_path(records, is_pair=code in "RC")
            files.setdefault(path, {"path": path, "status": code})
        elif counts := _COUNTS.fullmatch(record):
            path = counts[3] or _last_path(records, is_pair=True)
            file = files.setdefault(path, {"path": path, "status": "M"})
            if counts[1] != "-":
                file.update(additions=int(counts[1]), deletions=int(counts[2]))
    if not has_protected_name(named):
        patch = "".join(map(_unless_protected, re.split(r"(?m)^(?=diff --git )", patch)))
    return {"files": list(files.values()), "patch": patch}


def _last_path(records: Iterator[str], *, is_pair: bool) -> str:
    first = next(records)
    return next(records) if is_pair else first


def _unless_protected(section: str) -> str:
    header = section.partition("\n")[0]
    if any(has_protected_name(word.strip('"')) for word in header.split(" ")[2:]):
        return f"{header}\n[Withheld, since it may hold keys: give gitDiff its path to see it]\n"
    return section


def blame(text: str) -> list[BlameLine]:
    """From `blame --porcelain`, which describes a commit only before its first line."""
    authors: dict[str, str] = {}
    lines: list[BlameLine] = []
    header: list[str] = []
    for line in text.split("\n"):
        if line.startswith("\t"):
            sha, number, header = header[0], int(header[2]), []
            lines.append({"sha": sha, "author": authors[sha], "line": number, "content": line[1:]})
        elif not header:
            header = line.split(" ")
        elif line.startswith("author "):
            authors[header[0]] = line.removeprefix("author ")
    return lines


def remotes(text: str) -> list[Any]:
    """From `remote -v`, less any credentials in an address."""
    return [
        {"name": name, "url": re.sub(r"^(https?://)[^/]*@", r"\1", url), "direction": direction}
        for name, url, direction in re.findall(r"(?m)^(\S+)\t(.*) \((fetch|push)\)", text)
    ]
