"""Git, as functions that are safe to give a model.

Each builds its own command, and raises its own effect. A name or path is never read as an option,
a pattern or a file outside the repository. `cwd` starts from the agent's working directory, and
`allowedPaths` from `cwd`. Bind limits first, as in `gitAdd.partial(allowedPaths: ["src"])`.

Only `gitCommit` runs the repository's hooks. Output over 10 MB is a failure. A patch withholds the
lines of `.env*` and other files that hold keys, unless `path` names one.
"""

import re
from typing import TypedDict

from agency_runtime.core import OMITTED, begin_destructive, library
from agency_runtime.values import AgencyError, to_integer, to_text
from agency_std._defaults import listed
from agency_std._disk import on_disk, pinned
from agency_std._scopes import PinnedPath
from agency_std.capabilities import EFFECT_SETS as _ALL_SETS

from . import output
from .commands import ask, attempt, change, confined, name, read, repository, revisions
from .output import (
    BlameLine,
    ChangeCode,
    FileDiff,
    FileStatus,
    GitBranch,
    GitCommit,
    GitDiff,
    GitLog,
    GitRemote,
    GitStash,
    GitStatus,
)

__all__ = [
    "BlameLine",
    "ChangeCode",
    "FileDiff",
    "FileStatus",
    "GitBranch",
    "GitCommit",
    "GitDiff",
    "GitLog",
    "GitRemote",
    "GitStash",
    "GitStatus",
    "git_add",
    "git_blame",
    "git_branch_create",
    "git_branch_delete",
    "git_branch_list",
    "git_checkout",
    "git_commit",
    "git_diff",
    "git_is_repo",
    "git_log",
    "git_remote_list",
    "git_restore",
    "git_show",
    "git_stash_list",
    "git_stash_pop",
    "git_stash_push",
    "git_status",
    "git_switch",
]


class RepositoryPayload(TypedDict):
    cwd: PinnedPath


class ShowPayload(RepositoryPayload):
    ref: str


class BlamePayload(RepositoryPayload):
    path: str


class LogPayload(ShowPayload, BlamePayload):
    pass


class DiffPayload(LogPayload):
    ref2: str
    staged: bool


class AddPayload(RepositoryPayload):
    paths: list[str]
    all: bool


class MessagePayload(RepositoryPayload):
    message: str


class CheckoutPayload(RepositoryPayload):
    target: str
    force: bool


class BranchPayload(RepositoryPayload):
    branch: str


class SwitchPayload(BranchPayload):
    create: bool


class DeletePayload(BranchPayload):
    force: bool


class RestorePayload(RepositoryPayload):
    paths: list[str]
    staged: bool


EFFECTS = {
    "std::git::status": RepositoryPayload,
    "std::git::log": LogPayload,
    "std::git::diff": DiffPayload,
    "std::git::show": ShowPayload,
    "std::git::branchList": RepositoryPayload,
    "std::git::remoteList": RepositoryPayload,
    "std::git::blame": BlamePayload,
    "std::git::stashList": RepositoryPayload,
    "std::git::add": AddPayload,
    "std::git::commit": MessagePayload,
    "std::git::checkout": CheckoutPayload,
    "std::git::switch": SwitchPayload,
    "std::git::branchCreate": BranchPayload,
    "std::git::branchDelete": DeletePayload,
    "std::git::stashPush": MessagePayload,
    "std::git::stashPop": RepositoryPayload,
    "std::git::restore": RestorePayload,
}

EFFECT_SETS = {each: _ALL_SETS[each] for each in ("GitRead", "GitWrite", "Git")}


@library(raises=["std::git::status"], idempotent=True)
async def git_is_repo(cwd: str = "") -> bool:
    """Tell whether a directory is inside a git work tree. One that does not exist is not.

    @param cwd - The directory; by default the agent's
    """
    here = await repository(cwd)
    await ask("status", "Allow checking for a repository?", here, {})
    if not await on_disk("isDirectory", here, lambda: pinned(here).is_dir(), reads=True):
        return False
    result = await attempt(here, "rev-parse", "--is-inside-work-tree", reads=True)
    return result["stdout"].strip() == "true"


