"""Rules for lists of parameters and arguments."""

from functools import cache

from agencyc.diagnostics import did_you_mean
from agencyc.syntax import nodes as n

from .model import Module, Variable
from .report import Report

THREAD_OPTIONS = ("label", "summarize", "continue", "session", "hidden")


@cache
def method_names() -> frozenset[str]:
    """The names of the built-in methods of values and of functions."""
    from agency_runtime.methods import ROWS

    names = {row.name.rpartition(".")[2] for row in ROWS}
    return frozenset(names | {"partial", "describe", "rename", "preapprove"})


def check_argument_order(call: n.Call, report: Report, *, takes_options: bool) -> None:
    """An object of options may come anywhere after the first argument."""
    after_named = False
    takes_options = takes_options and not any(
        isinstance(a, n.NamedArgument) for a in call.arguments[:1]
    )
    for argument in call.arguments:
        if isinstance(argument, n.NamedArgument):
            after_named = True
        elif after_named and isinstance(argument, n.Spread):
            report.error(argument, "a spread cannot follow a named argument", "AG6023")
        elif after_named and not takes_options and not isinstance(argument, n.Block):
            report.error(argument, "a positional argument cannot follow a named one", "AG6024")


def check_repeated_names(call: n.Call | n.New | n.Guard | n.Thread, report: Report) -> None:
    given: set[str] = set()
    for name in (each.name for each in call.arguments if isinstance(each, n.NamedArgument)):
        if name.text in given:
            report.error(name, f"`{name.text}` is given twice", "AG6013", hint="remove one of them")
        given.add(name.text)


def check_defaults(owner: n.Function | n.Block, module: Module, report: Report) -> None:
    """A default that is not a literal is worked out in the call, in the parameters' order."""
    unready = set()
    for parameter in reversed(owner.parameters):
        if parameter.default and not is_literal(parameter.default):
            unready.add(module.bindings[parameter.name])
            for part in n.walk(parameter.default):
                if isinstance(part, n.Name) and module.bindings.get(part) in unready:
                    hint = "a default can use the parameters before it"
                    report.error(part, f"the parameter `{part.text}` has no value yet", hint=hint)


def is_literal(node: n.Expression) -> bool:
    if isinstance(node, n.Unary) and node.operator == "-":
        return isinstance(node.operand, n.Number)
    return isinstance(node, n.Null | n.Boolean | n.Number | n.String)


def check_thread_options(thread: n.Thread, report: Report) -> None:
    check_repeated_names(thread, report)
    given: dict[str, n.NamedArgument] = {}
    for argument in thread.arguments:
        if not isinstance(argument, n.NamedArgument):
            hint = 'for example `thread(label: "research")`'
            report.error(argument, "a thread's options must be named", hint=hint)
            continue
        name = argument.name.text
        given[name] = argument
        if name not in THREAD_OPTIONS:
            hint = did_you_mean(name, THREAD_OPTIONS) or "it takes " + ", ".join(THREAD_OPTIONS)
            report.error(argument.name, f"a thread has no option `{name}`", "AG6012", hint=hint)
        elif thread.subthread and name in ("continue", "session"):
            hint = f"open `thread({name}: ...)`, and put the `subthread` inside it"
            report.error(argument, f"a subthread cannot take `{name}`", hint=hint)
    if not thread.subthread and "continue" in given and "session" in given:
        hint = "`continue` reopens a thread by its id, and `session` by its name: keep one"
        report.error(given["session"], "`continue` and `session` are mutually exclusive", hint=hint)


def check_function(function: n.Function, module: Module, report: Report) -> None:
    after_default = False
    for parameter in function.parameters:
        if parameter.default is not None or parameter.optional:
            after_default = True
        elif after_default and not (
            parameter.variadic or isinstance(parameter.type, n.FunctionType)
        ):
            message = f"`{parameter.name.text}` needs a default, as a parameter before it has one"
            report.error(parameter, message, "AG6039", hint="put those with defaults last")
    for part in n.walk(function.docstring) if function.docstring else ():
        match module.bindings.get(part):
            case Variable(kind="parameter", name=name):
                message = f"a docstring cannot use the parameter `{name}`"
                hint = "a model reads it before any call; use a global or a static"
                report.error(part, message, "AG6002", hint=hint)


def check_type_declaration(alias: n.TypeDeclaration, module: Module, report: Report) -> None:
    after_default = False
    for parameter in alias.type_parameters:
        if parameter.default is not None:
            after_default = True
        elif after_default:
            message = f"`{parameter.name.text}` must come before the type parameters with defaults"
            report.error(parameter, message, "AG1001")
    for value in alias.value_parameters:
        if value.default is not None:
            check_value_argument(alias.name.text, value.default, module, report)


def check_value_argument(alias: str, value: n.Expression, module: Module, report: Report) -> None:
    for part in n.walk(value):
        binding = module.bindings.get(part)
        if isinstance(binding, Variable) and binding.kind != "static":
            message = f"the type `{alias}` cannot take the variable `{binding.name}`"
            hint = "pass a literal, or make it a `static const`"
            report.error(part, message, "AG7007", hint=hint)
