"""Writes the samples in fixtures/stored/runs-v1: runs that 0.1.0 paused, and how it ended them.

Run it in a checkout of that release, with that release's Python, and name the programs to redo.
"""

import asyncio
import json
import os
import shutil
import sqlite3
import sys
from contextlib import closing
from datetime import date
from pathlib import Path

sys.path.insert(0, str(Path.cwd()))

from agency_runtime import Paused, approve
from agency_runtime.host.checkpoints import VERSION
from agency_runtime.stores import open_store
from tests.support.model_server import IMAGE, Call, ModelServer, Say, Stall, calls, error
from tests.support.programs import load

SAMPLES = Path(__file__).parents[1] / "fixtures" / "stored" / "runs-v1"
IMPORTED = ("helpers.py", "imported/counting.agency")
MCP_SERVER = Path("tests/support/mcp_server.py").resolve()
# It shows in the samples, so it is the same on every machine.
FOLDER = Path("/tmp/shop")
ORDER = {"customer": "Ada", "lines": [{"item": "pear", "count": 2}]}
LARGE, LINE = 1311768467463790321, {"item": "tea", "count": 1, "wrapped": True}
BOOKING = {"number": LARGE, "line": LINE, "due": "2026-05-01T12:00:00Z", "copies": 2}
BOOKING["buyer"] = {"name": "Ada", "tier": "gold"}


def by_prompt(request):
    prompt = request.turns[-1][1]
    if prompt == "Stall.":
        return Stall()
    return '{"response": {"summary": "A chat."}}' if "response_format" in request.body else "ok"


def replies(name):
    stock = calls(Call("stock", {"item": "pear"}))
    return {
        "models": [
            *(error(503), "retried", "streamed"),
            *("no JSON", '{"response": {"category": "billing", "count": 2}}'),
            *['{"response": {"word": "lengthy"}}'] * 2,
            Say("at len", finish_reason="length"),
            calls(Call("paidSearch", {"query": "tea"}), Call("customer"), Call("picture")),
            *("searched", calls(Call("done"))),
            calls(Call("specialist", {"question": "Why?"})),
        ],
        "defaults": [
            *['{"response": "lengthy"}'] * 4,
            '{"response": "tiny"}',
            '{"response": 11}',
            Say("", finish_reason="content_filter"),
            calls(Call("show", {"path": "note.txt"})),
        ],
        "providers": [
            *(stock, "three", stock, "three"),
            *(calls(Call("shop__order", ORDER)), "ordered"),
            calls(Call("refund"), reasoning="It is due."),
        ],
        "values": [
            '{"response": {"item": "tea", "count": "two"}}',
            calls(Call("book", BOOKING), Call("pack", {"line": LINE, "number": LARGE})),
            "booked",
        ],
    }.get(name, [])


def default_reply(request):
    if request.path.endswith("/chat/completions"):
        wants_refund = request.turns[-1][1] == "Refund it."
        return calls(Call("refund", {"dollars": 5})) if wants_refund else by_prompt(request)
    return "ok"


def enter_folder():
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir()
    os.chdir(FOLDER)
    Path("dot.png").write_bytes(IMAGE)
    Path("note.txt").write_text("A note.")
    Path("serve").write_text(f"SHOP_LOG={os.devnull} exec {sys.executable} {MCP_SERVER}")


async def pause(node, name, server):
    enter_folder()
    server.script(*replies(name))
    arguments = {
        "python": [{"when": date(2026, 1, 2), "note": "cold tea"}],
        "files": [server.origin],
        "models": ["dot.png"],
    }
    result = await node(*arguments.get(name, []))
    while result.interrupts[0].effect != "sample::pause":
        result = await node.resume(result.checkpoint, [approve()])
    return result


async def ending(node, paused):
    result = await node.resume(paused.checkpoint, [approve() for _ in paused.interrupts])
    assert not isinstance(result, Paused)
    return {"data": result.data, "cost": result.usage.cost}


async def write(name, server):
    helpers = {each: (SAMPLES / each).read_text() for each in IMPORTED}
    shop = {"command": "sh", "args": [str(FOLDER / "serve")]}
    node = load((SAMPLES / f"{name}.agency").read_text(), helpers).main.with_options(
        model="gpt-4o-mini",
        max_cost=None if name == "providers" else 5,
        settings={"mcpServers": {"shop": shop}},
    )
    paused = await pause(node, name, server)
    (SAMPLES / f"{name}.checkpoint.json").write_text(paused.checkpoint)
    endings = {"checkpoint": await ending(node, paused)}

    database = FOLDER.with_suffix(".db")
    database.unlink(missing_ok=True)
    url = f"sqlite:///{database}"
    stored = node.with_options(store=url, run_id=name)
    paused = await pause(stored, name, server)
    with closing(sqlite3.connect(database)) as connection:
        statements = list(connection.iterdump())
    # Tables first, in the order of their making, which PostgreSQL needs for their references.
    order = ("agency_schema", "agency_runs", "agency_documents", "agency_journal")
    statements = sorted(
        statements[1:-1],
        key=lambda line: next((n for n, table in enumerate(order) if table in line[:30]), 9),
    )
    (SAMPLES / f"{name}.store.sql").write_text("\n".join(statements) + "\n")
    endings["store"] = await ending(stored, paused)
    open_store(url).close()
    (SAMPLES / f"{name}.endings.json").write_text(json.dumps(endings, indent=1) + "\n")


async def main(names):
    assert VERSION == 1, "This is not the release that the samples are of."
    with ModelServer() as server:
        os.environ.update(server.env)
        server.default = default_reply
        sys.argv[1:] = []
        for name in names:
            await write(name, server)


asyncio.run(main(sys.argv[1:]))
