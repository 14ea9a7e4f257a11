"""What a policy is, and how it decides."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, Literal, NotRequired, TypeAlias, TypedDict

from agency_runtime.core import Verdict, approve, propagate, reject, replays_version_1
from agency_runtime.schemas import schema
from agency_runtime.values import AgencyError, Failure, deep_copy, to_text
from agency_std._disk import on_disk, process_cwd
from agency_std._globs import escape, matcher
from agency_std._protected import holds_protected, is_protected
from agency_std.capabilities import EFFECT_SETS

from .names import name_problem

InterruptEffect: TypeAlias = str
InterruptDataKey: TypeAlias = str
InterruptDataVal: TypeAlias = str


class PolicyRule(TypedDict):
    """A rule applies if each glob in `match` fits that field of the interrupt.

    A `sparing` rule does not apply to `.git`, `.env*`, `agency.local.json`, checkpoints or SQLite
    databases, nor to moving, copying or removing what holds one, or the root of its own pattern.
    """

    match: NotRequired[dict[str, str] | None]
    action: Literal["approve", "reject", "propagate"]
    rejectMessage: NotRequired[str | None]
    sparing: NotRequired[bool | None]


Policy: TypeAlias = dict[str, list[PolicyRule]]

_PATH_FIELDS = frozenset({"dir", "cwd", "src", "dest", "target", "filepath"})
_TREE_FIELDS = ("src", "dest", "target")
_SHELL_OPERATOR = re.compile(r"[;&|<>`\n]|\$\(")
_COMMAND_ENDS = re.compile(r"[;&|()`\n]")
_CHOICES = re.compile(r"[@?*+!]\([^)]*\)")


def policy_problem(policy: Any) -> str | None:
    """Say what is wrong with a policy, if anything is."""
    checked = schema(Policy).check(policy)
    if isinstance(checked, Failure):
        return checked.error
    # A misspelt `match` would make a rule apply to everything.
    for effect, rules in policy.items():
        if (problem := name_problem(effect)) and not replays_version_1():
            return problem
        for position, rule in enumerate(rules):
            if unknown := [key for key in rule if key not in PolicyRule.__annotations__]:
                fields = ", ".join(PolicyRule.__annotations__)
                return f"{effect}[{position}].{unknown[0]} is not a field of a rule: use {fields}"
    return None


def apply_policy(
    policy: Mapping[str, Any], interrupt: Mapping[str, Any], directory: str | None = None
) -> Verdict | None:
    """Give the verdict of the first rule that applies, or None. A `sparing` one reads the disk.

    The effect's rules are tried, then those of its sets, then those under `*`. A pattern for a path
    that is `.` or starts with `./` also stands for that place under `directory`, by default the
    current one.
    """
    for rule in _fitting(policy, interrupt, directory):
        if not (_is_sparing(rule) and _touches_protected(interrupt)):
            return _verdict(rule)
    return None


async def decide(policy: Mapping[str, Any], interrupt: Mapping[str, Any]) -> Verdict | None:
    """`apply_policy` within a run, where what is read from the disk is journaled."""
    for rule in _fitting(policy, interrupt, await process_cwd()):
        if not _is_sparing(rule) or not await on_disk(
            "protected", None, lambda: _touches_protected(interrupt), reads=True
        ):
            return _verdict(rule)
    return None


def as_written(policy: Policy) -> Policy:
    """Give a policy as it is compared and saved. Version 1 had no `sparing` rules, and its
    built-in policies none for git or skills.
    """
    if not replays_version_1():
        return policy
    old: Policy = {
        effect: deep_copy(rules)
        for effect, rules in policy.items()
        if not (
            effect.startswith(("std::git::", "std::skills::")) and rules and rules[0].get("sparing")
        )
    }
    for rules in old.values():
        for rule in rules:
            rule.pop("sparing", None)
    return old


def _fitting(
    policy: Mapping[str, Any], interrupt: Mapping[str, Any], directory: str | None
) -> Iterator[Mapping[str, Any]]:
    effect, is_old = interrupt.get("effect", ""), replays_version_1()
    sets = []
    for name, rules in () if is_old else policy.items():
        if effect in EFFECT_SETS.get(name, ()):
            sets.append(name)
        elif any(map(_withholds, rules or ())) and (problem := name_problem(name)):
            raise AgencyError(f"Invalid policy: {problem}")
    for name in (effect, *sets, "*"):
        for rule in policy.get(name) or ():
            broadly = None if is_old else _withholds(rule)
            if all(
                _fits(interrupt, key, pattern, directory, broadly, _is_sparing(rule))
                for key, pattern in (rule.get("match") or {}).items()
            ):
                yield rule


def _withholds(rule: Mapping[str, Any]) -> bool:
    return rule.get("action") != "approve"


def _is_sparing(rule: Mapping[str, Any]) -> bool:
    return bool(rule.get("sparing")) and not replays_version_1()


def _touches_protected(interrupt: Mapping[str, Any]) -> bool:
    trees = (field_of(interrupt, key) for key in _TREE_FIELDS)
    parts = (field_of(interrupt, key) for key in ("dir", "filename"))
    place = "/".join(to_text(part) for part in parts if part)
    if to_text(interrupt.get("effect")).startswith("std::git::"):
        paths = field_of(interrupt, "paths") or [field_of(interrupt, "path") or ""]
        return any(is_protected(f"{field_of(interrupt, 'cwd')}/{path}") for path in paths)
    return is_protected(place) or any(holds_protected(to_text(tree)) for tree in trees if tree)


def field_of(interrupt: Mapping[str, Any], key: str) -> Any:
    """Give what a key of `match` names: the origin, the message, or a field of the data."""
    holder = interrupt if key in ("origin", "message") else interrupt.get("data")
    return holder.get(key) if isinstance(holder, Mapping) else None


def _fits(
    interrupt: Mapping[str, Any],
    key: str,
    pattern: str,
    directory: str | None,
    broadly: bool | None,
    is_sparing: bool,
) -> bool:
    """`broadly`, wildcards take slashes and leading dots: a doubt never counts for approving."""
    if (value := field_of(interrupt, key)) is None:
        return False
    if pattern.startswith("!") and not pattern.startswith("!("):
        opposite = None if broadly is None else not broadly
        return not _fits(interrupt, key, pattern[1:], directory, opposite, False)
    text = to_text(value).removeprefix("./")
    if key == "command" and interrupt.get("effect") == "std::bash" and broadly is not None:
        if not broadly and _adds_commands(text, pattern):
            return False
        fits = matcher(pattern.removeprefix("./"), dot=True, slash=True)
        if broadly and any(fits(part.strip()) for part in _COMMAND_ENDS.split(text)):
            return True
    if key in _PATH_FIELDS and pattern.partition("/")[0] == "." and text.startswith("/"):
        here = directory or os.path.realpath(".")
        pattern = escape(here.removesuffix("/")) + pattern[1:] or "/"
    pattern = pattern.removeprefix("./")
    matches = matcher(pattern, dot=bool(broadly), slash=bool(broadly))
    if text == pattern or matches(text) or (broadly and matches(text.strip())):
        return True
    # `a/**` covers `a` itself.
    covers_root = pattern.endswith("/**") and not (is_sparing and key in _TREE_FIELDS)
    return covers_root and bool(matches(text + "/"))


def _adds_commands(line: str, pattern: str) -> bool:
    """Whether a command line chains, substitutes or redirects more than the pattern spells out."""
    if not pattern.strip("*{},/"):
        return False
    spelt = _CHOICES.sub(lambda group: group[0].replace("|", ""), pattern).replace("\\", "")
    return bool(Counter(_SHELL_OPERATOR.findall(line)) - Counter(_SHELL_OPERATOR.findall(spelt)))


def _verdict(rule: Mapping[str, Any]) -> Verdict:
    match rule.get("action"):
        case "approve":
            return approve()
        case "reject":
            return reject(rule.get("rejectMessage"))
        case "propagate":
            return propagate()
        case other:
            raise AgencyError(f"A rule's action is approve, reject or propagate, not {other!r}")