@library(raises=["std::git::status"], idempotent=True)
async def git_status(cwd: str = "") -> GitStatus:
    """Give the current branch, how far it is from its upstream, and the changed files.

    @param cwd - The repository; by default the agent's directory
    """
    here = await repository(cwd)
    await ask("status", "Allow reading the repository's status?", here, {})
    options = ("--porcelain=v2", "--branch", "-z", "--untracked-files=normal")
    return output.status(await read(here, "status", *options))


@library(raises=["std::git::log"], idempotent=True)
async def git_log(
    n: float = 20,
    oneline: bool = False,
    path: str = "",
    ref: str = "",
    author: str = "",
    allowed_paths: list[str] = OMITTED["[]"],
    cwd: str = "",
) -> GitLog:
    """Give the latest commits, newest first.

    @param n - The most commits to give
    @param oneline - Whether to leave out their bodies
    @param path - Only commits that touch this path
    @param ref - The branch, tag, commit or range to start from; by default HEAD
    @param author - Only commits whose author's name or address has this text
    @param allowedPaths - The only paths that it may cover
    @param cwd - The repository; by default the agent's directory
    """
    here, start = await repository(cwd), revisions(ref)
    paths = await confined(here, [path] if path else [], allowed_paths)
    await ask("log", "Allow reading the history?", here, {"ref": ref, "path": path})
    layout = "%H%x00%an%x00%ae%x00%aI%x00%s%x00" + ("" if oneline else "%b")
    options = ["-z", f"--max-count={max(to_integer(n), 0)}", f"--format={layout}"]
    if author:
        options += ["--fixed-strings", f"--author={author}"]
    # A repository with no commit yet has an empty history.
    text = await read(here, "log", *options, *(start or ["--ignore-missing", "HEAD"]), "--", *paths)
    commits = output.rows(text, *GitCommit.__annotations__)
    for commit in commits:
        commit["body"] = commit["body"].rstrip()
    return {"commits": commits}


@library(raises=["std::git::diff"], idempotent=True)
async def git_diff(
    ref: str = "",
    ref2: str = "",
    staged: bool = False,
    path: str = "",
    allowed_paths: list[str] = OMITTED["[]"],
    cwd: str = "",
) -> GitDiff:
    """Give the changed files and their patch: by default, the changes that are not staged.

    @param ref - A revision to compare with
    @param ref2 - A second revision, to compare the two
    @param staged - Whether to give the staged changes
    @param path - Only changes under this path
    @param allowedPaths - The only paths that it may cover
    @param cwd - The repository; by default the agent's directory
    """
    here, sides = await repository(cwd), revisions(ref, ref2)
    paths = await confined(here, [path] if path else [], allowed_paths)
    data = {"ref": ref, "ref2": ref2, "staged": staged, "path": path}
    await ask("diff", "Allow reading these changes?", here, data)
    # Outside a repository, `git diff` would compare any two files.
    await read(here, "rev-parse", "--git-dir")
    options = [*output.DIFF_OPTIONS, *_flag("--cached", staged)]
    # Otherwise git leaves a file in conflict out of the patch.
    options += _flag("--ours", not (sides or staged))
    return output.diff(await read(here, "diff", *options, *sides, "--", *paths), path)


@library(raises=["std::git::show"], idempotent=True)
async def git_show(ref: str = "HEAD", cwd: str = "") -> GitDiff:
    """Give the files that a commit changed, and its patch. A merge is set against its first parent.

    @param ref - The commit
    @param cwd - The repository; by default the agent's directory
    """
    here, [commit] = await repository(cwd), revisions(ref or "HEAD")
    await ask("show", "Allow reading this commit?", here, {"ref": ref})
    options = ("--format=", "-m", "--first-parent", *output.DIFF_OPTIONS)
    return output.diff(await read(here, "show", *options, commit + "^{commit}", "--"))


