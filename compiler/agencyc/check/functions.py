"""The bodies of functions, blocks and finalize blocks."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from agencyc import resolve as r
from agencyc.syntax import nodes as n

from . import types as t
from .annotations import effects_in
from .context import Context, FunctionState, ReturnTarget
from .flow import Reference
from .mismatches import require

_MAY_BE_STOPPED = (n.Call, n.While, n.For, n.Guard, n.Interrupt, n.Pipe)


def check_function(cx: Context, definition: r.Definition) -> None:
    """Check a `def` or a node in a context of its own, and infer its result if need be."""
    syntax, known, exit = definition.syntax, cx.known, cx.frame.exit
    signature = known.signature(definition)
    exit.name = f"`{definition.name}`"
    if syntax.return_type:
        written = cx.written(syntax.return_type)
        exit.annotation = None if written is t.VOID else written
        exit.declared = None if syntax.validated else written
    if syntax.docstring:
        cx.infer(syntax.docstring)
    _declare_parameters(cx, syntax.parameters, ())
    falls_through = _run_scope(cx, definition.scope, syntax.body)

    if syntax.return_type:
        _check_declared_result(cx, syntax, syntax.return_type, falls_through)
    elif not (
        cx.module.syntax.nocheck
        or cx.module.syntax.is_damaged_at(syntax.span)
        or any(each.validated for each in syntax.parameters)
    ):
        signature = replace(signature, result=_inferred_result(exit.values, falls_through))
    known.signatures[definition] = signature
    known.checked.returns[syntax] = signature.result

    if syntax.raises:
        allowed = effects_in(syntax.raises, cx.module, known.reporter)
        if allowed is not None:
            cx.later(partial(known.raising.check_clause, definition, allowed))
    elif syntax.is_node and known.reporter.flags_pauses:
        cx.later(partial(known.raising.check_node, definition))


def _check_declared_result(
    cx: Context, syntax: n.Function, annotation: n.Type, falls_through: bool
) -> None:
    name, declared = syntax.name.text, cx.written(annotation)
    may_refuse = not syntax.validated and any(each.validated for each in syntax.parameters)
    if may_refuse and not any(isinstance(s, t.Result) or t.is_vague(s) for s in t.shapes(declared)):
        message = f"`{name}` fails if a `!` parameter is invalid, so it must return a Result"
        cx.report(annotation, "AG2007", message, f"declare `Result<{t.show(declared)}>`")
    if falls_through and not t.admits_null(declared) and declared is not t.NEVER:
        hint = "end every path with a `return`, or add `| null` to the return type"
        match [each for each in syntax.body if not isinstance(each, (n.Comment, n.Finalize))]:
            case [*_, n.ExpressionStatement(n.Match())]:
                hint = "a `return` in an arm leaves only the match: write `return match (...)`"
            case [*_, n.Return(n.Interrupt())]:
                hint = "once the interrupt is approved, the function goes on: add a `return`"
        message = f"`{name}` can reach its end without returning `{t.show(declared)}`"
        cx.report(syntax.name, "AG2012", message, hint, warn=syntax.is_node)


def _inferred_result(values: list[t.Type], falls_through: bool) -> t.Type:
    """What a body gives. Values of different kinds make `any`: nobody has promised more."""
    found = t.union(*values, t.VOID if falls_through else t.NEVER)
    options = t.shapes(found)
    if options and all(map(t.is_null, options)):
        return t.VOID if t.VOID in options else t.ANY
    kinds = {t.primitive_of(each) or type(each) for each in options if each is not t.NULL}
    if len(kinds) != 1:
        return t.ANY
    return t.bounded(t.widen(found) if kinds == {t.Result} else t.settle(found))


def _declare_parameters(
    cx: Context, parameters: Sequence[n.Parameter], offered: Sequence[t.Parameter]
) -> None:
    for position, each in enumerate(parameters):
        written = cx.written(each.type) if each.type else None
        if each.default:
            cx.infer(each.default, written)
            if written and not isinstance(each.default, n.Null):
                require(cx, each.default, written, "AG2001", f"the default of `{each.name.text}`")
        if written is None:
            is_offered = position < len(offered) and not (each.variadic or each.default)
            type = t.lenient(offered[position].type) if is_offered else t.ANY
            cx.declare(each.name, t.Array(t.ANY) if each.variadic else type)
        elif isinstance(each.default, n.Null) and not t.admits_null(written):
            cx.declare(each.name, t.ANY)
        else:
            if each.variadic:
                written = t.Array(t.element_of(written))
            type = t.nullable(written) if each.optional and not each.default else written
            cx.declare(each.name, type, type)


def _run_scope(cx: Context, scope: r.Scope | None, body: n.Body) -> bool:
    """Check a body and its finalize block. Say whether its end can be reached."""
    finalize = scope.finalize if scope else None
    cx.frame.exit.has_finalize = finalize is not None
    mark = cx.flow.mark()
    cx.run(body)
    falls_through = cx.flow.reachable
    if scope and finalize:
        changes = cx.flow.undo(mark)
        _check_finalize(cx, scope, body, finalize)
        cx.flow.undo(mark)
        cx.flow.merge(changes)
    return falls_through


def _check_finalize(cx: Context, scope: r.Scope, body: n.Body, finalize: n.Finalize) -> None:
    outer = cx.frame
    exit = replace(outer.exit, has_finalize=False)
    cx.frame = FunctionState(exit, unassigned=_maybe_unassigned(scope, body))
    if draft := finalize.draft:
        type = cx.written(draft.type) if draft.type else exit.annotation
        cx.declare(draft.name, t.nullable(type or t.ANY))
    cx.run(finalize.body)
    cx.frame = outer
    cx.later(partial(cx.known.raising.check_finalize, finalize, cx.module))


def _maybe_unassigned(scope: r.Scope, body: n.Body) -> frozenset[r.Variable]:
    """The locals declared at or after the first statement that a guard can stop."""
    for statement in body:
        if isinstance(statement, n.Finalize):
            continue
        if any(isinstance(each, _MAY_BE_STOPPED) for each in n.walk(statement)):
            return frozenset(
                each
                for each in scope.variables
                if each.kind == "local" and each.declaration.span >= statement.span
            )
    return frozenset()


def block(cx: Context, node: n.Block, wanted: t.Type | None) -> t.Type:
    options = [each for each in t.shapes(wanted or t.ANY) if isinstance(each, t.Function)]
    expected = options[0] if len(options) == 1 else t.ANY_FUNCTION
    result = run_block(cx, node, expected.parameters or (), ReturnTarget(wanted=expected.result))
    parameters = tuple(cx.known.parameter(each, cx.module) for each in node.parameters)
    return t.Function(parameters, result, source=node)


def run_block(
    cx: Context, node: n.Block, offered: Sequence[t.Parameter], exit: ReturnTarget
) -> t.Type:
    """Check a block where it is written, and give the type of its result."""
    flow, outer = cx.flow, cx.frame
    mark, reachable = flow.mark(), flow.reachable
    scope = cx.module.scopes.get(node)
    cx.frame = FunctionState(exit, unassigned=outer.unassigned)
    flow.reachable = True
    _declare_parameters(cx, node.parameters, offered)
    falls_through = _run_scope(cx, scope, node.body)
    cx.frame = outer
    flow.undo(mark)
    flow.reachable = reachable
    for variable in scope.writes if scope else ():
        # The block may have run any number of times, and may be why the variable is now set.
        flow.assign(Reference(variable), None)
    result = cx.known.checked.returns[node] = _inferred_result(exit.values, falls_through)
    return result
