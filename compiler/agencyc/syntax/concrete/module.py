"""A whole file."""

import re

from agencyc.diagnostics import Diagnostic, lines_of
from agencyc.syntax import nodes as n
from agencyc.syntax.limits import too_deep

from .bodies import body
from .calls import CALLS
from .declarations import DECLARATIONS, NEEDS_KEYWORD
from .engine import encode, parse_tree
from .expressions import EXPRESSIONS
from .literals import LITERALS
from .patterns import MATCHES
from .reader import NestingError, Reader, ReaderTables
from .statements import STATEMENTS
from .templates import TEMPLATES, in_order
from .types import TYPES

_TABLES = ReaderTables(
    expressions={**LITERALS, **EXPRESSIONS, **CALLS, **MATCHES, **TEMPLATES},
    statements={**DECLARATIONS, **STATEMENTS},
    types=TYPES,
)
_DIRECTIVE = re.compile(r"\s*@tc-(nocheck|ignore)(?![\w-])")
_CODE = re.compile(r"\bAG\d+\b")


def read_module(
    path: str, text: str, focus: int | None = None
) -> tuple[n.Module | None, list[Diagnostic]]:
    """The module, and the errors that the grammar lets through. None if the grammar refuses it."""
    source = encode(text)
    tree = parse_tree(source)
    if tree is None:
        return None, []
    reader = Reader(path, source, tree.root_node, _TABLES)
    if focus is not None:
        around = (each for each in tree.root_node.children if each.end_point.row + 1 >= focus)
        reader.focus = next(around, None)
    try:
        statements = body(reader, tree.root_node)
    except NestingError as deep:
        statements = ()
        reader.diagnostics.append(too_deep(path, reader.span(deep.node)))
    nocheck, ignores = _directives(text, statements, reader.comments)
    staging = n.Staging(in_order(reader.holes), tuple(reader.literals), tuple(reader.splices))
    span = reader.span(tree.root_node)
    module = n.Module(path, text, statements, nocheck, ignores, None, staging, span=span)
    return module, [d for d in reader.diagnostics if not (nocheck and d.message == NEEDS_KEYWORD)]


def _directives(
    text: str, statements: n.Body, comments: list[n.Comment]
) -> tuple[bool, dict[int, frozenset[str]]]:
    """Whether `@tc-nocheck` heads the file, and the codes that each `@tc-ignore` names, by line."""
    code = (each.span for each in statements if not isinstance(each, n.Comment))
    first_code = next(code, None)
    nocheck, ignores = False, {}
    for comment in comments:
        directive, span = _DIRECTIVE.match(comment.text), comment.span
        if directive is None or comment.kind != "line":
            continue
        if directive[1] == "nocheck":
            nocheck |= first_code is None or span < first_code
        elif not lines_of(text)[span.line - 1][: span.column - 1].strip():
            ignores[span.line + 1] = frozenset(_CODE.findall(comment.text))
    return nocheck, ignores
