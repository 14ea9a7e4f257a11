"""An application's own values, types and tools, as a program meets them."""

# ruff: noqa: E501 (a table of expressions)
import datetime
import json
import re
import sys
import uuid
from decimal import Decimal

import pytest

from agency_runtime import CheckpointError, RunFailed, approve, reject
from agency_runtime.schemas.arguments import InvalidArguments
from agency_runtime.testing import ScriptedModel
from tests.support.programs import load

pytestmark = pytest.mark.anyio

HELPERS = '''
from __future__ import annotations
import dataclasses, datetime, enum, itertools, threading, uuid
from decimal import Decimal
from typing import TYPE_CHECKING, Annotated, TypedDict
import numpy
from pydantic import BaseModel, Field, SecretStr, field_validator
if TYPE_CHECKING:
    from fractions import Fraction
    from not_installed import Session

calls = []
def D(text): return Decimal(text)
def ident(): return uuid.UUID(int=7)
def day(n): return datetime.date(2026, 3, n)
def noon(): return datetime.datetime(2026, 3, 1, 12, tzinfo=datetime.UTC)
def big(): return 1311768467463790321
def flagged(): return numpy.array([False]).any()
def count(): return numpy.int64(3)
def kind(value): return type(value).__name__
def pay(*_): calls.append("pay")

class Status(enum.Enum):
    PAID = "paid"
    OPEN = "open"
def status(): return Status.PAID
def as_text(value: str): return kind(value)
def as_status(value: Status, amount: Decimal): return [value.name, repr(amount)]

@dataclasses.dataclass(order=True)
class Money:
    amount: Decimal
    def __add__(self, other): return Money(self.amount + other.amount)
def money(text): return Money(Decimal(text))

class Line(BaseModel):
    price: Decimal
    def halve(self): self.price /= 2

class Quote(BaseModel):
    id: uuid.UUID = Field(default_factory=uuid.uuid4)
    cents: int = Field(gt=0, alias="priceCents")
    margin: float = Field(0.5, exclude=True)
    key: SecretStr | None = None
    lines: list[Line] = []

    @field_validator("cents")
    @classmethod
    def doubled(cls, cents):
        calls.append("validate")
        if cents == 13:
            raise ValueError("unlucky")
        return cents * 2

    @property
    def total(self): return sum(line.price for line in self.lines)
    @total.setter
    def total(self, price): self.lines = [Line(price=price)]
    def add(self, price): self.lines.append(Line(price=price))

def quote(): return Quote(priceCents=5, key="sk-hush", lines=[Line(price="4.00")])
def cents(value): return value.cents
def margin(value): return value.margin

class Row(TypedDict):
    when: datetime.date
    status: Status

class Client:
    def ping(self): return "pong"
def client(): return Client()
def chained(): return itertools.chain([1], [2])
async def streamed():
    for n in (1, 2):
        yield {"n": n}

def lazily():
    from .lazy import Late
    return Late(3)

def google(part: Fraction, db: Session | None = None, limit: int = Field(10, ge=1, description="At most."),
           tags: Annotated[list[str], Field(default_factory=list)] = Field(default_factory=list)):
    """Finds things.

    Args:
        part: How much
            of it.
        db: The private session.

    Returns:
        What was found.
    """
    return repr((part, limit, tags))

def numpy_style(part: int):
    """Finds things.

    Parameters
    ----------
    part : int
        How much of it.
    """

def sphinx(part):
    """Finds things.

    :param part: How much of it.
    """
'''
TYPED = "const typed: { c: any, name?: number, inner: any } = { c, name: 1, inner: box }"
LAZY = "import dataclasses\n@dataclasses.dataclass\nclass Late:\n    n: int\n"
NAMES = """D, ident, day, noon, big, flagged, count, kind, pay, Status, status, as_text, as_status,
money, Quote, quote, cents, margin, Row, client, chained, streamed, lazily, google, numpy_style,
sphinx""".replace("\n", " ")


