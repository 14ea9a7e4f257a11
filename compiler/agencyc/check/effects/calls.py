"""What each kind of call runs, and which functions its value may hold.

It errs one way: what is handed to code that cannot be seen is taken to be called there.
"""

from collections.abc import Iterator, Sequence
from functools import cache

from agency_runtime.methods import lookup
from agencyc import resolve as r
from agencyc.check import types as t
from agencyc.check.arguments import value_of
from agencyc.check.methods import FUNCTION_METHODS
from agencyc.check.rows import receiver_of
from agencyc.check.summaries import Does, Edge, Under
from agencyc.syntax import nodes as n

from . import attachments
from .graph import PURE_BUILTINS, FunctionValue, ParameterUse
from .places import Place, merged
from .walk import Walker

_ONLY_LOOKING = frozenset({"print", "printJSON", "keys", "values", "entries"})
_STORING = frozenset({"push", "unshift", "splice", "fill", "add", "set"})


def call(w: Walker, node: n.Call | n.New) -> Place | None:
    block = node.block if isinstance(node, n.Call) else None
    given = [*node.arguments, *([block] if block else [])]
    return _invoke(w, node, node.callee, given)


def pipe(w: Walker, node: n.Pipe) -> Place | None:
    if not isinstance(node.stage, n.Catch):
        return _invoke(w, node.stage, node.stage, [node.value])
    stage = node.stage.value
    return merged((_invoke(w, stage, stage, [node.value]), w.visit(node.stage.fallback)))


def _invoke(w: Walker, call: n.Node, callee: n.Node, given: Sequence[n.Argument]) -> Place | None:
    bindings = w.module.bindings
    match binding := bindings.get(callee):
        case r.Definition():
            return _call_definition(w, call, binding, given)
        case r.StdFunction() | r.Builtin():
            return _call_library(w, call, binding, given)
        case r.JsGlobal(name):
            return _call_global(w, call, name, given)
        case None if isinstance(callee, n.Member):
            if isinstance(owner := bindings.get(callee.value), r.JsGlobal):
                return _call_global(w, call, f"{owner.name}.{callee.name.text}", given)
            return _call_method(w, call, callee, given)
        case r.PythonImport():
            return _call_python(w, call, w.graph.function(binding), given)
    w.does(Does.CALL_VALUE)
    return _call_value(w, call, w.visit(callee), given)


def _call_python(
    w: Walker, call: n.Node, callee: FunctionValue, given: Sequence[n.Argument]
) -> Place | None:
    w.run(callee.value.call, call)
    values = [_hand_over(w, each) for each in given]
    w.graph.passed.take(merged(values))
    kept = (v for v, each in zip(values, given, strict=True) if not isinstance(each, n.Block))
    return merged((callee.gives, *kept, *(each.returned() for each in values if each)))


def _hand_over(w: Walker, argument: n.Argument, under: Under = Under.NOTHING) -> Place | None:
    value = w.visit(argument)
    w.may_run(value, argument, under)
    return value


def _call_definition(
    w: Walker, call: n.Node, callee: r.Definition, given: Sequence[n.Argument]
) -> Place:
    function = w.graph.function(callee)
    parameters = w.graph.variables_of(callee.syntax.parameters, callee.module)
    passed: dict[r.Variable, list[tuple[Place, n.Node]]] = {}
    for argument, receivers in _matched(given, parameters, getattr(call, "block", None)):
        if value := w.visit(argument):
            for parameter in receivers:
                w.graph.variable(parameter).take_argument(value)
                passed.setdefault(parameter, []).append((value, argument))
    w.run(function.value.call, call, Under.GOTO if callee.is_node else Under.NOTHING)
    result = Place().take(function.gives)
    # Among functions that call each other, one may not have been looked at yet.
    links = w.graph.links.get(callee)
    for link in _every_link(parameters) if links is None else links:
        for value, place in passed.get(link.parameter, ()):
            target = value.result if link.uses_result else value.call
            if link.user == 0:
                w.run(target, place, link.under)
            else:
                (result.call, result.result)[link.user - 1].edges.append(Edge(target, link.under))
                result.sources.append(value)
    return result


def _call_value(
    w: Walker, call: n.Node, callee: Place | None, given: Sequence[n.Argument]
) -> Place | None:
    arguments = merged([_hand_over(w, each, Under.ELSEWHERE) for each in given])
    if callee is not None:
        w.run(callee.call, call)
    declared = t.shape(w.type_of(call.callee)) if isinstance(call, n.Call) else t.ANY
    for effect in sorted(declared.raises or ()) if isinstance(declared, t.Function) else ():
        w.run(w.graph.effect(effect), call)
    w.graph.passed.take(arguments)
    return merged((callee and callee.returned(), arguments, arguments and arguments.returned()))


