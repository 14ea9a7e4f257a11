"""The rules. Each finding is a hint: the program builds and runs as it is."""

from collections import defaultdict
from collections.abc import Iterator

from agencyc import resolve as r
from agencyc.diagnostics import Diagnostic, Severity
from agencyc.syntax import nodes as n

from .findings import Finding, UnusedImport, UnusedVariable

_PRELUDE = "std::index"


def lint(module: r.Module) -> list[Finding]:
    """The findings in order of position. A file with syntax errors or holes has none."""
    if module.syntax.damage or module.syntax.staging.holes:
        return []
    uses = _Uses(module)
    found = [*_imports(module, uses), *_docstrings(module), *_variables(module, uses)]
    found = [each for each in found if not module.syntax.expansion_at(each.diagnostic.span)]
    return sorted(found, key=lambda each: each.diagnostic.span)


class _Uses:
    def __init__(self, module: r.Module) -> None:
        self.names: set[str] = set()
        self.read: set[r.Binding | None] = set()
        self.writes: dict[r.Binding | None, list[n.Node]] = defaultdict(list)
        self.shorthands: set[tuple[int, ...]] = set()
        self.fixed: set[n.Node] = set()
        """The statements that cannot just vanish from their places."""
        targets = set()
        for node in module.syntax.written_nodes():
            if type(node) is n.Name:
                self.names.add(node.text)
                if node in targets:
                    self.writes[module.bindings.get(node)].append(node)
                else:
                    self.read.add(module.bindings.get(node))
            elif type(node) is n.NamePattern:
                self.writes[module.bindings.get(node)].append(node)
            elif type(node) is n.NamedType:
                self.names.add(node.name.partition(".")[0])
            elif type(node) is n.Assign:
                targets.add(node.target)
            elif type(node) is n.EffectSet:
                self.names.update(each.text for each in node.members)
            elif type(node) is n.FieldPattern:
                self.shorthands.add(node.span[:2])
                if isinstance(test := node.pattern, n.TypePattern) and test.span == node.span:
                    # `{ name: string }` tests a field, and cannot help binding it.
                    self.read.add(module.bindings.get(test.pattern))
            elif type(node) is n.With:
                self.fixed.add(node.statement)
            elif type(node) is n.MatchArm and not node.braced:
                self.fixed.update(node.body)


def _hint(module: r.Module, at: n.Node, code: str, message: str) -> Diagnostic:
    return Diagnostic(Severity.HINT, module.path, at.span, message, code)


def _imports(module: r.Module, uses: _Uses) -> Iterator[Finding]:
    for statement in module.syntax.body:
        if not isinstance(statement, n.Import) or statement.kind == "test":
            continue
        for name in statement.names:
            text = name.local.text
            if statement.source.value == _PRELUDE:
                if name.alias or name.marker or text not in r.prelude().exports.values:
                    continue
                code, message = "AL0003", f"`{text}` is already available without an import"
            elif text in uses.names:
                continue
            else:
                code, message = "AL0001", f"`{text}` is imported but never used"
            fix = UnusedImport(statement, name)
            yield Finding(_hint(module, name, code, message), fix)


def _docstrings(module: r.Module) -> Iterator[Finding]:
    for each in module.syntax.body:
        if isinstance(each, n.Function) and each.exported and not (each.is_node or each.docstring):
            message = f"`{each.name.text}` is exported but has no docstring"
            yield Finding(_hint(module, each.name, "AL0002", message))


def _variables(module: r.Module, uses: _Uses) -> Iterator[Finding]:
    for variable in (each for scope in module.scopes.values() for each in scope.variables):
        name, statement = variable.name, variable.statement
        is_meant = variable.kind == "parameter" or name.startswith("_")
        if is_meant or variable in uses.read or (statement and statement.exported):
            continue
        places = uses.writes[variable]
        fix = UnusedVariable(
            variable,
            [(each, each.span[:2] in uses.shorthands) for each in places],
            is_removable=len(places) == 1 and statement not in uses.fixed,
        )
        found = _hint(module, variable.declaration, "AL0004", f"`{name}` is never read")
        yield Finding(found, None if variable.kind in ("global", "static") else fix)
