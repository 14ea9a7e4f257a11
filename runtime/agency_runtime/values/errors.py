"""The errors that Agency code throws."""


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
