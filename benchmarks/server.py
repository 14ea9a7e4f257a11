"""A fast server of the three protocols, whose replies show what it was sent.

Usage: python -m benchmarks.server DELAY_SECONDS. It prints its port.
"""

import asyncio
import json
import socket
import sys

from aiohttp import web

from benchmarks import replies
from benchmarks.contestants import WORDS

CITY = {"name": "Oslo", "population": 717710, "districts": ["Frogner", "Sagene"]}

_USAGE = {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120}
_ADD = {"name": "add", "arguments": '{"a": 19, "b": 23}'}


def message_for(body):
    last = body["messages"][-1]
    if last["role"] == "tool":
        return {"content": f"The sum is {last['content']}."}
    if body.get("tools"):
        return {"content": None, "tool_calls": [{"id": "c1", "type": "function", "function": _ADD}]}
    if body.get("response_format"):
        return {"content": json.dumps(CITY)}
    return {"content": f"Messages read: {len(body['messages'])}."}


def envelope(kind, choices, usage=None):
    head = {"id": "chatcmpl-1", "object": kind, "created": 1, "model": "gpt-4o-mini"}
    return json.dumps({**head, "choices": choices, "usage": usage})


def event(choices, usage=None):
    return f"data: {envelope('chat.completion.chunk', choices, usage)}\n\n".encode()


_EVENTS = [
    event([{"index": 0, "delta": {"role": "assistant", "content": ""}}]),
    *(event([{"index": 0, "delta": {"content": word}}]) for word in WORDS),
    event([{"index": 0, "delta": {}, "finish_reason": "stop"}]),
    event([], _USAGE),
    b"data: [DONE]\n\n",
]


def chat_completions(body, raw):
    if body.get("stream"):
        return _EVENTS
    message = {"role": "assistant", **message_for(body)}
    reason = "tool_calls" if "tool_calls" in message else "stop"
    choices = [{"index": 0, "message": message, "finish_reason": reason}]
    return envelope("chat.completion", choices, _USAGE)


_PROTOCOLS = {
    "/v1/chat/completions": chat_completions,
    "/v1/responses": replies.responses,
    "/v1/messages": replies.messages,
}


async def stream(request, events):
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await response.prepare(request)
    for each in events:
        await response.write(each)
    return response


async def serve(delay):
    async def complete(request):
        raw = await request.read()
        if delay:
            await asyncio.sleep(delay)
        reply = _PROTOCOLS[request.path](json.loads(raw), raw)
        if isinstance(reply, str):
            return web.json_response(text=reply)
        return await stream(request, reply)

    listener = socket.create_server(("127.0.0.1", 0))
    server = web.Server(complete, access_log=None)
    listening = await asyncio.get_running_loop().create_server(server, sock=listener, backlog=16384)
    print(listener.getsockname()[1], flush=True)
    await listening.serve_forever()


if __name__ == "__main__":
    asyncio.run(serve(float(sys.argv[1])))
