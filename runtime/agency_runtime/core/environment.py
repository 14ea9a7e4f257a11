"""What a run knows of environment variables."""

from .branch import current_run
from .variables import RunVariable

_overlay = RunVariable[dict[str, str]](dict, saved_as="environment")


def environment_overlay() -> dict[str, str]:
    """The variables that this run has set, which no other run sees."""
    return _overlay.value


def note_environment_read() -> None:
    """Say that a value came from the environment, so that a static that holds it is not stored."""
    current_run().read_environment = True
