"""Opens the console on the refund agent. Usage: python demo.py [MODEL] [--port PORT]"""

import argparse
import asyncio
import json
import re
import socket
import sys
import webbrowser
from contextlib import chdir, suppress
from tempfile import TemporaryDirectory

import uvicorn
from out.refund import main

from agency_runtime import RunFailed
from agency_runtime.providers import (
    ChatReply,
    Model,
    ModelInfo,
    StreamPiece,
    TokenUsage,
    ToolCall,
    assistant_message,
)
from agency_runtime.serve import create_app

COMPLAINTS = {
    "ada": "Order A-0977 was missing a cable. It cost $12.",
    "grace": "Order A-1001 arrived broken. It cost $80.",
}


class StandIn(Model):
    """Needs no key. It refunds the amount that a complaint names, and its prices are made up."""

    async def complete(self, request):
        last, calls = request.messages[-1], []
        order = re.search(r"\b[A-Z]-\d+", last["content"])
        dollars = re.search(r"\$(\d+(\.\d+)?)", last["content"])
        if last["role"] == "tool":
            is_paid = last["content"].startswith("Refunded")
            text = (
                f"All done. {last['content']}" if is_paid else "I am sorry: I cannot refund that."
            )
        elif order and dollars:
            text = "I am sorry to hear that. I will ask for a refund."
            arguments = json.dumps({"order": order[0], "dollars": float(dollars[1])})
            calls = [ToolCall(f"call-{len(request.messages)}", "refund", arguments)]
        else:
            text = 'Please give the order and its price, as in "Order A-1001 broke. It cost $80."'
        usage = TokenUsage(60 * len(request.messages), len(text) // 4)
        return ChatReply(
            message=assistant_message(text, calls),
            model="stand-in",
            tool_calls=calls,
            usage=usage,
            cost=usage.total_tokens * 1e-5,
        )

    async def stream(self, request):
        reply = await self.complete(request)
        for word in re.findall(r"\S+\s*", reply.text):
            await asyncio.sleep(0.06)
            yield StreamPiece("text", word)
        yield reply

    def info(self, model, provider=None):
        return ModelInfo(priced=True, prices={"input_cost_per_token": 0})


async def serve(model, listener):
    agent = main.with_options(model=model or StandIn(), store="sqlite:///runs.db", max_cost=0.05)
    for customer, complaint in COMPLAINTS.items():
        await agent.with_options(tags={"customer": customer})(complaint)
    address = f"http://127.0.0.1:{listener.getsockname()[1]}"
    print(f"Serving the console at {address}\nA refund waits there. Ctrl-C stops.", file=sys.stderr)
    if sys.stdout.isatty():
        webbrowser.open(address)
    config = uvicorn.Config(create_app(agent, name="Refunds", console=True), log_level="warning")
    await uvicorn.Server(config).serve([listener])


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("model", nargs="?")
    parser.add_argument("--port", type=int, default=3545)
    given = parser.parse_args()
    try:
        with TemporaryDirectory() as folder, chdir(folder), suppress(KeyboardInterrupt):
            asyncio.run(serve(given.model, socket.create_server(("127.0.0.1", given.port))))
    except (RunFailed, OSError) as error:
        sys.exit(f"error: {error}")
