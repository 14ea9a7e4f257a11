"""Choosing the model and the options of later `llm()` calls, and looking up what models can do."""

import asyncio
import re
from collections.abc import Callable, Mapping
from typing import Any, TypedDict, TypeVar

from agency_runtime.core import OMITTED, effect, is_omitted, library
from agency_runtime.models import (
    BackoffOptions,
    HistoryOptions,
    LlmDefaults,
    LogprobsOptions,
    ThinkingOptions,
    set_llm_defaults,
)
from agency_runtime.providers import find_model, listed_models
from agency_runtime.values import AgencyError, Result, Success, describe_kind

from ._defaults import listed
from .system import env

__all__ = [
    "BackoffOptions",
    "HistoryOptions",
    "HostedModelInfo",
    "LlmDefaults",
    "LogprobsOptions",
    "ThinkingOptions",
    "env_var_for",
    "hosted_model_info",
    "list_hosted_models",
    "model_supports_input",
    "pick_provider",
    "set_llm_options",
    "set_model",
]

UNAVAILABLE = {
    "registerProviderModule": "Give the provider's address under client.baseUrl in agency.json, "
    "or pass a Model to with_options(model=...) in Python.",
    "loadModelData": "Give prices under client.prices in agency.json.",
}

T = TypeVar("T")


class HostedModelInfo(TypedDict):
    """A text model in the catalog. Costs are dollars per million tokens."""

    name: str
    provider: str
    openWeights: bool
    inputCost: float
    outputCost: float
    contextWindow: float
    family: str


_KEY_VARIABLES = {
    "anthropic": "ANTHROPIC_API_KEY",
    "google": "GEMINI_API_KEY",
    "openai": "OPENAI_API_KEY",
    "openrouter": "OPENROUTER_API_KEY",
    "litellm": "LITELLM_API_KEY",
}

# The catalog does not say whose weights are published, so the name has to.
_OPEN_WEIGHTS = re.compile(r"llama|gemma|gpt-oss|deepseek|mixtral|qwen(?!.*(max|plus|turbo))|phi-")


@library
async def set_llm_options(opts: LlmDefaults) -> None:
    """Set options for this branch's later llm() calls. A call's own options still win.

    @param opts - The options to change; the others stay as they are
    """
    if not isinstance(opts, dict):
        raise AgencyError(f"setLlmOptions takes an object, not {describe_kind(opts)}.")
    set_llm_defaults(opts)


@library
async def set_model(name: str) -> None:
    """Set the model of this branch's later llm() calls.

    @param name - Such as "gpt-6-luna" or "ollama/llama3.2"
    """
    set_llm_defaults({"model": name})


@library
async def env_var_for(provider: str) -> str:
    """Give the environment variable of a provider's API key, or an empty string if unknown.

    @param provider - "anthropic", "google", "openai", "openrouter" or "litellm"
    """
    return _KEY_VARIABLES.get(provider, "")


@library(raises=["std::env"])
async def pick_provider(
    order: list[str] = OMITTED['["anthropic", "google", "openai"]'],
) -> Result[str]:
    """Give the first provider whose API key is set in the environment, or a failure.

    @param order - Providers, the preferred one first; those that envVarFor lacks are skipped
    """
    wanted = ["anthropic", "google", "openai"] if is_omitted(order) else listed(order)
    variables = {name: _KEY_VARIABLES[name] for name in wanted if name in _KEY_VARIABLES}
    for provider, variable in variables.items():
        if await env(variable):
            return Success(provider)
    checked = ", ".join(variables.values()) or "none, since no provider's name is known"
    raise AgencyError(f"No provider has an API key. Variables checked: {checked}.")


@library
async def list_hosted_models() -> list[HostedModelInfo]:
    """Give every text model in the catalog."""

    def read() -> list[HostedModelInfo]:
        described = (_describe(name, row) for name, row in listed_models().items())
        return [each for each in described if each is not None]

    return await _from_catalog("all", read)


@library
async def hosted_model_info(name: str) -> HostedModelInfo | None:
    """Give what the catalog says of a text model, or null if it has no such model.

    @param name - The model's name
    """
    return await _from_catalog(["info", name], lambda: _describe(name, find_model(name)))


@library
async def model_supports_input(model: str, modality: str) -> bool | None:
    """Tell whether a model takes a kind of attachment. Null means that the catalog does not say.

    @param model - The model's name
    @param modality - "image" or "pdf"
    """

    def read() -> bool | None:
        row = find_model(model)
        if not any(field.startswith("supports_") for field in row):
            return None
        vision = bool(row.get("supports_vision"))
        return {"image": vision, "pdf": row.get("supports_pdf_input", vision)}.get(modality)

    return await _from_catalog([modality, model], read)


async def _from_catalog(request: object, read: Callable[[], T]) -> T:
    """An effect, since the process that resumes a run may have a newer catalog."""
    outcome: T = await effect("catalog", request, lambda: asyncio.to_thread(read), repeatable=True)
    return outcome


def _describe(name: str, row: Mapping[str, Any]) -> HostedModelInfo | None:
    if row.get("mode") not in ("chat", "responses"):
        return None
    bare = name.rpartition("/")[2].lower()
    provider = row["litellm_provider"]
    return {
        "name": name,
        "provider": "google" if provider == "gemini" else provider,
        "openWeights": _OPEN_WEIGHTS.search(bare) is not None,
        "inputCost": round(row.get("input_cost_per_token", 0) * 1e6, 6),
        "outputCost": round(row.get("output_cost_per_token", 0) * 1e6, 6),
        "contextWindow": row.get("max_input_tokens", 0),
        "family": re.split("[-:]", bare)[0],
    }
