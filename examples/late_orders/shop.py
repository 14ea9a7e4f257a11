"""A shop's orders, in memory."""

from typing import Literal

from pydantic import BaseModel


class Order(BaseModel):
    id: str
    total: float
    status: Literal["delivered", "late"]


_ORDERS = [
    Order(id=f"A{n}", total=20 + 5 * n, status="late" if n % 8 == 0 else "delivered")
    for n in range(1, 41)
]
credits: dict[str, float] = {}


def order_ids() -> list[str]:
    """List the ids of this week's orders."""
    return [order.id for order in _ORDERS]


def get_order(id: str) -> Order:
    """Look up one order."""
    return next(order for order in _ORDERS if order.id == id)


def add_credit(id: str, amount: float) -> None:
    credits[id] = credits.get(id, 0) + amount
