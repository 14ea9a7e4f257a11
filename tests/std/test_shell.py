import json
import os

import anyio
import pytest

from agency_runtime import approve, reject
from tests.support.library import Program
from tests.support.model_server import Call, calls

pytestmark = pytest.mark.anyio

LINGERING = "sleep 60 & echo $! > pid.tmp; mv pid.tmp pid; wait"
HAS_ENDED = "[ -e pid ] && ! ps -o stat= -p $(cat pid) | grep -qv Z"


@pytest.fixture
def shell(here):
    return Program("shell", "system")


@pytest.fixture
def tree(here):
    files = {
        ".gitignore": "*.log\n",
        "a.txt": "Hello\nhellos\nbye\n",
        "noise.log": "hello\n",
        "binary": "hello\0",
        "sub/b.md": "hello\n",
        "node_modules/c.md": "hello\n",
    }
    for name, text in files.items():
        (here / name).parent.mkdir(exist_ok=True)
        (here / name).write_text(text)
    (here / "link").symlink_to(here.parent / "outside")


async def comes_true(condition):
    """Poll a shell condition, for up to ten seconds."""
    script = f"for _ in $(seq 1000); do {condition} && exit 0; sleep 0.01; done; exit 1"
    return (await anyio.run_process(["sh", "-c", script], check=False)).returncode == 0


async def test_bash_gives_output_and_exit_code(shell, here):
    result = await shell.value('bash("cat; pwd >&2; exit 3", stdin: "in")')
    assert result == {"stdout": "in", "stderr": f"{here}\n", "exitCode": 3}
    assert shell.asked[0]["cwd"] == str(here)


async def test_exec_passes_arguments_as_they_are(shell):
    assert await shell.value('exec("echo", ["a; echo b", "*"]).stdout') == "a; echo b *\n"
    assert shell.asked[0]["subcommand"] == "a; echo b"


@pytest.mark.parametrize(
    ("call", "problem"),
    [
        ('exec("echo", allowedExecutables: ["ls"])', "allowedExecutables"),
        ('exec("/bin/echo", blockedCommands: ["echo"])', "blockedCommands"),
        ('bash("  echo x", blockedCommands: ["echo"])', "blockedCommands"),
        ('bash("echo", "..", allowedPaths: ["."])', "allowedPaths"),
        ('exec("no-such-program")', "Cannot run no-such-program"),
        ('grep("(")', "Invalid regular expression"),
        ('grep("a", flags: "l")', "filesOnly"),
        ('glob("{a")', "braces"),
    ],
)
async def test_refusals(shell, call, problem):
    assert problem in (await shell.value(call)).error


async def test_a_rejected_command_does_not_run(shell, here):
    assert (await shell.value('bash("touch x")', decide=lambda _: reject())).rejected
    assert not (here / "x").exists()


async def test_a_command_that_times_out_is_stopped(shell):
    result = await shell.value('bash("sleep 60", timeout: 20ms)')
    assert (result["exitCode"], "timed out" in result["stderr"]) == (1, True)


async def test_endless_output_is_cut_off(shell):
    result = await shell.value('bash("yes")')
    assert (len(result["stdout"]), "more than 10 MB" in result["stderr"]) == (10 << 20, True)


async def test_a_race_loser_leaves_no_process(shell, here):
    await shell.run(f"""
        race(["{LINGERING}", "until [ -e pid ]; do sleep 0.01; done"]) as command {{
          return bash(command)
        }}
    """)
    assert await comes_true(HAS_ENDED)


async def test_a_cancelled_run_leaves_no_process(shell, here):
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(shell.value, f'bash("{LINGERING}")')
        assert await comes_true("[ -e pid ]")
        tasks.cancel_scope.cancel()
    assert await comes_true(HAS_ENDED)


@pytest.mark.usefixtures("tree")
@pytest.mark.parametrize(
    ("call", "found"),
    [
        ('grep("hello")', ["a.txt:2", "sub/b.md:1"]),
        ('grep("hello", flags: "-rni", wholeWord: true)', ["a.txt:1", "sub/b.md:1"]),
        ('grep("^hello$", respectGitignore: false)', ["noise.log:1", "sub/b.md:1"]),
        ('grep("l", invert: true)', ["a.txt:3"]),
        ('grep("hello", maxResults: 1)', ["a.txt:2"]),
        ('grep("secret")', []),
    ],
)
async def test_grep(shell, call, found):
    assert [f"{m['file']}:{m['line']}" for m in (await shell.value(call)).value] == found


@pytest.mark.usefixtures("tree")
async def test_listing_skips_links_and_heavy_directories(shell):
    flat, deep, matched = await shell.value('[ls(), ls(recursive: true), glob("**/*.{md,txt}")]')
    common = {".gitignore", "a.txt", "binary", "noise.log", "sub"}
    assert {entry["path"] for entry in flat.value} == {*common, "node_modules"}
    assert {entry["path"] for entry in deep.value} == {*common, "node_modules", "sub/b.md"}
    assert matched.value == ["a.txt", "sub/b.md"]


