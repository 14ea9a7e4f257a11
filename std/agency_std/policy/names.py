"""The names under which a policy may list rules. A misspelt one would reject nothing."""

from difflib import get_close_matches
from functools import cache
from importlib import import_module
from typing import Any

from agency_std.capabilities import EFFECT_SETS

_MODULES_WITH_EFFECTS = (
    "_files",
    "agent",
    "git",
    "skills",
    "web.search",
    "wikipedia",
    "fs",
    "http",
    "mcp",
    "shell",
    "speech",
    "system",
    "thread",
)
_KNOWN = frozenset({"std::guard", "std::recover", *EFFECT_SETS}).union(*EFFECT_SETS.values())


@cache
def library_effects() -> dict[str, Any]:
    """Give the type of the data of each effect that the library raises."""
    modules = (import_module(f"agency_std.{module}") for module in _MODULES_WITH_EFFECTS)
    return {effect: data for module in modules for effect, data in module.EFFECTS.items()}


def name_problem(name: str, *, may_be_own: bool = True) -> str | None:
    """Say why a name is not that of an effect or a set, unless it may be a program's own."""
    is_ours = name.lower().startswith(("std:", "mcp:"))
    if name == "*" or name in _KNOWN or (may_be_own and not is_ours and not _is_like_a_set(name)):
        return None
    if name in library_effects():
        return None
    # Without their prefixes, which would make any two look alike.
    known = {_bare(each): each for each in sorted({*_KNOWN, *library_effects()}, reverse=True)}
    close = get_close_matches(_bare(name), known, n=1, cutoff=0.7)
    hint = f"; did you mean `{known[close[0]]}`?" if close else ""
    return f"there is no effect or set of effects `{name}`{hint}"


def _bare(name: str) -> str:
    return name.rpartition(":")[2].lower()


@cache
def _is_like_a_set(name: str) -> bool:
    return name[:1].isupper() and bool(get_close_matches(name, EFFECT_SETS, n=1, cutoff=0.85))