def program(body, header="main()", before=""):
    source = f'import {{ {NAMES} }} from "./helpers.py"\n{before}\nnode {header} {{\n{body}\n}}'
    loaded = load(source, {"helpers.py": HELPERS, "lazy.py": LAZY})
    return loaded.main, loaded.sibling("helpers")


EXPRESSIONS = {
    '"${D("250.00") + 5}"': "255.00",
    '"${D("0.1") + 0.2} ${D("19.90") * 3} ${-D("1.5")} ${D("-7") % 3}"': "0.3 59.70 -1.5 -1",
    '"${D("10") / 3} ${D("100") / 0.1}"': "3.333333333333333333333333333 1000",
    '"${D("1234567890123.123456789012345678") + 1}"': "1234567890124.123456789012345678",
    '[D("900") > D("1999.99"), D("0.1") <= 0.1, D("0.1") == 0.1, D("1") == true]': [False, True, True, False],
    '[D("1.50") == D("1.5"), day(1) == day(1), ident() == ident(), day(1) < day(2)]': [True] * 4,
    '[!D("0"), !D("NaN"), !flagged(), count() + 1 == 4, typeof D("1") == "number"]': [True] * 5,
    '[D("2.675").toFixed(2), D("1234.5").toLocaleString(), Math.round(D("2.5"))]': ["2.68", "1,234.5", 3],
    '"${Math.max(D("1.10"), 1)} ${Math.abs(D("-0.10"))} ${D("1.25").quantize(D("0.1"))}"': "1.10 0.10 1.2",
    '[[D("1.0")].includes(1), new Set([day(1), day(1)]).size, new Map([[ident(), 1]]).get(ident())]': [True, 1, 1],
    '[noon() > new Date("2026-03-01"), noon() == new Date("2026-03-01T12:00Z")]': [True, True],
    "[(day(3) - day(1)).days, day(1).year, noon().toISOString()]": [2, 2026, "2026-03-01T12:00:00.000Z"],
    '[big() + 1, big() - big(), big() * 2, -big(), big() % 1000]': [1311768467463790322, 0, 2623536934927580642, -1311768467463790321, 321],
    '["${big()}", JSON.parse(JSON.stringify(big())) == big(), Number("${big()}") == big()]': ["1311768467463790321", True, True],
    '["${big() / 1000}", Math.floor(big() / 1000), "${2 ** 53 + 1}"]': ["1311768467463790.321", 1311768467463790, "9007199254740992"],
    '[status() == "paid", status() == Status.PAID, status().name, "${status()}"]': [True, True, "PAID", "paid"],
    '[kind(status()), as_text(status()), as_status("open", 0.1)]': ["Status", "str", ["OPEN", "Decimal('0.1')"]],
    '["${(money("1") + money("2")).amount}", money("1") < money("2"), money("1") == money("1.0")]': ["3", True, True],
    "[quote() instanceof Quote, quote().margin, Object.keys(quote())]": [True, 0.5, ["id", "cents", "key", "lines"]],
    "[[n for n in chained()], [row.n for row in streamed()]]": [[1, 2], [1, 2]],
}  # fmt: skip


async def test_operators_and_methods_are_exact_and_replay():
    body = "const all = [\n" + ",\n".join(EXPRESSIONS) + '\n]\nraise interrupt("go?")\nreturn all'
    paused = await program(body)[0]()
    done = await program(body)[0].resume(paused.checkpoint, [approve()])
    assert dict(zip(EXPRESSIONS, done.data, strict=True)) == EXPRESSIONS


REFUSALS = {
    "ident() + 1": "Cannot use + on a UUID and a number",
    "day(1) > 5": "Cannot compare a number and a date",
    "quote() * 2": "Cannot use * on a Quote and a number",
    "client() - 1": "Cannot use - on a Client and a number",
    "big() / 11": "has no exact result",
    'D("1") / 0': "has no exact result",
    '"${client()}"': "Cannot show a Python Client",
    "[n for n in client()]": "Cannot loop over a Python Client",
}


