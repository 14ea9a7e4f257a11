"""Policies as JSON files."""

from pathlib import Path
from typing import Any, Literal, TypeAlias, TypedDict

from agency_runtime.core import OMITTED, failure, library
from agency_runtime.values import AgencyError, Failure, Result, Success, parse_json, to_json
from agency_std._defaults import listed
from agency_std._disk import locate, on_disk
from agency_std._files import read, write

from .rules import Policy, as_written, policy_problem

ParsePolicyFailureStatus: TypeAlias = Literal[
    "doesnt-exist", "read-error", "malformed-json", "policy-not-valid"
]


class ParsePolicyFailure(TypedDict):
    """The `data` of a failure to read a policy."""

    status: ParsePolicyFailureStatus


@library(raises=["std::read"])
async def parse_policy_file(path: str) -> Result[Policy]:
    """Read and validate a policy. A failure's `data.status` says what kind of problem it is."""
    file = Path(await locate(path))
    if not await on_disk("stat", str(file), file.exists, reads=True):
        return _unusable("doesnt-exist", f"There is no policy file at {file}")
    text = await read(file.name, str(file.parent))
    if isinstance(text, Failure):
        return _unusable("read-error", f"Cannot read the policy {file}: {text.error}")
    try:
        policy = parse_json(text.value.removeprefix("\ufeff"))
    except AgencyError as error:
        return _unusable("malformed-json", f"{file}: {error}")
    if problem := policy_problem(policy):
        return _unusable("policy-not-valid", f"{file} is not a valid policy: {problem}")
    return Success(policy)


@library(raises=["std::write"])
async def write_policy_file(
    path: str, policy: Policy, allowed_paths: list[str] = OMITTED["[]"]
) -> Result[Any]:
    """Write a policy as JSON, unless it is invalid.

    @param allowedPaths - The only directories under which the file may be
    """
    if problem := policy_problem(policy):
        return failure(f"Invalid policy: {problem}")
    file = Path(await locate(path, listed(allowed_paths)))
    return await write(file.name, to_json(as_written(policy), 2) + "\n", str(file.parent))


def _unusable(status: ParsePolicyFailureStatus, message: str) -> Failure:
    return failure(message, {"status": status})
