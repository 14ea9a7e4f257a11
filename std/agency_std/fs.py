"""Editing files, and making, copying, moving and removing files and directories.

An interrupt names the real place, with `..` and symbolic links resolved. `allowedPaths`, unless it
is empty, lists the only directories that a function may touch.
"""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any, NotRequired, TypedDict

from agency_runtime.core import OMITTED, begin_destructive, current_run, interrupt, library
from agency_runtime.values import AgencyError, Result, Success, deep_copy, field, truthy

from ._defaults import listed
from ._disk import from_agent_cwd, locate, locate_file, on_disk, pinned, read_exact_text
from ._patches import FilePatch, read_patch
from ._scopes import PinnedPath

__all__ = ["Edit", "apply_patch", "copy", "edit", "mkdir", "move", "remove"]


class Edit(TypedDict):
    """One replacement. Without `replaceAll`, `oldText` must occur exactly once."""

    oldText: str
    newText: str
    replaceAll: NotRequired[bool | None]


class EditPayload(TypedDict):
    dir: PinnedPath
    filename: str
    edits: list[Edit]
    before: str
    after: str


class PatchPayload(TypedDict):
    patch: str
    files: list[str]


class MkdirPayload(TypedDict):
    dir: PinnedPath


class TransferPayload(TypedDict):
    src: PinnedPath
    dest: PinnedPath
    overwrites: bool


class RemovePayload(TypedDict):
    target: PinnedPath


EFFECTS = {
    "std::edit": EditPayload,
    "std::applyPatch": PatchPayload,
    "std::mkdir": MkdirPayload,
    "std::copy": TransferPayload,
    "std::move": TransferPayload,
    "std::remove": RemovePayload,
}


@library(raises=["std::edit"])
async def edit(
    filename: str, edits: list[Edit], dir: str = ".", use_agent_cwd: bool = False
) -> Result[Any]:
    """Replace pieces of text in a file. If any replacement fails, the file is left as it was.

    @param filename - The file, relative to dir, which it may not leave
    @param edits - Replacements, made in order. Each oldText must occur exactly once, unless
        replaceAll is true; keep it as short as that allows
    @param dir - The directory that holds the file
    @param useAgentCwd - Whether a relative dir starts from the agent's working directory
    """
    place = await locate_file(filename, dir, use_agent_cwd, "write")
    before = after = ""
    replacements, problem = 0, None
    try:
        before = after = await on_disk(
            "read", place, lambda: read_exact_text(pinned(*place.values())), reads=True
        )
        after, replacements = _replace_all(before, edits)
    except AgencyError as error:
        # Told before the approval, it would give away what the file holds.
        problem = error

    def work() -> dict[str, Any]:
        path = pinned(*place.values())
        if read_exact_text(path) != before:
            raise AgencyError(f"{path} has changed since the edit was proposed")
        path.write_bytes(after.encode())
        return {"path": filename, "edits": len(edits), "replacements": replacements}

    data = {**place, "edits": deep_copy(edits), "before": before, "after": after}
    await interrupt("Allow this edit?", data, effect="std::edit")
    if problem:
        raise problem
    begin_destructive()
    return Success(await on_disk("edit", data, work))


@library(raises=["std::applyPatch"])
async def apply_patch(patch: str, allowed_paths: list[str] = OMITTED["[]"]) -> Result[Any]:
    """Apply a unified diff, which may create and delete files. If a hunk fails, nothing changes.

    @param patch - The diff, with paths relative to the current directory
    @param allowedPaths - The only directories whose files it may touch
    """
    patches = read_patch(patch)
    files = [await _locate(each.path, allowed_paths, follow=not each.deletes) for each in patches]

    def work() -> dict[str, Any]:
        _patch_files(zip(map(pinned, files), patches, strict=True))
        return {"applied": len(patches), "files": [each.path for each in patches]}

    data = {"patch": patch, "files": [*files]}
    return await _change("applyPatch", "Allow this patch?", data, work)


@library(raises=["std::mkdir"], idempotent=True)
async def mkdir(
    dir: str, allowed_paths: list[str] = OMITTED["[]"], use_agent_cwd: bool = False
) -> Result[Any]:
    """Make a directory and any missing parents. It may exist already.

    @param allowedPaths - The only directories under which it may be
    @param useAgentCwd - Whether a relative dir starts from the agent's working directory
    """
    path = await _locate(dir, allowed_paths, use_agent_cwd)
    await interrupt("Allow making this directory?", {"dir": path}, effect="std::mkdir")

    def work() -> None:
        pinned(path).mkdir(parents=True, exist_ok=True)

    return Success(await on_disk("mkdir", path, work))


@library(raises=["std::copy"])
async def copy(
    src: str, dest: str, allowed_paths: list[str] = OMITTED["[]"], use_agent_cwd: bool = False
) -> Result[Any]:
    """Copy a file, or a directory with all that it holds. Links inside it stay links.

    @param dest - The path that the copy will have
    @param allowedPaths - The only directories under which src and dest may be
    @param useAgentCwd - Whether relative paths start from the agent's working directory
    """
    source = await _locate(src, allowed_paths, use_agent_cwd)
    target = await _locate(dest, allowed_paths, use_agent_cwd)

    def work() -> None:
        origin, destination = pinned(source), pinned(target)
        if destination.is_relative_to(origin):
            raise AgencyError(f"Cannot copy {origin} into itself")
        origin.stat()
        destination.parent.mkdir(parents=True, exist_ok=True)
        _copy(origin, destination)

    return await _transfer("copy", source, target, work)


