"""Edits that take a broken statement out of the way, so that later errors can be found."""

import re

from .context import ErrorContext, Replacement
from .tokens import Token

# A line that starts with one of these belongs to the statement before it.
_CONTINUES = re.compile(r"[-+]|[*/%<>=&|?:]+|\??\.|!=+|else|with|catch|finally|except")
_HEADERS = (
    (re.compile(r"\s*\}\s*(?:else|elif)\b"), "} else if (0) {"),
    (re.compile(r"\s*\}\s*with\b"), "} with (_) {"),
    (re.compile(r"\s*(?:while|for)\b"), "while (0) {"),
    (re.compile(r"\s*(?:if|thread|subthread|guard)\b"), "if (0) {"),
    # A function keeps its name and its place, and takes anything.
    (
        re.compile(r"((?:(?:export|destructive|idempotent|handoff) +)?(?:def|node) +\w+)"),
        r"\1(..._) {",
    ),
    (re.compile(r"(?:\w+ +)*(?:def|node|function|fn|func)\b"), "def _(..._) {"),
)


def skip(context: ErrorContext, token: Token) -> Replacement:
    """Drop the statement around `token`. If only its first line is at fault, keep its body."""
    line = context.code_on_line(token)
    if line.endswith("{") and line.count("{") - line.lstrip(" }").count("}") == 1:
        for pattern, template in _HEADERS:
            if (match := pattern.match(line)) and line.strip() != (
                header := match.expand(template)
            ):
                return Replacement(token.leader.start, token.line_start + len(line), header)
    first = statement_start(token)
    return Replacement(first.start, _statement_end(first, token).end)


def statement_start(token: Token) -> Token:
    """The first token of the statement, field or arm that `token` is in, or that it closes."""
    while True:
        first = token.leader
        parent, previous = first.parent, first.previous
        if parent and (parent.text != "{" or _closes_on_line(parent, first)):
            token = parent
        elif previous and (_CONTINUES.fullmatch(first.text) or _dangles(previous)):
            token = previous
        else:
            return first


def _dangles(token: Token) -> bool:
    """Whether a line cannot end with this token."""
    return token.kind == "symbol" and token.text not in (",", ";", ">", "!", "++", "--")


def _closes_on_line(opener: Token, token: Token) -> bool:
    return opener.closer is not None and opener.closer.line_start == token.line_start


def _statement_end(first: Token, last: Token) -> Token:
    """Goes by indentation, as the brackets of a broken statement may not pair up."""
    while (token := last.next) and token.kind != "end":
        if token.leads and not token.in_string and token.indent <= first.indent:
            closes = token.kind == "close" and token.indent == first.indent
            if not (closes or token.text == "{" or _CONTINUES.fullmatch(token.text)):
                break
        last = token
    return last
