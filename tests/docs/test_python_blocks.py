"""Every Python block in the documentation runs, beside a build of the README's program."""

import ast
import inspect
import sys
from dataclasses import replace
from textwrap import indent

import pytest
from opentelemetry import trace
from pytest_examples import find_examples

from agencyc.build import build
from agencyc.config import Config
from tests.support.pages import PAGES, ROOT, TUTORIAL, WALKTHROUGH, blocks_of
from tests.support.programs import write

EXAMPLES = list(find_examples(*(page for page in PAGES if page not in (WALKTHROUGH, TUTORIAL))))
TICKET = {"category": "billing", "reply": "Refunded."}
APP = """
    from out.greeting import greet


    def welcome(name):
        return greet.sync(name).data
"""
GREETING = 'node greet(name: string): string {\n  return llm("Greet ${name}")\n}\n'

# What a block must print, by a text that only it holds.
PRINTS = {
    'result.data["reply"]': "Refunded.",
    "print(result.data, result.usage.cost)": str(TICKET),
    "Next week": "Refund $20?",
}


@pytest.fixture(scope="module")
def application(tmp_path_factory):
    folder = tmp_path_factory.mktemp("application")
    support = next(each for each in blocks_of(ROOT / "README.md") if each.language == "agency")
    write(folder, {"src/support.agency": support.text, "src/greeting.agency": GREETING})
    write(folder, {"app.py": APP})
    assert build(folder / "src", folder / "out", Config()).ok
    return folder


@pytest.fixture(autouse=True)
def inside_application(application, monkeypatch):
    """Makes `out` and `app` importable, and undoes what a block sets up for the process."""
    monkeypatch.syspath_prepend(application)
    monkeypatch.chdir(application)
    monkeypatch.setattr(sys, "meta_path", [*sys.meta_path])
    monkeypatch.setattr(sys, "path_hooks", [*sys.path_hooks])
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    monkeypatch.setattr(trace, "set_tracer_provider", lambda provider: provider.shutdown())
    yield
    for name in [name for name in sys.modules if name.partition(".")[0] in ("app", "out")]:
        del sys.modules[name]


def refund_twenty(request):
    last = request.messages[-1]
    if "charged twice" in last["content"]:
        return {"toolCall": {"name": "refund", "args": {"dollars": 20}}}
    return {"return": TICKET}


def awaits_at_top_level(source):
    code = compile(source, "block", "exec", flags=ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    return bool(code.co_flags & inspect.CO_COROUTINE)


@pytest.mark.parametrize("example", EXAMPLES, ids=str)
def test_a_block_runs(example, eval_example, function_model, request, capsys):
    function_model(refund_twenty)
    saved = []
    given = {"save": saved.append, "load": saved.pop}
    if awaits_at_top_level(example.source):
        wrapped = f"async def block():\n{indent(example.source, '    ')}"
        eval_example.run(replace(example, source=wrapped), module_globals=given, call="block")
    else:
        names = eval_example.run(example)
        if "test_welcome" in names:
            names["test_welcome"](request.getfixturevalue("scripted_model"))
    printed = capsys.readouterr().out
    for mark, text in PRINTS.items():
        assert mark not in example.source or text in printed
