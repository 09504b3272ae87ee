"""A value comes back equal and of its type from a durable store, or is refused at the save."""

import enum
import math
from collections import Counter, OrderedDict, defaultdict, deque
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import PurePosixPath
from typing import Annotated, Any
from uuid import UUID
from zoneinfo import ZoneInfo

import pytest
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PlainSerializer,
    SecretStr,
    computed_field,
    field_serializer,
    field_validator,
)

from statepin_runtime import State
from statepin_runtime.checkpoint import CheckpointSaveFailed, CheckpointValueRefused
from tests.runtime.graphs import Crash, chain, compiled, crash, crash_and_resume, fan_out, state_class
from tests.runtime.places import on_durable_stores, on_every_store


class Colour(enum.Enum):
    RED = 1


class Size(enum.StrEnum):
    SMALL = "small"


class Level(enum.IntEnum):
    LOW = 1


class Options(BaseModel):
    size: Size | str = Size.SMALL


class Attachment(BaseModel):
    data: bytes = b""
    score: float = 0.0
    seen_at: datetime | None = Field(None, alias="seenAt")

    @computed_field
    def size(self) -> int:
        return len(self.data)


class SignedAttachment(Attachment):
    signer: str = "me"


class Key(BaseModel, frozen=True):
    name: str


@dataclass
class Span:
    start: int
    day: date


NOON = datetime(2026, 3, 1, 12, 0, 0, 1, tzinfo=UTC)
TYPED = {
    "model": (Attachment, Attachment(data=b"\xff\x00", seenAt=NOON)),
    "dataclass": (Span, Span(1, NOON.date())),
    "datetime": (datetime, NOON),
    "strict datetime": (Annotated[datetime, Field(strict=True)], NOON),
    "timedelta": (timedelta, timedelta(days=1, microseconds=1)),
    "set": (set[int], {3, 1, 2}),
    "set of models": (frozenset[Key], frozenset({Key(name="a")})),
    "text bytes": (bytes, b"plain"),
    "binary": (bytes, bytes(range(256))),
    "tuple": (tuple[int, Decimal], (1, Decimal("0.10"))),
    "decimal": (Decimal, Decimal("1.000000000000000000000000000001")),
    "uuid": (UUID, UUID(int=7)),
    "enum": (Colour, Colour.RED),
    "path": (PurePosixPath, PurePosixPath("a/b")),
    "int keys": (dict[int, list[bytes]], {1: [b"\x80"]}),
    "infinity": (list[float], [math.inf, -math.inf, 1e-320]),
    "big int": (int, 2**200),
    "text": (str, 'é\0"\n🙂' * 300),
    "counter": (Counter[str], Counter("aab")),
    "ordered dict": (OrderedDict[str, int], OrderedDict(b=1, a=2)),
    "defaultdict": (defaultdict[str, list[int]], defaultdict(list, a=[1])),
    "deque": (deque[int], deque([1])),
    "enum first in a union": (Annotated[Size | str, Field(union_mode="left_to_right")], Size.SMALL),
    "json in any": (Any, {"a": [1, 1.5, True, None, math.inf]}),
}
REFUSED = {
    "datetime in any": (Any, NOON),
    "tuple in any": (dict[str, Any], {"pair": (1, 2)}),
    "int keys in any": (Any, {1: "a"}),
    "object": (Any, object()),
    "model in any": (list[Any], [Key(name="a")]),
    "subclass": (Attachment, SignedAttachment()),
    "secret": (SecretStr, SecretStr("hunter2")),
    "enum in a union": (Size | str, Size.SMALL),
    "int enum in any": (dict[str, Any], {"levels": [1, Level.LOW]}),
    "enum key in any": (Any, {Size.SMALL: 1}),
    "enum in a set": (set[Size | str], {Size.SMALL}),
    "enum set in a model": (Options, Options(size=Size.SMALL)),
    "counter in any": (dict[str, Any], {"n": Counter("aab")}),
    "ordered dict in any": (Any, OrderedDict(a=1)),
    "defaultdict in any": (Any, defaultdict(list)),
    "defaultdict with its own factory": (defaultdict[str, int], defaultdict(lambda: 5)),
    "bounded deque": (deque[int], deque([1], maxlen=3)),
    "bytearray in any": (Any, bytearray(b"\xff")),
    "lone surrogate": (str, "\ud800"),
}