def _call_library(
    w: Walker, call: n.Node, callee: r.StdFunction | r.Builtin, given: Sequence[n.Argument]
) -> Place | None:
    function, name = w.graph.function(callee), callee.name
    w.run(function.value.call, call)
    if isinstance(call, n.Call) and name in attachments.NAMING_SOURCES:
        w.mark_later(call)
    if name in attachments.SENDERS:
        _attach_later(w, call, name)
    if name in PURE_BUILTINS or name in _ONLY_LOOKING:
        return w.visit_all(given)
    if name in ("fork", "race") or _callback_parameters(callee):
        callbacks = _callbacks_among(given, callee)
        return _call_back(w, None, given, callbacks, is_selecting=_selects(name))
    if name == "setLlmOptions":
        w.graph.default_tools.take(w.visit_all(given))
        return None
    if name == "llm" and given and not isinstance(given[0], n.Spread | n.NamedArgument):
        w.evaluate(given[:1])
        given = given[1:]
    for argument in given:
        value = _hand_over(w, argument, Under.TOOL_LIST if name == "llm" else Under.ELSEWHERE)
        if name == "callback" and value:
            w.graph.code[argument] = value.call
            if w.running.subject is None and w.running.kind == "entry":
                w.callbacks[w.module].edges.append(Edge(value.call))
    return function.gives if function.gives.call.edges else None


def _attach_later(w: Walker, call: n.Node, sender: str) -> None:
    edges, under, module = w.running.edges, w.under, w.module
    if sender not in ("llm", "generateImage"):
        under |= Under.ELSEWHERE

    def attach() -> None:
        if not isinstance(call, n.Call) or w.sources.may_read(call, sender, module):
            edges.extend(Edge(each, under, call, module) for each in w.graph.attaching())

    w.later.append(attach)


def _call_back(
    w: Walker,
    receiver: Place | None,
    given: Sequence[n.Argument],
    callbacks: Sequence[n.Argument],
    *,
    is_selecting: bool,
) -> Place | None:
    """A call such as `map`, which passes its other arguments to its callbacks."""
    data = Place().take(receiver)
    data.take(w.visit_all(each for each in given if each not in callbacks))
    results = Place()
    for argument in callbacks:
        if isinstance(block := value_of(argument), n.Block):
            callback = w.block(block, merged((data, results)))
        elif (named := w.visit(argument)) is not None:
            callback = named
            if named.call.subject is None:
                w.does(Does.CALL_VALUE)
            w.may_run(data, argument, Under.ELSEWHERE)
            w.graph.passed.take(data)
            results.take(data).take(data.returned())
        else:
            continue
        w.run(callback.call, argument)
        results.take(callback.returned())
    return merged((data, results)) if is_selecting else results


def _call_global(w: Walker, call: n.Node, name: str, given: Sequence[n.Argument]) -> Place | None:
    row = lookup("global", name) or lookup("new", name)
    if row is None or row.module.endswith(".world"):
        w.does(Does.ACT)
    elif "->" in row.signature:
        return _call_back(w, None, given, given[1:], is_selecting=True)
    values = [w.visit(each) for each in given]
    if name == "Object.assign" and given:
        w.store(given[0], values[0], merged(values[1:]))
    return merged(values)


def _call_method(
    w: Walker, call: n.Node, callee: n.Member, given: Sequence[n.Argument]
) -> Place | None:
    name, shapes = callee.name.text, t.shapes(t.without_null(w.type_of(callee.value)))
    if name in FUNCTION_METHODS and _is_function(w, callee.value):
        return _derive(w, call, w.visit(callee.value), name, given)
    rows = [(kind := receiver_of(each)) and lookup(kind[0], name) for each in shapes]
    is_built_in = bool(rows) and all(rows)
    is_untyped = all(map(t.is_vague, shapes))
    if not (is_built_in or (is_untyped and name in ("push", "unshift"))):
        return _call_any_method(w, call, callee, given)
    receiver = w.visit(callee.value)
    if row := next((each for each in rows if each and "->" in each.signature), None):
        callbacks = _first_and_blocks(given)
        selects = _selects(row.name)
        return _call_back(w, receiver, given, callbacks, is_selecting=selects)
    arguments = w.visit_all(given)
    if name in _STORING:
        w.store(callee.value, receiver, arguments)
    elif any(each and each.is_async for each in rows):
        w.may_run(arguments, call)
    elif not is_built_in or any(isinstance(s, t.Instance) and s.name == "Schema" for s in shapes):
        w.may_run(receiver, call)
    return merged((receiver, arguments))