@library(raises=["std::move"])
async def move(
    src: str, dest: str, allowed_paths: list[str] = OMITTED["[]"], use_agent_cwd: bool = False
) -> Result[Any]:
    """Move or rename a file or a directory. A link is moved, not what it leads to.

    @param dest - The path that it will have
    @param allowedPaths - The only directories under which src and dest may be
    @param useAgentCwd - Whether relative paths start from the agent's working directory
    """
    source = await _locate(src, allowed_paths, use_agent_cwd, follow=False)
    target = await _locate(dest, allowed_paths, use_agent_cwd)

    def work() -> None:
        origin, destination = pinned(source, follow_last=False), pinned(target)
        if destination.is_dir():
            raise AgencyError(f"{destination} is a directory: dest must include the new name")
        shutil.move(origin, destination)

    return await _transfer("move", source, target, work)


@library(raises=["std::remove"])
async def remove(
    target: str, allowed_paths: list[str] = OMITTED["[]"], use_agent_cwd: bool = False
) -> Result[Any]:
    """Remove a file, a link, or a directory with all that it holds. It need not exist.

    @param allowedPaths - The only directories under which it may be
    @param useAgentCwd - Whether a relative target starts from the agent's working directory
    """
    place = await _locate(target, allowed_paths, use_agent_cwd, follow=False)

    def work() -> None:
        path = pinned(place, follow_last=False)
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)

    return await _change("remove", "Allow removing this?", {"target": place}, work)


async def _locate(
    path: str, allowed_paths: list[str], use_agent_cwd: bool = False, *, follow: bool = True
) -> str:
    # An empty path would name the current directory.
    if not path:
        raise AgencyError("The path is empty")
    roots = listed(allowed_paths)
    return await locate(from_agent_cwd(path, use_agent_cwd), roots, follow_last=follow)


async def _change(
    name: str, question: str, data: dict[str, Any], work: Callable[[], Any]
) -> Result[Any]:
    await interrupt(question, data, effect=f"std::{name}")
    begin_destructive()
    return Success(await on_disk(name, data, work))


async def _transfer(name: str, source: str, target: str, work: Callable[[], None]) -> Result[Any]:
    places = {"src": source, "dest": target}
    data: dict[str, Any] = {**places}
    # What version 1 asked about said nothing of overwriting, and allowed it.
    if not current_run().replays_version_1:
        data["overwrites"] = await on_disk(
            "overwrites", places, lambda: _overwrites(Path(source), Path(target)), reads=True
        )

    def work_as_approved() -> None:
        if data.get("overwrites") is False and _overwrites(Path(source), Path(target)):
            raise AgencyError(f"The {name} would now overwrite {target}, which was not approved")
        work()

    warning = f" It overwrites what is at {target}." if data.get("overwrites") else ""
    return await _change(name, f"Allow this {name}?{warning}", data, work_as_approved)


def _overwrites(source: Path, target: Path) -> bool:
    if source.is_dir() and not source.is_symlink() and target.is_dir():
        return any(_overwrites(child, target / child.name) for child in source.iterdir())
    return target.is_symlink() or target.exists()


def _replace_all(text: str, edits: list[Edit]) -> tuple[str, int]:
    total = 0
    for number, each in enumerate(edits, 1):
        text, count = _replace(text, each, f"Edit {number}")
        total += count
    return text, total


def _replace(text: str, replacement: Edit, label: str) -> tuple[str, int]:
    old, new = field(replacement, "oldText"), field(replacement, "newText")
    if not (old and isinstance(old, str) and isinstance(new, str)):
        raise AgencyError(f"{label} needs an oldText that is not empty, and a newText")
    count = text.count(old)
    if count == 0:
        raise AgencyError(f"{label}: oldText was not found")
    if count > 1 and not truthy(field(replacement, "replaceAll")):
        raise AgencyError(f"{label}: oldText occurs {count} times. Lengthen it or set replaceAll.")
    return text.replace(old, new), count


def _patch_files(patches: "zip[tuple[Path, FilePatch]]") -> None:
    texts: dict[Path, str | None] = {}
    for path, patch in patches:
        if patch.creates and path.exists():
            raise AgencyError(f"The patch creates {patch.path}, which exists")
        if path not in texts:
            texts[path] = "" if patch.creates else read_exact_text(path)
        text = patch.apply(texts[path] or "")
        if patch.deletes and text:
            raise AgencyError(f"The patch deletes {patch.path}, but does not match all of it")
        texts[path] = None if patch.deletes else text
    for path, patched in texts.items():
        if patched is None:
            path.unlink()
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(patched.encode())


def _copy(source: Path, target: Path) -> None:
    # `shutil.copytree` would write through a link that is already in the destination.
    if target.is_symlink():
        raise AgencyError(f"Cannot copy over the symbolic link {target}")
    if source.is_dir() and not source.is_symlink():
        target.mkdir(exist_ok=True)
        for child in source.iterdir():
            _copy(child, target / child.name)
    else:
        shutil.copyfile(source, target, follow_symlinks=False)
        if not source.is_symlink():
            shutil.copymode(source, target)
