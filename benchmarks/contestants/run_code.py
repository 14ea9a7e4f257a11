"""`runCode`. A comment makes each program new, so that it is checked and compiled."""

from itertools import count

from programs.children import alone, withTool

_numbers = count()

_SMALL = """
def fib(n: number): number {
  if (n < 2) {
    return n
  }
  return fib(n - 1) + fib(n - 2)
}
node main() {
  return fib(5)
}
"""
_CALLS = """
node main() {
  let total = 0
  for (i in range(TIMES)) {
    total = increment(total)
  }
  return total
}
"""


async def small():
    return (await alone(f"{_SMALL}// {next(_numbers)}")).data


async def calls(times):
    return (await withTool(f"{_CALLS.replace('TIMES', str(times))}// {next(_numbers)}")).data
