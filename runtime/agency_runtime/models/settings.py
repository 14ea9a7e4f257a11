"""Which model a run uses by default, and how it reaches it."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Self, TypeVar

from agency_runtime.core import current_run
from agency_runtime.core.reservations import Reservation
from agency_runtime.providers import ChatRequest, MediaRequest, Model, ModelInfo, ProviderClient
from agency_runtime.providers.names import split_name
from agency_runtime.providers.settings import DEFAULT_MODEL, ProviderSettings
from agency_runtime.values import is_number

from .pacing import RateLimit, paced, read_limits

T = TypeVar("T")
Request = TypeVar("Request", ChatRequest, MediaRequest)

_TOOL_RESULT_CHARS = 100_000
_TOOL_CALL_ROUNDS = 10


@dataclass(frozen=True, kw_only=True)
class ModelSettings:
    """The service that tells a run about models. One instance can serve any number of runs."""

    default_model: str = DEFAULT_MODEL
    default_provider: str | None = None
    model: Model | None = None
    """A stand-in that answers every request in place of the providers."""
    providers: ProviderSettings = field(default_factory=ProviderSettings)
    limits: Mapping[str, RateLimit] = field(default_factory=dict)
    max_tool_result_chars: int = _TOOL_RESULT_CHARS
    max_tool_call_rounds: int = _TOOL_CALL_ROUNDS
    always_stream: bool = False
    """Whether calls stream unless they say `stream: false`."""

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> Self:
        """Reads the contents of `agency.json`. Raises `ValueError`, naming a bad setting."""
        client = config.get("client", {})
        if not isinstance(client, Mapping):
            raise ValueError("client must be an object.")
        chars = client.get("maxToolResultChars", _TOOL_RESULT_CHARS)
        rounds = config.get("maxToolCallRounds", _TOOL_CALL_ROUNDS)
        return cls(
            default_model=_name(client, "defaultModel") or DEFAULT_MODEL,
            default_provider=_name(client, "defaultProvider"),
            providers=ProviderSettings.from_config(client),
            limits=read_limits(client["limits"]) if "limits" in client else {},
            max_tool_result_chars=_count(chars, "client.maxToolResultChars"),
            max_tool_call_rounds=_count(rounds, "maxToolCallRounds"),
        )

    def with_model(self, model: str | Model) -> Self:
        """These settings with a stand-in, or with a default model whose name gives its provider."""
        if isinstance(model, str):
            return replace(self, default_model=model, default_provider=None)
        return replace(self, model=model)

    @cached_property
    def client(self) -> Model:
        """What answers the run's requests."""
        return self.model or ProviderClient(self.providers)

    def paced(
        self,
        request: Request,
        model: ModelInfo,
        ask: Callable[[Request], Awaitable[T]],
        reservation: Reservation,
        *,
        resends: bool,
    ) -> Awaitable[T]:
        """`ask(request)`, once the limits on the pace of its provider and model allow."""
        keys = request.api_keys if isinstance(request, ChatRequest) else request.api_key
        own = repr((keys, request.env)) if keys or request.env else None
        quota = (request.model, request.provider, self._accounts, own)
        limits = self._limits_on(request.model, model.provider) if self.limits else ()
        return paced(partial(ask, request), reservation, quota, limits, resends=resends)

    @cached_property
    def _accounts(self) -> int:
        return hash((*self.providers.base_urls.items(), *self.providers.api_keys.items()))

    def _limits_on(self, model: str, provider: str | None) -> list[RateLimit]:
        """The model's before the provider's, so that a wait for one holds no place in the other."""
        name = split_name(model, provider)[1]
        names = dict.fromkeys((model, f"{provider}/{name}", name))
        limits = [self.limits[each] for each in names if each in self.limits]
        return limits + [
            limit
            for key, limit in self.limits.items()
            if key not in names and split_name("", key)[0] == provider
        ]


def _name(client: Mapping[str, Any], key: str) -> str | None:
    value = client.get(key)
    if value is not None and not isinstance(value, str):
        raise ValueError(f"client.{key} must be a string.")
    return value


def _count(value: Any, setting: str) -> int:
    if not is_number(value) or value < 0 or value % 1 != 0:
        raise ValueError(f"{setting} must be a whole number, 0 or more.")
    return int(value)


_DEFAULTS = ModelSettings()


def model_settings() -> ModelSettings:
    """The current run's settings."""
    return current_run().setup.service(ModelSettings) or _DEFAULTS
