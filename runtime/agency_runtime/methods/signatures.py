"""The parser of the built-ins' signatures, such as `(end?: number): T[]`."""

import re
from typing import NamedTuple

_TOKEN = re.compile(r"\w+|->|\[\]|\.\.\.|\S|$")


class WrittenType(NamedTuple):
    text: str
    name: str
    """A type's name, or one of `|`, `[]` and `->`, whose last argument is the result."""
    arguments: tuple["WrittenType", ...] = ()


class RowParameter(NamedTuple):
    """The type of a variadic one is that of each argument."""

    name: str
    type: WrittenType
    optional: bool
    variadic: bool


class RowSignature:
    """A method's parameters and result, or a property's type."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._tokens = [*_TOKEN.finditer(text)][::-1]
        parameters = []
        if self._take("("):
            while not self._take(")"):
                parameters.append(self._parameter())
            self._take(":")
        self.parameters = tuple(parameters)
        self.result = self._union()

    def _parameter(self) -> RowParameter:
        variadic, name, optional = self._take("..."), self._tokens.pop()[0], self._take("?")
        self._take(":")
        parameter = RowParameter(name, self._union(), optional or variadic, variadic)
        self._take(",")
        return parameter

    def _union(self) -> WrittenType:
        start, members = self._position(), [self._term()]
        while self._take("|"):
            members.append(self._term())
        return self._since(start, "|", *members) if len(members) > 1 else members[0]

    def _term(self) -> WrittenType:
        start = self._position()
        if self._take("("):
            inside = self._list(")")
            if self._take("->"):
                return self._since(start, "->", *inside, self._union())
            (found,) = inside
        else:
            name = self._tokens.pop()[0]
            found = self._since(start, name, *(self._list(">") if self._take("<") else ()))
        while self._take("[]"):
            found = self._since(start, "[]", found)
        return found

    def _list(self, closer: str) -> list[WrittenType]:
        items = []
        while not self._take(closer):
            items.append(self._union())
            self._take(",")
        return items

    def _since(self, start: int, name: str, *arguments: WrittenType) -> WrittenType:
        return WrittenType(self._text[start : self._position()].rstrip(), name, arguments)

    def _position(self) -> int:
        return self._tokens[-1].start()

    def _take(self, token: str) -> bool:
        if found := self._tokens[-1][0] == token:
            self._tokens.pop()
        return found
