"""`agencyc worker`."""

import signal
from pathlib import Path
from typing import Any

import click

from agencyc.errors import ProjectError
from agencyc.files import shown

from .options import duration, policy_options, printable_id, store_option
from .stopping import end_now
from .terminal import counted, say


@click.command()
@click.argument("out", type=click.Path(exists=True, file_okay=False, path_type=Path))
@store_option
@click.option(
    "--address",
    metavar="HOST:PORT",
    help="Temporal's address.  [default: TEMPORAL_ADDRESS, or localhost:7233]",
)
@click.option("--namespace", metavar="NAME", help="Temporal's namespace.")
@click.option(
    "--task-queue", metavar="NAME", type=printable_id, default="agency", show_default=True
)
@click.option(
    "--concurrency",
    type=click.IntRange(1),
    default=100,
    show_default=True,
    help="How many runs to work on at once.",
)
@click.option(
    "--grace",
    metavar="TIME",
    type=duration,
    default="30s",
    show_default=True,
    help="How long runs get to pause or finish when the worker is told to stop.",
)
@policy_options
def worker(
    out: Path,
    store: str,
    address: str | None,
    namespace: str | None,
    approve: tuple[str, ...],
    reject: tuple[str, ...],
    policy: str | None,
    **serving: Any,
) -> None:
    """Serve the nodes built in OUT on a Temporal task queue."""
    import asyncio

    from agency_runtime.builds import recorded_source
    from agencyc.policies import make_policy

    from .loading import built_nodes, import_temporal
    from .stores import complete, opened

    handler = make_policy(policy, approve, reject, [recorded_source(out) or out])
    temporal, runs = import_temporal(), opened(store, create=True)

    async def serve(nodes: list[Any]) -> None:
        await runs.runs(limit=1)  # fail now if the store cannot be reached
        client = await temporal.connect(address, namespace=namespace)
        told_to_stop = asyncio.Event()

        def stop(number: int) -> None:
            if told_to_stop.is_set():
                end_now(128 + number)
            told_to_stop.set()

        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, stop, number)
        try:
            async with temporal.create_worker(client, nodes, store=runs, **serving):
                say(f"Serving {counted(len(nodes), 'node')} on the queue {serving['task_queue']}.")
                await told_to_stop.wait()
                say(f"Stopping. Runs get {serving['grace']:g} s to pause or finish.")
        except RuntimeError as problem:
            raise ProjectError(f"the Temporal worker failed: {problem}") from None

    with built_nodes(out) as nodes:
        if not nodes:
            raise ProjectError(f"{shown(out)} has no nodes to serve")
        complete(serve([node.with_options(handler=handler) for node in nodes]))
