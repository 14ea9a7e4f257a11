"""An application's own types, and random nestings of them. Programs import a copy as a helper."""

import dataclasses
import datetime
import enum
import random
import uuid
from collections import OrderedDict, defaultdict
from decimal import Decimal
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar
from zoneinfo import ZoneInfo

import numpy
from pydantic import BaseModel, ConfigDict, Field, PrivateAttr, computed_field, field_validator

T = TypeVar("T")


class Colour(enum.Enum):
    RED = "red"
    GREEN = "green"


class Level(enum.IntEnum):
    LOW = 0
    HIGH = 2**60


class Access(enum.Flag):
    READ = 1
    WRITE = 2


class Planet(enum.Enum):
    EARTH = (5.97, "blue")


class Cents(Decimal):
    pass


class Pair(NamedTuple):
    left: Any
    right: Any


@dataclasses.dataclass
class Box:
    content: Any
    label: str = "box"

    def __post_init__(self):
        self.label += "!"
        self.stamp = len(self.label)

    def relabel(self):
        self.label = self.label.upper()


@dataclasses.dataclass(frozen=True, slots=True)
class Sealed:
    content: Any
    secret: str = dataclasses.field(default="hush", repr=False)


class Parcel(BaseModel):
    model_config = ConfigDict(extra="allow")

    content: Any = Field(exclude=True)
    reply_to: str | None = Field(None, alias="replyTo")
    cents: int = 1
    tags: set[str] = {"a", "b", "c"}
    _hops: list[int] = PrivateAttr(default_factory=list)

    @field_validator("cents")
    @classmethod
    def in_cents(cls, dollars):
        return dollars * 100

    @computed_field
    def double(self) -> int:
        return self.cents * 2


class Express(Parcel):
    due: datetime.datetime = datetime.datetime(2027, 1, 1, tzinfo=datetime.UTC)


class Page(BaseModel, Generic[T]):
    items: list[T]


def _leaf(pick):
    moment = datetime.datetime(
        2026, 10, 25, 2, 30, 0, pick.randrange(10**6), fold=pick.randrange(2)
    )
    zones = [
        None,
        datetime.UTC,
        ZoneInfo("Europe/Oslo"),
        datetime.timezone(-datetime.timedelta(0, 60)),
    ]
    return pick.choice(
        [
            *(None, True, 0.1, "text", "$", pick.getrandbits(70), -pick.getrandbits(64)),
            *(Decimal(pick.randrange(10**40)).scaleb(-2), Decimal("0.00"), Cents("1.50")),
            *(moment.replace(tzinfo=pick.choice(zones)), moment.date(), moment.time()),
            datetime.timedelta(pick.uniform(-9, 9)),
            *(uuid.UUID(int=pick.getrandbits(128)), pick.randbytes(4), Path("/tmp/é")),
            *(Colour.RED, *Level, Access.READ | Access.WRITE, Planet.EARTH),
            *(numpy.int64(2**62), numpy.float32(0.1), numpy.uint8(7), numpy.float64(2.5)),
        ]
    )


def _nest(pick, depth, *, in_object=False):
    if not depth:
        return _leaf(pick)

    def inner(in_object=True):
        return _nest(pick, pick.randrange(depth), in_object=in_object)

    def parcel(kind):
        made = kind(content=inner(), replyTo="desk", cents=pick.randrange(9), note=pick.random())
        made._hops.append(pick.randrange(9))
        return made

    makers = [
        lambda: [inner(in_object) for _ in range(pick.randrange(3))],
        lambda: {key: inner(in_object) for key in ("a", "$", uuid.UUID(int=1), Colour.GREEN)},
        lambda: Box(inner()),
        lambda: Sealed(inner()),
        lambda: parcel(pick.choice([Parcel, Express])),
        lambda: Page[Parcel](items=[parcel(Express)]),
    ]
    if in_object:  # Elsewhere these are plain arrays and objects.
        makers += [
            lambda: (inner(), inner()),
            lambda: Pair(inner(), inner()),
            lambda: frozenset({Colour.RED, Decimal(1)}),
            lambda: pick.choice([OrderedDict, lambda **f: defaultdict(list, f)])(_a=inner()),
        ]
    return pick.choice(makers)()


def specimen(seed: int):
    """Gives a value."""
    return [_nest(random.Random(seed * 10 + each), 3) for each in range(3)]


def describe(value) -> str:
    """Everything about a value: its classes, its private parts and which fields were set."""
    if isinstance(value, BaseModel):
        parts = [dict(value), value.__pydantic_private__, value.model_fields_set]
    elif dataclasses.is_dataclass(value):
        parts = [getattr(value, "__dict__", None) or [value.content, value.secret]]
    elif isinstance(value, dict):
        parts = [*value.items(), getattr(value, "default_factory", None)]
    elif isinstance(value, (set, frozenset)):
        parts = sorted(map(describe, value))
    elif isinstance(value, (list, tuple)):
        parts = value
    else:
        return f"{type(value).__name__}:{value!r}"
    return f"{type(value).__name__}({', '.join(map(describe, parts))})"


def is_own(value) -> bool:
    """Whether the outermost objects are of this very module's classes."""
    kinds = (type(each) for each in value)
    return all(k.__module__ == __name__ for k in kinds if k.__module__.endswith("specimens"))
