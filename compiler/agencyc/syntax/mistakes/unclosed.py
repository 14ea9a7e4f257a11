"""Strings, comments and brackets that never end, which the parser notices far from the cause."""

from .context import ErrorContext, Mistake, Replacement
from .skipping import statement_start
from .tokens import Token


def unclosed_comment(context: ErrorContext) -> Mistake | None:
    token = context.culprit
    if token.kind != "open_comment" or "*/" in context.text[token.start + 2 :]:
        return None
    message = "this comment is never closed: expected `*/`"
    return Mistake(
        token.start, token.start + 2, message, Replacement(context.start, len(context.text))
    )


def unclosed_string(context: ErrorContext) -> Mistake | None:
    quote = _runaway_quote(context)
    if quote is None:
        return None
    opener, what, closer = quote, "string", quote.text
    if quote.parent and quote.parent.text == "${" and quote.parent.parent:
        opener, what, closer = quote.parent, "`${`", "}"
        quote = quote.parent.parent
    message = f"this {what} is never closed: expected `{closer}`"
    if closer == "`":
        message = "this string is never closed: expected a backtick"
    repair = Replacement(quote.start, context.line_end(opener.start), '""')
    if quote.text in ('"""', "`"):
        repair = Replacement(context.start, len(context.text))
    return Mistake(opener.start, opener.end, message, repair)


def _runaway_quote(context: ErrorContext) -> Token | None:
    """The quote that went unclosed, after which every string is read inside out."""
    culprit = context.culprit
    found = culprit.parent if culprit.in_string and culprit.kind == "end" else None
    suspect = found or culprit
    while suspect.leader.in_string and (quote := suspect.leader.parent) and quote.text in "\"'":
        found = suspect = quote
    return found


def unclosed_literal(context: ErrorContext) -> Mistake | None:
    opener = context.culprit.parent
    if not (opener and opener.text == "[|") or context.surplus("[|", "|]") <= 0:
        return None
    if context.culprit.kind not in ("end", "close"):
        return None
    message = "this code literal is never closed: expected `|]`"
    end = (context.culprit.previous or opener).end
    return Mistake(opener.start, opener.end, message, Replacement(end, end, "|]"))


def unclosed_condition(context: ErrorContext) -> Mistake | None:
    """In `if (ready(x) {`, the body reads as a block passed to `ready`."""
    opener = context.culprit.parent
    if not (opener and opener.text == "(" and opener.closer is None and opener.previous):
        return None
    line = context.code_on_line(opener)
    if opener.previous.text not in ("if", "while", "for", "match") or not line.endswith("{"):
        return None
    brace = opener.line_start + len(line) - 1
    if brace >= context.culprit.start:
        return None
    return Mistake(brace, brace + 1, "expected `)` before `{`", Replacement(brace, brace, ")"))


def unclosed_brace(context: ErrorContext) -> Mistake | None:
    """A missing `}`, placed by where the indentation falls back."""
    if context.surplus("{", "}") <= 0:
        return None
    indents: dict[Token, int] = {}
    for token in context.tokens:
        brace = token.parent
        if token.leads and brace and brace.text == "{" and token.previous:
            if brace not in indents:
                indents[brace] = statement_start(brace).indent
            closes = token.kind == "close"
            if token.kind == "end" or token.indent + closes <= indents[brace]:
                return _missing_brace(brace, token.previous)
        if token is context.culprit:
            break
    return None


def _missing_brace(brace: Token, last: Token) -> Mistake:
    message = "this `{` is never closed: expected `}`"
    note = None if last is brace else (last, "its `}` probably belongs after this")
    return Mistake(brace.start, brace.end, message, Replacement(last.end, last.end, "}"), note=note)