@library(raises=["std::git::branchList"], idempotent=True)
async def git_branch_list(cwd: str = "") -> list[GitBranch]:
    """List the local branches.

    @param cwd - The repository; by default the agent's directory
    """
    here = await repository(cwd)
    await ask("branchList", "Allow listing the branches?", here, {})
    layout = "%(refname:lstrip=2)%00%(HEAD)%00%(upstream:short)%00%(objectname)%00"
    text = await read(here, "for-each-ref", f"--format={layout}", "refs/heads")
    branches = output.rows(text.replace("\n", ""), *GitBranch.__annotations__)
    return [branch | {"current": branch["current"] == "*"} for branch in branches]


@library(raises=["std::git::remoteList"], idempotent=True)
async def git_remote_list(cwd: str = "") -> list[GitRemote]:
    """List each remote's addresses for fetching and pushing, without credentials.

    @param cwd - The repository; by default the agent's directory
    """
    here = await repository(cwd)
    await ask("remoteList", "Allow listing the remotes?", here, {})
    return output.remotes(await read(here, "remote", "-v"))


@library(raises=["std::git::blame"], idempotent=True)
async def git_blame(path: str, ref: str = "", cwd: str = "") -> list[BlameLine]:
    """Give each line of a file, with the commit and author that last changed it.

    @param path - The file
    @param ref - The revision to look at; by default the work tree
    @param cwd - The repository; by default the agent's directory
    """
    here, arguments = await repository(cwd), [*revisions(ref), "--", name(path, "path")]
    await ask("blame", "Allow reading this file's authors?", here, {"path": path})
    return output.blame(await read(here, "blame", "--porcelain", "--no-textconv", *arguments))


@library(raises=["std::git::stashList"], idempotent=True)
async def git_stash_list(cwd: str = "") -> list[GitStash]:
    """List the stashes, newest first.

    @param cwd - The repository; by default the agent's directory
    """
    here = await repository(cwd)
    await ask("stashList", "Allow listing the stashes?", here, {})
    text = await read(here, "stash", "list", "-z", "--format=%gd%x00%gs")
    return output.rows(text, *GitStash.__annotations__)


@library(raises=["std::git::add"])
async def git_add(
    paths: list[str] = OMITTED["[]"],
    all: bool = False,
    allowed_paths: list[str] = OMITTED["[]"],
    cwd: str = "",
) -> str:
    """Stage changes for the next commit.

    @param paths - The files or directories to stage
    @param all - Whether to stage every change, or every one under allowedPaths
    @param allowedPaths - The only paths that it may cover
    @param cwd - The repository; by default the agent's directory
    """
    if not (listed(paths) or all):
        raise AgencyError("gitAdd needs paths, or all: true")
    here = await repository(cwd)
    staged = await confined(here, [] if all else paths, allowed_paths)
    await ask("add", "Allow staging these changes?", here, {"paths": [*staged], "all": all})
    await change(here, "add", "--all", "--", *staged)
    return "Staged " + (", ".join(staged) or "every change")


@library(raises=["std::git::commit"])
async def git_commit(message: str, cwd: str = "") -> str:
    """Commit the staged changes.

    @param message - The commit's message
    @param cwd - The repository; by default the agent's directory
    """
    here, text = await repository(cwd), to_text(message)
    if not text.strip():
        raise AgencyError("A commit needs a message, which may not be empty")
    await ask("commit", "Allow this commit?", here, {"message": text})
    return await change(here, "commit", "--cleanup=whitespace", "--file=-", stdin=text)


@library(raises=["std::git::checkout"])
async def git_checkout(target: str, force: bool = False, cwd: str = "") -> str:
    """Check out a branch or a commit, or put a path back as it is staged.

    @param target - The branch, commit or path
    @param force - Whether to discard local changes that are in the way
    @param cwd - The repository; by default the agent's directory
    """
    here, arguments = await repository(cwd), [*_flag("--force", force), name(target, "target")]
    await ask("checkout", "Allow this checkout?", here, {"target": target, "force": force})
    begin_destructive()
    return await change(here, "checkout", *arguments)


