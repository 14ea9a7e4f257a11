"""The decorators that make Python functions behave as Agency's do."""

import functools
from collections.abc import Awaitable, Callable, Coroutine, Mapping, Sequence
from dataclasses import replace
from inspect import CO_VARARGS
from itertools import islice
from types import CodeType, FunctionType
from typing import Any, TypeVar, cast, overload

import anyio

from agency_runtime.values import AgencyError, Failure
from agency_runtime.values.results import FailureUsed

from .branch import OUTSIDE_A_RUN, Branch, branch_variable, current_branch
from .callbacks import notify
from .frames import Frame, FrameState
from .guards import salvage
from .outcomes import failure_from, report
from .signals import Rejection, TooDeep, Unwind
from .signatures import Signature, camel_case, signature_of
from .ticks import replayable, rest
from .trampoline import on_the_trampoline
from .trips import GuardTripped

Body = TypeVar("Body", bound=Callable[..., Coroutine[Any, Any, Any]])

# Nested coroutines use Python's stack, so every 64th call goes on in a task, or on a trampoline.
_LAST_OF_64 = 63
_CALLS_SHOWN = 8


@overload
def function(body: Body, /) -> Body: ...
@overload
def function(
    *,
    name: str | None = None,
    names: Mapping[str, str] | None = None,
    description: Callable[[], str] | None = None,
    destructive: bool = False,
    idempotent: bool = False,
    handoff: bool = False,
) -> Callable[[Body], Body]: ...
def function(body: Any = None, /, *, description: Any = None, **options: Any) -> Any:
    """Define a `def`.

    An error or a rejected interrupt in it becomes its failure. If a failure is passed to a
    parameter that does not accept one, the body is skipped and that failure is returned.
    """
    return _decorate(body, str, describe=description, **options)


@overload
def library(body: Body, /) -> Body: ...
@overload
def library(
    *,
    name: str | None = None,
    names: Mapping[str, str] | None = None,
    raises: Sequence[str] = (),
    gives: Sequence[str] = (),
    destructive: bool = False,
    idempotent: bool = False,
    test_only: bool = False,
    withheld: Sequence[str] = (),
) -> Callable[[Body], Body]: ...
def library(body: Any = None, /, **options: Any) -> Any:
    """Define a function of the standard library. Agency code sees its names in camelCase."""
    return _decorate(body, camel_case, library=True, **options)


def block(body: Body, /) -> Body:
    """Define a block. It has its own draft, and a rejection becomes its result; errors pass."""
    return cast(Body, activate(Signature(body, "block", "block")))


def _decorate(
    body: Any, spell: Callable[[str], str], *, name: str | None = None, **options: Any
) -> Any:
    if body is None:
        return functools.partial(_decorate, spell=spell, name=name, **options)
    signature = Signature(body, name or spell(body.__name__), **options)
    return functools.update_wrapper(activate(signature), body, updated=())


def activate(signature: Signature) -> Callable[..., Coroutine[Any, Any, Any]]:
    """The function that runs `signature.body` in a frame of its own. This is the hot path."""
    body = signature.body
    is_destructive = signature.destructive
    current = branch_variable.get

    async def call(*arguments: Any, **named: Any) -> Any:
        try:
            branch = current()
        except LookupError:
            raise AgencyError(OUTSIDE_A_RUN) from None
        frame = Frame()
        frame.caller = caller = branch.frame
        frame.depth = branch.depth = depth = branch.depth + 1
        frame.signature = signature
        frame.arguments = arguments
        frame.named = named
        frame.scope = None
        branch.frame = frame
        try:
            if next(branch.ticks):
                await rest()
            is_plain = depth & _LAST_OF_64 != _LAST_OF_64 and depth <= branch.plain_depth
            for argument in arguments:
                if type(argument) is Failure:
                    is_plain = False
            if is_plain and not named and not is_destructive:
                value = await body(*arguments)
            else:
                value = await _call_carefully(branch, frame)
        except (Exception, Rejection, GuardTripped) as error:
            value = await _recover(branch, frame, error)
        finally:
            branch.frame, branch.depth = caller, depth - 1
            if frame.scope is not None:
                _close(branch, frame.scope, caller)
        if frame.scope is not None and frame.scope.destructive_ran and type(value) is Failure:
            return replace(value, destructive_ran=True)
        return value

    signature.attach_to(call)
    return call


