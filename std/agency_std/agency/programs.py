"""Compiled programs. As a value, one is its sources, so a pause or a journal can hold it."""

from collections import OrderedDict
from collections.abc import Mapping
from hashlib import blake2b
from typing import Any, TypedDict

from agency_runtime.children import ChildProgram, ask_compiler
from agency_runtime.core import effect
from agency_runtime.values import AgencyError, to_json

_MOST_KEPT_BYTES = 16 << 20

_code = OrderedDict[str, str]()
"""That of the latest programs, by id."""


class CompiledProgram(TypedDict):
    """What `compile` gives, for `run`."""

    moduleId: str


async def compiled(
    entry: str, sources: Mapping[str, str], directory: str, *, identity: object
) -> Any:
    """Check a program, as an effect that `identity` stands for. Throws its diagnostics."""
    return await effect(
        "compile",
        identity,
        lambda: _compile(entry, sources, directory),
        repeatable=True,
        on_timer="repeat",
    )


def runnable(program: Any) -> ChildProgram:
    """It may have come from anywhere, so only its sources are believed."""
    match program:
        case {"entry": str(entry), "sources": dict(sources)}:
            key = _id_of(entry, sources)
        case _:
            raise AgencyError("run needs the value that compile gave. For source, use runCode.")

    async def code() -> str:
        return _code.get(key) or (await _build(entry, sources, ""))[1]

    return ChildProgram(key, code)


async def _compile(entry: str, sources: Mapping[str, str], directory: str) -> dict[str, Any]:
    if directory or (key := _id_of(entry, sources)) not in _code:
        sources, _ = await _build(entry, sources, directory)
        key = _id_of(entry, sources)
    return {"moduleId": key, "entry": entry, "sources": sources}


async def _build(entry: str, given: Mapping[str, str], directory: str) -> tuple[Any, str]:
    built = await ask_compiler("compile", entry=entry, sources=given, directory=directory)
    _code[_id_of(entry, built["sources"])] = built["code"]
    while len(_code) > 256 or sum(map(len, list(_code.values()))) > _MOST_KEPT_BYTES:
        _code.popitem(last=False)
    return built["sources"], built["code"]


def _id_of(entry: str, sources: Mapping[str, str]) -> str:
    text = to_json([entry, [list(each) for each in sorted(sources.items())]])
    return blake2b(text.encode(errors="replace"), digest_size=12).hexdigest()
