"""How each kind of function is called, and the help that is shown inside a call."""

import re
from inspect import cleandoc
from typing import NamedTuple

from agency_runtime.methods import Row, lookup
from agencyc import resolve as r
from agencyc.check import function_called, library_type, llm_options, python_type
from agencyc.check import types as t
from agencyc.syntax import nodes as n

from .lookup import InPython, Target, in_python, occurrence_at
from .python_sources import find_in_python
from .workspace import Analysis

_MOST_OPTIONS = 6
_BUILTINS = {
    "llm": ("prompt", "", "Ask the model. The type that it is assigned to shapes the answer."),
    "fork": ("items, block", "any[]", "Run a block for every item at once, and give all results."),
    "race": ("items, block", "any", "Run a block for every item at once; the first result wins."),
    "success": ("value?", "Result", "A Result that holds a value."),
    "failure": ("message, data?", "Result", "A Result that says what went wrong."),
    "isSuccess": ("result", "boolean", "Whether a Result holds a value."),
    "isFailure": ("result", "boolean", "Whether a value is a failure."),
    "approve": ("value?", "", "In a handler: allow the action, unless another handler rejects it."),
    "reject": ("reason?", "", "In a handler: refuse the action."),
    "propagate": ("", "", "In a handler: leave the decision to the host."),
    "pass": ("", "", "In a handler: give no verdict."),
    "throw": ("message", "never", "End with an error, which `try` turns into a failure."),
    "checkpoint": ("", "number", "Mark this place in the run, to `restore` it later."),
    "getCheckpoint": ("id", "any", "The checkpoint that has this id."),
    "restore": ("checkpoint, overrides?", "never", "Go back to a checkpoint."),
}  # fmt: skip


class ParameterHelp(NamedTuple):
    """`name` is None if it cannot be given by name."""

    label: str
    name: str | None = None
    by_position: bool = True


class SignatureHelp(NamedTuple):
    head: str
    parameters: list[ParameterHelp]
    result: str = ""
    docstring: str = ""

    def __str__(self) -> str:
        inside = ", ".join(each.label for each in self.parameters)
        return f"{self.head}({inside})" + (f": {self.result}" if self.result else "")

    def about(self, parameter: ParameterHelp) -> str:
        found = re.search(rf"^@param {parameter.name}\b[ :-]*(.*)", self.docstring, re.MULTILINE)
        return found[1] if found else ""


def signature_of(analysis: Analysis, target: Target) -> SignatureHelp | None:
    match target:
        case r.Definition():
            return _of_definition(analysis, target)
        case r.StdFunction() if isinstance(type := library_type(target), t.Function):
            return _of_type(f"def {target.name}", type, target.signature.description)
        case r.JsGlobal(name) if row := lookup("global", name) or lookup("new", name):
            return signature_of(analysis, row)
        case Row(is_property=False):
            labels = (
                _label(p.name, p.type.text, p.optional, p.variadic) for p in target.parameters
            )
            return SignatureHelp(target.name, [*map(ParameterHelp, labels)], target.returns)
        case r.Builtin(name) if name in _BUILTINS:
            listed, result, about = _BUILTINS[name]
            parameters = [ParameterHelp(each) for each in listed.split(", ") if each]
            if name in ("fork", "race"):
                parameters.append(ParameterHelp("shared?: boolean", "shared", by_position=False))
            return SignatureHelp(
                name, parameters + options(llm_options()) * (name == "llm"), result, about
            )
        case r.PythonImport():
            return signature_of(analysis, in_python(target))
        case InPython():
            return _of_python(analysis, target)
    return None


def options(fields: t.Object) -> list[ParameterHelp]:
    return [
        ParameterHelp(f"{each.name}?: {t.show(t.without_null(each.type))}", each.name, False)
        for each in fields.fields
    ]


def docstring_of(definition: r.Definition) -> str:
    match definition.syntax.docstring:
        case n.String(text):
            return cleandoc(text)
        case n.InterpolatedString(span=span):
            return cleandoc(definition.module.syntax.source_of(span)[3:-3])
    return ""


