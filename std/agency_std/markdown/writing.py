"""Nodes as HTML, and as text for a terminal. A program or a model may have made any of them."""

import re
from collections.abc import Callable, Iterator, Sequence
from html import escape
from itertools import groupby, zip_longest
from textwrap import indent
from typing import Any

from agency_runtime.values import to_integer, to_text

from .reading import Node, read_inline

_HTML_STYLES = {
    "inline-bold": "<strong>{}</strong>",
    "inline-italic": "<em>{}</em>",
    "inline-bold-italic": "<strong><em>{}</em></strong>",
    "inline-strike": "<del>{}</del>",
    "inline-code": "<code>{}</code>",
    "inline-text": "{}",
    "inline-soft-break": "\n",
    "inline-hard-break": "<br>",
    "paragraph": "<p>{}</p>",
    "block-quote": "<blockquote>{}</blockquote>",
    "horizontal-rule": "<hr>",
}
_TERMINAL_STYLES = {
    "inline-bold": "\x1b[1m{}\x1b[22m",
    "inline-italic": "\x1b[3m{}\x1b[23m",
    "inline-bold-italic": "\x1b[1;3m{}\x1b[22;23m",
    "inline-strike": "\x1b[9m{}\x1b[29m",
    "inline-code": "\x1b[33m{}\x1b[39m",
    "inline-soft-break": "\n",
    "inline-hard-break": "\n",
    "heading": "\x1b[1;36m{}\x1b[0m",
    "horizontal-rule": "─" * 40,
    "frontmatter": "",
}
_SCHEME = re.compile(r"([^/?#]*):")
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
# All but the colors, which `highlight` adds.
_CONTROLS_IN_CODE = re.compile(rf"(?!\x1b\[[0-9;]*m){_CONTROLS.pattern}")
_ESCAPES = re.compile(r"\x1b\[[0-9;]*m|\x1b\]8;;[^\x07]*\x07")


def for_web(nodes: Sequence[Any]) -> str:
    return "\n".join(_runs(nodes, _html))


def for_terminal(nodes: Sequence[Any], gap: str = "\n\n") -> str:
    return gap.join(_runs(nodes, _styled))


def _runs(nodes: Sequence[Any], write: Callable[[Node], str]) -> Iterator[str]:
    """The text of each block, and of each run of inline nodes."""
    known = (_as_node(node) for node in nodes if isinstance(node, str | dict))
    for is_inline, run in groupby(
        known, lambda node: str(node.get("type")).startswith(("inline", "image"))
    ):
        texts = map(write, run)
        yield from filter(None, ["".join(texts)] if is_inline else texts)


def _as_node(node: str | Node) -> Node:
    return {"type": "inline-text", "content": node} if isinstance(node, str) else node


def _field(node: Node, name: str) -> str:
    return "" if node.get(name) is None else to_text(node[name])


def _as_written(node: Node) -> str | None:
    """The nodes that have no form of their own."""
    label = _field(node, "id")
    match node.get("type"):
        case "inline-ref-link":
            return f"[{_field(node, 'text')}][{label}]"
        case "inline-ref-image":
            return f"![{_field(node, 'alt')}][{label}]"
        case "inline-footnote-ref":
            return f"[^{label}]"
        case "footnote-definition":
            return f"[^{label}]: {_field(node, 'content')}"
    return None


def _html(node: Node) -> str:
    kind, content = node.get("type"), node.get("content")
    inner = for_web(content) if isinstance(content, list) else escape(_field(node, "content"))
    if (written := _as_written(node)) is not None:
        return f"<p>{escape(written)}</p>" if kind == "footnote-definition" else escape(written)
    match kind:
        case "heading":
            level = min(max(to_integer(node.get("level")), 1), 6)
            return f"<h{level}>{inner}</h{level}>"
        case "code-block":
            language = "".join(f"language-{word}" for word in _field(node, "language").split()[:1])
            return f"<pre><code{_attribute('class', language)}>{inner}</code></pre>"
        case "inline-link":
            return f"<a{target}>{inner}</a>" if (target := _target("href", node)) else inner
        case "image":
            alt = escape(_field(node, "alt"))
            return f'<img{target} alt="{alt}">' if (target := _target("src", node)) else alt
        case "list":
            tag, start = "ol" if node.get("ordered") else "ul", _start(node)
            first = _attribute("start", str(start) if tag == "ol" and start != 1 else "")
            return f"<{tag}{first}>{''.join(map(_html_item, node['items']))}</{tag}>"
        case "table":
            head = _html_row("th", node["headers"], node)
            body = "".join(_html_row("td", row, node) for row in node["rows"])
            return f"<table><thead>{head}</thead><tbody>{body}</tbody></table>"
    return _HTML_STYLES.get(str(kind), "").format(inner)


