"""Short ways to make a request of a `providers.Model`."""

import pytest

from agency_runtime.providers import ChatRequest, ProviderError
from agency_runtime.providers.request import ToolSpec

HELLO = {"role": "user", "content": "Hello"}
NUMBERS = {"a": {"type": "number"}, "b": {"type": "number"}}
ADD = ToolSpec("add", "Adds.", {"type": "object", "properties": NUMBERS, "required": ["a", "b"]})

both_ways = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])


def request(*later_messages, model="gpt-4o-mini", **options):
    return ChatRequest(model=model, messages=[HELLO, *later_messages], **options)


async def ask(client, *later_messages, stream=False, **options):
    if not stream:
        return await client.complete(request(*later_messages, **options))
    return [item async for item in client.stream(request(*later_messages, **options))][-1]


async def failure_of(client, **options):
    with pytest.raises(ProviderError) as caught:
        await ask(client, **options)
    assert "\n" not in str(caught.value)
    return caught.value


def answered(reply):
    """A reply's message, and a result for each of its calls."""
    results = [{"role": "tool", "tool_call_id": c.id, "content": "3"} for c in reply.tool_calls]
    return [reply.message, *results]
