import importlib
import json
import shutil
from pathlib import Path

import pytest

from agency_runtime.builds import import_build
from agency_runtime.testing import ScriptedModel
from agencyc.build import build
from agencyc.config import Config
from agencyc.resolve import loader

SAMPLE_OUTPUT = Path(__file__).parent / "samples" / "version-1"
SOURCES = {
    "src/app.agency": 'import { greet } from "./lib/greet.agency"\nnode main() { return greet() }',
    "src/lib/greet.agency": 'export def greet() { return "hello" }',
    "src/alone.agency": "node main() { return 1 }",
}


@pytest.fixture
def built(project):
    project.write(SOURCES)
    assert project.agencyc("build", "src", "-o", "out").exit_code == 0
    return project


def rebuild():
    return build(Path("src"), Path("out"), Config())


def value_of(project, module):
    return project.python(f"from out.{module} import main; print(main.sync().data)").strip()


def test_the_output_is_an_importable_package(built):
    assert set(built.files("out")) == {
        *("__init__.py", "app.py", "alone.py", "lib/__init__.py", "lib/greet.py"),
        *("_settings.py", "_lines.py", "_prompts.py", ".agencyc-build.json"),
    }
    assert value_of(built, "app") == "hello"


def test_a_module_that_is_first_imported_after_a_rebuild_runs(project):
    project.write({"src/late.agency": 'node main() { return llm("Hi") }'})
    rebuild()
    package = import_build(Path("out"))
    project.write({"src/late.agency": 'node main() { return [llm("Hi"), llm("Hi there")] }'})
    rebuild()
    main = importlib.import_module(".late", package.__name__).main
    model = ScriptedModel([{"return": "a"}, {"return": "b"}])
    assert main.with_options(model=model).sync().data == ["a", "b"]


def test_only_changed_files_and_their_dependents_are_compiled(built):
    assert rebuild().compiled == []
    built.write({"src/lib/greet.agency": 'export def greet() { return "howdy" }'})
    assert sorted(rebuild().compiled) == ["app.agency", "lib/greet.agency"]
    assert value_of(built, "app") == "howdy"


def test_the_bytes_depend_on_neither_the_place_nor_earlier_builds(built):
    built.write({"src/alone.agency": "node main() { return 2 }"})
    rebuild()
    shutil.copytree("src", "elsewhere/sources")
    built.agencyc("build", "elsewhere/sources", "-o", "second")
    assert built.files("second") == built.files("out")


def test_an_edit_parses_only_what_it_affects(built, monkeypatch):
    parsed = []
    parse = loader.parse
    monkeypatch.setattr(
        loader, "parse", lambda path, text: parsed.append(path) or parse(path, text)
    )
    built.write({"src/lib/greet.agency": 'export def greet() { return "howdy" }'})
    assert len(rebuild().tree.files_read()) == len(SOURCES)
    assert sorted(parsed) == ["app.agency", "lib/greet.agency"]


EDITS = [
    {"src/lib/greet.agency": "\n\nexport def greet() { return 2 }"},
    {"src/alone.agency": 'import { one } from "./tools.py"'},
    {"src/alone.agency": 'import { one } from "./tools.py"\nnode main() { one() }'},
    {"src/tools.py": "def one(): return 11\n"},
    {"src/app.agency": 'import { far } from "../far.agency"'},
    {"far.agency": "export def far() { return 2 }"},
    {"src/app.agency": "", "src/alone.agency": ""},
]


def test_after_any_edit_the_output_is_that_of_a_fresh_build(built):
    built.write({"src/tools.py": "def one(): return 1\n", "far.agency": "export def far() {}"})
    for number, edit in enumerate(EDITS):
        built.write(edit)
        assert rebuild().ok
        build(Path("src"), Path(f"fresh{number}"), Config())
        assert built.files("out") == built.files(f"fresh{number}"), edit


def test_an_edit_that_breaks_an_importer_is_reported(built):
    built.write({"src/lib/greet.agency": "export def greet(name: string) { return name }"})
    assert [each.path for each in rebuild().diagnostics] == ["app.agency"]


