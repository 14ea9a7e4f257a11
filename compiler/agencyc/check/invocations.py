"""Calls of Agency and standard library functions, and of values with a function type."""

from collections.abc import Sequence
from dataclasses import replace

from agencyc import resolve as r
from agencyc.diagnostics import did_you_mean
from agencyc.syntax import nodes as n

from . import types as t
from .arguments import (
    Given,
    check_count,
    infer_all,
    infer_unplaced,
    limits_of,
    parameter_at,
    sort_arguments,
)
from .context import Context
from .mismatches import require
from .reporting import listed


def invoke(cx: Context, call: n.Call, function: t.Function) -> t.Type:
    """Check the arguments of `call`, and give its result."""
    bound: dict[str, t.Type] = {}
    if function.parameters is None:
        infer_all(cx, call.arguments, call.block)
    else:
        bound = _Invocation(cx, call, function, function.parameters).check()
    if _is_library(function):
        # `filter` may leave only some of a union's members; see also `lenient`.
        bound = {k: t.lenient(v) for k, v in bound.items() if len(t.cases(t.widen(v))) == 1}
    elif not _is_generic(function):
        return function.result
    return _instantiate(function.result, bound)


def _is_library(function: t.Function) -> bool:
    return isinstance(function.source, r.StdFunction)


def _is_generic(function: t.Function) -> bool:
    source = function.source
    return isinstance(source, r.Definition) and bool(source.syntax.type_parameters)


class _Invocation:
    def __init__(
        self, cx: Context, call: n.Call, function: t.Function, parameters: Sequence[t.Parameter]
    ) -> None:
        self._cx = cx
        self._call = call
        self._function = function
        self._parameters = parameters
        self._filled: set[str | None] = set()
        self._bound: dict[str, t.Type] = {}
        source = function.source
        # A written function type says what a caller may pass, not what the function needs.
        self._is_declared = isinstance(source, (r.Definition, r.StdFunction))
        self._name = getattr(source, "name", None) or cx.quote(call.callee, "the function")

    def check(self) -> dict[str, t.Type]:
        """Check the arguments, and give what they show a generic function's variables to be."""
        cx, call = self._cx, self._call
        given = sort_arguments(cx, call.arguments)
        for position, value in enumerate(given.positional):
            self._pass(value, parameter_at(self._parameters, position))
        if given.unplaced:
            next_parameter = parameter_at(self._parameters, len(given.positional))
            infer_unplaced(cx, given, next_parameter, self._name)
        unknown = [each for each in given.named.values() if not self._pass_named(each)]
        takes_block = call.block is None or self._pass_block(call.block)
        if self._is_declared and takes_block and not (given.unplaced or unknown):
            self._check_count(given)
        return {} if given.unplaced else self._bound

    def _pass(self, value: n.Expression, parameter: t.Parameter | None) -> None:
        cx = self._cx
        wanted = parameter.type if parameter else t.ANY
        if parameter:
            self._filled.add(parameter.name)
        if _is_library(self._function) and not isinstance(wanted, t.Primitive):
            type = cx.infer(value, _for_callers(_instantiate(wanted, self._bound)))
            learn(wanted, type, self._bound)
            wanted = _for_callers(t.substitute(wanted, {}))
        elif _is_generic(self._function):
            type = cx.infer(value, _instantiate(wanted, self._bound))
            learn(wanted, type, self._bound)
        else:
            type = cx.infer(value, wanted)
        if parameter and wanted is not t.ANY:
            name = f"`{parameter.name}` of" if parameter.name else "this argument of"
            warn = may_only_fail(type) or _is_block_for(value, wanted)
            require(cx, value, wanted, "AG6019", f"{name} `{self._name}`", warn=warn)

    def _pass_named(self, argument: n.NamedArgument) -> bool:
        cx, name = self._cx, argument.name.text
        parameter = next((each for each in self._parameters if each.name == name), None)
        if parameter and name in self._filled:
            message = f"`{name}` is given both by position and by name"
            code = "AG6027" if parameter.variadic else "AG6026"
            cx.report(argument.name, code, message, "remove one of them")
        elif parameter is None and self._is_declared:
            hint = suggest_parameter(name, self._parameters)
            cx.report(argument.name, "AG6025", f"`{self._name}` has no parameter `{name}`", hint)
        self._pass(argument.value, parameter and by_name(parameter))
        return parameter is not None

    def _pass_block(self, block: n.Block) -> bool:
        last = self._parameters[-1] if self._parameters else None
        if last and any(map(_may_be_function, t.shapes(last.type))):
            self._pass(block, last)
            return True
        self._pass(block, None)
        if self._is_declared:
            hint = "a block fills the last parameter, which must have a function type"
            message = f"`{self._name}` does not take a block"
            self._cx.report(self._call.callee, "AG6015", message, hint)
        return False

    def _check_count(self, given: Given) -> None:
        cx, call = self._cx, self._call
        parameters = [self._with_schema(each) for each in self._parameters]
        count = len(given.positional) + len(given.named) + (call.block is not None)
        least, most = limits_of(parameters)
        missing = [p.name or "" for p in parameters if not (p.optional or p.name in self._filled)]
        if missing and count >= least:
            message = f"`{self._name}` needs a value for {listed(missing)}"
            cx.report(call.callee, "AG6016", message)
        elif missing or (most is not None and len(given.positional) > most):
            hint = f"{listed(missing)} must be given" if missing else self._usage()
            check_count(cx, call.callee, self._name, count, (least, most), hint=hint)

    def _usage(self) -> str:
        names = ", ".join(each.name or "_" for each in self._parameters)
        return f"it is called as `{self._name}({names})`"

    def _with_schema(self, parameter: t.Parameter) -> t.Parameter:
        """A `Schema<...>` parameter may be left out: the type wanted of the call fills it."""
        if parameter.name in self._filled or not is_schema(parameter.type):
            return parameter
        cx, call = self._cx, self._call
        is_direct = cx.module.bindings.get(call.callee) is self._function.source
        if is_direct and parameter.name and call in cx.targets:
            cx.known.checked.schemas[call] = (parameter.name, cx.targets[call])
        return replace(parameter, optional=True)


