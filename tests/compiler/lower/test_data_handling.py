"""Ordinary work on data: what it compiles to, and that it means the same."""

import sys
import tracemalloc

import pytest

from agencyc.pipeline import compile_sources
from tests.support.programs import load

PRELUDE = """
type Item = { name: string, price: number }
let log = ""
def items(): Item[] { return [{ name: "b", price: 2 }, { name: "a", price: 1 }] }
def broken(): Item[] { return throw("no items") }
def clear(box: any): string { box.text = "lost"\n return "!" }
"""

CASES = [
    (
        "return map(sortBy(items(), \\item -> item.price), \\item -> item.name)",
        ["a", "b"],
        'lambda item: item["price"]',
    ),
    ("return [5, 6].map(\\(x, i) -> x * i)", [0, 6], "return map_items("),
    (
        "const got: any = map(broken(), \\item -> item.name)\nreturn got.error",
        "no items",
        "lambda item",
    ),
    ('const got: any = map([1], \\x -> throw("bad"))\nreturn got.functionName', "map", "lambda x"),
    (
        "let all = []\nfor (i in range(2)) { all.push(map([1], \\x -> x + i)) }\nreturn all",
        [[1], [2]],
        "lambda x, *, i=i:",
    ),
    ("return map([1], \\x -> items().length)", [2], "async def map_x("),
    (
        "const all = items()\nlet sum = 0\nfor (item in all) { sum += item.price }\nreturn sum",
        3,
        'item["price"]',
    ),
    (
        "const queue = [1]\nlet seen = []\nwhile (queue.length > 0) {\nconst x = queue.shift()\n"
        "seen.push(x)\nif (x < 3) { queue.push(x + 1) }\n}\nreturn [seen, queue.shift()]",
        [[1, 2, 3], None],
        "deque(",
    ),
    ("const queue = [1, 2]\nqueue.shift()\nreturn queue", [2], "return list(queue)"),
    (
        "const queue = [1, 2]\nconst same = match (1) { _ => { return queue } }\n"
        "queue.shift()\nreturn same",
        [2],
        "shift(queue)",
    ),
    ("const queue = [1, 2]\nqueue.shift()\nreturn [queue]", [[2]], "shift(queue)"),
    ("const queue = [1, 2]\nqueue.shift()\nqueue[0] = 5\nreturn queue", [5], "shift(queue)"),
    (
        "const path: number[] = []\nconst none = path[0]\nfor (i in range(3)) { path.unshift(i) }\n"
        'return [none, path[0], path.includes(1), path.indexOf(0), path.join("-")]',
        [None, 2, True, 2, "2-1-0"],
        "path.appendleft(i)",
    ),
    (
        'const box = { text: "a" }\nconst before = box.text\nbox.text += 1\nreturn [before, box]',
        ["a", {"text": "a1"}],
        "add_to(",
    ),
    ('const box = { text: "a" }\nbox.text += clear(box)\nreturn box.text', "a!", "old="),
    (
        'const box: any = { text: "a", n: 1 }\nconst more: any = 2\n'
        "box.text += more\nbox.n += more\nreturn box",
        {"text": "a2", "n": 3},
        'add_to(box, "n", more)',
    ),
    (
        'const box = { text: "a" }\nbox.text = box.text + "b" + 1\nreturn box.text',
        "ab1",
        "add_to(",
    ),
    (
        'const rows = ["a", "b"]\nfor (i in range(2)) { rows[i] = rows[i] + i }\nreturn rows',
        ["a0", "b1"],
        "add_to_item(rows, i, i)",
    ),
    ('const rows = ["a", "b"]\nrows[0] += rows.shift()\nreturn rows', ["aa"], "old="),
    (
        'const box = { log: ["a"] }\nbox.log[0] = box.log[0] + "b"\nreturn box',
        {"log": ["ab"]},
        "add_to_item(",
    ),
    ("for (i in range(2)) { sleep(1) }\nreturn 1", 1, "await tick()"),
    (
        'const item: Item = { name: "a", price: 1 }\n'
        'return "${item.name} ${match (item.price) { 1 => "b", _ => "c" }}"',
        "a b",
        ":s}",
    ),
    ('log += "a"\nlog = log + "b"\nreturn log', "ab", "add_to_variable(log"),
    ('let text = ""\nmap([1, 2]) as x { text += x }\nreturn text', "12", "add_to_variable("),
    ("return fork([1, 2], \\x -> x + 1)", [2, 3], "lambda x"),
    ("const twice = \\x -> x * 2\nreturn twice(2)", 4, "async def twice("),
    ("const all = [match (x) { 1 => 2, _ => 3 } for x in [1]]\nreturn all", [2], "all.append("),
    ("let odd = 0\nfor (i in range(5)) { odd += i % 2 }\nreturn odd", 2, "i % 2"),
    ("let sum = 0\nfor (i in range(-3, 0)) { sum += i % 2 }\nreturn sum", -2, "remainder("),
]


@pytest.mark.parametrize(("body", "expected", "spelling"), CASES)
def test_spelling_and_result(body, expected, spelling):
    source = f"{PRELUDE}node main(): any {{\n{body}\n}}"
    assert spelling in compile_sources({"main.agency": source}).modules["main.agency"].code
    assert load(source).main.sync().data == expected


@pytest.mark.skipif(sys.gettrace() is not None, reason="Python copies while it is traced")
def test_adding_to_a_field_does_not_copy_the_string():
    module = load("""node main(): number {
      const box = { text: "x".repeat(5000000) }
      for (i in range(100)) { box.text += "y" }
      return box.text.length
    }""")
    module.main.sync()  # Python does it only in code that has run a few times.
    tracemalloc.start()
    try:
        assert module.main.sync().data == 5_000_100
        assert tracemalloc.get_traced_memory()[1] < 8_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "work", ["while (true) { range(2) }", "spin(60)", "map(range(99999), \\x -> range(99999)[0])"]
)
def test_a_guard_stops_pure_work(work):
    module = load(f"""
      def spin(n: number): number {{ return if n < 1 then 1 else spin(n - 1) + spin(n - 1) }}
      def work() {{\n{work.replace("range(2)", "const two = range(2)")}\n}}
      node main(): boolean {{
        handle {{
          const outcome = guard(time: 20ms) {{ work() }}
          return isFailure(outcome)
        }} with reject
      }}""")
    assert module.main.sync().data is True


def test_a_pure_function_fails_in_its_own_name():
    source = """
      def first(names: any): string { return names.a.b }
      node main(): any {
        const outcome: any = first({})
        return [outcome.functionName, outcome.args]
      }"""
    assert "@pure" in compile_sources({"main.agency": source}).modules["main.agency"].code
    assert load(source).main.sync().data == ["first", {"names": {}}]
