"""An effect that was under way when the process died, and may or may not have happened."""

from typing import Any

from agency_runtime.values import AgencyError, to_text

from .branch import Branch, current_branch
from .interrupts import ask_host
from .verdicts import InterruptInfo

RECOVER_EFFECT = "std::recover"


async def ask_to_repeat(action: str, request: object, *, takes_result: bool = False) -> Any:
    """Return if the action is to be done again, and throw if it is not.

    Inside an `idempotent` function nobody need be asked. Otherwise only the host is, because a
    handler that approves everything did not mean to approve doing it twice. With `takes_result`,
    the returned object may hold the `result` that the host says the action had.
    """
    branch = current_branch()
    if _is_inside_idempotent(branch):
        return {}
    choices = "Approve to do it again, or reject to make it fail."
    if takes_result:
        choices += " If it did happen, approve with { result: ... } to go on without repeating it."
    info = InterruptInfo(
        effect=RECOVER_EFFECT,
        message=f"The run stopped during a {action}, which may or may not have happened. {choices}",
        data={"action": action, "request": request},
        origin=RECOVER_EFFECT,
    )
    # A Python function that was calling this code died with the process, so a pause loses nothing.
    ban, branch.pause_ban = branch.pause_ban, None
    try:
        verdict = await ask_host(branch, info)
    finally:
        branch.pause_ban = ban
    value = verdict.get("value")
    has_result = isinstance(value, dict) and "result" in value
    if verdict["type"] == "approve" and (takes_result or not has_result):
        return value if has_result else {}
    reason = f" ({to_text(value)})" if verdict["type"] == "reject" and value else ""
    raise AgencyError(f"A {action} may or may not have happened, and was not repeated{reason}.")


def _is_inside_idempotent(branch: Branch) -> bool:
    for frame in branch.frame.outwards():
        if frame.scope is not None and frame.scope.destructive_ran:
            return False
        if frame.signature.idempotent:
            return True
    return False
