"""Strings, comments and brackets that never end: explaining them, and closing those at a cursor."""

from typing import Literal, NamedTuple

from agencyc.syntax.concrete import parses

from .context import ErrorContext, Mistake, Replacement, function_around
from .skipping import statement_start
from .tokens import CLOSERS, Token, tokenize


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


class ClosedLine(NamedTuple):
    """`text` has what was open on the cursor's line closed, if that makes its function parse."""

    text: str
    within: Literal["code", "string", "comment"]


def close_line(text: str, offset: int) -> ClosedLine:
    """`offset` is in a word that stands for what is yet to be typed."""
    start, end = function_around(text, offset)
    tokens = tokenize(text, start, end, offset)
    token = next((each for each in tokens if each.start <= offset < each.end), None)
    if token is None or token.kind == "open_comment":
        return ClosedLine(text, "comment")
    last = token
    while last.next and last.next.line_start == token.line_start and last.next.kind != "end":
        if last.next.text == "\n":
            break
        last = last.next
    closers, opener = "", token.parent
    while opener and opener.line_start == token.line_start:
        if opener.closer is None or opener.closer.line_start != token.line_start:
            closers += CLOSERS[opener.text]
        opener = opener.parent
    endings = ("", closers, closers + " {}", closers + " = 0", closers + ' from ""')
    before, after = text[start : last.end], text[last.end : end]
    ending = next((each for each in dict.fromkeys(endings) if parses(before + each + after)), "")
    within: Literal["string", "code"] = "string" if token.kind == "text" else "code"
    return ClosedLine(text[: last.end] + ending + text[last.end :], within)
