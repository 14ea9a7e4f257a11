"""From the tokens that a provider reports to dollars."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from .catalog import Entry, find_entry
from .reply import TokenUsage
from .routes import Route

_LONG_PROMPT = re.compile(r"input_cost_per_token(_above_(\d+)k_tokens)")
_LARGEST = 2**53
_SEARCH_PRICE = 0.01
_PRICE_FIELDS = ("input_cost_", "output_cost_", "tiered_pricing", "cost_per_second")


def read_usage(reported: Mapping[str, Any]) -> TokenUsage:
    """Reads OpenAI's `usage`, whose `prompt_tokens` includes cache reads and writes."""
    details = reported.get("prompt_tokens_details") or {}
    read = _count(details.get("cached_tokens") or reported.get("prompt_cache_hit_tokens"))
    written = _count(
        details.get("cache_write_tokens") or reported.get("cache_creation_input_tokens")
    )
    prompt = _count(reported.get("prompt_tokens"))
    output = _count(reported.get("completion_tokens"))
    # Some servers leave reasoning out of `completion_tokens`, which only their total shows.
    reasoning = _count((reported.get("completion_tokens_details") or {}).get("reasoning_tokens"))
    if reasoning and reported.get("total_tokens") == prompt + output + reasoning:
        output = _count(output + reasoning)
    return TokenUsage(max(prompt - read - written, 0), output, read, written)


def has_price(entry: Entry) -> bool:
    return any(field.startswith(_PRICE_FIELDS) for field in entry)


def cost_of(route: Route, completion: Mapping[str, Any], usage: TokenUsage | None) -> float | None:
    """The user's price if there is one, else the cost that was reported, else the table's."""
    if route.own_price is not None:
        return token_cost(route.own_price, usage)
    reported = completion.get("usage") or {}
    if (cost := _dollars(reported.get("cost"))) is not None:
        # With the user's own key behind it, OpenRouter's figure is only its fee.
        details = (reported.get("is_byok") and reported.get("cost_details")) or {}
        return cost + (_dollars(details.get("upstream_inference_cost")) or 0)
    entry = find_entry(route.provider, completion.get("model") or route.name) or route.entry
    cost = token_cost(entry, usage, completion.get("service_tier"))
    if not cost:
        return cost
    cost += _audio_surcharge(entry, reported) + _long_cache_surcharge(entry, reported)
    if multipliers := entry.get("provider_specific_entry"):
        for option in ("inference_geo", "speed"):
            cost *= multipliers.get(reported.get(option), 1)
    if searches := reported.get("web_search_requests"):
        rates = entry.get("search_context_cost_per_query", {})
        cost += _count(searches) * rates.get("search_context_size_medium", _SEARCH_PRICE)
    if route.base_url and ".api.openai.com" in route.base_url:
        region = route.host.partition(".")[0]
        cost *= entry.get(f"regional_processing_uplift_multiplier_{region}", 1)
    return cost


def token_cost(
    entry: Entry, usage: TokenUsage | None, service_tier: str | None = None
) -> float | None:
    """`None` if the entry has no price per token, or it is not free and no usage is known."""
    if "input_cost_per_token" not in entry:
        return None
    if usage is None:
        return None if entry["input_cost_per_token"] or entry.get("output_cost_per_token") else 0
    size = _size_suffix(entry, usage.total_tokens - usage.output_tokens)
    suffixes = (f"{size}_{service_tier}", size, f"_{service_tier}", "")

    def rate(field: str, default: float) -> float:
        for suffix in suffixes if size or service_tier else ("",):
            if (found := entry.get(field + suffix)) is not None:
                return float(found)
        return default

    input_rate = rate("input_cost_per_token", 0)
    cost = usage.input_tokens * input_rate + usage.output_tokens * rate("output_cost_per_token", 0)
    if usage.cached_input_tokens:
        cost += usage.cached_input_tokens * rate("cache_read_input_token_cost", input_rate)
    if written := usage.cache_creation_input_tokens:
        cost += written * rate("cache_creation_input_token_cost", input_rate)
    return cost


def _size_suffix(entry: Entry, prompt_tokens: int) -> str:
    """Selects the rates of long prompts, which apply to the whole request."""
    if prompt_tokens <= 1000:
        return ""
    tiers = _tiers(tuple(entry))
    return max((tier for tier in tiers if prompt_tokens > tier[0] * 1000), default=(0, ""))[1]


@lru_cache(maxsize=256)
def _tiers(fields: tuple[str, ...]) -> list[tuple[int, str]]:
    return [(int(tier[2]), tier[1]) for field in fields if (tier := _LONG_PROMPT.fullmatch(field))]


def _audio_surcharge(entry: Entry, reported: Mapping[str, Any]) -> float:
    surcharge = 0.0
    for side, details in (
        ("input", "prompt_tokens_details"),
        ("output", "completion_tokens_details"),
    ):
        tokens = (reported.get(details) or {}).get("audio_tokens")
        if tokens and (rate := entry.get(f"{side}_cost_per_audio_token")):
            surcharge += _count(tokens) * (rate - entry.get(f"{side}_cost_per_token", 0))
    return surcharge


def _long_cache_surcharge(entry: Entry, reported: Mapping[str, Any]) -> float:
    tokens = (reported.get("cache_creation") or {}).get("ephemeral_1h_input_tokens")
    if not tokens or not (rate := entry.get("cache_creation_input_token_cost_above_1hr")):
        return 0
    return _count(tokens) * float(rate - entry["cache_creation_input_token_cost"])


def _dollars(amount: Any) -> float | None:
    return float(amount) if type(amount) in (int, float) and 0 <= amount <= _LARGEST else None


def _count(tokens: Any) -> int:
    return min(max(int(tokens), 0), _LARGEST) if tokens else 0
