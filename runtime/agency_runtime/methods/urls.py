"""`URL`, `URLSearchParams`, and the functions that escape text."""

import base64
import re
from urllib.parse import quote, unquote

from agency_runtime.values import URL, AgencyError, URLSearchParams, to_text
from agency_runtime.values.iteration import spread, unpack
from agency_runtime.values.urls import URL_PARTS

from .table import ADDRESS, GLOBAL, NEW, QUERY

ADDRESS.fields(**dict.fromkeys(URL_PARTS, "string"), searchParams="URLSearchParams")
QUERY.fields(size="number")

_TEXT_TO_TEXT = "(text: string): string"
_UNRESERVED = "!'()*"
_RESERVED = "#$&+,/:;=?@"
_RESERVED_ESCAPE = re.compile(
    f"%(?={'|'.join(f'{ord(mark):02X}' for mark in _RESERVED)})", re.IGNORECASE
)
_STRAY_PERCENT = re.compile("%(?![0-9a-fA-F]{2})")


@NEW.row("URL", "(text: string, base?: string | URL): URL")
def new_url(text: str, base: str | URL | None = None) -> URL:
    return URL(to_text(text), None if base is None else to_text(base))


@GLOBAL.row("URL.canParse", "(text: string, base?: string | URL): boolean")
def can_parse_url(text: str, base: str | URL | None = None) -> bool:
    try:
        new_url(text, base)
    except AgencyError:
        return False
    return True


@NEW.row("URLSearchParams", "(query?: any): URLSearchParams")
def new_search_params(query: object = None) -> URLSearchParams:
    if query is None or isinstance(query, str):
        return URLSearchParams(query or "")
    entries = query.items() if isinstance(query, dict) else spread(query)
    params = URLSearchParams()
    params.replace_entries([to_text(part) for part in unpack(entry, 2)] for entry in entries)
    return params


@QUERY.row("getAll", "(name: string): string[]")
def get_all_params(params: URLSearchParams, name: str) -> list[str]:
    return [value for key, value in params if key == to_text(name)]


@QUERY.row("get", "(name: string): string | null")
def get_param(params: URLSearchParams, name: str) -> str | None:
    return next(iter(get_all_params(params, name)), None)


@QUERY.row("has", "(name: string): boolean")
def has_param(params: URLSearchParams, name: str) -> bool:
    return bool(get_all_params(params, name))


@QUERY.row("append", "(name: string, value: any): void")
def append_param(params: URLSearchParams, name: str, value: object) -> None:
    params.replace_entries([*params, [to_text(name), to_text(value)]])


@QUERY.row("delete", "(name: string): void")
def delete_param(params: URLSearchParams, name: str) -> None:
    params.replace_entries(entry for entry in params if entry[0] != to_text(name))


@QUERY.row("set", "(name: string, value: any): void")
def set_param(params: URLSearchParams, name: str, value: object) -> None:
    """Put the value where the name first occurs, and drop its other occurrences."""
    name = to_text(name)
    entries = [entry for entry in params if entry[0] != name]
    entries.insert([*param_names(params), name].index(name), [name, to_text(value)])
    params.replace_entries(entries)


@QUERY.row("keys", "(): string[]")
def param_names(params: URLSearchParams) -> list[str]:
    return [name for name, _ in params]


@QUERY.row("values", "(): string[]")
def param_values(params: URLSearchParams) -> list[str]:
    return [value for _, value in params]


@QUERY.row("entries", "(): string[][]")
def param_entries(params: URLSearchParams) -> list[list[str]]:
    return params.entries()


@GLOBAL.row("encodeURIComponent", "(text: any): string")
def encode_uri_component(text: object) -> str:
    return quote(to_text(text), safe=_UNRESERVED)


@GLOBAL.row("encodeURI", _TEXT_TO_TEXT)
def encode_uri(text: str) -> str:
    return quote(to_text(text), safe=_UNRESERVED + _RESERVED)


@GLOBAL.row("decodeURIComponent", _TEXT_TO_TEXT)
def decode_uri_component(text: str) -> str:
    text = to_text(text)
    if _STRAY_PERCENT.search(text):
        raise AgencyError("URI malformed: a % is not followed by two hexadecimal digits")
    try:
        return unquote(text, errors="strict")
    except UnicodeDecodeError:
        raise AgencyError("URI malformed: its escapes are not UTF-8") from None


@GLOBAL.row("decodeURI", _TEXT_TO_TEXT)
def decode_uri(text: str) -> str:
    """Decode all but the characters that have a meaning in a URL."""
    return decode_uri_component(_RESERVED_ESCAPE.sub("%25", to_text(text)))


@GLOBAL.row("btoa", _TEXT_TO_TEXT)
def btoa(text: str) -> str:
    try:
        return base64.b64encode(to_text(text).encode("latin-1")).decode()
    except UnicodeEncodeError:
        raise AgencyError("btoa takes only characters up to U+00FF") from None


@GLOBAL.row("atob", _TEXT_TO_TEXT)
def atob(text: str) -> str:
    compact = "".join(to_text(text).split())
    try:
        return base64.b64decode(compact + "=" * (-len(compact) % 4), validate=True).decode(
            "latin-1"
        )
    except ValueError:
        raise AgencyError("atob takes only base64 text") from None
