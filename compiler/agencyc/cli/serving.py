"""The processes behind `agencyc serve`: loading a program, listening, stopping and reloading."""

import asyncio
import logging
import multiprocessing
import os
import signal
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from dataclasses import replace
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path
from tempfile import TemporaryDirectory
from types import FrameType, ModuleType
from typing import Any, NamedTuple

import click

from agency_runtime.builds import modules_of, recorded_source
from agency_runtime.host import Options
from agency_runtime.providers import ProviderError
from agency_runtime.providers.names import check_model
from agency_runtime.providers.settings import ProviderSettings
from agencyc import build as building
from agencyc.config import load_config
from agencyc.errors import ProjectError
from agencyc.files import shown
from agencyc.policies import make_policy

from .loading import built_modules, nodes_in
from .serve_options import ListenOptions, ServeOptions
from .stopping import end_now
from .stores import complete, opened
from .terminal import counted, keep_compiler_objects, say, say_error, show_diagnostics

try:
    from agency_runtime.serve import create_app
except ImportError as problem:
    raise ProjectError(str(problem)) from None

import uvicorn

from agency_runtime.serve.app import GRACE_SECONDS, gated_app
from agency_runtime.serve.console import Console, is_page
from agency_runtime.serve.gate import Access
from agency_runtime.serve.service import Service

# After the grace, what is left gets this long to be stored and closed.
_LAST_SECONDS = 10
_MOST_FILES = 65_536


class _Loaded(NamedTuple):
    program: ModuleType
    options: Options
    files: list[Path]
    """Those that building it read."""


def serve_http(
    served: ServeOptions,
    listening: ListenOptions,
    listener: socket.socket | None = None,
    on_ready: Callable[[list[Path]], None] = lambda _: None,
) -> None:
    with _loaded(served) as (program, options, files):
        with _as_own_errors():
            app = create_app(
                program,
                name=served.title,
                task_queue=served.task_queue,
                grace=served.grace,
                console=served.console,
                **listening.access(),
                **options,
            )
        service = app.state.service
        run_server(app, listener or listen(listening), service, on_ready=lambda: on_ready(files))


def serve_mcp(served: ServeOptions, listening: ListenOptions | None, path: str) -> None:
    """Over stdio, unless it is `listening`."""
    from agency_runtime.serve.mcp import create_mcp_app, serve_stdio

    with ExitStack() as stack:
        if served.store is None:
            folder = stack.enter_context(TemporaryDirectory(prefix="agencyc-"))
            served = replace(served, store=f"sqlite:///{folder}/runs.db")
        with redirect_stdout(sys.stderr), _as_own_errors():
            program, options, _ = stack.enter_context(_loaded(served))
            service = Service(program, options, grace=served.grace)
            access = listening and Access(**listening.access())
        if listening and access:
            app = create_mcp_app(service, served.title, access, path)
            run_server(app, listen(listening), service, path=path)
        else:
            complete(serve_stdio(service, served.title))


def serve_console(
    url: str, program: Path | None, source: Path | None, listening: ListenOptions
) -> None:
    """Unlike a program's server, it never takes up a run that nobody has asked it to."""
    store, service = opened(url, create=False), None
    with ExitStack() as stack, _as_own_errors():
        if program is not None:
            package = stack.enter_context(_built(program, None))
            nodes = nodes_in(modules_of(package.program))
            service = Service(nodes, package.options | Options(store=store), grace=GRACE_SECONDS)
        console = Console(Path.cwd().name, store, service, source=source)
        app = gated_app(console.table(), Access(**listening.access()), needs_no_key=is_page)
        complete(store.runs(limit=1))
        listener = listen(listening)
        say(f"Serving the console at {_address(listener)}")
        complete(_Server(app, service).serve([listener]))


def watch_http(served: ServeOptions, listening: ListenOptions) -> None:
    """Each build gets a new process, on the same socket. One that fails leaves the last serving."""
    listener, servers = listen(listening), list[BaseProcess]()
    spawning = multiprocessing.get_context("spawn")

    def restart() -> list[Path]:
        hearing, telling = spawning.Pipe()
        server = spawning.Process(
            target=_serve_watched, args=(served, listening, listener, telling)
        )
        server.start()
        servers[:] = [*(each for each in servers if each.is_alive()), server]
        telling.close()
        try:
            files: list[Path] = hearing.recv()
        except EOFError:
            say("Waiting for a change." + " The last build is still served." * (len(servers) > 1))
            return []
        for earlier in servers[:-1]:
            earlier.terminate()
        return files

    root = served.program if served.program.is_dir() else served.program.parent
    try:
        with suppress(KeyboardInterrupt):
            building.watch(root, root, restart)
    finally:
        for server in servers:
            server.terminate()
            server.join()


def _serve_watched(
    served: ServeOptions, listening: ListenOptions, listener: socket.socket, telling: Connection
) -> None:
    def end_with_watcher() -> None:
        if watcher := multiprocessing.parent_process():
            watcher.join()
            os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=end_with_watcher, daemon=True).start()
    try:
        with suppress(KeyboardInterrupt):
            serve_http(served, listening, listener, telling.send)
    except (ProjectError, click.UsageError, OSError) as problem:
        say_error(str(problem))


