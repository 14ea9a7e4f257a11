"""Telling a language, and coloring its code with Pygments."""

import json
import re
from contextlib import suppress
from functools import cache
from typing import Any, Literal, TypeAlias, get_args

from agency_runtime.values import AgencyError

ThemeName: TypeAlias = Literal[
    "vscode-dark", "github-dark", "monokai", "dracula", "nord", "github", "a11y-dark", "a11y-light"
]
THEMES = get_args(ThemeName)

# For the themes that Pygments lacks.
_TOKENS = ("Keyword", "Literal.String", "Literal.Number", "Comment", "Name.Function", "Name.Class")
_PALETTES = {
    "vscode-dark": "569CD6 CE9178 B5CEA8 6A9955 DCDCAA 4EC9B0",
    "github": "D73A49 032F62 005CC5 6A737D 6F42C1 E36209",
    "a11y-dark": "DCC6E0 ABE338 F5AB35 D4D0AB 00E0E0 FFD700",
    "a11y-light": "7928A1 008000 AA5D00 696969 007FAA D91E18",
}

# Pygments' own guess takes most short programs for something obscure.
_SIGNS = {
    "python": r"^ *(async )?def \w+\(.*:$|^from [\w.]+ import|^import [\w.]+$|^class \w.*:$"
    r"|\bself\.|^ *elif |^ *print\(.*\)$|\A#!.*python",
    "javascript": r"\b(const|let|var) \w+ =|\bfunction\b ?\w*\(|=> |console\.log|\brequire\("
    r"|^import .* from [\"']|===",
    "typescript": r"\binterface \w+ \{|\w: (string|number|boolean|void|any)\b"
    r"|\): \w+(<.*>)? \{|^(export )?type \w+ =",
    "agency": r"^(export )?(node|def) \w+\(.*\{$|from \"std::|\bllm\(",
    "go": r"^package \w+$|^func |:= |\bfmt\.",
    "rust": r"\bfn \w+[(<]|\blet mut |\w+!\(|^use \w+::|^impl\b",
    "java": r"\bpublic (static |final )*(class|void) |System\.out\.|^import java",
    "c": r"^#include <\w+\.h>|\bprintf\(|\bint main\(",
    "cpp": r"^#include <\w+>|\bstd::\w+|\bcout\b",
    "ruby": r"^ *end$|\bputs |^require ['\"]|\bdo \|\w+\|",
    "bash": r"\A#!.*sh\b|^ *(echo|sudo|cd|export|git|npm|pip) |^ *(fi|done|esac)$|; then$",
    "sql": r"(?i:^ *(select .* from|insert into|create table|update \w+ set|delete from)\b)"
    r"|\bWHERE\b",
    "xml": r"</\w+>|\A<[?!]\w+",
    "css": r"^[.#]?[\w-]+ ?\{|^ +[a-z-]+: [^;]+;$",
    "yaml": r"^[\w-]+:( [^{};]+)?$|^ +- \w+",
    "markdown": r"^#{1,3} \w.*\n\n|^```|\]\(https?:",
    "diff": r"^@@ -\d+|^(---|\+\+\+) [ab]/",
}
_SAMPLED_LINES, _SAMPLED_COLUMNS = 200, 200


def detect(code: str) -> str:
    if code.lstrip()[:1] in ("{", "["):
        with suppress(ValueError, RecursionError):
            json.loads(code)
            return "json"
    lines = code.split("\n", _SAMPLED_LINES)[:_SAMPLED_LINES]
    sample = "\n".join(line[:_SAMPLED_COLUMNS].rstrip() for line in lines)
    scores = {name: len(re.findall(signs, sample, re.MULTILINE)) for name, signs in _SIGNS.items()}
    # Each of these is also the one after it.
    for dialect, base in (("typescript", "javascript"), ("agency", "typescript"), ("cpp", "c")):
        scores[dialect] += scores[dialect] and scores[base]
    best = max(scores, key=scores.__getitem__)
    return best if scores[best] else "plaintext"


def check_theme(theme: str) -> None:
    if theme not in THEMES:
        raise AgencyError(f"Unknown theme '{theme}': use one of {', '.join(THEMES)}")


def colored(code: str, language: str, theme: str, *, for_web: bool = False) -> str:
    """A language that Pygments does not know is plain text."""
    from pygments import highlight
    from pygments.lexers import TextLexer, get_lexer_by_name
    from pygments.util import ClassNotFound

    name = detect(code) if language == "auto" else language.strip().partition(" ")[0]
    exact = {"stripnl": False, "ensurenl": False}
    try:
        lexer = get_lexer_by_name("typescript" if name == "agency" else name, **exact)
    except ClassNotFound:
        lexer = TextLexer(**exact)
    if isinstance(lexer, TextLexer) and not for_web:
        return code
    text: str = highlight(code, lexer, _formatter(theme, for_web))
    return text if code.endswith("\n") else text.removesuffix("\n")


def _formatter(theme: str, for_web: bool) -> Any:
    from pygments.formatters import HtmlFormatter, TerminalTrueColorFormatter

    if for_web:
        return HtmlFormatter(style=_style(theme), noclasses=True, nowrap=True)
    return TerminalTrueColorFormatter(style=_style(theme))


@cache
def _style(theme: str) -> Any:
    from pygments.style import Style
    from pygments.token import string_to_tokentype

    if theme not in _PALETTES:
        return theme
    colors = zip(_TOKENS, _PALETTES[theme].split(), strict=True)
    styles = {string_to_tokentype(token): f"#{color}" for token, color in colors}
    return type("Theme", (Style,), {"styles": styles})
