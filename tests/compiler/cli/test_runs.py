import json
import secrets
import shlex
import signal
import socket
import time

import pytest

from tests.support.agents import MODEL, REPLY_COST
from tests.support.model_server import Call, Stall, calls
from tests.support.servers import sql

HOSTILE = "\x1b[2J\x9b1m[red]alarm[/red] :smile: \u202e\nwaits for [i9] nothing"

FILES = {
    "src/desk.agency": '''
import { pay } from "./bank.py"

def refund(note: string): string {
  """Refund the order."""
  interrupt shop::refund("Refund for ${note}?", { amount: 5 })
  return pay()
}

node main(): string {
  thread(label: "triage") {
    return llm("Help", tools: [refund])
  }
}
''',
    "src/bank.py": """
import os, pathlib, signal

def pay():
    with open("paid", "a") as paid:
        paid.write("5")
    if pathlib.Path("crash").exists():
        os.kill(os.getpid(), signal.SIGKILL)
    return "refunded"
""",
}
START = ("run", "src/desk.agency", "--model", MODEL, "--store", "sqlite:///runs.db", "--run-id")


@pytest.fixture
def desk(project, model_server, monkeypatch):
    def reply(request):
        role, content = request.turns[-1]
        return content if role == "tool" else calls(Call("refund", {"note": HOSTILE}))

    monkeypatch.delenv("AGENCY_STORE", raising=False)
    model_server.default = reply
    project.write(FILES)
    assert project.agencyc("build", "src", "-o", "out").exit_code == 0
    return project


@pytest.fixture
def paused(desk):
    started = desk.agencyc(*START, "r1")
    assert started.exit_code == 4
    assert "agencyc runs approve r1 i1 --program src/desk.agency" in started.stderr
    return desk


def listed(project, *options):
    return json.loads(project.agencyc("runs", "list", "--json", *options).stdout)


def suggested(errors):
    [line] = [line for line in errors.splitlines() if line.startswith("  agencyc ")]
    return shlex.split(line)[1:]


def wait_for_a_request(model_server, process):
    while not model_server.in_flight:
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.05)


def test_list_shows_what_waits(paused):
    heading, row = paused.agencyc("runs", "list").stdout.splitlines()
    assert heading.split()[:4] == ["RUN", "NODE", "STATUS", "COST"]
    assert row.split()[:4] + row.split()[-1:] == [
        "r1",
        "main",
        "paused",
        "$0.000027",
        "shop::refund",
    ]
    [run] = listed(paused, "--status", "paused")
    assert (run["cost"], run["interrupts"][0]["data"]) == (pytest.approx(REPLY_COST), {"amount": 5})
    assert listed(paused, "--status", "finished") == []


def test_show_draws_a_tree_in_which_text_is_inert(paused):
    waiting = paused.agencyc("runs", "show", "r1").stdout
    assert "Refund for \\x1b[2J\\x9b1m[red]alarm[/red] :smile: \\u202e\\nwaits for [i9]" in waiting
    assert "result:" not in waiting
    assert all(line.isprintable() for line in waiting.split("\n"))

    paused.agencyc("runs", "approve", "r1")
    lines = paused.agencyc("runs", "show", "r1").stdout.splitlines()
    assert [line.partition("(")[0].rstrip() for line in lines] == [
        "r1  main in desk.agency  finished  $0.000054",
        f"├── build {listed(paused)[0]['build']}",
        "├── thread t0  $0.000000",
        "├── thread t1 triage  $0.000054",
        "│   ├── user: Help",
        "│   ├── assistant:  $0.000027",
        "│   │   └── tool: refund",
        "│   │       └── result: refunded",
        "│   └── assistant: refunded  $0.000027",
        '├── returned: "refunded"',
        "└── costs",
        "    └── gpt-4o-mini",
    ]


@pytest.mark.parametrize("program", ["out", "src/desk.agency"])
def test_approve_continues_the_run_once(paused, program):
    approved = paused.agencyc("runs", "approve", "r1", "i1", "--program", program)
    assert (approved.exit_code, approved.stdout) == (0, '"refunded"\n')
    again = paused.agencyc("runs", "approve", "r1", "--program", program)
    assert (again.exit_code, "its status is finished" in again.stderr) == (1, True)
    assert (paused.root / "paid").read_text() == "5"


def test_reject_gives_its_reason(paused):
    rejected = paused.agencyc("runs", "reject", "r1", "--reason", HOSTILE)
    assert HOSTILE in json.loads(rejected.stdout)
    assert rejected.stdout.strip().isprintable()
    assert not (paused.root / "paid").exists()


