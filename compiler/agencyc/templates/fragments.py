"""A piece of code that stands apart from any file, and its form as a `Code` value."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any

from agency_runtime.values.templates import CodeKind
from agencyc import resolve as r
from agencyc.diagnostics import Diagnostic, Span, lines_of
from agencyc.format import format_source
from agencyc.syntax import nodes as n
from agencyc.syntax import parse

Json = dict[str, Any]

_PATH = "template.agency"
_NODE_TYPES: dict[type[n.Node], str] = {
    n.Function: "function",
    n.Import: "importStatement",
    n.ReExport: "exportFromStatement",
    n.TypeDeclaration: "typeAlias",
    n.EffectDeclaration: "effectDeclaration",
    n.Declaration: "assignment",
    n.Assign: "assignment",
    n.ExpressionStatement: "expression",
}


class TemplateError(Exception):
    """The message is for whoever called the template function, who may be a model."""


@dataclass(frozen=True)
class Fragment:
    """`origins` has, for each hole in order, the hole through which it arrived, if any."""

    kind: CodeKind
    syntax: n.Module
    origins: tuple[str | None, ...] = ()

    @staticmethod
    def parse(text: str, kind: CodeKind | None = None) -> "Fragment":
        syntax, diagnostics = parse(_PATH, text)
        if problem := next((each for each in diagnostics if each.is_error), None):
            place = f"line {problem.span.line}, column {problem.span.column}"
            hint = f" ({problem.hint})" if problem.hint else ""
            raise TemplateError(f"The code does not parse at {place}: {problem.message}{hint}.")
        found = kind_of(syntax.body)
        if kind == "expr" and found != "expr":
            raise TemplateError("The code is not exactly one expression.")
        if kind == "statements" and found == "program":
            raise TemplateError("The code has declarations that belong at the top level of a file.")
        return Fragment(kind or found, syntax)

    @staticmethod
    def of_value(code: Mapping[str, Any]) -> "Fragment":
        nodes = code["nodes"]
        text = "".join(each["source"].removesuffix("\n") + "\n" for each in nodes)
        origins = tuple(origin for each in nodes for origin in each.get("origins", ()))
        return replace(Fragment.parse(text, code.get("kind") or "program"), origins=origins)

    def as_value(self) -> Json:
        """The `kind` and `nodes` of a `Code`, whose sources add up to the formatted text."""
        text, _ = format_source(_PATH, self.text)
        formatted = self if text == self.text else Fragment.parse(text, self.kind)
        starts = [formatted.offsets(each.span)[0] for each in formatted.statements]
        ends = [text.find("\n", formatted.offsets(s.span)[1]) + 1 for s in formatted.statements]
        cuts = [min(end or start, start) for end, start in zip(ends, starts[1:], strict=False)]
        types = [_node_type(each) for each in formatted.statements] or ["comment"] * bool(text)
        holes = [formatted.offsets(each.span)[0] for each in formatted.holes]
        pending = list(zip(holes, self.origins, strict=False))[::-1]
        nodes: list[Json] = []
        for type, (start, end) in zip(types, pairwise([0, *cuts, len(text)]), strict=False):
            nodes.append({"type": type, "source": text[start:end]})
            while pending and pending[-1][0] < end:
                nodes[-1].setdefault("origins", []).append(pending.pop()[1])
        return {"kind": self.kind, "nodes": nodes}

    @property
    def text(self) -> str:
        return self.syntax.text

    @property
    def holes(self) -> tuple[n.Hole, ...]:
        return self.syntax.staging.holes

    @cached_property
    def statements(self) -> list[n.Statement]:
        return without_comments(self.syntax.body)

    @cached_property
    def parents(self) -> dict[n.Node, n.Node]:
        return {child: node for node in n.walk(self.syntax) for child in n.children(node)}

    @cached_property
    def resolved(self) -> r.Module:
        return resolve_alone(self.syntax, self.kind)[0].modules[_PATH]

    @property
    def outermost_scope(self) -> r.Scope:
        scope = self.resolved.scope
        return scope if self.kind == "program" else scope.children[0]

    @property
    def declarations(self) -> list[r.Binding]:
        """What it would add to the file or the function that it is put in."""
        module, scope = self.resolved, self.outermost_scope
        declared: list[r.Binding] = [
            *(each for each in scope.variables if each.kind != "binder" and not is_assumed(each)),
            *(each for each in module.declared.values.values() if isinstance(each, r.Definition)),
            *(each for each in module.aliases if each.scope is scope),
        ]
        return [each for each in declared if not each.name.startswith("#")]

    def holes_with_origins(self) -> Iterator[tuple[n.Hole, str | None]]:
        origins = iter(self.origins)
        return ((hole, next(origins, None)) for hole in self.holes)

    def sort_of(self, hole: n.Hole) -> n.Position:
        if hole.position != "decl" or self.kind == "program":
            return hole.position
        return "statements" if hole.is_list else self.kind

    def around(self, node: n.Node) -> Iterator[n.Node]:
        """The nodes that hold `node`, innermost first."""
        while node in self.parents:
            node = self.parents[node]
            yield node

    def offsets(self, span: Span) -> tuple[int, int]:
        starts = self._line_starts
        start = starts[span.line - 1] + span.column - 1
        return start, starts[span.end_line - 1] + span.end_column - 1

    @cached_property
    def _line_starts(self) -> list[int]:
        return list(accumulate((len(line) + 1 for line in lines_of(self.text)), initial=0))


def is_assumed(binding: r.Binding) -> bool:
    """Whether this is a variable only because something assigns to its name."""
    return isinstance(binding, r.Variable) and isinstance(binding.declaration, n.Name)


def without_comments(body: n.Body) -> list[n.Statement]:
    return [each for each in body if not isinstance(each, n.Comment)]


def kind_of(body: n.Body) -> CodeKind:
    """The smallest kind of fragment that can hold `body`."""
    statements = without_comments(body)
    if any(map(_needs_top_level, statements)):
        return "program"
    match statements:
        case [n.ExpressionStatement()]:
            return "expr"
    return "statements"


def _needs_top_level(statement: n.Statement) -> bool:
    inner = r.unwrapped(statement)
    is_marked = getattr(inner, "exported", False) or getattr(inner, "static", False)
    return is_marked or isinstance(inner, n.Function | n.Import | n.ReExport)


def _node_type(statement: n.Statement) -> str:
    if isinstance(statement, n.Function) and statement.is_node:
        return "graphNode"
    return _NODE_TYPES.get(type(statement), "statement")


def resolve_alone(syntax: n.Module, kind: CodeKind) -> tuple[r.Program, Sequence[Diagnostic]]:
    """Resolve code with nothing around it. Statements become the body of a function."""
    if kind != "program":
        name = n.Identifier("#body", span=syntax.span)
        function = n.Function(name, (), None, None, None, syntax.body, span=syntax.span)
        syntax = replace(syntax, body=(function,))
    path = syntax.path
    # Which files it will stand beside is not known yet.
    loader = r.Loader(
        {path: syntax.text}.get,
        is_installed=lambda _name: False,
        parsed={(path, syntax.text): (replace(syntax, staging=n.Staging()), [])},
    )
    return r.resolve([path], loader, testing=True)
