"""`agencyc serve http` as a process: its options, signals, reloading and workers."""

import asyncio
import json
import os
import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import aiohttp
import pytest

from tests.support.model_server import Call, Say, calls
from tests.support.serving import ORDER, RECEIPT, Client, effects, in_a_process, wait_until

APPROVE = {"type": "approve"}


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (("src", "--host", "0.0.0.0"), 2, "needs a key"),
        (("src", "--api-key-env", "NO_SUCH_KEY"), 2, "NO_SUCH_KEY is not set"),
        (("src", "--task-queue", "q", "--reject", "std::write"), 2, "agencyc worker"),
        (("src/shop.py",), 2, "a folder or an .agency file"),
        (("private.agency",), 1, "Mark a function or a node with `export`"),
        (("broken.agency",), 1, "does not compile"),
    ],
)
def test_wrong_usage(sources, monkeypatch, arguments, status, message):
    monkeypatch.delenv("API_KEY", raising=False)
    sources.write({"private.agency": "node main() {}", "broken.agency": "export node ("})
    result = sources.agencyc("serve", "http", *arguments)
    assert (result.exit_code, message in result.stderr) == (status, True), result.stderr


def test_the_key_limit_and_policy_apply_to_every_run(sources, model_server, monkeypatch):
    monkeypatch.setenv("API_KEY", "sesame")
    model_server.default = Say("Dear.", completion_tokens=10**6)
    options = ("--max-cost", "0.01", "--approve", "shop::refund", "--model", "openai/gpt-4o-mini")
    with in_a_process("http", "src/desk.agency", *options) as client:
        assert client.get("/list").status_code == 401
        client.headers["Authorization"] = "Bearer sesame"
        assert client.call("/function/refund", amount=1)["value"] == "refunded 1"
        assert client.call("/node/greet")["value"]["interrupts"]
        assert client.call("/node/chat", message="Hello")["code"] == "over_budget"
        client.call("/node/crash")
        assert "desk.agency:" in client.log() and "hunter2" in client.log()


def test_sigterm_loses_no_run(sources):
    assert sources.agencyc("build", "src", "-o", "out").exit_code == 0
    with in_a_process("http", "out", "--grace", "1s") as client, ThreadPoolExecutor() as pool:
        paused = client.call("/node/pay", order=ORDER)
        short, long = (
            pool.submit(client.post, "/node/slow", json={"ms": ms}) for ms in (500, 3000)
        )
        turn = {"threadId": "t", "runId": "r", "messages": [], "forwardedProps": {"ms": 60_000}}
        chat = pool.submit(client.post, "/ag-ui/slow", json=turn)
        wait_until(lambda: len(effects()) >= 3)
        client.process.terminate()
        assert short.result().json()["value"] == "rested"
        assert long.result().status_code == 503
        assert "RUN_ERROR" in chat.result().text and "stopping" in chat.result().text
        assert client.process.wait() == 0
        assert "Traceback" not in client.log()
    with in_a_process("http", "src") as client:
        assert client.events(long.result().json()["runId"])[-1][2]["value"] == "rested"
        assert client.resume(paused, APPROVE).json()["value"] == RECEIPT
        assert (
            client.call(f"/runs/{chat.result().headers['X-Run-Id']}/cancel")["code"] == "cancelled"
        )
    begun = ["before 3000", "before 500", "before 60000"]
    assert sorted(effects()) == ["after 3000", "after 500", *begun, "paid"]


def test_watch_rebuilds_and_outlasts_a_broken_source(project):
    source = 'import { word } from "./h.py"\nexport node say() { interrupt("Go?"); return word() }'
    project.write({"a.agency": source, "h.py": "def word(): return 'old'"})
    with in_a_process("http", "a.agency", "--watch") as client:
        project.write({"a.agency": source + " ("})
        wait_until(lambda: "still served" in client.log())
        paused = client.call("/node/say")
        project.write({"h.py": "def word(): return 'new'", "a.agency": source})
        wait_until(lambda: "Stopping" in client.log())
        with Client(client.url) as fresh:
            assert fresh.resume(paused, APPROVE).json()["value"] == "new"


