"""After a resume, each model knows which of its fields were set, as `exclude_unset` needs."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any
from uuid import UUID, uuid4
from zoneinfo import ZoneInfo

import pytest
from pydantic import BaseModel, Field, RootModel, WrapSerializer
from typing_extensions import TypedDict

from statepin_runtime import append
from tests.runtime.graphs import (
    Crash,
    chain,
    compiled,
    crash,
    crash_and_resume,
    exactly,
    fan_out,
    state_class,
)
from tests.runtime.places import on_every_store


class Patch(BaseModel, frozen=True):
    name: str | None = None
    email: str | None = None


class Request(BaseModel, extra="allow"):
    id: UUID = Field(default_factory=uuid4)
    patch: Patch = Patch(name="default")
    hold: int | None = Field(None, exclude_if=lambda value: value is None)
    seal: bytes = b""
    due: datetime | None = None


class Envelope(TypedDict):
    patch: Patch


@dataclass
class Parcel:
    patch: Patch


ANNA = Patch(name="Anna")
SHAPES = {
    "model": (Patch, ANNA),
    "nothing set": (Patch, Patch()),
    "set to its default": (Patch, Patch(email=None)),
    "list": (list[Patch], [ANNA, Patch(email="a@example.org"), Patch(name=None, email=None)]),
    "tuple": (tuple[int, Patch], (1, ANNA)),
    "int keys": (dict[int, list[Patch]], {2: [ANNA], 1: [Patch()]}),
    "set": (frozenset[Patch], frozenset({ANNA, Patch(email="a@example.org")})),
    "typed dict": (Envelope, {"patch": ANNA}),
    "root model": (RootModel[list[Patch]], RootModel[list[Patch]]([ANNA])),
    "made default": (Request, Request(patch=ANNA, source="web")),
    "excluded": (Request, Request(hold=None)),
    "beside bytes": (Request, Request(seal=b"\xff")),
    "beside a zone": (Request, Request(due=datetime(2026, 1, 1, tzinfo=ZoneInfo("Europe/Oslo")))),
    "own serializer": (Annotated[list[Patch], WrapSerializer(lambda value, dump: dump(value))], [ANNA]),
}


@on_every_store
async def test_set_fields_come_back_at_any_depth(store):
    values = {f"field_{index}": pair for index, pair in enumerate(SHAPES.values())}
    cls = state_class(parcel=(Parcel, ...), **{name: (kind, ...) for name, (kind, _) in values.items()})
    state, step = cls(parcel=Parcel(ANNA), **{name: value for name, (_, value) in values.items()}), Crash({})
    final = await crash_and_resume(chain(cls, a={}, b=step), store, state)
    assert exactly(step.calls[0]) == exactly(step.calls[1])
    assert final.parcel.patch.model_fields_set == {"name"}


@pytest.mark.parametrize(("kind", "value"), SHAPES.values(), ids=SHAPES)
async def test_set_fields_of_a_later_write_and_of_a_fan_out_result_come_back(store, kind, value):
    inner = state_class(item=(int, 0), out=(kind | None, None))
    outer = state_class(
        items=(list[int], [1, 2]), results=(list[kind], []), log=(Annotated[list[kind], append], [])
    )
    spread = fan_out(chain(inner, work=Crash({"out": value}, at=(2,))))
    builder = chain(outer, a={"log": [value]}, b={"log": [value]}, spread=spread)
    final = await crash_and_resume(builder, store, outer())
    assert exactly(final.results) == exactly(final.log) == exactly([value, value])


@on_every_store
async def test_the_first_node_sees_what_the_caller_set(store):
    cls, step = state_class(a=(int, 0), b=(int, 0)), Crash({}, at=(1, 3))
    graph = compiled(chain(cls, first=step, second=step), store)
    run = await crash(graph, cls(), resume_invocation=await crash(graph, cls(a=0)))
    await graph.resume(run)
    assert [state.model_fields_set for state in step.calls] == [{"a"}, {"a"}, {"a", "b"}, {"a", "b"}]


def in_place(saved):
    saved["patch"]["email"] = "new@example.org"
    return {"change": saved["patch"]}


@pytest.mark.parametrize(
    ("migrate", "field", "expected"),
    [
        (lambda saved: {"change": saved["patch"]}, "change", {"name": "Anna"}),
        (lambda saved: {"patch": {**saved["patch"]}}, "patch", {"name": "Anna"}),
        (lambda saved: {"patch": {"email": saved["patch"]["email"]}}, "patch", {}),
        (in_place, "change", {"name": "Anna", "email": "new@example.org"}),
    ],
    ids=["moved", "rebuilt", "reads an unset field", "given a value"],
)
async def test_set_fields_go_through_a_migration(store, migrate, field, expected):
    old, new = state_class("v1", patch=(Patch, ANNA)), state_class("v2", **{field: (Patch, ...)})
    run = await crash(compiled(chain(old, a=Crash({})), store), old())
    await store.save(run, await store.load(run))
    graph = compiled(chain(new, a={}).with_state_migration("v1", "v2", migrate), store)
    assert getattr((await graph.resume(run)).state, field).model_dump(exclude_unset=True) == expected


async def test_a_model_that_a_migration_leaves_untyped_is_a_plain_dict(store):
    old, new = state_class("v1", patch=(Patch, ANNA)), state_class("v2", patch=(Any, ...), seal=(bytes, ...))
    run = await crash(compiled(chain(old, a=Crash({})), store), old())
    builder = chain(new, a={}).with_state_migration("v1", "v2", lambda saved: {**saved, "seal": b"\xff"})
    final = (await compiled(builder, store).resume(run)).state
    assert exactly(final.patch) == exactly({"name": "Anna", "email": None})
