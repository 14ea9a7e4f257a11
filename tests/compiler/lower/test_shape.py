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
