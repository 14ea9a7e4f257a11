"""The interrupts that a node can pause on, as a type that lets its host narrow their data."""

from typing import Any

from typing_extensions import is_typeddict

from agencyc import resolve as r
from agencyc.syntax import nodes as n

from . import python as py
from .annotations import quoted_if_early, spell
from .builder import Builder


def pause_type(b: Builder, node: r.Definition) -> py.Expr | None:
    """A union of `Interrupt[effect, data]`, False with no effects, or None with no payloads."""
    effects = sorted(b.checked.summaries.of_run(node).effects)
    if not effects:
        return py.FALSE
    if "std::run" in effects:  # A child program may raise any other.
        return None
    declared = _declarations(node.module)
    payloads = {effect: _payload(b, effect, declared.get(effect)) for effect in effects}
    if not any(payloads.values()):
        return None
    return py.joined("|", [_interrupt(b, effect, data) for effect, data in payloads.items()])


def _declarations(module: r.Module) -> dict[str, Any]:
    """Agency's declaration of each effect that `module` sees, or else the library's TypedDict."""
    modules = r.reachable([module], lambda each: each.dependencies)
    libraries = [r.prelude(), *(library for each in modules for library in each.std_modules)]
    payloads = (pair for library in libraries for pair in library.effects.items())
    found: dict[str, Any] = {effect: each for effect, each in payloads if is_typeddict(each)}
    return found | {each.name.text: each for owner in modules[::-1] for each in owner.effects}


def _interrupt(b: Builder, effect: str, data: py.Expr | None) -> py.Expr:
    name = py.Subscript(b.typing("Literal"), [py.string(effect)])
    return py.Subscript(b.runtime("Interrupt"), [name, data or b.typing("Any")])


def _payload(b: Builder, effect: str, declared: Any) -> py.Expr | None:
    if isinstance(declared, n.EffectDeclaration):
        type = b.checked.written(declared.payload)
        return quoted_if_early(b, lambda: spell(b, type, f"{effect} data"))
    return b.imports.name(declared.__module__, declared.__name__) if declared else None
