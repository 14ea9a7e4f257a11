"""Reading attachments, and turning them into the parts of a message.

A path or URL that the program's author did not write is read only once that has been approved.
"""

import base64
import binascii
import os
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urljoin, urlsplit

import anyio.to_thread

from agency_runtime.core import current_run, effect, interrupt, replays_version_1
from agency_runtime.providers import ModelInfo
from agency_runtime.providers.capabilities import file_kind
from agency_runtime.values import AgencyError, to_plain
from agency_runtime.values.origins import Written, source_text

from .keys import hide_keys_in_base64

UNNAMED_FILE = "attachment"
"""Providers require a name for every file."""

_MAX_BYTES = 20 * 1024 * 1024
_DOWNLOAD_SECONDS = 60
_MAX_REDIRECTS = 10
_REDIRECTS = (301, 302, 303, 307, 308)

_SOURCE_FIELDS = ("path", "url", "base64")
_IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_AUDIO_FORMATS = {
    "audio/wav": "wav",
    "audio/x-wav": "wav",
    "audio/wave": "wav",
    "audio/vnd.wave": "wav",
    "audio/mpeg": "mp3",
    "audio/mp3": "mp3",
    "audio/aac": "aac",
    "audio/flac": "flac",
    "audio/ogg": "ogg",
}


class UnusableAttachment(AgencyError):
    """An attachment cannot be sent."""

    def __init__(self, attachment: dict[str, Any], reason: str) -> None:
        source = attachment["source"]
        name = source.get("path") or source.get("url") or attachment.get("filename")
        which = f'"{name}"' if name else "given as base64"
        super().__init__(f"Cannot send the {attachment['type']} attachment {which}: {reason}.")
        self.reason = reason


class _Approved(str):
    """A real path, or one URL without its redirects, that may be read."""

    __slots__ = ()


def is_attachment(value: object) -> bool:
    """Whether a value has the shape that `image`, `file` and `audio` give."""
    if not isinstance(value, dict) or value.get("type") not in ("image", "file", "audio"):
        return False
    source = value.get("source")
    return (
        isinstance(source, dict)
        and source.get("kind") in _SOURCE_FIELDS
        and isinstance(source_text(source.get(source["kind"])), str)
    )


def copy_attachment(attachment: Any) -> dict[str, Any]:
    """A copy as JSON's values, which still knows where its source came from."""
    copy: dict[str, Any] = to_plain(attachment)
    kind = copy["source"]["kind"]
    copy["source"][kind] = source_text(attachment["source"][kind])
    return copy


async def approved(attachment: Any) -> Any:
    """The attachment, once reading it has been asked about as `read` or `fetch` would.

    Anything else, and what needs no approval, is given back as it is.
    """
    # A child's parent asks, when it reads the attachment.
    if not is_attachment(attachment) or replays_version_1() or current_run().setup.parent:
        return attachment
    copy = copy_attachment(attachment)
    source = copy["source"]
    kind, place = source["kind"], source[source["kind"]]
    if kind == "base64" or isinstance(place, Written | _Approved):
        return attachment
    try:
        if kind == "path":
            source["mimeType"] = source.get("mimeType") or type_by_name(place)
            source["path"] = await _approve_path(place)
        else:
            source["url"] = await _approve_url(place, "Allow downloading this for the model?")
    except ValueError as error:
        raise UnusableAttachment(attachment, str(error)) from None
    return copy


async def _approve_path(path: str) -> _Approved:
    def locate() -> str:
        return os.path.realpath(Path(path).expanduser())

    real = Path(
        await effect("locate", path, lambda: anyio.to_thread.run_sync(locate), repeatable=True)
    )
    data = {"dir": str(real.parent), "filename": real.name, "offset": 0, "limit": 0}
    await interrupt("Allow sending this file to the model?", data, effect="std::read")
    return _Approved(real)


async def _approve_url(text: str, question: str) -> _Approved:
    # aiohttp's own parser, so that the host that is approved is the one that is asked.
    from yarl import URL

    url = URL(text)
    if url.scheme not in ("http", "https") or not url.host:
        raise ValueError("it is not an http or https URL")
    data = {"baseUrl": str(url.with_user(None).with_fragment(None)), "path": "", "method": "GET"}
    await interrupt(question, data, effect="std::http::fetch")
    return _Approved(url)


async def read_attachment(
    attachment: dict[str, Any], model: ModelInfo, *, from_tool: bool = False
) -> dict[str, Any]:
    """The attachment as a part of a message. Raises `UnusableAttachment`."""
    kind = attachment["type"]
    if not {"image": model.vision, "audio": model.audio, "file": True}[kind]:
        raise UnusableAttachment(attachment, f"the current model has no {kind} input")
    if (parent := current_run().setup.parent) is not None:
        part: dict[str, Any] = await parent.attach(attachment, model)
        return part
    source = (await approved(attachment))["source"]
    try:
        if source["kind"] == "base64":
            data, found_type = _checked_base64(source["base64"]), None
        else:
            data, found_type = await _contents(source["kind"], source[source["kind"]])
        data = hide_keys_in_base64(data) if from_tool else data
        return _part(attachment, data, source.get("mimeType") or found_type, model)
    except (AgencyError, ValueError) as error:
        raise UnusableAttachment(attachment, str(error)) from None


