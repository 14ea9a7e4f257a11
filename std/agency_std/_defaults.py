"""Arguments that a caller may leave out. An empty collection is spelt with `OMITTED`."""

from typing import Any, TypeVar

from agency_runtime.core import is_omitted
from agency_runtime.values import AgencyError, describe_kind

T = TypeVar("T")


def listed(argument: list[T]) -> list[T]:
    """Give an array argument, or an empty one if it was left out."""
    return _or_empty(argument, list, "an array")  # type: ignore[no-any-return]


def mapped(argument: dict[str, T]) -> dict[str, T]:
    """Give an object argument, or an empty one if it was left out."""
    return _or_empty(argument, dict, "an object")  # type: ignore[no-any-return]


def _or_empty(argument: object, kind: type, wanted: str) -> Any:
    if argument is None or is_omitted(argument):
        return kind()
    # A string taken for an allow-list would allow each of its characters, "/" among them.
    if not isinstance(argument, kind):
        raise AgencyError(f"Expected {wanted}, got {describe_kind(argument)}")
    return argument


DESTINATION = ("apiKey", "baseUrl")
"""Only the program chooses these, or a model could send what it has read anywhere, unasked."""


def given(**arguments: Any) -> dict[str, Any]:
    """Give the arguments that are not empty or zero."""
    return {name: value for name, value in arguments.items() if value}
