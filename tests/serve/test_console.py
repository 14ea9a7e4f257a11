"""Drives the console in a real browser."""

import asyncio
import queue
import re
import shutil
import signal
import sqlite3
import subprocess
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright
from starlette.applications import Starlette
from starlette.routing import Mount

from agency_runtime.builds import import_build, modules_of
from agency_runtime.host import recover_abandoned
from agency_runtime.providers import ChatReply, Model, StreamPiece, assistant_message
from agency_runtime.serve import create_app
from agency_runtime.serve.app import gated_app
from agency_runtime.serve.console import Console
from agency_runtime.serve.gate import Access
from agency_runtime.stores import open_store
from tests.support.model_server import Call, calls, error
from tests.support.servers import sql
from tests.support.serving import Client, effects, on_a_thread

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
ROOT = Path(__file__).parents[2]
MARKUP = "<img src=x onerror=\"document.title='hacked'\">"

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not on PATH")

SHOP = """
def note(text: str) -> None:
    with open("effects.txt", "a") as file:
        file.write(text + "\\n")

def explode():
    raise RuntimeError("the warehouse is closed")
"""
PROGRAM = """
import { explode, note } from "./shop.py"
import { redact } from "std::tag"

def refund(order: number): string {
  raise shop::refund("Refund ${order}?", { order: order })
  note("refund ${order}")
  return "refunded"
}

export node chat(message: string): string {
  if (message.startsWith("card ")) { redact(message.slice(5)) }
  return llm(message, { tools: [refund] })
}

export node greet(): string {
  const name = interrupt("Who are you?")
  return "Hello, ${name}"
}

export node both() { return fork([1, 2]) as order { return refund(order) } }
export node crash() { return explode() }

export node careful() {
  return guard(cost: $0.000001) {
    llm("One.")
    return llm("Two.")
  }
}

type Address = { street: string, zip?: string }
export node ship(to: Address, speed: "slow" | "fast", copies: number = 1, notes: string[] = []) {
  return "${to.street} ${to.zip} ${speed} ${copies} ${notes.length}"
}

node internal() { return interrupt("Hidden?") }
"""


class Dictated(Model):
    """Streams each piece as the test gives it, until None."""

    def __init__(self):
        self.pieces = queue.Queue()

    async def complete(self, request):
        raise AssertionError("it should be streamed")

    async def stream(self, request):
        text = ""
        while (piece := await asyncio.to_thread(self.pieces.get, timeout=60)) is not None:
            text += piece
            yield StreamPiece("text", piece)
        yield ChatReply(message=assistant_message(text), model="dictated")


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    source = tmp_path_factory.mktemp("console") / "src"
    source.mkdir()
    (source / "desk.agency").write_text(PROGRAM)
    (source / "shop.py").write_text(SHOP)
    subprocess.run(agencyc("build", "src", "-o", "out"), cwd=source.parent, check=True)
    return source.parent / "out"


@pytest.fixture
def serve(out, project):
    with ExitStack() as servers:
        yield lambda **options: servers.enter_context(
            on_a_thread(create_app(out, console=True, **options))
        )


@pytest.fixture
def visit(browser):
    """Each page must have had no error, fit its window, and asked no other server."""
    pages, problems = [], []

    def open_page(client, path="/", width=1200):
        page = browser.new_page(viewport={"width": width, "height": 800})
        page.on("pageerror", problems.append)
        page.on("request", lambda r: r.url.startswith(client.url) or problems.append(r.url))
        page.goto(client.url + path)
        pages.append(page)
        return page

    yield open_page
    for page in pages:
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        assert page.locator("main img").count() == 0
        page.close()
    assert problems == []


def agencyc(*arguments):
    return [sys.executable, "-m", "agencyc", *map(str, arguments)]


@contextmanager
def console_of(command, **options):
    with subprocess.Popen(
        [*command, "--port", "0"], stderr=subprocess.PIPE, text=True, **options
    ) as process:
        try:
            line = process.stderr.readline()
            assert line.startswith("Serving the console at "), line
            with Client(line.split()[-1]) as client:
                yield client
        finally:
            process.send_signal(signal.SIGINT)


