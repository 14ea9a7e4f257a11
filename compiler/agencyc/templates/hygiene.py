"""Renaming, so that a template and the code that fills it never share a variable by accident."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import count
from typing import NamedTuple

from agencyc import resolve as r
from agencyc.syntax import nodes as n

from .fragments import Fragment, is_assumed


class TextEdit(NamedTuple):
    start: int
    end: int
    text: str


def edited(text: str, edits: Iterable[TextEdit]) -> str:
    pieces, position = [], 0
    for edit in sorted(edits):
        if edit.start >= position:  # the others are inside a hole that has gone
            pieces += [text[position : edit.start], edit.text]
            position = edit.end
    return "".join([*pieces, text[position:]])


class Hygiene:
    """Takes the fillers of one template in turn, and then says what to rename in the template."""

    def __init__(self, template: Fragment, fillers: Iterable[Fragment]) -> None:
        self._template = template
        texts = (each.text for each in (template, *fillers))
        used = (int(number) for text in texts for number in r.RENAMED.findall(text))
        self._numbers = count(max(used, default=0) + 1)
        self._renamed: dict[r.Binding, str] = {}
        self._grafted: dict[r.Scope, set[str]] = defaultdict(set)
        self._names_in: dict[r.Scope, set[str]] = {}

    def graft(self, hole: n.Hole, filler: Fragment) -> Fragment:
        """`filler`, with new names for those of its declarations that the template has taken."""
        scopes = self._scopes_around(hole)
        free = _free_names(filler.resolved)
        for variable in (each for scope in scopes for each in scope.variables):
            if variable.name in free and variable not in self._renamed:
                self._renamed[variable] = self._fresh(variable.name)
        own, grafted = filler.declarations, self._grafted[scopes[0]]
        renamed = {
            binding: self._fresh(binding.name)
            for binding in own
            if binding.name in grafted or any(binding.name in self._taken(s) for s in scopes)
        }
        grafted.update(binding.name for binding in own)
        if not renamed:
            return filler
        text = edited(filler.text, _renamings(filler, renamed))
        return Fragment(filler.kind, Fragment.parse(text).syntax, filler.origins)

    def template_edits(self) -> Iterable[TextEdit]:
        return _renamings(self._template, self._renamed) if self._renamed else ()

    def _fresh(self, name: str) -> str:
        return f"__hyg{next(self._numbers)}_{r.RENAMED.sub('', name)}"

    def _scopes_around(self, hole: n.Hole) -> list[r.Scope]:
        module = self._template.resolved
        inner = [
            module.scopes[each] for each in self._template.around(hole) if each in module.scopes
        ]
        return [*inner, *dict.fromkeys([self._template.outermost_scope, module.scope])]

    def _taken(self, scope: r.Scope) -> set[str]:
        """The names that a scope declares, or that it takes from outside."""
        if scope not in self._names_in:
            outside = (each for each in scope.free if not isinstance(each, r.Undefined))
            names = self._names_in[scope] = {each.name for each in (*scope.variables, *outside)}
            if scope.parent is None:
                names.update(scope.module.declared, scope.module.imported)
        return self._names_in[scope]


def _free_names(module: r.Module) -> set[str]:
    return {
        node.text
        for node, binding in module.bindings.items()
        if isinstance(node, n.Name) and node.text not in module.imported
        if not isinstance(binding, r.Variable | r.Definition) or is_assumed(binding)
    }


def _renamings(fragment: Fragment, renamed: dict[r.Binding, str]) -> Iterator[TextEdit]:
    bindings = fragment.resolved.bindings
    for node in n.walk(fragment.syntax):
        binding = bindings.get(node) or _parameter_named(fragment, node)
        if binding in renamed and binding is not None:
            start = fragment.offsets(node.span)[0]
            text = _shorthand_key(fragment, node, binding.name) + renamed[binding]
            yield TextEdit(start, start + len(binding.name), text)


def _parameter_named(fragment: Fragment, node: n.Node) -> r.Binding | None:
    """The parameter that `node` is for, if it is a named argument in a call within the code."""
    call = fragment.parents.get(node)
    if not (isinstance(node, n.NamedArgument) and isinstance(call, n.Call)):
        return None
    bindings = fragment.resolved.bindings
    callee = bindings.get(call.callee)
    parameters = callee.syntax.parameters if isinstance(callee, r.Definition) else ()
    return next((bindings[p.name] for p in parameters if p.name.text == node.name.text), None)


def _shorthand_key(fragment: Fragment, node: n.Node, name: str) -> str:
    """What keeps `{ name }` on the same key once its variable has another name."""
    parent = fragment.parents[node]
    if not (isinstance(parent, n.Entry | n.FieldPattern) and parent.span == node.span):
        return ""
    if isinstance(parent, n.Entry):
        return f"{name}: "
    owner = next(
        e for e in fragment.around(parent) if not isinstance(e, n.Pattern | n.FieldPattern)
    )
    return f"{name} as " if isinstance(owner, n.Is | n.MatchArm) else f"{name}: "
