"""`agencyc init`."""

import json
import re
from pathlib import Path

import click

from agencyc import __version__
from agencyc.errors import ProjectError
from agencyc.files import shown, write_atomically

_FILES = {
    "agency.json": """\
{
  "outDir": "out"
}
""",
    "src/main.agency": """\
import { Greeting, languages } from "./tools.py"

node main(name: string = "world"): Greeting {
  const greeting: Greeting = llm("Greet ${name} in a language that we speak.", tools: [languages])
  print(greeting)
  return greeting
}
""",
    "src/tools.py": '''\
from pydantic import BaseModel


class Greeting(BaseModel):
    text: str
    language: str


def languages() -> list[str]:
    """Lists the languages that we speak."""
    return ["Danish", "Spanish", "Swahili"]
''',
    "tests/conftest.py": """\
import subprocess
import sys


def pytest_configure(config):
    # The tests import out/, so bring it up to date.
    build = [sys.executable, "-m", "agencyc", "build", "src"]
    subprocess.run(build, cwd=config.rootpath, check=True)
""",
    "tests/test_main.py": """\
from out.main import main


def test_it_looks_up_our_languages_and_greets(scripted_model):
    model = scripted_model(
        {"toolCall": {"name": "languages", "args": {}}},
        {"return": {"text": "Hola, Ada", "language": "Spanish"}},
    )
    assert main.sync("Ada").data.text == "Hola, Ada"
    assert "Swahili" in model.requests[1].messages[-1]["content"]
""",
    "src/main.test.json": r"""{
  "tests": [
    {
      "description": "greets by name, with a scripted model",
      "nodeName": "main",
      "input": "\"Ada\"",
      "llmMocks": [{ "return": { "text": "Hola, Ada", "language": "Spanish" } }],
      "expectedOutput": "{\"text\": \"Hola, Ada\", \"language\": \"Spanish\"}"
    }
  ]
}
""",
    "app.py": """\
from out.main import main

result = main.sync("Ada")
print(f"That cost ${result.usage.cost:.6f}.")
""",
    ".gitignore": """\
agency.local.json
*.checkpoint.json
runs.db*
out/
.coverage
.venv/
__pycache__/
*.egg-info/
""",
}
_PYPROJECT = """\
[project]
name = "{name}"
version = "0.1.0"
requires-python = ">=3.11"
dependencies = [{agencyc}, "pydantic"]

[dependency-groups]
dev = ["pytest", "pytest-cov"]

[build-system]
requires = ["setuptools>=77"]
build-backend = "setuptools.build_meta"

[tool.setuptools.packages.find]
include = ["out*"]

[tool.pytest.ini_options]
pythonpath = ["."]

[tool.coverage.run]
plugins = ["agencyc.coverage"]
source = ["src"]
"""
_NEXT_STEPS = """
  pytest                       # with a scripted model, so it needs no key
  export OPENAI_API_KEY=...
  agencyc run src/main.agency
  agencyc build src            # writes out/, which app.py imports"""


@click.command()
@click.argument("folder", default=".", type=click.Path(file_okay=False, path_type=Path))
def init(folder: Path) -> None:
    """Start a project in FOLDER, with an agent, its tool and tests. No file is overwritten."""
    for name in ("agency.json", "src/main.agency"):
        if (folder / name).exists():
            raise ProjectError(f"{shown(folder / name)} already exists, so nothing was written")
    project = re.sub(r"[^a-z0-9]+", "-", folder.resolve().name.lower()).strip("-") or "agent"
    pyproject = _PYPROJECT.format(name=project, agencyc=json.dumps(_requirement()))
    for name, text in {"pyproject.toml": pyproject, **_FILES}.items():
        file = folder / name
        if file.exists():
            click.echo(f"Kept {shown(file)}")
        else:
            write_atomically(file, text.encode())
            click.echo(f"Wrote {shown(file)}")
    place = "" if folder == Path() else f", in {shown(folder)}"
    click.echo(f"\nNext{place}:{_NEXT_STEPS}")


def _requirement() -> str:
    """agencyc from where this copy came, since the name alone may find another package."""
    from importlib.metadata import distributions

    texts = (each.read_text("direct_url.json") for each in distributions(name="agencyc"))
    origin = json.loads(next(filter(None, texts), "{}"))
    if repository := origin.get("vcs_info"):
        return f"agencyc @ {repository['vcs']}+{origin['url']}@{repository['commit_id']}"
    return f"agencyc @ {origin['url']}" if origin else f"agencyc>={__version__}"