def is_schema(type: t.Type) -> bool:
    type = t.without_null(type)
    return isinstance(type, t.Instance) and type.name == "Schema"


def by_name(parameter: t.Parameter) -> t.Parameter:
    """A variadic parameter that is given by name takes the whole array."""
    return replace(parameter, type=t.Array(parameter.type)) if parameter.variadic else parameter


def suggest_parameter(name: str, parameters: Sequence[t.Parameter]) -> str | None:
    names = [each.name for each in parameters if each.name]
    return did_you_mean(name, names) or (f"it takes {listed(names)}" if names else None)


def _for_callers(type: t.Type) -> t.Type:
    """The library tests what a callback gives for truth, so any result will do."""
    return replace(type, result=t.ANY) if isinstance(type, t.Function) else type


def _may_be_function(shape: t.Type) -> bool:
    return isinstance(shape, t.Function) or t.is_vague(shape)


def may_only_fail(type: t.Type) -> bool:
    """A failure may be passed anywhere: the call is skipped, and gives that failure."""
    inner = t.shape(type)
    return isinstance(inner, t.Result) and (inner.branch == "failure" or inner.value is t.ANY)


def _is_block_for(value: n.Expression, wanted: t.Type) -> bool:
    """The language puts no limit on what a block gives, so a misfit there is only suspect."""
    return isinstance(value, n.Block) and any(map(_may_be_function, t.shapes(wanted)))


def learn(pattern: t.Type, actual: t.Type, bound: dict[str, t.Type]) -> None:
    """Add to `bound` what the variables of `pattern` must be for a value of `actual` to fit it."""
    given = t.shape(actual)
    match pattern, given:
        case t.Variable(name), _:
            bound[name] = t.union(bound.get(name, t.NEVER), t.settle(actual))
        case t.Union(), _ if (rest := t.without_null(pattern)) != pattern:
            learn(rest, t.without_null(actual), bound)
        case t.Named(), _ if isinstance(actual, t.Named) and actual.binding is pattern.binding:
            _learn_parts(pattern, actual, bound)
        case t.Function(), t.Function():
            learn(pattern.result, given.result, bound)
        case t.Object(fields), t.Object():
            for each in fields:
                learn(each.type, t.field_type(given, each.name) or t.NEVER, bound)
        case t.Array() | t.Record() | t.Result() | t.Instance(), _ if type(given) is type(pattern):
            _learn_parts(pattern, given, bound)
        case _:
            # Nothing can be read off this argument, so its variables may be anything.
            for part in t.reachable(pattern):
                if isinstance(part, t.Variable):
                    bound[part.name] = t.ANY


def _learn_parts(pattern: t.Type, actual: t.Type, bound: dict[str, t.Type]) -> None:
    for wanted, given in zip(t.parts(pattern), t.parts(actual), strict=False):
        learn(wanted, given, bound)


def _instantiate(type: t.Type, bound: dict[str, t.Type]) -> t.Type:
    """`type` with its variables filled in. One that nothing has told about is `any`."""
    return t.substitute(type, {name: each for name, each in bound.items() if each is not t.NEVER})
