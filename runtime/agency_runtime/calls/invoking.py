"""Calling a function value that is known only at run time: once, or in a branch for each item."""

import sys
from collections.abc import Awaitable, Callable
from inspect import CO_COROUTINE, CO_VARARGS, isawaitable
from typing import Any, TypeVar, overload

from agency_runtime.core import Signature, signature_of
from agency_runtime.core.branches import Arm, Branches
from agency_runtime.values import AgencyError, Failure, Result, describe_kind
from agency_runtime.values.access import Python
from agency_runtime.values.crossing import Method
from agency_runtime.values.iteration import iterate_pairs
from agency_runtime.values.records import Handle
from agency_runtime.values.results import as_result, unwrap

from .foreign import is_native
from .python import call_python, python_signature

Simple = TypeVar("Simple", bound=str | float)
AsyncFunction = Callable[..., Awaitable[Any]]


@overload
async def call(function: Callable[..., Simple], /, *arguments: Any, **named: Any) -> Simple: ...
@overload
async def call(
    function: Callable[..., Awaitable[Simple]], /, *arguments: Any, **named: Any
) -> Simple: ...
@overload
async def call(function: Any, /, *arguments: Any, **named: Any) -> Any: ...
async def call(function: Any, /, *arguments: Any, **named: Any) -> Any:
    """Call any function value. Arguments are named as in Agency.

    As in JavaScript, an Agency function ignores surplus arguments and gets null for missing ones.
    """
    signature = signature_of(function)
    if signature is not None and signature.kind != "block":
        fewest, most = signature.arity
        if not named and len(arguments) >= fewest:
            return await function(*arguments[:most])
        return await call_by_name(function, signature, _by_name(signature, arguments, named))
    if is_native(function):
        value = function(*_fitted(function, arguments, pads=not named), **named)
        return await value if isawaitable(value) else value
    _check_callable(function)
    if Python.is_out_of_reach:
        raise AgencyError("A child program cannot call Python.")
    return await call_python(function, arguments, named, call)


async def call_with_block(function: Any, block: Any, /, *arguments: Any, **named: Any) -> Any:
    """Call a function with a trailing block, which fills its last parameter."""
    signature = signature_of(function)
    if signature is None or signature.kind == "block" or not signature.parameters:
        return await call(function, *arguments, block, **named)
    given = _by_name(signature, arguments, named)
    last = signature.parameters[-1]
    given[last.name] = [*given.get(last.name, ()), block] if last.variadic else block
    return await call_by_name(function, signature, given)


async def call_by_name(function: Any, signature: Signature, given: dict[str, Any]) -> Any:
    """Call a function with arguments by Agency name, in which a variadic one is an array."""
    arguments, named = signature.arrange(given)
    if signature_of(function) is None:
        return await call(function, *arguments, **named)
    return await function(*arguments, **named)


def adapt(function: Any, count: int) -> AsyncFunction:
    """An async callable that takes `count` arguments, and passes on those that `function` wants."""
    signature = signature_of(function)
    if signature is not None and signature.kind != "block":
        fewest, most = signature.arity
        fits = fewest <= count <= most
    elif is_native(function):
        code = (signature.body if signature else function).__code__
        if code.co_name == "<lambda>" and "__source__" in function.__globals__:
            return _awaitable(function, code.co_argcount, count)
        fits = code.co_argcount == count and bool(signature or code.co_flags & CO_COROUTINE)
    else:
        _check_callable(function)
        wanted = _wanted_by_python(function)
        return lambda *arguments: call(function, *arguments[:wanted])
    if fits:
        exact: AsyncFunction = function
        return exact
    return lambda *arguments: call(function, *arguments)


def _awaitable(block: Callable[..., Any], takes: int, offered: int) -> AsyncFunction:
    """For a block that is a lambda. Most take one item, which needs no tuple."""
    missing = (None,) * (takes - offered)

    async def of_one(item: Any, _position: Any = None, _all: Any = None, _more: Any = None) -> Any:
        return block(item)

    async def of_any(*arguments: Any) -> Any:
        return block(*arguments[:takes] + missing)

    return of_one if takes == 1 <= offered <= 4 else of_any


async def pipe(value: Any, function: Any) -> Result[Any]:
    """`value |> function`: a failure skips the function, and a success is unwrapped for it."""
    if isinstance(value, Failure):
        return value
    return as_result(await call(function, unwrap(value)))


def _by_name(
    signature: Signature, arguments: tuple[Any, ...], named: dict[str, Any]
) -> dict[str, Any]:
    given = signature.bind(arguments, {})
    for name, value in named.items():
        parameter = next((each for each in signature.parameters if each.name == name), None)
        if parameter is None:
            raise AgencyError(f"{signature.name} has no parameter named '{name}'.")
        if name in given and not (parameter.variadic and not given[name]):
            raise AgencyError(f"{signature.name} got two values for '{name}'.")
        given[name] = value
    return given


def _fitted(function: Any, arguments: tuple[Any, ...], *, pads: bool) -> tuple[Any, ...]:
    """Read from the code object, since a block is new each time and `inspect` is slow."""
    signature = signature_of(function)
    body = signature.body if signature else function
    code = body.__code__
    missing = code.co_argcount - len(body.__defaults__ or ()) - len(arguments)
    if missing > 0 and pads:
        return arguments + (None,) * missing
    return arguments if code.co_flags & CO_VARARGS else arguments[: code.co_argcount]


def _wanted_by_python(function: Any) -> int:
    """Python's optional parameters are options, not places for an item's index."""
    if isinstance(function, Handle | Method):
        return 1
    parameters = python_signature(function).parameters
    if parameters and parameters[0].variadic:
        return sys.maxsize
    required = [each for each in parameters if not each.is_optional]
    return max(1, len(required)) if parameters or not hasattr(function, "__code__") else 0


def _check_callable(function: Any) -> None:
    if hasattr(type(function), "with_options"):
        raise AgencyError(f"'{function.name}' is a node, so it cannot be called. Use goto.")
    if not callable(function):
        raise AgencyError(f"Cannot call {describe_kind(function)}: it is not a function.")


async def fork(items: Any, body: Callable[..., Any], *, shared: bool = False) -> list[Any]:
    """Run `body` on every item at once, and give the results in the items' order."""
    async with Branches(shared=shared) as branches:
        arms = _start(branches, items, body)
    return [arm.value for arm in arms]


async def race(items: Any, body: Callable[..., Any], *, shared: bool = False) -> Any:
    """Give the result of the first branch to finish and cancel the rest. No items give null."""
    async with Branches(shared=shared, racing=True) as branches:
        _start(branches, items, body)
    return branches.winner.value if branches.winner else None


def _start(branches: Branches, items: Any, body: Callable[..., Any]) -> list[Arm[Any]]:
    pairs = list(iterate_pairs(items))
    signature = signature_of(body)
    is_block = signature is None or signature.kind == "block"
    code = getattr(signature.body if signature else body, "__code__", None)
    count = 2 if is_block and code is not None and code.co_argcount > 1 else 1
    run = adapt(body, count)
    return [branches.start(run, *pair[:count]) for pair in pairs]
