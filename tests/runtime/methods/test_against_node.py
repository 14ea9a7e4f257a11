"""Operators, formatting and built-ins give what Node gives, on seeded arguments.

Each side reports a value as `console.log` shows it, so the comparison covers `print` too.
"""

import itertools
import json
import math
import random
import re
import shutil
import struct
import subprocess
import time

import pytest

from agency_runtime import values
from agency_runtime.methods import ROWS, lookup
from agency_runtime.values import URL, AgencyError, Date, Error, Map, Regex, Set, URLSearchParams

pytestmark = pytest.mark.skipif(not shutil.which("node"), reason="needs Node")

# Our deliberate differences: there is one null, and an iterator is an array.
NODE_PROGRAM = """
const asOurs = (v) =>
  v === undefined ? null
  : Array.isArray(v) ? Object.assign(Array.from(v, asOurs), v.input === undefined ? {} :
      { index: v.index, input: v.input, groups: v.groups ? asOurs({ ...v.groups }) : null })
  : v instanceof URL || v instanceof URLSearchParams || v instanceof Error ? String(v)
  : v?.next ? asOurs([...v])
  : (v instanceof Object ? v.constructor === Object : v && typeof v === "object")
    ? Object.fromEntries(Object.entries(v).map(([key, item]) => [key, asOurs(item)]))
  : v;
const run = (source) => {
  try { return require("util").inspect([asOurs(eval(source))]); } catch { return "throws"; }
};
console.log(JSON.stringify(JSON.parse(require("fs").readFileSync(0, "utf8")).map(run)));
"""

NUMBERS = [0, -0.0, 1, -1, 2, 3, -7, 0.5, -2.5, 2.5, 1.005, 16, 255, 1234567.891, 1e-7, 1e21]
EDGES = [2**53, -(2**53), 2**40, 1e308, 5e-324, math.inf, -math.inf, math.nan]
TEXTS = ["", "a", "b", "-", "a-b-c", " a  b\n", "Hello, World", "éa", "12", "0x1F", "3.5kg", "1e3"]
TEXTS += ["-0", "$1|$&|$$|$`|$'|$<n>|$10", "a b&c=d/é%20", "%E2%82%AC%2F", "YQ", '{"a":[1.0,-0]}']
ARRAYS = [[], [1], [10, 9, 1, 9], ["b", "a", "c"], [1, [2, [3]], "1", True], [math.nan, 0, False]]
REGEXES = [
    Regex(source, flags)
    for source in ("-", r"(\w)-(x)?", r"(?<n>[aé(])", r"\s*", "^", "(?<=a)|L")
    for flags in ("", "g", "gi", "y")
]
DATES = [Date(instant) for instant in (0, 1709993100250, 1719792000000, 946684799999, math.nan)]
DATE_TEXTS = [
    *("2024", "2024-03", "2024-03-09", "2024-02-30", "2024-13-01", "2024-03-09T14:05", "nonsense"),
    *("2024-03-09T14:05:06.7891Z", "2024-03-09 14:05:06+05:30", "2024-03-09T25:00", "2024/3/9"),
    *("2024-03-10T02:30", "2024-11-03T01:30", "+012024-01-01", "-000001-01-01", "3/9/2024"),
    *("March 9, 2024", "9 Mar 2024 2:05 PM", "Sat, 09 Mar 2024 14:05:06 GMT", "March 2024"),
    "Sat Mar 09 2024 14:05:06 GMT-0800 (Pacific Standard Time)",
]
ADDRESSES = [
    "https://U:p@Example.com:443/a/../b c?q=1&q=2#top",
    "http://h:81",
    "/x?y",
    "mailto:a@b",
]
PRIMITIVES = [None, True, False, *NUMBERS, *EDGES, *TEXTS[:3], *TEXTS[8:13]]

