"""One attempt at one model request: transports, replies and prices."""

from .capabilities import file_kind
from .catalog import listed_models
from .client import ProviderClient
from .errors import ProviderError, Reason
from .headers import written_credentials
from .keys import provider_keys, without_keys
from .model import Model, ModelInfo, ReplyStream
from .names import check_model, find_model, split_name
from .reply import ChatReply, MediaReply, StreamPiece, TokenUsage, ToolCall, assistant_message
from .request import ChatRequest, MediaRequest, Message, ToolSpec
from .settings import DEFAULT_MODEL, ProviderSettings, how_to_set_price
from .slots import on_sent

__all__ = [
    "DEFAULT_MODEL",
    "ChatReply",
    "ChatRequest",
    "MediaReply",
    "MediaRequest",
    "Message",
    "Model",
    "ModelInfo",
    "ProviderClient",
    "ProviderError",
    "ProviderSettings",
    "Reason",
    "ReplyStream",
    "StreamPiece",
    "TokenUsage",
    "ToolCall",
    "ToolSpec",
    "assistant_message",
    "check_model",
    "file_kind",
    "find_model",
    "how_to_set_price",
    "listed_models",
    "on_sent",
    "provider_keys",
    "split_name",
    "without_keys",
    "written_credentials",
]
