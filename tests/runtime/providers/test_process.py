"""Connections, and what a process that calls models is left with."""

import asyncio
import subprocess
import sys

import pytest

from agency_runtime.providers import ProviderClient
from tests.support.chat_requests import ask
from tests.support.model_server import Raw, Say, Stall

PREAMBLE = """
import asyncio, os, sys, threading
from agency_runtime.providers import ChatRequest, ProviderClient, ProviderError

async def ask(model="gpt-4o-mini"):
    request = ChatRequest(model=model, messages=[{"role": "user", "content": "Hello"}])
    print((await ProviderClient().complete(request)).text)
"""


def run(program, cwd=None):
    command = [sys.executable, "-c", PREAMBLE + program]
    result = subprocess.run(command, capture_output=True, text=True, cwd=cwd, check=False)
    assert result.stderr == ""
    return result.stdout.split()


def test_the_short_cut_leaves_no_warning_and_never_imports_litellm(model_server):
    program = """
print("aiohttp" in sys.modules)
asyncio.run(ask())
closed = asyncio.new_event_loop()
closed.run_until_complete(ask())
closed.close()
asyncio.run(ask())
left_open = asyncio.new_event_loop()
left_open.run_until_complete(ask())
running = asyncio.new_event_loop()
threading.Thread(target=running.run_forever, daemon=True).start()
asyncio.run_coroutine_threadsafe(ask(), running).result()
print("litellm" in sys.modules or "pydantic_core" in sys.modules)
"""
    assert run(program) == ["False", *["ok"] * 5, "False"]


def test_litellm_is_quiet_stays_offline_and_ignores_dotenv(model_server, tmp_path):
    (tmp_path / ".env").write_text("FROM_DOTENV=1\n")
    program = """
def refuse_other_hosts(event, arguments):
    if event == "socket.getaddrinfo" and arguments[0] != "127.0.0.1":
        print("contacted", arguments[0])
        raise OSError
sys.addaudithook(refuse_other_hosts)

async def main():
    await ask("claude-haiku-4-5")
    try:
        await ask("acme/unknown")
    except ProviderError:
        print(len(asyncio.all_tasks()))
asyncio.run(main())
asyncio.run(ask("claude-haiku-4-5"))
print("FROM_DOTENV" in os.environ)
"""
    assert run(program, tmp_path) == ["ok", "1", "ok", "False"]


def test_litellms_warnings_are_hidden_and_the_hosts_are_not(model_server, monkeypatch):
    monkeypatch.setenv("AGENCY_TRANSPORT", "litellm")
    message = {"role": "assistant", "content": [{"type": "text", "text": "in parts"}]}
    model_server.script(Raw({"choices": [{"message": message, "finish_reason": "stop"}]}))
    program = """
import contextlib, warnings
warnings.showwarning = lambda message, *_: print(str(message).split()[0])
warnings.simplefilter("always")

async def main():
    with contextlib.suppress(ProviderError):
        await ask()
    request = ChatRequest(model="claude-haiku-4-5", messages=[{"role": "user", "content": "Hi"}])
    async for _ in ProviderClient().stream(request):
        pass
asyncio.run(main())
warnings.warn("mine")
"""
    assert run(program) == ["mine"]


def test_cancelling_a_request_through_litellm_prints_nothing(model_server):
    model_server.script("ok")
    model_server.default = Stall()
    program = """
async def main():
    await ask("gemini/gemini-2.5-flash")
    for step in range(40):
        request = asyncio.create_task(ask("gemini/gemini-2.5-flash"))
        await asyncio.sleep(step / 2000)
        request.cancel()
asyncio.run(main())
"""
    assert run(program) == ["ok"]


@pytest.mark.anyio
async def test_more_than_a_hundred_requests_can_be_in_flight(auto, model_server):
    everyone = asyncio.Barrier(150)

    async def when_all_have_arrived(request):
        await everyone.wait()
        return "ok"

    model_server.default = when_all_have_arrived
    await asyncio.gather(*(ask(auto, timeout=60) for _ in range(150)))
    assert model_server.most_in_flight == 150


@pytest.mark.anyio
async def test_the_environments_proxy_is_used(model_server, monkeypatch):
    monkeypatch.setenv("http_proxy", model_server.origin)
    monkeypatch.setenv("no_proxy", "")
    await ask(ProviderClient(env={"OPENAI_BASE_URL": "http://models.invalid/v1"}))
    assert model_server.requests[0].headers["Host"] == "models.invalid"


@pytest.mark.parametrize("transport", ["auto", "litellm"])
def test_more_requests_than_the_process_has_sockets_for_take_turns(
    model_server, monkeypatch, transport
):
    program = """
import resource
resource.setrlimit(resource.RLIMIT_NOFILE, (48, 48))
async def crowd():
    await asyncio.gather(*(ask() for _ in range(72)))
asyncio.run(crowd())
"""
    monkeypatch.setenv("AGENCY_TRANSPORT", transport)
    model_server.default = Say("ok", delay=0.5)
    assert run(program) == ["ok"] * 72
    assert model_server.most_in_flight <= 24
