"""The server itself: its thread, its script and its records."""

import asyncio
import inspect
import json
import threading
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, replace

from aiohttp import web

from . import anthropic, gemini, openai_chat, openai_responses, other_endpoints
from .replies import AUTOMATIC, Events, Raw, Reset, Say, Stall, error
from .strictness import Rejection

API_KEY = "sk-test-0123456789abcdef"

# By the end of the path: the check of a request, if any, and how to word an answer.
_ENDPOINTS = {
    "/chat/completions": (openai_chat.check, openai_chat.render),
    "/messages": (anthropic.check, anthropic.render),
    ":generateContent": (gemini.check, gemini.render),
    ":streamGenerateContent": (gemini.check, gemini.render),
    "/systemone": (None, other_endpoints.decision),
    "/responses": (openai_responses.check, openai_responses.render),
    "/embeddings": (None, other_endpoints.embeddings),
    "/images/generations": (None, other_endpoints.image),
    "/images/edits": (None, other_endpoints.image),
    "/audio/transcriptions": (None, other_endpoints.transcription),
    "/audio/speech": (None, other_endpoints.speech),
}


@dataclass
class Received:
    """A request. In the `body` of a form, a file is its bytes."""

    path: str
    headers: Mapping[str, str]
    body: dict

    @property
    def messages(self):
        return self.body["messages"]

    @property
    def turns(self):
        """The role and content of each message."""
        return [(message["role"], message.get("content")) for message in self.messages]

    @property
    def tool_names(self):
        return [tool["function"]["name"] for tool in self.body.get("tools", ())]


@dataclass
class Bill:
    """The tokens of every `Say` that was sent. `cost` is at the prices of `gpt-4o-mini`."""

    prompt_tokens: int = 0
    completion_tokens: int = 0
    cached_tokens: int = 0

    @property
    def cost(self):
        uncached = self.prompt_tokens - self.cached_tokens
        return (uncached * 0.15 + self.cached_tokens * 0.075 + self.completion_tokens * 0.6) / 1e6

    def add(self, say):
        self.prompt_tokens += say.prompt_tokens
        self.completion_tokens += say.completion_tokens
        self.cached_tokens += say.cached_tokens


class ModelServer:
    """A strict model provider on a local port, for use as a context manager.

    Requests take the scripted replies in order of arrival, and then `default`. A reply may be
    a function of the request, sync or async, which runs on the server's own event loop.
    """

    def __init__(self):
        self.default = "ok"
        self.requests = []
        self.rejected = []
        self.bill = Bill()
        self.in_flight = 0
        self.most_in_flight = 0
        self._script = deque()
        self._calls_made = 0

    def script(self, *replies):
        self._script.extend(replies)

    @property
    def env(self):
        """The environment variables that send each provider's requests here."""
        return {
            "OPENAI_BASE_URL": self.base_url,
            "ANTHROPIC_API_BASE": self.origin,
            "GEMINI_API_BASE": f"{self.origin}/v1beta",
            "DEEPSEEK_API_BASE": self.base_url,
            "OPENROUTER_API_BASE": self.base_url,
            "TYPESAFE_API_BASE": self.origin,
        } | {
            f"{provider}_API_KEY": API_KEY
            for provider in ("OPENAI", "ANTHROPIC", "GEMINI", "DEEPSEEK", "OPENROUTER", "TYPESAFE")
        }

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()
        return self

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _start(self):
        application = web.Application(client_max_size=1 << 28)
        application.router.add_post("/{path:.*}", self._handle)
        self._runner = web.AppRunner(application, handler_cancellation=True, shutdown_timeout=0.01)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=2048).start()
        self.origin = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        self.base_url = f"{self.origin}/v1"

    async def _handle(self, http):
        request = Received(http.path, http.headers, await _read_body(http))
        self.requests.append(request)
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            return await _send(http, await self._answer(request))
        finally:
            self.in_flight -= 1

    async def _answer(self, request):
        endpoint = next((e for end, e in _ENDPOINTS.items() if request.path.endswith(end)), None)
        if endpoint is None:
            return error(404, f"nothing is served at {request.path}")
        check, render = endpoint
        try:
            if check:
                check(request)
        except Rejection as rejection:
            self.rejected.append(str(rejection))
            return error(400, str(rejection))
        reply = self._script.popleft() if self._script else self.default
        if callable(reply):
            reply = reply(request)
        if inspect.isawaitable(reply):
            reply = await reply
        if isinstance(reply, str):
            reply = Say(reply)
        if not isinstance(reply, Say):
            return reply
        await asyncio.sleep(reply.delay)
        self.bill.add(reply)
        return render(replace(reply, calls=[self._with_id(call) for call in reply.calls]), request)

    def _with_id(self, call):
        self._calls_made += 1
        return replace(call, id=f"c{self._calls_made}") if call.id == AUTOMATIC else call


async def _read_body(http):
    if http.content_type != "multipart/form-data":
        return await http.json()
    form = await http.post()
    return {name: v if isinstance(v, str) else v.file.read() for name, v in form.items()}


async def _send(http, reply):
    match reply:
        case Raw(str() | bytes() as body, status, headers):
            data = body.encode() if isinstance(body, str) else body
            return web.Response(body=data, status=status, headers=headers)
        case Raw(body, status, headers):
            return web.json_response(body, status=status, headers=headers)
        case Events(events, end):
            response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
            await response.prepare(http)
            for event in events:
                await response.write(event if isinstance(event, bytes) else _encode(event))
            await _end(http, response, end)
            return response
        case Reset() | Stall():
            await _end(http, None, type(reply).__name__.lower())
            return web.Response()
    raise TypeError(f"not a reply: {reply!r}")


def _encode(event):
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event, ensure_ascii=False)}\n\n".encode()


async def _end(http, response, how):
    if how == "done":
        await response.write(b"data: [DONE]\n\n")
    elif how == "reset":
        http.transport.abort()
    elif how == "stall":
        await asyncio.Event().wait()