def test_finding_no_change_imports_no_compiler(built):
    loaded = built.python(
        "import atexit, sys; atexit.register(lambda: print(*sys.modules))\n"
        "from agencyc.cli import main; main(['build', 'src', '-o', 'out'])"
    )
    assert "up to date" in loaded
    assert not {"libcst", "agency_runtime", "agencyc.syntax", "rich"} & set(loaded.split())


def test_a_deleted_source_takes_its_output_and_nothing_else(built):
    built.write({"out/notes.txt": "mine"})
    shutil.rmtree("src/lib")
    Path("src/app.agency").unlink()
    assert rebuild().removed == ["app.py", "lib/__init__.py", "lib/greet.py"]
    assert not Path("out/lib").exists()
    assert built.files("out")["notes.txt"] == b"mine"


def test_a_damaged_output_is_repaired(built):
    good = built.files("out")
    built.write({"out/app.py": "broken"})
    Path("out/alone.py").unlink()
    rebuild()
    assert built.files("out") == good


def test_a_foreign_file_is_never_overwritten(project):
    project.write(SOURCES | {"out/app.py": "mine"})
    result = project.agencyc("build", "src", "-o", "out")
    assert result.exit_code == 1
    assert "out/app.py was not written by agencyc" in result.stderr
    assert project.files("out") == {"app.py": b"mine"}


def test_the_users_own_init_file_stays(project):
    project.write(SOURCES | {"out/__init__.py": "VERSION = 1"})
    assert project.agencyc("build", "src", "-o", "out").exit_code == 0
    assert project.files("out")["__init__.py"] == b"VERSION = 1"


def test_building_beside_the_sources_never_removes_a_helper(project):
    helper = {"src/tools.py": "def one(): return 1\n"}
    project.write(helper | {"src/a.agency": 'import { one } from "./tools.py"'})
    assert project.agencyc("build", "src", "-o", "src").exit_code == 0
    project.write({"src/a.agency": ""})
    assert project.agencyc("build", "src", "-o", "src").exit_code == 0
    assert Path("src/tools.py").exists()


def test_a_failed_build_leaves_the_last_good_output(built):
    good = built.files("out")
    built.write({"src/alone.agency": "node main() { 3 }", "src/app.agency": "node main() { f() }"})
    result = built.agencyc("build", "src", "-o", "out")
    assert result.exit_code == 1
    assert result.stderr.startswith("src/app.agency:1:15: error")
    assert built.files("out") == good


def test_check_fails_only_when_the_output_is_stale(built):
    assert built.agencyc("build", "src", "-o", "out", "--check").exit_code == 0
    good = built.files("out")
    built.write({"src/alone.agency": "node main() { return 2 }"})
    result = built.agencyc("build", "src", "-o", "out", "--check")
    assert result.exit_code == 1
    assert "out/alone.py" in result.stderr
    assert built.files("out") == good


def test_building_one_file_keeps_the_output_of_another(project):
    project.write(SOURCES)
    project.agencyc("build", "src/app.agency", "-o", "out")
    assert "alone.py" not in project.files("out")
    project.agencyc("build", "src/alone.agency", "-o", "out")
    assert {"app.py", "alone.py", "lib/greet.py"} <= set(project.files("out"))


AWKWARD_NAMES = {
    "src/my-agent.agency": """
        import { a } from "./class/2nd.agency"
        import { b } from "./my-agent.py"
        import { c } from "./my-agent/inner.agency"
        import { d } from "../shared/outside.agency"
        node main() { return a() + b() + c() + d() }""",
    "src/class/2nd.agency": 'export def a() { return "a" }',
    "src/my-agent/inner.agency": 'export def c() { return "c" }',
    "shared/outside.agency": 'export def d() { return "d" }',
    "src/my-agent.py": """\
import os.path, first
import tree.leaf
from second import (
    TWO,
)
from . import third
def b():
    from tree import leaf as again
    return first.ONE + TWO + third.THREE + tree.leaf.FOUR + again.FOUR + tree.FIVE
""",
    "src/first.py": 'ONE = "1"',
    "src/second.py": 'import first\nTWO = first.ONE + "2"',
    "src/third.py": 'THREE = "3"',
    "src/tree/__init__.py": "from .twig import FIVE",
    "src/tree/twig.py": 'FIVE = "5"',
    "src/tree/leaf.py": 'FOUR = "4"',
    "src/unused.py": "",
}


