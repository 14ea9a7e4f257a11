"""`agencyc eval`, and the judge in `.test.json` files."""

import asyncio
import json
from pathlib import Path

import pytest

from agency_runtime.stores import open_store
from tests.support.agents import MODEL, REPLY_COST
from tests.support.model_server import Say

SAMPLE = Path(__file__).parents[3] / "fixtures" / "stored" / "eval-v1.json"
CASES = [
    {"id": "france", "input": "France", "expected": "Paris"},
    {"id": "peru", "input": "Peru", "goal": "names Lima"},
]
GRADERS = """
from agency_runtime.evals import Contains, ExactMatch, Grade, LlmJudge, grader
def short(output): return len(output) < 9
async def cheap(attempt): return Grade(attempt.result.usage.cost < 1, "costs")
"""


def reply(request):
    prompt = request.turns[-1][1]
    if "response_format" not in request.body:
        return Say("Paris", delay=0.02)
    score = (100 if "to 100" in prompt else 1) * (0.25 if "Lima" in prompt else 1)
    return json.dumps({"response": {"reasoning": "So it seems.", "score": score}})


@pytest.fixture
def evaluate(project, model_server):
    model_server.default = reply
    project.write(
        {
            "a.agency": 'node main(country: string): string { return llm("${country}?") }',
            "agency.json": {"client": {"defaultModel": MODEL}},
            "suite.json": {"inputs": CASES},
        }
    )

    def run(*options, suite="suite.json"):
        done = project.agencyc("eval", "a.agency", "--suite", suite, "-o", "new.json", *options)
        saved = project.root / "new.json"
        done.cases = json.loads(saved.read_text())["cases"] if saved.exists() else None
        return done

    return run


def test_a_model_judges_each_case_which_is_a_stored_run(evaluate, model_server, project):
    done = evaluate("--repeat", "2", "--compare", str(SAMPLE))
    assert done.exit_code == 0
    assert [(each["id"], each["score"]) for each in done.cases] == [
        ("france", 1),
        ("peru", 0.25),
    ] * 2
    assert sum(each["cost"] for each in done.cases) == pytest.approx(model_server.bill.cost)
    assert model_server.most_in_flight > 1
    peru = next(line.split() for line in done.stdout.splitlines() if line.startswith("peru"))
    assert (peru[1], peru[2], peru[4]) == ("0.25", f"${2 * REPLY_COST:.6f}", "-0.75")
    assert "On 2 shared cases: 1.00 before, 0.62 now." in done.stdout
    store = open_store(f"sqlite:///{project.root}/runs.db")
    stored = asyncio.run(store.runs(tags={"case": "peru"}))
    assert {run.id for run in stored} == {each["run_id"] for each in done.cases[1::2]}


@pytest.mark.parametrize(
    ("graders", "scores", "status"),
    [
        ("[short, cheap, Contains('Lima', weight=2)]", [0.5, 0.5], 0),
        ("[short, LlmJudge(must_pass=True)]", [1, 0], 1),
        ("[grader(lambda test: test['id'] == 'peru', must_pass=True, weight=0)]", [0, 1], 1),
        ("[ExactMatch()]", [1, 0], 1),
        ("[lambda output: None]", [0, 0], 1),
        ("[lambda *, input, expected=None: (input, expected) == ('France', 'Paris')]", [1, 0], 0),
        ("[lambda output: __import__('decimal').Decimal('0.5')]", [0.5, 0.5], 0),
    ],
)
def test_graders_are_weighed_and_a_gate_fails_the_command(
    evaluate, project, graders, scores, status
):
    project.write({"graders.py": f"{GRADERS}\ngraders = {graders}"})
    done = evaluate("--graders", "graders.py")
    assert ([each["score"] for each in done.cases], done.exit_code) == (scores, status)


def test_the_budget_covers_all_runs_and_judges(evaluate, model_server, project):
    limit = 10 * REPLY_COST
    done = evaluate("--repeat", "20", "--parallel", "2", "--max-cost", str(limit))
    assert (done.exit_code, len(done.cases)) == (3, 40)
    assert 0 < model_server.bill.cost <= limit + 2 * REPLY_COST
    assert sum(each["cost"] for each in done.cases) >= limit - 2 * REPLY_COST
    assert (done.cases[0]["score"], done.cases[-1]["over_budget"]) == (1, True)
    stored = asyncio.run(open_store(f"sqlite:///{project.root}/runs.db").runs())
    assert {run.status for run in stored} <= {"finished", "failed", "cancelled"}