def complete(work):
    """Playwright has this thread's event loop."""
    with ThreadPoolExecutor() as threads:
        return threads.submit(asyncio.run, work).result()


def start(client, node, args=None, **more):
    """The id of a run that has paused or ended."""
    run_id = client.post("/runs", json={"node": node, "args": args or {}, **more}).json()["id"]
    client.events(run_id)
    return run_id


def press(place, name):
    place.get_by_role("button", name=name, exact=True).click()


def say(page, message):
    page.get_by_label("Message").fill(message)
    page.keyboard.press("Enter")


def test_an_approval_shows_its_data_conversation_and_line_as_text(serve, visit, model_server):
    client = serve(max_cost=0.5)
    page = visit(client, width=360)
    expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    order = 2**60 + 1
    model_server.script(calls(Call("refund", {"order": order})), f"Done. {MARKUP}")
    start(client, "chat", {"message": f"Help\u202e {MARKUP}"}, tags={MARKUP: MARKUP})

    card = page.get_by_role("article")
    expect(card.locator("dd")).to_have_text(str(order))
    expect(card.locator(".message.user .text")).to_have_text(f"Help\\u202e {MARKUP}")
    expect(card.locator("mark")).to_contain_text('raise shop::refund("Refund ${order}?"')
    page.keyboard.press("j")
    while page.evaluate("document.activeElement.textContent") != "Approve":
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(card).to_contain_text("You approved this.")

    card.get_by_role("link", name="Open the run").click()
    expect(page.locator(".message.assistant > .text")).to_have_text(f"Done. {MARKUP}")
    expect(page.locator(".budget")).to_contain_text("of a $0.50 budget")
    expect(page.locator(".charges")).to_contain_text("200 in · 40 out")
    page.get_by_role("link", name="timeline").click()
    page.reload()
    steps = ["gpt", "refund", "shop::refundapproved", "note", "gpt"]
    expect(page.locator(".step .name")).to_contain_text(steps)
    assert effects() == [f"refund {order}"]


def test_a_value_survives_a_reload_and_whoever_was_late_is_told(serve, visit):
    client = serve()
    run_id = start(client, "greet")
    first, late, watching = (visit(client) for _ in range(3))
    first.get_by_label("Value").fill("Ada")
    late.get_by_label("Reason").fill("No")
    expect(watching.get_by_role("article")).to_be_visible()
    late.route(re.compile("version=."), lambda route: route.fulfill(status=204))
    first.reload()
    press(first, "Approve")
    expect(first.get_by_text("You approved this.")).to_be_visible()
    press(late, "Reject")
    for page in (late, watching):
        expect(page.get_by_text("Somebody else approved this first: Ada")).to_be_visible()
    assert client.events(run_id)[-1][2]["value"] == "Hello, Ada"


def test_each_branch_is_answered_by_itself(serve, visit):
    client = serve()
    page = visit(client, f"/#/runs/{start(client, 'both')}?view=timeline")
    first, second = (page.get_by_role("article", name=f"Refund {order}?") for order in (1, 2))
    second.get_by_label("Reason").fill("Too late")
    press(second, "Reject")
    expect(page.locator(".step.reject")).to_be_visible()
    expect(page.locator(".titled")).to_contain_text("paused")
    press(first, "Approve")
    expect(page.locator(".panel", has_text="Result")).to_contain_text("Too late")
    expect(page.locator(".is-branch")).to_have_count(2)
    assert effects() == ["refund 1"]


def test_a_guard_is_granted_more(serve, visit, model_server):
    client = serve()
    page = visit(client, f"/#/runs/{start(client, 'careful')}")
    page.get_by_label("More dollars").fill("0.5")
    press(page, "Approve")
    expect(page.locator(".titled")).to_contain_text("finished")
    assert len(model_server.requests) == 2


