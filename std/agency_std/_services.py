"""Asking a web service that answers in JSON."""

import os
from collections.abc import Callable, Mapping
from html import unescape
from re import sub
from typing import Any, TypeVar
from urllib.parse import quote, urlencode, urljoin, urlsplit

from agency_runtime.values import AgencyError, parse_json, to_integer, to_json

from ._exchanges import HttpRequest, exchange

T = TypeVar("T")

# Wikimedia refuses a client that does not name itself.
_HEADERS = {"Accept": "application/json", "User-Agent": "agencyc (an Agency program; aiohttp)"}
_MOST_REDIRECTS = 5
_LONGEST_ERROR = 500


def address(variable: str, default: str, path: str, **query: object) -> str:
    """Only the process's environment can move a service, since its key goes with it."""
    given = urlencode({name: value for name, value in query.items() if value}, quote_via=quote)
    base = (os.environ.get(variable) or default).removesuffix("/")
    return f"{base}{path}?{given}".removesuffix("?")


async def ask_service(
    service: str,
    url: str,
    read: Callable[[Any], T],
    *,
    headers: Mapping[str, str] | None = None,
    body: object = None,
) -> T:
    """Give what `read` makes of the reply. Only a redirect within the site is followed."""
    sent = {**_HEADERS, **(headers or {})}
    method, text = ("GET", None) if body is None else ("POST", to_json(body))
    if text:
        sent["Content-Type"] = "application/json"
    for _ in range(_MOST_REDIRECTS + 1):
        reply = await exchange(HttpRequest(method, url, sent, text), reads=True)
        target = urljoin(url, reply["location"] or "")
        if reply["status"] // 100 != 3 or urlsplit(target)[:2] != urlsplit(url)[:2]:
            break
        url = target
    if reply["status"] // 100 != 2:
        reason = reply["body"][:_LONGEST_ERROR]
        raise AgencyError(f"{service} answered with HTTP {reply['status']}: {reason}".rstrip(": "))
    try:
        return read(parse_json(reply["body"]))
    except (LookupError, TypeError, AttributeError):
        raise AgencyError(f"{service} gave a reply of an unexpected shape") from None


def count_of(value: float, name: str, most: int) -> int:
    if not 1 <= (count := to_integer(value)) <= most:
        raise AgencyError(f"{name} must be from 1 to {most}, not {value}")
    return count


def plain(html: str | None) -> str:
    """A snippet without the tags that mark its matches."""
    return unescape(sub(r"<[^<>]*>", "", html or ""))
