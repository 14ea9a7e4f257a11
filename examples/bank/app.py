"""`ask` for a customer's request, and `approve` for the supervisor, in a process of their own."""

import argparse
import asyncio
import datetime
import uuid
from decimal import Decimal

from out.ledger import Base, PaymentRow, Visit
from out.support import support
from sqlalchemy.ext.asyncio import AsyncSession, create_async_engine

from agency_runtime import Paused, approve

ADA = uuid.UUID("5b0e1c1e-7a52-4c0b-9d55-0d6f4f1b8a11")
PAYMENTS = [
    (1311768467463790321, "Tea House", "80.10", datetime.date(2026, 3, 1)),
    (1311768467463790322, "Book Barn", "12.35", datetime.date(2026, 3, 4)),
]


async def open_accounts(session: AsyncSession) -> None:
    await (await session.connection()).run_sync(Base.metadata.create_all)
    for number, merchant, amount, day in PAYMENTS:
        if await session.get(PaymentRow, number) is None:
            details = {"merchant": merchant, "amount": Decimal(amount), "made_on": day}
            session.add(PaymentRow(id=number, customer=ADA, fraud_score=0.07, **details))
    await session.commit()


async def main(command: str, ticket: str, text: str) -> None:
    engine = create_async_engine("sqlite+aiosqlite:///bank.db")
    try:
        async with AsyncSession(engine) as session:
            await open_accounts(session)
            agent = support.with_options(store="sqlite:///runs.db", context=Visit(session, ADA))
            if command == "ask":
                result = await agent.with_options(run_id=ticket)(text)
            else:
                result = await agent.answer(ticket, {text: approve()})
    finally:
        await engine.dispose()
    if isinstance(result, Paused):
        for interrupt in result.interrupts:
            print(f"{interrupt.id}: {interrupt.message}")
    else:
        print(f"{result.data.message} (refunded: ${result.data.refunded:.2f})")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=["ask", "approve"])
    parser.add_argument("ticket")
    parser.add_argument("text", help="the customer's message, or the id of what to approve")
    asyncio.run(main(**vars(parser.parse_args())))
