"""The built-ins that read a clock, draw lots or print. A resumed run does not repeat them."""

import random
import sys

from agency_runtime.core import effect, now, write_output
from agency_runtime.core.effects import sample
from agency_runtime.values import Date, display

from .dates import date_of
from .table import GLOBAL, NEW


@GLOBAL.row("Date.now performance.now", "(): number")
async def date_now() -> float:
    return await now()


@NEW.row("Date", "(value?: any, ...parts: number): Date")
async def new_date(*arguments: object) -> Date:
    return date_of(*arguments or (await now(),))


@GLOBAL.row("Math.random", "(): number")
async def math_random() -> float:
    return await sample("random", random.random)


@GLOBAL.row("crypto.randomUUID", "(): string")
async def random_uuid() -> str:
    from uuid import uuid4

    return await sample("uuid", lambda: str(uuid4()))


def _line(values: tuple[object, ...]) -> str:
    return " ".join(map(display, values)) + "\n"


@GLOBAL.row("console.log console.info console.debug", "(...values: any): void")
async def console_log(*values: object) -> None:
    await write_output(_line(values))


@GLOBAL.row("console.error console.warn", "(...values: any): void")
async def console_error(*values: object) -> None:
    line = _line(values)
    await effect("stderr", line, lambda: sys.stderr.write(line), keep_turn=True, repeatable=True)
