"""What the checker found out about a program, and what names refer to where only types can tell."""

from dataclasses import dataclass, field

from agencyc import resolve as r
from agencyc.diagnostics import Diagnostic
from agencyc.syntax import nodes as n

from . import types as t
from .library import Library
from .python_types import PythonTypes
from .summaries import Summaries


@dataclass(frozen=True, slots=True)
class VariableType:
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
    slots: dict[r.Variable, VariableType] = field(default_factory=dict)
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


def holder_of(checked: Checked, node: n.Member | n.Object | n.ObjectPattern) -> t.Type:
    """The type whose fields `node` reads, fills or takes apart."""
    if isinstance(node, n.Member):
        return checked.apparent_type(node.value)
    return checked.holders.get(node, t.ANY)


def fields_of(holder: t.Type) -> list[t.Field]:
    """The fields of every alternative of `holder`, so a name may come more than once."""
    objects = filter(None, map(t.as_object, t.cases(holder)))
    return [field for each in objects for field in each.fields]


def function_called(checked: Checked, call: n.Call) -> t.Function | None:
    """The function whose parameters the arguments of `call` fill, or bind for `.partial()`."""
    callees = [call.callee]
    if isinstance(call.callee, n.Member) and call.callee.name.text == "partial":
        callees.insert(0, call.callee.value)
    shapes = (t.shape(t.without_null(checked.apparent_type(each))) for each in callees)
    return next((each for each in shapes if isinstance(each, t.Function)), None)


def parameter_named(checked: Checked, call: n.Call, name: str) -> r.Binding | None:
    """The parameter that a named argument of `call` fills, if it is written in Agency."""
    function = function_called(checked, call)
    if function and isinstance(source := function.source, r.Definition):
        for each in source.syntax.parameters:
            if each.name.text == name:
                return source.module.bindings[each.name]
    return None


def library_type(binding: r.StdFunction | r.StdType) -> t.Type:
    library = Library(binding.module)
    return library.named(binding) if isinstance(binding, r.StdType) else library.function(binding)


def python_type(annotation: r.PythonType) -> t.Type:
    return PythonTypes(lenient=False).read(annotation)
