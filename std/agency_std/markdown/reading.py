"""From markdown-it's tokens to our nodes."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

from agency_runtime.values import AgencyError
from agency_std._frontmatter import fields_of, split_frontmatter

from .nodes import ParseResult

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import StateBlock
    from markdown_it.rules_inline import StateInline
    from markdown_it.token import Token

Node = dict[str, Any]

_DEEPEST = 100
_FOOTNOTE = re.compile(r"\[\^([^\s\[\]]{1,999})\]")
_UNRESOLVED = re.compile(r"(!?)\[([^\[\]\n]{1,999})\]\[([^\^\[\]\n][^\[\]\n]{0,998})\]")
_TASK = re.compile(r"\[([ xX])\](?:[ \t]+|$)")
_STYLES = {"strong_open": "inline-bold", "em_open": "inline-italic", "s_open": "inline-strike"}
_BREAKS = {"softbreak": "inline-soft-break", "hardbreak": "inline-hard-break"}
_LEAVES = {"text": "inline-text", "code_inline": "inline-code", "html_inline": "inline-html"}


def read_document(text: str) -> ParseResult:
    source, body = split_frontmatter(text)
    # Between two rules, prose is not frontmatter.
    data = None if source is None else fields_of(source)
    has_data = source is not None and (bool(data) or not source.strip())
    try:
        blocks = _nodes(iter(_parser().parse(body if has_data else text.removeprefix("\ufeff"))))
    except AgencyError as error:
        return {"success": False, "blocks": [], "error": str(error), "rest": text}
    head = [{"type": "frontmatter", "data": data}] if has_data else []
    return {"success": True, "blocks": head + blocks, "error": "", "rest": ""}


def read_inline(text: str) -> list[Node]:
    return _nodes(iter(_parser().parseInline(text)))


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark", {"maxNesting": _DEEPEST + 2})
    parser.enable(["table", "strikethrough"])
    # Addresses stay as they were written. The writers judge them.
    vars(parser).update(validateLink=lambda _: True, normalizeLink=lambda url: url)
    interrupts: Any = {"alt": ["paragraph", "reference"]}
    parser.block.ruler.before("reference", "footnote", _footnote_definition, interrupts)
    parser.inline.ruler.after("image", "unresolved", _reference)
    parser.parse("*a*\n\n> b")  # It sorts its rules on first use, which two threads must not share.
    return parser


def _footnote_definition(state: "StateBlock", line: int, end: int, silent: bool) -> bool:
    found = _FOOTNOTE.match(state.src, state.bMarks[line] + state.tShift[line], state.eMarks[line])
    if not found or not state.src.startswith(":", found.end()):
        return False
    if not silent:
        last = line + 1
        while last < end and not state.isEmpty(last) and state.sCount[last] > state.sCount[line]:
            last += 1
        content = " ".join(state.src[found.end() + 1 : state.eMarks[last - 1]].split())
        state.env.setdefault("footnotes", {}).setdefault(found[1], content)
        node = {"type": "footnote-definition", "id": found[1], "content": content}
        state.push("node", "", 0).meta, state.line = node, last
    return True


def _reference(state: "StateInline", silent: bool) -> bool:
    """A footnote's mark, or a reference that no definition has made a link."""
    if silent:  # Within a link's text, markdown-it would take it for another link.
        return False
    if found := _FOOTNOTE.match(state.src, state.pos, state.posMax):
        node = {"type": "inline-footnote-ref", "id": found[1]}
        if found[1] in (footnotes := state.env.get("footnotes", {})):
            node["content"] = footnotes[found[1]]
    elif found := _UNRESOLVED.match(state.src, state.pos, state.posMax):
        kind, field = ("image", "alt") if found[1] else ("link", "text")
        node = {"type": f"inline-ref-{kind}", field: found[2], "id": found[3]}
    else:
        return False
    state.push("node", "", 0).meta, state.pos = node, found.end()
    return True


