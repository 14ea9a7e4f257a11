"""Where each provider listens, and the environment variables that configure it."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Endpoint:
    key_variables: tuple[str, ...]
    url_variables: tuple[str, ...]
    default_url: str | None = None
    """Left to litellm, for a provider that needs its translation."""
    needs_key: bool = True
    """At its usual address, that is: a server elsewhere may do without."""
    litellm_provider: str | None = None
    """Set if it speaks OpenAI's chat protocol: the provider that litellm should treat it as."""
    header_variables: tuple[tuple[str, tuple[str, ...]], ...] = ()
    """Further headers, each with the variables that set it."""


def _compatible(prefix: str, default_url: str | None = None) -> Endpoint:
    urls = (f"{prefix}_BASE_URL", f"{prefix}_API_BASE")
    return Endpoint((f"{prefix}_API_KEY",), urls, default_url, False, "openai")


def _translated(*prefixes: str) -> Endpoint:
    keys = tuple(f"{prefix}_API_KEY" for prefix in prefixes)
    return Endpoint(keys, (f"{prefixes[0]}_API_BASE", f"{prefixes[0]}_BASE_URL"))


ENDPOINTS = {
    "openai": Endpoint(
        ("OPENAI_API_KEY",),
        ("OPENAI_BASE_URL", "OPENAI_API_BASE"),
        "https://api.openai.com/v1",
        litellm_provider="openai",
        header_variables=(
            ("openai-organization", ("OPENAI_ORGANIZATION", "OPENAI_ORG_ID")),
            ("openai-project", ("OPENAI_PROJECT_ID",)),
        ),
    ),
    "openrouter": Endpoint(
        ("OPENROUTER_API_KEY", "OR_API_KEY"),
        ("OPENROUTER_API_BASE", "OPENROUTER_BASE_URL"),
        "https://openrouter.ai/api/v1",
        litellm_provider="openrouter",
    ),
    "litellm_proxy": Endpoint(
        ("LITELLM_PROXY_API_KEY", "LITELLM_API_KEY"),
        ("LITELLM_PROXY_API_BASE", "LITELLM_BASE_URL"),
        needs_key=False,
        litellm_provider="litellm_proxy",
    ),
    "openai_compat": _compatible("OPENAI_COMPAT"),
    "hosted_vllm": _compatible("HOSTED_VLLM"),
    "ollama": _compatible("OLLAMA", "http://localhost:11434"),
    "llama-cpp": _compatible("LLAMA_CPP", "http://127.0.0.1:8080/v1"),
    "lm_studio": _compatible("LM_STUDIO", "http://localhost:1234/v1"),
    "anthropic": Endpoint(
        ("ANTHROPIC_API_KEY",),
        ("ANTHROPIC_API_BASE", "ANTHROPIC_BASE_URL"),
        "https://api.anthropic.com",
    ),
    "gemini": _translated("GEMINI", "GOOGLE"),
    "deepinfra": _translated("DEEPINFRA"),
    "deepseek": _translated("DEEPSEEK"),
    "groq": _translated("GROQ"),
    "mistral": _translated("MISTRAL"),
    "typesafe": _translated("TYPESAFE"),
    "xai": _translated("XAI"),
}

CUSTOM = Endpoint((), (), needs_key=False, litellm_provider="openai")
"""A provider of the user's own naming, which has a base URL in the settings."""

LEFT_TO_LITELLM = Endpoint((), (), needs_key=False)
"""Any other provider: litellm finds its address and credentials."""