def pure(body: Body, /) -> Body:
    """Define a `def` that has no effects and makes no Results, and so rarely needs a frame."""
    framed, code, defaults = function(body), body.__code__, body.__defaults__ or ()
    signature = signature_of(framed)
    assert signature is not None
    if code.co_flags & CO_VARARGS:
        return framed
    names = code.co_varnames[: code.co_argcount]

    def by_name(values: tuple[Any, ...]) -> dict[str, Any]:
        return {name: e for name, e in zip(names, values, strict=True) if e is not _LEFT_OUT}

    async def recover(error: Any, *values: Any) -> Failure:
        branch = current_branch()
        return await _recover(branch, _next_frame(branch, signature, (), by_name(values)), error)

    namespace = {
        "body": body,
        "defaults": defaults,
        "framed": (lambda *values: framed(**by_name(values))) if defaults else framed,
        "recover": recover,
        **_FOR_PURE_CALLS,
    }
    # Each function has its own copy of the code, which takes its names and adapts to it.
    shared = _pure_call(len(names), len(defaults))
    own = shared.replace(co_varnames=names + shared.co_varnames[len(names) :])
    call = FunctionType(own, namespace, argdefs=(_LEFT_OUT,) * len(defaults))
    signature.attach_to(call)
    return cast(Body, functools.update_wrapper(call, body, updated=()))


_LEFT_OUT = object()
_FOR_PURE_CALLS = {
    "current": branch_variable.get,
    "rest": rest,
    "on_the_trampoline": on_the_trampoline,
    "caught": (Exception, Rejection, GuardTripped),
    "Failure": Failure,
    "LEFT_OUT": _LEFT_OUT,
}


@functools.cache
def _pure_call(count: int, optional: int) -> CodeType:
    """The code that calls a function with `count` parameters, `optional` of them at the end.

    It is written out as `dataclasses` writes `__init__`, since `*arguments` doubles its cost.
    """
    names = [f"_{place}" for place in range(count)]
    given, failures = ", ".join(names), "".join(f" or type({e}) is Failure" for e in names)
    for place in range(-optional, 0):
        names[place] += f" if {names[place]} is not LEFT_OUT else defaults[{place}]"
    source = f"""
async def call({given}):
    branch = current(None)
    if branch is None{failures}:
        return await framed({given})
    depth = branch.depth
    needs_stack = False
    if depth > 50 or branch.plain_depth < 64:  # a quicker test, which most calls fail
        needs_stack = depth & {_LAST_OF_64} == {_LAST_OF_64 - 1}
        if depth + {_CALLS_SHOWN} >= branch.plain_depth or (
            needs_stack and branch.run.journal.has_old_yields  # greenlets bypass a trampoline
        ):
            return await framed({given})
    branch.depth = depth + 1
    try:
        if next(branch.ticks):
            await rest()
        if needs_stack:
            return await on_the_trampoline(body({", ".join(names)}))
        return await body({", ".join(names)})
    except caught as error:
        return await recover(error, {given})
    finally:
        branch.depth = depth
"""
    code: CodeType = compile(source, "<pure call>", "exec").co_consts[0]
    return code


def _next_frame(
    branch: Branch, signature: Signature, arguments: tuple[Any, ...], named: dict[str, Any]
) -> Frame:
    frame = Frame()
    frame.caller, frame.depth, frame.scope = branch.frame, branch.depth + 1, None
    frame.signature, frame.arguments, frame.named = signature, arguments, named
    return frame


