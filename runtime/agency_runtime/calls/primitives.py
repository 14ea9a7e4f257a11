"""Runtime functions that change the run and that Python helpers may call."""

import functools
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from agency_runtime.core import current_branch
from agency_runtime.values import AgencyError
from agency_runtime.values.storage import decode, encode

from .jobs import Message, current_job

P = ParamSpec("P")
T = TypeVar("T")

_primitives: dict[str, Callable[..., Any]] = {}


def replayed(primitive: Callable[P, T]) -> Callable[P, T]:
    """Journal calls of `primitive` from a Python helper, which is itself not run on replay."""
    name = primitive.__name__
    _primitives[name] = primitive

    @functools.wraps(primitive)
    def call(*arguments: P.args, **named: P.kwargs) -> T:
        job = current_job.get()
        # A node that the helper has called is a run of its own.
        if job is None or job.branch is not current_branch():
            return primitive(*arguments, **named)

        def apply() -> T:
            recorded = encode([list(arguments), named])
            token = current_job.set(None)
            try:
                value = primitive(*arguments, **named)
            finally:
                current_job.reset(token)
            job.primitives.append([name, recorded])
            job.send(Message("primitive", recorded, name))
            return value

        result: T = job.on_loop(apply)
        return result

    return call


def repeat_primitive(name: str, recorded: Any) -> None:
    if name not in _primitives:
        raise AgencyError(f"The recorded run used '{name}', which this runtime does not have.")
    arguments, named = decode(recorded)
    _primitives[name](*arguments, **named)
