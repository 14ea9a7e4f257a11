"""Telling the host about a run.

`emit` reaches the `onEmit` callback. The rest write to the logger `agency_runtime.statelog` at
level INFO, each record with the attributes `event` and `value`.
"""

import logging
import re
from typing import Any

from agency_runtime.core import current_run, library, notify, redacted, redactions
from agency_runtime.values import AgencyError, to_plain

__all__ = ["emit", "eval_output", "eval_value", "set_agent_name"]

UNAVAILABLE = dict.fromkeys(
    [
        *("evalRecord", "evalValues", "evalOutputs", "finalEvalOutput"),
        *("StatelogEvalRecord", "StatelogEvalValue"),
    ],
    "agencyc writes no statelog files to read back",
)

_MAX_NAME_LENGTH = 200

logger = logging.getLogger("agency_runtime.statelog")


@library
async def emit(data: Any) -> None:
    """Send a value to the `onEmit` callbacks of the program and of its host."""
    await notify("onEmit", data)


@library
async def set_agent_name(name: str) -> None:
    """Log the name under which this agent's runs belong together.

    @param name - Up to 200 letters, digits, `.`, `_` and `-`, with `/` between its parts
    """
    parts = name.split("/")
    if len(name) > _MAX_NAME_LENGTH or not all(
        re.fullmatch(r"[A-Za-z0-9._-]+", part) and part not in (".", "..") for part in parts
    ):
        raise AgencyError(
            f"'{name}' is not an agent name: use up to {_MAX_NAME_LENGTH} letters, digits, "
            "'.', '_' and '-', with '/' between its parts"
        )
    _log("agentName", name)


@library
async def eval_value(value: Any) -> None:
    """Log a value as input that the agent was given, for evaluating it later."""
    _log("evalValue", value)


@library
async def eval_output(value: Any) -> None:
    """Log a value as the agent's answer, for evaluating it later."""
    _log("evalOutput", value)


def _log(event: str, value: object) -> None:
    if logger.isEnabledFor(logging.INFO) and not current_run().replaying:
        plain = redacted(to_plain(value), redactions(current_run()))
        logger.info("%s: %s", event, plain, extra={"event": event, "value": plain})
