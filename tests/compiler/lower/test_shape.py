import pytest

from agencyc.pipeline import compile_sources

TOTAL = """
def total(prices: number[]): number {
  let sum = 0
  for (price in prices) {
    if (price > 100) {
      STEP
    }
    sum += price
  }
  return sum
}
"""


def function_with(step):
    code = compile_sources({"a.agency": TOTAL.replace("STEP", step)}).modules["a.agency"].code
    return code[code.index("@function") :]


def test_a_function_that_can_pause_looks_like_one_that_cannot():
    pausing, plain = function_with('interrupt("Dear?")'), function_with('print("Dear?")')
    assert pausing.replace("await interrupt(", "await print_(") == plain


def test_every_built_in_is_where_generated_code_looks_for_it():
    from agency_runtime import methods

    called = [row for each in methods.ROWS for row in (each, each.plain) if row]
    helpers = [row for row in called if row.module.startswith(methods.__name__)]
    assert all(getattr(methods, row.helper) is row.implementation for row in helpers)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("while (n != 1) { n = n / 2 + 1 }", "n = n / 2.0 + 1.0"),
        ("for (i in range(n)) { print(n - i) }", "subtract(n, i)"),
        ("for (i in range(text.length)) { print(text[i]) }", "text[i]"),
        ("for (i in range(1, n)) { xs[i] = xs[i - 1] + 1 }", "xs[i] = xs[i - 1] + 1"),
        ("for (i in range(n)) { print(xs[i - 1]) }", "index(xs, i - 1)"),
        ("for (i in range(n)) { print(xs[i + 1]) }", "index(xs, i + 1)"),
        ("for (i in range(n)) { print(xs[i], xs) }", "index(xs, i)"),
        ("for (i in range(n)) { print(xs[i])\n xs.length = 0 }", "index(xs, i)"),
        ("for (i in range(n)) { i += 1\n print(xs[i]) }", "index(xs, i)"),
        ("n += 1\n for (i in range(n)) { print(xs[i]) }", "index(xs, i)"),
        ("for (i in range(given.length)) { print(given[i]) }", "index(given, i)"),
    ],
)
def test_loops_use_pythons_own_operators_only_where_that_is_safe_and_quicker(body, expected):
    source = f"""
        def f(n, text: string, given: number[]) {{
          const xs = []
          for (i in range(n)) {{ xs.push(0) }}
          {body}
        }}
    """
    assert expected in compile_sources({"a.agency": source}).modules["a.agency"].code
