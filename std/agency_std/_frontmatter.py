"""The YAML at the top of a Markdown file."""

import math
import re
from functools import cache
from typing import Any

_OPENING = re.compile(r"\ufeff?---[ \t]*\r?\n")
_CLOSING = re.compile(r"^---[ \t]*(\r?\n|\Z)", re.MULTILINE)
_FIELD = re.compile(r"^([\w-]+):(.*(?:\n(?![\w-]+:).*)*)", re.MULTILINE)
_DEEPEST = 100


def opens_frontmatter(text: str) -> bool:
    return _OPENING.match(text) is not None


def split_frontmatter(text: str) -> tuple[str | None, str]:
    """Give the YAML, if there is any and it is closed, and the rest."""
    opening = _OPENING.match(text)
    if opening and (closing := _CLOSING.search(text, opening.end())):
        return text[opening.end() : closing.start()], text[closing.end() :]
    return None, text.removeprefix("\ufeff")


def fields_of(source: str) -> dict[str, Any]:
    """Other agents accept `description: Use when: ...`, so a field that is not YAML is its text."""
    if isinstance(whole := _load(source), dict):
        return whole
    fields: dict[str, Any] = {}
    for found in _FIELD.finditer(source):
        alone = _load(found[0])
        fields |= alone if isinstance(alone, dict) else {found[1]: " ".join(found[2].split())}
    return fields


def text_fields_of(source: str) -> dict[str, str]:
    """The same, with each value that is not a string as it was written, such as `[name]`."""
    written = {name: " ".join(text.split()) for name, text in _FIELD.findall(source)}
    return {
        name: value.strip() if isinstance(value, str) else written.get(name, "")
        for name, value in fields_of(source).items()
    }


def _load(source: str) -> Any:
    import yaml

    try:
        depth = 0
        for event in yaml.parse(source, _loader()):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            # Aliases can make a few lines stand for gigabytes.
            if depth > _DEEPEST or isinstance(event, yaml.AliasEvent):
                return None
        return _plain(yaml.compose(source, _loader()))
    except yaml.YAMLError:
        return None


@cache
def _loader() -> Any:
    import yaml

    return getattr(yaml, "CBaseLoader", yaml.BaseLoader)


def _plain(node: Any) -> Any:
    """JSON's values only: a date, `no` and `1:30` stay text."""
    if node is None:
        return None
    if node.id == "mapping":
        return {str(key.value): _plain(value) for key, value in node.value}
    if node.id == "sequence":
        return [_plain(item) for item in node.value]
    text: str = node.value
    if node.style:
        return text
    if re.fullmatch(r"-?(0|[1-9][0-9]{0,14})", text):
        return int(text)
    if re.fullmatch(r"-?[0-9]+\.[0-9]+", text) and math.isfinite(float(text)):
        return float(text)
    return {"true": True, "false": False, "null": None, "~": None, "": None}.get(text.lower(), text)
