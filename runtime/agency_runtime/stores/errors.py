"""Why something stored cannot be used."""


class StoreError(Exception):
    """The store could not be read or written. A run that hits this stops, and can be recovered."""


class RunTakenOver(StoreError):
    """The run was cancelled, or another process owns it now, so this one has stopped."""


class CheckpointError(Exception):
    """A checkpoint cannot be resumed. Nothing has happened, and it has not been used up."""
