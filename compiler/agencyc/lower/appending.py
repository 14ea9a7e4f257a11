"""Adding to the end of a string in a loop.

Python grows a string in place only for `text += more` or `text = text + more` on a local. Any other
spelling copies all of it each time, so that the loop takes quadratic time.
"""

from collections.abc import Sequence
from functools import partial

from agencyc import resolve as r
from agencyc.analyze.kinds import Kind
from agencyc.check import types as t
from agencyc.syntax import nodes as n

from . import python as py
from .builder import Builder
from .literals import text

_Part = str | n.Expression


def appended(b: Builder, node: n.Assign | n.CompoundAssign) -> py.Expr | None:
    """The target's new value, if `node` appends text to a local in a loop."""
    variable = b.bindings.get(node.target)
    if not (b.frame.loops and isinstance(variable, r.Variable) and variable in b.locals):
        return None
    old, *more = _joined_parts(node)
    if not (more and isinstance(old, n.Name) and b.bindings.get(old) is variable):
        return None
    is_template = isinstance(node.value, n.InterpolatedString)
    if not _is_text(b, old) and (is_template or _is_text(b, more[0])):
        start = partial(text, b, [old])
    elif b.kinds.primitive(old) is t.STRING:
        start = partial(b.expression, old)  # if it is not a string after all, `+` throws
    else:
        return None
    left, right = b.in_order(lambda lower: lower(), [start, partial(_as_text, b, more)])
    return py.infix(left, "+", right)


def _joined_parts(node: n.Assign | n.CompoundAssign) -> Sequence[_Part]:
    """The parts of a template or of `a + b + c`. If the first is a string, all are joined to it."""
    value = node.value
    if isinstance(node, n.CompoundAssign):
        return [node.target, value] if node.operator == "+" else [value]
    if isinstance(value, n.InterpolatedString):
        return [part for part in value.parts if part != ""]
    terms = []
    while isinstance(value, n.Binary) and value.operator == "+":
        terms.append(value.right)
        value = value.left
    return [value, *reversed(terms)]


def _is_text(b: Builder, part: _Part) -> bool:
    return isinstance(part, str) or b.kinds.certain(part) is Kind.STRING


def _as_text(b: Builder, parts: Sequence[_Part]) -> py.Expr:
    match parts:
        case [n.Node() as only] if _is_text(b, only):
            return b.expression(only)
    return text(b, parts)
