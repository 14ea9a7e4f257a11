"""The errors of a file that has holes or generated code, which no directive silences."""

from collections.abc import Iterator
from dataclasses import replace

from agencyc import resolve as r
from agencyc.diagnostics import Diagnostic, Span, error
from agencyc.syntax import nodes as n

from .checks import UNDEFINED_NAMES, undefined_in_template

_OWN_NAMES = "generated code may use the prelude, and what it declares or imports itself"


def staging_errors(module: r.Module) -> Iterator[Diagnostic]:
    staging = module.syntax.staging
    if staging.holes:
        names = ", ".join(dict.fromkeys(f"`#{each.name}`" for each in staging.holes))
        message = f"this file is a template, with unfilled holes: {names}"
        hint = "read it with `loadTemplate` and `fill` it; if you meant a comment, write `//`"
        yield error(module.path, staging.holes[0].span, message, code="AG8001", hint=hint)
    for expansion in staging.expansions:
        yield from _captures(module, expansion)


def _captures(module: r.Module, expansion: n.Expansion) -> Iterator[Diagnostic]:
    """The names in generated code that would mean something of the file around it."""
    nodes = [each for root in expansion.nodes for each in n.walk(root) if each in module.bindings]
    own = {module.bindings[e] for e in nodes if isinstance(e, n.Identifier | n.NamePattern)}
    for node in nodes:
        binding = module.bindings[node]
        if isinstance(node, n.Name | n.NamedType) and binding not in own:
            name = node.text if isinstance(node, n.Name) else node.name
            is_prelude = isinstance(binding, r.StdFunction | r.StdType) and (
                binding.module is r.prelude() and binding.name == name
            )
            is_universal = is_prelude or isinstance(binding, r.Builtin | r.JsGlobal | r.Undefined)
            if not is_universal and "." not in name:
                yield _not_its_own(module.syntax, expansion, name)


def _not_its_own(syntax: n.Module, expansion: n.Expansion, name: str) -> Diagnostic:
    message = f"the code from `{expansion.generator}` uses `{name}`, which is not its own"
    return error(syntax.path, expansion.splice.span, message, code="AG8010", hint=_OWN_NAMES)


def in_authors_terms(diagnostic: Diagnostic, syntax: n.Module) -> Diagnostic:
    """A diagnostic about a file that has holes or generated code, placed in the file's own text."""
    is_undefined = diagnostic.code in UNDEFINED_NAMES
    span, expansion = diagnostic.span, syntax.expansion_at(diagnostic.span)
    if expansion is None:
        if is_undefined and syntax.staging.holes:
            diagnostic = undefined_in_template(diagnostic, syntax)
    elif is_undefined:
        return _not_its_own(syntax, expansion, syntax.source_of(span))
    else:
        number = expansion.text.count("\n", 0, span.column - expansion.column)
        line = expansion.text.split("\n")[number].strip()
        place = f"in the code from `{expansion.generator}`: {line}"
        diagnostic = replace(diagnostic, hint="\n".join(filter(None, (place, diagnostic.hint))))
    related = tuple(
        each if each.path else replace(each, span=_written(each.span, syntax))
        for each in diagnostic.related
    )
    return replace(diagnostic, span=_written(span, syntax), related=related)


def _written(span: Span, syntax: n.Module) -> Span:
    first, last = syntax.expansion_at(span), syntax.expansion_at(Span(*span[2:], *span[2:]))
    return (first.splice.span if first else span).to(last.splice.span if last else span)
