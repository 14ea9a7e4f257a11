"""What is known about the whole program while its parts are checked in turn."""

from collections.abc import Callable
from dataclasses import dataclass, field

from agencyc import resolve as r
from agencyc.syntax import nodes as n

from . import types as t
from .annotations import Annotations
from .effects.rules import Raising
from .library import Libraries
from .payloads import Payloads
from .reporting import Reporter
from .result import Checked, Slot
from .writes import Writes


@dataclass(eq=False, slots=True)
class Knowledge:
    checked: Checked
    reporter: Reporter
    libraries: Libraries
    annotations: Annotations
    payloads: Payloads
    relations: t.Relations
    raising: Raising
    effect_rules: list[Callable[[], None]] = field(default_factory=list)
    writes: Writes = field(default_factory=Writes)
    slots: dict[r.Variable, Slot] = field(default_factory=dict)
    signatures: dict[r.Definition, t.Function] = field(default_factory=dict)

    def signature(self, definition: r.Definition) -> t.Function:
        """The type of a function. An inferred result is `any` until its body has been checked."""
        if definition not in self.signatures:
            syntax, module = definition.syntax, definition.module
            parameters = tuple(self.parameter(each, module) for each in syntax.parameters)
            result: t.Type = t.ANY
            if syntax.return_type:
                result = self.annotations.written(syntax.return_type, module)
            result = t.as_result(result) if syntax.validated else result
            self.signatures[definition] = t.Function(parameters, result, source=definition)
        return self.signatures[definition]

    def parameter(self, syntax: n.Parameter, module: r.Module) -> t.Parameter:
        """A parameter as callers see it. One with a `!` takes anything, and checks it when run."""
        type = self.annotations.written(syntax.type, module) if syntax.type else t.ANY
        if syntax.validated:
            type = t.ANY
        elif syntax.variadic:
            type = t.element_of(type)
        elif syntax.optional or isinstance(syntax.default, n.Null):
            type = t.nullable(type)
        optional = syntax.optional or syntax.variadic or syntax.default is not None
        return t.Parameter(syntax.name.text, type, optional, syntax.variadic)
