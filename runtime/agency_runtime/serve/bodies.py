"""Reading the bodies of requests, and writing replies."""

from collections.abc import AsyncIterator
from typing import Annotated, Any, Literal, NotRequired, TypeVar
from urllib.parse import quote

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError, with_config
from pydantic_core import from_json
from sse_starlette import EventSourceResponse
from starlette.requests import Request
from starlette.responses import Response
from typing_extensions import TypedDict

from agency_runtime.values import to_json

from .service import RequestError

T = TypeVar("T")

Id = Annotated[str, Field(min_length=1, max_length=200)]


@with_config(ConfigDict(extra="forbid"))
class Answer(TypedDict):
    type: Literal["approve", "reject"]
    value: NotRequired[Annotated[Any, Field(description="The interrupt's value, or the reason.")]]


class Asked(TypedDict):
    """An interrupt as the server gave it. Only these fields are read."""

    id: str
    runId: str


class Resume(TypedDict):
    interrupts: Annotated[list[Asked], Field(min_length=1)]
    responses: list[Answer]


@with_config(ConfigDict(extra="forbid"))
class Answers(TypedDict):
    answers: Annotated[dict[str, Answer], Field(min_length=1, description="By interrupt id.")]


@with_config(ConfigDict(extra="forbid"))
class NewRun(TypedDict):
    node: str
    args: NotRequired[dict[str, Any]]
    conversationId: NotRequired[Id | None]
    runId: NotRequired[Annotated[Id, Field(pattern=r"^\w[\w.:@-]*$")] | None]
    tags: NotRequired[dict[Id, Id] | None]


ARGUMENTS = TypeAdapter(dict[str, Any])
RESUME, ANSWERS, NEW_RUN = TypeAdapter(Resume), TypeAdapter(Answers), TypeAdapter(NewRun)


async def read_body(request: Request, shape: TypeAdapter[T]) -> T:
    """An empty body counts as `{}`."""
    text = (await request.body()).removeprefix(b"\xef\xbb\xbf").strip() or b"{}"
    try:
        data = from_json(text, allow_inf_nan=False)
    except ValueError as error:
        raise RequestError(400, f"The body is not valid JSON: {error}.") from None
    if not isinstance(data, dict):
        raise RequestError(400, "The body must be a JSON object.")
    try:
        return shape.validate_python(data)
    except ValidationError as error:
        first = error.errors()[0]
        raise RequestError(422, f"{'.'.join(map(str, first['loc']))}: {first['msg']}.") from None


def json_response(data: object, status: int = 200) -> Response:
    return Response(to_json(data), status, media_type="application/json")


def problem_response(problem: RequestError) -> Response:
    body = {"success": False, "error": str(problem), **problem.details}
    response = json_response(body, problem.status)
    if problem.status == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    return response


def run_header(run_id: str) -> dict[str, str]:
    """A header is ASCII, so the id is written as it would be in a URL."""
    return {"X-Run-Id": quote(run_id, safe=":@")}


def event_response(events: AsyncIterator[bytes], run_id: str, grace: float) -> Response:
    """When the server stops, the stream gets `grace` seconds to end."""
    headers = run_header(run_id)
    return EventSourceResponse(events, headers=headers, sep="\n", shutdown_grace_period=grace)
