"""Running cases side by side under one budget, and grading each."""

import math
import shutil
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import anyio

from agency_runtime import BudgetExceeded, Finished, Interrupt, Node, RunFailed, Verdict, reject
from agency_runtime.evals import Attempt, Grade, judge
from agency_runtime.host import Options
from agency_runtime.schemas import InvalidArguments
from agency_runtime.values import AgencyError, to_json, to_plain
from agencyc.errors import ProjectError

from .results import Mark, Score
from .suites import Case


@dataclass(slots=True)
class Evaluation:
    """`node` has its store and its policy. `judging` has the options of the judge."""

    id: str
    node: Node[..., Any]
    judging: Options
    parallel: int
    budget: float = math.inf
    case_budget: float = math.inf
    case_seconds: float | None = None

    async def run(self, cases: Sequence[Case], on_done: Callable[[Score], None]) -> list[Score]:
        for case in cases:
            self._arguments(case)
        scores = [Score(id=case.id) for case in cases]
        waiting = deque(enumerate(cases))
        # A process has one working folder.
        workers = 1 if any(case.files for case in cases) else min(self.parallel, len(cases))
        # Each worker holds its own part of the budget, so that together they cannot pass it.
        free, idle = self.budget, workers

        async def work() -> None:
            nonlocal free, idle
            while waiting:
                share = min(free / min(idle, len(waiting)), self.case_budget)
                number, case = waiting.popleft()
                held = share if share < math.inf else 0
                free, idle = free - held, idle - 1
                await self._attempt(case, f"{self.id}-{number + 1}", share, scores[number])
                free, idle = free + held - scores[number].cost, idle + 1
                on_done(scores[number])

        async with anyio.create_task_group() as tasks:
            for _ in range(workers):
                tasks.start_soon(work)
        return scores

    def _arguments(self, case: Case) -> list[Any]:
        parameters, given = self.node.signature.parameters, case.written.get("input")
        arguments = [] if given is None or (given == {} and not parameters) else [given]
        if (
            not sum(not each.is_optional for each in parameters)
            <= len(arguments)
            <= len(parameters)
        ):
            raise ProjectError(
                f"the case `{case.id}` has {'one' if arguments else 'no'} `input`, but the node "
                f"{self.node.name} takes ({', '.join(each.name for each in parameters)})"
            )
        return arguments

    async def _attempt(self, case: Case, run_id: str, limit: float, score: Score) -> None:
        if limit < 0:
            score.error, score.over_budget = "not run: the budget was used up", True
            return
        node = self.node.with_options(
            run_id=run_id,
            tags={"eval": self.id, "case": case.id},
            max_cost=limit,
            max_time=case.written.get("timeoutSec", self.case_seconds),
            answer=_reject_all,
        )
        started = time.monotonic()
        with _working_folder(case.files) as folder:
            try:
                result = await node.run(self._arguments(case))
            except InvalidArguments as problem:
                score.error = str(problem)
                return
            except RunFailed as failed:
                _charge_failure(score, failed)
                score.run_id, score.error = run_id, str(failed)
                return
            finally:
                score.seconds = round(time.monotonic() - started, 3)
            score.run_id, score.cost = run_id, result.usage.cost
            await self._grade(case, result, folder, limit, score)

    async def _grade(
        self, case: Case, result: Finished[Any], folder: Path, limit: float, score: Score
    ) -> None:
        async def ask_judge(goal: str | None = None, expected: Any = None) -> Grade:
            asked = judge.with_options(**self.judging | {"max_cost": max(0, limit - score.cost)})
            wanted = None if expected is None else to_json(expected)
            try:
                verdict = await asked(goal, wanted, to_json(result.data))
            except RunFailed as failed:
                _charge_failure(score, failed)
                raise
            score.cost += verdict.usage.cost
            return Grade(verdict.data["score"], verdict.data["reasoning"])

        try:
            score.output = to_plain(result.data)
        except AgencyError:
            score.output = repr(result.data)
        attempt = Attempt(case.written, result, folder, ask_judge)
        total = 0.0
        for each in case.graders:
            name = each.name or type(each).__name__
            try:
                grade = await each.grade(attempt)
            except Exception as problem:
                score.error = f"the grader {name} failed: {problem or type(problem).__name__}"
                return
            total += grade.score * each.weight
            failed_gate = each.must_pass and grade.score < each.threshold
            score.grades.append(
                Mark(
                    grader=name, score=grade.score, feedback=grade.feedback, failed_gate=failed_gate
                )
            )
        weights = sum(each.weight for each in case.graders)
        score.score = 0 if score.has_failed else total / weights if weights else 1


def _charge_failure(score: Score, failed: RunFailed) -> None:
    score.cost += failed.usage.cost
    score.over_budget |= isinstance(failed, BudgetExceeded)


async def _reject_all(waiting: list[Interrupt]) -> dict[str, Verdict]:
    return {
        each.id: reject(f"No option of the evaluation approves {each.effect}") for each in waiting
    }


@contextmanager
def _working_folder(files: Path | None) -> Iterator[Path]:
    if files is None:
        yield Path.cwd()
        return
    with TemporaryDirectory() as folder, chdir(folder):
        shutil.copytree(files, folder, dirs_exist_ok=True)
        yield Path(folder)
