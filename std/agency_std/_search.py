"""Walking a directory and searching its files. All of it blocks."""

import os
import re
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agency_runtime.calls import which_match
from agency_runtime.values import AgencyError, Regex

from ._disk import MAX_FILE_BYTES
from ._globs import LimitedPattern, matcher
from ._protected import is_protected

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

HEAVY_DIRECTORIES = frozenset({"node_modules", ".git", "dist", "build", ".next", ".cache"})
MAX_LINE_CHARACTERS = 2000

_LINES_AT_ONCE = 1000
_OTHER_FLAGS = {"w": "wholeWord", "l": "filesOnly", "v": "invert"}

Rules = tuple[tuple[str, "GitIgnoreSpec"], ...]
"""The `.gitignore` files that apply, outermost first, each with its directory's prefix."""


def children(directory: Path | str) -> list[os.DirEntry[str]]:
    """Give what a directory holds, by name, without symbolic links."""
    with os.scandir(directory) as entries:
        return sorted((each for each in entries if not each.is_symlink()), key=lambda e: e.name)


def _is_light(path: str) -> bool:
    return path.rpartition("/")[2] not in HEAVY_DIRECTORIES


@dataclass
class Walk:
    """One search of a directory."""

    root: Path
    check: Callable[[], None]
    """Raises if the search is to stop."""
    gaps: list[str] = field(default_factory=list)
    """What could not be searched, and why."""

    def entries(
        self,
        enters: Callable[[str], bool] = _is_light,
        ignoring: Rules | None = None,
        prefix: str = "",
    ) -> Iterator[tuple[str, os.DirEntry[str]]]:
        """Give everything beneath the root with its relative path. `ignoring=()` obeys git."""
        try:
            entries = children(self.root / prefix)
        except OSError as error:
            if not prefix:
                raise
            self.note(prefix, error)
            return
        if ignoring is not None and any(e.name == ".gitignore" and e.is_file() for e in entries):
            ignoring = (*ignoring, (prefix, _read_gitignore(self.root / prefix / ".gitignore")))
        for entry in entries:
            self.check()
            path, is_directory = prefix + entry.name, entry.is_dir()
            if ignoring and _is_ignored(path + "/" * is_directory, ignoring):
                continue
            yield path, entry
            if is_directory and enters(path):
                yield from self.entries(enters, ignoring, path + "/")

    def note(self, path: str, error: OSError) -> None:
        if not isinstance(error, FileNotFoundError):
            self.gaps.append(f"{path} could not be read ({error.strerror})")

    def glob(self, pattern: str) -> Iterator[str]:
        """Give the paths that match. `**` enters a heavy directory only if the pattern names it."""
        matches = matcher(pattern, dot=True)
        named = set(re.split(r"[/{},|()]", pattern))
        start = re.split(r"[*?\[{(\\]", pattern)[0].rpartition("/")[0] + "/"

        def enters(path: str) -> bool:
            if start.startswith(path + "/"):
                return True
            if start != "/" and not path.startswith(start):
                return False
            if "**" not in pattern:
                return path.count("/") < pattern.count("/")
            return _is_light(path) or path.rpartition("/")[2] in named

        return (path for path, _ in self.entries(enters) if matches(path))


def _read_gitignore(file: Path) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    lines = file.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    spec = GitIgnoreSpec.from_lines(lines, backend="simple")
    rule: Any
    for rule in spec.patterns:
        if rule.regex is not None and rule.pattern.count("*") > 2:
            rule.regex = LimitedPattern(rule.regex.pattern, rule.pattern)
    return spec


def _is_ignored(path: str, rules: Rules) -> bool:
    for prefix, spec in reversed(rules):
        if (ignored := spec.check_file(path.removeprefix(prefix)).include) is not None:
            return ignored
    return False


def grep_regex(pattern: str, flags: str, *, ignore_case: bool, whole_word: bool) -> Regex:
    """Make a search's regex. The letters of grep that are always in force are accepted."""
    for letter in flags:
        if letter in _OTHER_FLAGS:
            raise AgencyError(f"'{letter}' is not a regex flag: set {_OTHER_FLAGS[letter]} instead")
    letters = "".join(set(flags + "i" * ignore_case) - set("rRnEg- "))
    regex = Regex(pattern, letters)
    return Regex(rf"(?<!\w)(?:{pattern})(?!\w)", letters) if whole_word else regex


@dataclass(frozen=True)
class Search:
    regex: Regex
    invert: bool
    files_only: bool
    respect_gitignore: bool

    def run(self, walk: Walk) -> Iterator[Any]:
        """Give the matching lines beneath a directory, or the paths of their files."""
        for path, entry in walk.entries(ignoring=() if self.respect_gitignore else None):
            for number, line in self._lines_wanted(_text_lines(walk, path, entry), walk):
                if self.files_only:
                    yield path
                    break
                cut = " [line cut]" if len(line) > MAX_LINE_CHARACTERS else ""
                yield {"file": path, "line": number, "text": line[:MAX_LINE_CHARACTERS] + cut}

    def _lines_wanted(self, lines: list[bytes], walk: Walk) -> Iterator[tuple[int, str]]:
        for start in range(0, len(lines), _LINES_AT_ONCE):
            walk.check()
            texts = [x.decode(errors="replace") for x in lines[start : start + _LINES_AT_ONCE]]
            for offset, found in enumerate(which_match(self.regex, texts, walk.check)):
                if found != self.invert:
                    yield start + offset + 1, texts[offset]


def _text_lines(walk: Walk, path: str, entry: os.DirEntry[str]) -> list[bytes]:
    """A binary file has none, nor one that holds keys or the state of a run."""
    if not entry.is_file() or is_protected(entry.path):
        return []
    try:
        with Path(entry.path).open("rb") as file:
            if b"\0" in file.peek():
                return []
            if entry.stat().st_size > MAX_FILE_BYTES:
                walk.gaps.append(f"{path} is over {MAX_FILE_BYTES >> 20} MB")
                return []
            content = file.read()
    except OSError as error:
        walk.note(path, error)
        return []
    return [] if b"\0" in content else content.removeprefix(BOM_UTF8).splitlines()
