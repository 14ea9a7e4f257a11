"""Where one request goes, with which key, and at what price."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import Literal
from urllib.parse import urlsplit

from .catalog import Entry, find_entry, has_provider
from .endpoints import CUSTOM, ENDPOINTS, LEFT_TO_LITELLM, Endpoint
from .errors import ProviderError
from .headers import expand_headers
from .names import names_responses, split_name, unknown_model
from .settings import ProviderSettings

NO_KEY = "no-key"
"""Sent in place of a key where litellm would otherwise take one from the environment."""


@dataclass(slots=True)
class Route:
    provider: str
    name: str
    """The provider's name for the model."""
    endpoint: Endpoint
    base_url: str | None
    api_key: str | None = field(repr=False)
    headers: dict[str, str] = field(repr=False)
    """By their names in lower case."""
    entry: Entry
    """The model's row in the price table, which is empty if it has none."""
    own_price: Entry | None
    """The price in the user's settings."""
    protocol: Literal["chat", "responses", "messages"] = "chat"
    """Chat completions, Responses or Anthropic's Messages. Any other counts as `chat` here."""
    through_litellm: bool = False
    takes_schema: bool = True
    """False once the server has refused a response format."""

    def copy(self) -> "Route":
        """One for a request to change. `dataclasses.replace` is four times as slow."""
        route = Route(*_fields_of(self))
        route.headers = dict(self.headers)
        return route

    @property
    def speaks_openai(self) -> bool:
        return self.endpoint.litellm_provider is not None

    @property
    def host(self) -> str:
        return urlsplit(self.base_url or "").hostname or ""

    @property
    def place(self) -> str:
        """The destination as an error names it, without any password or query in its URL."""
        if self.base_url is None:
            return self.provider
        url = urlsplit(self.base_url)
        return f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path}"

    @property
    def is_decision(self) -> bool:
        return is_decision(self.provider, self.entry)


_fields_of = attrgetter(*(each.name for each in fields(Route)))


def is_decision(provider: str | None, entry: Entry) -> bool:
    return provider == "typesafe" or entry.get("mode") in ("evaluation", "decisions")


def own_price(settings: ProviderSettings, model: str, provider: str | None) -> Entry | None:
    """The user's price for a model, which may be listed with its provider or without."""
    if not settings.prices:
        return None
    provider, name = split_name(model, provider)
    spellings = (f"{provider}/{name}", model, name)
    return next((settings.prices[key] for key in spellings if key in settings.prices), None)


def find_route(
    model: str,
    provider: str | None,
    settings: ProviderSettings,
    env: Mapping[str, str],
    *,
    api_keys: Mapping[str, str] | None = None,
    base_url: str | None = None,
    own_env: Mapping[str, str] | None = None,
) -> Route:
    """Raises `ProviderError` if the model is unknown, or its key or address is missing.

    `api_keys`, `base_url` and `own_env` are the request's own. The configured key and headers
    are for the configured address, so a request that names another one has to bring its key.
    """
    price = own_price(settings, model, provider)
    asks_for_responses = names_responses(model, provider)
    provider, name = split_name(model, provider)
    if provider is None:
        if price is None:
            raise unknown_model(model)
        provider = "openai"
    is_custom = provider in settings.base_urls and not has_provider(provider)
    endpoint = ENDPOINTS.get(provider, CUSTOM if is_custom else LEFT_TO_LITELLM)
    url = settings.base_urls.get(provider) or _first_set(env, endpoint.url_variables)
    url = _normalize(url or endpoint.default_url, provider)
    key = api_keys.get(provider) if api_keys else None
    if own_env:
        key = key or _first_set(own_env, endpoint.key_variables)
        base_url = base_url or _first_set(own_env, endpoint.url_variables)
    configured = settings.headers.get(provider)
    if base_url and (other_url := _normalize(base_url, provider)) != url:
        url, key, configured = other_url, key or NO_KEY, None
    key = key or settings.api_keys.get(provider) or _first_set(env, endpoint.key_variables)
    if url is None and endpoint.litellm_provider:
        raise ProviderError(
            "badRequest", f'No address for "{model}": set {endpoint.url_variables[0]}.'
        )
    headers = {
        header: value
        for header, variables in endpoint.header_variables
        if (value := _first_set(env, variables))
    }
    if key is None and provider == "anthropic" and (token := env.get("ANTHROPIC_AUTH_TOKEN")):
        headers["authorization"] = f"Bearer {token.strip()}"
    if configured:
        headers |= expand_headers(configured, {**env, **own_env} if own_env else env)
    has_credentials = key is not None or "authorization" in headers
    if not has_credentials and endpoint.needs_key and url == endpoint.default_url:
        raise ProviderError("auth", f'No API key for "{model}": set {endpoint.key_variables[0]}.')
    route = Route(provider, name, endpoint, url, key, headers, find_entry(provider, name), price)
    if provider == "anthropic":
        route.protocol = "messages"
    elif asks_for_responses and provider == "openai":
        route.protocol = "responses"
    return route


def _first_set(env: Mapping[str, str], variables: tuple[str, ...]) -> str | None:
    for variable in variables:
        if value := env.get(variable, "").strip():
            return value
    return None


def _normalize(url: str | None, provider: str) -> str | None:
    if url is None:
        return None
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in ("http", "https") and parts.hostname
    except ValueError:
        is_valid = False
    if not is_valid:
        raise ProviderError(
            "badRequest", f"The base URL for {provider} is not an http:// or https:// address."
        )
    url = url.rstrip("/")
    return f"{url}/v1" if provider == "ollama" and not url.endswith("/v1") else url
