import subprocess
import sys

import pytest

from agency_runtime import ProgramExit, RunFailed
from agency_std.args import CommandLine
from tests.support.library import Program

pytestmark = pytest.mark.anyio

CALL = """parseArgs({
  description: "Greets.",
  version: "1.2",
  flags: {
    name: { type: "string", short: "n", default: "world", description: "Who" },
    repeat: { type: "number" },
    loud: { type: "boolean", short: "l" },
    quiet: { type: "boolean", hidden: true },
    style: { type: "string", choices: ["a", "b"], optional: true },
  },
  groups: { exclusive: [["loud", "quiet"]] },
})"""
DEFAULTS = {"name": "world", "repeat": None, "loud": False, "quiet": False, "style": None}


async def parse(line, call=CALL):
    return await Program("args", "system").value(call, services=[CommandLine(line.split(), "hi")])


async def exit_status(line, call=CALL):
    with pytest.raises(RunFailed) as ended:
        await parse(line, call)
    assert isinstance(ended.value.__cause__, ProgramExit)
    return ended.value.__cause__.code


@pytest.mark.parametrize(
    ("line", "flags", "positionals"),
    [
        ("a -lnAda b", {"loud": True, "name": "Ada"}, ["a", "b"]),
        ("--repeat -1.5e3 --name=", {"repeat": -1500, "name": ""}, []),
        ("--style -- --loud", {"style": ""}, ["--loud"]),
    ],
)
async def test_flags(line, flags, positionals):
    assert await parse(line) == {"flags": DEFAULTS | flags, "positionals": positionals}


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("--nam a", "unknown flag --nam"),
        ("--name --loud", "--name needs a value"),
        ("--repeat 0x10", '--repeat needs a number, not "0x10"'),
        ("--style c", '--style must be one of a, b, not "c"'),
        ("-l --quiet", "only one of --loud, --quiet may be given"),
    ],
)
async def test_wrong_usage_ends_the_run_with_status_2(line, complaint, capsys):
    assert await exit_status(line) == 2
    assert capsys.readouterr().err.startswith(f"Error: {complaint}\n\nUsage: hi")


async def test_help(capsys):
    assert await exit_status("-lh") == 0
    assert capsys.readouterr().out == (
        "Usage: hi [options] [args...]\n\nGreets.\n\nOptions:\n"
        '  -n, --name <string>    Who (default: "world")\n'
        "      --repeat <number>\n"
        "  -l, --loud\n"
        "      --style <a|b>\n"
        "  -h, --help             Show this help and exit\n"
        "  -V, --version          Show the version and exit\n"
    )


async def test_a_schema_that_contradicts_itself_is_a_failure():
    call = 'parseArgs({ flags: { a: { type: "boolean", default: true } } })'
    assert "never be turned off" in (await parse("", call)).error


async def test_exit_ends_the_run_but_not_the_process():
    assert await exit_status("", "try exit(7)") == 7


def test_a_program_on_the_command_line(tmp_path):
    (tmp_path / "main.agency").write_text("""
        import { args, cwd, exit, isTTY, readStdin, setTitle } from "std::system"
        import { bash } from "std::shell"

        node main() {
          setTitle("greeter")
          const title = bash("ps -o args= -p $PPID") with approve
          print(args(), readStdin(), isTTY(), title.stdout.trim(), cwd())
          try exit(7) with approve
        }
    """)
    command = [sys.executable, "-m", "agencyc", "run", "main.agency", "--", "-a", "b"]
    done = subprocess.run(
        command, cwd=tmp_path, input="piped", capture_output=True, text=True, check=False
    )
    assert (done.returncode, done.stderr) == (7, "")
    assert done.stdout == f"[ '-a', 'b' ] piped false greeter {tmp_path.resolve()}\n"
