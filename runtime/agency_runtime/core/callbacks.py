"""Lifecycle callbacks: the program's own, then the host's."""

from collections.abc import Awaitable, Callable
from inspect import isawaitable
from typing import Any

from agency_runtime.values import AgencyError

from .branch import calling_frame, current_branch, current_run
from .frames import Callback
from .outcomes import report
from .signals import Rejection

FUNCTION_EVENTS = frozenset({"onFunctionStart", "onFunctionEnd"})
EVENTS = FUNCTION_EVENTS | {
    "onAgentStart",
    "onAgentEnd",
    "onNodeStart",
    "onNodeEnd",
    "onLLMCallStart",
    "onLLMCallEnd",
    "onLLMRetry",
    "onLLMTimeout",
    "onToolCallStart",
    "onToolCallEnd",
    "onThreadStart",
    "onThreadEnd",
    "onStream",
    "onEmit",
    "onOAuthRequired",
    "onTrace",
}


def check_event(event: str) -> None:
    if event not in EVENTS:
        raise AgencyError(f'Unknown callback "{event}". Use one of: {", ".join(sorted(EVENTS))}.')


def add_callback(event: str, action: Callable[[Any], Awaitable[object]]) -> None:
    """Have `action` hear `event` until the calling function returns, in its callees too."""
    check_event(event)
    branch, frame = current_branch(), calling_frame()
    scope = frame.own_scope()
    if scope.outer_callbacks is None:
        scope.outer_callbacks = branch.callbacks
    added = (*branch.callbacks, Callback(event, action, frame.depth))
    branch.callbacks = tuple(sorted(added, key=lambda callback: -callback.depth))
    if event in FUNCTION_EVENTS:
        branch.plain_depth = -1


def is_observed(event: str) -> bool:
    """Whether anybody would hear `event`, so that its data is worth gathering."""
    branch = current_branch()
    if event in branch.run.setup.callbacks:
        return True
    return bool(branch.callbacks) and any(callback.event == event for callback in branch.callbacks)


async def notify(event: str, data: Any, *, to_host: bool = True) -> None:
    """Await each callback in turn. An error in one is logged. The host's stay silent on replay."""
    branch = current_branch()
    for callback in branch.callbacks:
        if callback.event == event and callback not in branch.running:
            try:
                with branch.inside(callback):
                    await callback.action(data)
            except (Exception, Rejection) as error:
                report(error, f"the {event} callback")
    if to_host:
        await tell_host(event, data)


async def tell_host(event: str, data: Any) -> None:
    run = current_run()
    listener = run.setup.callbacks.get(event)
    if listener is not None and not run.replaying:
        try:
            if isawaitable(heard := listener(data)):
                await heard
        except Exception as error:
            report(error, f"the host's {event} callback")
