"""Runs the cases of `.test.json` files."""

import asyncio
import difflib
import io
import json
import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Literal

from agency_runtime import CheckpointError, RunFailed
from agency_runtime.host import Options
from agency_runtime.values import AgencyError, is_number, to_json
from agencyc.build import MemoryBuild
from agencyc.config import load_config
from agencyc.errors import ProjectError

from .attempt import CaseFailed, TestOptions, attempt
from .cases import SuiteCase, read_suite

_EXPLAINED = (CaseFailed, ProjectError, CheckpointError, AgencyError, ValueError)


@dataclass(slots=True)
class CaseResult:
    """`problem` says why a case failed, and `output` is what it printed and logged."""

    file: Path
    index: int
    description: str = ""
    status: Literal["passed", "failed", "skipped"] = "failed"
    actual: Any = None
    problem: str = ""
    output: str = ""


def run_suites(
    files: Sequence[Path], options: TestOptions, workers: int = 1
) -> Iterator[CaseResult]:
    """The result of every case, in order. A file that is broken fails alone."""
    if min(workers, len(files)) < 2:
        for file in files:
            yield from _run_suite(file, options)
        return

    from agencyc.processes import worker_pool

    with worker_pool(min(workers, len(files))) as pool:
        for results in pool.map(partial(_results_of, options=options), files):
            yield from results


def _results_of(file: Path, options: TestOptions) -> list[CaseResult]:
    return list(_run_suite(file, options))


def _run_suite(file: Path, options: TestOptions) -> Iterator[CaseResult]:
    try:
        runner = SuiteRunner(file, options)
    except ProjectError as problem:
        yield CaseResult(file, 0, problem=str(problem))
    else:
        yield from map(runner.run, range(len(runner.descriptions)))


class SuiteRunner:
    """The cases of one file, whose program is built once. Raises `ProjectError` for a bad file."""

    def __init__(self, file: Path, options: TestOptions) -> None:
        self._file = file
        self._options = options
        self._suite = read_suite(file)
        expected = self._suite.expected_compile_error
        self.descriptions = [case.description for case in self._suite.cases]
        if expected is not None:
            self.descriptions = [f"does not compile: {expected}"]

    def run(self, index: int) -> CaseResult:
        suite = self._suite
        result = CaseResult(self._file, index, self.descriptions[index])
        if suite.skip or (suite.expected_compile_error is None and suite.cases[index].skip):
            return replace(result, status="skipped")
        program, output = self._build
        if suite.expected_compile_error is not None:
            return _judge_build(result, suite.expected_compile_error, program is not None, output)
        if program is None:
            return replace(result, problem=output)
        for _ in range(suite.cases[index].retries + 1):
            latest = _run_case(replace(result), program, suite.cases[index], self._options)
            if latest.status == "passed":
                break
        return latest

    @cached_property
    def _build(self) -> tuple[MemoryBuild | None, str]:
        """The program, if it builds, and what the build has to say."""
        source = self._suite.source
        try:
            config = load_config(source.parent, self._options.config_file)
            config.check_run_settings()
            program = MemoryBuild(source, config, testing=True)
        except Exception as problem:
            return None, _explanation(problem)
        output = program.tree.render(program.compilation.diagnostics)
        return program if program.compilation.ok else None, output


def _judge_build(result: CaseResult, expected: str, has_built: bool, output: str) -> CaseResult:
    result.actual = output
    if has_built:
        result.problem = f"expected the compile error {expected!r}, but the program builds"
    elif expected not in output:
        result.problem = f"expected the compile error {expected!r}, but got:\n{output}"
    else:
        result.status = "passed"
    return result


def _run_case(
    result: CaseResult, program: MemoryBuild, case: SuiteCase, options: TestOptions
) -> CaseResult:
    with _captured_streams() as output:
        try:
            with program.load_node(case.node) as node:
                value = asyncio.run(attempt(node, case, result.file.parent, options))
            result.actual = json.loads(to_json(value))
            for criterion in case.criteria or [{"type": "exact"}]:
                if (kind := criterion.get("type")) == "exact":
                    _compare(case, result.actual)
                elif kind == "llmJudge":
                    _ask_judge(case, criterion, result.actual, _judging(result.file, options))
                else:
                    raise CaseFailed(f"there is no criterion {kind!r}: use exact or llmJudge")
        except (Exception, SystemExit, BaseExceptionGroup) as problem:
            result.problem = _explanation(problem)
        else:
            result.status = "passed"
    result.output = output.getvalue()
    return result


def _judging(file: Path, options: TestOptions) -> Options:
    chosen = Options(settings=load_config(file.parent, options.config_file).run_settings())
    if options.model is not None:
        chosen["model"] = options.model
    return chosen


def _ask_judge(case: SuiteCase, criterion: dict[str, Any], actual: Any, options: Options) -> None:
    from agency_runtime.evals import judge

    goal, needed = criterion.get("judgePrompt"), criterion.get("desiredAccuracy")
    if not (isinstance(goal, str) and is_number(needed)):
        raise CaseFailed("`llmJudge` needs a `judgePrompt`, and a `desiredAccuracy` up to 100")
    expected = None if case.expected == "null" else case.expected
    try:
        verdict = asyncio.run(judge.with_options(**options)(goal, expected, to_json(actual), 100))
    except RunFailed as failed:
        raise CaseFailed(f"the judge, which is a real model, gave no score: {failed}") from None
    if (score := verdict.data["score"]) < needed:
        reasoning = verdict.data["reasoning"]
        raise CaseFailed(f"the judge gave {score:g}, and {needed:g} is needed: {reasoning}")


def _compare(case: SuiteCase, actual: Any) -> None:
    try:
        expected = json.loads(case.expected)
    except ValueError:
        example = json.dumps(json.dumps(case.expected))
        raise CaseFailed(f"`expectedOutput` must be JSON text; for a string: {example}") from None
    if not _same_value(expected, actual):
        raise CaseFailed(difference(expected, actual))


def _explanation(problem: BaseException) -> str:
    if isinstance(problem, _EXPLAINED):
        return str(problem)
    return "".join(traceback.format_exception(problem, limit=-6)).rstrip()


@contextmanager
def _captured_streams() -> Iterator[io.StringIO]:
    """Keep what a case prints, and give it no input to wait for."""
    output = io.StringIO()
    real_input, sys.stdin = sys.stdin, io.TextIOWrapper(io.BytesIO(), "utf-8")
    try:
        with redirect_stdout(output), redirect_stderr(output):
            yield output
    finally:
        sys.stdin = real_input


def _same_value(left: Any, right: Any) -> bool:
    """Equality of JSON values: key order is free, `2` is `2.0`, and `true` is not `1`."""
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(_same_value, left, right))
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(_same_value(left[k], right[k]) for k in left)
    return isinstance(left, bool) == isinstance(right, bool) and bool(left == right)


def difference(expected: Any, actual: Any) -> str:
    lines = difflib.unified_diff(
        _lines(expected), _lines(actual), "expected", "actual", lineterm=""
    )
    return "\n".join(lines)


def _lines(value: Any) -> list[str]:
    return json.dumps(value, indent=2, sort_keys=True, ensure_ascii=False).split("\n")
