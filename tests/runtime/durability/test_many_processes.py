import pytest

from tests.support import shop
from tests.support.agents import dollars
from tests.support.crashes import (
    fill_the_disk,
    in_new_process,
    kill_at_random,
    race_to_answer,
    suspend_and_take_over,
)

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]


def told(heard, wanted):
    return [value for kind, value in heard if kind == wanted]


def test_kills_lose_nothing_and_repeat_nothing_unsafe(shop_out, store_url, sized):
    lanes, (kills, by_chance) = 4, sized((12, 0), full=(200, 10))
    orders = in_new_process(kill_at_random, shop_out, store_url, kills, lanes)

    expected = [
        action for order in [*orders, "warm", "measure"] for action in shop.actions_of(order)
    ]
    assert sorted(shop.actions_done()) == sorted(expected)
    for heard in orders.values():
        assert told(heard, "finished")[-1] == (shop.RESULT, dollars(shop.REPLIES))
        assert told(heard, "cost") == sorted(told(heard, "cost"))
    everything = [message for heard in orders.values() for message in heard]
    assert len(told(everything, "killed")) == lanes + kills
    assert (
        sum("std::recover" in effects for effects in told(everything, "asked")) >= lanes + by_chance
    )


def test_an_owner_that_wakes_after_a_takeover_does_nothing(shop_out, store_url, model_server):
    result, from_former_owner = in_new_process(suspend_and_take_over, shop_out, store_url)

    assert (result, from_former_owner) == (shop.RESULT, [])
    assert len(model_server.requests) == 2 * shop.REPLIES
    assert sorted(shop.actions_done()) == sorted(
        shop.actions_of("warm") + shop.actions_of("frozen")
    )


def test_a_run_that_fills_the_disk_stops_and_can_be_recovered(shop_out, sqlite_url):
    error, result = in_new_process(fill_the_disk, shop_out, sqlite_url, 350_000)

    assert "runs.db failed" in error
    assert result == shop.RESULT
    assert sorted(shop.actions_done()) == sorted(shop.actions_of("warm") + shop.actions_of("full"))


def test_of_32_processes_that_answer_one_pause_exactly_one_wins(shop_out, store_url):
    outcomes = in_new_process(race_to_answer, shop_out, store_url, 32)

    assert sorted(outcomes) == sorted([shop.RESULT] + ["refused"] * 31)
    assert shop.actions_done().count("race charge") == 1
