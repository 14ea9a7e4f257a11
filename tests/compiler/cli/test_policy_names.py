"""A misspelt effect in a policy is wrong usage, since it would reject nothing."""

import pytest
from click.testing import CliRunner

from agencyc.cli.group import main

PROGRAM = """
node main() {
  raise Refund("Refund?")
  print("refunded")
}
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.agency").write_text(PROGRAM)
    (tmp_path / "p.json").write_text('{"std::wirte": [{"action": "reject"}]}')
    return lambda *options: CliRunner().invoke(main, ["run", "a.agency", *options])


@pytest.mark.parametrize(
    ("option", "value", "hint"),
    [
        ("--reject", "std::read,std::wirte", "std::write"),
        ("--reject", "write", "std::write"),
        ("--reject", "Netwrok", "Network"),
        ("--approve", "fileread", "FileRead"),
        ("--policy", "p.json", "std::write"),
    ],
)
def test_an_unknown_name_is_wrong_usage(run, option, value, hint):
    result = run(option, value)
    assert result.exit_code == 2
    assert f"did you mean `{hint}`?" in result.output


def test_a_programs_own_effects_are_known(run):
    assert run("--approve", "Refund,shop::pay,std::guard,unknown,std::env").exit_code == 0