def synchronous(function: Callable[..., Coroutine[Any, Any, Any]]) -> Callable[..., Any]:
    """A pure library function or method, for callers that give it nothing that can wait.

    It fails as the original does, but no callback hears of it.
    """
    signature = signature_of(function)
    if signature is None:
        return lambda *arguments: _finish(function(*arguments))

    def call(*arguments: Any, **named: Any) -> Any:
        branch = current_branch()
        caller = branch.frame
        frame = branch.frame = _next_frame(branch, signature, arguments, named)
        try:
            if branch.run.journal.has_old_yields:
                from .old_ticks import count_call

                count_call(branch, rest)
            return _refused_failure(frame) or _finish(signature.body(*arguments, **named))
        except Exception as error:
            return failure_from(error, frame)
        finally:
            branch.frame = caller

    return call


def _finish(running: Coroutine[Any, Any, Any]) -> Any:
    try:
        running.send(None)
    except StopIteration as end:
        return end.value
    running.close()
    raise AssertionError("the compiler awaits every call that can wait")


async def _call_carefully(branch: Branch, frame: Frame) -> Any:
    signature = frame.signature
    if frame.depth > (limit := branch.run.setup.max_call_depth):
        names = [outer.signature.name for outer in islice(frame.outwards(), _CALLS_SHOWN)]
        raise TooDeep(
            f"Maximum call depth exceeded ({frame.depth} > {limit}). "
            f"The latest calls: {' -> '.join(reversed(names))}. "
            "If the recursion is meant to go this deep, raise maxCallDepth in agency.json."
        )
    is_function = signature.kind == "function"
    if is_function and (refused := _refused_failure(frame)) is not None:
        return refused
    is_observed = is_function and branch.plain_depth < 0
    started = branch.run.elapsed
    if is_observed:
        await notify(
            "onFunctionStart",
            {
                "functionName": signature.name,
                "args": frame.bound_arguments(),
                "moduleId": signature.origin,
            },
        )
    if signature.destructive:
        frame.own_scope().destructive_ran = True
    try:
        running = signature.body(*frame.arguments, **frame.named)
        needs_stack = frame.depth & _LAST_OF_64 == _LAST_OF_64
        value = await (_on_a_fresh_stack(running) if needs_stack else running)
    except (Exception, Rejection) as error:
        if not is_observed:
            raise
        value = await _recover(branch, frame, error)
    if is_observed:
        ending = {"functionName": signature.name, "timeTaken": branch.run.elapsed - started}
        await notify("onFunctionEnd", ending)
    return value


def _refused_failure(frame: Frame) -> Failure | None:
    if not any(type(value) is Failure for value in (*frame.arguments, *frame.named.values())):
        return None
    bound = frame.bound_arguments()
    for parameter in frame.signature.parameters:
        given = bound.get(parameter.name)
        for value in given if parameter.variadic and given else (given,):
            if type(value) is Failure and not parameter.accepts_failures:
                hop = {"name": frame.signature.name, "param": parameter.name}
                return replace(value, skipped_functions=[*value.skipped_functions, hop])
    return None


async def _on_a_fresh_stack(running: Awaitable[Any]) -> Any:
    values: list[Any] = []
    errors: list[BaseException] = []

    async def go_on() -> None:
        try:
            values.append(await replayable(current_branch(), running))
        except (Exception, Unwind) as error:
            errors.append(error)

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(go_on)
    if errors:
        raise errors.pop()
    return values[0]


async def _recover(
    branch: Branch, frame: Frame, error: Exception | Rejection | GuardTripped
) -> Failure:
    if isinstance(error, Rejection):
        return Failure(error.reason, rejected=True)
    if isinstance(error, GuardTripped):
        await salvage(branch, frame, error)
        raise error
    signature = frame.signature
    if signature.kind == "block":
        raise error
    if isinstance(error, FailureUsed):
        return failure_from(error, frame)  # as if the function had returned it
    if signature.kind == "node":
        branch.run.uncaught = error
    elif not signature.library:
        report(error, signature.name)
        return replace(failure_from(error, frame), is_uncaught_error=True)
    return failure_from(error, frame)


def _close(branch: Branch, scope: FrameState, caller: Frame) -> None:
    if scope.outer_callbacks is not None:
        branch.callbacks = scope.outer_callbacks
    if scope.destructive_ran:
        caller.own_scope().destructive_ran = True
