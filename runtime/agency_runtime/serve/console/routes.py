"""The console's files, and the routes that only its pages call."""

import json
from collections.abc import Mapping
from contextlib import aclosing
from pathlib import Path
from typing import Any, Literal, NotRequired, cast, get_args

from pydantic import TypeAdapter
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route
from typing_extensions import TypedDict

from agency_runtime.core import Verdict
from agency_runtime.core.journal import JournalEntry
from agency_runtime.host import CheckpointError, Options, RunHandle, events
from agency_runtime.host.handles import RunReader
from agency_runtime.host.records import RunRecord
from agency_runtime.providers.keys import provider_keys
from agency_runtime.serve.bodies import NEW_RUN, Answer, json_response, read_body
from agency_runtime.serve.exports import Export
from agency_runtime.serve.service import RequestError, Service, answer_run
from agency_runtime.stores import RunSummary, SqlStore, Status

from .views import RunView, SourceFinder, listed, redacts, version_of

PAGE_SIZE = 50
_MOST_REMEMBERED = 50_000

_STATIC = Path(__file__).with_name("static")
_FILES = {"/": "index.html"} | {f"/console/{each.name}": each.name for each in _STATIC.iterdir()}
_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css"}
_HEADERS = {
    # Another site must not frame the button that approves.
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


class _Action(TypedDict):
    id: str
    action: Literal["answer", "cancel", "recover", "delete"]
    answers: NotRequired[dict[str, Answer]]


_ACTION = TypeAdapter(_Action)


def is_page(path: str) -> bool:
    """These hold no data, and need no key."""
    return path in _FILES


class Console:
    """`service` has the code that continues runs. With `only_served` it bounds what is shown too.

    `source` is a folder of `.agency` files, for a build that was made on another machine.
    """

    def __init__(
        self,
        name: str,
        store: SqlStore,
        service: Service | None = None,
        *,
        only_served: bool = False,
        source: Path | None = None,
    ) -> None:
        exports = service.exports.values() if service else ()
        self._name, self._store, self._service = name, store, service
        self._only_served = only_served
        self._exports = {(each.node.source, each.node.name): each for each in exports}
        self._sources = SourceFinder([each.node for each in exports], source)
        self._redactions: dict[tuple[str, float], list[JournalEntry]] = {}

    def table(self) -> list[Route]:
        return [
            *(Route(path, self.file) for path in _FILES),
            Route("/console/program", self.program),
            Route("/console/runs", self.runs),
            Route("/console/runs", self.start, methods=["POST"]),
            # A run's id is not in the path, since an application's may hold any character.
            Route("/console/run", self.read),
            Route("/console/run", self.act, methods=["POST"]),
        ]

    async def file(self, request: Request) -> Response:
        path = _STATIC / _FILES[request.scope["route"].path]
        return FileResponse(path, headers=_HEADERS, media_type=_TYPES.get(path.suffix))

    async def program(self, request: Request) -> Response:
        for export in self._exports.values():
            await export.prepare()
        exports = [
            {"name": e.name, "node": e.node.name, "kind": e.kind}
            | {"description": e.description, "schema": e.input_schema}
            for e in self._exports.values()
        ]
        return _private({"name": self._name, "exports": exports})

    async def runs(self, request: Request) -> Response:
        query = request.query_params
        status = query.get("status") or None
        if status not in (None, *get_args(Status)):
            raise RequestError(422, f"status: it must be one of {', '.join(get_args(Status))}.")
        tags = [each.partition("=") for each in query.getlist("tag")]
        if not all(sign for _, sign, _ in tags):
            raise RequestError(422, "Give a tag as name=value.")
        try:
            found = await self._store.runs(
                cast("Status | None", status),
                PAGE_SIZE + 1,
                node=query.get("node") or None,
                conversation_id=query.get("conversation") or None,
                tags={name: value for name, _, value in tags},
                after=query.get("after") or None,
            )
        except ValueError as error:
            raise RequestError(422, str(error)) from None
        page = found[:PAGE_SIZE]
        following = page[-1].cursor if len(found) > PAGE_SIZE else None
        return _private({"runs": [listed(r) for r in page if self._shows(r)], "next": following})

    async def start(self, request: Request) -> Response:
        body = await read_body(request, NEW_RUN)
        if self._service is None:
            raise RequestError(404, "This console has no program. Give it one with --program.")
        options = Options(conversation_id=body.get("conversationId"), tags={"from": "playground"})
        export = self._service.export(body["node"])
        run = await self._service.start(export, body.get("args", {}), options)
        return json_response({"id": run.id}, 202)

    async def read(self, request: Request) -> Response:
        """Gives 204 if the run is as it was at `version`."""
        run = await self._find(request.query_params.get("id", ""))
        if version_of(run) == request.query_params.get("version"):
            return Response(status_code=204, headers={"Cache-Control": "no-store"})
        # With no keys, so that none is put back into what is shown.
        kept, export = RunReader(self._store, run.id, {}), self._export(run)
        related = await self._redactions_in(run.conversation_id) if run.conversation_id else []
        try:
            record = await kept.read()
            view = RunView(record, await _events_of(kept, record), related, self._sources)
        except CheckpointError as error:
            raise RequestError(409, str(error)) from None
        parameters = [each.name for each in export.node.signature.parameters] if export else []
        goes_on = export is not None or record.start().queue is not None
        return _private(view.describe(parameters) | {"goesOn": goes_on})

    async def act(self, request: Request) -> Response:
        body = await read_body(request, _ACTION)
        run = await self._find(body["id"])
        try:
            match body["action"]:
                case "answer":
                    await answer_run(await self._handle(run), body.get("answers", {}))
                case "recover":
                    await (await self._handle(run)).recover()
                case "cancel":
                    await (await self._handle(run)).cancel()
                    if (status := (await self._find(run.id)).status) != "cancelled":
                        raise RequestError(409, f"The run is over already. Its status is {status}.")
                case "delete":
                    if run.status in ("running", "paused", "parked"):
                        await (await self._handle(run)).cancel()
                    await self._store.delete_run(run.id)
        except (CheckpointError, ImportError, ConnectionError) as error:
            raise RequestError(409, str(error)) from None
        return json_response({})

    async def _redactions_in(self, conversation_id: str) -> list[JournalEntry]:
        """A value that one turn has redacted is among the messages of the others."""
        if len(self._redactions) > _MOST_REMEMBERED:
            self._redactions = {}
        known, found = self._redactions, []
        for turn in await self._store.runs(conversation_id=conversation_id):
            if (key := (turn.id, turn.updated_at)) not in known:
                stored = await self._store.load(turn.id)
                rows = (row for row in (stored.journal if stored else ()) if '"redact' in row)
                known[key] = [e for row in rows if redacts(e := JournalEntry(*json.loads(row)))]
            found += known[key]
        return found

    def _export(self, run: RunSummary) -> Export | None:
        return self._exports.get((run.source, run.node))

    def _shows(self, run: RunSummary) -> bool:
        return not self._only_served or self._export(run) is not None

    async def _find(self, run_id: str) -> RunSummary:
        run = await self._store.summary(run_id) if run_id.isprintable() else None
        if run is None or not self._shows(run):
            raise RequestError(
                404, f"There is no run with the id {run_id}. It may have been deleted."
            )
        return run

    async def _handle(self, run: RunSummary) -> RunHandle[Any]:
        kept = RunReader(self._store, run.id, provider_keys())
        if (await kept.read()).start().queue is not None:
            from agency_runtime.temporal import RunClient, connect

            workers = self._service and await self._service.workers()
            return await (workers or RunClient(await connect(), store=self._store)).handle(kept)
        if export := self._export(run):
            return await export.node.attach(run.id)
        return RunHandle(kept, _Application(kept))


class _Application:
    """Drives a run whose code is not here, by leaving it for its own `recover_abandoned`."""

    def __init__(self, kept: RunReader) -> None:
        self._kept = kept

    async def answer(self, answers: Mapping[str, Verdict], *, partial: bool) -> None:
        await self._kept.leave_answers(answers, partial=partial)

    async def recover(self) -> None:
        raise await self.breakdown()

    async def cancel(self) -> None:
        """Its owner finds out from the store."""

    async def breakdown(self) -> Exception:
        return RequestError(409, "Recovering it needs its code. Start the console with --program.")


async def _events_of(kept: RunReader, record: RunRecord) -> list[events.Event]:
    """Those that had been stored when `record` was read."""
    told: list[events.Event] = []
    if count := record.stored.summary.state.events:
        async with aclosing(cast(Any, RunHandle(kept, _Application(kept)).events())) as stream:
            async for event in stream:
                told.append(event)
                if len(told) == count:
                    break
    return told


def _private(data: object) -> Response:
    response = json_response(data)
    response.headers["Cache-Control"] = "no-store"
    return response
