"""Reading Markdown into nodes, changing them, and writing them for a terminal or a web page.

It is CommonMark, with tables, strikethrough, task lists, footnotes and YAML frontmatter.
"""

from collections.abc import Awaitable, Callable
from typing import Any

from agency_runtime.calls import adapt
from agency_runtime.core import library
from agency_runtime.values import AgencyError, Result, Success, deep_copy
from agency_std._defaults import listed
from agency_std._disk import on_disk
from agency_std._frontmatter import fields_of, split_frontmatter

from .nodes import (
    Alignment,
    BlockQuote,
    CodeBlock,
    FootnoteDef,
    Frontmatter,
    Heading,
    HorizontalRule,
    HTMLBlock,
    Image,
    InlineBold,
    InlineBoldItalic,
    InlineCode,
    InlineFootnoteRef,
    InlineHardBreak,
    InlineHTML,
    InlineItalic,
    InlineLink,
    InlineRefImage,
    InlineRefLink,
    InlineSoftBreak,
    InlineStrike,
    InlineText,
    LinkDef,
    List,
    ListItem,
    Paragraph,
    ParseResult,
    Table,
)
from .reading import read_document
from .writing import for_terminal, for_web

__all__ = [
    "Alignment",
    "BlockQuote",
    "CodeBlock",
    "FootnoteDef",
    "Frontmatter",
    "HTMLBlock",
    "Heading",
    "HorizontalRule",
    "Image",
    "InlineBold",
    "InlineBoldItalic",
    "InlineCode",
    "InlineFootnoteRef",
    "InlineHTML",
    "InlineHardBreak",
    "InlineItalic",
    "InlineLink",
    "InlineRefImage",
    "InlineRefLink",
    "InlineSoftBreak",
    "InlineStrike",
    "InlineText",
    "LinkDef",
    "List",
    "ListItem",
    "Paragraph",
    "ParseResult",
    "Table",
    "frontmatter",
    "parse",
    "render_for_cli",
    "render_for_html",
    "walk",
]


@library(idempotent=True)
async def parse(input: str) -> ParseResult:
    """Read Markdown into blocks, each with a `type`. It fails only if it is nested too deeply."""
    # As an effect, so that other runs go on meanwhile, and a newer parser changes no replay.
    return await on_disk("markdown", input, lambda: read_document(input), reads=True)


@library(idempotent=True)
async def frontmatter(input: str) -> Result[Any]:
    """Give the fields of the YAML at the top of some Markdown, or a failure if there is none."""
    source, _ = split_frontmatter(input)
    if source is None:
        raise AgencyError("The document has no frontmatter")
    return Success(fields_of(source))


@library
async def walk(blocks: list[Any], block: Callable[[Any], Awaitable[Any]]) -> list[Any]:
    """Give a copy of some nodes, each replaced by what `block` makes of it, from the top down.

    @param block - Called with each node, and then with the children of what it gives
    """

    async def visit(node: Any) -> Any:
        given = await adapt(block, 1)(node)
        return await descend(node if given is None else given)

    async def descend(node: Any) -> Any:
        if not isinstance(node, dict):
            return node
        changed = dict(node)
        if isinstance(node.get("content"), list):
            changed["content"] = [await visit(child) for child in node["content"]]
        if isinstance(node.get("items"), list):
            changed["items"] = [await descend(item) for item in node["items"]]
        return changed

    return [await visit(node) for node in deep_copy(listed(blocks))]


@library(idempotent=True)
async def render_for_cli(blocks: list[Any]) -> str:
    """Write nodes with a terminal's styles and links. A code block is written as it is."""
    return for_terminal(listed(blocks))


@library(idempotent=True)
async def render_for_html(blocks: list[Any]) -> str:
    """Write nodes as HTML that is safe to show, whoever wrote them.

    Text is escaped. Raw HTML and frontmatter are left out, and so is any address that is not
    relative, http, https, mailto or tel.
    """
    return for_web(listed(blocks))
