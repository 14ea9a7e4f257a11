"""Coverage of `.agency` lines, however the program was loaded."""

import re

import pytest

FILES = {
    "src/my-agent.agency": '''\
// A comment.
type Size = { kind: string }

def describe(n: number): Size {
  """Not a statement."""
  if (n > 9) {
    return {
      kind: "large",
    }
  }
  return {
    kind: "small",
  }
}

node main(n: number): string {
  return describe(n).kind
}

def unused() {
  print("never")
}
''',
    "src/other.agency": "node main() {\n  return 1\n}\n",
}
THROUGH_A_BUILD = "from out.my_agent import main\ndef test():\n    main.sync(1)"
THROUGH_THE_HOOK = """
import agencyc.hook, importlib
agencyc.hook.install()
def test():
    importlib.import_module("src.my-agent").main.sync(1)
"""


def suite(argument, expected):
    case = {"nodeName": "main", "input": str(argument), "expectedOutput": f'"{expected}"'}
    return {"src/my-agent.test.json": {"tests": [case]}}


def row(report, name):
    return re.search(rf"^src/{name}.agency +(.*)", report, re.MULTILINE)[1].split()


@pytest.mark.parametrize(
    "test",
    [{"test_a.py": THROUGH_A_BUILD}, {"test_a.py": THROUGH_THE_HOOK}, suite(1, "small")],
    ids=["build", "hook", "suite"],
)
def test_pytest_reports_agency_lines_with_no_settings(project, test):
    project.write(FILES | test)
    project.agencyc("build", "src", "-o", "out")
    arguments = ["--cov=src", "--cov-report=term-missing"]
    report = project.python(f"import pytest, sys; sys.exit(pytest.main({arguments}))")
    assert row(report, "my-agent") == ["5", "2", "60%", "7,", "21"]
    assert row(report, "other") == ["1", "1", "0%", "2"]


def test_the_command_reports_them_and_can_add_up_runs(project):
    project.write(FILES | suite(1, "small"))
    report, _ = project.start("test", "--coverage", "src").communicate()
    assert row(report, "my-agent") == ["5", "2", "60%", "7,", "21"]
    project.write(suite(10, "large"))
    report, _ = project.start("test", "--coverage", "--accumulate", "src").communicate()
    assert row(report, "my-agent") == ["5", "1", "80%", "21"]
