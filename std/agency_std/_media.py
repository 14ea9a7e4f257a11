"""What the modules for images, embeddings and speech share."""

from typing import Any

from agency_runtime.models import request_media

__all__ = ["DESTINATION", "given", "request_media"]

DESTINATION = ("apiKey", "baseUrl")
"""Only the program chooses these, or a model could send what it has read anywhere, unasked."""


def given(**arguments: Any) -> dict[str, Any]:
    """Give the arguments that are not empty or zero."""
    return {name: value for name, value in arguments.items() if value}
