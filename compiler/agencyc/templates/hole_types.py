"""The type that a hole has, and whether what fills it has that type."""

from collections.abc import Sequence
from typing import NamedTuple

from agencyc.check import check
from agencyc.check import types as t
from agencyc.syntax import nodes as n
from agencyc.syntax import parse

from .fragments import Fragment, resolve_alone


class HoleMismatch(NamedTuple):
    """`detail` is what the checker says, where the two types alone would not explain it."""

    position: int
    supplied: str
    detail: str


def type_of_hole(template: Fragment, hole: n.Hole) -> str | None:
    """The type that is written on the hole, or on the place that it fills."""
    written = hole.type or _type_of_place(template, hole)
    return None if written is None else template.syntax.source_of(written.span)


def _type_of_place(template: Fragment, hole: n.Hole) -> n.Type | None:
    place = template.parents.get(hole)
    match place:
        case n.Declaration(validated=False) | n.Parameter(validated=False):
            return place.type
        case n.Return():
            exits = (n.Function, n.Block, n.MatchArm, n.Finalize)
            owner = next((each for each in template.around(hole) if isinstance(each, exits)), None)
            is_typed = isinstance(owner, n.Function) and not owner.validated
            return owner.return_type if is_typed and isinstance(owner, n.Function) else None
        case n.Call(n.Name(callee), arguments) if hole in arguments:
            earlier = arguments[: arguments.index(hole) + 1]
            if any(isinstance(e, n.Spread) or getattr(e, "is_list", False) for e in earlier):
                return None
            return _type_of_parameter(template, callee, len(earlier) - 1)
    return None


def _type_of_parameter(template: Fragment, callee: str, position: int) -> n.Type | None:
    for function in template.statements:
        if isinstance(function, n.Function) and function.name.text == callee:
            for each in function.parameters[position : position + 1]:
                return None if each.variadic or each.validated or each.optional else each.type
    return None


def first_misfit(template: Fragment, fillers: Sequence[tuple[str, str]]) -> HoleMismatch | None:
    """Check each pair of a type and an expression, among the template's types and imports."""
    declarations = [
        template.syntax.source_of(each.span)
        for each in n.walk(template.syntax)
        if isinstance(each, n.TypeDeclaration | n.Import)
    ]
    probes = [
        f"def probe_{index}() {{ const probed_value: {type} = {text} }}"
        for index, (type, text) in enumerate(fillers)
    ]
    syntax, _ = parse(template.syntax.path, "\n".join([*declarations, *probes]))
    checked = check(resolve_alone(syntax, "program")[0], {}, effects=False)
    errors = [each for each in checked.diagnostics if each.is_error]
    functions = [each for each in syntax.body if isinstance(each, n.Function)]
    for index, function in enumerate(functions if errors else ()):
        declaration = function.body[-1]
        assert isinstance(declaration, n.Declaration) and declaration.value is not None
        span = declaration.value.span
        if problem := next((e for e in errors if span[:2] <= e.span[:2] < span[2:]), None):
            supplied = t.widen(checked.apparent_type(declaration.value))
            message = problem.message.replace("`probed_value`", "the value")
            detail = f"{message}: {problem.hint}" if problem.hint else message
            is_plain = isinstance(supplied, t.Primitive) and problem.code == "AG2001"
            return HoleMismatch(index, t.show(supplied), "" if is_plain else detail)
    return None