async def _contents(kind: str, place: str) -> list[Any]:
    for _ in range(_MAX_REDIRECTS + 1):
        load = partial(_load, kind, place)
        loaded: list[Any] | str = await effect(
            "attachment", [kind, place], load, repeatable=True, on_timer="repeat", frozen=True
        )
        if isinstance(loaded, list):
            return loaded
        place = await _approve_url(loaded, "Allow following this redirect?")
    raise AgencyError(f"it was redirected more than {_MAX_REDIRECTS} times")


def _part(
    attachment: dict[str, Any], data: str, mime_type: str | None, model: ModelInfo
) -> dict[str, Any]:
    if not mime_type:
        raise AgencyError("its type is not known, so it needs a mimeType")
    if attachment["type"] == "audio":
        if mime_type not in _AUDIO_FORMATS:
            raise AgencyError(f"{mime_type} is not a supported audio type")
        audio = {"data": data, "format": _AUDIO_FORMATS[mime_type]}
        return {"type": "input_audio", "input_audio": audio}
    uri = f"data:{mime_type};base64,{data}"
    if attachment["type"] == "image":
        if mime_type not in _IMAGE_TYPES:
            raise AgencyError(f"{mime_type} is not a supported image type (PNG, JPEG, GIF, WebP)")
        return {"type": "image_url", "image_url": {"url": uri}}
    kind = file_kind(mime_type)
    if kind == "pdf" and not model.pdf:
        raise AgencyError("the current model has no PDF input")
    if kind == "binary" and not model.binary:
        raise AgencyError(f"the current model cannot read {mime_type} files")
    filename = attachment.get("filename") or UNNAMED_FILE
    return {"type": "file", "file": {"filename": filename, "file_data": uri}}


def _checked_base64(text: str) -> str:
    text = "".join(text.split())
    try:
        _check_size(len(base64.b64decode(text, validate=True)))
    except (binascii.Error, ValueError):
        raise AgencyError("its data is not valid base64") from None
    return text


def _check_size(size: int) -> None:
    if size > _MAX_BYTES:
        raise AgencyError("it is too large (over 20 MB)")


async def _load(kind: str, place: str) -> list[Any] | str:
    """The base64 data and the MIME type that the source suggests, or a redirect to ask about."""
    if kind == "path":
        content = await anyio.to_thread.run_sync(_read_path, place)
        mime_type = type_by_name(place)
    elif isinstance(reply := await _download(place), str):
        return reply
    else:
        content, served_as = reply
        is_vague = served_as.endswith("octet-stream")
        mime_type = type_by_name(urlsplit(place).path) if is_vague else served_as
    return [base64.b64encode(content).decode(), mime_type]


def _read_path(path: str) -> bytes:
    if isinstance(path, _Approved) and os.path.realpath(path) != path:
        raise AgencyError("it leads somewhere else than it did when it was approved")
    return read_attachment_file(Path(path))


def type_by_name(name: str) -> str | None:
    """The MIME type that a file's extension stands for."""
    import mimetypes

    suffix = Path(name).suffix.lower()
    # Python's own table lacks WebP before 3.13.
    return "image/webp" if suffix == ".webp" else mimetypes.guess_type(f"file{suffix}")[0]


def read_attachment_file(path: Path) -> bytes:
    """Throws, saying only why, if the file is missing or too large to send."""
    path = path.expanduser()
    try:
        if not path.is_file():
            raise AgencyError("file not found")
        _check_size(path.stat().st_size)
        return path.read_bytes()
    except OSError as error:
        raise AgencyError(error.strerror) from None


async def _download(url: str) -> tuple[bytes, str] | str:
    import aiohttp

    timeout = aiohttp.ClientTimeout(total=_DOWNLOAD_SECONDS)
    try:
        async with (
            aiohttp.ClientSession(timeout=timeout) as session,
            session.get(url, allow_redirects=not isinstance(url, _Approved)) as response,
        ):
            if response.status in _REDIRECTS and "Location" in response.headers:
                return urljoin(url, response.headers["Location"])
            if not response.ok:
                raise AgencyError(f"the server answered with status {response.status}")
            content = bytearray()
            async for chunk in response.content.iter_any():
                content += chunk
                _check_size(len(content))
            return bytes(content), response.content_type
    except TimeoutError:
        raise AgencyError(f"the download took over {_DOWNLOAD_SECONDS} seconds") from None
    except aiohttp.ClientError as error:
        raise AgencyError(f"the download failed ({error})") from None
