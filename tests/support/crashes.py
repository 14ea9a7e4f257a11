"""Scenarios that need many processes. Each is forked from one that has loaded everything."""

import asyncio
import multiprocessing
import os
import random
import resource
import signal
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import cache
from itertools import count

from agency_runtime import CheckpointError, Finished, approve
from agency_runtime.stores import RunTakenOver, StoreError, open_store
from tests.support import shop

_forking = multiprocessing.get_context("fork")


def in_new_process(scenario, *arguments):
    """The test's own process has threads and connections, which must not be forked."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(scenario, *arguments).result()


def kill_at_random(out, url, kills, lanes):
    """Place orders until `kills` processes have died. Gives what each order's processes told.

    Each lane begins with one kill more, in an unsafe action, which chance might never hit.
    """
    buy = _warm(out, url)
    _, steps = _fork(_work, buy, url, "measure", 0)()[-1]

    def place_orders(tell, lane, kills):
        chance = random.Random(lane)
        for number in count():
            order = f"order{lane}-{number}"
            heard = [] if number else _fork(_work, buy, url, order, "act")()
            while not heard or heard[-1][0] != "steps":
                # Later attempts have a journal to replay first, and can be killed in that too.
                heard += _fork(_work, buy, url, order, chance.randint(1, steps) if kills else 0)()
                kills -= heard[-1][0] == "killed"
            tell((order, heard))
            if not kills:
                return

    started = [_fork(place_orders, lane, kills // lanes) for lane in range(lanes)]
    return dict(order for finish in started for order in finish())


def race_to_answer(out, url, racers):
    """What each of `racers` processes got when they all answered one pause at the same moment."""
    buy = _warm(out, url).with_options(store=url)
    [paused] = _fork(lambda tell: tell(buy.with_options(run_id="race").sync("race")))()
    answers = {paused.interrupts[0].id: approve()}
    barrier = _forking.Barrier(racers)

    async def race(tell, number):
        await open_store(url).summary("race")
        barrier.wait()
        try:
            going = (
                buy.answer("race", answers)
                if number % 2
                else buy.resume(paused.checkpoint, answers)
            )
            tell((await going).data)
        except CheckpointError:
            tell("refused")

    started = [_fork(lambda tell, n: asyncio.run(race(tell, n)), n) for n in range(racers)]
    return [message for finish in started for message in finish()]


def suspend_and_take_over(out, url):
    """Freeze an owner just before a model request, finish its run elsewhere, and thaw it."""
    buy = _warm(out, url).with_options(store=url, run_id="frozen", answer=_answer_carefully)

    def own(tell):
        def freeze(_):
            os.kill(os.getpid(), signal.SIGSTOP)
            time.sleep(1.1)  # as if it had been frozen for longer

        with suppress(RunTakenOver):
            tell(buy.with_options(callbacks={"onLLMCallStart": freeze}).sync("frozen"))

    former = _fork(own)
    os.waitpid(former.pid, os.WUNTRACED)
    [result] = _fork(lambda tell: tell(asyncio.run(buy.recover("frozen")).data))()
    os.kill(former.pid, signal.SIGCONT)
    return result, former()


def fill_the_disk(out, url, room):
    """Give a run's store only `room` bytes, and then recover it with no limit."""
    buy = _warm(out, url).with_options(store=url, run_id="full", answer=_answer_carefully)

    def cramped(tell):
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
        try:
            buy.sync("full")
        except StoreError as error:
            tell(str(error))

    return _fork(cramped)() + _fork(lambda tell: tell(asyncio.run(buy.recover("full")).data))()


async def _answer_carefully(interrupts):
    return shop.answers_to(interrupts)


def _warm(out, url):
    if url.startswith("postgres"):
        import agency_runtime.stores.postgres  # noqa: F401
    buy = shop.buy_node(out)
    buy.with_options(answer=_answer_carefully).sync("warm")
    return buy


def _fork(work, *arguments):
    """Start `work(tell, *arguments)`. The function returned awaits it, and gives what it told."""
    receiver, sender = _forking.Pipe(duplex=False)
    process = _forking.Process(target=work, args=(sender.send, *arguments))
    process.start()
    sender.close()

    def finish():
        heard = []
        with receiver, suppress(EOFError):
            while True:
                heard.append(receiver.recv())
        process.join()
        assert process.exitcode in (0, -signal.SIGKILL)
        return [*heard, ("killed", None)] if process.exitcode else heard

    finish.pid = process.pid
    return finish


def _work(tell, buy, url, order, last_step):
    """Take an order as far as it goes. The process is killed at its `last_step`, if it gets there.

    A step is a call or a return in the store, the journal or the program's helpers. It is given
    by its number, or by its function's name.
    """
    steps = count(1)

    def on_step(frame, event, _):
        if _is_watched(frame.f_code.co_filename) and last_step in (
            next(steps),
            frame.f_code.co_name,
        ):
            os.kill(os.getpid(), signal.SIGKILL)

    async def complete():
        node = buy.with_options(store=url, run_id=order)
        summary = await open_store(url).summary(order)
        tell(("cost", summary.cost if summary else 0))
        result = await (node.recover(order) if summary else node(order))
        while not isinstance(result, Finished):
            tell(("asked", [interrupt.effect for interrupt in result.interrupts]))
            result = await node.answer(order, shop.answers_to(result.interrupts))
        tell(("finished", (result.data, result.usage.cost - result.usage.estimated_cost)))
        tell(("steps", next(steps)))
        os._exit(0)

    threading.setprofile(on_step)
    sys.setprofile(on_step)
    asyncio.run(complete())


@cache
def _is_watched(file):
    return any(part in file for part in ("/stores/", "/stored.py", "/recording.py", "/till.py"))
