"""A help desk: streamed replies, a conversation for each customer, and refunds that need a click.

Runs go on in the background and the store is the truth, so a page can come and go at any moment.
"""

import asyncio
import hashlib
import json
import logging
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Annotated, Any

from fastapi import BackgroundTasks, Body, Cookie, Depends, FastAPI, Header, HTTPException
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse, StreamingResponse
from out.shop import first_decision
from out.support import chat

from agency_runtime import (
    CheckpointError,
    RunFailed,
    RunHandle,
    approve,
    events,
    recover_abandoned,
    reject,
)
from agency_runtime.stores import open_store

A_YEAR = 365 * 24 * 3600
LONGEST_TAG = 200

logger = logging.getLogger("uvicorn.error")
store = open_store("sqlite:///helpdesk.db")
agent = chat.with_options(store=store, max_cost=0.25)


@asynccontextmanager
async def lifespan(_: FastAPI) -> AsyncIterator[None]:
    watchers = [asyncio.create_task(log_failure(run)) for run in await recover_abandoned(agent)]
    yield
    for watcher in watchers:
        watcher.cancel()
    store.close()  # On SIGTERM, uvicorn exits without running Python's exit handlers.


app = FastAPI(lifespan=lifespan)


def logged_in(login: Annotated[str | None, Cookie()] = None) -> str:
    """The customer's id. The cookie is a secret, so it goes into no store, address or log."""
    if not login:
        raise HTTPException(401)
    return hashlib.sha256(login.encode()).hexdigest()[:24]


Customer = Annotated[str, Depends(logged_in)]


async def own_run(customer: Customer, run_id: str) -> RunHandle[str]:
    run = await store.summary(run_id)
    if run is None or run.conversation_id != customer:
        raise HTTPException(404)
    return await agent.attach(run_id)


Run = Annotated[RunHandle[str], Depends(own_run)]


@app.get("/")
def page(login: Annotated[str | None, Cookie()] = None) -> FileResponse:
    response = FileResponse(Path(__file__).with_name("index.html"))
    # Stands for logging in. "lax" keeps it on a link from elsewhere, and off that site's posts.
    response.set_cookie(
        "login", login or secrets.token_hex(16), A_YEAR, httponly=True, samesite="lax"
    )
    return response


@app.get("/state")
async def state(customer: Customer) -> dict[str, Any]:
    # The runs first: one that ends in between is then followed, and the page asks again.
    runs = await store.runs(conversation_id=customer)
    messages = await store.messages(customer)
    return {
        "messages": [each for each in map(as_shown, messages) if each],
        "approvals": [
            {"run": run.id, "interrupt": interrupt.id, "message": interrupt.message}
            for run in sorted(runs, key=lambda run: run.created_at)
            for interrupt in run.interrupts
        ],
        "working": [{"run": run.id, **run.tags} for run in runs if run.status == "running"],
        "stopped": [
            {"run": run.id, "canRetry": run.state.pause_id is not None, **run.tags}
            for run in runs
            if run.status in ("failed", "parked") and (run.state.pause_id or run is runs[0])
        ],
    }


def as_shown(message: dict[str, Any]) -> dict[str, str] | None:
    role, text = message["role"], message["content"] or ""
    # Such as that an approval is waiting, which only the model needs to read.
    is_note = role == "assistant" and text.startswith("[") and text.endswith("]")
    is_shown = role in ("user", "assistant") and text and not is_note
    return {"role": role, "text": text} if is_shown else None


@app.post("/chat", status_code=204)
async def say(
    customer: Customer,
    message: Annotated[str, Body(embed=True, min_length=1, max_length=4000)],
    later: BackgroundTasks,
) -> None:
    # The message joins the conversation when its turn stops. Until then a tag stands for it.
    said = "".join(each if each.isprintable() else " " for each in message[:LONGEST_TAG])
    turn = agent.with_options(conversation_id=customer, tags={"said": said})
    run = await turn.start(customer, message)
    later.add_task(log_failure, run)


@app.post("/runs/{run_id}/approvals/{interrupt}")
async def decide(
    run: Run, interrupt: str, approved: Annotated[bool, Body(embed=True)], later: BackgroundTasks
) -> str:
    # A real shop would ask for a supervisor here.
    is_waiting = any(each.id == interrupt for each in await run.interrupts())
    decision, is_new = await run_in_threadpool(
        first_decision, run.id, interrupt, approved if is_waiting else None
    )
    if decision is None:
        raise HTTPException(409)
    if is_waiting:
        verdict = approve() if decision else reject("The supervisor said no.")
        try:
            await run.answer({interrupt: verdict}, partial=True)
            later.add_task(log_failure, run)
        except CheckpointError:
            # Another tab may have been first, with the same decision.
            if any(each.id == interrupt for each in await run.interrupts()):
                raise
    word = "approved" if decision else "rejected"
    return word.capitalize() if is_new else f"Already {word}"


@app.post("/runs/{run_id}/retry", status_code=204)
async def retry(run: Run, later: BackgroundTasks) -> None:
    """Go on from where an outage stopped the run. Nothing that it has done is done again."""
    if await run.status() != "running":
        with suppress(CheckpointError):  # another tab was first
            await run.recover()
            later.add_task(log_failure, run)


@app.get("/runs/{run_id}/events")
def follow(run: Run, last_event_id: Annotated[int, Header(ge=0)] = 0) -> StreamingResponse:
    async def lines() -> AsyncIterator[str]:
        async for event in run.events(after=last_event_id):
            if isinstance(event, events.Text) and event.branch == 0:
                yield f"id: {event.id}\ndata: {json.dumps(event.text)}\n\n"
            elif isinstance(event, events.ReplyAbandoned | events.Interrupted):
                yield f"id: {event.id}\nevent: restart\ndata:\n\n"
        yield "event: end\ndata:\n\n"

    return StreamingResponse(lines(), media_type="text/event-stream")


async def log_failure(run: RunHandle[str]) -> None:
    try:
        await run.wait()
    except RunFailed as error:
        logger.error("The run %s failed: %s", run.id, error)
