"""The part of `agency.json`'s `client` that says where requests go and what they cost."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from agency_runtime.validation import AMOUNT, TEXT, Rule, either, fields, number, object_of, one_of

from .catalog import has_provider
from .endpoints import ENDPOINTS
from .headers import read_headers

DEFAULT_MODEL = "gpt-6-luna"

_PRICE_FIELDS = {
    "input": "input_cost_per_token",
    "output": "output_cost_per_token",
    "cachedInput": "cache_read_input_token_cost",
    "cacheCreation": "cache_creation_input_token_cost",
}
_PRICES = object_of(
    either(
        number(ge=0, le=0).then(lambda _: {"input": 0, "output": 0}),
        fields(("input", "output"), **dict.fromkeys(_PRICE_FIELDS, AMOUNT)),
    ).called(
        '0, or dollars per million tokens, such as {"input": 0.15, "output": 0.6}, '
        'with "cachedInput" and "cacheCreation" optional'
    )
)
_TEXTS = object_of(TEXT.or_null()).called('a string for each provider, as in {"openAi": "..."}')
_HEADERS = object_of(object_of(TEXT).called('an object of strings, such as {"X-Team": "${TEAM}"}'))

# The names in Agency programs that differ from litellm's.
_PROVIDER_NAMES = {
    "google": "gemini",
    "litellm": "litellm_proxy",
    "ollama_chat": "ollama",
    "openai-compat": "openai_compat",
    "openaicompat": "openai_compat",
    "openai-responses": "openai",
}


def provider_name(written: str) -> str:
    """litellm's name for a provider, however a program or a setting spells it."""
    name = written.lower()
    return _PROVIDER_NAMES.get(name, name)


@dataclass(frozen=True, slots=True, kw_only=True)
class ProviderSettings:
    """Keys, base URLs and headers by provider, and prices by model, in the table's form."""

    api_keys: Mapping[str, str] = field(default_factory=dict, repr=False)
    base_urls: Mapping[str, str] = field(default_factory=dict)
    headers: Mapping[str, Mapping[str, str]] = field(default_factory=dict, repr=False)
    prices: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    always_litellm: bool = False

    @classmethod
    def from_config(cls, client: Mapping[str, Any]) -> Self:
        """Reads `apiKey`, `baseUrl`, `headers`, `prices` and `transport`, and ignores other keys.

        Raises `ValueError`, naming the setting, if one has the wrong form.
        """

        def read(key: str, rule: Rule) -> Any:
            return rule.check(client[key], f"client.{key}") if key in client else {}

        return cls(
            api_keys=by_provider(read("apiKey", _TEXTS), "client.apiKey"),
            base_urls=by_provider(read("baseUrl", _TEXTS), "client.baseUrl"),
            headers=_headers(read("headers", _HEADERS)),
            prices={model: _rates(price) for model, price in read("prices", _PRICES).items()},
            always_litellm=read("transport", one_of("auto", "litellm")) == "litellm",
        )


def by_provider(setting: Mapping[str, str | None], name: str) -> dict[str, str]:
    """A string for each provider, under litellm's names. Raises `ValueError` for a misspelt one."""
    for provider in setting:
        _check_spelling(provider, name)
    return {provider_name(provider): value.strip() for provider, value in setting.items() if value}


def _headers(setting: Mapping[str, Mapping[str, str]]) -> dict[str, dict[str, str]]:
    headers = {}
    for provider, given in setting.items():
        _check_spelling(provider, "client.headers")
        headers[provider_name(provider)] = read_headers(given, f"client.headers.{provider}")
    return headers


def _check_spelling(written: str, setting: str) -> None:
    """Taken for a provider of the user's own, a typo would send prompts to the usual address."""
    name, known = provider_name(written), [*ENDPOINTS, *_PROVIDER_NAMES]
    if name in ENDPOINTS or name.startswith(tuple(known)) or name.endswith(tuple(known)):
        return
    from difflib import get_close_matches

    if (meant := get_close_matches(name, known, n=1, cutoff=0.8)) and not has_provider(name):
        raise ValueError(
            f'{setting} has the unknown provider "{written}". Did you mean "{meant[0]}"?'
        )


def _rates(price: Mapping[str, float]) -> dict[str, float]:
    return {_PRICE_FIELDS[kind]: rate / 1_000_000 for kind, rate in price.items()}


def how_to_set_price(model: str) -> str:
    """A sentence for the error that a cost limit gives when a model has no known price."""
    return (
        f'The price of "{model}" is not known. Set it in agency.json, in dollars per million '
        f'tokens: {{"client": {{"prices": {{"{model}": {{"input": 0.15, "output": 0.6}}}}}}}}, '
        "or give 0 as the price of a local model."
    )
