"""Adding rules to a policy, and narrowing them to the place of one interrupt."""

from functools import cache
from typing import Any, Literal, TypeAlias, TypedDict

from agency_runtime.core import OMITTED, library, pinned_fields
from agency_runtime.values import to_text
from agency_std._defaults import mapped
from agency_std._globs import escape
from agency_std._scopes import Pin

from .names import library_effects
from .rules import Policy, PolicyRule, field_of


class ScopedField(TypedDict):
    """A field that a rule pins: to its value, or with `matchSubpaths` to anything beneath it."""

    field: str
    matchSubpaths: bool


ScopedRuleFields: TypeAlias = dict[str, list[ScopedField]]


@library
async def always_scope_for(effect: str) -> list[ScopedField]:
    """Give the fields that a scoped rule pins for an effect, as its declaration tags them."""
    return _declared_scopes().get(effect, [])


@library
async def default_scoped_fields() -> ScopedRuleFields:
    """Give the fields that scoped rules pin, for each effect that has some."""
    return _declared_scopes()


@library
async def build_scoped_match(
    intr: dict[str, Any], fields: ScopedRuleFields = OMITTED["{}"]
) -> dict[str, str]:
    """Give a `match` for interrupts like this one, or `{}` if it has nothing to pin.

    @param fields - The fields to pin for an effect, in place of its usual ones
    """
    effect = intr.get("effect", "")
    patterns = {}
    for pin in mapped(fields).get(effect, _declared_scopes().get(effect, [])):
        if (value := field_of(intr, pin["field"])) is None:
            return {}
        exact = escape(to_text(value))
        beneath = f"{{{exact},{exact.removesuffix('/')}/**}}"
        patterns[pin["field"]] = beneath if pin["matchSubpaths"] and exact else exact
    return patterns


@library
async def record_rule(policy: Policy, effect: str, action: Literal["approve", "reject"]) -> Policy:
    """Give a policy with a rule for all of an effect added last, where earlier rules outrank it."""
    return {**policy, effect: [*policy.get(effect, []), {"action": action}]}


@library
async def record_scoped_rule(
    policy: Policy, intr: dict[str, Any], fields: ScopedRuleFields = OMITTED["{}"]
) -> Policy:
    """Give a policy whose first rule approves interrupts like this one, if it has fields to pin.

    @param fields - The fields to pin for an effect, in place of its usual ones
    """
    if not (match := await build_scoped_match(intr, fields)):
        return policy
    rule: PolicyRule = {"match": match, "action": "approve"}
    return {**policy, intr["effect"]: [rule, *policy.get(intr["effect"], [])]}


def _declared_scopes() -> ScopedRuleFields:
    scopes: ScopedRuleFields = {}
    for effect, name, tag in dict.fromkeys([*_pinned_by_the_library(), *pinned_fields()]):
        field: ScopedField = {"field": name, "matchSubpaths": Pin(tag) is Pin.UNDER}
        scopes.setdefault(effect, []).append(field)
    return scopes


@cache
def _pinned_by_the_library() -> list[tuple[str, str, str]]:
    return [
        (effect, name, pin.value)
        for effect, payload in library_effects().items()
        for name, annotation in payload.__annotations__.items()
        for pin in getattr(annotation, "__metadata__", ())
    ]
