"""The checks of code literals, and of files that have holes."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from agencyc import resolve as r
from agencyc.check import as_configured, check
from agencyc.diagnostics import Diagnostic, Severity, error
from agencyc.syntax import nodes as n

from .fragments import kind_of, resolve_alone

UNDEFINED_NAMES = frozenset({"AG1006", "AG1009", "AG1013", "AG4004", "AG4007"})

# The resolver's other rules depend on where the code will go.
_WRONG_ANYWHERE = frozenset({"AG4005", "AG4008", "AG4010"})
_HOLES_CAN_MEND = frozenset({"AG2012"})
_SELF_CONTAINED = (
    "a template sees only the prelude, and what it declares or imports itself: "
    "define the name here, or pass its value through a hole"
)


def check_templates(module: r.Module, options: Mapping[str, object]) -> Iterator[Diagnostic]:
    """Check each of a module's code literals as the program that it will be."""
    syntax = module.syntax
    found = list(_untyped_holes(syntax)) if syntax.staging.holes else []
    for literal in () if syntax.damage else syntax.staging.literals:
        inner = _inside(literal, syntax)
        found += _untyped_holes(inner)
        found += _check_literal(inner, module, options)
    return filter(None, (as_configured(each, options) for each in found))


def resolve_literal(literal: n.CodeLiteral, host: n.Module) -> r.Program:
    """A code literal as a program of one module, with the path and positions of its file."""
    return resolve_alone(_inside(literal, host), kind_of(literal.quoted.body))[0]


def _inside(literal: n.CodeLiteral, host: n.Module) -> n.Module:
    _, body, holes = literal.quoted
    return replace(host, body=body, staging=n.Staging(holes), span=literal.span)


def undefined_in_template(diagnostic: Diagnostic, syntax: n.Module) -> Diagnostic:
    """What a diagnostic about an unknown name becomes in a template."""
    name = syntax.source_of(diagnostic.span).partition("<")[0]
    message = f"`{name}` is not defined in this template"
    hint = diagnostic.hint or _SELF_CONTAINED
    return replace(diagnostic, code="AG8015", message=message, hint=hint)


def _check_literal(
    literal: n.Module, host: r.Module, options: Mapping[str, object]
) -> Iterator[Diagnostic]:
    kind = kind_of(literal.body)
    program, diagnostics = resolve_alone(literal, kind)
    for diagnostic in diagnostics:
        written = literal.source_of(diagnostic.span)
        if diagnostic.code in UNDEFINED_NAMES:
            found = undefined_in_template(diagnostic, literal)
            if _is_named_in(host, written):
                found = replace(found, hint=_SELF_CONTAINED)
            elif kind == "expr" and diagnostic.code == "AG4007" and not options.get("strict"):
                # One expression cannot declare anything, and may be meant for another's imports.
                found = replace(found, severity=Severity.WARNING)
            yield found
        elif diagnostic.code in _WRONG_ANYWHERE or written[1:].startswith("std::"):
            yield diagnostic
    for diagnostic in check(program, options, effects=False).diagnostics:
        if not (literal.staging.holes and diagnostic.code in _HOLES_CAN_MEND):
            yield diagnostic


def _is_named_in(module: r.Module, name: str) -> bool:
    variables = (each for scope in module.scopes.values() for each in scope.variables)
    is_top_level = name in module.declared or name in module.imported
    return is_top_level or any(each.name == name for each in variables)


def _untyped_holes(syntax: n.Module) -> Iterator[Diagnostic]:
    for node in n.walk(syntax):
        match node:
            case n.Declaration(_, None, n.Hole(name, None) as hole):
                message = f"nothing says what type the hole `#{name}` has"
                hint = f"give the variable a type, or write one after the hole: `#{name}: string`"
                yield error(syntax.path, hole.span, message, code="AG8002", hint=hint)
