"""The examples, run as their READMEs say."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.model_server import Call, calls

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def inside(tmp_path):
    def enter(example):
        folder = shutil.copytree(EXAMPLES / example, tmp_path / example)

        def python(arguments):
            command = [sys.executable, *arguments.split()]
            return subprocess.run(command, cwd=folder, capture_output=True, text=True)

        return folder, python

    return enter


def test_the_concierge_plays_its_script_and_says_so(inside):
    _, python = inside("concierge")
    assert python("-m agencyc build src -o out").returncode == 0
    lines = python("app.py").stdout.splitlines()
    assert "scripted" in lines[0]
    assert "concierge: Of course: 20:00, under the name Ada." in lines
    assert """booking: {'restaurant': "Luigi's", 'guests': 2, 'time': '20:00'}""" in lines


def test_the_routers_coding_agent_reads_the_research_thread(inside, model_server):
    _, python = inside("router")
    assert python("-m agencyc test .").returncode == 0
    topics = [f'{{"response": "{topic}"}}' for topic in ("research", "coding")]
    reads = [calls(Call("listThreads")), calls(Call("getThread", {"id": "t2"}))]
    model_server.script(topics[0], "Use SQLite.", '{"summary": "A database."}', topics[1], *reads)
    assert python("-m agencyc run router.agency --model gpt-4o-mini").returncode == 0
    listed, read = (text for role, text in model_server.requests[-1].turns if role == "tool")
    assert '"label":"research","summary":"A database."' in listed
    assert "Use SQLite." in read


def test_a_large_refund_pauses_and_is_resumed_once(inside, model_server):
    folder, python = inside("refund")
    model_server.script(calls(Call("refund", {"order": "A-1001", "dollars": 80})), "Refunded.")

    paused = python("-m agencyc run refund.agency --checkpoint paused.json")
    assert paused.returncode == 4
    assert "Refund $80 for order A-1001?" in paused.stdout + paused.stderr
    assert not (folder / "refunds.log").exists()

    shutil.copy(folder / "paused.json", folder / "copy.json")
    resumed = python("-m agencyc resume paused.json refund.agency --approve shop::refund")
    assert (resumed.returncode, resumed.stdout) == (0, "Refunded.\n")

    again = python("-m agencyc resume copy.json refund.agency --approve shop::refund")
    assert (again.returncode, "already been resumed" in again.stderr) == (1, True)
    assert (folder / "refunds.log").read_text() == "A-1001 80.00\n"
    assert len(model_server.requests) == 2


def test_a_small_refund_goes_through(inside, model_server):
    folder, python = inside("refund")
    model_server.script(calls(Call("refund", {"order": "A-7", "dollars": 5})), "Done.")
    assert python("-m agencyc run refund.agency").returncode == 0
    assert (folder / "refunds.log").read_text() == "A-7 5.00\n"


def test_the_coding_agent_edits_remembers_and_asks_before_it_commits(inside, model_server):
    folder, python = inside("coder")
    repository = folder / "scratch"

    def git(command):
        arguments = ["git", "-C", repository, *command.split()]
        return subprocess.run(arguments, capture_output=True, text=True).stdout

    repository.mkdir()
    (repository / "hello.py").write_text('print("helo")\n')
    for command in ("init", "config user.name Ada", "config user.email ada@example.com"):
        git(command)
    fix = {"filename": "hello.py", "edits": [{"oldText": "helo", "newText": "hello"}]}
    steps = iter(
        [
            calls(Call("skill", {"filename": "python-style/SKILL.md"})),
            calls(Call("edit", fix), Call("write", {"filename": "../out.py", "content": ""})),
            calls(Call("remember", {"content": "Ada wants greetings in lower case."})),
            calls(Call("gitAdd", {"paths": ["hello.py"]})),
            calls(Call("gitCommit", {"message": "Fix the greeting"})),
        ]
    )
    ada = {"name": "Ada", "type": "person", "observations": ["Wants greetings in lower case"]}
    facts = json.dumps({"response": {"entities": [ada], "relations": [], "expirations": []}})
    model_server.default = lambda request: (
        next(steps, "Done.") if "gitCommit" in str(request.body) else facts
    )
    task = '{"repo":"scratch","task":"greetings"}'
    # Anthropic has no embeddings, for which each process would import litellm.
    run = f"-m agencyc run coder.agency --args {task} --model claude-haiku-4-5"

    paused = python(f"{run} --checkpoint paused.json")
    assert paused.returncode == 4 and "Fix the greeting" in paused.stdout + paused.stderr
    assert "Annotate each function" in str(model_server.requests[1].body)
    assert (git("status --short"), git("log")) == ("A  hello.py\n", "")
    assert not (folder / "out.py").exists()

    resumed = python("-m agencyc resume paused.json coder.agency --approve std::git::commit")
    assert (resumed.returncode, resumed.stdout) == (0, "Done.\n")
    assert git("show HEAD:hello.py") == 'print("hello")\n'

    assert python(run).returncode == 0
    assert "Wants greetings in lower case" in str(model_server.requests[-1].body)
