"""Errors that are best told as "expected this, found that"."""

import unicodedata

from agencyc.diagnostics import did_you_mean

from .context import ErrorContext, Mistake, Replacement
from .skipping import skip
from .tokens import CLOSERS, QUOTES, Token

_STATEMENT_KEYWORDS = (
    "const", "def", "effect", "export", "finalize", "goto", "handle", "import", "interrupt", "let",
    "node", "parallel", "raise", "return", "static", "subthread", "thread", "type",
)  # fmt: skip
_RESERVED = {
    "await", "break", "const", "continue", "def", "else", "export", "false", "for", "goto", "if",
    "import", "let", "new", "null", "return", "true", "try", "typeof", "undefined", "while",
}  # fmt: skip
_KEYWORDS = ("from", "in", "with")
_PUNCTUATION = ("{", "=", ":", "=>", "(", ",", ")", "]", ">", "}")


def missing_token(context: ErrorContext) -> Mistake | None:
    """A bracket or separator whose insertion lets the parser finish the line."""
    culprit, previous = context.culprit, context.culprit.previous
    if previous is None:
        return None
    reach = {
        each: context.reach(previous.end, each, context.end) or 0 for each in _candidates(context)
    }
    best = max(reach, key=reach.__getitem__, default=None)
    if best is None or reach[best] < min(context.end, context.line_end(culprit.start)):
        return None
    opener = culprit.parent
    note = None
    if opener and best == CLOSERS[opener.text] and opener.line_start != previous.line_start:
        note = (opener, "opened here")
    repair = Replacement(previous.end, previous.end, best)
    if culprit.leads:
        return Mistake(previous.end, previous.end, f"expected `{best}`", repair, note=note)
    message = f"expected `{best}` before {_describe(culprit)}"
    return Mistake(culprit.start, culprit.end, message, repair, note=note)


def _candidates(context: ErrorContext) -> list[str]:
    brackets = [pair[1] for pair in ("()", "[]", "{}") if context.surplus(*pair) > 0]
    opener = context.culprit.parent
    # After a complete expression, `=` and `:` would make nonsense that happens to parse.
    separators = "," if context.accepts("+=") else ":," if opener and opener.text == "(" else "=:,"
    return [each for each in (*brackets, *separators) if context.accepts(each)]


def stray_closer(context: ErrorContext) -> Mistake | None:
    token = context.culprit
    opener = {")": "(", "]": "[", "}": "{"}.get(token.text)
    if token.kind != "close" or opener is None or context.surplus(opener, token.text) >= 0:
        return None
    parent = token.parent
    if parent and parent.text == opener:
        return None
    if parent and parent.text in "([":
        closer = CLOSERS[parent.text]
        message = f"expected `{closer}`, found `{token.text}`"
        repair = Replacement(token.start, token.end, closer)
        return Mistake(token.start, token.end, message, repair, note=(parent, "opened here"))
    message = f"this `{token.text}` has no `{opener}` to close"
    return Mistake(token.start, token.end, message, Replacement(token.start, token.end, " "))


def unexpected_token(context: ErrorContext) -> Mistake:
    culprit, previous = context.culprit, context.culprit.previous
    expected = _expectation(context)
    if previous and _line_was_cut_short(context, previous):
        message = f"expected {expected} after {_describe(previous)}"
        return Mistake(previous.end, previous.end, message, skip(context, previous))
    message = f"expected {expected}, found {_describe(culprit)}"
    return Mistake(culprit.start, culprit.end, message, skip(context, culprit), _hint(context))


def _line_was_cut_short(context: ErrorContext, previous: Token) -> bool:
    """Whether the fault is at the end of the line before the culprit's."""
    culprit = context.culprit
    may_start_statement = context.between_statements or previous.text in ("{", ",", ";")
    return culprit.kind == "end" or (culprit.leads and not may_start_statement)


def _expectation(context: ErrorContext) -> str:
    if context.accepts("+="):
        return _after_expression(context)
    if context.between_statements:
        return "a statement"
    if context.accepts("keyof"):
        return "a type"
    if context.accepts("\\"):
        return "an expression"
    if context.accepts("name", "identifier"):
        return "a name"
    if context.accepts(";") and not context.accepts(","):
        return "the end of the statement"
    choices = ["a string"] if context.accepts('"') else []
    symbols = [*_KEYWORDS, *_PUNCTUATION]
    if context.accepts("|"):  # a type has been read, and need not go on
        symbols.remove("(")
    choices += [f"`{each}`" for each in symbols if context.accepts(each)]
    *others, last = choices or ["something else"]
    return f"{', '.join(others)} or {last}" if others else last


def _after_expression(context: ErrorContext) -> str:
    for word in ("then", "else", "=>"):
        if context.accepts(word):
            return f"`{word}`"
    parent = context.culprit.parent
    if parent is None or context.accepts(";"):
        return "the end of the statement"
    closer = f"`{CLOSERS[parent.text]}`"
    return f"`,` or {closer}" if context.accepts(",") else closer


def _describe(token: Token) -> str:
    if token.kind == "end":
        return "the end of the file"
    if token.text in QUOTES or token.kind == "text":
        return "a string"
    if len(token.text) == 1 and not (token.text.isascii() and token.text.isprintable()):
        name = unicodedata.name(token.text, "").lower()
        return f"the character U+{ord(token.text):04X}" + (f" ({name})" if name else "")
    return f"`{token.text[:40]}`"


def _hint(context: ErrorContext) -> str | None:
    culprit = context.culprit
    if culprit.text in _RESERVED and not culprit.leads and context.accepts("name", "identifier"):
        return f"`{culprit.text}` is a keyword, and cannot be used as a name"
    if culprit.previous is culprit.leader and culprit.leader.text not in _STATEMENT_KEYWORDS:
        return did_you_mean(culprit.leader.text, _STATEMENT_KEYWORDS)
    return None
