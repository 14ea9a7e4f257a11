import json
import re
import shlex
import signal
from pathlib import Path

import pytest

from tests.support.model_server import error

REFUND = """
node main(amount: number = 5) {
  print("starting")
  const note = interrupt shop::refund("Refund ${amount}?", { amount: amount })
  return { note: note }
}"""


@pytest.fixture
def paused(project):
    project.write({"refund.agency": REFUND})
    result = project.agencyc("run", "refund.agency", "--checkpoint", "cp.json")
    assert result.exit_code == 4
    return result


def last_value(result):
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout.splitlines()[-1])


def test_an_unchanged_program_runs_again_without_the_compiler(project, monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    project.write({"a.agency": 'node main() { print("Hello") }'})
    code = (
        "import atexit, sys; atexit.register(lambda: print(*sys.modules))\n"
        "from agencyc.cli import main; main(['run', 'a.agency'])"
    )
    assert "agencyc.syntax" in project.python(code).split()
    printed = project.python(code).split()
    assert printed[0] == "Hello"
    assert {"libcst", "agencyc.syntax"}.isdisjoint(printed)


def test_a_later_run_sees_a_change_to_anything_that_the_program_imports(project):
    project.write(
        {
            "a.agency": 'import { f } from "./b.agency"\nnode main() { return f() }',
            "b.agency": 'import { g } from "./c.py"\nexport def f() { return g() }',
        }
    )
    edits = [
        {"c.py": "def g(): return 1"},
        {"c.py": "def g(): return 2"},
        {"b.agency": "export def f() { return 3 }"},
    ]
    for expected, edit in enumerate(edits, 1):
        project.write(edit)
        assert last_value(project.agencyc("run", "a.agency", "--json")) == expected
    Path("b.agency").unlink()
    assert "cannot find module" in project.agencyc("run", "a.agency").stderr


def test_a_node_with_arguments_and_options_on_both_sides(project):
    project.write({"a.agency": "node add(a: number, from: number) { return [a + from] }"})
    result = project.agencyc(
        "run", "--node", "add", "a.agency", "--args", '{"a": 1, "from": 2}', "--json"
    )
    assert result.stdout == "[3]\n"


def test_the_programs_arguments_follow_two_dashes(project):
    project.write({"a.agency": 'import { args } from "std::system"\nnode main() { return args() }'})
    assert last_value(project.agencyc("run", "a.agency", "--json", "--", "--x", "1")) == [
        "--x",
        "1",
    ]


def test_modules_that_import_each_other_set_their_statics_in_order(project):
    project.write(
        {
            "a.agency": """
                import { two } from "./b.agency"
                export static const one = "1"
                static const three = two + "3"
                node main() { return three }""",
            "b.agency": 'import { one } from "./a.agency"\nexport static const two = one + "2"',
        }
    )
    assert last_value(project.agencyc("run", "a.agency", "--json")) == "123"


def test_dirname_is_the_sources_folder(project):
    project.write({"sub/a.agency": "node main() { return __dirname }"})
    assert last_value(project.agencyc("run", "sub/a.agency", "--json")) == str(project.root / "sub")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--nope"], "No such option"),
        (["extra"], "unexpected extra argument"),
        (["--args", "[1]"], "JSON object"),
        (["--args", '{"amount": "x"}'], "amount"),
        (["--args", '{"amont": 1}'], "amont"),
        (["--max-time", "5"], "with a unit"),
        (["--max-cost", "lots"], "dollars"),
        (["--model", "gpt-4o-minii"], "gpt-4o-mini"),
        (["--checkpoint", "refund.agency"], "source file"),
    ],
)
def test_wrong_usage_runs_nothing(project, arguments, words):
    project.write({"refund.agency": REFUND})
    result = project.agencyc("run", "refund.agency", *arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert words in result.stderr


def test_a_missing_node_lists_the_others(project):
    project.write({"a.agency": "node start() { }"})
    result = project.agencyc("run", "a.agency")
    assert result.exit_code == 1
    assert "has no node `main`; its nodes are start" in result.stderr


def test_an_uncaught_error_names_its_line(project):
    project.write({"src/a.agency": 'node main() {\n  print(1)\n  throw("no luck")\n}'})
    with project.start("run", "src/a.agency") as process:
        assert process.communicate() == ("1\n", "src/a.agency:3: error: no luck\n")
    assert process.returncode == 1


@pytest.mark.parametrize(("returns", "status"), [("", 1), (": Result<number>", 0)])
def test_a_failure_fails_the_run_unless_the_node_declares_it(project, returns, status):
    project.write({"a.agency": f'node main(){returns} {{ return failure("no") }}'})
    result = project.agencyc("run", "a.agency", "--json")
    assert (result.exit_code, json.loads(result.stdout)["error"]) == (status, "no")


def test_a_helper_that_fails_to_load_names_its_line(project):
    project.write(
        {
            "a.agency": 'import { f } from "./h.py"\nnode main() { f() }',
            "h.py": "def f(): ...\n1 / 0",
        }
    )
    result = project.agencyc("run", "a.agency")
    assert result.exit_code == 1
    assert "h.py:2: cannot load the program: ZeroDivisionError" in result.stderr


def test_exit_gives_the_status(project):
    project.write(
        {"a.agency": 'import { exit } from "std::system"\nnode main() { try exit(7) with approve }'}
    )
    result = project.agencyc("run", "a.agency")
    assert (result.exit_code, result.output) == (7, "")


def test_a_time_budget_stops_an_endless_loop(project):
    project.write({"a.agency": "node main() { while (true) { } }"})
    result = project.agencyc("run", "a.agency", "--max-time", "20ms")
    assert result.exit_code == 3
    assert "Exceeded time limit" in result.stderr


def test_a_cost_budget_stops_further_requests(project, model_server):
    project.write({"a.agency": 'node main() { while (true) { llm("hi") } }'})
    result = project.agencyc("run", "a.agency", "--model", "gpt-4o-mini", "--max-cost", "0.00003")
    assert result.exit_code == 3
    assert [request.body["model"] for request in model_server.requests] == ["gpt-4o-mini"] * 2


def test_a_pause_prints_the_command_that_continues_it(project):
    project.write({"my agent.agency": REFUND})
    result = project.agencyc("run", "my agent.agency")
    assert result.exit_code == 4
    assert "Refund 5?" in result.stderr
    (saved,) = project.root.glob("*.checkpoint.json")
    assert saved.stat().st_mode & 0o777 == 0o600
    command = shlex.split(re.search(r"agencyc (resume .*)", result.stderr)[1])
    resumed = project.agencyc(*command, "--json")
    assert (resumed.exit_code, resumed.stdout) == (0, '{"note":true}\n')


def test_a_pause_is_resumed_once_unless_asked_otherwise(project, paused):
    command = ["resume", "cp.json", "refund.agency", "--approve", "shop::refund"]
    assert project.agencyc(*command).exit_code == 0
    again = project.agencyc(*command)
    assert again.exit_code == 1
    assert "already been resumed" in again.stderr
    assert project.agencyc(*command, "--no-claim").exit_code == 0


def test_an_answer_with_a_value(project, paused):
    identifier = re.search(r"\[(.+)\] shop::refund", paused.stderr)[1]
    command = ["resume", "cp.json", "refund.agency", "--json", "--answer"]
    assert project.agencyc(*command, "nobody=1").exit_code == 1
    assert last_value(project.agencyc(*command, f'{identifier}="fine"')) == {"note": "fine"}


def test_what_no_option_answers_stays_paused(project, paused):
    assert project.agencyc("resume", "cp.json", "refund.agency", "--approve", "x::y").exit_code == 4
    assert [file.name for file in project.root.glob("*.json")] == ["cp.json"]
    resumed = project.agencyc("resume", "cp.json", "refund.agency", "--reject", "shop::refund")
    assert "rejected" in resumed.stderr


def test_check_uses_nothing_up_and_notices_a_changed_program(project, paused):
    check = ["resume", "cp.json", "refund.agency", "--check"]
    assert project.agencyc(*check).exit_code == project.agencyc(*check).exit_code == 0
    project.write({"refund.agency": REFUND.replace("const note", "sleep(1); const note")})
    result = project.agencyc(*check)
    assert result.exit_code == 1
    assert "refund.agency:4" in result.stderr


def test_a_resume_that_meets_an_outage_is_saved(project, model_server):
    source = 'node main() {\n  raise shop::refund("Refund?")\n  return llm("Hi", retries: 0)\n}'
    project.write({"main.agency": source})
    model_server.script(error(503), "Hello")
    assert project.agencyc("run", "main.agency", "--checkpoint", "cp.json").exit_code == 4
    failed = project.agencyc("resume", "cp.json", "main.agency", "--approve", "shop::refund")
    assert failed.exit_code == 1
    command = shlex.split(re.search(r"agencyc (resume .*)", failed.stderr)[1])
    assert last_value(project.agencyc(*command, "--json")) == "Hello"


def test_a_truncated_checkpoint_is_refused_and_left(project, paused):
    text = Path("cp.json").read_text()[:-20]
    project.write({"cp.json": text})
    result = project.agencyc("resume", "cp.json", "refund.agency", "--approve", "shop::refund")
    assert (result.exit_code, result.stdout) == (1, "")
    assert "truncated" in result.stderr
    assert Path("cp.json").read_text() == text


@pytest.mark.parametrize(
    ("arguments", "is_approved"),
    [
        (["--approve", "a::b, shop::refund"], True),
        (["--approve", "shop::refund", "--reject", "shop::refund"], False),
        (["--approve", "a::b"], False),
        (["--policy", "approve-all"], True),
        (["--policy", "approve-all", "--reject", "shop::refund"], False),
        (["--policy", "small.json"], True),
        (["--policy", "small.json", "--args", '{"amount": 50}'], False),
    ],
)
def test_policies(project, arguments, is_approved):
    small = {"shop::refund": [{"match": {"amount": "?"}, "action": "approve"}]}
    project.write({"refund.agency": REFUND, "small.json": small})
    result = project.agencyc("run", "refund.agency", "--json", *arguments)
    assert ("note" in json.loads(result.stdout.splitlines()[-1])) == is_approved
    assert result.exit_code == (0 if is_approved else 1)


def test_a_capability_set_stands_for_its_effects(project):
    project.write({"a.agency": 'node main() { return read("a.txt") catch "" }', "a.txt": "text"})
    assert (
        last_value(project.agencyc("run", "a.agency", "--json", "--approve", "FileRead")) == "text"
    )


def test_interactive_shows_the_data_and_asks_until_it_understands(project):
    project.write({"refund.agency": REFUND})
    result = project.agencyc("run", "refund.agency", "--interactive", "--json", input="eh\ny 42\n")
    assert '"amount": 5' in result.stderr
    assert last_value(result) == {"note": 42}


def test_interactive_with_no_input_saves_the_run(project):
    project.write({"refund.agency": REFUND})
    assert project.agencyc("run", "refund.agency", "--interactive", input="").exit_code == 4


def test_a_signal_at_the_prompt_saves_the_run(project):
    project.write({"a.agency": 'node main() { print(input())\n raise interrupt("Go?") }'})
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with project.start("run", "a.agency", "--interactive", "--checkpoint", "cp.json") as process:
        signal.signal(signal.SIGINT, previous)
        print("typed", file=process.stdin, flush=True)
        assert any("Go?" in line for line in process.stderr)
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=30) == 4
        assert process.stdout.read() == "typed\n"
    assert project.agencyc("resume", "cp.json", "a.agency", "--check").exit_code == 0


def test_an_interrupts_text_cannot_steer_the_terminal(project):
    project.write({"a.agency": r'node main() { raise interrupt("a\x1b[2Kb\rc") }'})
    assert r"a\x1b[2Kb\r" in project.agencyc("run", "a.agency").stderr


@pytest.mark.parametrize(
    ("stop", "wait"),
    [
        (signal.SIGINT, "input()"),
        (signal.SIGINT, "sleep(1m)"),
        (signal.SIGTERM, "while (true) { }"),
    ],
)
def test_a_signal_stops_a_run_cleanly(project, stop, wait):
    project.write({"a.agency": f'node main() {{ print("ready")\n{wait} }}'})
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with project.start("run", "a.agency") as process:
        signal.signal(signal.SIGINT, previous)
        assert process.stdout.readline() == "ready\n"
        process.send_signal(stop)
        assert process.wait(timeout=30) == 128 + stop
        assert process.stderr.read() == "Stopped.\n"
