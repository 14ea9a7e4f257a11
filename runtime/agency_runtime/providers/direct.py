"""Posts an attempt's body with aiohttp, and decodes server-sent events."""

import asyncio
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from itertools import takewhile
from typing import Any

import aiohttp
from yarl import URL

from . import failures
from .attempt import HttpAttempt, StreamReader
from .chunks import Arrivals
from .encoding import decode, encode
from .errors import ProviderError
from .pool import current_pool
from .routes import Route

_ANTHROPIC_VERSION = "2023-06-01"
_DRAIN_SECONDS = 0.05
_KNOWN_PATH = re.compile(r"/(chat/completions|responses|messages)$")

_BYTE_ORDER_MARK = b"\xef\xbb\xbf"


async def complete(attempt: HttpAttempt) -> Any:
    """The reply, as the server wrote it."""
    route, response = attempt.route, await _post(attempt)
    try:
        completion = _parse(await _read(response, route), route)
    finally:
        response.release()
    if cost := response.headers.get("x-litellm-response-cost"):
        with suppress(LookupError, TypeError, ValueError):
            completion["usage"]["cost"] = float(cost)
    return completion


async def stream(attempt: HttpAttempt, reader: StreamReader) -> Arrivals:
    """The reply's events, as the server wrote them, until `reader` has had the last."""
    route, response = attempt.route, await _post(attempt)
    try:
        if response.content_type in ("application/json", "text/html"):
            yield [_parse(await _read(response, route), route)]
            return
        decoder = EventDecoder()
        while received := await response.content.readany():
            if response.content.total_bytes > failures.MAX_REPLY_BYTES:
                raise failures.too_large(route)
            events = decoder.feed(received)
            chunks = list(takewhile(lambda event: not event.startswith(b"[DONE]"), events))
            yield (_parse(chunk, route) for chunk in chunks if chunk)
            if len(chunks) < len(events) or reader.is_over:
                await _drain(response)
                return
    except aiohttp.ClientError:
        raise failures.cut_short(route) from None
    finally:
        response.release()


async def _drain(response: aiohttp.ClientResponse) -> None:
    """Waits a moment for the body's end, without which the connection cannot be used again."""
    if response.content.is_eof():
        return
    with suppress(TimeoutError, aiohttp.ClientError):
        async with asyncio.timeout(_DRAIN_SECONDS):
            await response.content.wait_eof()


async def _post(attempt: HttpAttempt) -> aiohttp.ClientResponse:
    route, body, metadata = attempt.route, attempt.body, attempt.request.metadata
    headers = {"content-type": "application/json"}
    if route.protocol == "messages":
        headers["anthropic-version"] = _ANTHROPIC_VERSION
        if route.api_key:
            headers["x-api-key"] = route.api_key
    elif route.api_key:
        headers["authorization"] = f"Bearer {route.api_key}"
    headers |= route.headers
    if route.provider == "openrouter":
        body = {**body, "usage": {"include": True}}
    data = encode(_with_metadata(body, metadata) if metadata else body)
    pool = await current_pool()
    try:
        url = _url(route.base_url, attempt.wire.path)
        response = await pool.session.post(
            url, data=data, headers=headers, proxy=pool.proxy_for(url), allow_redirects=False
        )
    except ValueError as error:
        detail = failures.excerpt(str(error), route)
        raise ProviderError("badRequest", f"Cannot send to {route.place}: {detail}") from None
    except aiohttp.ClientError as error:
        raise failures.connection_failed(error, route) from None
    if response.status < 300:
        return response
    try:
        text = (await _read(response, route)).decode(errors="replace")
    finally:
        response.release()
    raise failures.from_response(response.status, text, response.headers, route)


def _with_metadata(body: Mapping[str, Any], metadata: Mapping[str, Any]) -> dict[str, Any]:
    """An object that both have, such as `reasoning`, gains the fields that the body lacks."""
    shared = {
        field: {**given, **body[field]}
        for field, given in metadata.items()
        if isinstance(given, Mapping) and isinstance(body.get(field), Mapping)
    }
    return {**metadata, **body, **shared}


@lru_cache(maxsize=256)
def _url(base_url: str, path: str) -> URL:
    """A base URL may already end with the path, or for Anthropic with its version."""
    base = URL(base_url)
    start = _KNOWN_PATH.sub("", base.path.rstrip("/"))
    if path.startswith("/v1/"):
        start = start.removesuffix("/v1")
    return base.with_path(start + path, keep_query=True)


async def _read(response: aiohttp.ClientResponse, route: Route) -> bytes:
    content = bytearray()
    try:
        while received := await response.content.readany():
            content += received
            if len(content) > failures.MAX_REPLY_BYTES:
                raise failures.too_large(route)
    except aiohttp.ClientError as error:
        raise failures.connection_failed(error, route) from None
    return bytes(content)


def _parse(content: bytes, route: Route) -> Any:
    try:
        return decode(content)
    except (ValueError, RecursionError):
        text = content.decode(errors="replace")
        raise failures.bad_reply("something other than JSON", text, route) from None


class EventDecoder:
    """Takes a stream's bytes, cut anywhere, and gives the data of each complete event.

    It works on bytes, where only CR and LF end a line. In text, U+2028 and others would too.
    """

    def __init__(self) -> None:
        self._unfinished: list[bytes] = []
        self._data: list[bytes] = []
        self._after_cr = False

    def feed(self, received: bytes) -> list[bytes]:
        if not received:
            return []
        rest_of_crlf = self._after_cr and received.startswith(b"\n")
        self._after_cr = received.endswith(b"\r")
        received = received[rest_of_crlf:]
        if b"\r" in received:
            received = received.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        *lines, rest = received.split(b"\n")
        if lines:
            lines[0] = b"".join((*self._unfinished, lines[0])).removeprefix(_BYTE_ORDER_MARK)
            self._unfinished.clear()
        self._unfinished.append(rest)
        events, data = [], self._data
        for line in lines:
            if not line:
                if data:
                    events.append(b"\n".join(data))
                    data.clear()
            elif line.startswith(b"data:"):
                data.append(line[5:].removeprefix(b" "))
            elif line == b"data":
                data.append(b"")
        return events
