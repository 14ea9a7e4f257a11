"""Whatever a server streams, cut anywhere, gives a usable reply or a `ProviderError`.

Run it from the repository's root: `python -m fuzz.stream_decoder -max_total_time=1200`.
"""

import asyncio
import json
import math
import sys
from types import SimpleNamespace

import atheris

from fuzz.json_edits import edited
from tests.support.model_server import chunk
from tests.support.model_server.strictness import check_chat_request

with atheris.instrument_imports(include=["agency_runtime.providers"]):
    from agency_runtime.providers import (
        ChatReply,
        ChatRequest,
        ProviderClient,
        ProviderError,
        direct,
    )
    from agency_runtime.providers.body import build_body
    from agency_runtime.providers.encoding import encode
    from agency_runtime.providers.routes import find_route
    from agency_runtime.providers.settings import ProviderSettings

USAGE = {
    "prompt_tokens": 300_000,
    "completion_tokens": 20,
    "prompt_tokens_details": {"cached_tokens": 5, "cache_write_tokens": 5, "audio_tokens": 1},
}
CALL = {"index": 0, "id": "c1", "function": {"name": "add", "arguments": '{"a":'}}
TOKEN = {"token": "Hi", "logprob": -0.5, "top_logprobs": [{"token": "Ho", "logprob": None}]}
STREAMS = [
    [chunk({"content": "Hel"}), chunk({"content": [{"text": "lo"}]}, "stop"), chunk(usage=USAGE)],
    [
        chunk({"tool_calls": [CALL | {"extra_content": {"google": "x"}}]}),
        chunk({"tool_calls": [{"index": 0, "function": {"arguments": "1}"}}, CALL | {"id": "c2"}]}),
        chunk({}, "tool_calls", usage=USAGE | {"cost": 0.01}, service_tier="flex"),
    ],
    [
        chunk({"reasoning_content": "hm", "refusal": "No.", "annotations": [{"url": "x"}]}),
        chunk({"thinking_blocks": [{"type": "thinking", "thinking": "a", "signature": "s"}]}),
        chunk({"thinking_blocks": [{"type": "redacted_thinking", "data": "d"}]}),
        chunk({"reasoning_details": [{"type": "reasoning.text", "text": "a", "index": 0}] * 2}),
        chunk({"provider_specific_fields": {"thought_signatures": ["s"]}}, "length"),
    ],
    [{"choices": [{"message": {}, "logprobs": {"content": [TOKEN]}, "finish_reason": "stop"}]}],
    [chunk({"content": "Hel"}, usage=USAGE), {"error": {"code": 502, "message": "lost"}}],
]
PROMPT = {"role": "user", "content": "Hello"}
MODEL, ENV = "gpt-4o-mini", {"OPENAI_BASE_URL": "http://127.0.0.1/v1"}
CLIENT = ProviderClient(env=ENV)
ROUTE = find_route(MODEL, None, ProviderSettings(), ENV)
LOOP = asyncio.new_event_loop()


def body_from(choices):
    if choices.ConsumeIntInRange(0, 7) == 0:
        return choices.ConsumeBytes(choices.remaining_bytes())
    line_end = choices.PickValueInList(["\n", "\r\n", "\r"])
    events = edited(choices.PickValueInList(STREAMS), choices)
    body = "".join(f"data: {json.dumps(event)}{line_end * 2}" for event in events).encode()
    at = choices.ConsumeIntInRange(0, len(body))
    return body[:at] + choices.ConsumeBytes(choices.remaining_bytes()) + body[at:]


async def read(body, size):
    """What comes of a response whose body arrives `size` bytes at a time. No socket is opened."""
    parts = (body[at : at + size] for at in range(0, len(body), size))

    async def next_part():
        return next(parts, b"")

    async def post(*_):
        content = SimpleNamespace(readany=next_part, is_eof=lambda: True, total_bytes=0)
        return SimpleNamespace(content=content, content_type="", release=lambda: None)

    direct._post = post
    try:
        request = ChatRequest(model=MODEL, messages=[PROMPT])
        *pieces, reply = [item async for item in CLIENT.stream(request)]
    except ProviderError as error:
        assert str(error).isprintable()
        return error
    assert all(isinstance(piece.text, str) for piece in pieces)
    return reply


def check_reply(reply):
    texts = [reply.text, reply.finish_reason, reply.refusal or ""]
    texts += [text for call in reply.tool_calls for text in call]
    texts += [text for block in reply.thinking_blocks for text in block.values()]
    texts += [token["token"] for token in reply.logprobs]
    assert all(isinstance(text, str) for text in texts), texts
    assert all(math.isfinite(token["logprob"]) for token in reply.logprobs)
    answers = [{"role": "tool", "tool_call_id": id_, "content": ""} for id_, *_ in reply.tool_calls]
    following = ChatRequest(model=MODEL, messages=[PROMPT, reply.message, *answers, PROMPT])
    check_chat_request(json.loads(encode(build_body(following, ROUTE, stream=False))))


def one_input(data):
    choices = atheris.FuzzedDataProvider(data)
    size = choices.ConsumeIntInRange(7, 200)
    body = body_from(choices)
    cut, whole = (LOOP.run_until_complete(read(body, each)) for each in (size, len(body) + 1))
    assert json.dumps(cut.to_json()) == json.dumps(whole.to_json())
    assert isinstance(whole.model, str)
    assert whole.cost is None or (type(whole.cost) in (int, float) and 0 <= whole.cost < math.inf)
    assert all(0 <= tokens <= 2**53 for tokens in whole.usage or ())
    if isinstance(whole, ChatReply):
        check_reply(whole)


if __name__ == "__main__":
    atheris.Setup(sys.argv, one_input)
    atheris.Fuzz()
