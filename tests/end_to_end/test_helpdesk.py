"""Drives examples/helpdesk in a real browser."""

import asyncio
import hashlib
import shutil
import socket
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.model_server import Call, ModelServer, calls, error
from tests.support.servers import sql

EXAMPLE = Path(__file__).parents[2] / "examples" / "helpdesk"
CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
MARKUP = "<img src=x onerror=\"document.title='hacked'\">"

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not on PATH")


class Desk:
    """The example's server, which keeps its address when it is restarted."""

    def __init__(self, folder, listener, browser):
        self.folder, self._listener, self._browser = folder, listener, browser
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        self._start()

    def _start(self):
        descriptor = self._listener.fileno()
        command = [sys.executable, "-m", "uvicorn", "app:app", "--fd", str(descriptor)]
        with (self.folder / "log").open("a") as log:
            self._server = subprocess.Popen(
                command, cwd=self.folder, pass_fds=[descriptor], stdout=log, stderr=log
            )

    def kill(self):
        self._server.kill()
        self._server.wait()

    def restart(self):
        self.kill()
        self._start()

    def visit(self, context=None):
        context = context or self._browser.new_context(viewport={"width": 720, "height": 480})
        page = context.new_page()
        page.goto(self.url, timeout=60_000)
        return page

    def refunds(self, page):
        rows = sql(f"sqlite:///{self.folder}/shop.db", "SELECT customer, number FROM refunds")
        customer = hashlib.sha256(login_of(page).encode()).hexdigest()
        return [number for owner, number in rows if customer.startswith(owner)]

    def log(self):
        return (self.folder / "log").read_text()


@pytest.fixture(scope="module")
def provider():
    with ModelServer() as server, pytest.MonkeyPatch.context() as patch:
        for name, value in server.env.items():
            patch.setenv(name, value)
        yield server
        assert server.rejected == []


@pytest.fixture(scope="module")
def desk(provider, tmp_path_factory):
    folder = shutil.copytree(EXAMPLE, tmp_path_factory.mktemp("example") / "helpdesk")
    build = [sys.executable, "-m", "agencyc", "build", "src", "-o", "out"]
    subprocess.run(build, cwd=folder, check=True)
    expect.set_options(timeout=60_000)
    with socket.create_server(("127.0.0.1", 0)) as listener, sync_playwright() as playwright:
        desk = Desk(folder, listener, playwright.chromium.launch(executable_path=CHROMIUM))
        yield desk
        desk.kill()


def login_of(page):
    [cookie] = page.context.cookies()
    return cookie["value"]


def say(page, message):
    page.get_by_label("Message").fill(message)
    page.get_by_role("button", name="Send").click()


def ask_for_refund(page, provider, order):
    provider.script(calls(Call("refund", {"order": order, "dollars": 15})))
    waiting = page.locator(".approval:not([data-settled])").count()
    say(page, f"Refund {order}")
    expect(page.locator(".approval:not([data-settled])")).to_have_count(waiting + 1)


def test_a_conversation_survives_reloads_and_restarts_and_stays_text(desk, provider):
    page = desk.visit()
    provider.script(f"Sorry. {MARKUP}")
    say(page, f"It broke. {MARKUP}")
    expect(page.locator(".assistant")).to_have_text(f"Sorry. {MARKUP}")
    ask_for_refund(page, provider, "A-1001")
    assert desk.refunds(page) == []

    desk.restart()
    page.reload()
    provider.script("It is on its way.")
    page.get_by_role("button", name="Approve").click()
    turns = [f"It broke. {MARKUP}", f"Sorry. {MARKUP}", "Refund A-1001", "It is on its way."]
    expect(page.locator("#messages p")).to_have_text(turns)
    assert (page.title(), page.locator("img").count()) == ("Help desk", 0)
    assert desk.refunds(page) == ["A-1001"]

    provider.script(calls(Call("refund", {"order": "A-1001", "dollars": 15})), "Not twice.")
    say(page, "Again")
    expect(page.locator(".assistant").last).to_have_text("Not twice.")
    assert "already been refunded" in str(provider.requests[-1].body)

    stranger = desk.visit()
    say(stranger, "Hello")
    expect(stranger.locator("#messages p")).to_have_text(["Hello", "ok"])


def test_an_approval_is_confirmed_after_a_reload_a_crash_and_an_outage(desk, provider):
    page, asked = desk.visit(), threading.Event()

    async def never(_):
        asked.set()
        await asyncio.sleep(60)

    ask_for_refund(page, provider, "A-1001")
    provider.script(never, *[error(503, "internal detail")] * 3, "It is on its way.")
    page.get_by_role("button", name="Approve").click()
    expect(page.locator(".working")).to_be_visible()
    assert asked.wait(60)
    desk.restart()
    page.reload()
    expect(page.locator(".error")).to_contain_text("our assistant is not answering")
    assert "internal detail" not in page.content()
    expect(page.locator("#messages p")).to_have_text(["Refund A-1001", "It is on its way."])
    assert desk.refunds(page) == ["A-1001"]
    assert "internal detail" in desk.log()


def test_a_double_click_answers_one_request_and_a_second_tab_is_told(desk, provider):
    page = desk.visit()
    ask_for_refund(page, provider, "A-1001")
    ask_for_refund(page, provider, "A-1002")
    other_tab = desk.visit(page.context)
    expect(other_tab.locator(".approval")).to_have_count(2)

    page.get_by_role("button", name="Approve").first.dblclick(delay=150)
    expect(page.locator(".approval output").first).to_have_text("Approved")
    page.get_by_role("button", name="Reject").click()
    expect(page.locator(".assistant")).to_have_count(2)
    assert desk.refunds(page) == ["A-1001"]

    other_tab.get_by_role("button", name="Reject").first.click()
    other_tab.get_by_role("button", name="Approve").click()
    expect(other_tab.locator("output")).to_have_text(["Already approved", "Already rejected"])
    assert desk.refunds(page) == ["A-1001"]
    assert login_of(page) not in desk.log()


def test_a_link_from_another_site_finds_the_same_long_conversation(desk, provider):
    page = desk.visit()
    for number in range(10):
        say(page, f"Message {number}")
        expect(page.locator(".assistant")).to_have_count(number + 1)
    page.route(
        "http://localhost/",
        lambda route: route.fulfill(
            body=f'<a href="{desk.url}">Help</a>', content_type="text/html"
        ),
    )
    page.goto("http://localhost/")
    page.get_by_role("link").click()
    expect(page.locator(".assistant")).to_have_count(10)
    expect(page.locator(".assistant").last).to_be_in_viewport()
    expect(page.get_by_label("Message")).to_be_in_viewport()
