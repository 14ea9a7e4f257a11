"""A whole module: its header, then its definitions in the author's order."""

import re
from collections.abc import Iterator
from dataclasses import replace

from agencyc import resolve as r
from agencyc.syntax import nodes as n

from . import python as py
from . import start_up
from .aliases import define_alias
from .builder import Builder
from .functions import definition
from .names import is_plain

_SHARING_NOTE = (
    py.Comment("A block made in a loop shares the variables that change, as in Agency."),
    py.Comment("ruff: noqa: B023, RUF100", directive=True),
)
_ANY_NOTE = (
    py.Comment("A typed function here returns an `any`, as Agency allows."),
    py.Comment("mypy: no-warn-return-any", directive=True),
)


def module(b: Builder) -> py.Module:
    exports = _exports(b)
    with b.capture() as body:
        _definitions(b)
    if body:
        body[0].spaced = True
    body = [
        *_ANY_NOTE * b.returns_any,
        *_SHARING_NOTE * b.shares_loop_variables,
        *_constants(b),
        *exports,
        *body,
    ]
    with b.capture() as heading:
        b.body(_heading(b))
    return py.Module(heading, _docstring(b), b.imports.entries, b.imports.kept, body)


def _docstring(b: Builder) -> str:
    comments = [each for each in b.module.syntax.body if isinstance(each, n.Comment)]
    return "\n\n".join(each.text for each in comments if each.kind == "module").strip()


def _heading(b: Builder) -> list[n.Comment]:
    """The comments above a file's first import, which stay above the imports."""
    body = b.module.syntax.body
    comments = [each for each in body if isinstance(each, n.Comment)]
    first = next((each for each in body if not isinstance(each, n.Comment)), None)
    if not isinstance(first, n.Import) or any(each.kind == "module" for each in comments):
        return []
    heading = comments[: body.index(first)]
    # Up there, Python would take that for the file's encoding.
    return [] if any(re.search("coding[:=]", each.text) for each in heading) else heading


def _constants(b: Builder) -> Iterator[py.Statement]:
    yield py.Assign(py.Name("__source__"), py.string(b.module.path))
    if dependencies := b.module.start_up_dependencies:
        names = [py.string(b.module.import_name(other)) for other in dependencies]
        yield py.Assign(py.Name("__depends_on__"), py.Display("[]", names))
    if pinned := b.module.pinned_fields:
        rows = [py.Display("()", [py.string(text) for text in row]) for row in pinned]
        yield py.Assign(py.Name("__pinned_fields__"), py.Display("[]", rows))


def _exports(b: Builder) -> list[py.Statement]:
    """Import what the module re-exports, for Python's sake: Agency modules go to the source.

    `__exports__` has the functions and nodes that are marked `export`, which a server offers.
    """
    exports = b.module.exports
    own, passed_on, marked = [], [], []
    for name, binding in (*exports.values.items(), *exports.types.items()):
        if isinstance(binding, r.StdFunction | r.StdType) and is_plain(name):
            passed_on.append(
                b.imports.pass_on(binding.module.python_module, binding.python_name, name)
            )
        elif isinstance(binding, r.Definition | r.Alias | r.Variable):
            home = binding.module
            python_name = b.names.in_module(home).of[binding]
            if home is b.module:
                own.append(python_name)
                if isinstance(binding, r.Definition) and binding.syntax.exported:
                    marked.append(python_name)
            elif home not in b.module.cycle:
                passed_on.append(b.imports.pass_on(b.module.import_name(home), python_name, name))
                if isinstance(binding, r.Definition):
                    marked.append(passed_on[-1])
    everything = sorted({*own, *passed_on}, key=_export_order) if passed_on else []
    return [
        py.Assign(py.Name(variable), py.Display("[]", [py.string(name) for name in names]))
        for variable, names in (("__all__", everything), ("__exports__", marked))
        if names
    ]


def _export_order(name: str) -> tuple[object, str]:
    return py.member_order(name)[0], name


def _definitions(b: Builder) -> None:
    """Emit what each top-level statement defines, below the comments that were above it."""
    above, leftover = _comments_above(b)
    # Statics are computed in the order of their definitions, which may not be the author's.
    statics = iter(b.module.statics)
    static_places = {step.statement for step in b.module.statics}
    run_statements = set(start_up.run_statements(b))
    globals_ = [each for each in b.module.scope.variables if each.kind == "global"]
    globals_.sort(key=lambda each: each.declaration.span, reverse=True)
    previous_end = 0
    for place in above:
        b.names.start_function()
        step = next(statics) if place in static_places else None
        statement = step.statement if step else place
        b.line = statement.span.line
        definitions = start_up.static(b, step) if step else _defined_by(b, statement, above)
        while globals_ and globals_[-1].declaration.span.line <= place.span.end_line:
            definitions.append(start_up.declare_global(b, globals_.pop()))
        if definitions or statement not in run_statements:
            comments, above[statement] = above[statement], []
            start, first = len(b.statements), (comments[0] if comments else statement)
            _emit(b, comments, definitions, statement.span.line)
            if start < len(b.statements) and first.span.line > previous_end + 1:
                b.statements[start].spaced = True
        previous_end = place.span.end_line
    if run_statements:
        _emit(b, [], [start_up.top_level(b, above)], 0)
    b.body(leftover)


def _comments_above(b: Builder) -> tuple[dict[n.Statement, list[n.Comment]], list[n.Comment]]:
    """Each top-level statement with the comments above and beside it, and those at the end."""
    above: dict[n.Statement, list[n.Comment]] = {}
    comments: list[n.Comment] = []
    heading = set(_heading(b))
    for statement in b.module.syntax.body:
        if not isinstance(statement, n.Comment):
            above[statement], comments = comments, []
        elif statement.trailing and above and not comments:
            next(reversed(above.values())).append(replace(statement, trailing=False))
        elif statement.kind != "module" and statement not in heading:
            comments.append(statement)
    return above, comments


def _defined_by(
    b: Builder, statement: n.Statement, above: dict[n.Statement, list[n.Comment]]
) -> list[py.Statement]:
    if isinstance(statement, n.Function):
        return [definition(b, statement)]
    alias = b.bindings[statement.name] if isinstance(statement, n.TypeDeclaration) else None
    if not isinstance(alias, r.Alias):
        return []
    comments = above[statement]
    is_described = comments and comments[-1].kind == "doc"
    return define_alias(b, alias, comments.pop().text if is_described else "")


def _emit(
    b: Builder, comments: list[n.Comment], definitions: list[py.Statement], line: int
) -> None:
    """Emit definitions after the types that they need, with the comments that touch them last."""
    apart = len(comments)
    while apart and definitions and comments[apart - 1].span.end_line + 1 >= line:
        apart, line = apart - 1, comments[apart - 1].span.line
    needed, b.types.pending = b.types.pending, []
    with b.capture() as attached:
        b.body(comments[apart:])
    b.body(comments[:apart])
    for section in (needed, [*attached, *definitions]):
        if section and (apart or needed):
            section[0].spaced = True
        b.emit(*section)