RECEIVERS = {
    "array": ARRAYS,
    "string": TEXTS,
    "number": NUMBERS + EDGES,
    "boolean": [True, False],
    "regex": REGEXES,
    "Set": [Set(items) for items in ARRAYS],
    "Map": [Map(), Map([["a", 1], [1, "b"], [True, [0]]])],
    "Date": DATES,
    "URL": [URL(ADDRESSES[0]), URL(ADDRESSES[1])],
    "URLSearchParams": [URLSearchParams("?a=1&b=x+y~&a=%C3%A9&c"), URLSearchParams()],
    "Error": [Error("bad"), Error()],
}
ARGUMENTS = {
    "number": [0, 1, 2, 3, 7, 16, -1, -2, -9, 1.5, math.nan],
    "string": TEXTS,
    "string | regex": TEXTS[:5] + REGEXES,
    "regex | string": TEXTS[:5] + REGEXES,
    "string | URL": ADDRESSES,
    "number | string": [0, 2, 99, "\t"],
    "null": [None],
}
ANYTHING = [True, False, 0, 1, 9, -2.5, math.nan, *TEXTS, *ARRAYS]
OBJECTS = [{}, {"a": 1, "b": [None, {"c": 'x"\n'}], "d": {}}, ["x"], "ab"]
ENTRIES = [[], [["a", 1], ["b", [2]], ["a", 3]]]
BY_NAME = {"flags": ["", "ig", "q"], "codes": [65, 233], "sources": OBJECTS[:2]}
FIRST_ARGUMENTS = {
    r"Math\..*": NUMBERS + EDGES,
    r"Date|Date\.parse": DATE_TEXTS,
    r"Date\.UTC": [99, 2024, math.nan],
    r"URL|URL\.canParse": ADDRESSES,
    r"URLSearchParams": ["?a=1&b", {"a": 1, "b c": "é"}, *ENTRIES],
    r"Map|Object\.fromEntries": ENTRIES,
    r"Set|Array\.from": [*ARRAYS, "aba"],
    r"Array": [0, 2, -1, "a"],
    r"Object\.(keys|values|entries|hasOwn)|JSON\.stringify": OBJECTS,
    r"Object\.assign": [{"a": 0}],
    r"RegExp": ["a+", "(", REGEXES[1]],
    r"toString": [2, 10, 16, 1],
    r"set(UTC)?FullYear": [1999, 2030],
    r"normalize": ["NFD", "NFKC", "x"],
    r"localeCompare": ["", "a", "A", "B", "Éa", "ea", "9"],
}
# Node has no `color`, and names time zones from tables of its own.
NOT_COMPARED = re.compile(r"global color\..*|Date (toString|toTimeString)")
# The last digit of these depends on the C library.
APPROXIMATE = re.compile(r"Math\.(a?(sin|cos|tan).*|exp.*|log.*|cbrt|hypot|pow)")


def javascript(value):
    match value:
        case bool() | str() | None:
            return json.dumps(value)
        case int() | float():
            return f"({values.display(value)})"
        case list():
            return f"[{', '.join(map(javascript, value))}]"
        case dict():
            fields = (f"{json.dumps(key)}: {javascript(item)}" for key, item in value.items())
            return f"({{{', '.join(fields)}}})"
        case Regex():
            return str(value)
        case Error():
            return f"new Error({javascript(value.read('message'))})"
    return f"new {type(value).__name__}({javascript(value.state())})"


def outcome(function, *arguments):
    try:
        value = function(*values.deep_copy(list(arguments)))
    except AgencyError:
        return "throws"
    return values.display(
        [str(value) if isinstance(value, (URL, URLSearchParams, Error)) else value]
    )


def assert_node_agrees(cases, simplify=str):
    """Take pairs of JavaScript source and our outcome."""
    sources, ours = zip(*cases, strict=True)
    node = subprocess.run(
        ["node", "-e", NODE_PROGRAM],
        input=json.dumps(sources),
        capture_output=True,
        encoding="utf-8",
        check=True,
    )
    differences = [
        f"{source}\n  node: {theirs}\n  ours: {mine}"
        for source, mine, theirs in zip(sources, ours, json.loads(node.stdout), strict=True)
        if simplify(mine) != simplify(theirs)
    ]
    assert not differences, "\n".join(differences)


def to_twelve_digits(text):
    return re.sub(r"\d[\d.]{12,}(e[+-]\d+)?", lambda number: f"{float(number[0]):.12g}", text)


def binary_cases(operators):
    operands = [*PRIMITIVES, [], [2], [1, 2]]
    for symbol, function in operators.items():
        for left, right in itertools.product(operands, repeat=2):
            source = f"{javascript(left)} {symbol} {javascript(right)}"
            yield source, outcome(function, left, values.deep_copy(right))


def test_binary_operators():
    operators = {
        "+": values.add,
        "-": values.subtract,
        "*": values.multiply,
        "/": values.divide,
        "%": values.remainder,
        "===": values.equal,
        "<": values.less,
        "<=": values.at_most,
        ">": values.greater,
        ">=": values.at_least,
        "in": values.has_key,
    }
    assert_node_agrees(binary_cases(operators))
    assert_node_agrees(binary_cases({"**": values.power}), to_twelve_digits)


def test_unary_operators_and_indexing():
    operators = {
        "-{}": values.negate,
        "!!{}": values.truthy,
        "typeof {}": values.type_of,
        "[5, 6, 7][{}]": lambda key: values.index([5, 6, 7], key),
        "'abc'[{}]": lambda key: values.index("abc", key),
    }
    assert_node_agrees(
        (source.format(javascript(value)), outcome(function, value))
        for source, function in operators.items()
        for value in [*PRIMITIVES, *ARRAYS, *DATES, {}]
    )


def test_number_text():
    chance = random.Random(1)
    numbers = [struct.unpack("d", chance.randbytes(8))[0] for _ in range(300)]
    numbers += [round(chance.uniform(-9, 9), chance.randrange(17)) * 10.0**e for e in range(-9, 24)]
    numbers += [round(chance.uniform(0, 99), 3) for _ in range(300)]
    cases = [(repr(number), values.display([number])) for number in numbers if number == number]
    for name in ("toFixed", "toPrecision", "toExponential"):
        method = lookup("number", name).implementation
        for number in numbers:
            digits = chance.choice([1, 2, 5, 30])
            cases.append(
                (f"{javascript(number)}.{name}({digits})", outcome(method, number, digits))
            )
    assert_node_agrees(cases)


