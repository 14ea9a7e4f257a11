"""A built package and its Python helpers: one module each, their files, and a wheel of it all."""

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from agencyc.build import build
from agencyc.config import Config

SAMPLE_OUTPUT = Path(__file__).parents[3] / "fixtures" / "builds" / "version-1"
SHOP = {
    "shop/__init__.py": "",
    "shop/db.py": "url = None\ndef where() -> str:\n    from .pool import size\n"
    "    return f'{url} {size[0]}'\n",
    "shop/pool/__init__.py": "from .sizes import size\n",
    "shop/pool/sizes.py": "size = [0]\n",
    "shop/pool/unused.py": "",
    "shop/a.agency": 'import { where } from "./db.py"\nnode main() { return where() }',
}
AGENT = "from out.a import main\n"
HOST = """
from shop import db
from shop.pool import size, unused
import shop.pool.sizes
db.url, size[0] = "live", 5
assert shop.pool.sizes.size is size and unused.__name__ == "shop.pool.unused"
"""
RUN = "print(main.sync().data)\n"


def built(project, files, source="shop"):
    project.write(files)
    result = project.agencyc("build", source, "-o", "out")
    assert result.exit_code == 0, result.stderr
    return result


def error_of(project, code):
    body = "".join(f"    {line}\n" for line in code.splitlines())
    return project.python(f"try:\n{body}except ImportError as error:\n    print(error)")


@pytest.mark.parametrize("is_deployed", [False, True])
@pytest.mark.parametrize("imports", [HOST + AGENT, AGENT + HOST, AGENT + "main.sync()\n" + HOST])
def test_a_helper_is_one_module_whoever_imports_it_first(project, imports, is_deployed, tmp_path):
    built(project, SHOP)
    if is_deployed:
        shutil.rmtree(tmp_path / "state")
    same = "import out.db; assert out.db is db\n"
    assert project.python(imports + same + RUN) == "live 5\n"


def test_the_same_helper_of_other_sources_is_not_shared(project):
    built(project, SHOP)
    shutil.copytree("shop", "other")
    assert project.python(HOST.replace("shop", "other") + AGENT + RUN) == "None 0\n"


def test_run_shares_a_helper_that_is_also_imported_by_its_full_name(project):
    setup = "from shop import db\ndef configure(): db.url = 'set'\n"
    program = """
        import { where } from "./db.py"
        import { configure } from "./setup.py"
        node main() { configure()\n return where() }"""
    project.write(SHOP | {"shop/setup.py": setup, "shop/a.agency": program})
    assert project.start("run", "shop/a.agency", "--json").communicate()[0] == '"set 0"\n'


def test_the_application_never_gets_a_stale_copy(project):
    built(project, SHOP)
    project.write({"shop/db.py": "url = None\ndef where(): return 'new'\n"})
    assert project.python(HOST + AGENT + RUN) == "new\n"
    assert "db.py has changed since it was built" in error_of(project, AGENT + HOST)


def test_with_the_users_own_init_file_it_is_refused_until_that_opens_the_build(project):
    built(project, SHOP | {"out/__init__.py": "VERSION = 1\n"})
    message = error_of(project, HOST + AGENT + RUN)
    assert "db.py would be two modules" in message
    assert "add `from . import _settings`" in message
    project.write({"out/__init__.py": "from . import _settings\n"})
    assert project.python(HOST + AGENT + RUN) == "live 5\n"


@pytest.mark.parametrize("imports", ["import shop\n" + AGENT, AGENT + "import shop\n"])
def test_variables_in_the_init_file_of_the_sources_are_refused(project, imports):
    root = '"""The shop."""\nfrom __future__ import annotations\nconfig = {}\n'
    built(
        project, SHOP | {"shop/__init__.py": root, "shop/db.py": "from . import config\nwhere=str"}
    )
    assert "move its variables to another module" in error_of(project, imports)


READER = """
from pathlib import Path
HERE = Path(__file__).parent
def read(name):
    texts = [(HERE / "policy.txt").read_text(), (HERE / "prompts" / name).read_text()]
    return [*texts, (HERE / f"{name}.json").read_text(), (HERE / "orders.db").exists()]
PRIVATE = [HERE / ".env", "credentials.json", HERE / "cache", "agency.json", "outside.txt"]
LABELS = {"uploads": f"{HERE}_{HERE}"}
"""
NEIGHBOURS = {
    "shop/my-tools/reader.py": READER,
    "shop/my-tools/policy.txt": "kind",
    "shop/my-tools/prompts/en": "hello",
    "shop/my-tools/prompts/.env": "KEY=1",
    "shop/my-tools/en.json": "{}",
    "shop/my-tools/notes.md": "never named",
    "shop/my-tools/uploads/tax_return": "named, but not as a path",
    "shop/my-tools/our_plan": "matched by chance",
    "shop/my-tools/vendor.json": '{"apiKey": "sk-1234567890"}',
    "shop/my-tools/.env": "KEY=1",
    "shop/my-tools/credentials.json": "{}",
    "shop/my-tools/orders.db": "",
    "shop/my-tools/cache": b"SQLite format 3\0",
    "shop/a.agency": """import { read } from "./my-tools/reader.py"
        node main() { return read("en") }""",
}


