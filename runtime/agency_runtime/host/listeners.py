"""Everything in the host that hears a run's events, as one set of callbacks."""

from collections.abc import Callable, Mapping, Sequence
from inspect import isawaitable
from typing import Any

from agency_runtime.values import deep_copy, for_onlooker

Callbacks = Mapping[str, Callable[[Any], object]]


def for_host(action: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda data: action(for_onlooker(data))


def on_copies(callbacks: Callbacks) -> Callbacks:
    """A replay is silent, so whatever these changed in the run's own values it would miss."""

    def on_a_copy(action: Callable[[Any], object]) -> Callable[[Any], object]:
        return lambda data: action(deep_copy(data))

    return {event: on_a_copy(action) for event, action in callbacks.items()}


def combine(listeners: Sequence[Callbacks]) -> Callbacks:
    events = {event for listener in listeners for event in listener}
    return {
        event: for_host(_in_turn([each[event] for each in listeners if event in each]))
        for event in events
    }


def _in_turn(actions: list[Callable[[Any], object]]) -> Callable[[Any], object]:
    async def hear(data: Any) -> None:
        for action in actions:
            if isawaitable(heard := action(data)):
                await heard

    return actions[0] if len(actions) == 1 else hear
