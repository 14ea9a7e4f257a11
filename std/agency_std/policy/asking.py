"""A handler that follows a saved policy, asks about the rest, and remembers the answers."""

import logging
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

from agency_runtime.core import (
    OMITTED,
    Lock,
    RunVariable,
    Verdict,
    approve,
    current_run,
    handle,
    library,
    reject,
    replays_version_1,
)
from agency_runtime.values import AgencyError, Failure, Result, Success, deep_copy, to_json
from agency_std._defaults import mapped
from agency_std.index import input_

from .files import parse_policy_file, write_policy_file
from .rules import Policy, as_written, decide
from .scopes import ScopedRuleFields, build_scoped_match, record_rule, record_scoped_rule

Decision: TypeAlias = Literal[
    "approve", "reject", "approve-always", "approve-always-here", "reject-always"
]

_DECISIONS: dict[str, Decision] = {
    "a": "approve",
    "r": "reject",
    "aa": "approve-always",
    "ap": "approve-always-here",
    "rr": "reject-always",
}

logger = logging.getLogger("agency_runtime")


@dataclass
class _Session:
    """What the handler of one run knows."""

    file: str | None = None
    fields: ScopedRuleFields = field(default_factory=dict)
    policy: Policy | None = None
    interactive: bool = True
    is_saved: bool = True


_session = RunVariable[_Session](
    _Session, saved_as="policy", save=vars, load=lambda saved: _Session(**saved)
)
_turn = RunVariable(Lock)


@library(raises=["std::read", "std::write"])
async def cli_policy_handler(
    file: str,
    fields: ScopedRuleFields = OMITTED["{}"],
    policy: Policy | None = None,
    interactive: bool = True,
) -> Any:
    """Give a handler that follows a policy file, and asks at the terminal where no rule applies.

    An "always" answer is added to the file at once. A run has one such policy, so a second call
    replaces the first.

    @param fields - The fields that "always here" pins for an effect, in place of its usual ones
    @param policy - A policy to start from, instead of reading the file
    @param interactive - If false, what no rule decides is rejected
    """
    session = _session.value
    session.file, session.fields = file, mapped(fields)
    session.policy, session.interactive = deep_copy(policy), interactive
    return _policy_handler


@library(raises=["std::write"])
async def set_policy(path: str, policy: Policy) -> Result[Any]:
    """Save a policy, and make it the one that `cliPolicyHandler` follows."""
    saved = await _save(path, policy)
    if isinstance(saved, Success):
        session = _session.value
        session.file, session.policy, session.is_saved = path, deep_copy(policy), True
    return saved


@library(raises=["std::read"])
async def missing_policy_rules(base: Policy) -> Policy:
    """Give the rules of `base` that the handler's policy lacks, and that could still apply."""
    active = await _active_policy()
    missing = {
        effect: [rule for rule in rules if rule not in active.get(effect, [])]
        for effect, rules in as_written(base).items()
        if all(rule.get("match") for rule in active.get(effect, []))
    }
    return deep_copy({effect: rules for effect, rules in missing.items() if rules})


@library(raises=["std::read", "std::write"])
async def add_policy_rules(additions: Policy) -> Result[Any]:
    """Add rules at the end of the handler's policy, and save it. If that fails, nothing changes."""
    active = await _active_policy()
    added = {effect: [*active.get(effect, []), *rules] for effect, rules in additions.items()}
    return await set_policy(_file(), active | added)


@library(raises=["std::write"])
async def flush_policy() -> Result[Any]:
    """Save the handler's policy, if an earlier attempt to save it failed."""
    session = _session.value
    return Success(None) if session.is_saved else await set_policy(_file(), session.policy or {})


@library(name="policyHandler")
async def _policy_handler(intr: dict[str, Any]) -> Verdict:
    # Branches take turns, so that one answer can settle the interrupts that wait behind it.
    session = _session.value
    await _turn.value.acquire("the policy handler")
    try:
        verdict = await decide(await _active_policy(), intr)
        if verdict is not None and verdict["type"] != "propagate":
            return verdict
        if not session.interactive:
            return reject(f"No rule allows {intr['effect']}, and there is nobody to ask")
        decision = await _ask(intr)
        await _remember(decision, intr)
        return approve() if decision.startswith("approve") else reject()
    finally:
        _turn.value.release()


async def _ask(intr: dict[str, Any]) -> Decision:
    choices = dict(_DECISIONS)
    if not await build_scoped_match(intr, _session.value.fields):
        del choices["ap"]
    menu = ", ".join(f"({key}) {name.replace('-', ' ')}" for key, name in choices.items())
    # As JSON, the interrupt's text cannot move the cursor or pose as the menu.
    question = to_json({key: intr.get(key) for key in ("effect", "message", "data")}, 2)
    prompt = f"{question}\n{menu}: "
    while True:
        answer: object = await input_(prompt)
        if not isinstance(answer, str) or not answer.strip():
            return "reject"
        if decision := choices.get(answer.strip().lower()):
            return decision
        prompt = f"{menu}: "


async def _remember(decision: Decision, intr: dict[str, Any]) -> None:
    session, policy = _session.value, await _active_policy()
    if decision == "approve-always-here":
        session.policy = await record_scoped_rule(policy, intr, session.fields)
    elif decision.endswith("always"):
        action: Literal["approve", "reject"] = "reject" if "reject" in decision else "approve"
        session.policy = await record_rule(policy, intr["effect"], action)
    else:
        return
    session.is_saved = False
    if isinstance(saved := await flush_policy(), Failure):
        _warn(saved)


async def _active_policy() -> Policy:
    session = _session.value
    if session.policy is None:
        with handle(approve):
            loaded = await parse_policy_file(_file())
        # Going on without it would drop its rejections, and an "always" would overwrite it.
        if (
            isinstance(loaded, Failure)
            and loaded.data.get("status") != "doesnt-exist"
            and not replays_version_1()
        ):
            raise AgencyError(loaded.error)
        session.policy = {} if isinstance(loaded, Failure) else loaded.value
    return session.policy


async def _save(path: str, policy: Policy) -> Result[Any]:
    with handle(approve):
        return await write_policy_file(path, policy)


def _file() -> str:
    if (file := _session.value.file) is None:
        raise AgencyError("There is no active policy: call cliPolicyHandler or setPolicy first")
    return file


def _warn(problem: Failure) -> None:
    if not current_run().replaying:
        logger.warning("%s", problem.error)