def test_files_beside_a_helper_are_found_and_private_ones_stay_behind(project):
    project.write(NEIGHBOURS | {"private.txt": "mine"})
    Path("shop/my-tools/outside.txt").symlink_to(project.root / "private.txt")
    assert "my-tools/orders.db was not copied" in built(project, {}).stderr
    assert set(project.files("out/my_tools")) == {
        *("__init__.py", "reader.py", "policy.txt", "prompts/en", "en.json")
    }
    assert project.files("out")["my_tools/reader.py"].startswith(b"# Generated by agencyc from")
    assert project.python(AGENT + RUN) == "['kind', 'hello', '{}', True]\n"
    shutil.rmtree("shop")
    assert project.python(AGENT + RUN) == "['kind', 'hello', '{}', False]\n"


@pytest.mark.parametrize(
    "path",
    [
        "Path(__file__).with_name(name)",
        "Path(os.path.join(os.path.dirname(__file__), name[:-4] + '.txt'))",
        "importlib.resources.files(__package__) / 'policy.txt'",
        "next(Path(__file__).parent.glob('*.txt'))",
    ],
)
def test_each_usual_way_to_name_a_file_brings_it_along(project, path):
    helper = "import importlib.resources, os\nfrom pathlib import Path\n"
    helper += f"def read(name): return ({path}).read_text()\n"
    program = 'import { read } from "./h.py"\nnode main() { return read("policy.txt") }'
    built(project, {"shop/h.py": helper, "shop/a.agency": program, "shop/policy.txt": "kind"})
    assert project.files("out")["policy.txt"] == b"kind"


def test_data_files_are_kept_up_to_date(project):
    built(project, NEIGHBOURS)
    edits = {
        "shop/my-tools/policy.txt": ["my_tools/policy.txt"],
        "shop/my-tools/prompts/de": ["my_tools/prompts/de"],
        "shop/my-tools/orders.db": [],
    }
    for path, written in edits.items():
        project.write({path: "changed"})
        assert build(Path("shop"), Path("out"), Config()).written == written
    project.write({"shop/a.agency": NEIGHBOURS["shop/a.agency"] + "\n"})
    Path("shop/my-tools/en.json").unlink()
    assert build(Path("shop"), Path("out"), Config()).removed == ["my_tools/en.json"]


def test_only_an_edit_to_a_signature_rebuilds_the_importers(project):
    files = {"shop/db.py": "from .kinds import Row\ndef where() -> Row: ...\n"}
    kinds = "import typing\nclass Row(typing.TypedDict):\n    city: str\n"
    program = 'import { where } from "./db.py"\nnode main() { return where().city }'
    built(project, files | {"shop/kinds.py": kinds, "shop/a.agency": program})
    project.write({"shop/db.py": files["shop/db.py"].replace("...", "return {'city': 'Oslo'}")})
    assert build(Path("shop"), Path("out"), Config()).compiled == []
    assert project.agencyc("run", "shop/a.agency").exit_code == 0
    project.write({"shop/kinds.py": kinds.replace("city", "town")})
    for command in (["build", "shop", "-o", "out"], ["run", "shop/a.agency"]):
        assert "`Row` has no `.city`" in project.agencyc(*command).stderr


def test_the_import_hook_notices_an_edit_to_a_signature(project, monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    project.write(SHOP)
    code = "import agencyc.hook; agencyc.hook.install()\nimport shop.a"
    assert error_of(project, code) == ""
    project.write({"shop/db.py": "def where(city): ..."})
    assert "`where` needs a value for `city`" in error_of(project, code)


def test_other_sources_are_not_built_over_the_first(project):
    built(project, SHOP | {"desk/b.agency": ""})
    before = project.files("out")
    result = project.agencyc("build", "desk", "-o", "out")
    assert result.exit_code == 1
    assert "out holds the build of shop" in result.stderr
    assert project.files("out") == before
    shutil.rmtree("shop")
    assert "removed a.py" in built(project, {}, "desk").stdout


def test_a_default_wheel_keeps_the_line_numbers(project):
    metadata = '[project]\nname = "agent"\nversion = "1"\n'
    program = 'node main() {\n  const x = 1\n\n  throw("no")\n}'
    project.write({"shop/a.agency": program, "package/pyproject.toml": metadata})
    assert project.agencyc("build", "shop", "-o", "package/out").exit_code == 0
    make = "from setuptools import build_meta; build_meta.build_wheel('..')"
    subprocess.run([sys.executable, "-c", make], cwd="package", check=True, capture_output=True)
    with zipfile.ZipFile(next(Path().glob("*.whl"))) as wheel:
        wheel.extractall()
    code = AGENT + "try: main.sync()\nexcept Exception as e: print(e)"
    assert project.python(code) == "a.agency:4: no\n"


def test_a_build_of_the_first_release_says_to_rebuild(project):
    shutil.copytree(SAMPLE_OUTPUT, "out")
    code = "from agency_runtime import block, call, llm, node, throw\nprint('found')\n" + AGENT
    found, refusal = error_of(project, code).splitlines()
    assert found == "found"
    assert "a.py was built by another version" in refusal
    assert refusal.endswith("rebuild it with `agencyc build`")


def test_a_build_of_another_format_says_to_rebuild(project):
    built(project, SHOP)
    settings = Path("out/_settings.py")
    settings.write_text(settings.read_text().replace("format=3", "format=4"))
    assert "rebuild it with `agencyc build`" in error_of(project, AGENT)