async def test_what_has_no_meaning_throws():
    defs = "\n".join(f"def f{n}(): any {{ return {each} }}" for n, each in enumerate(REFUSALS))
    calls = ", ".join(f"f{n}().error" for n in range(len(REFUSALS)))
    errors = (await program(f"return [{calls}]", before=f"// @tc-nocheck\n{defs}")[0]()).data
    for error, expected in zip(errors, REFUSALS.values(), strict=True):
        assert expected in error


async def both_ways(body, header="main()", replies=()):
    """What a handler's approval gives, which a pause must too, and the calls after that pause."""
    main, _ = program(body, header)
    handled = await main.with_options(handler=lambda _: approve(), model=ScriptedModel(replies))()
    paused = await main.with_options(model=ScriptedModel(replies))()
    second, helpers = program(body, header)
    resumed = await second.resume(paused.checkpoint, [approve()])
    assert repr(resumed.data) == repr(handled.data)
    return resumed.data, helpers.calls


async def test_methods_and_changes_work_on_both_sides_of_a_pause():
    data, calls = await both_ways("""
        const q = quote()
        const lines = q.lines
        q.add(6)
        q.lines[0].halve()
        raise interrupt("${q.total} ${JSON.stringify(q.lines)}?")
        q.add(1)
        q.margin = 0.25
        return [lines.length, "${q.total}", cents(q), margin(q), q.key.get_secret_value()]""")
    assert (data, calls) == ([3, "9.00", 10, 0.25, "sk-hush"], [])


async def test_a_change_by_the_program_is_validated_once_and_alone():
    data, _ = await both_ways("""
        const q = quote()
        q.cents = 4
        const first = cents(q)
        raise interrupt("go?")
        const again = cents(q)
        q.cents = 13
        return [first, again, isFailure(try cents(q))]""")
    assert data == [8, 8, True]


async def test_a_model_never_sees_an_excluded_field_or_a_secret():
    model = ScriptedModel([{"toolCall": {"name": "quote", "args": {}}}, {"return": "ok"}])
    main, _ = program(
        'const q = quote()\nq.cents = 1\nllm("${q} ${{ ...q }} ${[q]}", tools: [quote])'
    )
    await main.with_options(model=model)()
    sent = json.dumps(list(model.requests[-1].messages))
    assert ("4.00" in sent, "margin" in sent, "hush" in sent) == (True, False, False)


async def test_a_models_answer_is_validated_and_the_host_gets_an_instance():
    replies = [{"return": "banana"}, {"return": {"priceCents": 13}}, {"return": {"priceCents": 2}}]
    model = ScriptedModel(replies)
    body = """const q: Quote = llm("Quote.", validationRetries: 2)
        raise interrupt("${q.id}")
        return q"""
    paused = await program(body, "main(): Quote")[0].with_options(model=model)()
    assert "unlucky" in model.requests[-1].messages[-1]["content"]
    assert "priceCents" in repr(model.requests[0])
    second, helpers = program(body, "main(): Quote")
    quote = (await second.resume(paused.checkpoint, [approve()])).data
    assert (type(quote), quote.cents, helpers.calls) == (helpers.Quote, 4, [])
    assert str(quote.id) == paused.interrupts[0].message


async def test_a_wrong_answer_fails_with_the_reply():
    main, _ = program('return llm("Quote.")', "main(): Quote")
    with pytest.raises(RunFailed, match=r"failed validation.*banana"):
        await main.with_options(model=ScriptedModel([{"return": "banana"}]))()


async def test_arguments_and_results_have_their_declared_classes():
    main, helpers = program(
        'return { made: { cents: q.cents }, row, plain: status(), other: { amount: money("1").amount } }',
        "main(q: Quote, row: Row): { made: Quote, row: Row, plain: string, other: any }",
        before="// @tc-nocheck",
    )
    data = (await main({"priceCents": 1}, {"when": "2026-03-01", "status": "open"})).data
    assert (type(data["made"]), data["made"].cents) == (helpers.Quote, 4)
    assert data["row"] == {"when": datetime.date(2026, 3, 1), "status": helpers.Status.OPEN}
    assert (type(data["plain"]), data["other"]) == (str, {"amount": Decimal(1)})
    with pytest.raises(InvalidArguments, match="greater than 0"):
        await main({"priceCents": 0}, data["row"])