def test_a_costly_case_may_use_what_the_others_leave(evaluate, project):
    asking = 'for (i in range(n)) { llm("Go") }\nreturn "Paris"'
    project.write(
        {
            "a.agency": f"node main(n: number) {{ {asking} }}",
            "suite.json": {"inputs": [{"input": n} for n in (6, 1, 0, 0)]},
            "graders.py": "graders = [lambda output: True]",
        }
    )
    done = evaluate("--graders", "graders.py", "--max-cost", str(8 * REPLY_COST))
    assert ([each["score"] for each in done.cases], done.exit_code) == ([1] * 4, 0)


@pytest.mark.parametrize("ending", ['throw("Paris is down")', 'return failure("Paris is down")'])
def test_the_text_of_an_error_passes_no_gate(evaluate, project, ending):
    project.write(
        {
            "a.agency": f"def ask() {{ {ending} }}\nnode main(country: string) {{ return ask() }}",
            "graders.py": f"{GRADERS}\ngraders = [Contains('Paris', must_pass=True)]",
        }
    )
    done = evaluate("--graders", "graders.py")
    assert ([each["score"] for each in done.cases], done.exit_code) == ([0, 0], 1)


@pytest.mark.parametrize(("options", "score"), [((), 0), (("--approve", "FileRead,FileWrite"), 1)])
def test_a_case_works_on_a_copy_of_its_files_with_what_is_approved(
    evaluate, project, options, score
):
    project.write(
        {
            "a.agency": 'node main(): any { return try write("b.txt", read("a.txt") catch "") }',
            "cases/copy/test.json": {"input": {}},
            "cases/copy/files/a.txt": "text",
            "cases/copy/graders.py": ("graders = [lambda workdir: any(workdir.glob('b.*'))]"),
        }
    )
    [case] = evaluate(*options, suite="cases").cases
    assert (case["id"], case["score"]) == ("copy", score)
    assert list(project.files("cases/copy/files")) == ["a.txt"]
    assert (project.root / "runs.db").exists()


@pytest.mark.parametrize(
    ("cases", "words"),
    [
        ([], "there are no cases"),
        ([{"input": "x"}], "needs a `goal`"),
        ([{"goal": "x"}], "has no `input`, but the node main takes (country)"),
        ([{"input": "x", "gaol": "x"}], "did you mean `goal`"),
        ([CASES[0] | {"id": "a\nb"}], "printable characters"),
        ([CASES[0] | {"files": "a.agency"}], "must name a folder"),
        (CASES[:1] * 2, "2 cases have the id `france`"),
        ([{"input": "x", "graders": "none.py"}], "which does not exist"),
    ],
)
def test_a_bad_suite_is_refused_before_anything_runs(evaluate, project, model_server, cases, words):
    project.write({"suite.json": {"inputs": cases}})
    done = evaluate()
    assert (done.exit_code, model_server.requests) == (1, [])
    assert words in done.stderr


@pytest.mark.parametrize(("accuracy", "passes"), [(25, True), (26, False)])
def test_a_test_file_can_ask_the_judge(evaluate, project, accuracy, passes):
    criterion = {"type": "llmJudge", "judgePrompt": "names Lima", "desiredAccuracy": accuracy}
    case = {"input": '"Peru"', "llmMocks": [{"return": "Cusco"}], "expectedOutput": "The capital"}
    project.write({"a.test.json": {"tests": [case | {"evaluationCriteria": [criterion]}]}})
    done = project.agencyc("test", "a.test.json")
    assert (done.exit_code == 0) is passes
    assert passes or "the judge gave 25, and 26 is needed: So it seems." in done.stdout


def test_loading_the_judge_changes_no_stored_name(project):
    stored = "print(encode(CodeMark.CODE))"
    setup = "from agency_runtime.values.storage import encode\n"
    setup += "from agency_runtime.values.templates import CodeMark\n"
    before, after = project.python(
        f"{setup}{stored}\nimport agency_runtime.evals\n{stored}"
    ).splitlines()
    assert before == after
