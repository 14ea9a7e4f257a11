"""What names refer to, where only types can tell: fields, named arguments and outside functions."""

from agencyc import resolve as r
from agencyc.syntax import nodes as n

from . import types as t
from .library import Library
from .python_types import PythonTypes
from .result import Checked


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
