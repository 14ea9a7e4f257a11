"""Effect declarations: the data that each effect carries."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from agencyc import resolve as r
from agencyc.diagnostics import did_you_mean
from agencyc.syntax import nodes as n

from . import types as t
from .annotations import Annotations
from .library import Libraries
from .reporting import Reporter

INTERRUPT = t.Object(
    (
        t.Field("effect", t.STRING),
        t.Field("message", t.STRING),
        t.Field("data", t.ANY),
        t.Field("origin", t.STRING),
    ),
    open=True,
)
"""What a handler receives."""


@dataclass(frozen=True, slots=True)
class _Declared:
    payload: t.Type
    pinned: frozenset[tuple[str, str]] = frozenset()


@dataclass(eq=False, slots=True)
class Payloads:
    """The effects that each module sees: its own, and those of everything that it imports."""

    reporter: Reporter
    annotations: Annotations
    libraries: Libraries
    relations: t.Relations
    prelude: r.StdModule
    _visible: dict[r.Module, dict[str, _Declared]] = field(default_factory=dict)
    _given: dict[r.Module, dict[str, set[str | None]]] = field(default_factory=dict)

    def declare(self, module: r.Module) -> None:
        """Check the declarations of `module`, after those of the modules that it imports."""
        visible = self._visible[module] = {}
        for other in module.dependencies:
            if other not in module.cycle:
                visible |= self._visible.get(other, {})
        own: set[str] = set()
        for syntax in module.effects:
            name = syntax.name.text
            payload = self.annotations.written(syntax.payload, module)
            declared = _Declared(payload, frozenset(self._pinned(syntax, payload, module)))
            if name in own:
                message = f"the effect `{name}` is declared twice in this file"
                self.reporter.report(module, syntax.name, "AG3002", message, "remove one of them")
            elif name in visible:
                self._check_agreement(syntax, declared, visible[name], module)
            own.add(name)
            visible.setdefault(name, declared)

    def declared(self, effect: str, module: r.Module) -> t.Type | None:
        """The payload that Agency code has declared for `effect`."""
        found = self._visible[module].get(effect)
        return found.payload if found else None

    def received(self, effect: str, module: r.Module) -> t.Type:
        """The type of `data` in a handler: the payload, and whatever else may come with it."""
        payload = self.declared(effect, module)
        holder = t.as_object(payload or self._of_library(effect, module))
        if holder is None:
            return t.ANY
        modules = r.reachable([module], lambda each: each.dependencies)
        given = {key for each in modules for key in self._keys_given(each).get(effect, ())}
        if payload is None or None in given or not given:
            return replace(holder, open=True)
        extra = sorted(key for key in given if key and key not in holder.by_name)
        return t.Object((*holder.fields, *(t.Field(key, t.ANY) for key in extra)))

    def _of_library(self, effect: str, module: r.Module) -> t.Type:
        for library in (self.prelude, *module.std_modules):
            if effect in library.effects:
                return self.libraries[library].read(library.effects[effect])
        return t.ANY

    def _keys_given(self, module: r.Module) -> dict[str, set[str | None]]:
        """The keys that `module` gives each effect. None stands for keys that cannot be seen."""
        if module not in self._given:
            given = self._given[module] = {}
            for node in module.interrupts:
                if len(node.arguments) > 1:
                    given.setdefault(node.effect, set()).update(_keys(node.arguments[1]))
        return self._given[module]

    def _check_agreement(
        self, syntax: n.EffectDeclaration, new: _Declared, old: _Declared, module: r.Module
    ) -> None:
        name, fits = syntax.name.text, self.relations.fits
        if not (fits(new.payload, old.payload) and fits(old.payload, new.payload)):
            message = f"an imported module declares `{name}` with a different payload"
            hint = f"there it is `{t.show(old.payload)}`"
            self.reporter.report(module, syntax.name, "AG3003", message, hint)
        elif new.pinned and old.pinned and new.pinned != old.pinned:
            message = f"an imported module tags `{name}` with different `@always` fields"
            hint = "make the tags match, or leave them off here"
            self.reporter.report(module, syntax.name, "AG3022", message, hint)

    def _pinned(
        self, syntax: n.EffectDeclaration, payload: t.Type, module: r.Module
    ) -> Iterator[tuple[str, str]]:
        """Each field that an `@always` or `@alwaysUnder` tag names, with its tag."""
        holder = t.as_object(payload)
        tags: set[str] = set()
        named: set[str] = set()
        for tag in (each for each in syntax.tags if each.name.text in r.SCOPE_TAGS):
            kind = tag.name.text
            if kind in tags:
                message = f"`@{kind}` appears twice on this effect"
                self.reporter.report(module, tag, "AG3021", message, "list the fields in one tag")
            tags.add(kind)
            for argument in tag.arguments:
                if not isinstance(argument, n.Name) or argument.text in named:
                    message = f"`@{kind}` takes bare field names, each named once"
                    self.reporter.report(module, argument, "AG3020", message, f"`@{kind}(dir)`")
                    continue
                if holder and argument.text not in holder.by_name:
                    message = f"the effect `{syntax.name.text}` has no field `{argument.text}`"
                    hint = did_you_mean(argument.text, holder.by_name)
                    self.reporter.report(module, argument, "AG3019", message, hint)
                named.add(argument.text)
                yield kind, argument.text


def _keys(data: n.Argument) -> Iterator[str | None]:
    for entry in data.entries if isinstance(data, n.Object) else [None]:
        match entry:
            case n.Entry(n.String(key)):
                yield key
            case _:
                yield None
