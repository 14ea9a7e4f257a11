"""No regex holds up other runs, outlasts a time guard, or upsets a replay."""

import asyncio
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agency_runtime import BudgetExceeded, approve
from agency_runtime.calls import match_pool
from agency_runtime.values import AgencyError, Regex
from tests.support.programs import load

pytestmark = pytest.mark.anyio

SLOW = r"re/^(\w+\s?)+$/"
TEXT = "a" * 45 + "!"
USES = [
    f"text =~ {SLOW}",
    f"text !~ {SLOW}",
    f"{SLOW}.test(text)",
    f"{SLOW}g.test(text)",
    f"{SLOW}.exec(text)",
    f"text.match({SLOW})",
    f"text.matchAll({SLOW}g)",
    f"text.search({SLOW})",
    f"text.split({SLOW})",
    f'text.replace({SLOW}, "")',
    f'text.replaceAll({SLOW}g, \\found -> "")',
    'text.match("^(a+)+$")',
    'text.repeat(2).match("^((a|aa){6}){2}b")',
    'matches("^(a+)+$", text)',
    "schema(Words).parse(text)",
    "text.repeat(9000) =~ re/.*.*.*b/",
]
DECLARATIONS = """
    import { matches } from "std::validation"
    @jsonSchema({ pattern: "^(a+)+$" })
    type Words = string
"""


def program(body):
    return load(f"{DECLARATIONS}\nnode main(text: string): any {{\n{body}\n}}").main


@pytest.mark.parametrize("use", USES)
async def test_a_time_guard_stops_a_match(use):
    main = program(f"""
        handle {{
          return guard(time: 30ms) {{ return {use} }}
        }} with reject
    """)
    assert (await main.run([TEXT], {})).data.data["type"] == "timeoutFailure"


async def test_other_runs_go_on_until_the_time_limit_ends_it():
    main = program(f"return text =~ {SLOW}")
    stuck = asyncio.ensure_future(main.with_options(max_time=1)(TEXT))
    await asyncio.sleep(0.05)
    assert (await main("two words")).data is True
    assert not stuck.done()
    with pytest.raises(BudgetExceeded):
        await stuck


async def test_a_race_is_won_beside_a_match():
    main = program(f"""
        return race([true, false]) as slow {{
          if (slow) {{ return text =~ {SLOW} }}
          sleep(10ms)
          return "quick"
        }}
    """)
    assert (await main(TEXT)).data == "quick"


async def test_a_match_past_its_limit_fails_and_a_replay_does_not_try_again(monkeypatch):
    monkeypatch.setattr(match_pool, "MAX_MATCH_SECONDS", 0.05)
    main = program(f"""
        const before = "a b".match({SLOW})
        const failed: any = try text.match({SLOW})
        interrupt("Go on?")
        return [before[1], failed.error, "é ab cd".replace(re/(\\w+\\s?)+$/, "<$1>")]
    """)
    paused = await main(TEXT)
    monkeypatch.setattr(match_pool, "MAX_MATCH_SECONDS", 60)
    before, error, after = (await main.resume(paused.checkpoint, [approve()])).data
    assert (before, after) == ("b", "é <cd>")
    assert "limit of 0.05 seconds" in error


async def test_branches_that_match_at_length_replay_in_their_order():
    main = program(f"""
        let order = []
        fork([19, 1, 17], shared: true) as size {{
          order.push([size, "a".repeat(size) + "!" =~ {SLOW}])
        }}
        interrupt("Go on?", {{ order }})
        return order
    """)
    paused = await main("")
    resumed = await main.resume(paused.checkpoint, [approve()])
    assert resumed.data == paused.interrupts[0].data["order"]


@pytest.mark.parametrize(
    "source",
    [r"\s+", r"^[^\s@]+@[^\s@]+\.[^\s@]+$", r"^([a-z]+\.)+[a-z]{2,}$", r'"(?:[^"\\]|\\.)*"'],
)
def test_an_ordinary_pattern_is_matched_on_the_spot(source):
    assert Regex(source).is_quick("a" * 1000)


def test_a_long_text_is_judged_by_its_longest_run():
    regex = Regex(r"(\w+)@(cat|car)+\.com")
    assert regex.is_quick("some words " * 2000)
    assert not regex.is_quick("a" * 22000)


_PATTERNS = st.recursive(
    st.sampled_from(["a", "b", ".", "[ab]", r"\w", r"\1", "$", ""]),
    lambda inner: st.one_of(
        st.builds("{}{}".format, inner, inner),
        st.builds("({}|{})".format, inner, inner),
        st.builds("(?={})".format, inner),
        st.builds("(?<={})".format, inner),
        st.builds("({}){}".format, inner, st.sampled_from(["*", "+", "?", "*?", "{2,9}"])),
    ),
)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(_PATTERNS, st.sampled_from(["a", "ab", "aab"]))
def test_what_is_matched_on_the_spot_ends(source, unit):
    try:
        regex = Regex(source + "!")
    except AgencyError:
        return
    texts = [(unit * size + " ") * copies for size in (10, 99, 999) for copies in (1, 9)]
    for text in filter(regex.is_quick, texts):
        started = time.process_time()
        assert not regex.occurs_in(text)
        assert time.process_time() - started < 2
