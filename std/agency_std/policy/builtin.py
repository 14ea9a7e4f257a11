"""The policies that have names."""

import os
from collections.abc import Callable

from agency_runtime.values import deep_copy, freeze
from agency_std._globs import escape
from agency_std.capabilities import EFFECT_SETS

from .rules import Policy

# A patch may touch any number of files, so no rule can confine it.
_WRITTEN_PLACES = {
    "std::write": ["dir"],
    "std::writeBinary": ["dir"],
    "std::edit": ["dir"],
    "std::mkdir": ["dir"],
    "std::copy": ["src", "dest"],
    "std::move": ["src", "dest"],
    "std::remove": ["target"],
    # A commit runs the repository's hooks, and so whatever the work tree tells them to.
    **{effect: ["cwd"] for effect in EFFECT_SETS["GitWrite"] if effect != "std::git::commit"},
}
_READ_PLACES = {
    **{effect: ["dir"] for effect in EFFECT_SETS["FileRead"]},
    **{effect: ["cwd"] for effect in EFFECT_SETS["GitRead"]},
    "std::skills::skillsDir": ["dir"],
    "std::skills::commandsDir": ["dir"],
}


def _approving_under(directory: str, places: dict[str, list[str]]) -> Policy:
    pattern = f"{escape(directory.removesuffix('/'))}/**"
    return {
        effect: [{"match": dict.fromkeys(fields, pattern), "action": "approve", "sparing": True}]
        for effect, fields in places.items()
    }


MINIMAL: Policy = freeze({})
RECOMMENDED: Policy = freeze(_approving_under(".", _READ_PLACES))
APPROVE_ALL: Policy = freeze({"*": [{"action": "approve"}]})

_BUILDERS: dict[str, tuple[str, Callable[[str], Policy]]] = {
    "minimal": ("Approves nothing.", lambda _: MINIMAL),
    "recommended": (
        "Approves reading files, skills and git under the current directory.",
        lambda _: RECOMMENDED,
    ),
    "with-writes": (
        "As recommended, and approves changes there, other than git commits.",
        lambda directory: RECOMMENDED | _approving_under(directory, _WRITTEN_PLACES),
    ),
    "approve-all": ("Approves everything.", lambda _: APPROVE_ALL),
}

BUILTIN_POLICY_NAMES = tuple(_BUILDERS)
BUILTIN_POLICIES = freeze(
    [{"name": name, "description": description} for name, (description, _) in _BUILDERS.items()]
)


def builtin_policy(name: str, directory: str) -> Policy | None:
    """Give a copy of a named policy, which confines writing to `directory`."""
    return named_policy(name, os.path.realpath(directory))


def named_policy(name: str, real_directory: str) -> Policy | None:
    """Give a copy of a named policy, for a directory that is already resolved."""
    return deep_copy(_BUILDERS[name][1](real_directory)) if name in _BUILDERS else None