def test_with_a_task_queue_runs_go_to_workers(sources, temporal_address, monkeypatch):
    monkeypatch.setenv("TEMPORAL_ADDRESS", temporal_address)
    queue = ("--task-queue", f"served-{os.urandom(4).hex()}")
    assert sources.agencyc("build", "src", "-o", "out").exit_code == 0
    with in_a_process("http", "out", *queue) as client:
        run = client.call("/runs", node="refund", args={"amount": 3})
        assert client.get(f"/runs/{run['id']}").json()["status"] == "running"
        with sources.start("worker", "out", *queue, "--approve", "shop::refund") as worker:
            try:
                assert client.events(run["id"])[-1][2]["value"] == "refunded 3"
                greeted = client.resume(client.call("/node/greet"), APPROVE | {"value": "Ada"})
                assert greeted.json()["value"] == "Hello, Ada"
                assert client.call("/function/checkout", order=ORDER)["value"] == RECEIPT
            finally:
                worker.terminate()


@pytest.mark.anyio
@pytest.mark.slow
@pytest.mark.timeout(600)
async def test_a_crowd_streams_while_the_server_is_killed(sources, model_server, sized):
    """Each client has a refund approved. One in three drops its stream after every event."""
    clients = sized(40, full=1000)
    all_are_streaming = asyncio.Event()
    streaming, waits = set(), random.Random(0)

    def reply(request):
        role, said = request.turns[-1]
        if role == "tool":
            return Say(f"So I have {said}.", delay=waits.uniform(0, 0.5))
        return calls(Call("refund", {"amount": int(said)}), text="Let me see.")

    model_server.default = reply

    async def post(path, body):
        """A request whose reply was lost is made again, and then refused as a repeat."""
        while True:
            with suppress(aiohttp.ClientError):
                async with http.post(path, json=body) as response:
                    assert response.status in (202, 409), await response.text()
                    return
            await asyncio.sleep(0.2)

    async def follow(number, heard):
        while True:
            try:
                async with http.get(f"/runs/r{number}/events?after={len(heard)}") as response:
                    streaming.add(number)
                    if len(streaming) == clients:
                        all_are_streaming.set()
                    while block := (await response.content.readuntil(b"\n\n")).decode():
                        fields = dict(line.split(": ", 1) for line in block.strip().split("\n"))
                        if fields.get("event") == "end":
                            return json.loads(fields["data"])
                        if "id" in fields:
                            heard.append(json.loads(fields["data"]))
                            assert int(fields["id"]) == len(heard)
                            if number % 3 == 0:
                                break
            except aiohttp.ClientError:
                await asyncio.sleep(0.2)

    def decide(asked, number):
        """A person who is asked whether to repeat an action looks at whether it happened."""
        has_happened = asked["effect"] == "std::recover" and f"refund {number}" in effects()
        return APPROVE | {"value": {"result": None}} if has_happened else APPROVE

    async def be_a_client(number):
        heard, arguments = [], {"message": str(number)}
        await post("/runs", {"node": "chat", "args": arguments, "runId": f"r{number}"})
        while (run := await follow(number, heard))["status"] == "paused":
            await all_are_streaming.wait()
            answers = {each["id"]: decide(each, number) for each in run["interrupts"]}
            await post(f"/runs/r{number}/answers", {"answers": answers})
        text = ""
        for event in heard:
            is_dropped = event["type"] in ("replyAbandoned", "toolFinished")
            text = "" if is_dropped else text + event.get("text", "")
        return run["status"], run.get("value"), text

    command = ("http", "src", "--model", "openai/gpt-4o-mini")
    with ExitStack() as servers:
        first = servers.enter_context(in_a_process(*command))
        unlimited = aiohttp.TCPConnector(limit=0)
        async with aiohttp.ClientSession(first.url, connector=unlimited) as http:
            crowd = asyncio.gather(*map(be_a_client, range(clients)))
            await asyncio.to_thread(wait_until, lambda: len(effects()) >= clients // 3, 300)
            first.process.kill()
            first.process.wait()
            second = in_a_process(*command, "--port", first.url.rpartition(":")[2])
            await asyncio.to_thread(servers.enter_context, second)
            ended = await crowd
    replies = [f"So I have refunded {number}." for number in range(clients)]
    assert ended == [("finished", reply, reply) for reply in replies]
    assert Counter(effects()) == {f"refund {number}": 1 for number in range(clients)}
