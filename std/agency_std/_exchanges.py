"""One HTTP request and its reply, over the network or from a test's mocks."""

import asyncio
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict

from agency_runtime.core import current_run, effect
from agency_runtime.values import AgencyError, Regex, equal, parse_json, to_json

MAX_BODY_BYTES = 10 * 1024 * 1024
TIMEOUT_SECONDS = 300


@dataclass(frozen=True)
class HttpRequest:
    method: str
    url: str
    headers: Mapping[str, str]
    body: str | None


class HttpReply(TypedDict):
    status: int
    location: str | None
    contentType: str
    body: str


async def exchange(request: HttpRequest, *, reads: bool = False) -> HttpReply:
    """Send a request as an effect. A redirect is given back, not followed.

    One that only `reads` may be sent twice, whatever its method.
    """
    mocks = current_run().setup.service(FetchMocks)
    is_safe = reads or request.method in ("GET", "HEAD")
    # Headers hold credentials, which may have changed by the time that a run resumes.
    return await effect(
        "http",
        [request.method, request.url, request.body],
        lambda: asyncio.to_thread(mocks.answer, request) if mocks else _send(request),
        repeatable=is_safe,
        on_timer="repeat" if is_safe else "fail",
    )


async def _send(request: HttpRequest) -> HttpReply:
    aiohttp = await asyncio.to_thread(__import__, "aiohttp")
    try:
        async with aiohttp.request(
            request.method,
            request.url,
            headers=request.headers,
            data=request.body,
            allow_redirects=False,
            timeout=aiohttp.ClientTimeout(total=TIMEOUT_SECONDS),
        ) as response:
            body = bytearray()
            async for chunk in response.content.iter_any():
                body += chunk
                if len(body) > MAX_BODY_BYTES:
                    raise AgencyError(f"The reply is over the limit of {MAX_BODY_BYTES >> 20} MB")
    except TimeoutError:
        raise AgencyError(f"No complete reply came within {TIMEOUT_SECONDS} seconds") from None
    except aiohttp.ClientError as error:
        raise AgencyError(f"The request failed: {error}") from None
    text = body.decode(response.charset or "utf-8", errors="replace")
    return _reply(response.status, response.headers, text)


def _reply(status: int, headers: Mapping[str, str], body: str) -> HttpReply:
    by_name = {name.lower(): value for name, value in headers.items()}
    return {
        "status": status,
        "location": by_name.get("location"),
        "contentType": by_name.get("content-type", ""),
        "body": body,
    }


@dataclass(frozen=True)
class FetchMocks:
    """A service that answers a run's requests in place of the network, from a test's `fetchMocks`.

    The first mock that matches answers. `directory` is where a `returnFile` is.
    """

    mocks: Sequence[Mapping[str, Any]]
    directory: Path = Path()

    def answer(self, request: HttpRequest) -> HttpReply:
        """Give the reply to a request. Throws if no mock matches it."""
        mock = next((mock for mock in self.mocks if _matches(mock, request)), None)
        if mock is None:
            raise AgencyError(f"No fetchMock matched {request.method} {request.url}")
        if "returnFile" in mock:
            body = (self.directory / mock["returnFile"]).read_text(encoding="utf-8")
        else:
            body = mock.get("return", "")
        text = body if isinstance(body, str) else to_json(body)
        return _reply(mock.get("status", 200), mock.get("headers", {}), text)


def _matches(mock: Mapping[str, Any], request: HttpRequest) -> bool:
    body = request.body or ""
    return (
        mock.get("method", request.method).upper() == request.method
        and _url_matches(mock.get("url", "*"), request.url)
        and Regex(mock.get("urlPattern", "")).occurs_in(request.url)
        and Regex(mock.get("bodyPattern", "")).occurs_in(body)
        and _body_matches(mock.get("body", body), body)
    )


def _url_matches(pattern: str, url: str) -> bool:
    return re.fullmatch(".*".join(map(re.escape, pattern.split("*"))), url) is not None


def _body_matches(wanted: object, body: str) -> bool:
    if isinstance(wanted, str):
        return wanted == body
    try:
        return _is_subset(wanted, parse_json(body))
    except AgencyError:
        return False


def _is_subset(part: object, whole: object) -> bool:
    if isinstance(part, dict) and isinstance(whole, dict):
        return all(key in whole and _is_subset(part[key], whole[key]) for key in part)
    if isinstance(part, list) and isinstance(whole, list):
        return len(part) == len(whole) and all(map(_is_subset, part, whole))
    return equal(part, whole)
