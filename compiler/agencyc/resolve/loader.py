"""How the resolver reaches sources without touching files itself."""

import posixpath
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from agencyc.diagnostics import Diagnostic, error
from agencyc.syntax import nodes as n
from agencyc.syntax import parse

Parsed = tuple[n.Module, list[Diagnostic]]


class UnreadableSource(Exception):
    """A file exists but gives no text. The message says why."""


@dataclass(frozen=True, slots=True)
class Loader:
    """Paths use `/` and start at the build root, or at `pkg::NAME` for an installed package.

    Those of installed Python modules, which are read but never copied, are as in `py::a/b.py`.

    `read` gives None for a file that does not exist, and may raise `UnreadableSource`. `normalize`
    gives the one path by which a file is known. `is_installed` is asked about Python modules.
    `parsed` has what `parse` has already made of a path and its text. `expand` runs a file's
    splices, which are refused without it.
    """

    read: Callable[[str], str | None]
    normalize: Callable[[str], str] = posixpath.normpath
    is_installed: Callable[[str], bool] = lambda _name: True
    parsed: Mapping[tuple[str, str], Parsed] = field(default_factory=dict)
    expand: "Callable[[n.Module, Loader], Parsed] | None" = None

    def parse(self, path: str, text: str) -> Parsed:
        """A file's tree, with generated code in the place of its splices."""
        syntax, diagnostics = self.parsed.get((path, text)) or parse(path, text)
        if not syntax.staging.splices:
            return syntax, diagnostics
        syntax, errors = self.expand(syntax, self) if self.expand else _refusing_splices(syntax)
        if syntax.staging.splices:
            # Any unknown name may be one that the missing code declares.
            before = syntax.damage or n.Damage(frozenset(), frozenset(), frozenset())
            lines = before.lines.union(each.span.line for each in syntax.staging.splices)
            words = frozenset(re.findall(r"\w+", text))
            syntax = replace(syntax, damage=n.Damage(before.errors.union(errors), lines, words))
        return syntax, [*diagnostics, *errors]

    def exists(self, path: str) -> bool:
        try:
            return self.read(path) is not None
        except UnreadableSource:
            return True

    def beside(self, path: str, relative: str) -> str:
        """The path of `relative`, as seen from the folder of the file `path`."""
        return self.normalize(posixpath.join(posixpath.dirname(path), relative))


def _refusing_splices(syntax: n.Module) -> Parsed:
    message = "splices are refused here, so this generator was not run"
    hint = "they run when you build a file yourself, without `--refuse-splices`"
    spans = (each.span for each in syntax.staging.splices)
    return syntax, [error(syntax.path, span, message, code="AG8016", hint=hint) for span in spans]