@pytest.mark.usefixtures("tree")
async def test_stat_follows_a_link_only_without_a_dir(shell):
    found = await shell.value('[stat("a.txt").size, stat("link").type, exists("link", ".")]')
    assert found == [17, "dir", False]


async def test_set_env_belongs_to_one_run(shell):
    seen = await shell.run("""
        setEnv("GREETING_TEST", "hi")
        return [env("GREETING_TEST"), bash("echo $GREETING_TEST").stdout]
    """)
    assert seen == ["hi", "hi\n"]
    assert await shell.value('env("GREETING_TEST")') is None


async def test_a_refused_variable_reads_as_null(shell):
    assert await shell.value('env("PATH")', decide=lambda _: reject()) is None


async def test_a_variable_is_read_again_on_resume_and_never_stored(shell, monkeypatch):
    monkeypatch.setenv("TOKEN_TEST", "first-value")
    main = shell.node("""
        const token = env("TOKEN_TEST") with approve
        interrupt("Go on?")
        return token
    """)
    paused = await main()
    monkeypatch.setenv("TOKEN_TEST", "second-value")
    assert "first-value" not in paused.checkpoint
    assert (await main.resume(paused.checkpoint, [approve()])).data == "second-value"


async def test_desktop_programs_get_text_as_arguments(shell, here, monkeypatch):
    for name in ("notify-send", "osascript", "import", "screencapture", "browser"):
        (here / name).write_text('#!/bin/sh\nfor last; do :; done; echo "$last" >> calls\n')
        (here / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{here}:{os.environ['PATH']}")
    monkeypatch.setenv("BROWSER", str(here / "browser"))
    monkeypatch.setattr("webbrowser._tryorder", None)
    monkeypatch.setattr("webbrowser._browsers", {})
    found = await shell.run("""
        notify("Done", "--all $(date)")
        screenshot("shot.png")
        openUrl("http://localhost/page")
        return which("browser")
    """)
    assert found == str(here / "browser")
    assert (here / "calls").read_text().splitlines() == [
        "--all $(date)",
        str(here / "shot.png"),
        "http://localhost/page",
    ]
    assert "only http" in (await shell.value('openUrl("file:///tmp")')).error


@pytest.mark.parametrize(
    ("call", "most"), [("ls(%s)", 1000), ('glob("*.txt", %s)', 500), ('grep("x", %s)', 200)]
)
async def test_part_of_a_result_is_never_given_as_all(shell, here, call, most):
    for number in range(1200):
        (here / f"{number}.txt").write_text("x")
    limits = ['dir: "."', "maxResults: 1200", "maxResults: 3"]
    cut, whole, first = await shell.value(f"[{', '.join(call % each for each in limits)}]")
    assert f"more than {most} results" in cut.error
    assert [len(cut.data["results"]), len(whole.value), len(first.value)] == [most, 1200, 3]


@pytest.mark.usefixtures("tree")
async def test_a_model_is_told_that_there_is_more(shell, model_server):
    model_server.script(calls(Call("ls", '{"maxResults": 1}')), "ok")
    await shell.run('llm("a", tools: [ls])', model="gpt-4o-mini")
    result = json.loads(model_server.requests[1].turns[-1][1])
    assert "more than 1 results" in result["incomplete"]
    assert len(result["results"]) == 1


@pytest.mark.parametrize(
    "pattern", ["build/*.txt", "./build/**", "*/a.txt", "{build,dist}/*", "**/build/*.txt"]
)
async def test_a_glob_finds_what_it_names(shell, here, pattern):
    (here / "build").mkdir()
    (here / "build/a.txt").write_text("x")
    assert (await shell.value(f'glob("{pattern}")')).value == ["build/a.txt"]


async def test_grep_searches_large_files_but_not_keys(shell, here):
    (here / "log").write_text(("." * 999 + "\n") * 6000 + "KEY" + "." * 3000)
    (here / ".env").write_text("KEY=1")
    [found] = (await shell.value('grep("KEY")')).value
    assert (found["line"], found["text"][-12:]) == (6001, ". [line cut]")
    with (here / "log").open("a") as file:
        file.truncate(65 << 20)
    assert "log is over 64 MB" in (await shell.value('grep("KEY")')).error


async def test_a_search_that_backtracks_is_stopped(shell, here):
    (here / ("a" * 99 + "cb")).write_text("ab\n" + "a" * 45 + "!")
    tripped = await shell.run("""
        handle {
          return guard(time: 100ms) { return grep("^(a+)+$") }
        } with (asked) { return if asked.effect == "std::guard" then reject() else approve() }
    """)
    assert tripped.data["type"] == "timeoutFailure"
    assert (await shell.value('grep("^(b|ab|a?b)+$")')).value[0]["text"] == "ab"
    assert "stopped at the limit" in (await shell.value('glob("+(a|aa)+(a|aa)b")')).error