def test_awkward_names_and_sibling_modules_work_built_and_from_source(project):
    project.write(AWKWARD_NAMES)
    assert project.agencyc("build", "src", "-o", "out").exit_code == 0
    assert "unused.py" not in project.files("out")
    assert value_of(project, "my_agent") == "a1123445cd"
    assert project.agencyc("run", "src/my-agent.agency", "--json").stdout == '"a1123445cd"\n'


def test_a_changed_helper_is_copied_again(project):
    project.write(AWKWARD_NAMES)
    rebuild()
    project.write({"src/third.py": 'THREE = "x"'})
    assert rebuild().written == ["_settings.py", "third.py"]


def test_a_package_of_agency_files(project, monkeypatch):
    project.write(
        {
            "site/zoo_animals/__init__.py": "",
            "site/zoo_animals/index.agency": 'export { fact } from "./mammals.agency"',
            "site/zoo_animals/mammals.agency": 'export def fact() { return "fur" }',
            "src/a.agency": 'import { fact } from "pkg::zoo-animals"\n'
            "node main() { return fact() }",
        }
    )
    monkeypatch.syspath_prepend(project.root / "site")
    assert rebuild().ok
    assert value_of(project, "a") == "fur"


def test_settings_come_along_without_secrets(project):
    client = {"defaultModel": "gpt-4o-mini", "apiKey": {"openAi": "sk-very-secret"}}
    project.write(SOURCES | {"agency.json": {"client": client, "outDir": "out"}})
    assert project.agencyc("build", "src").exit_code == 0
    assert b"gpt-4o-mini" in project.files("out")["_settings.py"]
    assert not any(b"sk-very-secret" in data for data in project.files("out").values())


def test_a_failure_in_a_built_module_names_the_agency_line(project):
    project.write({"src/a.agency": 'node main() {\n  const x = 1\n\n  throw("no")\n}'})
    rebuild()
    code = "from out.a import main\ntry: main.sync()\nexcept Exception as e: print(e)"
    assert project.python(code) == "a.agency:4: no\n"


def test_a_large_build_gives_the_same_bytes_in_several_processes(project):
    project.write({f"src/m{i}.agency": f"node main() {{ return {i} }}" for i in range(9)})
    rebuild()
    project.python(
        "import agencyc.build.generate as w; w._CHARACTERS_PER_WORKER = 1\n"
        "from agencyc.cli import main; main(['build', 'src', '-o', 'second'])"
    )
    assert project.files("second") == project.files("out")


def test_the_output_of_format_version_1_is_taken_over(project):
    shutil.copytree(SAMPLE_OUTPUT, "out")
    project.write({"src/new.agency": ""})
    assert rebuild().removed == ["_lines.json", "old.py"]


@pytest.mark.parametrize(
    ("manifest", "words"),
    [
        ("[", "is damaged"),
        (json.dumps({"version": 1, "outputs": {"../src/app.agency": ""}}), "is damaged"),
        (json.dumps({"version": 3}), "newer agencyc"),
    ],
)
def test_a_manifest_that_cannot_be_trusted_is_refused(built, manifest, words):
    built.write({"out/.agencyc-build.json": manifest})
    result = built.agencyc("build", "src", "-o", "out")
    assert result.exit_code == 1
    assert words in result.stderr


def test_watch_rebuilds_after_each_change_even_outside_the_folder(project):
    project.write(
        {
            "src/a.agency": 'import { f } from "../b.agency"\nnode main() { return f() }',
            "b.agency": 'export def f() { return "first" }',
        }
    )
    with project.start("build", "src", "-o", "out", "--watch") as watcher:
        try:
            assert "Compiled 2 files" in watcher.stdout.readline()
            assert "up to date" in watcher.stdout.readline()
            project.write({"b.agency": 'export def f() { return "second" }'})
            assert "Compiled 2 files" in watcher.stdout.readline()
            project.write({"src/c.agency": ""})
            assert any("Compiled 1 file" in line for line in watcher.stdout)
        finally:
            watcher.terminate()
    assert value_of(project, "a") == "second"
