"""What a run knows of environment variables."""

from .branch import current_run
from .variables import RunVariable

_overlay = RunVariable[dict[str, str]](dict, saved_as="environment")


def environment_overlay() -> dict[str, str]:
    """The variables that this run has set, which no other run sees."""
    return _overlay.value


def note_environment_read(value: str | None) -> None:
    """Say that a value came from the environment, so that no state that holds it is stored."""
    current_run().environment_values.add(value or "")
