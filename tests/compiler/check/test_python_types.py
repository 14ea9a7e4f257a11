"""What the checker makes of Python's classes and signatures, which it reads and never runs."""

import subprocess
import sys

import pytest

from agencyc.build import build
from agencyc.config import Config
from agencyc.pipeline import compile_sources
from tests.support.linters import assert_passes_mypy
from tests.support.programs import write

SHOP = """
from __future__ import annotations

import enum
import functools
from dataclasses import dataclass, field
from decimal import Decimal
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Generic, Literal, NotRequired, TypeVar

import pydantic
from pydantic import BaseModel, ConfigDict, Field
from typing_extensions import TypedDict

if TYPE_CHECKING:
    from collections.abc import Callable

T = TypeVar("T")
Size = Literal["small", "large"]


class Color(enum.Enum):
    RED = "red"
    GREEN = "green"


class Tone(str, enum.Enum):
    WARM = "warm"


class Speed(enum.StrEnum):
    FAST = enum.auto()


@dataclass
class Line:
    sku: str
    count: int = 1
    notes: list[str] = field(default_factory=list)
    LIMIT: ClassVar[int] = 5


class Priced(BaseModel):
    price: Annotated[float, Field(gt=0)]


class Quote(Priced):
    color: Color
    tax: Decimal = Decimal(0)
    lines: list[Line] = Field(default_factory=list)
    note: str | None = None
    parent: "Quote | None" = None

    @property
    def label(self) -> str:
        return f"{self.price}"


class Mail(pydantic.BaseModel):
    reply_to: str = Field(alias="replyTo")


class Loose(BaseModel):
    model_config = ConfigDict(extra="allow")
    name: str


class Page(BaseModel, Generic[T]):
    items: list[T]


class Address(TypedDict):
    city: str
    zip: NotRequired[str]


class Client:
    def __init__(self, url: str, *, retries: int = 3) -> None:
        self.url = url


def changed(function: Callable[..., Any]) -> Callable[..., Any]:
    return functools.partial(function, 1)


@changed
def decorated(first: int, second: int) -> int:
    return first + second


def find(number: int, *, size: Size = "small") -> Quote | None:
    return Quote(price=number, color=Color.RED)


def cheapest() -> Priced:
    return Quote(price=1, color=Color.RED)


def total() -> Decimal:
    return Decimal("1.10")


def pack(line: Line, color: Color = Color.RED, /, **more: Any) -> list[str]:
    return [line.sku]


def send(mail: Mail) -> None: ...
"""
NAMES = (
    "Address, Client, Color, Line, Loose, Mail, Page, Quote, Size, Speed, cheapest, decorated, "
    "find, pack, send, total"
)


def program(body):
    return (
        f'import {{ {NAMES} }} from "./shop.py"\nimport * as shop from "./shop.py"\n'
        "type Box = { quote: Quote, color: Color }\n"
        f"node main(q: Quote, given: any) {{\n{body}\n}}"
    )


def problems(body):
    found = compile_sources({"a.agency": program(body), "shop.py": SHOP}).diagnostics
    return [(each.code, f"{each.message}; {each.hint}") for each in found]


