"""Matching a call's arguments to a function's parameters."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from agencyc.diagnostics import did_you_mean
from agencyc.syntax import nodes as n

from . import types as t
from .context import Context
from .mismatches import require
from .reporting import counted, listed


@dataclass(slots=True)
class Given:
    """A call's arguments, sorted by kind. A `Spread` hides the positions of those after it."""

    positional: list[n.Expression] = field(default_factory=list)
    unplaced: list[n.Expression | n.Spread] = field(default_factory=list)
    named: dict[str, n.NamedArgument] = field(default_factory=dict)


def sort_arguments(cx: Context, arguments: Sequence[n.Argument]) -> Given:
    given = Given()
    for each in arguments:
        if isinstance(each, n.NamedArgument):
            if given.named.setdefault(each.name.text, each) is not each:
                cx.infer(each.value)
        elif (
            isinstance(each, n.Spread)
            or given.unplaced
            or (given.named and not isinstance(each, n.Block))
        ):
            given.unplaced.append(each)
        else:
            given.positional.append(each)
    return given


def value_of(argument: n.Argument) -> n.Expression:
    return argument.value if isinstance(argument, (n.NamedArgument, n.Spread)) else argument


def argument_of(
    call: n.Call | n.Guard | n.Thread, position: int | None, name: str
) -> n.Expression | None:
    """The argument at `position`, or the one called `name`."""
    for index, each in enumerate(call.arguments):
        if isinstance(each, n.Spread):
            position = None
        elif each.name.text == name if isinstance(each, n.NamedArgument) else index == position:
            return value_of(each)
    return None


def infer_all(cx: Context, arguments: Sequence[n.Argument], block: n.Block | None = None) -> None:
    """Check the arguments of a call about which nothing is known."""
    for each in arguments:
        cx.infer(value_of(each))
    if block:
        cx.infer(block)


def infer_unplaced(cx: Context, given: Given, parameter: t.Parameter | None, callee: str) -> None:
    """Check spread arguments. `parameter` is the one that the first spread item fills."""
    for each in given.unplaced:
        type = cx.infer(value_of(each))
        if not isinstance(each, n.Spread):
            continue
        if not any(isinstance(s, (t.Array, t.Instance)) or t.is_vague(s) for s in t.shapes(type)):
            message = f"only an array can be spread into a call, not `{t.show(t.widen(type))}`"
            cx.report(each, "AG6020", message, "remove the `...`")
        elif parameter and each is given.unplaced[0]:
            element, wanted = t.element_of(type), parameter.type
            if not cx.known.relations.overlap(element, wanted):
                shown = t.show(t.widen(element))
                message = f"`{callee}` takes `{t.show(wanted)}` here, but these items are `{shown}`"
                cx.report(each, "AG6021", message, "each item becomes one argument")


def check_options(cx: Context, given: Given, options: t.Object, callee: str) -> None:
    """Check the named arguments of a built-in, which are the fields of `options`."""
    for name, argument in given.named.items():
        option = options.by_name.get(name)
        cx.infer(argument.value, option.type if option else None)
        if option:
            require(cx, argument.value, option.type, "AG6014", f"`{name}` of `{callee}`")
        elif not options.fields:
            message = f"`{callee}` takes no named arguments"
            cx.report(argument.name, "AG6011", message, "pass the values by position")
        else:
            names = list(options.by_name)
            hint = did_you_mean(name, names) or f"it takes {listed(names, limit=30)}"
            cx.report(argument.name, "AG6012", f"`{callee}` has no option `{name}`", hint)


def options_of(**types: t.Type) -> t.Object:
    """The options of a built-in. Null means that an option is not given."""
    return t.Object(tuple(t.Field(name, t.nullable(type), True) for name, type in types.items()))


def check_count(
    cx: Context,
    place: n.Node,
    callee: str,
    count: int,
    limits: tuple[int, int | None],
    codes: tuple[str, str, str] = ("AG6016", "AG6017", "AG6018"),
    *,
    hint: str | None = None,
    warn: bool = False,
) -> None:
    """Report `count` arguments where it lies outside `limits`, with one of three `codes`."""
    least, most = limits
    if most is None:
        code, wanted = codes[1], f"at least {counted(least, 'argument')}"
    elif least == most:
        code, wanted = codes[0], counted(most, "argument")
    else:
        code, wanted = codes[2], f"{least} to {counted(most, 'argument')}"
    if count < least or (most is not None and count > most):
        cx.report(place, code, f"`{callee}` takes {wanted}, but has {count}", hint, warn=warn)


def limits_of(parameters: Sequence[t.Parameter]) -> tuple[int, int | None]:
    least = sum(not each.optional for each in parameters)
    return least, None if any(each.variadic for each in parameters) else len(parameters)


def parameter_at(parameters: Sequence[t.Parameter], position: int) -> t.Parameter | None:
    """The parameter that takes the argument at `position`."""
    for index, each in enumerate(parameters):
        if index == position or each.variadic:
            return each
    return None
