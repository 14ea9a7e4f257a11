import subprocess

import pytest

from agency_runtime import reject
from agency_runtime.values import Failure
from agency_std.policy.builtin import builtin_policy
from agency_std.policy.rules import apply_policy
from tests.support.library import Program

pytestmark = pytest.mark.anyio

ODD = 'src/caf\u00e9 "1"\t.txt'


def run(*arguments):
    return subprocess.run(["git", *arguments], capture_output=True, text=True).stdout.strip()


@pytest.fixture
def git(here):
    run("init", "-b", "main")
    run("config", "user.name", "Ada")
    run("config", "user.email", "ada@example.com")
    (here / "src").mkdir()
    for name in ("a.txt", ODD, ".env"):
        (here / name).write_text(f"one\n{name}\n")
    run("add", ".")
    run("commit", "-m", "Start\n\nWith a body.")
    return Program("git")


async def test_status_and_diffs_survive_odd_names(git, here):
    run("mv", "a.txt", "b c.txt")
    (here / ODD).write_text("two\n")
    (here / "new.bin").write_bytes(b"\0\1")
    status, unstaged, _, staged = await git.value(
        '[gitStatus(), gitDiff(), gitAdd(["new.bin"]), gitDiff(staged: true)]'
    )
    assert status["branch"] == "main"
    assert status["entries"] == [
        {"path": "b c.txt", "index": "R", "worktree": ".", "renamedFrom": "a.txt"},
        {"path": ODD, "index": ".", "worktree": "M"},
        {"path": "new.bin", "index": "?", "worktree": "?"},
    ]
    assert unstaged["files"] == [{"path": ODD, "status": "M", "additions": 1, "deletions": 2}]
    assert unstaged["patch"].startswith("diff --git") and "\n+two\n" in unstaged["patch"]
    assert staged["files"] == [
        {"path": "b c.txt", "status": "R", "additions": 0, "deletions": 0},
        {"path": "new.bin", "status": "A"},
    ]


async def test_each_function_raises_its_own_effect(git, here):
    run("remote", "add", "origin", "https://ada:hunter2@example.com/r.git")
    (here / "a.txt").write_text("changed\n")
    stashes, log, blame, branches, remotes, repositories = await git.run("""
        gitStashPush("--all")
        const stashes = gitStashList()
        gitStashPop()
        gitSwitch("work", create: true)
        gitAdd(all: true)
        gitRestore(["a.txt"], staged: true)
        gitAdd(["a.txt"])
        gitCommit("--amend\\n\\n# kept")
        gitBranchCreate("spare")
        gitBranchDelete("spare")
        const found = [stashes, gitLog(), gitBlame("a.txt"), gitBranchList(), gitRemoteList()]
        gitCheckout("main")
        return [...found, [gitIsRepo(), gitIsRepo("../outside"), gitIsRepo("missing")]]""")
    assert stashes == [{"ref": "stash@{0}", "description": "On main: --all"}]
    messages = [(each["subject"], each["body"]) for each in log["commits"]]
    assert messages == [("--amend", "# kept"), ("Start", "With a body.")]
    sha = run("rev-parse", "work")
    assert blame == [{"sha": sha, "author": "Ada", "line": 1, "content": "changed"}]
    assert branches[1] == {"name": "work", "current": True, "upstream": "", "sha": sha}
    assert remotes[0] == {
        "name": "origin",
        "url": "https://example.com/r.git",
        "direction": "fetch",
    }
    assert repositories == [True, False, False]
    assert len({each["effect"] for each in git.interrupts}) == 15
    assert run("branch", "--show-current") == "main"


async def test_what_could_be_an_option_or_another_file_is_refused_unasked(git):
    calls = [
        'gitLog(ref: "--output=x")',
        'gitDiff(path: "-p")',
        'gitDiff("../outside/secret.txt", "a.txt")',
        'gitShow("HEAD:.env")',
        'gitBlame("a.txt", "--contents=../outside/secret.txt")',
        'gitCheckout("-f")',
        'gitSwitch("--orphan=x")',
        'gitBranchDelete("@{-1}")',
        'gitBranchDelete("Main", protectedBranches: ["main"])',
        'gitAdd(["src/../a.txt"], allowedPaths: ["src"])',
        'gitRestore(["src2"], allowedPaths: ["src"])',
    ]
    outcomes = await git.value(f"[{', '.join(f'try {call}' for call in calls)}]")
    assert [type(each) for each in outcomes] == [Failure] * len(calls)
    assert git.asked == []


async def test_allowed_paths_confine_a_call_that_names_none(git, here):
    for name in ("a.txt", ODD):
        (here / name).write_text("two\n")
    await git.value('gitAdd(all: true, allowedPaths: ["src"])')
    assert run("diff", "--name-only") == "a.txt"
    assert isinstance(await git.value('try gitAdd([":(top)a.txt"])'), Failure)


async def test_a_patch_withholds_keys_unless_it_is_asked_for_them(git):
    assert "+.env" not in (await git.value("gitShow()"))["patch"]
    run("rm", ".env")
    assert "-.env" in (await git.value('gitDiff(staged: true, path: ".env")'))["patch"]
    policy = builtin_policy("with-writes", ".")
    assert [bool(apply_policy(policy, each)) for each in git.interrupts] == [True, False]


async def test_a_commit_asks_and_its_hook_gets_no_key(git, here, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-0123456789abcdefghij")
    hook = here / ".git/hooks/pre-commit"
    hook.write_text('#!/bin/sh\necho "key=$OPENAI_API_KEY." >&2; exit 1\n')
    hook.chmod(0o755)
    monkeypatch.setenv("GIT_DIR", str(here / "elsewhere"))
    assert "rejected" in (await git.value('try gitCommit("x")', decide=lambda _: reject())).error
    assert (await git.value('try gitCommit("x")')).error == "git commit failed: key=."
    assert apply_policy(builtin_policy("with-writes", "."), git.interrupts[0]) is None


async def test_a_conflict_and_an_empty_history(git, here):
    for branch in ("left", "right"):
        run("switch", "-c", branch, "main")
        (here / "a.txt").write_text(branch + "\n")
        run("commit", "-am", branch)
    run("merge", "left")
    run("init", "../outside")
    status, diff, log = await git.value('[gitStatus(), gitDiff(), gitLog(cwd: "../outside")]')
    assert status["entries"] == [{"path": "a.txt", "index": "U", "worktree": "U"}]
    assert [(each["path"], each["status"]) for each in diff["files"]] == [("a.txt", "U")]
    assert "<<<<<<<" in diff["patch"]
    assert log == {"commits": []}


async def test_a_diff_outside_a_repository_reads_no_files(git, here):
    compared = f'try gitDiff("secret.txt", path: "{here}/a.txt", cwd: "../outside")'
    assert "not a git repository" in (await git.value(compared)).error
