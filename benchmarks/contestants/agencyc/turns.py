from programs import turns

from agency_runtime import approve
from benchmarks.contestants import PROMPT

_paused = {}


async def start(run_id, node, url):
    stored = getattr(turns, node).with_options(store=url)
    arguments = [1] if node == "count" else []
    _paused[run_id] = stored, await stored.with_options(run_id=run_id)(*arguments)


async def turn(run_id):
    stored, paused = _paused[run_id]
    answers = {paused.interrupts[0].id: approve(PROMPT)}
    _paused[run_id] = stored, await stored.answer(run_id, answers)
    return len(_paused[run_id][1].interrupts)
