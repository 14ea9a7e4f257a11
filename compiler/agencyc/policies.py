"""The `--policy`, `--approve` and `--reject` options as one policy."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from agency_runtime.core import Verdict
from agency_std.capabilities import EFFECT_SETS
from agency_std.policy import (
    BUILTIN_POLICY_NAMES,
    apply_policy,
    builtin_policy,
    name_problem,
    policy_problem,
)
from agencyc.errors import ProjectError
from agencyc.files import read_json


@dataclass(frozen=True, slots=True)
class Policy:
    """`overrides` are tried first, and then `base`."""

    overrides: dict[str, Any]
    base: dict[str, Any]

    def __call__(self, interrupt: Mapping[str, Any]) -> Verdict | None:
        return apply_policy(self.overrides, interrupt) or apply_policy(self.base, interrupt)


def make_policy(
    name_or_file: str | None,
    approved: Sequence[str],
    rejected: Sequence[str],
    programs: Sequence[Path] = (),
) -> Policy | None:
    """Each of `approved` and `rejected` is a list of effects and capability sets.

    Raises `click.UsageError` for a name that neither the library nor the `programs` know.
    """
    if name_or_file is None and not approved and not rejected:
        return None
    approvals = {name: [{"action": "approve"}] for name in _effects(approved)}
    refusals = {name: [{"action": "reject"}] for name in _effects(rejected)}
    base = {} if name_or_file is None else _base_policy(name_or_file, programs)
    _check_names(approvals, "--approve", programs)
    _check_names(refusals, "--reject", programs)
    # A rejection outranks an approval, even when it is of every effect.
    return Policy(refusals if "*" in refusals else approvals | refusals, base)


def _effects(lists: Iterable[str]) -> list[str]:
    names = [name for text in lists for name in text.replace(",", " ").split()]
    return [effect for name in names for effect in EFFECT_SETS.get(name, [name])]


def _check_names(names: Iterable[str], place: str, programs: Sequence[Path]) -> None:
    for name in names:
        problem = name_problem(name, may_be_own="::" in name or name == "unknown")
        if problem and not _is_raised(name, programs):
            raise click.UsageError(f"{place}: {problem}")


def _is_raised(name: str, programs: Sequence[Path]) -> bool:
    """Whether a source beside these files, or in these folders, has an effect of this name."""
    mention = re.compile(rf"\b(effect|raise|interrupt)\s+{re.escape(name)}\s*[({{]".encode())
    folders = {each if each.is_dir() else each.parent for each in programs}
    sources = (source for folder in folders for source in folder.rglob("*.agency"))
    return any(source.is_file() and mention.search(source.read_bytes()) for source in sources)


def _base_policy(name_or_file: str, programs: Sequence[Path]) -> dict[str, Any]:
    policy: dict[str, Any] | None = builtin_policy(name_or_file, str(Path.cwd()))
    if policy is not None:
        return policy
    if not Path(name_or_file).exists():
        raise ProjectError(
            f"the policy `{name_or_file}` is neither a file nor one of "
            + ", ".join(BUILTIN_POLICY_NAMES)
        )
    document: dict[str, Any] = read_json(Path(name_or_file))
    _check_names(document if isinstance(document, dict) else (), name_or_file, programs)
    if problem := policy_problem(document):
        raise ProjectError(f"{name_or_file}: {problem}")
    return document
