"""The routes that call an export, and those that look after a run."""

import json
import re
from collections.abc import AsyncIterator
from dataclasses import fields
from datetime import UTC, datetime
from functools import cache

from pydantic.alias_generators import to_camel
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from agency_runtime.host import Options, events
from agency_runtime.stores import RunSummary
from agency_runtime.values import to_json

from .bodies import (
    ANSWERS,
    ARGUMENTS,
    NEW_RUN,
    RESUME,
    event_response,
    json_response,
    read_body,
    run_header,
)
from .exports import Export, Json
from .service import RequestError, ServedRun, Service, answer_run, interrupt_json, value_json

_encode = json.JSONEncoder(separators=(",", ":")).encode


class Routes:
    def __init__(self, service: Service) -> None:
        self._service = service

    def table(self) -> list[Route]:
        # The manual spells these two routes both ways.
        calls = ("function", "functions", "node", "nodes")
        return [
            *(Route(f"/{kind}/{{name}}", self.call, methods=["POST"]) for kind in calls),
            Route("/list", self.manifest),
            Route("/resume", self.resume, methods=["POST"]),
            Route("/runs", self.start, methods=["POST"]),
            Route("/runs/{id}", self.read),
            Route("/runs/{id}/events", self.follow),
            Route("/runs/{id}/answers", self.answer, methods=["POST"]),
            Route("/runs/{id}/cancel", self.cancel, methods=["POST"]),
        ]

    async def manifest(self, request: Request) -> Response:
        exports = await self._service.described()
        return json_response(
            {
                f"{kind}s": [_listed(each) for each in exports if each.kind == kind]
                for kind in ("function", "node")
            }
        )

    async def call(self, request: Request) -> Response:
        kind = request.scope["path"].split("/")[-2].removesuffix("s")
        export = self._service.export(request.path_params["name"], kind)
        options = Options(keep_events=False)
        if (conversation := request.query_params.get("conversationId")) is not None:
            options["conversation_id"] = conversation
        arguments = await read_body(request, ARGUMENTS)
        return await self._reply(await self._service.start(export, arguments, options))

    async def resume(self, request: Request) -> Response:
        body = await read_body(request, RESUME)
        asked, responses = body["interrupts"], body["responses"]
        if len(responses) != len(asked):
            counts = f"{len(asked)}, one for each interrupt, but got {len(responses)}"
            raise RequestError(422, f"responses: expected {counts}.")
        answers = {each["id"]: response for each, response in zip(asked, responses, strict=True)}
        if len(answers) < len(asked) or len({each["runId"] for each in asked}) > 1:
            raise RequestError(422, "interrupts: they must be those of one run, each given once.")
        run = await self._service.find(asked[0]["runId"])
        await answer_run(run.handle, answers)
        return await self._reply(run)

    async def start(self, request: Request) -> Response:
        body = await read_body(request, NEW_RUN)
        options = Options(run_id=body.get("runId"), conversation_id=body.get("conversationId"))
        if tags := body.get("tags"):
            options["tags"] = tags
        export = self._service.export(body["node"])
        run = await self._service.start(export, body.get("args", {}), options)
        return json_response(await self._describe(run), 202)

    async def read(self, request: Request) -> Response:
        return json_response(await self._describe(await self._find(request)))

    async def follow(self, request: Request) -> Response:
        after = request.headers.get("last-event-id") or request.query_params.get("after") or "0"
        if not re.fullmatch("[0-9]{1,9}", after):
            raise RequestError(400, "Last-Event-ID, or after, must be the id of an event.")
        run = await self._find(request)
        return event_response(self._events(run, int(after)), run.id, self._service.grace)

    async def answer(self, request: Request) -> Response:
        run = await self._find(request)
        await answer_run(run.handle, (await read_body(request, ANSWERS))["answers"])
        return json_response(await self._describe(run), 202)

    async def cancel(self, request: Request) -> Response:
        run = await self._find(request)
        await run.handle.cancel()
        if (status := await run.handle.status()) != "cancelled":
            raise RequestError(409, f"The run is over already. Its status is {status}.")
        return json_response(await self._describe(run))

    async def _find(self, request: Request) -> ServedRun:
        return await self._service.find(request.path_params["id"])

    async def _reply(self, run: ServedRun) -> Response:
        outcome = await self._service.outcome(run)
        if "error" in outcome:
            status = 500 if outcome["code"] == "failed" else 200
            response = json_response({"success": False, **outcome, "runId": run.id}, status)
        else:
            response = json_response({"success": True, "value": outcome.get("value", outcome)})
        response.headers.update(run_header(run.id))
        return response

    async def _events(self, run: ServedRun, seen: int) -> AsyncIterator[bytes]:
        while True:
            async for batch in run.handle.event_batches(seen):
                seen += len(batch)
                yield "".join([_event_text(run, event) for event in batch]).encode()
            # Somebody may have answered the pause meanwhile.
            summary = await run.handle.summary()
            if summary.status != "running" and summary.state.events <= seen:
                described = await self._describe(run, summary)
                yield f"event: end\ndata: {to_json(described)}\n\n".encode()
                return

    async def _describe(self, run: ServedRun, summary: RunSummary | None = None) -> Json:
        summary = summary or await run.handle.summary()
        described = {
            "id": run.id,
            "node": run.export.name,
            "status": summary.status,
            "conversationId": summary.conversation_id,
            "tags": dict(summary.tags),
            "cost": summary.cost,
            "createdAt": datetime.fromtimestamp(summary.created_at, UTC).isoformat(),
            "updatedAt": datetime.fromtimestamp(summary.updated_at, UTC).isoformat(),
            "interrupts": [interrupt_json(run, each) for each in summary.interrupts],
        }
        is_over = summary.status not in ("running", "paused")
        return described | (await self._service.outcome(run) if is_over else {})


def _listed(export: Export) -> Json:
    signature = export.node.signature
    listed: Json = {"name": export.name}
    if export.kind == "node":
        return listed | {"parameters": [each.name for each in signature.parameters]}
    description = re.split(r"(?m)^\s*@param\b", export.description)[0].strip()
    hints = {"destructive": signature.destructive, "idempotent": signature.idempotent}
    return listed | {"description": description, **hints}


def _event_text(run: ServedRun, event: events.Event) -> str:
    kind, names = _event_form(type(event).__name__)
    data: Json = {"type": kind}
    for name, key in names:
        value = getattr(event, name)
        if name == "error" and value is not None:
            value = "It failed. The stored run has the cause."
        elif name == "interrupt":
            value = interrupt_json(run, value)
        data[key] = value if isinstance(value, str | int) else value_json(value)
    return f"id: {event.id}\nevent: {kind}\ndata: {_encode(data)}\n\n"


@cache
def _event_form(kind: str) -> tuple[str, list[tuple[str, str]]]:
    names = [each.name for each in fields(getattr(events, kind)) if each.name != "id"]
    return kind[0].lower() + kind[1:], [(name, to_camel(name)) for name in names]
