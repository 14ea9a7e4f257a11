"""Runs one case once, answering its interrupts as a host would."""

import asyncio
from collections import deque
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agency_runtime import BudgetExceeded, Node, Paused, RunFailed
from agency_runtime.core import Verdict, approve, reject
from agency_runtime.core.verdicts import Interrupt
from agency_runtime.host import Options
from agency_runtime.testing import FakeClock, ScriptedModel
from agency_std.args import CommandLine
from agency_std.http import FetchMocks
from agencyc.policies import Policy

from .cases import SuiteCase, parse_arguments


@dataclass(frozen=True, slots=True)
class TestOptions:
    """With `real_model`, no reply is scripted, and `model` replaces the default one."""

    real_model: bool = False
    model: str | None = None
    policy: Policy | None = None
    config_file: Path | None = None


class CaseFailed(Exception):
    """The run did not go as the case says."""


async def attempt(node: Node[..., Any], case: SuiteCase, folder: Path, options: TestOptions) -> Any:
    """The node's result. A failure is a result like any other."""
    node = node.with_options(**_host_options(case, folder, options))
    answers = deque(case.answers)
    try:
        async with asyncio.timeout(case.timeout_ms / 1000):
            result = await node.run(parse_arguments(case.input), validate=False)
            while isinstance(result, Paused):
                verdicts = [_answer(interrupt, answers) for interrupt in result.interrupts]
                result = await node.resume(result.checkpoint, verdicts)
        value = result.data
    except TimeoutError:
        raise CaseFailed(f"it did not finish within {case.timeout_ms} ms") from None
    except BudgetExceeded as exceeded:
        raise CaseFailed(str(exceeded)) from None
    except RunFailed as failed:
        value = failed.failure
    if answers:
        raise CaseFailed(f"the run ended with {len(answers)} of `interruptHandlers` left over")
    return value


def _host_options(case: SuiteCase, folder: Path, options: TestOptions) -> Options:
    services: list[object] = [CommandLine(case.argv)]
    if case.fetch_mocks is not None:
        services.append(FetchMocks(case.fetch_mocks, folder))
    chosen = Options(services=services, handler=options.policy, claim=False)
    if not options.real_model:
        chosen["model"] = ScriptedModel(case.replies)
    elif options.model is not None:
        chosen["model"] = options.model
    if case.fake_clock:
        chosen["clock"] = FakeClock(leaps=False)
    return chosen


def _answer(interrupt: Interrupt, answers: deque[dict[str, Any]]) -> Verdict:
    if not answers:
        raise CaseFailed(
            f"`interruptHandlers` has no answer for {interrupt.effect}: {interrupt.message!r}"
        )
    answer = answers.popleft()
    expected = answer.get("expectedMessage", interrupt.message)
    if expected != interrupt.message:
        raise CaseFailed(f"expected the interrupt {expected!r}, but got {interrupt.message!r}")
    match answer.get("action"):
        case "approve":
            return approve(answer.get("value"))
        case "reject":
            return reject(answer.get("value"))
        case "resolve":
            return Verdict(type="approve", value=answer.get("resolvedValue"))
        case _:
            raise CaseFailed("each of `interruptHandlers` needs an `action`")
