"""Rows, instances and queries of SQLAlchemy and Django, on real databases."""

import subprocess
import sys
import threading

import pytest

from agency_runtime import CheckpointError, approve
from agency_runtime.testing import ScriptedModel
from tests.support.programs import load, write

pytestmark = pytest.mark.anyio

ALCHEMY = """
import threading
from decimal import Decimal
from sqlalchemy import ForeignKey, Numeric, create_engine, event, select
from sqlalchemy.ext.asyncio import AsyncSession, create_async_engine
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column, relationship
from sqlalchemy.orm import selectinload
from sqlalchemy.pool import NullPool

class Base(DeclarativeBase): pass
class Customer(Base):
    __tablename__ = "customers"
    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str]
    orders: Mapped[list["Order"]] = relationship(back_populates="customer")
class Order(Base):
    __tablename__ = "orders"
    id: Mapped[int] = mapped_column(primary_key=True)
    total: Mapped[Decimal] = mapped_column(Numeric(9, 2))
    customer_id: Mapped[int] = mapped_column(ForeignKey("customers.id"))
    customer: Mapped[Customer] = relationship(back_populates="orders")

engine = create_engine("sqlite:///PATH")
Base.metadata.create_all(engine)
with Session(engine) as first:
    first.add(Order(total=Decimal("19.90"), customer=Customer(name="Ada")))
    first.commit()
threads = set()
event.listen(engine, "before_cursor_execute", lambda *_: threads.add(threading.get_ident()))
session = Session(engine)
later = AsyncSession(create_async_engine("sqlite+aiosqlite:///PATH", poolclass=NullPool))

def rows(): return session.execute(select(Order.id, Order.total))
def attached(): return session.get(Order, 1)
async def attached_later():
    order = await later.get(Order, 1)
    await later.commit()
    return order
async def streamed(): return await later.stream_scalars(select(Customer.name))
def detached():
    with Session(engine) as own:
        return own.scalar(select(Customer).options(selectinload(Customer.orders)))
def halve(order):
    order.total /= 2
    session.commit()
def save(customer):
    with Session(engine) as own:
        own.add(customer)
        own.commit()
    with Session(engine) as own:
        return own.get(Customer, 1).name
"""


@pytest.fixture
async def alchemy(tmp_path):
    made = []

    def program(body):
        names = "rows, attached, attached_later, streamed, detached, halve, save"
        source = f'import {{ {names} }} from "./db.py"\nnode main() {{\n{body}\n}}'
        loaded = load(source, {"db.py": ALCHEMY.replace("PATH", str(tmp_path / "shop.db"))})
        made.append(loaded.sibling("db"))
        return loaded.main, made[-1]

    yield program
    for each in made:
        each.session.close()
        each.engine.dispose()
        await each.later.close()


async def test_a_model_reads_rows_and_instances(alchemy):
    names = ("rows", "attached", "attached_later", "streamed", "detached")
    model = ScriptedModel(
        [{"toolCalls": [{"name": n, "args": {}} for n in names]}, {"return": "ok"}]
    )
    main, _ = alchemy(f'llm("Go.", tools: [{", ".join(names)}], parallelToolCalls: false)')
    await main.with_options(model=model)()
    order = '{"id":1,"total":"19.90","customer_id":1}'
    assert [each["content"] for each in model.requests[-1].messages[2:]] == [
        '[{"id":1,"total":"19.90"}]',
        order,
        order,
        '["Ada"]',
        f'{{"id":1,"name":"Ada","orders":[{order}]}}',
    ]


async def test_lazy_attributes_load_off_the_loop_and_changes_are_seen(alchemy):
    main, db = alchemy("""const order = attached()
        const names = [order.customer.name, order.customer.orders.length]
        halve(order)
        const other = attached_later().customer.name
        raise interrupt("go?")
        return [names, "${order.total}", other]""")
    done = await main.resume((await main()).checkpoint, [approve()])
    assert done.data == [["Ada", 1], "9.95", "Ada"]
    assert threading.get_ident() not in db.threads


async def test_an_instance_outlasts_a_pause_unless_it_needs_its_session(alchemy):
    main, _ = alchemy(
        'const c = detached()\nc.name = "Bea"\nraise interrupt("go?")\nreturn save(c)'
    )
    assert (await main.resume((await main()).checkpoint, [approve()])).data == "Bea"
    main, _ = alchemy('const order = attached()\nraise interrupt("go?")\nrows()\nhalve(order)')
    with pytest.raises(CheckpointError, match="belongs to a SQLAlchemy session"):
        await main.resume((await main()).checkpoint, [approve()])


DJANGO = {
    "src/db.py": """
        from django.db import models
        class Customer(models.Model):
            name = models.CharField(max_length=20)
            class Meta: app_label = "shop"
        class Order(models.Model):
            total = models.DecimalField(max_digits=9, decimal_places=2)
            customer = models.ForeignKey(Customer, models.CASCADE)
            class Meta: app_label = "shop"
        def orders(): return Order.objects.all()
        async def values(): return {"rows": Order.objects.values("total")}
    """,
    "src/main.agency": """
        import { orders, values } from "./db.py"
        node main() {
          const order = orders()[0]
          const before = JSON.stringify([order, values()])
          raise interrupt("go?")
          order.total = order.total + 0.1
          order.save()
          return [before, order.customer.name, order.customer.order_set.count(), "${values()}"]
        }
    """,
    "app.py": """
        import asyncio, django
        from django.conf import settings
        database = {"ENGINE": "django.db.backends.sqlite3", "NAME": "db"}
        settings.configure(DATABASES={"default": database})
        django.setup()
        from django.db import connection
        from agency_runtime import approve
        from out.db import Customer, Order
        from out.main import main
        with connection.schema_editor() as editor:
            editor.create_model(Customer)
            editor.create_model(Order)
        Order.objects.create(total="19.90", customer=Customer.objects.create(name="Ada"))
        print(*asyncio.run(main.resume(main.sync().checkpoint, [approve()])).data)
    """,
}


def test_djangos_instances_and_querysets(tmp_path):
    write(tmp_path, DJANGO)
    for arguments in ("-m agencyc build src -o out", "app.py"):
        command = [sys.executable, *arguments.split()]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
    assert done.stdout.split() == [
        '[{"id":1,"total":"19.90","customer_id":1},{"rows":[{"total":"19.90"}]}]',
        "Ada",
        "1",
        '{"rows":[{"total":"20.00"}]}',
    ]
