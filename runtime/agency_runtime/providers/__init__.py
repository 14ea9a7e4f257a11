"""One attempt at one model request: transports, replies and prices."""

from .catalog import listed_models
from .client import ProviderClient
from .errors import ProviderError
from .keys import without_keys
from .model import Model, ModelInfo
from .names import find_model, refuse_address
from .reply import ChatReply, MediaReply, StreamPiece, TokenUsage, ToolCall, assistant_message
from .request import ChatRequest, MediaRequest

__all__ = [
    "ChatReply",
    "ChatRequest",
    "MediaReply",
    "MediaRequest",
    "Model",
    "ModelInfo",
    "ProviderClient",
    "ProviderError",
    "StreamPiece",
    "TokenUsage",
    "ToolCall",
    "assistant_message",
    "find_model",
    "listed_models",
    "refuse_address",
    "without_keys",
]