def _of_definition(analysis: Analysis, definition: r.Definition) -> SignatureHelp:
    syntax, source_of = definition.syntax, definition.module.syntax.source_of
    parameters = [
        ParameterHelp(" ".join(source_of(p.span).split()), p.name.text) for p in syntax.parameters
    ]
    inferred = analysis.checked.inferred.get(definition.module)
    type = inferred.signatures.get(definition) if inferred else None
    result = t.show(t.widen(type.result)) if type else ""
    if syntax.return_type:
        result = source_of(syntax.return_type.span) + "!" * syntax.validated
    variables = ", ".join(each.name.text for each in syntax.type_parameters)
    head = f"{'node' if definition.is_node else 'def'} {definition.name}"
    return SignatureHelp(
        head + f"<{variables}>" * bool(variables), parameters, result, docstring_of(definition)
    )


def _of_type(head: str, function: t.Function, docstring: str = "") -> SignatureHelp:
    parameters = [
        ParameterHelp(_label(each.name, t.show(each.type), each.optional, each.variadic), each.name)
        for each in function.parameters or ()
    ]
    return SignatureHelp(head, parameters, t.show(function.result), docstring)


def _label(name: str | None, type: str, optional: bool, variadic: bool = False) -> str:
    if variadic:
        return f"...{name or '_'}: {type}[]"
    return f"{name}{'?' * optional}: {type}" if name else type


def _python_symbol(analysis: Analysis, target: InPython) -> r.PythonSymbol:
    symbol: r.PythonSymbol = analysis.project.python.module(target.source)
    for name in filter(None, target.name.split(".")):
        symbol = symbol.member(name) if isinstance(symbol, r.PythonModule) else None
    return symbol


def _of_python(analysis: Analysis, target: InPython) -> SignatureHelp | None:
    symbol = _python_symbol(analysis, target)
    function = symbol.constructor if isinstance(symbol, r.PythonClass) else symbol
    if not isinstance(function, r.PythonFunction):
        return None
    parameters = [
        ParameterHelp(
            _label(each.name, t.show(python_type(each.type)), each.optional),
            each.name if position >= function.by_name else None,
            position < function.by_position,
        )
        for position, each in enumerate(function.parameters)
    ]
    found = find_in_python(analysis.project, target)
    name, docstring = target.name.rpartition(".")[2], found.docstring if found else ""
    if isinstance(symbol, r.PythonClass):
        return SignatureHelp(f"class {name}", parameters, "", docstring)
    return SignatureHelp(f"def {name}", parameters, t.show(python_type(function.result)), docstring)


def signature_called(analysis: Analysis, call: n.Call | n.New) -> SignatureHelp | None:
    callee = call.callee
    if isinstance(callee, n.Name | n.Member):
        named = occurrence_at(analysis, callee.span.end_line, callee.span.end_column - 1)
        if signature := named and signature_of(analysis, named.target):
            return signature
    function = function_called(analysis.checked, call) if isinstance(call, n.Call) else None
    if function is None or function.parameters is None:
        return None
    return _of_type(getattr(function.source, "name", ""), function)


def signature_help(analysis: Analysis, line: int, column: int) -> tuple[SignatureHelp, int] | None:
    """The innermost call around the cursor, and which of its parameters is being given."""
    for node in reversed(n.nodes_at(analysis.module.syntax, line, column)):
        if isinstance(node, n.Block) and not node.inline:
            break
        if (
            isinstance(node, n.Call | n.New)
            and node.callee.span[2:] < (line, column) < node.span[2:]
        ):
            signature = signature_called(analysis, node)
            return signature and _shortened(signature, _active(signature, node, line, column))
    return None


def _shortened(signature: SignatureHelp, active: int) -> tuple[SignatureHelp, int]:
    """Of a long list of options, only the one that is being given."""
    placed = [each for each in signature.parameters if each.by_position]
    if len(signature.parameters) - len(placed) <= _MOST_OPTIONS:
        return signature, active
    given = signature.parameters[active : active + 1] if active >= len(placed) else []
    shown = [*placed, *given, ParameterHelp("...options")]
    return signature._replace(parameters=shown), min(active, len(placed))


def _active(signature: SignatureHelp, call: n.Call | n.New, line: int, column: int) -> int:
    parameters = signature.parameters
    position = sum(each.span[2:] < (line, column) for each in call.arguments)
    match call.arguments[position:]:
        case [n.NamedArgument(name), *_]:
            return next(
                (i for i, p in enumerate(parameters) if p.name == name.text), len(parameters)
            )
    if position < len(parameters) and not parameters[position].by_position:
        return len(parameters)
    gathering = (index for index, each in enumerate(parameters) if each.label.startswith("..."))
    return min([position, *gathering])
