"""Deciding interrupts by rules.

A policy lists rules for each effect or set of effects, and under `*` for any. The first rule that
applies decides. In a rule's `match`, `origin` and `message` name those fields of the interrupt, and
other keys name fields of its data. Patterns are globs. In a rule that approves, `*` stops at `/`
and wildcards skip names that start with a dot; in any other rule they take both, so `rm *` fits
`rm sub/x` and `*.env` fits `.env`. A pattern that starts with `!` fits whatever the rest of it does
not, and the rest is read the other way.

`recommended` and `with-writes` are made of `sparing` rules: see `PolicyRule`.
"""

from typing import Any

from agency_runtime.core import failure, library, propagate
from agency_runtime.values import Result, Success
from agency_std._disk import locate

from .asking import (
    Decision,
    add_policy_rules,
    cli_policy_handler,
    flush_policy,
    missing_policy_rules,
    set_policy,
)
from .builtin import APPROVE_ALL as APPROVE_ALL
from .builtin import BUILTIN_POLICIES as BUILTIN_POLICIES
from .builtin import BUILTIN_POLICY_NAMES as BUILTIN_POLICY_NAMES
from .builtin import MINIMAL as MINIMAL
from .builtin import RECOMMENDED as RECOMMENDED
from .builtin import builtin_policy as builtin_policy
from .builtin import named_policy
from .files import (
    ParsePolicyFailure,
    ParsePolicyFailureStatus,
    parse_policy_file,
    write_policy_file,
)
from .names import name_problem as name_problem
from .rules import InterruptDataKey, InterruptDataVal, InterruptEffect, Policy, PolicyRule, decide
from .rules import apply_policy as apply_policy
from .rules import policy_problem as policy_problem
from .scopes import (
    ScopedField,
    ScopedRuleFields,
    always_scope_for,
    build_scoped_match,
    default_scoped_fields,
    record_rule,
    record_scoped_rule,
)

__all__ = [
    "Decision",
    "InterruptDataKey",
    "InterruptDataVal",
    "InterruptEffect",
    "ParsePolicyFailure",
    "ParsePolicyFailureStatus",
    "Policy",
    "PolicyRule",
    "ScopedField",
    "ScopedRuleFields",
    "add_policy_rules",
    "always_scope_for",
    "build_scoped_match",
    "builtin_policy_names",
    "check_policy",
    "cli_policy_handler",
    "default_scoped_fields",
    "flush_policy",
    "missing_policy_rules",
    "parse_policy_file",
    "policy_by_name",
    "record_rule",
    "record_scoped_rule",
    "set_policy",
    "validate_policy",
    "with_writes_policy",
    "write_policy_file",
]

CONSTANTS = {
    "minimalAutoApprovePolicy": "MINIMAL",
    "recommendedAutoApprovePolicy": "RECOMMENDED",
    "approveAllPolicy": "APPROVE_ALL",
    "BUILTIN_POLICIES": "BUILTIN_POLICIES",
}


@library
async def check_policy(policy: dict[str, Any], interrupt: dict[str, Any]) -> Any:
    """Give the verdict of the first rule that applies, or `propagate()`, for a handler to return.

    A rejection has the rule's `rejectMessage` as its `message`.
    """
    verdict = await decide(policy, interrupt) or propagate()
    return {**verdict, "message": verdict["value"]} if "value" in verdict else verdict


@library
async def validate_policy(policy: dict[str, Any]) -> Result[None]:
    """Give a success, or a failure that says what is wrong with a policy."""
    return failure(problem) if (problem := policy_problem(policy)) else Success(None)


@library(name="builtinPolicy")
async def policy_by_name(name: str, base_dir: str) -> Policy | None:
    """Give `minimal`, `recommended`, `with-writes` or `approve-all`, or null for another name.

    @param baseDir - The directory under which `with-writes` approves changes
    """
    return named_policy(name, await locate(base_dir))


@library
async def builtin_policy_names() -> list[str]:
    """Give the names that `builtinPolicy` knows."""
    return list(BUILTIN_POLICY_NAMES)


@library
async def with_writes_policy(base_dir: str) -> Any:
    """Give the recommended policy, which also approves changing files under a directory."""
    return await policy_by_name("with-writes", base_dir)