@library(raises=["std::git::switch"])
async def git_switch(branch: str, create: bool = False, cwd: str = "") -> str:
    """Switch to a branch.

    @param branch - Its name
    @param create - Whether to create it first
    @param cwd - The repository; by default the agent's directory
    """
    here, arguments = await repository(cwd), [*_flag("--create", create), _branch(branch)]
    await ask("switch", "Allow switching branches?", here, {"branch": branch, "create": create})
    return await change(here, "switch", *arguments)


@library(raises=["std::git::branchCreate"])
async def git_branch_create(branch: str, cwd: str = "") -> str:
    """Create a branch at HEAD, without switching to it.

    @param branch - Its name
    @param cwd - The repository; by default the agent's directory
    """
    here, branch = await repository(cwd), _branch(branch)
    await ask("branchCreate", "Allow creating this branch?", here, {"branch": branch})
    await change(here, "branch", "--", branch)
    return f"Created branch {branch}"


@library(raises=["std::git::branchDelete"])
async def git_branch_delete(
    branch: str, force: bool = False, protected_branches: list[str] = OMITTED["[]"], cwd: str = ""
) -> str:
    """Delete a local branch.

    @param branch - Its name
    @param force - Whether to delete it even if it is not merged
    @param protectedBranches - Branches that may not be deleted
    @param cwd - The repository; by default the agent's directory
    """
    # Some file systems take `Main` for `main`.
    if _branch(branch).casefold() in map(str.casefold, listed(protected_branches)):
        raise AgencyError(f"The branch '{branch}' is protected, and may not be deleted")
    here, data = await repository(cwd), {"branch": branch, "force": force}
    await ask("branchDelete", "Allow deleting this branch?", here, data)
    begin_destructive()
    return await change(here, "branch", "--delete", *_flag("--force", force), "--", branch)


@library(raises=["std::git::stashPush"])
async def git_stash_push(message: str = "", cwd: str = "") -> str:
    """Put aside the changes to tracked files.

    @param message - A description of the stash
    @param cwd - The repository; by default the agent's directory
    """
    here = await repository(cwd)
    await ask("stashPush", "Allow stashing the changes?", here, {"message": message})
    return await change(here, "stash", "push", *_flag(f"--message={message}", bool(message)))


@library(raises=["std::git::stashPop"])
async def git_stash_pop(cwd: str = "") -> str:
    """Apply the latest stash, and drop it.

    @param cwd - The repository; by default the agent's directory
    """
    here = await repository(cwd)
    await ask("stashPop", "Allow applying the latest stash?", here, {})
    return await change(here, "stash", "pop")


@library(raises=["std::git::restore"])
async def git_restore(
    paths: list[str], staged: bool = False, allowed_paths: list[str] = OMITTED["[]"], cwd: str = ""
) -> str:
    """Discard the changes to files, or unstage them.

    @param paths - The files or directories
    @param staged - Whether to unstage them, and keep the changes
    @param allowedPaths - The only paths that it may cover
    @param cwd - The repository; by default the agent's directory
    """
    if not listed(paths):
        raise AgencyError("gitRestore needs at least one path")
    here = await repository(cwd)
    files = await confined(here, paths, allowed_paths)
    data = {"paths": [*files], "staged": staged}
    await ask("restore", "Allow restoring these files?", here, data)
    begin_destructive()
    await change(here, "restore", *_flag("--staged", staged), "--", *files)
    return "Restored " + ", ".join(files)


def _flag(option: str, is_wanted: bool) -> list[str]:
    return [option] if is_wanted else []


def _branch(branch: str) -> str:
    """Git would read `@{-1}` as another branch than the one that was approved."""
    if re.search(r"@\{|^@$", name(branch, "branch")):
        raise AgencyError(f"'{branch}' is not the name of a branch")
    return branch
