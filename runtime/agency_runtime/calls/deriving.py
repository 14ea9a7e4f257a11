"""`.partial`, `.describe`, `.rename` and `.preapprove`: new functions from old."""

import re
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from dataclasses import replace
from typing import Any, TypeVar, cast

from agency_runtime.core import (
    GUARD_EFFECT,
    InterruptInfo,
    Signature,
    Verdict,
    approve,
    handle,
    pass_,
    signature_of,
)
from agency_runtime.values import AgencyError, describe_kind, to_text

from .invoking import call_by_name
from .python import python_signature

F = TypeVar("F", bound=Callable[..., Any])
Derived = Callable[..., Coroutine[Any, Any, Any]]


def partial(function: Any, /, **bound: Any) -> Derived:
    """Fix some arguments, by name. A model that is given the result never learns of them."""
    signature = _signature(function, "partial")
    for name in bound:
        if name in signature.hidden:
            raise AgencyError(f"The parameter '{name}' of {signature.name} is already bound.")
        if all(parameter.name != name for parameter in signature.parameters):
            raise AgencyError(f"Unknown parameter '{name}' in .partial() of {signature.name}.")
    return _derive(
        lambda given: call_by_name(function, signature, given | bound),
        replace(
            signature,
            hidden=signature.hidden.union(bound),
            describe=lambda: _without_parameters(signature.description, bound),
        ),
        bound_values(function) | bound,
    )


def bound_values(function: Any) -> dict[str, Any]:
    """What `.partial` has bound, by parameter. It is kept off the signature, which caches hold."""
    bound: dict[str, Any] = vars(function).get("_bound", {}) if signature_of(function) else {}
    return bound


def describe(function: F, text: Any, /) -> F:
    """Give a function another description as a tool."""
    return _changed(function, "describe", describe=lambda: to_text(text))


def rename(function: F, name: Any, /) -> F:
    """Give a function another name as a tool."""
    return _changed(function, "rename", name=to_text(name))


def preapprove(function: F, /) -> F:
    """Approve the function's interrupts, as the innermost handler. Guard trips are left alone."""
    signature = _signature(function, "preapprove")

    async def approving(given: dict[str, Any]) -> Any:
        with handle(_approve_all_but_guards):
            return await call_by_name(function, signature, given)

    return cast(F, _derive(approving, replace(signature), bound_values(function)))


async def _approve_all_but_guards(interrupt: InterruptInfo) -> Verdict:
    return pass_() if interrupt["effect"] == GUARD_EFFECT else approve()


def _changed(function: F, method: str, **changes: Any) -> F:
    signature = _signature(function, method)
    changed = replace(signature, **changes)
    bound = bound_values(function)
    return cast(F, _derive(lambda given: call_by_name(function, signature, given), changed, bound))


def _derive(
    run: Callable[[dict[str, Any]], Awaitable[Any]], signature: Signature, bound: dict[str, Any]
) -> Derived:
    async def derived(*arguments: Any, **named: Any) -> Any:
        return await run(signature.bind(arguments, named))

    if signature.kind == "block":
        signature.kind = "function"
    derived.__name__ = signature.name
    signature.attach_to(derived)
    vars(derived)["_bound"] = bound
    return derived


def _signature(function: Any, method: str) -> Signature:
    if not callable(function):
        raise AgencyError(f"Cannot use .{method}() on {describe_kind(function)}.")
    return signature_of(function) or python_signature(function)


def _without_parameters(description: str, names: Iterable[str]) -> str:
    """Drop each one's `@param` line, with the lines that continue it."""
    for name in names:
        entry = rf"^[ \t]*@param\s+{re.escape(name)}\b.*(\n(?![ \t]*(@|$)).*)*\n?"
        description = re.sub(entry, "", description, flags=re.MULTILINE)
    return description.strip()
