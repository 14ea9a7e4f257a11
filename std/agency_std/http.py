"""HTTP requests.

Each redirect, up to 10, raises the effect again for its own address, and a request's headers never
go on to another site. A reply may hold 10 MB and take 5 minutes. A status outside 200 to 299 gives
a failure whose `data` has `status`, `url` and `body`.
"""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import (
    TYPE_CHECKING,
    Any,
    Literal,
    NotRequired,
    Protocol,
    TypeAlias,
    TypedDict,
    get_args,
)
from urllib.parse import unquote

from agency_runtime.core import OMITTED, current_run, effect, failure, interrupt, library
from agency_runtime.values import (
    AgencyError,
    Failure,
    Result,
    Success,
    parse_json,
    to_json,
    to_text,
)

from ._defaults import listed, mapped
from ._exchanges import FetchMocks as FetchMocks
from ._exchanges import HttpReply, HttpRequest, exchange
from ._scopes import Pinned

if TYPE_CHECKING:
    from yarl import URL

__all__ = ["HttpMethod", "fetch", "fetch_json", "fetch_markdown"]

HttpMethod: TypeAlias = Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"]

MAX_REDIRECTS = 10
_REDIRECTS = (301, 302, 303, 307, 308)
_MAX_ERROR_BODY = 2000

_PARAMETERS = """

@param baseUrl - The URL, or the start of it
@param path - The rest of the URL
@param headers - The request's headers
@param allowedDomains - The only hosts that may be asked; empty for any
@param body - What to send: a string as it is, anything else as JSON"""


class FetchPayload(TypedDict):
    method: Pinned
    baseUrl: Pinned
    path: str
    body: NotRequired[str | None]


EFFECTS = {f"std::http::{name}": FetchPayload for name in ("fetch", "fetchJSON", "fetchMarkdown")}


class _Fetch(Protocol):
    async def __call__(
        self,
        base_url: str,
        path: str = ...,
        headers: dict[str, Any] = ...,
        allowed_domains: list[str] = ...,
        method: HttpMethod = ...,
        body: dict[str, Any] | str | None = ...,
    ) -> Result[Any]: ...


def _fetcher(name: str, summary: str, read: Callable[[HttpReply], Awaitable[Any]]) -> _Fetch:
    async def fetch(
        base_url: str,
        path: str = "",
        headers: dict[str, Any] = OMITTED["{}"],
        allowed_domains: list[str] = OMITTED["[]"],
        method: HttpMethod = "GET",
        body: dict[str, Any] | str | None = None,
    ) -> Result[Any]:
        try:
            request = _request(_join(base_url, path), mapped(headers), method, body)
            reply = await _follow(name, request, base_url, path, listed(allowed_domains))
            outcome = reply if isinstance(reply, Failure) else Success(await read(reply))
        except AgencyError as error:
            outcome = failure(str(error))
        # Failures get printed and stored, and the headers may hold credentials.
        return replace(outcome, args=None) if isinstance(outcome, Failure) else outcome

    fetch.__doc__ = summary + _PARAMETERS
    return library(name=name, raises=[f"std::http::{name}"])(fetch)


async def _as_text(reply: HttpReply) -> str:
    return reply["body"]


async def _as_json(reply: HttpReply) -> Any:
    return parse_json(reply["body"])


async def _as_markdown(reply: HttpReply) -> str:
    if "html" not in reply["contentType"].lower():
        return reply["body"]

    def convert() -> str:
        from markdownify import markdownify

        return markdownify(reply["body"], heading_style="ATX").strip()

    return await effect("markdown", None, lambda: asyncio.to_thread(convert), repeatable=True)


fetch = _fetcher("fetch", "Request a URL, and give the reply as text.", _as_text)
fetch_json = _fetcher("fetchJSON", "Request a URL, and read the reply as JSON.", _as_json)
fetch_markdown = _fetcher(
    "fetchMarkdown", "Request a URL, and give a page as Markdown, or else the text.", _as_markdown
)


def _join(base: str, path: str) -> str:
    """A path always starts after the host, so it cannot choose another."""
    if not path or path[0] in "?#":
        return base + path
    return f"{base.removesuffix('/')}/{path.removeprefix('/')}"


