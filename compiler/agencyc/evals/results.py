"""The results of an evaluation, and the versioned file that keeps them."""

from collections import defaultdict
from pathlib import Path
from statistics import fmean
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from agencyc.errors import ProjectError
from agencyc.files import read_json, shown

_FORMAT, _VERSION = "agency-eval", 1


class GraderResult(BaseModel):
    """What one grader said."""

    grader: str
    score: float
    feedback: str = ""
    failed_gate: bool = False


class Score(BaseModel):
    """One run of one case. `cost` includes the judge's."""

    id: str
    run_id: str | None = None
    score: float = 0
    cost: float = 0
    seconds: float = 0
    output: Any = None
    error: str | None = None
    over_budget: bool = False
    grades: list[GraderResult] = []

    @property
    def has_failed(self) -> bool:
        return self.error is not None or any(grade.failed_gate for grade in self.grades)


class Results(BaseModel):
    format: Literal["agency-eval"] = "agency-eval"
    version: int = _VERSION
    id: str
    node: str
    cases: list[Score]

    def by_case(self) -> dict[str, list[Score]]:
        repeats = defaultdict(list)
        for each in self.cases:
            repeats[each.id].append(each)
        return repeats

    def mean_scores(self) -> dict[str, float]:
        return {id: fmean(each.score for each in runs) for id, runs in self.by_case().items()}


def read_results(file: Path) -> Results:
    document = read_json(file)
    if not isinstance(document, dict) or document.get("format") != _FORMAT:
        raise ProjectError(f"{shown(file)} was not written by `agencyc eval`")
    if isinstance(version := document.get("version"), int) and version > _VERSION:
        raise ProjectError(f"{shown(file)} has format version {version}; upgrade agencyc")
    try:
        return Results.model_validate(document)
    except ValidationError as problem:
        place = ".".join(map(str, problem.errors()[0]["loc"]))
        raise ProjectError(f"{shown(file)} is damaged at `{place}`") from None
