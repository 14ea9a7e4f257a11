"""Skills that a model reads when it needs them, and slash commands.

Folders written for other agents work as they are: frontmatter that we do not use is ignored, a
skill's folder may be a link, and the tool reads a skill's other files too. It raises `std::read`.
"""

import re
from collections.abc import Awaitable, Callable, Iterator
from html import escape
from pathlib import Path
from typing import Any, Literal, TypeAlias, TypedDict

from agency_runtime.calls import describe, rename
from agency_runtime.core import interrupt, library
from agency_runtime.models import llm, thread
from agency_runtime.values import (
    AgencyError,
    Failure,
    Result,
    Success,
    to_integer,
    to_json,
    to_text,
)

from ._defaults import listed
from ._disk import contained, locate, on_disk, pinned, read_bytes, real
from ._files import read, write
from ._frontmatter import opens_frontmatter, split_frontmatter, text_fields_of
from ._scopes import PinnedPath
from .fs import mkdir

__all__ = [
    "DocsSection",
    "SkillEntry",
    "SkillGroup",
    "bundled_docs_dir",
    "commands_dir",
    "design_skill",
    "docs_entries",
    "docs_skill",
    "docs_tool_from_entries",
    "expand_slash",
    "scan_skills_subdirs",
    "skills_dir",
    "skills_tool_from_entries",
    "write_skill",
]

MAX_TOOL_NAME_LEN = 64
CONSTANTS = {"MAX_TOOL_NAME_LEN": "MAX_TOOL_NAME_LEN"}
UNAVAILABLE = dict.fromkeys(["agentSkill", "agentPrompt"], "agencyc ships no agents of its own")

Layout: TypeAlias = Literal["flat", "standard"]
DocsSection: TypeAlias = Literal["guide", "cli", "diagnostics", "stdlib"]
SkillsTool: TypeAlias = Callable[..., Awaitable[Any]]

_DOCS = Path(__file__).parent / "_docs"
_SECTION_OF_PAGE = {"cli.md": "cli", "diagnostics.md": "diagnostics", "library.md": "stdlib"}
_SAVING = ["std::skills::save", "std::mkdir", "std::write"]


class SkillEntry(TypedDict):
    name: str
    description: str
    location: str


class SkillGroup(TypedDict):
    dir: str
    entries: list[SkillEntry]


class Draft(TypedDict):
    description: str
    body: str


class DirPayload(TypedDict):
    dir: PinnedPath


class ScanPayload(DirPayload):
    layout: Layout


class SavePayload(DirPayload):
    name: str
    content: str


class ReviewPayload(Draft):
    dir: str
    name: str


EFFECTS = {
    "std::skills::skillsDir": ScanPayload,
    "std::skills::commandsDir": DirPayload,
    "std::skills::save": SavePayload,
    "std::skills::review": ReviewPayload,
}


@library(raises=["std::skills::skillsDir"], gives=["std::read"])
async def skills_dir(dir: str, layout: Layout = "standard", name: str = "") -> Any:
    """Make a tool that lists a directory's skills, and reads any of them.

    @param dir - The directory; one that is missing has no skills
    @param layout - "standard" for folders that each hold a SKILL.md, or "flat" for Markdown files
    @param name - The tool's name; by default one is made from dir
    """
    if layout not in ("flat", "standard"):
        raise AgencyError(f"Unknown layout '{layout}': use flat or standard")
    root = await _ask_to_scan(dir, layout)
    entries = await on_disk(
        "skills", [root, layout], lambda: _scan(pinned(root), layout), reads=True
    )
    return _tool(root, entries, name or _name_for(dir), brief=False)


@library(gives=["std::read"])
async def skills_tool_from_entries(
    dir: str, entries: list[SkillEntry], name: str = "", brief: bool = False
) -> Any:
    """Make the tool for skills that have been scanned already. It reads nothing yet.

    @param dir - The directory that their locations start from
    @param name - The tool's name; by default one is made from dir
    @param brief - Whether to list each skill in one short line
    """
    return _tool(dir, listed(entries), name or _name_for(dir), brief)


@library(raises=["std::skills::skillsDir"], idempotent=True)
async def scan_skills_subdirs(root: str, subdirs: list[str]) -> Result[dict[str, SkillGroup]]:
    """Find the flat skills in each of some subdirectories. One that is missing has none.

    @param root - The directory that holds them
    @param subdirs - Their names
    """
    names = list(listed(subdirs))
    for name in names:
        if name in ("", ".", "..") or re.search(r"[/\\]", name):
            raise AgencyError(f"'{name}' is not the name of a subdirectory: give one path segment")
    top = await _ask_to_scan(root, "flat")

    def scan() -> dict[str, SkillGroup]:
        folders = {name: contained(str(pinned(top)), name)[1] for name in names}
        return {
            name: {"dir": str(at), "entries": _scan(at, "flat")} for name, at in folders.items()
        }

    return Success(await on_disk("skills", [top, names], scan, reads=True))


