"""A model provider for tests, which refuses whatever a real one would."""

from .anthropic import SIGNATURE, message_of
from .gemini import THOUGHT_SIGNATURE
from .openai_responses import ENCRYPTED
from .other_endpoints import IMAGE, SPEECH
from .replies import Call, Events, Raw, Reset, Say, Stall, calls, chunk, error
from .server import API_KEY, ModelServer, Received

__all__ = [
    "API_KEY",
    "ENCRYPTED",
    "IMAGE",
    "SIGNATURE",
    "SPEECH",
    "THOUGHT_SIGNATURE",
    "Call",
    "Events",
    "ModelServer",
    "Raw",
    "Received",
    "Reset",
    "Say",
    "Stall",
    "calls",
    "chunk",
    "error",
    "message_of",
]
