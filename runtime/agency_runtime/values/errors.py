"""The errors that Agency code throws."""

from collections.abc import Callable
from typing import ClassVar


class Replay:
    is_version_1: ClassVar[Callable[[], bool]] = staticmethod(lambda: False)
    """Whether the code is being replayed as version 1 ran it. The core, which knows, sets this."""


class AgencyError(Exception):
    """An ordinary runtime error. The enclosing `def` or node turns it into a failure."""


class NotStorable(AgencyError):
    """A value has no stored form."""


class Unsaved(AgencyError):
    """A Python value is needed that could not be brought across a pause."""


class Unshowable(AgencyError):
    """A Python object has no form as data."""


def too_deep(action: str) -> str:
    """Word the refusal of a value on which recursion ran out of stack."""
    return f"Cannot {action} a value that contains itself or is nested too deeply"
