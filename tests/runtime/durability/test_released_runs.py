"""Runs that 0.1.0 paused after every kind of effect end as 0.1.0 ended them."""

import json
from pathlib import Path

import pytest

from agency_runtime import approve
from tests.support.programs import load
from tests.support.servers import sql

SAMPLES = Path(__file__).parents[3] / "fixtures" / "stored" / "runs-v1"
IMPORTED = ("helpers.py", "imported/counting.agency")

pytestmark = [
    pytest.mark.anyio,
    pytest.mark.parametrize("name", sorted(each.stem for each in SAMPLES.glob("*.agency"))),
]


def sample(name):
    return (SAMPLES / name).read_text(encoding="utf-8")


@pytest.fixture
def main(name, model_server, tmp_path, monkeypatch):
    monkeypatch.setenv("AGENCY_STATE_DIR", str(tmp_path))
    # The server is never started: the run has finished with it.
    settings = {"mcpServers": {"shop": {"command": "sh", "args": ["/tmp/shop/serve"]}}}
    module = load(sample(f"{name}.agency"), {each: sample(each) for each in IMPORTED})
    yield module.main.with_options(settings=settings)
    assert model_server.rejected == []
    assert len(model_server.requests) <= 1


def check(result, name, kept_in):
    expected = json.loads(sample(f"{name}.endings.json"))[kept_in]
    assert result.data == expected["data"]
    assert result.usage.cost == pytest.approx(expected["cost"])


async def test_from_a_checkpoint(main, name):
    checkpoint = sample(f"{name}.checkpoint.json")
    answers = [approve() for _ in json.loads(checkpoint)["interrupts"]]
    await main.check_resume(checkpoint)
    check(await main.resume(checkpoint, answers), name, "checkpoint")


async def test_from_a_store(main, name, store_url):
    sql(store_url, *sample(f"{name}.store.sql").removesuffix(";\n").split(";\n"))
    stored = main.with_options(store=store_url)
    waiting = (await stored.recover(name)).interrupts
    check(await stored.answer(name, {each.id: approve() for each in waiting}), name, "store")
