"""litellm's table of prices and capabilities, read without importing litellm."""

import json
import mmap
import re
from collections.abc import Mapping
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

Entry = Mapping[str, Any]

_BEFORE_OBJECT = re.compile(rb"\s*:\s*(?=\{)")
_LONGEST_ROW = 256 * 1024


@lru_cache(maxsize=1024)
def find_entry(provider: str, name: str) -> Entry:
    """What the table says of a provider's model. It is empty if the model is not listed."""
    if name.startswith("ft:"):
        name = ":".join(name.split(":")[:2])
    if entry := lookup(f"{provider}/{name}"):
        return entry
    entry = lookup(name)
    return entry if entry.get("litellm_provider", "").startswith(provider) else {}


@lru_cache(maxsize=1024)
def lookup(key: str) -> Entry:
    """The row under exactly this key, or the one that it is an alias of. Empty if there is none."""
    row = _read_row(key)
    return _read_row(row["alias_of"]) if "alias_of" in row else row


@lru_cache(maxsize=1024)
def has_provider(provider: str) -> bool:
    """Whether the table lists any model of this provider."""
    field = rb'"litellm_provider"\s*:\s*' + re.escape(json.dumps(provider).encode())
    return re.search(field, _table_path().read_bytes()) is not None


def listed_models() -> Mapping[str, Entry]:
    """The whole table. Parsing it takes long enough to keep off an event loop."""
    table: Mapping[str, Entry] = json.loads(_table_path().read_bytes())
    return table


@lru_cache(maxsize=1024)
def similar_name(name: str) -> str | None:
    """The listed name that `name` is most likely a misspelling of."""
    from difflib import get_close_matches

    names = [key for key in listed_models() if key != name]
    return next(iter(get_close_matches(name, names, n=1, cutoff=0.85)), None)


def _read_row(key: str) -> Entry:
    # Parsing all 5 MB takes 70 ms and 20 MB, whereas finding one row's key takes 2 ms.
    quoted = json.dumps(key).encode()
    with (
        _table_path().open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as table,
    ):
        start = len(table)
        while (start := table.rfind(quoted, 0, start)) >= 0:
            if opening := _BEFORE_OBJECT.match(table, start + len(quoted)):
                text = table[opening.end() : opening.end() + _LONGEST_ROW].decode(errors="ignore")
                row: Entry = json.JSONDecoder().raw_decode(text)[0]
                # Anything else is an object within a row.
                if "litellm_provider" in row or "alias_of" in row:
                    return row
    return {}


@cache
def _table_path() -> Path:
    spec = find_spec("litellm")
    assert spec and spec.origin, "litellm is a dependency"
    return Path(spec.origin).with_name("model_prices_and_context_window_backup.json")