def _request(url: str, headers: dict[str, Any], method: str, body: object) -> HttpRequest:
    method = method.upper()
    if method not in get_args(HttpMethod):
        raise AgencyError(
            f"Unknown method '{method}': use one of {', '.join(get_args(HttpMethod))}"
        )
    if body is not None and method in ("GET", "HEAD"):
        raise AgencyError(f"A {method} request cannot have a body")
    texts = {name: to_text(value) for name, value in headers.items() if value is not None}
    if body is None or isinstance(body, str):
        return HttpRequest(method, url, texts, body)
    if "content-type" not in map(str.lower, texts):
        texts["Content-Type"] = "application/json"
    return HttpRequest(method, url, texts, to_json(body))


async def _follow(
    name: str, request: HttpRequest, base: str, path: str, domains: list[str]
) -> HttpReply | Failure:
    for redirects in range(MAX_REDIRECTS + 1):
        url = _checked(request.url, domains)
        if redirects or not _says_where_it_leads(base, path):
            base, path = _address(url, base)
        question = "Allow following this redirect?" if redirects else "Allow this request?"
        data = {"baseUrl": base, "path": path, "method": request.method}
        if request.body is not None and not current_run().replays_version_1:
            data["body"] = request.body
        await interrupt(question, data, effect=f"std::http::{name}")
        reply = await exchange(request)
        if reply["status"] in _REDIRECTS and reply["location"]:
            request = _redirected(request, url, reply["status"], reply["location"])
        elif 200 <= reply["status"] < 300:
            return reply
        else:
            return _refusal(reply, url)
    raise AgencyError(f"The request was redirected more than {MAX_REDIRECTS} times")


def _parse(text: str) -> "URL":
    # aiohttp's own parser, so that the host that is approved is the one that is asked.
    from yarl import URL

    try:
        return URL(text)
    except ValueError as error:
        raise AgencyError(f"Invalid URL '{text}': {error}") from None


def _checked(text: str, domains: list[str]) -> "URL":
    url = _parse(text)
    if url.scheme not in ("http", "https") or not url.host:
        raise AgencyError(f"'{text}' is not an http or https URL")
    if domains and not {url.host, url.raw_host} & {domain.lower() for domain in domains}:
        raise AgencyError(f"The host {url.host} is not in allowedDomains: {', '.join(domains)}")
    return url


def _says_where_it_leads(base: str, path: str) -> bool:
    """Tell whether a URL is free of user names, `..` and other spellings that could mislead."""
    url = _parse(base)
    segments = unquote(_join(base, path).partition("?")[0]).split("/")
    is_canonical = base.removesuffix("/") == str(url.with_user(None)).removesuffix("/")
    return is_canonical and "." not in segments and ".." not in segments


def _address(url: "URL", base: str) -> tuple[str, str]:
    """Split a URL as an interrupt reports it: at `base` if it is beneath that, else at its path."""
    origin = str(url.origin())
    whole, start = origin + url.raw_path_qs, base.removesuffix("/")
    if start.startswith(origin) and whole.startswith(start + "/"):
        return base, whole.removeprefix(start)
    return origin, url.raw_path_qs


def _redirected(request: HttpRequest, url: "URL", status: int, location: str) -> HttpRequest:
    target = url.join(_parse(location))
    request = replace(request, url=str(target))
    if (status == 303 and request.method != "HEAD") or (status < 303 and request.method == "POST"):
        request = replace(request, method="GET", body=None)
    if (target.scheme, target.host, target.port) != (url.scheme, url.host, url.port):
        kept = {name: v for name, v in request.headers.items() if name.lower() == "content-type"}
        request = replace(request, headers=kept)
    return request


def _refusal(reply: HttpReply, url: "URL") -> Failure:
    # A query or a user name may hold a key.
    place = f"{url.origin()}{url.raw_path}"
    body = reply["body"][:_MAX_ERROR_BODY]
    message = f"HTTP {reply['status']} from {place}: {body}".removesuffix(": ")
    return failure(message, {"status": reply["status"], "url": place, "body": body})
