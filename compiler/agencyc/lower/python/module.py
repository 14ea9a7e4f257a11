"""A whole Python module. It has only the imports that it uses, in isort's order."""

import re
import sys
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from . import statements as py

Entry = tuple[str, str]
"""An imported name, and the name that it is given."""


class Module(NamedTuple):
    """`imports` has what `body` may need, by module. The `kept` names stay even if unused."""

    heading: Sequence[py.Statement]
    docstring: str
    imports: Mapping[str | None, Sequence[Entry]]
    kept: set[str]
    body: Sequence[py.Statement]

    def opening(self, used: set[str]) -> list[py.Statement]:
        """The first comments, the docstring, and the imports of the `used` names."""
        used = used | self.kept
        imports = [
            py.Import(module, entries)
            for module, listed in self.imports.items()
            for entries in _lines(module, [entry for entry in listed if entry[1] in used])
        ]
        imports.sort(key=_order)
        for _, section in groupby(imports, _section):
            next(section).spaced = True
        docstring = [py.Docstring(self.docstring)] if self.docstring else []
        return [*self.heading, *docstring, *imports]


class Written(NamedTuple):
    """A module's source, and for each of its lines the Agency line, or 0."""

    code: str
    origins: list[int]


class TooDeepError(Exception):
    """The statement for Agency's `line` is nested more deeply than Python can compile."""

    def __init__(self, line: int) -> None:
        self.line = line


def _lines(module: str | None, entries: list[Entry]) -> list[list[Entry]]:
    """Each `import x`, and each name with an alias, has a line to itself."""
    entries = sorted(entries, key=lambda entry: member_order(entry[0]))
    shared = [entry for entry in entries if module is not None and entry[0] == entry[1]]
    return [[entry] for entry in entries if entry not in shared] + ([shared] if shared else [])


def _section(statement: py.Import) -> int:
    package = (statement.module or statement.names[0][0]).partition(".")[0]
    if package == "__future__":
        return 0
    if package in sys.stdlib_module_names:
        return 1
    return 2 if package else 3


def _order(statement: py.Import) -> tuple[object, ...]:
    name, alias = statement.names[0]
    module = statement.module or name
    path = module.lstrip(".")
    dots = len(module) - len(path)
    place = (_section(statement), statement.module is not None, -dots)
    return (*place, _natural(path.lower()), path, member_order(name), alias != name, alias)


@lru_cache(maxsize=4096)
def member_order(name: str) -> tuple[object, ...]:
    """Constants, then classes, then the rest."""
    kind = 0 if len(name) > 1 and name.isupper() else 1 if name[0].isupper() else 2
    return kind, _natural(name.lower()), name


def _natural(text: str) -> str:
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), text)
