"""Running cases side by side under one budget, and grading each."""

import math
import shutil
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import chdir, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import anyio

from agency_runtime import BudgetExceeded, Finished, Interrupt, Node, RunFailed, Verdict, reject
from agency_runtime.evals import Attempt, Grade, judge
from agency_runtime.host import Options
from agency_runtime.lang import call, node
from agency_runtime.schemas.arguments import InvalidArguments
from agency_runtime.values import AgencyError, Failure, to_json, to_plain
from agencyc.errors import ProjectError

from .results import GraderResult, Score
from .suites import EvalCase

_UNFINISHED = "not finished: the budget was used up"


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

    async def run(self, cases: Sequence[EvalCase], on_done: Callable[[Score], None]) -> list[Score]:
        for case in cases:
            self._arguments(case)
        scores = [Score(id=case.id, error=_UNFINISHED, over_budget=True) for case in cases]
        waiting = deque(enumerate(cases))
        # A process has one working folder.
        workers = 1 if any(case.files for case in cases) else min(self.parallel, len(cases))

        async def work() -> None:
            while waiting:
                number, case = waiting.popleft()
                score = Score(id=case.id, run_id=f"{self.id}-{number + 1}")
                try:
                    await self._attempt(case, score)
                except anyio.get_cancelled_exc_class():
                    score.error, score.over_budget = _UNFINISHED, True
                    raise
                finally:
                    scores[number] = score
                on_done(score)

        async def run_all() -> None:
            async with anyio.create_task_group() as tasks:
                for _ in range(workers):
                    tasks.start_soon(work)

        # Runs that a helper starts share the limit of the run that called it.
        @node(pauses=False)
        async def evaluation() -> None:
            await call(run_all)

        with suppress(BudgetExceeded):
            await (
                run_all()
                if self.budget == math.inf
                else evaluation.with_options(max_cost=self.budget)()
            )
        for score in scores:
            if score.run_id and score.error == _UNFINISHED:
                # Left as running, it would be taken up by the next server on this store.
                store = self.node.stored_run(score.run_id).store
                await store.cancel(score.run_id)
                stored = await store.summary(score.run_id)
                score.cost = max(score.cost, stored.cost if stored else 0)
        return scores

    def _arguments(self, case: EvalCase) -> list[Any]:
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

    async def _attempt(self, case: EvalCase, score: Score) -> None:
        agent = self.node.with_options(
            run_id=score.run_id,
            tags={"eval": self.id, "case": case.id},
            max_cost=self.case_budget,
            max_time=case.written.get("timeoutSec", self.case_seconds),
            answer=_reject_all,
        )
        started = time.monotonic()
        with _working_folder(case.files) as folder:
            try:
                result = await agent.run(self._arguments(case))
            except InvalidArguments as problem:
                score.run_id, score.error = None, str(problem)
                return
            except RunFailed as failed:
                _charge_failure(score, failed)
                score.error = str(failed)
                return
            finally:
                score.seconds = round(time.monotonic() - started, 3)
            score.cost = result.usage.cost
            if isinstance(result.data, Failure) and result.data.is_uncaught_error:
                score.error = result.data.error
            else:
                await self._grade(case, result, folder, score)

    async def _grade(
        self, case: EvalCase, result: Finished[Any], folder: Path, score: Score
    ) -> None:
        async def ask_judge(goal: str | None = None, expected: Any = None) -> Grade:
            left = max(0, self.case_budget - score.cost)
            asked = judge.with_options(**self.judging | {"max_cost": left})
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
                GraderResult(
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
