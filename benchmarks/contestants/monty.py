"""pydantic's Monty, with its type checking, and a new session of a warm pool for each program."""

import atexit
from itertools import count

from pydantic_monty import Monty

_numbers = count()
_pool = Monty().__enter__()
atexit.register(_pool.__exit__, None, None, None)

_SMALL = """
def fib(n: int) -> int:
    if n < 2:
        return n
    return fib(n - 1) + fib(n - 2)

fib(5)
"""
_CALLS = """
total = 0
for i in range(TIMES):
    total = increment(total)
total
"""
_STUBS = "def increment(n: int) -> int: ..."


async def small():
    with _pool.checkout(type_check=True) as session:
        return session.feed_run(f"{_SMALL}# {next(_numbers)}")


async def calls(times):
    source = f"{_CALLS.replace('TIMES', str(times))}# {next(_numbers)}"
    with _pool.checkout(type_check=True, type_check_stubs=_STUBS) as session:
        return session.feed_run(source, external_lookup={"increment": lambda n: n + 1})