def test_a_chat_streams_across_reloads_and_withholds_what_is_redacted(serve, visit):
    model = Dictated()
    page = visit(client := serve(model=model), "/#/playground?node=chat")
    page.get_by_role("link", name="Chat").click()
    say(page, "Hello")
    model.pieces.put("<b>One")
    expect(page.locator(".streaming")).to_have_text("<b>One")
    page.get_by_label("Message").fill("half a thought")
    page.reload()
    model.pieces.put(", two")
    expect(page.locator(".streaming")).to_have_text("<b>One, two")
    expect(page.get_by_label("Message")).to_have_value("half a thought")
    model.pieces.put(None)
    expect(page.locator(".status.finished")).to_have_count(1)

    say(page, "card 4242-1234")
    model.pieces.put("It is 4242-")
    expect(page.locator(".streaming")).to_have_text("")
    for piece in ("1234.", None, "Still 4242-1234.", None):
        model.pieces.put(piece)
    expect(page.locator(".status.finished")).to_have_count(2)
    say(page, "Again?")
    replies = ["<b>One, two", "It is [REDACTED].", "Still [REDACTED]."]
    expect(page.locator(".message .text")).to_have_text(replies)
    for run in client.get("/console/runs").json()["runs"]:
        assert "4242" not in client.get("/console/run", params={"id": run["id"]}).text


def test_a_form_is_made_from_a_nodes_parameters(serve, visit):
    page = visit(serve(), "/#/playground?node=ship", width=360)
    page.get_by_label("street").fill("Elm")
    page.get_by_label("speed").select_option("fast")
    page.get_by_label("notes").fill("[1]")
    press(page, "Run")
    expect(page.locator(".notice")).to_contain_text("notes")
    page.get_by_label("notes").fill('["a", "b"]')
    press(page, "Run")
    expect(page.locator(".result")).to_contain_text("Elm null fast 1 2")
    page.reload()
    expect(page.locator(".result")).to_contain_text("Elm null fast 1 2")
    expect(page.get_by_label("street")).to_have_value("Elm")


def test_runs_are_recovered_cancelled_and_deleted(serve, visit, model_server):
    client = serve()
    page = visit(client, f"/#/runs/{start(client, 'crash')}")
    expect(page.locator(".error")).to_contain_text("the warehouse is closed")
    expect(page.locator(".error mark")).to_contain_text("return explode()")

    model_server.script(error(401), calls(Call("refund", {"order": 1})))
    run_id = start(client, "chat", {"message": "Hi"})
    page.goto(f"{client.url}/#/runs/{run_id}")
    press(page, "Recover")
    expect(page.get_by_role("article")).to_be_visible()
    press(page, "Cancel")
    press(page, "Yes, cancel it")
    expect(page.get_by_role("article")).to_contain_text("The run was cancelled")
    press(page, "Delete")
    press(page, "Yes, delete it")
    expect(page.locator("a.run")).to_have_count(1)
    page.go_back()
    expect(page.get_by_text("No such run")).to_be_visible()
    assert effects() == []


def test_runs_are_filtered_and_paged(serve, visit, postgres_url):
    client = serve(store=postgres_url)
    start(client, "greet", tags={"team": "a=b"})
    start(client, "crash", conversationId="ada")
    rows = (
        f"('old-{n}', '', 'ship', 'desk.agency', 'finished', '[]', '[]', 1, {n})" for n in range(60)
    )
    columns = "id, owner, node, source, status, spent, waiting, created_at, updated_at"
    sql(postgres_url, f"INSERT INTO agency_runs ({columns}) VALUES {', '.join(rows)}")
    page = visit(client, "/#/runs")
    runs = page.locator("a.run b")
    expect(runs).to_have_count(50)
    page.get_by_role("link", name="Older").click()
    page.reload()
    expect(runs).to_have_count(12)
    page.get_by_role("link", name="failed").click()
    expect(runs).to_have_text(["crash"])
    for label, wanted, found in [
        ("Node", "greet", ["greet"]),
        ("Conversation", "ada", ["crash"]),
        ("Tag", "team=a=b", ["greet"]),
    ]:
        page.goto(f"{client.url}/#/runs")
        expect(runs).to_have_count(50)
        page.get_by_label(label, exact=True).fill(wanted)
        page.keyboard.press("Enter")
        expect(runs).to_have_text(found)
    page.get_by_label("Tag").fill("team")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Give a tag as name=value.")).to_be_visible()
    page.goto(f"{client.url}/#/runs/a+b%zz")
    expect(page.get_by_text("no run with the id a+b%zz.")).to_be_visible()


