"""Making Results, and turning errors into them."""

import logging
import sys
from collections.abc import Awaitable, Callable
from inspect import isawaitable
from types import CodeType
from typing import Any, NoReturn, ParamSpec, TypeVar, overload

from typing_extensions import TypeIs

from agency_runtime.values import AgencyError, Failure, Result, Success, to_json, to_text
from agency_runtime.values.errors import Replay
from agency_runtime.values.results import FailureUsed, as_result

from .branch import branch_variable, current_branch
from .frames import Frame
from .places import current_place, place_of
from .recording import error_text
from .redacting import for_logs

P = ParamSpec("P")
T = TypeVar("T")

logger = logging.getLogger("agency_runtime")


@overload
def success() -> Success[None]: ...
@overload
def success(value: T) -> Success[T]: ...
def success(value: object = None) -> Success[Any]:
    return Success(value)


def failure(message: Any = None, data: Any = None) -> Failure:
    """A failure that names the calling `def` and its arguments."""
    text = message if isinstance(message, str) else to_json(message)
    branch = branch_variable.get(None)
    made = Failure(text, data if isinstance(data, dict) else {})
    if branch is None:
        return made
    _attribute(made, branch.frame)
    if owner := _written_around(sys._getframe(1).f_code, branch.frame):
        made.function_name, made.args = owner.signature.name, owner.bound_arguments()
    return made


def is_success(value: object) -> TypeIs[Success[Any]]:
    return type(value) is Success


def is_failure(value: object) -> TypeIs[Failure]:
    return type(value) is Failure


def throw(message: Any = "") -> NoReturn:
    raise AgencyError(to_text(message))


@overload
async def attempt(
    action: Callable[P, Awaitable[Result[T]]], /, *arguments: P.args, **named: P.kwargs
) -> Result[T]: ...
@overload
async def attempt(
    action: Callable[P, Awaitable[T]], /, *arguments: P.args, **named: P.kwargs
) -> Result[T]: ...
@overload
async def attempt(
    action: Callable[P, Result[T]], /, *arguments: P.args, **named: P.kwargs
) -> Result[T]: ...
@overload
async def attempt(
    action: Callable[P, T], /, *arguments: P.args, **named: P.kwargs
) -> Result[T]: ...
async def attempt(action: Callable[..., Any], /, *arguments: Any, **named: Any) -> Result[Any]:
    """`try`: the action's value as a Result, or its error as a failure."""
    try:
        value = action(*arguments, **named)
        return as_result(await value if isawaitable(value) else value)
    except Exception as error:
        return failure_from(error, current_branch().frame)


def begin_destructive() -> None:
    """Note that the current function has started something that is unsafe to repeat."""
    current_branch().frame.own_scope().destructive_ran = True


def failure_from(error: Exception, frame: Frame) -> Failure:
    if isinstance(error, FailureUsed):
        run = current_branch().run
        if run.last_failure[0] != error.failure.error:
            run.last_failure = (error.failure.error, place_of(error))
        return error.failure
    if isinstance(error, MemoryError) and (parent := current_branch().run.setup.parent):
        parent.out_of_memory()
    made = Failure(error_text(error))
    current_branch().run.last_failure = (made.error, error)
    return _attribute(made, frame)


def note_place(made: Failure) -> None:
    """Remember the line of Agency code for which the runtime is making this failure."""
    current_branch().run.last_failure = (made.error, current_place())


async def discard(outcome: object, /) -> None:
    """Await a call whose value nothing reads. A failure is logged, unless it is being replayed."""
    value = await outcome if isawaitable(outcome) else outcome
    if type(value) is Failure and not (run := current_branch().run).replaying:
        place, text = current_place(), for_logs(value.error, run)
        logger.warning("%sA failure was discarded: %s", f"{place}: " if place else "", text)


def replays_version_1() -> bool:
    branch = branch_variable.get(None)
    return branch is not None and branch.run.replays_version_1


Replay.is_version_1 = replays_version_1


def report(error: BaseException, where: str) -> None:
    """Log an error that the program carries on from, unless it is being replayed."""
    run = current_branch().run
    if not run.replaying:
        place, text = place_of(error), for_logs(error_text(error), run)
        logger.error("%sError in %s: %s", f"{place}: " if place else "", where, text)


def _attribute(made: Failure, innermost: Frame) -> Failure:
    # A block belongs to the `def` around it, not to a library function that it was passed to.
    is_from_block = innermost.signature.kind == "block"
    for frame in innermost.outwards():
        made.destructive_ran |= frame.scope is not None and frame.scope.destructive_ran
        signature = frame.signature
        if signature.kind != "block" and not (is_from_block and signature.library):
            if signature.kind != "top level":
                made.function_name = signature.name
                made.args = frame.bound_arguments()
            break
    return made


def _written_around(code: CodeType, innermost: Frame) -> Frame | None:
    """For a block's code, the activation of the function that it is written in, whoever runs it."""
    name, is_nested, _ = code.co_qualname.partition(".<locals>.")
    for frame in innermost.outwards() if is_nested else ():
        body = getattr(frame.signature.body, "__code__", None)
        if body and body.co_qualname == name and body.co_filename == code.co_filename:
            return None if frame.signature.kind == "top level" else frame
    return None
