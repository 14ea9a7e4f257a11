"""Why a request failed."""

from typing import Any, Literal, Self

from .reply import TokenUsage

Reason = Literal[
    "timeout",
    "connectionLost",
    "streamInterrupted",
    "rateLimit",
    "overloaded",
    "serverError",
    "auth",
    "quota",
    "unknownModel",
    "contentPolicy",
    "contextWindow",
    "badRequest",
    "badReply",
]

_RETRYABLE: frozenset[Reason] = frozenset(
    {"timeout", "connectionLost", "streamInterrupted", "rateLimit", "overloaded", "serverError"}
)


class ProviderError(Exception):
    """One attempt failed. The message is a single line, and holds no key.

    `usage` is set, with `model` and `cost`, when the provider billed the attempt anyway.
    """

    def __init__(
        self,
        reason: Reason,
        message: str,
        *,
        status: int | None = None,
        retry_after: float | None = None,
        model: str = "",
        usage: TokenUsage | None = None,
        cost: float | None = None,
        window: int | None = None,
        was_taken: bool = False,
    ) -> None:
        super().__init__(reason, message)
        self.reason = reason
        self.message = message
        self.status = status
        self.retry_after = retry_after
        """Seconds that the provider asked us to wait."""
        self.model = model
        self.usage = usage
        self.cost = cost
        self.window = window
        """The most tokens that the server said it takes, when it refused a longer request."""
        self.was_taken = was_taken
        """Whether the provider may have worked on the request, and so may bill it."""

    def __str__(self) -> str:
        return self.message

    @property
    def retryable(self) -> bool:
        """Whether the same request may succeed later."""
        return self.reason in _RETRYABLE

    def to_json(self) -> dict[str, Any]:
        """JSON-ready data for `from_json`."""
        return {
            "reason": self.reason,
            "message": self.message,
            "status": self.status,
            "retryAfter": self.retry_after,
            "model": self.model,
            "usage": self.usage and list(self.usage),
            "cost": self.cost,
            "window": self.window,
            "wasTaken": self.was_taken,
        }

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        return cls(
            data["reason"],
            data["message"],
            status=data["status"],
            retry_after=data["retryAfter"],
            model=data["model"],
            usage=data["usage"] and TokenUsage(*data["usage"]),
            cost=data["cost"],
            window=data.get("window"),
            was_taken=data.get("wasTaken", False),
        )