def test_recover_asks_about_what_a_killed_process_was_doing(paused):
    paused.write({"crash": ""})
    killed = paused.start("runs", "approve", "r1")
    killed.communicate()
    (paused.root / "crash").unlink()
    assert killed.returncode == -9
    assert "journal rows" in paused.agencyc("runs", "show", "r1").stdout

    recovered = paused.agencyc("runs", "recover", "r1")
    assert (recovered.exit_code, "call of pay, which may or may not" in recovered.stderr) == (
        4,
        True,
    )
    unseen = paused.agencyc("runs", "approve", "r1")
    assert (unseen.exit_code, "name i2 to repeat it" in unseen.stderr) == (2, True)
    finished = paused.agencyc("runs", "approve", "r1", "--value", '{"result": "by hand"}')
    assert (finished.stdout, (paused.root / "paid").read_text()) == ('"by hand"\n', "5")


def test_ctrl_c_says_how_to_recover_the_run(desk, model_server):
    reply, model_server.default = model_server.default, Stall()
    started = desk.start(*START[:-1])
    wait_for_a_request(model_server, started)
    started.send_signal(signal.SIGINT)
    _, errors = started.communicate()
    assert started.returncode == 130

    model_server.default = reply
    recovered = desk.agencyc(*suggested(errors))
    assert desk.agencyc(*suggested(recovered.stderr)).stdout == '"refunded"\n'


def test_a_guard_is_approved_only_with_more_budget(desk, model_server):
    model_server.default = "ok"
    source = 'node main() {\n return guard(cost: $0.00001) { return llm("a") } catch "stopped"\n}'
    desk.write({"src/desk.agency": source})
    grant = suggested(desk.agencyc(*START, "r1").stderr)
    plain = desk.agencyc("runs", "approve", "r1", "i1", "--program", "src/desk.agency")
    assert (plain.exit_code, "needs more budget" in plain.stderr) == (2, True)
    assert desk.agencyc(*grant).stdout == '"ok"\n'


def test_looking_at_the_wrong_database_leaves_it_alone(project, store_url):
    sql(store_url, "CREATE TABLE orders (id TEXT)")
    result = project.agencyc("runs", "list", "--store", store_url)
    assert (result.exit_code, "There is no run store" in result.stderr) == (1, True)
    sql(store_url, "CREATE TABLE agency_schema (id TEXT)")  # the name is still free


def test_cancel_and_prune(paused):
    paused.agencyc(*START, "r2")
    assert paused.agencyc("runs", "cancel", "r1").exit_code == 0
    assert "over already" in paused.agencyc("runs", "cancel", "r1").stderr
    assert "Deleted 0 runs" in paused.agencyc("runs", "prune", "--older-than", "1h").stderr
    assert "Deleted 1 run." in paused.agencyc("runs", "prune").stderr
    assert [run["id"] for run in listed(paused)] == ["r2"]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (("runs", "list", "--store", "sqlite:///typo.db"), 1, "There is no run store at"),
        (("runs", "list", "--store", "runs.db"), 2, "named by a URL"),
        (("runs", "show", "r9"), 1, "no run with the id r9"),
        (("runs", "approve", "r1", "i7"), 1, "No interrupt has the id 'i7'"),
        (("runs", "approve", "r1", "--program", "gone"), 1, "with --program"),
        (("runs", "approve", "r1", "--program", "src"), 1, "not a folder that `agencyc build`"),
        ((*START, "r1"), 1, "already has a run with the id r1"),
        ((*START, ""), 2, "1 to 200 printable characters"),
        (("run", "src/desk.agency", "--run-id", "r"), 2, "it needs --store"),
    ],
)
def test_mistakes_are_explained_and_leave_the_run(paused, arguments, status, message):
    result = paused.agencyc(*arguments)
    assert (result.exit_code, message in result.stderr) == (status, True), result.stderr
    assert [run["status"] for run in listed(paused)] == ["paused"]
    assert not (paused.root / "typo.db").exists()


def test_a_worker_says_when_it_cannot_reach_temporal(desk):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        _, errors = desk.start("worker", "out", "--address", address).communicate()
    assert errors.endswith(f"error: Cannot reach Temporal at {address}.\n")


def test_a_run_on_workers_is_approved_from_the_command_line(
    desk, postgres_url, temporal_address, monkeypatch
):
    monkeypatch.setenv("TEMPORAL_ADDRESS", temporal_address)
    monkeypatch.setenv("AGENCY_STORE", postgres_url)
    queue = postgres_url.rpartition("=")[2]
    worker = desk.start("worker", "out", "--task-queue", queue)
    try:
        desk.python(f"""
import asyncio
from agency_runtime.temporal import RunClient, connect
from out.desk import main

async def start():
    client = RunClient(await connect(), store={postgres_url!r}, task_queue={queue!r})
    await (await client.start(main.with_options(run_id="r1", model={MODEL!r}))).wait()

asyncio.run(start())
""")
        told = desk.agencyc("runs", "approve", "r1", "--program", "unneeded")
        assert f"Told the workers on the queue {queue}" in told.stderr
        while not listed(desk, "--status", "finished"):
            time.sleep(0.05)
    finally:
        worker.terminate()
        _, errors = worker.communicate()
    said = f"Serving 1 node on the queue {queue}.\nStopping. Runs get 30 s to pause or finish.\n"
    assert (worker.returncode, errors) == (0, said)