async def test_a_tools_parameters_come_from_its_annotations_fields_and_docstring():
    call = {"name": "google", "args": {"part": "1/3", "limit": None}}
    model = ScriptedModel([{"toolCall": call}, {"return": "ok"}])
    main, _ = program(
        'llm("Go.", tools: [google.partial(db: null), numpy_style, sphinx])\nreturn google(1)'
    )
    assert (await main.with_options(model=model)()).data == "(Fraction(1, 1), 10, [])"
    assert model.requests[-1].messages[-1]["content"] == "(Fraction(1, 3), 10, [])"
    tools = model.requests[0].tools
    for tool in tools:
        assert tool.parameters["properties"]["part"]["description"] == "How much of it."
    assert "private" not in repr(tools)
    assert "What was found" in tools[0].description
    limit = tools[0].parameters["properties"]["limit"]
    assert (limit["description"], limit["anyOf"][0]["minimum"]) == ("At most.\nDefault: 10", 1)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("const c = client()", "c.ping()"),
        ("const c = client()", "pay()\nreturn c.ping()"),
        ("const c = client()", "return c"),
        ("const box = { c: client() }", "pay()\nconst r = try pay(box.c)"),
        ("const all = [client()]", "pay()\nfor (c in all) { c.ping() }"),
        ("shared = client()", "pay()\nuse()"),
        ("const box = { c: client() }", "pay()\nopen(1, box)"),
        ("const box = { c: client() }", "pay()\nopen(box: box, n: 1)"),
        ("const box = { c: client() }", "pay()\nopen(1, { c: box.c })"),
        ("const box = { c: client() }", "pay()\nconst same = box\nsame.c.ping()"),
        ("const box = { c: client() }", "pay()\nconst { c } = box\nc.ping()"),
        ("const box = { c: client() }", "pay()\nreturn [1].map(\\n -> box.c.ping())"),
        ("const all = [client()]", "pay()\nall[0].ping()"),
        ("const all = [{ c: client() }]", "pay()\nreturn [each.c.ping() for each in all]"),
        ("const all = [{ c: client() }]", "pay()\nfor (each in all) { pay(each) }"),
        ("const map = new Map([[1, client()]])", "pay()\npay(map.get(1))"),
        ("const all = [{ c: client() }]", "pay()\nreturn all.map(\\each -> pay(each))"),
        ("const all = [{ c: client() }]", "pay()\nreturn fork(all) as each { return pay(each) }"),
        ("const all = [{ c: client() }]", "pay()\nreturn [pay(each) for each in all]"),
        ("const box = { c: client() }", "pay()\ngoto last(box)"),
        ("const f = open.partial(box: { c: client() })", "pay()\nf(1)"),
        ('const f = kind.partial(value: client()).rename("f")', "pay()\nf()"),
        ("const all = [kind.partial(value: client())]", 'pay()\nllm("Go.", tools: all)'),
        ("const c = client()\nconst f = \\n -> c.ping()", "pay()\nf(1)"),
        ("const made = try client()", "pay()\npay(made catch null)"),
    ],
)
async def test_a_value_that_was_lost_refuses_the_resume_and_keeps_the_pause(before, after):
    shared = "let shared: any = null\ndef use() { return shared.ping() }"
    shared += "\ndef open(n: number, box: any) { return box.c.ping() }"
    shared += "\nnode last(box: any) { return pay(box) }"
    main, helpers = program(f'{before}\nraise interrupt("go?")\n{after}', before=shared)
    paused = await main()
    with pytest.raises(CheckpointError, match="Client that client returned"):
        await main.check_resume(paused.checkpoint)
    with pytest.raises(CheckpointError, match="Client that client returned"):
        await main.resume(paused.checkpoint, [approve()])
    assert helpers.calls == []
    mended, _ = program(f'{before}\nraise interrupt("go?")\nreturn "mended"', before=shared)
    assert (await mended.resume(paused.checkpoint, [approve()])).data == "mended"


