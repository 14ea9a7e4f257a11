"""A new process hands some work to a second one. This one, which has libcst, does not."""

import shutil
import sys
from pathlib import Path

import libcst  # noqa: F401
import pytest

PROGRAMS = Path(__file__).parents[3] / "fixtures" / "programs"
BUILD = """
import sys
from agencyc.build import head_start, side_process
from agencyc.cli import main

side_process.usable_cores, head_start._FEW_FILES = lambda: 2, 1000
{trouble}
try:
    main(["build", "src", "-o", "second"])
except SystemExit as exit:
    print(int(exit.code), "libcst" in sys.modules)
"""
KILL_THE_CHILD = """
import os
os.register_at_fork(after_in_child=lambda: os._exit(1))
"""
REFUSE_TO_FORK = """
import os
def fork():
    raise BlockingIOError
os.fork = fork
"""
PARSE_AHEAD = """
head_start._FEW_FILES = 0
side_process.Channel.is_asked = lambda _: False
"""
NEVER_PARSE_HERE = """
from agencyc.resolve import loader
loader.parse = None
"""

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")


def build_twice(project, trouble=""):
    """The exit status of the new process, and whether it had to print for itself."""
    first = project.agencyc("build", "src", "-o", "out")
    status, printed = project.python(BUILD.format(trouble=trouble)).split()[-2:]
    assert int(status) == first.exit_code
    assert project.files("second") == project.files("out")
    return first.exit_code, printed == "True"


def test_the_scribe_writes_the_same_bytes(project):
    shutil.copytree(PROGRAMS, "src", ignore=shutil.ignore_patterns("*.py"))
    assert build_twice(project) == (0, False)


@pytest.mark.parametrize("trouble", [KILL_THE_CHILD, REFUSE_TO_FORK], ids=["dies", "cannot start"])
def test_a_build_does_without_a_scribe_that_fails(project, trouble):
    project.write({"src/a.agency": "node main() { return 1 }"})
    assert build_twice(project, trouble) == (0, True)


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ("while (x) { " * 30 + "print(1)" + " }" * 30, 1),
        (" else ".join(f"if (x == {i}) {{ print({i}) }}" for i in range(900)), 0),
    ],
    ids=["too deep for Python", "a long chain"],
)
def test_deep_code_ends_as_it_does_without_a_scribe(project, body, status):
    project.write({"src/a.agency": f"node main(x: any) {{ {body} }}", "src/b.agency": ""})
    assert build_twice(project)[0] == status


def test_a_process_that_builds_again_keeps_libcst(project):
    project.write({"src/a.agency": "node main() { return 1 }"})
    earlier = 'main(["build", "src", "-o", "third"], standalone_mode=False)'
    earlier = f"try: {earlier}\nexcept SystemExit: pass"
    assert build_twice(project, earlier) == (0, True)


def test_trees_that_were_parsed_ahead_give_the_same_bytes(project):
    shutil.copytree(PROGRAMS, "src", ignore=shutil.ignore_patterns("*.py"))
    assert build_twice(project, PARSE_AHEAD + NEVER_PARSE_HERE) == (0, True)


@pytest.mark.parametrize(
    ("source", "trouble", "status"),
    [
        (b"node main() { return 1 }", KILL_THE_CHILD, 0),
        (b"const total = " + b" + ".join([b"1"] * 900), "", 0),
        (b"node main( {", NEVER_PARSE_HERE, 1),
        (b"// \xff", NEVER_PARSE_HERE, 1),
    ],
    ids=["the process dies", "too deep to send", "a syntax error", "not text"],
)
def test_trouble_in_parsing_ahead_changes_nothing(project, source, trouble, status):
    project.write({"src/b.agency": "node main() { return 2 }"})
    Path("src/a.agency").write_bytes(source)
    assert build_twice(project, PARSE_AHEAD + trouble)[0] == status
