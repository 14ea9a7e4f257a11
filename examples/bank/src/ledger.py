"""The bank's own code: tables, the models that leave them, and the agent's tools."""

import datetime
import enum
import uuid
from dataclasses import dataclass
from decimal import Decimal

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import BigInteger, Numeric, select, update
from sqlalchemy.ext.asyncio import AsyncSession
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

# isort: split
from agency_runtime import run_context


class Status(enum.Enum):
    SETTLED = "settled"
    REFUNDED = "refunded"


class Base(DeclarativeBase):
    pass


class PaymentRow(Base):
    __tablename__ = "payments"

    id: Mapped[int] = mapped_column(BigInteger, primary_key=True)
    customer: Mapped[uuid.UUID]
    merchant: Mapped[str]
    amount: Mapped[Decimal] = mapped_column(Numeric(12, 2))
    made_on: Mapped[datetime.date]
    status: Mapped[Status] = mapped_column(default=Status.SETTLED)
    fraud_score: Mapped[float]


class Payment(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: int
    merchant: str
    amount: Decimal
    made_on: datetime.date
    status: Status
    fraud_score: float = Field(exclude=True)

    def summary(self) -> str:
        return f"${self.amount} to {self.merchant} on {self.made_on:%d %B}"


class Reply(BaseModel):
    message: str = Field(description="What to tell the customer.")
    refunded: Decimal = Field(ge=0, description="The total that was refunded.")


@dataclass
class Visit:
    """What the application gives each run as its `context`."""

    session: AsyncSession
    customer: uuid.UUID


async def recent_payments(limit: int = Field(10, ge=1, le=50)) -> list[Payment]:
    """Lists the customer's payments, the newest first.

    Args:
        limit: How many to list.
    """
    visit: Visit = run_context()
    query = select(PaymentRow).filter_by(customer=visit.customer)
    rows = await visit.session.scalars(query.order_by(PaymentRow.made_on.desc()).limit(limit))
    return [Payment.model_validate(row) for row in rows]


async def find_payment(payment_id: int) -> Payment:
    visit: Visit = run_context()
    row = await visit.session.get(PaymentRow, payment_id)
    if row is None or row.customer != visit.customer:
        raise LookupError(f"The customer has no payment {payment_id}")
    return Payment.model_validate(row)


async def pay_back(payment: Payment) -> Decimal:
    visit: Visit = run_context()
    # The approval may have taken days, so the database decides whether it is still due.
    due = update(PaymentRow).filter_by(
        id=payment.id, customer=visit.customer, status=Status.SETTLED
    )
    changed = await visit.session.scalar(
        due.values(status=Status.REFUNDED).returning(PaymentRow.id)
    )
    await visit.session.commit()
    if changed is None:
        raise ValueError("This payment has been refunded already")
    return payment.amount