@pytest.mark.parametrize(
    "after",
    [
        "pay()\npay(box.name)",
        "pay()\npay(typed.name, typed.inner.name)",
        "pay()\nc = client()\nc.ping()",
        "pay()\nif (c != null) { pay() }",
        "pay()\nbill(box, 2)\nbill(n: 2, box: box)",
        "pay()\nconst same = box\npay(same.name)",
        "pay()\nconst names = [1].map(\\n -> pay(box.name))",
        "const f = bill.partial(box: box)\npay()\nf(2)",
        "const f = \\n -> pay(box.name)\npay()\nf(2)",
        'if (answer == "x") { pay()\nc.ping() }',
    ],
)
async def test_a_lost_value_that_is_not_needed_is_no_obstacle(after):
    main, _ = program(
        f'let c = client()\nconst box = {{ c, name: 1 }}\n{TYPED}\nconst answer = interrupt("go?")\n{after}\nreturn 1',
        before="def bill(box: any, n: number) { return pay(box.name, n) }",
    )
    paused = await main()
    await main.check_resume(paused.checkpoint)
    assert (await main.resume(paused.checkpoint, [approve()])).data == 1


async def test_an_object_is_as_true_as_its_class_says_across_a_pause():
    helpers = """
import dataclasses, numpy
@dataclasses.dataclass
class Verdict:
    ok: bool
    def __bool__(self): return self.ok
class Closed:
    def __bool__(self): return False
def made(): return [Verdict(True), Verdict(False), Closed(), object(), numpy.zeros(2)]
"""
    source = """import { made } from "./truth.py"
        node main() {
          const truths = [Boolean(each) for each in made()]
          raise interrupt("go?")
          return truths
        }"""
    main = load(source, {"truth.py": helpers}).main
    done = await main.resume((await main()).checkpoint, [approve()])
    assert done.data == [True, False, False, True, True]


async def test_a_dict_goes_back_with_keys_that_agency_has_no_form_for():
    source = """import { made, same } from "./keys.py"
        node main() {
          const table = made()
          raise interrupt("go?")
          return same(table)
        }"""
    helpers = """
import dataclasses
@dataclasses.dataclass(frozen=True)
class Key:
    n: int
def made(): return {(1, "a"): 1, frozenset([2]): 2, Key(3): 3}
def same(table): return table == made()
"""
    main = load(source, {"keys.py": helpers}).main
    assert (await main.with_options(handler=lambda _: approve())()).data is True
    assert (await main.resume((await main()).checkpoint, [approve()])).data is True


async def test_a_long_texts_start_decides_a_match_only_where_its_end_cannot():
    source = """node main(text: string) {
      return [text =~ re/a+b/, text =~ re/b+$/, text =~ re/b\\b/, text =~ re/b(?![bc])/, text =~ re/c/]
    }"""
    found = (await load(source).main("a" + "b" * 5000 + "c")).data
    assert found == [True, False, False, False, True]


async def test_a_literal_whose_type_is_a_model_has_its_defaults_across_a_pause():
    main, helpers = program("""
        const one: Quote = { cents: 2 }
        const all: Quote[] = [{ cents: 3 }]
        const id = one.id
        raise interrupt("go?", { id })
        return [one.margin, one.lines.length, all[0].total, cents(one), "${id}"]
    """)
    paused = await main()
    done = await main.resume(paused.checkpoint, [approve()])
    assert done.data == [0.5, 0, 0, 4, paused.interrupts[0].data["id"]]
    assert helpers.calls == ["validate"] * 2


async def test_a_dict_is_read_by_the_text_of_its_keys():
    source = """import { made } from "./keys.py"
        node main() { return made().map(\\d -> Object.keys(d).map(\\key -> d[key])) }"""
    helpers = "import uuid\ndef made(): return [{7: 'a'}, {uuid.uuid4(): 'b'}]"
    assert (await load(source, {"keys.py": helpers}).main()).data == [["a"], ["b"]]


async def test_a_rejection_needs_no_lost_value():
    main, _ = program('const c = client()\nraise interrupt("go?")\nreturn c.ping()')
    done = await main.resume((await main()).checkpoint, [reject("no thanks")])
    assert done.data.error == "no thanks"


