"""Putting generated code in the place of each splice of a file.

This happens as the file is loaded, through `Loader.expand`, so the passes see ordinary code. The
pipeline moves that code's diagnostics to the splice. `build/generators.py` is the impure part.
"""

from dataclasses import replace
from typing import Any, NoReturn, TypeVar

from agencyc import resolve as r
from agencyc.diagnostics import Diagnostic, Span
from agencyc.syntax import MAX_CHARACTERS
from agencyc.syntax import nodes as n
from agencyc.templates import Fragment, TemplateError

from .generators import (
    GeneratorCall,
    GeneratorRefused,
    Generators,
    imports_of,
    local_names,
    top_level_names,
)

_Node = TypeVar("_Node", bound=n.Node)

_NEEDED = {
    "decl": ("at the top level", "declarations"),
    "statements": ("a statement", "statements"),
    "expr": ("an expression", "one expression"),
}
_GIVEN = {"program": "declarations", "statements": "statements", "expr": "an expression"}


def expand(
    host: n.Module, loader: r.Loader, generators: Generators
) -> tuple[n.Module, list[Diagnostic]]:
    """`host` with its splices expanded. One that is refused stays, and has an error."""
    taken = {*top_level_names(host.body), *dict(imports_of(host))}
    expansions: dict[n.Node, n.Expansion] = {}
    errors: list[Diagnostic] = []
    column = MAX_CHARACTERS + 2
    for splice in host.staging.splices:
        if host.is_damaged_at(splice.span):
            continue
        call = GeneratorCall(host, splice)
        try:
            code = _as_fragment(call, call.result(loader, generators))
            _check_place(call, code)
            _check_names(call, code, taken)
        except GeneratorRefused as refused:
            errors.append(refused.diagnostic)
        else:
            expansions[splice] = _expansion(call, code, column)
            column += len(code.text) + 1
    left = tuple(each for each in host.staging.splices if each not in expansions)
    staging = host.staging._replace(splices=left, expansions=tuple(expansions.values()))
    return replace(_rebuilt(host, expansions), staging=staging), errors


def _as_fragment(call: GeneratorCall, value: Any) -> Fragment:
    try:
        code = Fragment.of_value(value)
    except (TypeError, KeyError, AttributeError):
        _refuse(call, "AG8008", "did not return `Code`", "return a code literal, or fill one")
    except TemplateError as problem:
        _refuse(call, "AG8008", f"returned code that cannot be read. {problem}")
    if code.holes:
        holes = ", ".join(dict.fromkeys(f"`#{each.name}`" for each in code.holes))
        _refuse(call, "AG8001", f"left holes unfilled: {holes}", "give `fill` a value for each")
    if code.syntax.staging.splices:
        _refuse(call, "AG8009", "returned code that holds a splice", "call the other generator")
    return code


def _check_place(call: GeneratorCall, code: Fragment) -> None:
    position = call.splice.position
    if position == "decl":
        for statement in code.statements:
            if kind := r.control_at_top_level(statement):
                hint = "put it inside a `def`, or move the splice into a function"
                _refuse(call, "AG8014", f"returned {kind}, which cannot be at the top level", hint)
        only = code.statements[0] if code.kind == "expr" else None
        fits = not isinstance(only, n.ExpressionStatement) or isinstance(only.value, n.Call)
    else:
        fits = code.kind in ("expr", position)
    if not fits:
        place, needed = _NEEDED[position]
        problem = f"returned {_GIVEN[code.kind]}, but this splice is {place} and needs {needed}"
        _refuse(call, "AG8007", problem)


def _check_names(call: GeneratorCall, code: Fragment, taken: set[str]) -> None:
    """A top-level splice adds its names to `taken`."""
    for node, binding in code.resolved.bindings.items():
        name = getattr(node, "text", binding.name)
        if name.startswith("__") and not (r.RENAMED.match(name) or isinstance(binding, r.Builtin)):
            hint = "names that start with two underscores belong to the compiler"
            _refuse(call, "AG8017", f"returned code that uses the name `{name}`", hint)
    for statement in map(r.unwrapped, code.statements):
        if isinstance(statement, n.ReExport) or getattr(statement, "exported", False):
            names = "".join(f" `{each}`" for each in top_level_names((statement,)))
            hint = "leave out `export`; to share it, export a function of your own that calls it"
            _refuse(call, "AG8013", f"returned the exported declaration{names}", hint)
    if call.splice.position == "expr":
        return
    declared = [each.name for each in code.declarations]
    nearby = {} if call.splice.position == "decl" else local_names(call.host, call.splice)
    for name in declared:
        if name in taken or name in nearby:
            _refuse(call, "AG8012", f"declares `{name}`, which this file has already", "rename one")
    if call.splice.position == "decl":
        taken.update(declared)


def _refuse(call: GeneratorCall, code: str, problem: str, hint: str | None = None) -> NoReturn:
    raise call.refusal(code, f"the generator `{call.name}` {problem}", hint) from None


def _expansion(call: GeneratorCall, code: Fragment, column: int) -> n.Expansion:
    line, nodes = call.splice.span.end_line, tuple[n.Node, ...](code.statements)
    if call.splice.position == "expr":
        nodes = n.children(nodes[0])
    for node in {each for root in nodes for each in n.walk(root)}:
        start, end = code.offsets(node.span)
        node.span = Span(line, column + start, line, column + end)  # type: ignore[misc]
    return n.Expansion(call.splice, call.name, code.text, column, nodes)


def _rebuilt(node: _Node, expansions: dict[n.Node, n.Expansion]) -> _Node:
    """Nodes are shared with the parse that they came from, so those above a splice are copied."""
    inside = [e for s, e in expansions.items() if node.span[:2] <= s.span[:2] < node.span[2:]]
    if not inside:
        return node
    expansions = {each.splice: each for each in inside}

    def replacements(part: Any) -> tuple[Any, ...]:
        is_statement = isinstance(part, n.ExpressionStatement) and isinstance(part.value, n.Splice)
        splice = part.value if is_statement and part.value.position != "expr" else part
        if not isinstance(part, n.Node):
            return (part,)
        return expansions[splice].nodes if splice in expansions else (_rebuilt(part, expansions),)

    changes: dict[str, Any] = {}
    for name in node.__match_args__:
        value = getattr(node, name)
        if type(value) is tuple:
            changes[name] = tuple(each for part in value for each in replacements(part))
        else:
            (changes[name],) = replacements(value)
    last = inside[-1]
    end = max(node.span[2:], (last.splice.span.end_line, last.column + len(last.text)))
    return replace(node, **changes, span=Span(*node.span[:2], *end))
