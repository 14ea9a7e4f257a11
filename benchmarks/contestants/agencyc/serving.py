"""Each function gives the node's value."""

import json
from functools import cache

import aiohttp
from programs import served

from agency_runtime import events
from benchmarks.contestants import PROMPT


@cache
def _client(url):
    return aiohttp.ClientSession(url)


async def call(name, store):
    return (await getattr(served, name).with_options(store=store)(PROMPT)).data


async def stream(name, store):
    async with getattr(served, name).with_options(store=store).stream(PROMPT) as heard:
        return "".join([each.text async for each in heard if isinstance(each, events.Text)])


async def call_served(name, url):
    async with _client(url).post(f"/node/{name}", json={"prompt": PROMPT}) as reply:
        return (await reply.json())["value"]


async def stream_served(name, url):
    async with _client(url).post("/runs", json={"node": name, "args": {"prompt": PROMPT}}) as reply:
        run = await reply.json()
    async with _client(url).get(f"/runs/{run['id']}/events") as reply:
        heard = [json.loads(line[6:]) async for line in reply.content if line[:6] == b"data: "]
    return "".join(each.get("text", "") for each in heard)


async def server_cpu(url):
    async with _client(url).post("/function/cpuSeconds") as reply:
        return (await reply.json())["value"]
