"""The OpenAPI document of a served program."""

import re
from collections.abc import Mapping
from typing import Any, get_args

from agency_runtime.stores import Status

from .bodies import ANSWERS, NEW_RUN, RESUME
from .exports import Export, Json

_TEXT: Json = {"type": "string"}
_REFUSALS = {
    "400": "The request cannot be read.",
    "404": "There is no such function, node or run.",
    "409": "The run is not in a state that allows this, or its id is taken.",
    "413": "The body is too large.",
    "422": "A field is wrong, which the error names.",
    "default": "The caller is not allowed, or the run or the server failed.",
}
_RUN_ID = {"name": "id", "in": "path", "required": True, "schema": _TEXT}
_STREAM = {
    "description": "Server-sent events.",
    "content": {"text/event-stream": {"schema": _TEXT}},
}


def openapi_document(title: str, exports: Mapping[str, Export], *, has_key: bool) -> Json:
    components = _Components()
    paths = {
        f"/{each.kind}/{name}": {"post": _call(each, components)} for name, each in exports.items()
    }
    document = {
        "openapi": "3.1.0",
        "info": {"title": title, "version": "1"},
        "paths": paths | _run_paths(exports, components),
        "components": {"schemas": components.schemas},
    }
    if has_key:
        key = {"securitySchemes": {"key": {"type": "http", "scheme": "bearer"}}}
        return document | {
            "components": {"schemas": components.schemas, **key},
            "security": [{"key": []}],
        }
    return document


class _Components:
    def __init__(self) -> None:
        code = {"enum": ["failed", "rejected", "cancelled", "over_budget"]}
        interrupts = {"type": "array", "items": _named("RunInterrupt")}
        time = {"type": "string", "format": "date-time"}
        self.schemas: Json = {
            "RunInterrupt": _object(
                type={"const": "interrupt"},
                **dict.fromkeys(("runId", "id", "effect", "message", "origin"), _TEXT),
                data={},
            ),
            "RunPause": _object(interrupts=interrupts),
            "RunError": _object(
                {"code": code, "runId": _TEXT}, success={"const": False}, error=_TEXT
            ),
            "Run": _object(
                {"value": {}, "error": _TEXT, "code": code},
                id=_TEXT,
                node=_TEXT,
                status={"enum": list(get_args(Status))},
                conversationId={"type": ["string", "null"]},
                tags={"type": "object", "additionalProperties": _TEXT},
                cost={"type": "number"},
                createdAt=time,
                updatedAt=time,
                interrupts=interrupts,
            ),
        }

    def add(self, schema: Json) -> Json:
        """The schema, with its definitions moved here. They get a number if a name is taken."""
        number, suffix = 1, ""
        while True:
            moved: Json = _renamed(schema, suffix)
            definitions = {_name(n, suffix): each for n, each in moved.pop("$defs", {}).items()}
            if all(self.schemas.get(name, each) == each for name, each in definitions.items()):
                self.schemas |= definitions
                return moved
            suffix = f"_{(number := number + 1)}"


def _call(export: Export, components: _Components) -> Json:
    conversation = {"name": "conversationId", "in": "query", "schema": _TEXT}
    result = _result(components.add(export.output_schema))
    body = components.add(export.input_schema)
    operation = _operation(export.name, export.description, result, body)
    return operation | {"parameters": [conversation], "tags": [f"{export.kind}s"]}


def _run_paths(exports: Mapping[str, Export], components: _Components) -> Json:
    new_run = NEW_RUN.json_schema()
    starts = [
        new_run
        | {
            "title": f"Start {name}",
            "properties": new_run["properties"]
            | {"node": {"const": name}, "args": components.add(each.input_schema)},
        }
        for name, each in exports.items()
    ]
    resume, answers = (components.add(each.json_schema()) for each in (RESUME, ANSWERS))
    run, listed = _json(_named("Run")), {"type": "array", "items": _object(name=_TEXT)}
    manifest = _json(_object(functions=listed, nodes=listed))
    after = [
        {"name": "after", "in": "query", "schema": {"type": "integer", "minimum": 0}},
        {"name": "Last-Event-ID", "in": "header", "schema": _TEXT},
    ]
    follow = _operation("runs.events", "Follow a run until it pauses or ends.", _STREAM)
    chat = _operation("ag-ui.run", "Take a turn of an AG-UI chat.", _STREAM, {"type": "object"})
    return {
        "/list": {"get": _operation("exports.list", "List the functions and nodes.", manifest)},
        "/resume": {"post": _operation("runs.resume", "Answer and wait.", _result({}), resume)},
        "/runs": {"post": _operation("runs.start", "Start a run.", run, {"oneOf": starts}, "202")},
        "/runs/{id}": {"parameters": [_RUN_ID], "get": _operation("runs.read", "Read a run.", run)},
        "/runs/{id}/events": {"parameters": [_RUN_ID, *after], "get": follow},
        "/runs/{id}/answers": {
            "parameters": [_RUN_ID],
            "post": _operation("runs.answer", "Answer a run's interrupts.", run, answers, "202"),
        },
        "/runs/{id}/cancel": {
            "parameters": [_RUN_ID],
            "post": _operation("runs.cancel", "End a run for good.", run),
        },
        "/ag-ui/{name}": {"parameters": [_RUN_ID | {"name": "name"}], "post": chat},
    }


def _operation(
    name: str, description: str, reply: Json, body: Json | None = None, status: str = "200"
) -> Json:
    refusals = {code: _json(_named("RunError"), why) for code, why in _REFUSALS.items()}
    responses = {status: reply, **refusals}
    operation: Json = {"operationId": name, "description": description, "responses": responses}
    if body is not None:
        operation["requestBody"] = {"required": True, "content": _json(body)["content"]}
    return operation


def _result(value: Json) -> Json:
    success = _object(success={"const": True}, value={"anyOf": [value, _named("RunPause")]})
    return _json({"oneOf": [success, _named("RunError")]}, "The run has paused or ended.")


def _json(schema: Json, description: str = "Done.") -> Json:
    return {"description": description, "content": {"application/json": {"schema": schema}}}


def _object(optional: Json | None = None, /, **required: Json) -> Json:
    return {"type": "object", "properties": required | (optional or {}), "required": [*required]}


def _named(name: str) -> Json:
    return {"$ref": f"#/components/schemas/{name}"}


def _name(name: str, suffix: str) -> str:
    return re.sub(r"[^A-Za-z0-9._-]", "_", name) + suffix


def _renamed(part: Any, suffix: str) -> Any:
    """References are also found as the values of a discriminator's mapping."""
    if isinstance(part, dict):
        return {key: _renamed(each, suffix) for key, each in part.items()}
    if isinstance(part, list):
        return [_renamed(each, suffix) for each in part]
    if isinstance(part, str) and part.startswith("#/$defs/"):
        return _named(_name(part.removeprefix("#/$defs/"), suffix))["$ref"]
    return part
