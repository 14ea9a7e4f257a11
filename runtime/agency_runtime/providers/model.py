"""The interface of anything that answers requests: providers, and stand-ins for tests."""

from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator
from dataclasses import dataclass, field

from .catalog import Entry
from .errors import ProviderError
from .pricing import token_cost
from .reply import ChatReply, MediaReply, StreamPiece, TokenUsage
from .request import ChatRequest, MediaRequest

ReplyStream = AsyncGenerator[StreamPiece | ChatReply, None]


@dataclass(frozen=True, slots=True, kw_only=True)
class ModelInfo:
    """What is known of a model before calling it.

    A model that the price table lacks is assumed to accept every kind of attachment.
    """

    priced: bool = True
    vision: bool = True
    pdf: bool = True
    binary: bool = True
    """Whether it takes files that are neither PDFs nor text."""
    audio: bool = True
    decision: bool = False
    provider: str | None = field(default=None, compare=False)
    context_window: int | None = None
    """The most tokens that a request may hold."""
    max_output: int | None = None
    """The most tokens that a reply may hold."""
    prices: Entry = field(default_factory=dict, repr=False, compare=False)
    """The user's price, or else the model's row in the price table."""

    def cost(self, usage: TokenUsage) -> float | None:
        """What a request with this usage would cost, or `None` if it has no price per token."""
        return token_cost(self.prices, usage)


class Model(ABC):
    """Makes one attempt at a request. Retrying is the caller's job."""

    @abstractmethod
    async def complete(self, request: ChatRequest) -> ChatReply:
        """The reply, or a `ProviderError`. Cancelling abandons the request."""

    async def stream(self, request: ChatRequest) -> ReplyStream:
        """The reply's pieces, and last the reply itself.

        Any task may pull the next item or call `aclose()`. By default there are no pieces.
        """
        yield await self.complete(request)

    async def media(self, request: MediaRequest) -> MediaReply:
        """The reply, or a `ProviderError`. By default these requests are refused."""
        raise ProviderError(
            "badRequest", f"{type(self).__name__} does not answer {request.kind} requests."
        )

    def info(self, model: str, provider: str | None = None) -> ModelInfo:
        """What is known of a model. It makes no request and never raises."""
        return ModelInfo()
