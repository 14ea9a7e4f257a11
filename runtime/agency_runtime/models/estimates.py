"""What a request may cost, which is what it reserves under a cost limit.

A reply's length cannot be known beforehand, so it is capped at what its request has reserved.
Only a request that has a limit to itself, and may pass it, goes without such a cap.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from agency_runtime.core import current_branch
from agency_runtime.core.ledger import Charge
from agency_runtime.core.reservations import Limit, Reservation
from agency_runtime.providers import ChatRequest, MediaRequest, ModelInfo, ProviderError, TokenUsage

from .sizes import request_tokens, text_tokens

_CUT_OFF = ("timeout", "connectionLost", "streamInterrupted")

# In tokens of a reply.
_SHORTEST = 16
_TYPICAL = 256
_UNSEEN = 1024
"""The least room for a reply, until the model has given one."""
_ABANDONED = 2048
"""The room for a reply that may be abandoned, and will then be charged in full."""
_SHARED = 16_384
"""The most room for one of several replies side by side."""
_LONGEST = 128_000
"""For a model that the catalog lacks."""

# A prompt's tokens are counted roughly, and providers add to them.
_MARGIN = 1.35
_TEMPLATE = 128
_TOOLS_PREAMBLE = 400


@dataclass(slots=True)
class _Seen:
    """What a model's replies have shown under a limit."""

    longest: int = 0
    surcharge: float = 0
    """The most by which one cost more than its tokens were expected to."""


class Estimated(Reservation):
    streamed_tokens = 0

    def __init__(self) -> None:
        branch = current_branch()
        super().__init__(branch, branch.guards)

    def _as_a_trial(self, dollars: float) -> float:
        """A fan-out that may not fit sends two requests first, to learn what one costs."""
        halves = (
            limit.left / 2
            for limit in self.limits
            if limit.left < math.inf and not 0 < dollars * limit.sharers <= limit.left * 1.001
        )
        return max(dollars, min(halves, default=0))

    def unreported(self, error: ProviderError) -> dict[str, float]:
        """For an outcome: the `estimate` of what a failed request cost beyond what it reported."""
        was_worked_on = error.was_taken and (error.reason in _CUT_OFF or self.streamed_tokens)
        # A stream may report its prompt at once, with a first token, and its reply only at the end.
        is_reported = error.usage is not None and error.usage.output_tokens > 1
        self.is_sent = bool(was_worked_on and not is_reported)
        guess = self.abandon()
        return {"estimate": max(0, guess.cost - (error.cost or 0))} if guess else {}


