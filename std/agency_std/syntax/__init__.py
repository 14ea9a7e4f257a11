"""Coloring code, and showing how two texts differ."""

import sys
from typing import Literal, NotRequired, TypeAlias, TypedDict

from agency_runtime.core import library, observe
from agency_runtime.values import AgencyError, freeze, to_integer
from agency_std._disk import on_disk

from . import diffs
from .highlighting import THEMES, ThemeName, check_theme, colored, detect

__all__ = [
    "ColorScheme",
    "HighlightMode",
    "Style",
    "ThemeName",
    "TokenStyle",
    "detect_language",
    "diff",
    "highlight",
    "patch",
]

HighlightMode: TypeAlias = Literal["shell", "web"]
Style: TypeAlias = Literal["bold", "italic", "underline", "dim"]


class TokenStyle(TypedDict):
    color: str
    styles: NotRequired[list[Style]]


ColorScheme: TypeAlias = dict[str, TokenStyle]

COLOR_SCHEMES = freeze(list(THEMES))
CONSTANTS = {"colorSchemes": "COLOR_SCHEMES"}


@library(idempotent=True)
async def detect_language(code: str) -> str:
    """Guess the language of some code, such as "python" or "json", or else give "plaintext"."""
    return detect(code)


@library(idempotent=True)
async def highlight(
    code: str,
    language: str = "plaintext",
    mode: HighlightMode = "shell",
    theme: ThemeName = "vscode-dark",
) -> str:
    """Color some code.

    @param language - Such as "python", or "auto" to guess. One that is not known is plain text.
    @param mode - "shell" for a terminal's escapes, or "web" for HTML to put inside a `pre`
    """
    check_theme(theme)
    if mode not in ("shell", "web"):
        raise AgencyError(f"Unknown mode '{mode}': use shell or web")

    def work() -> str:
        return colored(code, language or "plaintext", theme, for_web=mode == "web")

    # As an effect, so that other runs go on meanwhile, and a newer Pygments changes no replay.
    return await on_disk("highlight", [code, language, mode, theme], work, reads=True)


@library(idempotent=True)
async def diff(
    old_text: str,
    new_text: str,
    context: float = -1,
    line_numbers: bool = False,
    color: Literal["auto"] | bool = "auto",
    old_label: str = "",
    new_label: str = "",
    ignore_whitespace: bool = False,
    hunk_headers: bool = False,
    summary: bool = False,
    language: str = "",
    theme: ThemeName = "vscode-dark",
) -> str:
    """Show two texts' lines for a person to read, with `-` and `+` before those that differ.

    @param context - How many unchanged lines to keep around a change; -1 for all
    @param lineNumbers - Whether to number the lines
    @param color - Whether to use a terminal's colors; "auto" if the output is a terminal
    @param oldLabel - A name for the old text, shown after `---`
    @param newLabel - A name for the new text, shown after `+++`
    @param ignoreWhitespace - Whether lines that differ only in spaces count as the same
    @param hunkHeaders - Whether to put `@@ -l,c +l,c @@` before each group of changes
    @param summary - Whether to start with the counts of insertions and deletions
    @param language - With color, the language to highlight the lines in, or "auto"
    """
    check_theme(theme)
    is_colored = observe("isTerminal", None, sys.stdout.isatty) if color == "auto" else color

    def work() -> str:
        old, new = (text.split("\n") if text else [] for text in (old_text, new_text))
        lines = diffs.compare(old, new, ignore_whitespace)
        rows = [_summary(lines)] if summary else []
        rows += (
            f"{mark} {name}" for mark, name in (("---", old_label), ("+++", new_label)) if name
        )
        if is_colored and language:
            known = detect(new_text or old_text) if language == "auto" else language
            # Pygments would take a lone carriage return for the end of a line.
            old, new = (
                colored(t.replace("\r", ""), known, theme).split("\n") for t in (old_text, new_text)
            )
        width = len(str(max(len(old), len(new))))
        for hunk in diffs.hunks(lines, to_integer(context)):
            rows += [diffs.header(hunk)] if hunk_headers else []
            if not is_colored:
                texts = [f"{line.sign} {line.text}" for line in hunk]
            else:
                texts = diffs.on_backgrounds(hunk, old, new) if language else diffs.in_color(hunk)
            for line, text in zip(hunk, texts, strict=True):
                number = (line.old if line.sign == "-" else line.new) + 1
                rows.append(f"{number:>{width}} {text}" if line_numbers else text)
        return "\n".join(rows)

    return await on_disk("diff", [old_text, new_text], work, reads=True)


@library(idempotent=True)
async def patch(
    old_text: str,
    new_text: str,
    filename: str,
    context: float = 3,
    ignore_whitespace: bool = False,
    new_filename: str = "",
) -> str:
    """Make a unified diff for `applyPatch`. An empty text stands for a file that does not exist.

    Context that passes a file's final newline ends with an empty line, which `git apply` refuses.

    @param filename - The file's path, for the headers
    @param context - How many unchanged lines to keep around a change
    @param ignoreWhitespace - Whether lines that differ only in spaces count as the same
    @param newFilename - The path that the file has afterwards, if that is another
    """
    paths, around = (filename, new_filename or filename), to_integer(context)

    def work() -> str:
        return diffs.unified(old_text, new_text, paths, around, ignore_whitespace)

    return await on_disk("diff", [old_text, new_text, *paths, around], work, reads=True)


def _summary(lines: list[diffs.DiffLine]) -> str:
    def count(sign: str, noun: str) -> str:
        number = sum(line.sign == sign for line in lines)
        return f"{number} {noun}{'' if number == 1 else 's'}"

    return f"{count('+', 'insertion')}, {count('-', 'deletion')}"