def listen(listening: ListenOptions) -> socket.socket:
    _allow_many_connections()
    host, port = listening.host, listening.port
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as problem:
        reason = str(problem.strerror).partition(" (")[0]
        raise ProjectError(f"cannot listen on {host}:{port}: {reason}") from None
    # Connections inherit this. Without it, a reply's body waits for its headers' acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _allow_many_connections() -> None:
    """The usual limit of 1,024 open files is too few for as many clients and their models."""
    with suppress(ImportError, ValueError, OSError):
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        most = _MOST_FILES if hard == resource.RLIM_INFINITY else min(hard, _MOST_FILES)
        if 0 <= soft < most:
            resource.setrlimit(resource.RLIMIT_NOFILE, (most, hard))


def run_server(
    app: Any,
    listener: socket.socket,
    service: Service,
    *,
    path: str = "",
    on_ready: Callable[[], None] = lambda: None,
) -> None:
    """Serve until SIGTERM or Ctrl-C."""

    async def serve() -> None:
        # Fail now if the store or Temporal cannot be reached.
        await service.store.runs(limit=1)
        await service.workers()
        kinds = [each.kind for each in service.exports.values()]
        offered = " and ".join(counted(kinds.count(kind), kind) for kind in sorted(set(kinds)))
        say(f"Serving {offered} at {_address(listener)}{path}")
        on_ready()
        await _Server(app, service).serve([listener])

    complete(serve())


def _address(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://{f'[{host}]' if ':' in host else host}:{port}"


class _Server(uvicorn.Server):
    def __init__(self, app: Any, service: Service | None) -> None:
        patience = int(service.grace if service else 0) + 2
        config = uvicorn.Config(
            app, log_config=None, access_log=False, ws="none", timeout_graceful_shutdown=patience
        )
        super().__init__(config)
        self._service = service

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        if self.should_exit and sig == signal.SIGINT:
            end_now(128 + sig)
        self.should_exit = True

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Runs and requests share one grace period, which a helper that blocks cannot prolong."""
        if self._service is None:
            await super().shutdown(sockets)
            return
        say(f"Stopping. Runs get {self._service.grace:g} s to pause or finish.")
        deadline = threading.Timer(self._service.grace + _LAST_SECONDS, end_now, [1])
        deadline.daemon = True
        deadline.start()
        await asyncio.gather(super().shutdown(sockets), self._service.stop())


@contextmanager
def _loaded(served: ServeOptions) -> Iterator[_Loaded]:
    options = _run_options(served)
    with _built(served.program, served.config_file) as built:
        _check_model(served.model, dict(built.options["settings"]))
        yield built._replace(options=options | built.options)


@contextmanager
def _built(source: Path, config_file: Path | None) -> Iterator[_Loaded]:
    """Its options hold only its settings."""
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    with ExitStack() as stack:
        if (source / "_settings.py").exists():
            out, files = source, []
            config = config_file and load_config(source, config_file)
        elif source.is_dir() or source.suffix == ".agency":
            out = Path(stack.enter_context(TemporaryDirectory(prefix="agencyc-")), "out")
            config = load_config(source if source.is_dir() else source.parent, config_file)
            result = building.build(source, out, config)
            show_diagnostics(result.tree, result.diagnostics)
            if not result.ok:
                raise ProjectError(f"{shown(source)} does not compile")
            files = [*config.files, *result.tree.files_read()]
        else:
            raise click.BadParameter("it must be a folder or an .agency file.", param_hint="PATH")
        program, *modules = stack.enter_context(built_modules(out, source))
        if source.is_file():
            program = next(each for each in modules if vars(each).get("__source__") == source.name)
        settings = config.run_settings() if config else vars(program._settings)["SETTINGS"]
        logging.getLogger("agency_runtime").setLevel(settings.get("logLevel", "warn").upper())
        keep_compiler_objects()
        yield _Loaded(program, Options(settings=settings), files)


def _run_options(served: ServeOptions) -> Options:
    """A run that is resumed keeps its own model and limits, unless the server has others."""
    options = Options(store=opened(str(served.store), create=True))
    sources = [recorded_source(served.program) or served.program]
    if policy := make_policy(served.policy, served.approve, served.reject, sources):
        options["handler"] = policy
    if served.model is not None:
        options["model"] = served.model
    if served.max_cost is not None and served.max_cost >= 0:
        options["max_cost"] = served.max_cost
    if served.max_time:
        options["max_time"] = served.max_time
    return options


def _check_model(model: str | None, settings: dict[str, Any]) -> None:
    try:
        if model is not None:
            check_model(model, settings=ProviderSettings.from_config(settings.get("client", {})))
    except ProviderError as problem:
        raise click.BadParameter(str(problem), param_hint="--model") from None


@contextmanager
def _as_own_errors() -> Iterator[None]:
    try:
        yield
    except ValueError as problem:
        raise ProjectError(str(problem)) from None