class ChatReservation(Estimated):
    cap: int | None = None
    """The most tokens that the reply may have, if the limits allow fewer than the request does."""
    _tokens = 0
    """The room reserved for the reply, if any is."""

    def __init__(self, request: ChatRequest, model: ModelInfo, cut_at: int) -> None:
        """`cut_at` is the cap that cut this request's last reply, or 0."""
        super().__init__()
        self._request = request
        self._model = model
        self._cut_at = cut_at

    def size(self) -> float:
        if self._model.cost(TokenUsage(1, 1)) == 0:
            return 0
        prompt, rate = self._prompt_cost(), self._rate
        ceiling = self._request.max_tokens or self._model.max_output or _LONGEST
        rooms = [(self._room_under(limit, prompt, ceiling), limit) for limit in self.limits]
        self._tokens = tokens = min(ceiling, *(room for room, _ in rooms))
        self.cap = tokens if tokens < ceiling else None
        dollars = prompt + tokens * rate
        return dollars if self._seen else self._as_a_trial(dollars)

    def _room_under(self, limit: Limit, prompt: float, ceiling: int) -> int:
        """How many tokens of reply to reserve under one limit."""
        rate, left = self._rate, limit.left
        if not rate or left == math.inf:
            return ceiling
        if self._request.max_tokens:
            tokens = ceiling
        else:
            longest = self._seen.longest if self._seen else None
            least = _UNSEEN if longest is None else max(_TYPICAL, longest * 3 // 2)
            thinking = (self._request.thinking or {}).get("budgetTokens", 0)
            least = max(least, self._cut_at * 8, thinking * 2)
            most = ceiling if limit.sharers == 1 else _SHARED
            if limit.room.has_abandoned or self.may_lose_a_race:
                most = _ABANDONED
            share = most if limit.sharers == 1 else int((left / limit.sharers - prompt) / rate)
            tokens = min(max(least, min(most, share)), ceiling)
        if limit.room.in_flight or prompt + tokens * rate <= left:
            return tokens
        if limit.guard.is_hard:
            return max(_SHORTEST, min(tokens, int(left / rate)))
        # A guard may be passed by one reply, which may have been the first that was abandoned.
        return max(_ABANDONED, int(left / rate)) if limit.room.has_abandoned else ceiling

    @property
    def is_hopeless(self) -> bool:
        """Whether a hard limit has no more room for the reply than when it was cut."""
        return self._cut_at > 0 and any(
            limit.guard.is_hard and limit.left < (self._cut_at + 1) * self._rate
            for limit in self.limits
        )

    def estimate(self) -> Charge | None:
        """Under a limit the most that it can have cost, if a cap says so. Else what is likely."""
        if not self._tokens:
            replies = [each.output_tokens for each in self.branch.run.ledger.charges[-20:]]
            likely = max(replies, default=0) or _TYPICAL
            tokens = max(min(likely, self._request.max_tokens or likely), self.streamed_tokens)
            dollars = self._model.cost(TokenUsage(self._prompt_tokens, tokens)) or 0
        else:
            tokens = self._tokens
            is_first = not any(limit.room.has_abandoned for limit in self.limits)
            if is_first and not self._request.max_tokens:
                # Its cap may be the whole budget, which one broken stream should not use up.
                longest = self._seen.longest if self._seen else 0
                tokens = min(tokens, max(_ABANDONED, longest, self.streamed_tokens * 2))
            dollars = self._prompt_cost() + tokens * self._rate
        return _estimated("completion", self._request.model, dollars)

    def learn(self, spent: Charge) -> None:
        """Hear what the reply cost."""
        seen = self.limits[0].room.seen.setdefault(self._request.model, _Seen())
        seen.longest = max(seen.longest, spent.output_tokens)
        expected = self._listed_prompt_cost + spent.output_tokens * self._rate
        seen.surcharge = max(seen.surcharge, spent.cost - expected)

    @property
    def _seen(self) -> _Seen | None:
        seen: _Seen | None = self.limits[0].room.seen.get(self._request.model)
        return seen

    def _prompt_cost(self) -> float:
        return self._listed_prompt_cost + (self._seen.surcharge if self._seen else 0)

    @cached_property
    def _prompt_tokens(self) -> int:
        return request_tokens(self._request)

    @cached_property
    def _listed_prompt_cost(self) -> float:
        preamble = _TOOLS_PREAMBLE if self._request.tools else 0
        tokens = int(self._prompt_tokens * _MARGIN) + _TEMPLATE + preamble
        return self._model.cost(TokenUsage(tokens)) or 0

    @cached_property
    def _rate(self) -> float:
        """Dollars for a token of the reply. A long prompt can raise it."""
        cost, prompt = self._model.cost, self._prompt_tokens
        return ((cost(TokenUsage(prompt, 1000)) or 0) - (cost(TokenUsage(prompt)) or 0)) / 1000


# Dollars for an image, a character spoken and a byte heard, at the dearer end of what is offered.
_MEDIA_RATES = {"image": 0.25, "speech": 1e-4, "transcription": 5e-8, "embedding": 0}


class MediaReservation(Estimated):
    """Once a request has shown what its unit costs, later ones like it are reckoned from that."""

    def __init__(self, request: MediaRequest, model: ModelInfo) -> None:
        super().__init__()
        self.request = request
        self._model = model

    def size(self) -> float:
        dollars = self._expected_cost()
        is_known = self._is_free or self._key in self.limits[0].room.seen
        return dollars if is_known else self._as_a_trial(dollars)

    def estimate(self) -> Charge | None:
        return _estimated(self.request.kind, self.request.model, self._expected_cost())

    def learn(self, spent: Charge) -> None:
        seen = self.limits[0].room.seen
        seen[self._key] = max(seen.get(self._key, 0), spent.cost / self._units)

    def _expected_cost(self) -> float:
        if self._is_free:
            return 0
        if self.limits and (rate := self.limits[0].room.seen.get(self._key)) is not None:
            return float(rate * self._units)
        tokens = int(sum(map(text_tokens, self._texts)) * _MARGIN) + _TEMPLATE
        by_tokens = self._model.cost(TokenUsage(tokens)) or 0
        return max(by_tokens, _MEDIA_RATES[self.request.kind] * self._units)

    @property
    def _is_free(self) -> bool:
        prices = self._model.prices
        return not any(prices[field] for field in prices if "cost" in field)

    @property
    def _texts(self) -> list[str]:
        given = self.request.arguments.get("input") or self.request.arguments.get("prompt") or ""
        return [given] if isinstance(given, str) else given

    @property
    def _units(self) -> int:
        if self.request.kind == "image":
            return 1
        if self.request.kind == "transcription":
            return max(1, len(self.request.arguments["file"][1]))
        return max(1, sum(map(len, self._texts)))

    @property
    def _key(self) -> tuple[Any, ...]:
        arguments = self.request.arguments
        return self.request.model, arguments.get("size"), arguments.get("quality")


def _estimated(kind: str, model: str, dollars: float) -> Charge | None:
    return Charge(kind, model, dollars, estimated_cost=dollars) if dollars else None
