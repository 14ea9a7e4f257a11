"""Running test cases against a file, each in a child process."""

import json
import posixpath
from dataclasses import replace
from typing import Any, Literal, NotRequired, TypeAlias, TypedDict

from agency_runtime.children import Limits, child_depth, is_action, within
from agency_runtime.core import InterruptInfo, Rejection, Verdict, approve, handle, library, reject
from agency_runtime.models import is_in_tool
from agency_runtime.values import AgencyError, Failure, Result, Success, to_json, to_plain

from .compiler import read_approved
from .running import RAISES, USUAL, compile_file, launch, limits_of

TestArguments: TypeAlias = dict[str, Any]


class InterruptAnswer(TypedDict):
    """One vote on the next interrupt. The caller's handlers still hear it."""

    action: Literal["approve", "reject"]
    value: NotRequired[Any]
    expectedMessage: NotRequired[str]


class AgencyTestCase(TypedDict):
    """A node to run, and the value that it must give."""

    node: str
    args: NotRequired[TestArguments]
    expected: Any
    interrupts: NotRequired[list[InterruptAnswer]]
    wallClock: NotRequired[float]
    description: NotRequired[str]


CaseReport = TypedDict("CaseReport", {"node": str, "pass": bool, "feedback": str})
TestReport = TypedDict("TestReport", {"pass": bool, "cases": list[CaseReport]})

_FILE_KEYS = ("sourceFile", "description", "defaultTimeoutMs", "tests")
_CASE_KEYS = (
    *("nodeName", "args", "expectedOutput", "evaluationCriteria", "interruptHandlers"),
    *("description", "timeoutMs"),
)


@library(raises=RAISES)
async def test(
    dir: str,
    filename: str,
    cases: list[AgencyTestCase],
    wall_clock: float | None = USUAL.wall_clock,
    memory: float | None = USUAL.memory,
    ipc_payload: float | None = USUAL.ipc_payload,
    stdout: float | None = USUAL.stdout,
    max_cost: float | None = None,
) -> Result[TestReport]:
    """Run each case against an Agency file as `run` would, and report on each.

    A case that fails is a part of the report. Errors in the file make the whole call fail.

    @param dir - The directory that holds the file and all that it imports
    @param wallClock - The milliseconds that each case may take, unless it gives its own
    @param maxCost - The dollars that all of the cases may spend; null for no limit of their own
    """
    limits = limits_of(wall_clock, memory, ipc_payload, stdout, max_cost)
    is_trusted = not (child_depth() or is_in_tool())
    return await _run_cases(dir, filename, cases, limits, is_trusted)


@library(raises=["std::read", *RAISES])
async def test_file(dir: str, filename: str, max_cost: float | None = None) -> Result[TestReport]:
    """Run the cases of a .test.json file, as `test` does. They give `args`, and have no mocks.

    @param dir - The directory that holds that file and the one that it tests
    """
    limits = limits_of(None, None, None, None, max_cost)
    _, text = await read_approved(filename, dir)
    try:
        suite = json.loads(text.removeprefix("\ufeff"))
    except ValueError as error:
        raise AgencyError(f"{filename} is not valid JSON: {error}") from None
    _check_keys(suite, _FILE_KEYS, filename)
    if not isinstance(suite.get("tests"), list):
        raise AgencyError(f"{filename} needs an array of tests")
    cases = [
        _read_case(each, f"{filename}: tests[{number}]", suite.get("defaultTimeoutMs"))
        for number, each in enumerate(suite["tests"])
    ]
    folder, name = posixpath.split(filename)
    source = suite.get("sourceFile") or name.removesuffix(".test.json") + ".agency"
    return await _run_cases(dir, posixpath.join(folder, source), cases, limits, False)


def _check_keys(given: Any, known: tuple[str, ...], where: str) -> None:
    if not isinstance(given, dict):
        raise AgencyError(f"{where} must be an object")
    if given.get("input"):
        raise AgencyError(f"{where} has input. Give args instead: an object of arguments by name.")
    if unknown := [key for key in given if key not in (*known, "input")]:
        raise AgencyError(f"{where} has {unknown[0]}, which testFile does not take")


def _read_case(given: Any, where: str, usual_timeout: Any) -> Any:
    _check_keys(given, _CASE_KEYS, where)
    if not isinstance(given.get("nodeName"), str):
        raise AgencyError(f"{where} needs a nodeName")
    if given.get("evaluationCriteria", [{"type": "exact"}]) != [{"type": "exact"}]:
        raise AgencyError(f'{where}: the only evaluationCriteria are [{{ "type": "exact" }}]')
    try:
        expected = json.loads(given.get("expectedOutput"))
    except (TypeError, ValueError):
        raise AgencyError(
            f'{where}: expectedOutput must hold JSON, so a string is quoted: "\\"ok\\""'
        ) from None
    answers = [
        {"value": each.get("resolvedValue"), **each} for each in given.get("interruptHandlers", ())
    ]
    if any(each.get("action") not in ("approve", "reject") for each in answers):
        raise AgencyError(f'{where}: the action of an interrupt must be "approve" or "reject"')
    return {
        "node": given["nodeName"],
        "args": given.get("args"),
        "expected": expected,
        "interrupts": answers,
        "wallClock": given.get("timeoutMs", usual_timeout),
    }


async def _run_cases(
    directory: str, filename: str, cases: list[AgencyTestCase], limits: Limits, is_trusted: bool
) -> Result[TestReport]:
    """Cases that a model may have written are not trusted to approve an action."""
    program = await compile_file(directory, filename)

    async def run_all() -> Result[TestReport]:
        reports: list[CaseReport] = []
        for case in cases:
            problem = await _problem_with(program, case, replace(limits, cost=None), is_trusted)
            reports.append({"node": case["node"], "pass": not problem, "feedback": problem})
        return Success({"pass": all(each["pass"] for each in reports), "cases": reports})

    report: Result[TestReport] = await within(run_all, cost=limits.cost)
    return report


async def _problem_with(
    program: Any, case: AgencyTestCase, limits: Limits, is_trusted: bool
) -> str:
    answers, problems = list(case.get("interrupts") or ()), []
    scripted, depth = len(answers), child_depth()

    async def vote(info: InterruptInfo) -> Verdict | None:
        is_the_launch = child_depth() == depth
        if is_the_launch or not answers:
            return None
        answer = answers.pop(0)
        if (wanted := answer.get("expectedMessage")) not in (None, info["message"]):
            found = to_json(info["message"])
            problems.append(f"expected the interrupt {to_json(wanted)}, but got {found}")
            return reject(problems[-1])
        if answer["action"] != "approve":
            return reject(answer.get("value"))
        return approve(answer.get("value")) if is_trusted or not is_action(info) else None

    if (own := case.get("wallClock")) is not None:
        limits = replace(limits, wall_clock=limits_of(own, None, None, None, None).wall_clock)
    try:
        with handle(vote):
            result = await launch(program, case["node"], case.get("args"), limits)
    except Rejection as rejection:
        result = Failure(rejection.reason)
    if problems:
        return problems[0]
    if isinstance(result, Failure):
        return f"the run failed: {result.error}"
    if answers:
        return f"expected {scripted} interrupt(s), but {scripted - len(answers)} were raised"
    expected, actual = case.get("expected"), result.value
    if _canonical(expected) == _canonical(actual):
        return ""
    return f"expected {to_json(expected)}, but got {to_json(actual)}"


def _canonical(value: Any) -> str:
    return json.dumps(to_plain(value), sort_keys=True)