def _start(node: Node) -> int:
    return 1 if node.get("start") is None else to_integer(node["start"])


def _attribute(name: str, value: str) -> str:
    return f' {name}="{escape(value)}"' if value else ""


def _safe_url(node: Node) -> str:
    url = re.sub(r"[\x00-\x1f\x7f-\x9f]", "", _field(node, "url")).strip()
    scheme = _SCHEME.match(url)
    return url if not scheme or scheme[1].lower() in ("http", "https", "mailto", "tel") else ""


def _target(name: str, node: Node) -> str:
    url = _safe_url(node)
    return url and _attribute(name, url) + _attribute("title", _field(node, "title"))


def _html_item(item: Node) -> str:
    blocks = item["content"]
    paragraphs = [block for block in blocks if _as_node(block).get("type") == "paragraph"]
    if paragraphs and paragraphs == blocks[:1]:
        blocks = [*blocks[0]["content"], *blocks[1:]]
    box = ""
    if item.get("checked") is not None:
        box = f'<input type="checkbox"{" checked" if item["checked"] else ""} disabled> '
    return f"<li>{box}{for_web(blocks)}</li>"


def _cells(row: Sequence[Any], table: Node) -> Iterator[tuple[list[Node], str | None]]:
    for cell, side in zip_longest(row, (table.get("alignments") or [])[: len(row)]):
        yield read_inline(to_text(cell)), side if side in ("left", "right", "center") else None


def _html_row(tag: str, row: Sequence[Any], table: Node) -> str:
    cells = []
    for nodes, side in _cells(row, table):
        style = _attribute("style", f"text-align: {side}" if side else "")
        cells.append(f"<{tag}{style}>{for_web(nodes)}</{tag}>")
    return f"<tr>{''.join(cells)}</tr>"


def _styled(node: Node) -> str:
    kind, content = node.get("type"), node.get("content")
    if (written := _as_written(node)) is not None:
        return _CONTROLS.sub("", written)
    match kind:
        case "code-block":
            return _CONTROLS_IN_CODE.sub("", _field(node, "content"))
        case "list":
            return "\n".join(_styled_items(node))
        case "table":
            return "\n".join(_styled_rows(node))
    if isinstance(content, list):
        inner = for_terminal(content)
    else:
        inner = _CONTROLS.sub("", _field(node, "alt" if kind == "image" else "content"))
    if kind in ("inline-link", "image") and (url := _safe_url(node)):
        return f"\x1b]8;;{url}\x07\x1b[4m{inner or url}\x1b[24m\x1b]8;;\x07"
    if kind == "block-quote":
        return indent(inner, "│ ", lambda _: True)
    return _TERMINAL_STYLES.get(str(kind), "{}").format(inner)


def _styled_items(node: Node) -> Iterator[str]:
    for number, item in enumerate(node["items"], _start(node)):
        marker = f"{number}. " if node.get("ordered") else "• "
        box = {True: "[x] ", False: "[ ] "}.get(item.get("checked"), "")
        yield (
            marker
            + box
            + for_terminal(item["content"], "\n").replace("\n", "\n" + " " * len(marker))
        )


def _styled_rows(table: Node) -> Iterator[str]:
    from rich.cells import cell_len

    def width(text: str) -> int:
        return cell_len(_ESCAPES.sub("", text))

    rows = [
        [(for_terminal(nodes), side) for nodes, side in _cells(row, table)]
        for row in (table["headers"], *table["rows"])
    ]
    columns = zip_longest(*rows, fillvalue=("", None))
    widths = [max(width(text) for text, _ in column) for column in columns]
    for position, row in enumerate(rows):
        cells = []
        for (text, side), room in zip(row, widths, strict=False):
            gap = room - width(text)
            before = gap if side == "right" else gap // 2 if side == "center" else 0
            cells.append(" " * before + text + " " * (gap - before))
        yield " │ ".join(cells).rstrip()
        if not position:
            yield "─┼─".join("─" * room for room in widths)