def test_a_mounted_console_asks_for_the_key(out, project, visit):
    host = Starlette(routes=[Mount("/agent", create_app(out, api_key="sesame", console=True))])
    with on_a_thread(host) as client:
        assert client.get("/agent/console/runs").status_code == 401
        assert "frame-ancestors 'none'" in client.get("/agent/").headers["content-security-policy"]
        page = visit(client, "/agent#/runs")
        for key, shown in (("wrong", "That key was refused."), ("sesame", "No runs yet")):
            page.get_by_label("API key").fill(key)
            page.keyboard.press("Enter")
            expect(page.get_by_text(shown)).to_be_visible()
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")


def test_a_host_gets_it_only_by_asking(out, project):
    with on_a_thread(create_app(out)) as client:
        assert {client.get(path).status_code for path in ("/", "/console/runs")} == {404}


def test_the_command_opens_an_applications_store(out, serve, visit):
    desk = next(each for each in modules_of(import_build(out)) if hasattr(each, "internal"))
    internal = desk.internal.with_options(store="sqlite:///runs.db")
    for run_id in ("with/code?", "without"):
        complete(internal.with_options(run_id=run_id)())
    served = serve()
    assert served.get("/console/runs").json()["runs"] == []
    assert served.get("/console/run?id=without").status_code == 404

    command = agencyc("console", "--store", "sqlite:///runs.db")
    with console_of([*command, "--program", out]) as client:
        page = visit(client, "/#/runs")
        page.get_by_role("link", name="with/code?").click()
        expect(page.locator("mark")).to_contain_text("Hidden?")
        press(page, "Approve")
        expect(page.locator(".titled")).to_contain_text("finished")
    with console_of(command) as client:
        page = visit(client)
        expect(page.locator("figcaption")).to_contain_text("not on this machine")
        press(page, "Approve")
        expect(page.get_by_text("when its application recovers it")).to_be_visible()

    async def recovered():
        [run] = await recover_abandoned(internal)
        await run.wait()
        return run.id, await run.status()

    assert complete(recovered()) == ("without", "finished")


@pytest.mark.parametrize("sample", ["run-store-v1", "runs-v1/models.store", "runs-v1/python.store"])
def test_released_stores_are_shown(project, sample):
    with closing(sqlite3.connect("runs.db")) as database:
        database.executescript((ROOT / "fixtures" / "stored" / f"{sample}.sql").read_text())
    console = Console("Old", open_store("sqlite:///runs.db"))
    with on_a_thread(gated_app(console.table(), Access())) as client:
        runs = client.get("/console/runs").json()["runs"]
        shown = [client.get("/console/run", params={"id": run["id"]}).json() for run in runs]
    assert [len(run["interrupts"]) for run in shown] == [len(run["waiting"]) for run in runs]
    assert any(run["interrupts"] and run["steps"] for run in shown)


def test_a_workers_run_is_answered_with_none_of_its_code(out, serve, temporal_address, monkeypatch):
    monkeypatch.setenv("TEMPORAL_ADDRESS", temporal_address)
    name = f"console-{uuid.uuid4()}"
    served = serve(task_queue=name)
    console = gated_app(Console("Desk", open_store("sqlite:///runs.db")).table(), Access())
    with subprocess.Popen(agencyc("worker", out, "--task-queue", name)) as worker:
        try:
            run_id = start(served, "greet")
            answers = {"i1": {"type": "approve", "value": "Ada"}}
            with on_a_thread(console) as client:
                client.post(
                    "/console/run", json={"id": run_id, "action": "answer", "answers": answers}
                )
            assert served.events(run_id)[-1][2]["value"] == "Hello, Ada"
        finally:
            worker.terminate()


def test_the_demo_needs_no_key(project, visit):
    folder = shutil.copytree(
        ROOT / "examples" / "refund", "refund", ignore=shutil.ignore_patterns("out")
    )
    subprocess.run(agencyc("build", "refund.agency", "-o", "out"), cwd=folder, check=True)
    with console_of([sys.executable, "demo.py"], cwd=folder) as client:
        page = visit(client)
        expect(page.locator("mark")).to_contain_text("raise shop::refund")
        press(page, "Approve")
        page.get_by_role("link", name="Open the run").click()
        expect(page.locator(".panel", has_text="Result").last).to_contain_text("Refunded $80.00")