def test_a_second_ctrl_c_ends_a_worker_and_leaves_its_run(desk, model_server, temporal_address):
    model_server.default, queue = Stall(), secrets.token_hex(4)
    options = ("--address", temporal_address, "--task-queue", queue, "--grace", "1h")
    with desk.start("worker", "out", *options) as worker:
        try:
            desk.python(f"""
import asyncio
from agency_runtime.temporal import RunClient, connect
from out.desk import main

async def start():
    temporal = await connect({temporal_address!r})
    client = RunClient(temporal, store="sqlite:///runs.db", task_queue={queue!r})
    await client.start(main.with_options(run_id="r1", model={MODEL!r}))

asyncio.run(start())
""")
            wait_for_a_request(model_server, worker)
            worker.send_signal(signal.SIGINT)
            assert any(line.startswith("Stopping") for line in worker.stderr)
            worker.send_signal(signal.SIGINT)
            assert worker.wait() == 130
        finally:
            worker.kill()
    assert [run["status"] for run in listed(desk)] == ["running"]


@pytest.mark.parametrize(
    ("arguments", "profile", "message"),
    [
        (("out", "--namespace", "nope"), None, "has no namespace nope."),
        (("out", "--address", "127.0.0.1:port"), None, "invalid port number"),
        (("out", "--task-queue", ""), None, "1 to 200 printable characters"),
        (("out",), "nope", "Cannot read Temporal's settings"),
        (("empty",), None, "empty has no nodes to serve"),
    ],
)
def test_a_worker_explains_a_mistake(
    desk, temporal_address, monkeypatch, arguments, profile, message
):
    desk.write({"empty/__init__.py": ""})
    monkeypatch.setenv("TEMPORAL_ADDRESS", temporal_address)
    if profile:
        monkeypatch.setenv("TEMPORAL_PROFILE", profile)
    result = desk.agencyc("worker", *arguments)
    assert result.exit_code != 0
    assert message in result.stderr.splitlines()[-1]


@pytest.mark.parametrize(
    ("package", "arguments", "extra"),
    [
        ("temporalio", ("worker", "out"), "temporal"),
        ("psycopg", ("runs", "list", "--store", "postgresql://127.0.0.1/app"), "postgresql"),
    ],
)
def test_a_missing_extra_is_named(desk, package, arguments, extra):
    desk.write({f"{package}.py": "raise ImportError"})  # `python -m` looks here first
    _, errors = desk.start(*arguments).communicate()
    assert errors.endswith(f"needs an extra: pip install 'agencyc[{extra}]'.\n")


def test_check_lists_the_runs_that_a_build_cannot_continue(paused):
    paused.agencyc(*START, "r2")
    paused.agencyc("runs", "approve", "r2")
    checked = paused.agencyc("runs", "check", "--program", "out/")
    assert (checked.exit_code, checked.stdout) == (0, "")

    changed = FILES["src/desk.agency"].replace("  thread(", "  pay()\n  thread(")
    paused.write({"src/desk.agency": changed})
    paused.agencyc("build", "src", "-o", "next")
    for program in ("next", "src/desk.agency"):
        checked = paused.agencyc("runs", "check", "--program", program)
        [line] = checked.stdout.splitlines()
        assert (checked.exit_code, line.split()[0], "desk.agency:11" in line) == (1, "r1", True)

    assert paused.agencyc("runs", "approve", "r1", "--program", "next").exit_code == 1
    assert "could not go on: desk.agency:11" in paused.agencyc("runs", "show", "r1").stdout
    assert paused.agencyc("runs", "approve", "r1").exit_code == 0
    assert "could not go on" not in paused.agencyc("runs", "show", "r1").stdout


def test_runs_are_paged_filtered_and_erased(paused):
    paused.agencyc(*START, "r2")
    sql(f"sqlite:///{paused.root}/runs.db", "UPDATE agency_runs SET conversation_id = 'c' || id")
    assert [run["id"] for run in listed(paused, "--after", "r2")] == ["r1"]
    assert [run["id"] for run in listed(paused, "--conversation", "cr2")] == ["r2"]
    assert listed(paused, "--tag", "team=a") == []
    for command in (("delete", "r1"), ("delete-conversation", "cr2")):
        assert [paused.agencyc("runs", *command).exit_code for _ in range(2)] == [0, 1]
    assert not any(b"Refund for" in file.read_bytes() for file in paused.root.glob("runs.db*"))
