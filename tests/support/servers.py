"""Fixtures for the servers that `.ci/servers` starts, and for a store of each kind."""

import os
import secrets
import socket
import sqlite3
import subprocess
from contextlib import closing, suppress
from urllib.parse import urlsplit

import pytest

from agency_runtime.stores import open_store


def _server(variable, name):
    if not os.environ.get(variable):
        pytest.skip(f"needs {name}: `source .ci/servers` starts it and sets {variable}")
    return os.environ[variable]


def sql(url, *statements):
    """Run statements behind a store's back, and give the rows of the last."""
    if url.startswith("sqlite"):
        connection = sqlite3.connect(url.removeprefix("sqlite:///"), isolation_level=None)
    else:
        import psycopg

        connection = psycopg.connect(url, autocommit=True)
    with closing(connection):
        for statement in statements:
            cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else []


@pytest.fixture
def postgres_url():
    """An empty schema of its own."""
    server, name = _server("AGENCY_TEST_POSTGRES", "PostgreSQL"), f"test_{secrets.token_hex(6)}"
    sql(server, f"CREATE SCHEMA {name}")
    url = f"{server}?options=-csearch_path%3D{name}&application_name={name}"
    yield url
    open_store(url).close()
    sql(server, f"DROP SCHEMA {name} CASCADE")


@pytest.fixture
def sqlite_url(tmp_path):
    url = f"sqlite:///{tmp_path / 'runs.db'}"
    yield url
    open_store(url).close()


@pytest.fixture(params=["sqlite", "postgres"])
def store_url(request):
    return request.getfixturevalue(f"{request.param}_url")


@pytest.fixture
def temporal_address():
    return _server("AGENCY_TEST_TEMPORAL", "Temporal")


@pytest.fixture
def pgbouncer_url(postgres_url, tmp_path):
    """The same schema, through a pooler that gives each transaction any of three connections."""
    program, server = _server("AGENCY_TEST_PGBOUNCER", "PgBouncer"), urlsplit(postgres_url)
    [(schema,)] = sql(postgres_url, "SELECT current_schema")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (tmp_path / "pgbouncer.ini").write_text(
        f"[databases]\nruns = host={server.hostname} port={server.port} dbname={server.path[1:]} "
        f"user={server.username} password={server.password} "
        f"connect_query='SET search_path = {schema}'\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
        "auth_type = any\npool_mode = transaction\ndefault_pool_size = 3\n"
    )
    user = ["--user", "nobody"] if os.getuid() == 0 else []
    with subprocess.Popen([program, "--quiet", *user, tmp_path / "pgbouncer.ini"]) as pooler:
        while pooler.poll() is None:
            with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
                break
        yield (url := f"postgresql://agency@127.0.0.1:{port}/runs")
        open_store(url).close()
        pooler.kill()