def random_value(chance, depth):
    kind = chance.randrange(8 if depth else 3)
    size = chance.choice([0, 1, 2, 3, 7, 12] if depth > 1 else [1, 6, 7, 17, 40, 101, 130])
    if kind == 0:
        return chance.choice([*PRIMITIVES, *DATES, *REGEXES[:2]])
    if kind == 1:
        return "".join(chance.choices("abc '\"`\n\\\x01é${", k=chance.choice([1, 4, 9, 75, 90])))
    if kind == 2:
        return chance.randrange(10 ** chance.randrange(1, 7))
    if kind == 3:
        return [chance.randrange(10 ** chance.randrange(1, 5)) for _ in range(size)]
    if kind == 4:
        return ["ab"[: chance.randrange(3)] * chance.randrange(6) for _ in range(size)]
    items = [random_value(chance, depth - 1) for _ in range(min(size, 8))]
    keys = ["a", "b c", "longer_name", "$", "é", "it's", "_1", ""]
    pairs = list(zip(keys, items, strict=False))
    return chance.choice([items, items, dict(pairs), dict(pairs), Set(items), Map(pairs)])


def test_print_and_json():
    chance = random.Random(2)
    samples = [random_value(chance, chance.randrange(1, 4)) for _ in range(600)]
    cases = [(javascript(value), values.display([value])) for value in samples]
    cases += [
        (f"JSON.stringify({javascript(value)}, null, 1)", outcome(values.to_json, value, 1))
        for value in samples
    ]
    assert_node_agrees(cases)


def random_arguments(chance, row):
    arguments = []
    for parameter in row.parameters:
        if parameter.name in ("locale", "options") or (
            parameter.optional and chance.random() < 0.3
        ):
            break
        pool = BY_NAME.get(parameter.name) or ARGUMENTS.get(parameter.type.text, ANYTHING)
        if not arguments:
            special = (
                pool for name, pool in FIRST_ARGUMENTS.items() if re.fullmatch(name, row.name)
            )
            pool = next(special, pool)
        arguments += chance.choices(pool, k=chance.randint(1, 3) if parameter.variadic else 1)
    return [values.deep_copy(argument) for argument in arguments]


def row_cases(chance, row):
    if row.receiver in ("global", "new"):
        callee = f"new {row.name}" if row.receiver == "new" else row.name
        if row.is_property:
            yield callee, values.display([row.implementation])
            return
        for _ in range(40):
            arguments = random_arguments(chance, row)
            yield callee + argument_list(arguments), outcome(row.implementation, *arguments)
        return
    for receiver in RECEIVERS[row.receiver]:
        if row.is_property:
            yield f"{javascript(receiver)}.{row.name}", outcome(values.field, receiver, row.name)
            continue
        for _ in range(8 if row.parameters else 1):
            arguments = random_arguments(chance, row)
            call = row.name + argument_list(arguments)
            yield (
                f"{javascript(receiver)}.{call}",
                outcome(row.implementation, receiver, *arguments),
            )
            if row.receiver in ("array", "Set", "Map", "URLSearchParams"):
                after = f"{{ const it = {javascript(receiver)}; it.{call}; it }}"
                yield after, outcome(receiver_after, row, receiver, *arguments)


def receiver_after(row, receiver, *arguments):
    row.implementation(receiver, *arguments)
    return receiver


def argument_list(arguments):
    return f"({', '.join(map(javascript, arguments))})"


def built_in_cases(keep):
    chance = random.Random(3)
    for general in ROWS:
        row = general.plain or general
        if (
            keep(row)
            and not row.is_async
            and not NOT_COMPARED.fullmatch(f"{row.receiver} {row.name}")
        ):
            yield from row_cases(chance, row)


@pytest.fixture
def time_zone(request, monkeypatch):
    monkeypatch.setenv("TZ", request.param)
    time.tzset()
    yield
    monkeypatch.undo()
    time.tzset()


def is_about_dates(row):
    return "Date" in (row.receiver, row.name.partition(".")[0])


def test_built_ins():
    exact = built_in_cases(
        lambda row: not is_about_dates(row) and not APPROXIMATE.fullmatch(row.name)
    )
    assert_node_agrees(exact)
    assert_node_agrees(
        built_in_cases(lambda row: APPROXIMATE.fullmatch(row.name)), to_twelve_digits
    )


@pytest.mark.parametrize("time_zone", ["UTC", "America/New_York"], indirect=True)
def test_dates(time_zone):
    new_date = lookup("new", "Date").plain.implementation
    cases = [(f"new Date({javascript(text)})", outcome(new_date, text)) for text in DATE_TEXTS]
    for parts in ([2024, 2], [2024, 13, 0, 25, 61], [99, -1, 1], [2024, 2, 10, 2, 30]):
        cases.append((f"new Date{argument_list(parts)}", outcome(new_date, *parts)))
    assert_node_agrees([*cases, *built_in_cases(is_about_dates)])
