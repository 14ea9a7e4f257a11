"""Plays replies recorded from real providers, and checks what is read from each.

Usage: python scripts/replay_traffic.py FOLDER. The folder has a `.jsonl` file for each protocol.
"""

import asyncio
import json
import sys
from pathlib import Path

from aiohttp import web

from agency_runtime.providers import ChatRequest, ProviderClient, ProviderError
from agency_runtime.providers.request import ToolSpec

MODELS = {
    "anthropic": "claude-sonnet-4-6",
    "chat": "openai/recorded",
    "gemini": "gemini/gemini-3.5-flash",
    "responses": "openai/responses/gpt-6-luna",
}
QUESTION = {"role": "user", "content": "Hello"}


class Player:
    """Answers every request with the current recording, and keeps the latest request."""

    recording: dict
    received = ""

    async def answer(self, request):
        self.received = await request.text()
        body = self.recording["body"]
        kind = "text/event-stream" if self.recording["streamed"] else "application/json"
        return web.Response(
            text=body if isinstance(body, str) else json.dumps(body), content_type=kind
        )


async def ask(client, recording, **options):
    """The reply, and the text of its pieces."""
    request = ChatRequest(**options)
    if not recording["streamed"]:
        reply = await client.complete(request)
        return reply, reply.text
    *pieces, reply = [item async for item in client.stream(request)]
    return reply, "".join(piece.text for piece in pieces if piece.type == "text")


async def problems(client, player, model):
    recording, expected = player.recording, player.recording["expected"]
    names = {name for name, _ in expected["calls"]}
    tools = [ToolSpec(name, "", {"type": "object", "properties": {}}) for name in names]
    reply, shown = await ask(client, recording, model=model, messages=[QUESTION], tools=tools)
    wanted = "".join(expected["text"].split())
    calls = [[c.name, json.loads(c.arguments)] for c in reply.tool_calls]
    found = [
        f"{what}: {got!r:.200}, not {right!r:.200}"
        for what, got, right in (
            ("text", "".join(reply.text.split()), wanted),
            ("pieces", "".join(shown.split()), wanted),
            ("calls", calls, expected["calls"]),
            ("tokens", reply.usage and reply.usage.total_tokens, expected["tokens"]),
        )
        if got != right
    ]
    results = [{"role": "tool", "tool_call_id": c.id, "content": "done"} for c in reply.tool_calls]
    history = [QUESTION, json.loads(json.dumps(reply.message)), *(results or [QUESTION])]
    await ask(client, recording, model=model, messages=history, tools=tools)
    lost = [each for each in expected["returned"] if json.dumps(each) not in player.received]
    return found + [f"not sent back: {each:.40}" for each in lost]


async def main(folder):
    player = Player()
    runner = web.ServerRunner(web.Server(player.answer))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    url = f"http://127.0.0.1:{runner.addresses[0][1]}"
    addresses = dict.fromkeys(("OPENAI_BASE_URL", "ANTHROPIC_API_BASE", "GEMINI_API_BASE"), url)
    client = ProviderClient(env=addresses | {"GEMINI_API_KEY": "unused"})
    played = failed = 0
    for protocol, model in MODELS.items():
        for line in (folder / f"{protocol}.jsonl").read_bytes().splitlines():
            player.recording = json.loads(line)
            try:
                found = await problems(client, player, model)
            except ProviderError as error:
                found = [str(error)]
            played, failed = played + 1, failed + bool(found)
            for problem in found:
                print(f"{protocol} {player.recording['name']}: {problem}")
    await runner.cleanup()
    print(f"{played - failed} of {played} recorded replies were read rightly.")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(asyncio.run(main(Path(sys.argv[1]))))