async def test_a_class_that_is_not_loaded_is_not_imported():
    body = 'const late = lazily()\nraise interrupt("go?")\npay(late.n)\nreturn kind(late)'
    main, helpers = program(body)
    paused = await main()
    lazy = sys.modules.pop(f"{helpers.__package__}.lazy")
    with pytest.raises(CheckpointError, match=r"has not loaded that class. Import \S+lazy"):
        await main.resume(paused.checkpoint, [approve()])
    assert (lazy.__name__ in sys.modules, helpers.calls) == (False, [])
    sys.modules[lazy.__name__] = lazy
    assert (await main.resume(paused.checkpoint, [approve()])).data == "Late"


async def test_an_interrupts_data_is_json_for_the_host_and_as_it_was_for_a_handler():
    main, _ = program('raise shop::pay("Pay?", { amount: D("19.90"), id: ident(), n: big() })')
    seen = []
    await main.with_options(handler=lambda asked: seen.append(asked["data"]) or approve())()
    assert seen == [{"amount": Decimal("19.90"), "id": uuid.UUID(int=7), "n": 1311768467463790321}]
    assert (await main()).interrupts[0].data == json.loads(json.dumps(seen[0], default=str))


async def test_a_static_that_holds_a_secret_is_not_stored():
    body = 'raise interrupt("go?")\nreturn fixed.key.get_secret_value()'
    main, _ = program(body, before="static const fixed = quote()")
    paused = await main()
    assert "hush" not in paused.checkpoint
    assert (await main.resume(paused.checkpoint, [approve()])).data == "sk-hush"


async def test_a_decimal_serves_as_a_limit_or_an_option():
    main, _ = program(
        'return guard(cost: D("0.5")) as { return llm("Go.", temperature: D("0.2")) }'
    )
    model = ScriptedModel([{"return": "ok"}])
    assert (await main.with_options(model=model)()).data.value == "ok"
    assert model.requests[0].temperature == 0.2


async def test_a_field_that_the_program_adds_is_kept_and_a_setter_runs():
    data, _ = await both_ways("""
        const q: any = quote()
        const m: any = money("1")
        q.note = "rush"
        m.note = "cash"
        q.total = 7
        pay(q, m)
        raise interrupt("go?")
        pay(q, m)
        return [JSON.parse("${q}").note, "${m}", "${q.lines}"]""")
    assert data == ["rush", '{"amount":"1","note":"cash"}', '{"price":"7"}']


async def test_branches_share_an_object_after_a_pause_as_before_it():
    data, _ = await both_ways("""
        const q = quote()
        raise interrupt("go?")
        fork(range(4)) as n { q.add(1) }
        return q.lines.length""")
    assert data == 5


async def test_values_cross_a_goto_and_then_a_pause():
    after = 'node after(q: Quote, c: any) { raise interrupt("go?")\nreturn [cents(q), kind(c)] }'
    body = "goto after(quote(), status())"
    paused = await program(body, before=after)[0]()
    second, helpers = program(body, before=after)
    done = await second.resume(paused.checkpoint, [approve()])
    assert (done.data, helpers.calls) == ([10, "Status"], [])


async def test_a_static_of_a_class_that_its_helper_imports_late():
    body, static = 'raise interrupt("go?")\nreturn kind(late)', "static const late = lazily()"
    paused = await program(body, before=static)[0]()
    for name in [name for name in sys.modules if re.fullmatch(r"program_\d+\.lazy", name)]:
        del sys.modules[name]
    second, _ = program(body, before=static)
    assert (await second.resume(paused.checkpoint, [approve()])).data == "Late"


async def test_a_tools_result_that_cannot_be_shown_names_its_type():
    model = ScriptedModel([{"toolCall": {"name": "client", "args": {}}}, {"return": "ok"}])
    await program('llm("Go.", tools: [client])')[0].with_options(model=model)()
    told = model.requests[-1].messages[-1]["content"]
    assert ("Cannot show a Python Client" in told, "do not repeat" in told) == (True, True)
