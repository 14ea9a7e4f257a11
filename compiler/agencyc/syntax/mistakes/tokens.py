"""A rough division of broken source into tokens, each of which knows its enclosing bracket."""

import re
from dataclasses import dataclass
from typing import Literal, TypeAlias, cast

Kind: TypeAlias = Literal["word", "symbol", "open", "close", "text", "open_comment", "end"]

QUOTES = ('"""', "'''", '"', "'", "`")
CLOSERS = {"(": ")", "[": "]", "[|": "|]", "{": "}", "${": "}"} | {quote: quote for quote in QUOTES}

_CODE = re.compile(
    r"""(?P<trivia>\s+|//[^\n\0]*|/\*(?s:.*?)\*/)
      | (?P<open_comment>/\*(?s:.*))
      | (?P<word>re/(?:[^/\\\n]|\\.)+/\w*|\w+(?:::\w+)*)
      | (?P<open>\"{3}|'{3}|\[\||["'`(\[{])
      | (?P<close>\|\]|[)\]}])
      | (?P<symbol>\.\.\.|\+\+|--|[=!]==?|[-=|]>|[=!]~|\?\.|(?:&&|\|\||\?\?|\*\*|[-+*/%<>])=?|.)""",
    re.VERBOSE,
)
_IN_STRING = {
    quote: re.compile(
        rf"(?P<close>{quote})|(?P<open>\$\{{)|(?P<text>\n|(?:\\.|(?!{quote}|\$\{{).)+)"
    )
    for quote in QUOTES
}


@dataclass(eq=False, slots=True)
class Token:
    """`parent` is the bracket or quote open around this token; a closer's parent is its opener."""

    kind: Kind
    text: str
    start: int
    parent: "Token | None"
    previous: "Token | None"
    line_start: int
    first_on_line: "Token | None" = None
    next: "Token | None" = None
    closer: "Token | None" = None

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def leader(self) -> "Token":
        """The first token on this one's line."""
        return self.first_on_line or self

    @property
    def leads(self) -> bool:
        return self.first_on_line is None

    @property
    def indent(self) -> int:
        return self.leader.start - self.line_start

    @property
    def in_string(self) -> bool:
        return self.parent is not None and self.parent.text in QUOTES


def tokenize(text: str, start: int, end: int, trusted: int) -> list[Token]:
    """The tokens from the line at `start` up to `end`, and then one of kind `end`.

    A quote after `trusted` may be a stray one, so a plain string there stops with its line.
    """
    tokens: list[Token] = []
    parent: Token | None = None
    line_start = position = start

    def add(kind: Kind, written: str) -> Token:
        previous = tokens[-1] if tokens else None
        token = Token(kind, written, position, parent, previous, line_start)
        if previous:
            previous.next = token
            if previous.line_start == line_start:
                token.first_on_line = previous.leader
        tokens.append(token)
        return token

    while match := _IN_STRING.get(parent.text if parent else "", _CODE).match(text, position, end):
        kind, written = match.lastgroup, match[0]
        if written == "\n" and parent and parent.text in "\"'" and position >= trusted:
            parent = parent.parent
        elif kind == "open":
            parent = add("open", written)
        elif kind == "close":
            closer = add("close", written)
            if parent and CLOSERS[parent.text] == written:
                parent.closer, parent = closer, parent.parent
        elif kind != "trivia":
            add(cast(Kind, kind), written)
        if "\n" in written:
            line_start = position + written.rindex("\n") + 1
        position = match.end()
    add("end", "").first_on_line = None
    return tokens
