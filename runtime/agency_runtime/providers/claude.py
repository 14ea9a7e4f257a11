"""What each Claude model takes: ways of thinking, sampling, and forced calls."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from .catalog import Entry
from .request import ChatRequest
from .routes import Route

_SMALLEST_BUDGET = 1024

_DEFAULT_BUDGET = 4096
_BUDGETS = {"minimal": 1024, "low": 1024, "medium": 2048, "high": 4096, "xhigh": 8192, "max": 16384}
_GENERATION = re.compile(r"claude-[a-z]+-(\d+)")
_NEWEST: Entry = {
    "max_output_tokens": 64_000,
    "supports_adaptive_thinking": True,
    "supports_forced_tool_use": False,
    "supports_max_reasoning_effort": True,
    "supports_native_structured_output": True,
    "supports_sampling_params": False,
    "supports_xhigh_reasoning_effort": True,
    "thinking_always_on": True,
}


def abilities(route: Route) -> Entry:
    """The model's row in the table. One that is newer than the table is taken to be as strict."""
    return route.entry or (_NEWEST if _is_recent(route.name) else {})


@lru_cache(maxsize=256)
def _is_recent(name: str) -> bool:
    generation = _GENERATION.search(name)
    return generation is not None and int(generation[1]) >= 5


def thinks_by_default(model: Entry) -> bool:
    return bool(model.get("thinking_always_on") or model.get("thinking_on_by_default"))


def thinking_options(
    request: ChatRequest, model: Entry, max_tokens: int
) -> tuple[dict[str, Any] | None, str | None]:
    """The request's `thinking` and its effort, where either is to be sent."""
    asked: Mapping[str, Any] = request.thinking or {}
    effort = request.reasoning_effort
    is_adaptive = model.get("supports_adaptive_thinking")
    level = _level(effort, model) if effort and effort != "none" and is_adaptive else None
    if request.thinking_is_off:
        level = "high" if level in ("xhigh", "max") else level
        if model.get("supports_between_tools_thinking"):
            return {"type": "between_tools"}, level
        if model.get("thinking_always_on"):
            return None, level or "low"
        return ({"type": "disabled"} if asked or thinks_by_default(model) else None), level
    if not asked and not effort:
        return None, None
    budget = asked.get("budgetTokens")
    if is_adaptive and not (budget and model.get("supports_legacy_thinking")):
        return {"type": "adaptive", "display": "summarized"}, level
    budget = _fit_budget(int(budget or default_budget(max_tokens, effort)), max_tokens)
    return ({"type": "enabled", "budget_tokens": budget} if budget else None), level


def default_budget(max_tokens: int | None, effort: str | None = None) -> int:
    """At most half of the reply."""
    budget = _BUDGETS.get(effort or "", _DEFAULT_BUDGET)
    return min(budget, max_tokens // 2) if max_tokens else budget


def _fit_budget(budget: int, max_tokens: int) -> int | None:
    """Thinking counts against `max_tokens`. It is `None` if the smallest budget does not fit."""
    budget = max(budget if budget < max_tokens else max_tokens // 2, _SMALLEST_BUDGET)
    return budget if budget < max_tokens else None


def _level(effort: str, model: Entry) -> str:
    if effort in ("xhigh", "max") and not model.get(f"supports_{effort}_reasoning_effort"):
        return "high"
    return "low" if effort == "minimal" else effort