@on_every_store
async def test_typed_fields_come_back_equal(store):
    values = {name.replace(" ", "_") + "_value": pair for name, pair in TYPED.items()}
    cls = state_class(**{name: (kind, ...) for name, (kind, _) in values.items()})
    state = cls(**{name: value for name, (_, value) in values.items()})
    final = await crash_and_resume(chain(cls, a={}, b=Crash({})), store, state)
    assert final == state
    assert [type(value) for _, value in final] == [type(value) for _, value in state]


def through_fan_out(kind, value):
    inner = state_class(item=(int, 0), out=(kind | None if kind is not Any else Any, None))
    outer = state_class(items=(list[int], [1, 2]), results=(list[kind], []))
    return chain(outer, spread=fan_out(chain(inner, work=Crash({"out": value}, at=(2,))))), outer()


@pytest.mark.parametrize(("kind", "value"), TYPED.values(), ids=TYPED)
async def test_a_typed_fan_out_result_comes_back_equal(store, kind, value):
    builder, state = through_fan_out(kind, value)
    restored, fresh = (await crash_and_resume(builder, store, state)).results
    assert restored == fresh == value
    assert type(restored) is type(value)


@on_durable_stores
async def test_nan_counts_as_equal(store):
    cls = state_class(plain=(float, 0.0), nested=(list[Attachment], []), loose=(Any, None))
    update = {"plain": math.nan, "nested": [Attachment(score=math.nan)], "loose": [math.nan]}
    final = await crash_and_resume(chain(cls, a={}, b=update, c=Crash({})), store, cls())
    assert all(map(math.isnan, [final.plain, final.nested[0].score, final.loose[0]]))


@pytest.mark.parametrize(("kind", "value"), REFUSED.values(), ids=REFUSED)
async def test_a_value_that_would_change_is_refused_by_name(store, kind, value):
    cls = state_class(n=(int, 0), payload=(kind | None if kind is not Any else Any, None))
    with pytest.raises(CheckpointSaveFailed, match="field 'payload'") as raised:
        await compiled(chain(cls, a={"n": 1}, b={"payload": value}), store).invoke(cls(), invocation_id="run")
    assert isinstance(raised.value.__cause__, CheckpointValueRefused)
    assert "hunter2" not in str(raised.value)
    assert (await store.load("run")).state == {"n": 1, "payload": None}

    builder, state = through_fan_out(kind, value)
    with pytest.raises(CheckpointSaveFailed, match="field 'out'"):
        await compiled(builder, store).invoke(state)


async def test_a_value_is_checked_even_if_its_json_is_unchanged(store):
    cls = state_class(n=(int, 0), pair=(Any, None))
    with pytest.raises(CheckpointSaveFailed, match="tuple comes back as list"):
        await compiled(chain(cls, a={"pair": [1, 2]}, b={"pair": (1, 2)}), store).invoke(cls())


async def test_a_default_that_is_not_of_its_fields_type_is_not_refused(store):
    class Line(BaseModel, use_enum_values=True):
        weight: float = 0
        price: Decimal = 0
        level: Level = Level.LOW
        tally: Counter[str] = {}

    @dataclass
    class Fee:
        amount: Decimal = 0

    cls = state_class(line=(Line, Line()), fee=(Fee, Fee()), size=(Size, "small"))
    assert await crash_and_resume(chain(cls, a=Crash({})), store, cls()) == cls()


async def test_an_excluded_field_is_refused_once_it_is_set(store):
    cls = state_class(n=(int, 0), token=(str, Field("", exclude=True)))
    with pytest.raises(CheckpointSaveFailed, match="field 'token'"):
        await compiled(chain(cls, a={}, b={"token": "t"}), store).invoke(cls())


async def test_a_state_with_its_own_serializer_and_aliases(store):
    class Custom(State):
        model_config = ConfigDict(arbitrary_types_allowed=True)
        item: int = Field(0, alias="Item")
        out: range = range(0)

        @field_serializer("out")
        def dump(self, value):
            return value.stop

        @field_validator("out", mode="plain")
        @classmethod
        def parse(cls, value):
            return range(value) if isinstance(value, int) else value

    builder = chain(Custom, a={"out": range(3), "item": 2}, b=Crash({}))
    assert await crash_and_resume(builder, store, Custom()) == Custom(Item=2, out=3)

    outer = state_class(
        items=(list[int], [1, 2]), results=(Annotated[int, lambda n, rs: sum(map(len, rs))], 0)
    )
    worker = chain(Custom, work=Crash(lambda s: {"out": range(s.item)}, at=(2,)))
    assert (await crash_and_resume(chain(outer, spread=fan_out(worker)), store, outer())).results == 3