def _nodes(tokens: Iterator["Token"], depth: int = 0) -> list[Node]:
    """Those up to the token that closes the one that is open."""
    if depth > _DEEPEST:  # Past its own limit, markdown-it would drop the text without a word.
        raise AgencyError(f"The Markdown is nested more than {_DEEPEST} deep")
    nodes: list[Node] = []
    for token in tokens:
        if token.nesting < 0:
            break
        if token.type == "inline":
            nodes += _nodes(iter(token.children or ()), depth)
        elif token.type == "table_open":
            nodes.append(_table(tokens))
        elif token.nesting:
            nodes.append(_container(token, _nodes(tokens, depth + 1)))
        elif token.type != "text" or token.content:
            nodes.append(_leaf(token))
    return nodes


def _leaf(token: "Token") -> Node:
    match token.type:
        case "node":
            return token.meta
        case "fence" | "code_block":
            code, language = token.content.removesuffix("\n"), token.info.strip() or None
            return {"type": "code-block", "content": code, "language": language}
        case "html_block":
            return {"type": "html-block", "content": token.content.removesuffix("\n")}
        case "hr":
            return {"type": "horizontal-rule"}
        case "image":
            return {
                "type": "image",
                "url": token.attrs["src"],
                "alt": token.content,
                **_title(token),
            }
        case kind if kind in _BREAKS:
            return {"type": _BREAKS[kind]}
        case kind:
            return {"type": _LEAVES[kind], "content": token.content}


def _container(token: "Token", content: list[Node]) -> Node:
    match token.type:
        case "paragraph_open":
            return {"type": "paragraph", "content": content}
        case "heading_open":
            return {"type": "heading", "level": int(token.tag[1]), "content": content}
        case "blockquote_open":
            return {"type": "block-quote", "content": _without_paragraphs(content)}
        case "bullet_list_open" | "ordered_list_open":
            start = token.attrs.get("start", 1)
            return {"type": "list", "ordered": token.tag == "ol", "start": start, "items": content}
        case "list_item_open":
            return _item(content)
        case "link_open":
            url = token.attrs["href"]
            return {"type": "inline-link", "content": content, "url": url, **_title(token)}
        case "em_open" if [each["type"] for each in content] == ["inline-bold"]:
            return {"type": "inline-bold-italic", "content": content[0]["content"]}
        case kind:
            return {"type": _STYLES[kind], "content": content}


def _title(token: "Token") -> Node:
    return {"title": token.attrs["title"]} if "title" in token.attrs else {}


def _item(blocks: list[Node]) -> Node:
    line = blocks[0]["content"] if blocks and blocks[0]["type"] == "paragraph" else []
    if line and line[0]["type"] == "inline-text" and (task := _TASK.match(line[0]["content"])):
        rest = line[0]["content"][task.end() :]
        line[:1] = [{"type": "inline-text", "content": rest}] if rest else []
        return {"content": blocks, "checked": task[1] != " "}
    return {"content": blocks}


def _without_paragraphs(blocks: Sequence[Node]) -> list[Node]:
    content: list[Node] = []
    for position, block in enumerate(blocks):
        if block["type"] != "paragraph":
            content.append(block)
            continue
        if position and blocks[position - 1]["type"] == "paragraph":
            content += [{"type": "inline-soft-break"}, {"type": "inline-soft-break"}]
        content += block["content"]
    return content


def _table(tokens: Iterator["Token"]) -> Node:
    rows: list[list[str]] = []
    alignments = []
    while (token := next(tokens)).type != "table_close":
        if token.type == "tr_open":
            rows.append([])
        elif token.type == "th_open":
            alignments.append(str(token.attrs.get("style", "")).partition(":")[2] or None)
        elif token.type == "inline":
            rows[-1].append(token.content)
    return {"type": "table", "headers": rows[0], "alignments": alignments, "rows": rows[1:]}
