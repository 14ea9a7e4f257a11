"""The examples of docs/durability.md, in order, each in a process of its own."""

import json
import secrets
import shlex
import subprocess
import sys
import time
from textwrap import indent

import pytest

from tests.support.model_server import Call, Stall, calls
from tests.support.pages import ROOT, WALKTHROUGH, blocks_of

FIRST, RECOVERY, HANDLE, CHAT, COMMANDS, PRUNING, WORKER, CLIENT = (
    block.text for block in blocks_of(WALKTHROUGH)
)


def reply(request):
    if "charged twice" in request.turns[-1][1]:
        return calls(Call("refund", {"dollars": 20}))
    return json.dumps({"category": "billing", "reply": "Refunded."})


@pytest.fixture
def application(project, model_server, monkeypatch):
    monkeypatch.delenv("AGENCY_STORE", raising=False)
    model_server.default = reply
    support = next(each for each in blocks_of(ROOT / "README.md") if each.language == "agency")
    settings = {"client": {"defaultModel": "gpt-4o-mini"}}
    project.write({"src/support.agency": support.text, "agency.json": settings})
    assert project.agencyc("build", "src", "-o", "out").exit_code == 0
    return project


def script(block):
    return f"import asyncio\nasync def main():\n{indent(block, '    ')}\nasyncio.run(main())"


def commands(block):
    return [shlex.split(line)[1:] for line in block.replace("\\\n", "").splitlines()]


def test_a_killed_script_is_recovered(application, model_server):
    model_server.default = Stall()
    with subprocess.Popen([sys.executable, "-c", script(FIRST)]) as doomed:
        while not model_server.in_flight and doomed.poll() is None:
            time.sleep(0.05)
        doomed.kill()
    assert doomed.returncode == -9

    model_server.default = reply
    assert application.python(script(RECOVERY)) == "Refunded.\n"


def test_a_reader_comes_back(application):
    assert json.loads(application.python(script(HANDLE)))["reply"] == "Refunded."


def test_a_conversation_is_kept_and_its_runs_are_pruned(application, model_server):
    application.python(script(CHAT))
    assert [role for role, _ in model_server.requests[-1].turns] == ["user", "assistant", "user"]
    application.python(script(FIRST))
    waiting, deleted = application.python(script(PRUNING)).splitlines()
    assert (waiting, deleted) == ("ticket-7 2.7e-05 ['Refund $20?']", "Deleted: 2")


def test_the_commands_take_a_run_through_its_pause(application):
    results = [application.agencyc(*arguments) for arguments in commands(COMMANDS)]
    assert [each.exit_code for each in results] == [4, 0, 0, 0, 0]
    _, listed, shown, approved, _ = (each.stdout for each in results)
    assert "ticket-8" in listed
    assert "Refund $20?" in shown
    assert json.loads(approved)["reply"] == "Refunded."


def test_a_worker_carries_a_run_out(application, postgres_url, temporal_address, monkeypatch):
    monkeypatch.setenv("AGENCY_STORE", postgres_url)
    monkeypatch.setenv("TEMPORAL_ADDRESS", temporal_address)
    queue = secrets.token_hex(4)  # the server is shared with other tests
    [arguments] = commands(WORKER.replace("support", queue))
    worker = application.start(*arguments)
    try:
        printed = application.python(script(CLIENT.replace('"support"', f'"{queue}"')))
    finally:
        worker.terminate()
        _, errors = worker.communicate()
    assert (printed, worker.returncode) == ("Refunded.\n", 0), errors
