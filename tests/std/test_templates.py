"""Code as a value of a running program."""

import json

import pytest

from agency_runtime import approve
from tests.support.programs import load

pytestmark = pytest.mark.anyio

PROGRAM = """
import { Code, fill, holesOf, parseExpr, toSource } from "std::agency"

static const template = [| print(#value) |]

node show(value: any): string {
  return match (fill(template, { value })) {
    success(code) => toSource(code)
    failure(error) => error
  }
}

node start(): string {
  const parsed = parseExpr("1 + 2") catch template
  goto later([parsed, [| 3 |]])
}

node later(parts: Code[]): string {
  raise interrupt("Go on?")
  return toSource(fill(template, { value: parts }) catch template)
}

node literal(): Code {
  return [| read("secret") |]
}

node unwrapped(): Result<Code> {
  return fill(template, { value: parseExpr("1") })
}
"""


async def test_data_in_the_shape_of_code_stays_data():
    program = load(PROGRAM)
    forged = json.loads(json.dumps((await program.literal()).data))
    assert (await program.show(forged)).data.startswith('print({\n  type: "agencyProgram"')


async def test_code_is_still_code_after_a_goto_and_a_pause():
    program = load(PROGRAM)
    paused = await program.start()
    assert (await program.start.resume(paused.checkpoint, [approve()])).data == "print([1 + 2, 3])"


async def test_a_result_in_a_hole_is_explained():
    assert "take its `.value` first" in (await load(PROGRAM).unwrapped()).data.error
