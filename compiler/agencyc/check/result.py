"""What the checker found out about a program."""

from dataclasses import dataclass, field

from agencyc import resolve as r
from agencyc.diagnostics import Diagnostic
from agencyc.syntax import nodes as n

from . import types as t
from .effects.summaries import Summaries


@dataclass(frozen=True, slots=True)
class Slot:
    """What a variable is declared to hold.

    `reads` is the type of a read that nothing has narrowed, and `accepts` is what may be assigned.
    `annotation` is the type that its latest declaration wrote down.
    """

    reads: t.Type = t.ANY
    accepts: t.Type = t.ANY
    annotation: t.Type | None = None


@dataclass(eq=False, slots=True)
class Inferred:
    """What was found in one module's code. It holds until that or an imported module changes."""

    expressions: dict[n.Node, t.Type] = field(default_factory=dict)
    holders: dict[n.Node, t.Type] = field(default_factory=dict)
    slots: dict[r.Variable, Slot] = field(default_factory=dict)
    signatures: dict[r.Definition, t.Function] = field(default_factory=dict)
    is_trusted: bool = False


@dataclass(eq=False, slots=True)
class Checked:
    """The diagnostics, and the types that lowering uses.

    Nothing is inferred for a `@tc-nocheck` module: its expressions and variables are all `any`.
    What it writes down is still known: `written`, `llm_output` and `injected_schema`.
    """

    diagnostics: list[Diagnostic] = field(default_factory=list)
    expressions: dict[n.Node, t.Type] = field(default_factory=dict)
    variables: dict[r.Variable, t.Type] = field(default_factory=dict)
    returns: dict[n.Node, t.Type] = field(default_factory=dict)
    has_python_types: bool = False
    """Whether any annotation names something that is imported from Python."""
    annotations: dict[n.Node, t.Type] = field(default_factory=dict)
    outputs: dict[n.Call, t.Type] = field(default_factory=dict)
    schemas: dict[n.Call, tuple[str, t.Type]] = field(default_factory=dict)
    summaries: Summaries = field(default_factory=Summaries)
    written_sources: set[n.Node] = field(default_factory=set)
    """The paths and URLs of attachments that are written in the source."""
    untrusted: dict[n.Node, t.Type] = field(default_factory=dict)
    """The types of the expressions of `@tc-nocheck` modules, and of those with type errors."""
    holders: dict[n.Node, t.Type] = field(default_factory=dict)
    """The type that each object literal is meant to have, and that each object pattern takes."""
    inferred: dict[r.Module, Inferred] = field(default_factory=dict)

    def type_of(self, expression: n.Expression) -> t.Type:
        """The type of `expression` where it stands, narrowed by the tests that lead there."""
        return self.expressions.get(expression, t.ANY)

    def includes_result(self, expression: n.Expression) -> bool:
        """Whether the author was told that this may be a failure. Checking does not affect that."""
        return any(isinstance(each, t.Result) for each in t.shapes(self.apparent_type(expression)))

    def apparent_type(self, expression: n.Node) -> t.Type:
        """The type that the annotations give `expression`, whether or not they are trusted."""
        return self.expressions.get(expression) or self.untrusted.get(expression, t.ANY)

    def variable_type(self, variable: r.Variable) -> t.Type:
        """A type that covers everything `variable` ever holds."""
        return self.variables.get(variable, t.ANY)

    def return_type(self, function: n.Function | n.Block) -> t.Type:
        """What a call gives, declared or inferred. For `T!` that is `Result<T>`."""
        return self.returns.get(function, t.ANY)

    def written(self, annotation: n.Type) -> t.Type:
        """What `annotation` means, with utility types, `keyof`, `T["k"]` and `&` worked out."""
        return self.annotations.get(annotation, t.ANY)

    def llm_output(self, call: n.Call) -> t.Type | None:
        """The annotation that says what this `llm()` call asks for. None is plain text."""
        return self.outputs.get(call)

    def injected_schema(self, call: n.Call) -> tuple[str, t.Type] | None:
        """The `Schema<...>` parameter that `call` omits, and the type whose schema fills it."""
        return self.schemas.get(call)
