"""Stands for the shop's own systems."""

import sqlite3
from contextlib import closing
from typing import Any

from agency_runtime import idempotent

ORDERS: dict[str, dict[str, Any]] = {
    "A-1001": {"item": "cast-iron teapot", "dollars": 80},
    "A-1002": {"item": "tin of oolong", "dollars": 15},
}
TABLES = """
CREATE TABLE IF NOT EXISTS refunds (customer, number, dollars, PRIMARY KEY (customer, number));
CREATE TABLE IF NOT EXISTS decisions (run, interrupt, approved, PRIMARY KEY (run, interrupt));
"""


def query(sql: str, *values: object) -> list[tuple[object, ...]]:
    with closing(sqlite3.connect("shop.db", isolation_level=None)) as database:
        database.executescript(TABLES)
        return database.execute(sql, values).fetchall()


@idempotent
def findOrder(order: str) -> dict[str, object] | None:
    """Looks up an order by its number."""
    return ORDERS.get(order)


@idempotent
def refundProblem(customer: str, order: str, dollars: float) -> str | None:
    if order not in ORDERS:
        return f"There is no order {order}"
    if not 0 < dollars <= ORDERS[order]["dollars"]:
        return f"A refund for {order} can be at most ${ORDERS[order]['dollars']}"
    if query("SELECT 1 FROM refunds WHERE customer = ? AND number = ?", customer, order):
        return f"The order {order} has already been refunded"
    return None


def payBack(customer: str, order: str, dollars: float) -> str:
    # Two requests for one order may both be waiting, so the database has the last word.
    sql = "INSERT OR IGNORE INTO refunds VALUES (?, ?, ?) RETURNING 1"
    if not query(sql, customer, order, dollars):
        return f"Nothing was paid: the order {order} has already been refunded."
    return f"Refunded ${dollars:.2f}."


def first_decision(run: str, interrupt: str, approved: bool | None) -> tuple[bool | None, bool]:
    """The decision that stands, and whether it is this one. None only asks."""
    sql = "INSERT OR IGNORE INTO decisions VALUES (?, ?, ?) RETURNING 1"
    if approved is not None and query(sql, run, interrupt, approved):
        return approved, True
    rows = query("SELECT approved FROM decisions WHERE run = ? AND interrupt = ?", run, interrupt)
    return bool(rows[0][0]) if rows else None, False
