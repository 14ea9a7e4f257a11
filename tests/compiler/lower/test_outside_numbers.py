"""A declared `number` may be a `Decimal` or a long integer, which no operator may round."""

from decimal import Decimal

import pytest

from tests.support.programs import load

HELPERS = """
from decimal import Decimal
def tenth(): return Decimal("0.1")
def long() -> int: return 1311768467463790321
"""
CASES = {
    "return x * 0.5": Decimal("0.05"),
    "return x + 0.2": Decimal("0.3"),
    "return [x == 0.1, x < 0.1, x >= 0.1, x >= y, x * 1 == y * 1]": [True, False, True, True, True],
    "return match (x) {\n 0.1 => true\n _ => false\n}": True,
    "x++\nreturn x": Decimal("1.1"),
    "let sum = 0\nfor (i in range(3)) { sum += x * 1 }\nreturn sum": Decimal("0.3"),
    "let sum = 0\nfor (i in range(1)) { sum += long() - 1 }\nreturn sum": 1311768467463790320,
    "let id = long()\nid++\nreturn id": 1311768467463790322,
    "for (i in range(3)) { x = x * y + 0.5 }\nreturn x": Decimal("0.5551"),
    "for (i in range(2)) { x = -x / 4 % y }\nreturn x": Decimal("0.00625"),
    "let id = long()\nwhile (id % 2 != 0) { id = id * 3 + 1 }\nreturn id": 3935305402391370964,
    "let top = 0\nfor (i in range(2)) {\n x = x * 2 + y\n if (x > top) { top = x }\n}\n"
    "return top": Decimal("0.7"),
    "return long() * 0.5": Decimal("655884233731895160.5"),
}


@pytest.fixture(scope="module")
def program():
    functions = (
        f"def f{n}(x: number, y: number): any {{\n{body}\n}}\n"
        f"node n{n}() {{ return f{n}(tenth(), 0.1) }}"
        for n, body in enumerate(CASES)
    )
    source = "\n".join(['import { tenth, long } from "./helpers.py"', *functions])
    return load(source, {"helpers.py": HELPERS})


@pytest.mark.parametrize("body", CASES)
def test_arithmetic_and_comparisons_are_exact(program, body):
    assert getattr(program, f"n{list(CASES).index(body)}").sync().data == CASES[body]