WRONG = {
    "return q.prise": ("AG2011", "did you mean `price`"),
    "return q.lines[0].cuont": ("AG2011", "did you mean `count`"),
    "return q.note.length": ("AG2008", "may be null"),
    "return find(1).colour": ("AG2011", "`Quote` has no `.colour`"),
    "return shop.find(1).parent.colour": ("AG2011", "`Quote` has no `.colour`"),
    "const p: Page<Line> = given\nreturn p.items[0].cuont": ("AG2011", "did you mean `count`"),
    'const a: Address = { city: "Oslo", zipp: "1" }': ("AG2003", "did you mean `zip`"),
    "const l: shop.Line = { count: 2 }": ("AG2001", "it lacks `sku`"),
    "const l: shop.Lime = given": ("AG4008", "did you mean `Line`"),
    'const c: Color = "gren"': ("AG2001", "did you mean `green`"),
    'const s: Speed = "FAST"': ("AG2001", "must be `Speed`"),
    "const f: find = given": ("AG1006", "`find` is not a type"),
    "const n: number = pack(given)": ("AG2001", "`string[]`"),
    "return Color.BLUE": ("AG2011", "`Color` has no `.BLUE`"),
    "return shop.Tone.COLD": ("AG2011", "has no `.COLD`"),
    "return shop.fynd(1)": ("AG2011", "did you mean `find`"),
    "return find()": ("AG6016", "needs a value for `number`"),
    'return find(1, "large")': ("AG6016", "`find(number, size: ...)`"),
    'return find(1, sise: "large")': ("AG6025", "did you mean `size`"),
    "return find(1, number: 2)": ("AG6026", "by position and by name"),
    'return find("one")': ("AG6019", "must be `number`"),
    "return find(null)": ("AG6019", "must be `number`"),
    'return find(1, size: "huge")': ("AG6019", '"small" | "large"'),
    'return pack("A-1")': ("AG6019", "must be `Line`"),
    "return pack({ count: 2 })": ("AG6019", "needs a value for `sku`"),
    "return pack(line: given)": ("AG6016", "needs a value for `line`"),
    "return Quote(price: 1)": ("AG6016", "needs a value for `color`"),
    "return new Client()": ("AG6016", "needs a value for `url`"),
}


@pytest.mark.parametrize("body", WRONG)
def test_what_is_certainly_wrong_is_reported(body):
    [(code, text)] = problems(body)
    assert code == WRONG[body][0]
    assert WRONG[body][1] in text


RIGHT = [
    "return [q.label, q.model_dump(), q.lines[0].LIMIT, q.tax.quantize(given), q.color.name]",
    "return [find(1).note.length, find(true), find(given, size: given), find(...given)]",
    "const found = find(1)\nif (found == null) { return 0 }\nreturn found.price + 1",
    "return match (find(1)) {\n null => 0\n _ => 1\n}",
    'let size = "small"\nsize = given\nreturn find(1, size: size)',
    "const count: number | null = given\nreturn find(count)",
    'return [cheapest().color, decorated("any", "thing", "goes").at.all]',
    'return [send({ replyTo: "a@example.com" }), Mail(replyTo: "a@example.com")]',
    "const loose: Loose = given\nreturn loose.anything",
    'return [pack({ sku: "A" }, Color.GREEN, line: 1), pack(Line("A"), "red")]',
    'return [new Client("u", retries: 1).url, (total() * 2).quantize(given), (given - given).days]',
    'const made: Quote = { price: 1, color: "red" }\nconst n: number = total()\nreturn [made, n]',
    'const box: Box = { quote: q, color: "red" }\nbox.color = "green"\nreturn box.quote.price',
    'const all: Quote[] = []\nall.push({ price: 1, color: "red" })\nall.push(q)\nreturn all[0]',
    'let c: Color = "red"\nc = q.color\nif (c == "red") { return c.toUpperCase() }\nreturn c',
    'const c: Color = llm("?")\nreturn match (c) {\n "red" => 1\n "green" => 2\n}',
    'const some: Partial<Quote> = llm("?")\nconst p: Page<Line> = llm("?")\nreturn [some, p]',
    'const asked: shop.Quote! = llm("?")\nif (given is Quote) { return given.price }\nreturn asked',
    "const priced: { price: number } = q\nconst { lines } = q\nreturn [priced, lines]",
    'const a: Address = { city: "Oslo" }\na.city = a.zip ?? "?"\nconst s: Size = "small"\nreturn s',
    "return [Color.RED.name, q.color == Color.RED, q.note?.length, q.parent?.color.value]",
    "const c: Color = Color.RED\nlet d = Color.RED\nd = Color.GREEN\nd = c\nreturn d",
    "return match (q.color) {\n Color.RED => 1\n shop.Color.GREEN => 2\n}",
    "for (line in q.lines) { line.count += 1 }\nreturn { ...q, price: 2 }",
]


@pytest.mark.parametrize("body", RIGHT)
def test_what_may_be_right_is_accepted(body):
    assert problems(body) == []


