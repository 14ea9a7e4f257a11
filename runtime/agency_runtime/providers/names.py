"""From a model's name as written to its provider and the provider's name for it."""

import re
from functools import lru_cache

from agency_runtime.values import AgencyError

from . import catalog
from .errors import ProviderError
from .settings import ProviderSettings, provider_name

_SHORT_NAMES = {"jev-1.13": "jev-1.13.0", "jev-1.14": "jev-1.14.0"}

_FAMILIES = (
    (re.compile(r"ft:"), "openai"),
    (re.compile(r"claude-[a-z]+-\d"), "anthropic"),
    (re.compile(r"([a-z-]+\.)?anthropic\.claude-"), "bedrock"),
)

# The table files some models under a variant of their provider's name.
_TABLE_PROVIDERS = {"bedrock_converse": "bedrock", "text-completion-openai": "openai"}


@lru_cache(maxsize=1024)
def split_name(model: str, provider: str | None) -> tuple[str | None, str]:
    """The provider, or `None` if it cannot be told, and the name to send to it."""
    prefix, slash, rest = model.partition("/")
    if slash and (not provider or provider_name(prefix) == provider_name(provider)):
        provider, model = prefix, rest
    model = _SHORT_NAMES.get(model, model)
    provider = provider_name(provider) if provider else _infer_provider(model)
    return provider, model.removeprefix("responses/") if provider == "openai" else model


@lru_cache(maxsize=1024)
def names_responses(model: str, provider: str | None) -> bool:
    """Whether a model of OpenAI's is written so as to ask for the Responses protocol."""
    written = f"{provider or ''}/{model}".lower().lstrip("/").replace("openai/openai", "openai", 1)
    return written.startswith(("openai-responses/", "openai/responses/"))


def find_model(model: str, provider: str | None = None) -> catalog.Entry:
    """A model's row in litellm's table, which is empty if it has none."""
    provider, name = split_name(model, provider)
    return catalog.find_entry(provider, name) if provider else {}


def _infer_provider(name: str) -> str | None:
    listed = catalog.lookup(name).get("litellm_provider")
    if listed is None or listed.startswith("vertex_ai"):
        # A bare Gemini name means the API that takes a key, and not Vertex AI.
        for provider in ("gemini", "typesafe"):
            if catalog.lookup(f"{provider}/{name}"):
                return provider
    if listed:
        return _TABLE_PROVIDERS.get(listed, listed.partition("-")[0])
    return next((provider for family, provider in _FAMILIES if family.match(name)), None)


def unknown_model(name: str) -> ProviderError:
    """The error for a bare name that the table does not list."""
    return ProviderError(
        "unknownModel",
        f'Unknown model "{name}".{suggestion(name)} For a model that is not in the catalog, '
        f'put its provider first, as in "openai/{name}".',
    )


def suggestion(name: str) -> str:
    similar = catalog.similar_name(name)
    return f' Did you mean "{similar}"?' if similar else ""


def check_model(
    name: str, provider: str | None = None, settings: ProviderSettings | None = None
) -> None:
    """Raises `ProviderError` if no provider can be told from a model's name."""
    if split_name(name, provider)[0] is None and not (settings and name in settings.prices):
        raise unknown_model(name)


def refuse_address(model: object, provider: object = None) -> None:
    """For a name that a model may have chosen. Some of litellm's providers send their key there."""
    if "://" in f"{provider}{model}":
        raise AgencyError("A model cannot be named by its address here. Give that as `baseUrl`.")
