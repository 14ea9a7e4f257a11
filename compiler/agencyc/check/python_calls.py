"""Calls into Python, and members of Python modules. Only what is certainly wrong is reported."""

from agencyc import resolve as r
from agencyc.diagnostics import did_you_mean
from agencyc.syntax import nodes as n

from . import types as t
from .arguments import Given, check_count, infer_all, sort_arguments, value_of
from .context import Context
from .mismatches import hint_for, written_fields
from .reporting import listed


def symbol_of(cx: Context, node: n.Expression) -> r.PythonSymbol:
    binding = cx.module.bindings.get(node)
    if isinstance(binding, r.PythonImport):
        return binding.symbol
    return cx.module.python_members.get(node)


def python_member(cx: Context, node: n.Member) -> t.Type | None:
    """The type of a member of a Python module or enum. None if `node` is no such thing."""
    name, hint = node.name.text, None
    match owner := symbol_of(cx, node.value):
        case r.PythonModule():
            is_missing, known = owner.lacks(name), owner.names()
            hint = r.foreign_member(owner.source, name)
        case r.PythonClass(kind="enum") if name in owner.fields:
            return cx.known.annotations.python_results.read(r.PythonType(owner))
        case r.PythonClass(kind="enum"):
            is_missing = not (owner.open or name in owner.members or name.startswith("_"))
            known = owner.fields
        case _:
            return None
    if (
        is_missing
        and not node.optional
        and not cx.known.writes.may_add_field(cx.module, name, node.value)
    ):
        message = f"`{cx.quote(node.value)}` has no `.{name}`"
        cx.report(node.name, "AG2011", message, hint or did_you_mean(name, known))
    return t.ANY


def enum_value(cx: Context, node: n.Expression) -> t.Type | None:
    """The value of `Color.RED`."""
    owner = symbol_of(cx, node.value) if isinstance(node, n.Member) else None
    if isinstance(node, n.Member) and isinstance(owner, r.PythonClass) and owner.kind == "enum":
        member = owner.fields.get(node.name.text)
        return cx.known.annotations.python.read(member.type) if member else None
    return None


def call_python(cx: Context, node: n.Call | n.New) -> t.Type | None:
    """Check a call of a Python function or class. None if the callee is not known to be one."""
    match symbol := symbol_of(cx, node.callee):
        case r.PythonFunction():
            function: r.PythonFunction | None = symbol
            result = symbol.result
        case r.PythonClass():
            function, result = symbol.constructor, r.PythonType(symbol)
        case _:
            return None
    block = node.block if isinstance(node, n.Call) else None
    given = sort_arguments(cx, node.arguments)
    values = (*given.positional, *given.unplaced, *given.named.values())
    infer_all(cx, [value_of(each) for each in values], block)
    if function and not given.unplaced and not block:
        _check_arguments(cx, node.callee, function, given)
    type = t.substitute(cx.known.annotations.python_results.read(result), {})
    return t.ANY if t.is_null(type) else type


def _check_arguments(
    cx: Context, callee: n.Expression, function: r.PythonFunction, given: Given
) -> None:
    name, parameters = cx.quote(callee, "the function"), function.parameters
    filled = dict(zip(parameters[: function.by_position], given.positional, strict=False))
    by_name = {each.name: each for each in parameters[function.by_name :]}
    is_understood = True
    for label, argument in given.named.items():
        if label not in by_name and not function.takes_more_by_name:
            hint = did_you_mean(label, by_name) or (
                f"it takes {listed(list(by_name))}" * bool(by_name)
            )
            cx.report(argument.name, "AG6025", f"`{name}` has no parameter `{label}`", hint or None)
            is_understood = False
        elif (
            label in by_name
            and filled.setdefault(by_name[label], argument.value) is not argument.value
        ):
            message = f"`{label}` is given both by position and by name"
            cx.report(argument.name, "AG6026", message, "remove one of them")
    missing = [each.name for each in parameters if not (each.optional or each in filled)]
    if len(given.positional) > function.by_position and not function.takes_more_by_position:
        named = [f"{each.name}: ..." for each in parameters[function.by_position :]]
        usage = ", ".join([*(each.name for each in parameters[: function.by_position]), *named])
        least = sum(not each.optional for each in parameters[: function.by_position])
        limits, hint = (least, function.by_position), f"it is called as `{name}({usage})`"
        check_count(cx, callee, name, len(given.positional), limits, hint=hint)
    elif missing and is_understood:
        cx.report(callee, "AG6016", f"`{name}` needs a value for {listed(missing)}")
    for parameter, value in filled.items():
        _check_value(cx, value, parameter.type, f"`{parameter.name}` of `{name}`")


def _check_value(cx: Context, value: n.Expression, annotation: r.PythonType, place: str) -> None:
    wanted = t.substitute(cx.known.annotations.python.read(annotation), {})
    actual = cx.type_of(value)
    is_written = isinstance(value, n.String | n.Number | n.Boolean | n.Null | n.Array)
    if not _may_fit(actual if is_written else t.widen(actual), wanted):
        shown = t.show(actual if isinstance(actual, t.Literal | t.Primitive) else t.widen(actual))
        message = f"{place} must be `{t.show(wanted)}`, but this is `{shown}`"
        cx.report(value, "AG6019", message, hint_for(cx, value, actual, wanted))
    elif isinstance(value, n.Object) and isinstance(made := annotation.origin, r.PythonClass):
        _check_fields(cx, value, made)


def _check_fields(cx: Context, value: n.Object, made: r.PythonClass) -> None:
    """An object that is passed for a class becomes the arguments of that class."""
    if made.kind == "other" or made.open or not (made.constructor or made.kind == "typed dict"):
        return
    keys = [key for key, _ in written_fields(value.entries)]
    unknown = [key for key in keys if key.value not in made.fields]
    for key in unknown:
        hint = did_you_mean(key.value, made.fields) or f"its fields are {listed(list(made.fields))}"
        # Python ignores a surplus field, so the program may still do what is meant.
        cx.report(key, "AG2003", f"`{made.name}` has no field `{key.value}`", hint, warn=True)
    given = {key.value for key in keys}
    missing = [name for name, each in made.fields.items() if not (each.optional or name in given)]
    if missing and len(keys) == len(value.entries):
        cx.report(value, "AG6019", f"`{made.name}` needs a value for {listed(missing)}")


def _may_fit(actual: t.Type, wanted: t.Type) -> bool:
    return any(_may_be(one, other) for one in t.shapes(actual) for other in t.shapes(wanted)) or (
        actual is t.NEVER
    )


def _may_be(actual: t.Type, wanted: t.Type) -> bool:
    if t.is_vague(actual) or t.is_vague(wanted) or isinstance(actual, t.Result | t.Instance):
        return True
    if isinstance(actual, t.Literal) and isinstance(wanted, t.Literal):
        return actual.value == wanted.value
    if isinstance(actual, t.Array) and isinstance(wanted, t.Array):
        is_mixed = isinstance(t.shape(wanted.element), t.Object)
        return is_mixed or _may_fit(actual.element, wanted.element)
    if isinstance(wanted, t.Object | t.Record):
        return actual is t.OBJECT or isinstance(actual, t.Object | t.Record)
    if t.is_null(actual) or t.is_null(wanted):
        return t.is_null(actual) and t.is_null(wanted)
    given, asked = t.primitive_of(actual), t.primitive_of(wanted)
    return given is not None and (given is asked or (given, asked) == (t.BOOLEAN, t.NUMBER))