@pytest.mark.parametrize(
    "helper",
    [
        "from os.path import *",
        "def __getattr__(name): ...",
        "globals()['f'] = print",
        "def setup():\n    global g, f\n    f = print",
        "def f(): ...\nfrom os import *",
        "def f(): ...\nf = print",
        "import sys\nif sys.argv:\n    def f(): ...\nelse:\n    def f(x): ...",
        "try:\n    from missing import f\nexcept ImportError:\n    def f(): ...",
        "from math import sqrt as f",
        "from .helper import f",
        "for f in [print]: pass",
        "class f(Unknown): ...",
    ],
)
def test_what_cannot_be_told_is_any(helper):
    source = 'import { f } from "./helper.py"\nnode main(x: f): string { return f(x.y).z }'
    assert compile_sources({"a.agency": source, "helper.py": helper}).diagnostics == []


def test_generated_code_names_the_classes_and_passes_ruff_and_mypy(tmp_path):
    nodes = (f"node n{n}(q: Quote, given: any) {{\n{body}\n}}" for n, body in enumerate(RIGHT))
    typed = """
        def pick(colors: Color[], box: Box): Color { return colors[0] ?? box.color }
        def cost(priced: { price: number }): Quote { return { ...priced, color: "red" } }
        node ask(q: Quote): Quote {
          print(pick(["red"], { quote: cost(q), color: q.color }).length, cost(q).price)
          return llm("Quote it")
        }
    """
    write(tmp_path, {"src/a.agency": "\n".join([program(""), *nodes, typed]), "src/shop.py": SHOP})
    assert build(tmp_path / "src", tmp_path / "out", Config()).ok
    code = (tmp_path / "out/a.py").read_text()
    assert "async def ask(q: Quote) -> Quote:" in code
    assert 'llm("Quote it", output=Quote' in code
    command = [sys.executable, "-m", "ruff", "check", "--isolated", "--no-cache", "out/a.py"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    assert_passes_mypy("out/a.py", cwd=tmp_path)


@pytest.fixture
def installed(tmp_path, monkeypatch):
    files = {
        "billing/__init__.py": "raise SystemExit('it ran')\nfrom .models import Invoice",
        "billing/models.py": "import typing\nclass Invoice(typing.TypedDict):\n due: int",
        "billing/tools.py": "def late(days: int): ...",
    }
    write(tmp_path / "site", files)
    monkeypatch.syspath_prepend(tmp_path / "site")

    def messages(source):
        write(tmp_path, {"src/a.agency": source})
        result = build(tmp_path / "src", tmp_path / "out", Config())
        return [each.message for each in result.diagnostics]

    return messages


def test_an_installed_module_is_read_through_its_re_exports(installed, tmp_path):
    source = 'import { Invoice, tools } from "billing"\nnode f(i: Invoice) { tools.late(i.due) }'
    assert installed(source) == []
    assert installed(source.replace("(i.due)", "()")) == ["`tools.late` needs a value for `days`"]
    assert installed(source) == []
    models = tmp_path / "site/billing/models.py"
    models.write_text(models.read_text().replace("due", "owed"))
    assert installed(source) == ["`Invoice` has no `.due`"]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ('import { Invoyce } from "billing"', ["`Invoyce` is not defined in `billing`"]),
        ('import { late } from "billing.tool"', ["cannot find module `billing.tool`"]),
        ('import { dednet } from "textwrap"', ["`dednet` is not defined in `textwrap`"]),
        ('import { join } from "os.path"\nimport { IGNORECASE } from "re"', []),
        ('import { sqrt } from "math"\nimport { parse } from "urllib"', []),
    ],
)
def test_a_name_that_an_installed_module_lacks(installed, source, expected):
    assert installed(source) == expected


@pytest.mark.parametrize(
    "source", ['import os from "os"\nconst home = os.homedir()', 'import { homedir } from "os"']
)
def test_a_member_of_nodes_os_gets_its_replacement(source):
    [problem] = compile_sources({"a.agency": source}).diagnostics
    assert 'env("HOME")' in problem.hint