async def test_a_migration_gets_json_and_may_return_objects(store):
    old = state_class("v1", when=(datetime, NOON), blob=(bytes, b"\xff"))
    new = state_class("v2", span=(Span, ...), blob=(bytes, ...))
    run = await crash(compiled(chain(old, a=Crash({})), store), old())

    def migrate(state):
        return {"span": Span(0, datetime.fromisoformat(state["when"]).date()), "blob": state["blob"]}

    graph = compiled(chain(new, a={}).with_state_migration("v1", "v2", migrate), store)
    assert await graph.invoke(None, resume_invocation=run) == new(span=Span(0, NOON.date()), blob=b"\xff")


NEW_YORK = ZoneInfo("America/New_York")
ZONED = {
    "ordinary": datetime(2026, 3, 7, 9, tzinfo=NEW_YORK),
    "at offset zero": datetime(2026, 1, 1, tzinfo=ZoneInfo("Europe/London")),
    "skipped hour": datetime(2026, 3, 8, 2, 30, tzinfo=NEW_YORK),
    "repeated hour": datetime(2026, 11, 1, 1, 30, tzinfo=NEW_YORK),
    "repeated hour again": datetime(2026, 11, 1, 1, 30, tzinfo=NEW_YORK, fold=1),
}


@pytest.mark.parametrize("when", ZONED.values(), ids=ZONED)
async def test_a_datetime_keeps_its_named_zone(store, when):
    cls = state_class(n=(int, 0), when=(datetime | None, None), files=(list[Attachment], []))
    update = {"when": when, "files": [Attachment(seenAt=when), Attachment(seenAt=NOON)]}
    final = await crash_and_resume(chain(cls, a={}, b=update, c=Crash({})), store, cls())
    builder, state = through_fan_out(datetime, when)
    collected = (await crash_and_resume(builder, store, state)).results[0]
    assert final == cls(**update)
    assert {repr(final.when), repr(final.files[0].seen_at), repr(collected)} == {repr(when)}


@pytest.mark.parametrize(
    ("kind", "expected"), [(datetime, ZONED["ordinary"]), (str, "2026-03-07T09:00:00-05:00")]
)
async def test_a_zoned_datetime_is_text_to_a_migration(store, kind, expected):
    old = state_class("v1", when=(datetime, ZONED["ordinary"]))
    new = state_class("v2", due=(kind, ...), day=(str, ...))
    run = await crash(compiled(chain(old, a=Crash({})), store), old())
    await store.save(run, await store.load(run))
    builder = chain(new, a={}).with_state_migration(
        "v1", "v2", lambda s: {"due": s["when"], "day": s["when"][:10]}
    )
    final = await compiled(builder, store).invoke(None, resume_invocation=run)
    assert (repr(final.due), final.day) == (repr(expected), "2026-03-07")


async def test_a_zone_that_a_serializer_drops_is_not_refused(store):
    class Stamped(State):
        when: Annotated[datetime, PlainSerializer(datetime.isoformat)] = ZONED["repeated hour again"]

    final = await crash_and_resume(chain(Stamped, a=Crash({})), store, Stamped())
    assert final.when.isoformat() == "2026-11-01T01:30:00-05:00"


async def test_a_field_that_drops_out_of_the_dump_does_not_keep_its_old_value(store):
    cls = state_class(n=(int, 0), hold=(int | None, Field(None, exclude_if=lambda value: value is None)))
    builder = chain(cls, a={"hold": 5}, b={"hold": None}, c=Crash({}))
    assert (await crash_and_resume(builder, store, cls())).hold is None


async def test_a_collected_field_may_be_named_cls(store):
    inner = state_class(item=(int, 0), cls=(Colour | None, None))
    outer = state_class(items=(list[int], [1, 2]), results=(list[Colour], []))
    spread = fan_out(chain(inner, work=Crash({"cls": Colour.RED}, at=(2,))), collect_field="cls")
    assert (await crash_and_resume(chain(outer, spread=spread), store, outer())).results == [Colour.RED] * 2