def _call_any_method(
    w: Walker, call: n.Node, callee: n.Member, given: Sequence[n.Argument]
) -> Place | None:
    """A function in a field, a method of a Python object, or a built-in method after all."""
    name, receiver = callee.name.text, w.member(callee)
    if name not in r.method_names():
        w.does(Does.CALL_VALUE)
        return _call_value(w, call, receiver, given)
    if (row := lookup("array", name)) and "->" in row.signature:
        w.may_run(receiver, call)
        result = _call_back(
            w, receiver, given, _first_and_blocks(given), is_selecting=_selects(name)
        )
        return merged((result, receiver and receiver.returned()))
    result = _call_value(w, call, receiver, given)
    if name in _STORING:
        w.store(callee.value, receiver, result)
    under = Under.APPROVAL if name == "preapprove" else Under.NOTHING
    return Place().take(merged((receiver, result)), under)


def _is_function(w: Walker, node: n.Node) -> bool:
    while isinstance(node, n.Call) and isinstance(node.callee, n.Member):
        if node.callee.name.text not in FUNCTION_METHODS:
            break
        node = node.callee.value
    binding = w.module.bindings.get(node)
    is_named = isinstance(binding, r.Definition | r.StdFunction)
    return is_named or isinstance(t.shape(w.type_of(node)), t.Function)


def _derive(
    w: Walker, call: n.Node, function: Place | None, method: str, given: Sequence[n.Argument]
) -> Place:
    """`f.partial(...)` and its kin. The new function may call or return what is bound."""
    if isinstance(call, n.Call):
        w.mark_later(call)
    under = Under.HANDLER | Under.APPROVAL if method == "preapprove" else Under.NOTHING
    derived = Place().take(function, under)
    if bound := w.visit_all(given):
        w.graph.passed.take(bound)
        for vertex in (derived.call, derived.result):
            vertex.edges += [Edge(each, Under.ELSEWHERE) for each in (bound.call, bound.result)]
    return derived


def _matched(
    given: Sequence[n.Argument], parameters: list[r.Variable], block: n.Node | None
) -> Iterator[tuple[n.Argument, list[r.Variable]]]:
    """Each argument, with the parameters that it may go to."""
    is_placed = True
    for position, argument in enumerate(given):
        is_placed &= not isinstance(argument, n.Spread)
        if isinstance(argument, n.NamedArgument):
            yield argument, [each for each in parameters if each.name == argument.name.text]
        elif argument is block:
            yield argument, parameters[-1:]
        else:
            yield (
                argument,
                (parameters[position:][:1] or parameters[-1:]) if is_placed else parameters,
            )


def _every_link(parameters: list[r.Variable]) -> Iterator[ParameterUse]:
    for parameter in parameters:
        for user in range(3):
            yield ParameterUse(user, parameter, False, Under.ELSEWHERE)
            yield ParameterUse(user, parameter, True, Under.ELSEWHERE)


@cache
def _callback_parameters(function: r.StdFunction | r.Builtin) -> list[tuple[int, str]]:
    parameters = function.signature.parameters if isinstance(function, r.StdFunction) else ()
    return [(i, p.name) for i, p in enumerate(parameters) if "Callable" in str(p.annotation)]


def _callbacks_among(
    given: Sequence[n.Argument], function: r.StdFunction | r.Builtin
) -> list[n.Argument]:
    wanted = _callback_parameters(function) or [(1, "")]
    return [
        each
        for position, each in enumerate(given)
        if isinstance(each, n.Block | n.Spread)
        or any(
            each.name.text == name if isinstance(each, n.NamedArgument) else position == index
            for index, name in wanted
        )
    ]


def _first_and_blocks(given: Sequence[n.Argument]) -> list[n.Argument]:
    """The callback of a built-in method. `reduce(0) as (a, b) { }` has it last."""
    return [each for each in given if isinstance(each, n.Block)] or list(given[:1])


def _selects(name: str) -> bool:
    """Whether a function with a callback may give back what it was given."""
    return name not in ("map", "mapWithIndex", "flatMap", "fork", "race")