@library(raises=_SAVING)
async def write_skill(dir: str, name: str, description: str, body: str) -> Result[SkillEntry]:
    """Save a new skill as NAME.md. It does not replace one that exists.

    @param dir - The directory of flat skills
    @param name - Lowercase letters, digits and hyphens
    @param description - One line that says when to use it
    @param body - Its Markdown
    """
    root, location = await _place_for(dir, name), f"{name}.md"
    content = f"---\nname: {to_json(name)}\ndescription: {to_json(description)}\n---\n\n{body}"
    content = content.removesuffix("\n") + "\n"
    data = {"dir": root, "name": name, "content": content}
    await interrupt("Allow saving this skill?", data, effect="std::skills::save")
    if isinstance(made := await mkdir(root), Failure):
        return made
    if isinstance(written := await write(location, content, root, "create-only"), Failure):
        return written
    return Success({"name": name, "description": description, "location": location})


@library(raises=["std::skills::review", *_SAVING])
async def design_skill(
    dir: str,
    name: str,
    description: str,
    body: str,
    max_rounds: float = 3,
    model: str = "",
    provider: str = "",
) -> Result[SkillEntry]:
    """Show the user a draft of a skill, have a model revise it on their feedback, and save it.

    An approval with no value, or with "accept", accepts the draft. Any other text is feedback.

    @param dir - The directory of flat skills
    @param name - Lowercase letters, digits and hyphens
    @param description - One line that says when to use it
    @param body - A first draft of its Markdown
    @param maxRounds - How many drafts to show before giving up
    @param model - The model that revises it; by default the run's
    @param provider - That model's provider
    """
    root, rounds = await _place_for(dir, name), to_integer(max_rounds)
    draft: Draft = {"description": description, "body": body}
    options = {key: value for key, value in (("model", model), ("provider", provider)) if value}
    for number in range(1, rounds + 1):
        data = {"dir": root, "name": name, **draft}
        answer = await interrupt(
            'Answer "accept", or say what to change.', data, effect="std::skills::review"
        )
        if answer is None or answer is True or to_text(answer).strip().lower() in ("", "accept"):
            return await write_skill(root, name, draft["description"], draft["body"])
        if number < rounds:
            prompt = f"Revise this skill.\n\n{to_json(draft)}\n\nThe feedback: {to_text(answer)}"
            async with thread(hidden=True):
                revised = await llm(prompt, options, output=Draft)
            if isinstance(revised, Failure):
                return revised
            draft = revised
    raise AgencyError(f"The skill '{name}' was not accepted in {rounds} rounds, so it is not saved")


@library(raises=["std::skills::commandsDir"], idempotent=True)
async def commands_dir(dir: str) -> list[Any]:
    """Read each Markdown file in a directory as a command: `{ name, description, argHint, body }`.

    @param dir - The directory; one that is missing has no commands
    """
    root = await locate(dir)
    await interrupt(
        "Allow reading these commands?", {"dir": root}, effect="std::skills::commandsDir"
    )

    def scan() -> list[Any]:
        return [
            {
                "name": path.stem,
                "description": fields.get("description", ""),
                "argHint": fields.get("argument-hint", ""),
                "body": body.removesuffix("\n"),
            }
            for path in _markdown_files(pinned(root))
            for fields, body in [_read_page(path)]
        ]

    return await on_disk("commands", root, scan, reads=True)


@library(idempotent=True)
async def expand_slash(msg: str, commands: list[Any]) -> str:
    """Turn `/name arguments` into that command's body. Any other message is given back.

    The arguments take the place of each `$ARGUMENTS`, or else follow the body.
    """
    typed, arguments, *_ = *msg.strip().split(maxsplit=1), "", ""
    for command in listed(commands):
        if typed == f"/{command['name']}":
            body: str = command["body"]
            if "$ARGUMENTS" in body or not arguments:
                return body.replace("$ARGUMENTS", arguments)
            return f"{body}\n\nARGUMENTS: {arguments}"
    return msg


@library(idempotent=True)
async def bundled_docs_dir() -> str:
    """Give the directory of agencyc's own docs, under which a handler can approve reads."""
    return await on_disk("docs", None, lambda: str(real(_DOCS)), reads=True)


@library(idempotent=True)
async def docs_entries(section: DocsSection) -> list[SkillEntry]:
    """List the pages in a section of agencyc's own docs."""
    if section not in ("guide", *_SECTION_OF_PAGE.values()):
        raise AgencyError(f"Unknown section '{section}': use guide, cli, diagnostics or stdlib")

    def scan() -> list[SkillEntry]:
        pages = _markdown_files(real(_DOCS))
        return [_page_entry(p) for p in pages if _SECTION_OF_PAGE.get(p.name, "guide") == section]

    return await on_disk("docs", section, scan, reads=True)


