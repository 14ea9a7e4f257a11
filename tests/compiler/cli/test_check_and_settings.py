import json
import tomllib
from pathlib import Path

import pytest
from jsonschema import Draft7Validator
from pathspec import GitIgnoreSpec

from agencyc.config import config_schema

UNDEFINED = "node main() {\n  missing()\n}"


def test_a_diagnostic_starts_with_its_place_and_shows_the_source(project):
    project.write({"src/a.agency": UNDEFINED, "src/b.agency": ""})
    result = project.agencyc("check", "src")
    assert result.exit_code == 1
    assert result.stderr.startswith("src/a.agency:2:3: error")
    assert "missing()" in result.stderr
    assert result.stdout == "Checked 2 files: 1 error.\n"


def test_syntax_only_and_json(project):
    project.write({"a.agency": UNDEFINED})
    assert project.agencyc("check", "a.agency", "--syntax-only").exit_code == 0
    found = json.loads(project.agencyc("check", "a.agency", "--json").stdout)
    assert (found["path"], found["line"], found["code"]) == ("a.agency", 2, "AG4004")


def test_type_errors_and_their_directive(project):
    wrong = 'node main() {\n  const n: number = "x"\n}'
    project.write({"a.agency": wrong, "b.agency": "// @tc-nocheck\n" + wrong})
    assert "AG2001" in project.agencyc("check", "a.agency").stderr
    assert project.agencyc("check", "b.agency").exit_code == 0


@pytest.mark.parametrize("flags", [[], ["--syntax-only"]])
def test_a_file_that_is_not_text(project, flags):
    project.write({"a.agency": b"// fine\n\xff\xfe"})
    result = project.agencyc("check", "a.agency", *flags)
    assert result.exit_code == 1
    assert "not UTF-8 text (see line 2)" in result.stderr


def test_explain(project):
    assert "AG4007" in project.agencyc("explain", "ag4007").stdout
    assert project.agencyc("explain", "AG0000").exit_code == 1


def test_a_new_project_passes_its_test_and_runs_in_its_app(project, model_server):
    model_server.script(json.dumps({"response": {"text": "Hej", "language": "Danish"}}))
    assert project.agencyc("init").exit_code == 0
    assert project.agencyc("test", "src").stdout == "1 passed, 0 failed\n"
    assert "2 passed" in project.python("import pytest; pytest.main(['-q'])")
    settings = tomllib.loads((project.root / "pyproject.toml").read_text())["project"]
    assert settings["name"] == "project"
    assert settings["dependencies"][0].startswith("agencyc @ file:")
    assert "Hej" in project.python("import app")
    assert project.agencyc("init").exit_code == 1


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"maxCallDept": 1}, "unknown key `maxCallDept`; did you mean `maxCallDepth`?"),
        ({"defaultModel": "x"}, "it belongs inside `client`"),
        ({"checkpoints": {"maxRestores": "3"}}, "`checkpoints.maxRestores` must be a whole number"),
        ({"typechecker": {"definiteReturns": "no"}}, 'one of "silent", "warn", "error"'),
        ({"client": {"prices": {"m": "free"}}}, "prices"),
        ({"client": {"baseUrl": {"openAi": "https://me:pw@example.com"}}}, "in the environment"),
        ({"client": {"headers": {"openAi": {"X-Key": "abc"}}}}, "name an environment variable"),
        ({"client": {"headers": {"openAi": "abc"}}}, "client.headers.openAi must be an object"),
        ([], "must be an object"),
        ('{\n  "verbose": yes\n}', "agency.json:2:14: not valid JSON"),
    ],
)
def test_a_wrong_setting_names_the_file_the_key_and_the_fix(project, settings, words):
    project.write({"agency.json": settings, "a.agency": ""})
    result = project.agencyc("build", "a.agency", "-o", "out")
    assert result.exit_code == 1
    assert result.stderr.startswith("error: agency.json")
    assert words in result.stderr


def test_local_settings_win_and_windows_files_are_fine(project):
    project.write(
        {
            "app/agency.json": '\ufeff{\r\n"maxCallDepth": 9,\r\n"typechecker": {"strict": false}}',
            "app/agency.local.json": {"maxCallDepth": 5, "typechecker": {"enabled": True}},
            "app/src/a.agency": "\ufeffdef f() { f()\r\nmissing() }\r\nnode main() { f() }",
        }
    )
    result = project.agencyc("run", "app/src/a.agency")
    assert "warning" in result.stderr
    assert "(6 > 5)" in result.stderr


def test_a_new_project_keeps_keys_and_saved_runs_out_of_git(project):
    project.agencyc("init")
    ignored = GitIgnoreSpec.from_lines((project.root / ".gitignore").read_text().splitlines())
    private = ["agency.local.json", "main-5c1f09aa.checkpoint.json", "runs.db", "runs.db-wal"]
    assert list(ignored.match_files([*private, "agency.json"])) == private


def test_the_published_schema_is_current_and_judges_as_the_build_does():
    published = Path(__file__).parents[3] / "docs" / "agency.schema.json"
    schema = json.loads(published.read_text())
    assert schema == config_schema(), "run scripts/config_schema.py"
    judge = Draft7Validator(schema)
    assert judge.is_valid({"$schema": "x", "outDir": "out", "typechecker": {"strict": True}})
    for wrong in ({"maxCallDept": 1}, {"maxCallDepth": 0}, {"logLevel": "loud"}, {"client": []}):
        assert not judge.is_valid(wrong)
