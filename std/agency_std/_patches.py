"""Reading a unified diff, and applying it to text."""

import io
from dataclasses import dataclass
from typing import TYPE_CHECKING

from agency_runtime.values import AgencyError

if TYPE_CHECKING:
    from unidiff.patch import Hunk, PatchedFile

_NO_FILE = "/dev/null"


@dataclass(frozen=True)
class FilePatch:
    """The changes to one file."""

    path: str
    creates: bool
    deletes: bool
    hunks: list["Hunk"]

    def apply(self, text: str) -> str:
        """Give the changed text. Throws if a hunk does not fit at the line that it names."""
        lines, changed, done = list(io.StringIO(text, newline="\n")), [], 0
        for hunk in self.hunks:
            before, after = _sides(hunk)
            start = hunk.source_start - bool(before)
            # `patch` in std::syntax counts what follows the last newline as a line.
            if start + len(before) == len(lines) + 1 and before[-1:] == after[-1:] == ["\n"]:
                before, after = before[:-1], after[:-1]
            if not done <= start <= len(lines) or _bare(
                lines[start : start + len(before)]
            ) != _bare(before):
                raise AgencyError(f"The patch does not match {self.path} at line {start + 1}")
            changed += lines[done:start] + after
            done = start + len(before)
        return "".join(changed + lines[done:])


def read_patch(patch: str) -> list[FilePatch]:
    """Split a diff by file. Throws if it is malformed or changes nothing."""
    from unidiff.errors import UnidiffParseError
    from unidiff.patch import PatchSet

    try:
        files = PatchSet(patch if patch.endswith("\n") else patch + "\n")
    except UnidiffParseError as error:
        raise AgencyError(f"Malformed patch: {str(error).strip()}") from None
    if not files or not all(files):
        raise AgencyError("Malformed patch: each file needs a --- line, a +++ line and an @@ hunk")
    return [_file_patch(file) for file in files]


def _file_patch(file: "PatchedFile") -> FilePatch:
    if file.is_rename and file.patch_info and "rename from" in str(file.patch_info):
        raise AgencyError("A patch cannot rename a file: use move")
    creates, deletes = file.source_file == _NO_FILE, file.target_file == _NO_FILE
    path = file.source_file.removeprefix("a/") if deletes else file.target_file.removeprefix("b/")
    return FilePatch(path, creates, deletes, list(file))


def _sides(hunk: "Hunk") -> tuple[list[str], list[str]]:
    """Give the lines that a hunk expects, and those that it leaves."""
    before: list[str] = []
    after: list[str] = []
    sides: list[list[str]] = []
    for line in hunk:
        if line.line_type == "\\":  # The line before it has no newline.
            for side in sides:
                side[-1] = side[-1].removesuffix("\n")
            continue
        sides = {" ": [before, after], "-": [before], "+": [after]}.get(line.line_type, [])
        for side in sides:
            side.append(line.value)
    return before, after


def _bare(lines: list[str]) -> list[str]:
    return [line.removesuffix("\n") for line in lines]