@library(gives=["std::read"])
async def docs_tool_from_entries(
    section: DocsSection, entries: list[SkillEntry], brief: bool = False
) -> Any:
    """Make a tool that reads the pages that `docsEntries` gave.

    @param brief - Whether to list each page in one short line
    """
    return _tool(await bundled_docs_dir(), listed(entries), f"agency_{section}", brief)


@library(gives=["std::read"])
async def docs_skill(section: DocsSection, brief: bool = False) -> Any:
    """Make a tool that lists a section of agencyc's own docs, and reads any of its pages.

    @param brief - Whether to list each page in one short line
    """
    return await docs_tool_from_entries(section, await docs_entries(section), brief)


async def _ask_to_scan(directory: str, layout: Layout) -> str:
    root = await locate(directory)
    data = {"dir": root, "layout": layout}
    await interrupt("Allow reading these skills?", data, effect="std::skills::skillsDir")
    return root


async def _place_for(directory: str, name: str) -> str:
    """Give the real directory for a new skill. Throws if it cannot have that name."""
    if not re.fullmatch(r"[a-z0-9][a-z0-9-]{0,63}", name):
        raise AgencyError(
            f"'{name}' is no name for a skill: use lowercase letters, digits, hyphens"
        )
    return await locate(directory)


def _markdown_files(folder: Path) -> Iterator[Path]:
    """A link is left out if it leads to a file outside, which nobody has approved reading."""
    for path in sorted(folder.iterdir()) if folder.is_dir() else ():
        is_markdown = path.suffix.lower() in (".md", ".markdown") and path.name[0] != "."
        if is_markdown and path.is_file() and _stays_in(folder, path):
            yield path


def _stays_in(folder: Path, path: Path) -> bool:
    return not path.is_symlink() or real(path).is_relative_to(real(folder))


def _read_page(path: Path) -> tuple[dict[str, str], str]:
    """Frontmatter that is never closed leaves no body."""
    text = read_bytes(path).decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
    source, body = split_frontmatter(text)
    if source is None:
        return {}, "" if opens_frontmatter(text) else body
    return text_fields_of(source), body


def _scan(root: Path, layout: Layout) -> list[SkillEntry]:
    if layout == "flat":
        found = [(path.name, path) for path in _markdown_files(root)]
    else:
        paths = (
            folder / "SKILL.md" for folder in (sorted(root.iterdir()) if root.is_dir() else ())
        )
        found = [(p.parent.name, p) for p in paths if p.is_file() and _stays_in(p.parent, p)]
    return [
        {
            "name": fields.get("name") or fields.get("title") or default,
            "description": fields.get("description", ""),
            "location": path.relative_to(root).as_posix(),
        }
        for default, path in found
        for fields, _ in [_read_page(path)]
    ]


def _page_entry(path: Path) -> SkillEntry:
    title, *sections = re.findall(r"(?m)^##? (.+)", _read_page(path)[1]) or [path.stem]
    description = f"{title}: {'; '.join(sections)}".removesuffix(": ")
    return {"name": path.stem, "description": description, "location": path.name}


def _name_for(directory: str) -> str:
    """The end of a path is what tells it from its siblings."""
    return "skills_" + _word(directory)[len("skills_") - MAX_TOOL_NAME_LEN :].lstrip("_")


def _word(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9_]+", "_", text).strip("_")


def _tool(root: str, entries: list[SkillEntry], name: str, brief: bool) -> SkillsTool:
    locations = (entry["location"].partition("/") for entry in entries)
    folders = {folder for folder, _, rest in locations if rest == "SKILL.md"} - {"", ".."}

    @library(raises=["std::read"], idempotent=True)
    async def read_skill(filename: str, offset: float = 0, limit: float = 0) -> Result[Any]:
        folder, _, rest = filename.partition("/")
        if folder in folders and ".." not in rest:  # The folder may be a link.
            return await read(rest, f"{root}/{folder}", offset, limit)
        return await read(filename, root, offset, limit)

    named = rename(read_skill, _word(name)[:MAX_TOOL_NAME_LEN] or "skills")
    return describe(named, _listing(entries, brief))


def _listing(entries: list[SkillEntry], brief: bool) -> str:
    if brief:
        lines = (
            " ".join(f"{each['location']} - {each['description']}".split()) for each in entries
        )
        return "\n".join(["Read one of these files: pass its path as filename.\n", *lines])
    fields: tuple[Literal["name", "description", "location"], ...]
    fields = ("name", "description", "location")
    skills = "\n".join(
        "  <skill>\n"
        + "".join(f"    <{key}>{escape(to_text(entry[key]), False)}</{key}>\n" for key in fields)
        + "  </skill>"
        for entry in entries
    )
    return (
        "Read a skill that fits the task before you start on it: pass its location as filename. "
        "A file that a skill names is found from that skill's folder.\n\n"
        f"<available_skills>\n{skills}\n</available_skills>"
    )
