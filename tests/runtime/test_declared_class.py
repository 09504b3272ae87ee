"""Every record carries the outermost declared class's version and fields."""

import warnings
from typing import Any, ClassVar, Literal

import pytest
from pydantic import BaseModel, Field

from statepin_runtime import ExplicitMapping, InMemoryCheckpointer, State
from statepin_runtime.checkpoint import (
    CheckpointRecordInvalid,
    CheckpointSaveFailed,
    CheckpointStateMigrationMissing,
)
from statepin_runtime.graph import RunRepeatedWarning, StateValidationError, UndeclaredFieldsWarning
from tests.runtime.graphs import (
    Crash,
    Log,
    chain,
    compiled,
    crash,
    crash_and_resume,
    fan_out,
    state_class,
    watch_saves,
)
from tests.runtime.places import on_durable_stores, on_every_store


class Order(State):
    schema_version = "v1"
    items: list[str] = Field(default_factory=lambda: ["x", "y"])
    results: Log = Field(default_factory=list)
    note: str = ""


class RushOrder(Order):
    schema_version = "rush"
    courier: str = "bike"


class OrderV2(State):
    schema_version = "v2"
    items: list[str]
    results: Log
    remark: str


Inner = state_class("inner-7", item=(str, ""), out=(str, ""))
SITES = ["outer", "in_subgraph", "after_subgraph", "in_instance", "between_instances", "after_fan_out"]


def every_site(cls, crash_at=None, inner=Inner):
    """A graph with each kind of save site. `crash_at` fails the node that follows one of them."""

    def step(site, update, call=1):
        return Crash(update, at=(call,) if site == crash_at else ())

    subgraph = chain(inner, one={"item": "sub"}, two=step("in_subgraph", lambda s: {"out": s.item}))
    worker = chain(
        inner, one=step("between_instances", {}, call=2), two=step("in_instance", lambda s: {"out": s.item})
    )
    return chain(
        cls,
        first={"results": ["first"]},
        second=step("outer", {}),
        sub=(subgraph.compile(), ExplicitMapping(outputs={list(cls.model_fields)[2]: "out"})),
        third=step("after_subgraph", {}),
        spread=fan_out(worker),
        last=step("after_fan_out", {}),
    )


@on_every_store
async def test_every_save_site_records_the_declared_class(store):
    records = watch_saves(store)
    with pytest.warns(UndeclaredFieldsWarning, match="drop 'courier'") as warned:
        final = await compiled(every_site(Order), store).invoke(RushOrder())

    assert len(warned) == 1
    assert warned[0].filename == __file__
    assert final == RushOrder(results=["first", "x", "y"], note="sub")
    assert len(records) == 12
    assert {record.schema_version for record in records} == {"v1"}
    assert {type(state) for record in records for state in (record.state, *record.parent_states)} == {Order}
    assert {frame.schema_version for record in records for frame in record.cursor.frames} == {"inner-7"}


@on_durable_stores
@pytest.mark.parametrize("site", SITES)
@pytest.mark.filterwarnings("ignore::statepin_runtime.graph.UndeclaredFieldsWarning")
async def test_a_subclass_run_resumes_and_migrates_from_each_site(store, site):
    run = await crash(compiled(every_site(Order, site), store), RushOrder())
    migrated = []

    def rename_note(state):
        migrated.append(set(state))
        return {"remark": state.pop("note"), **state}

    same = await compiled(every_site(Order), store).invoke(Order(), resume_invocation=run)
    newer = compiled(every_site(OrderV2).with_state_migration("v1", "v2", rename_note), store)
    with pytest.warns(RunRepeatedWarning):
        final = await newer.invoke(None, resume_invocation=run)

    assert same == Order(results=["first", "x", "y"], note="sub")
    assert final == OrderV2(items=["x", "y"], results=["first", "x", "y"], remark="sub")
    assert migrated == [{"items", "results", "note"}]


async def test_a_subgraph_is_migrated_by_its_own_migrations(store):
    old = chain(Inner, one={"item": "kept"}, two=Crash({}))
    run = await crash(compiled(chain(Order, sub=old.compile()), store), Order())
    new = chain(
        state_class("inner-8", text=(str, ""), note=(str, "")), one={}, two=lambda s: {"note": s.text}
    )

    with pytest.raises(CheckpointStateMigrationMissing, match="'inner-7'"):
        await compiled(chain(Order, sub=new.compile()), store).invoke(Order(), resume_invocation=run)
    new.with_state_migration("inner-7", "inner-8", lambda state: {"text": state["item"]})
    final = await compiled(chain(Order, sub=new.compile()), store).invoke(Order(), resume_invocation=run)
    assert final.note == "kept"


async def test_nothing_warns_unless_a_resume_would_drop_a_field():
    class OnlyShadows(Order):
        schema_version = "shadow"

    with warnings.catch_warnings():
        warnings.simplefilter("error")
        final = await compiled(chain(Order, a={}), InMemoryCheckpointer()).invoke(OnlyShadows())
        unsaved = await chain(Order, a={"courier": "van"}).compile().invoke(RushOrder())
    assert type(final) is OnlyShadows
    assert unsaved.courier == "van"


async def test_an_unrelated_state_is_refused():
    with pytest.raises(StateValidationError, match="declares Order"):
        await chain(Order, a={}).compile().invoke(Inner())


@pytest.mark.filterwarnings("ignore:Field name")
def test_a_version_that_is_a_field_is_refused():
    with pytest.raises(TypeError, match=r"Bad\.schema_version is a field"):

        class Bad(State):
            schema_version: str = "v2"


@pytest.mark.parametrize("version", [2, None, b"v2"])
def test_a_version_that_is_not_a_string_is_refused(version):
    with pytest.raises(TypeError, match="must be a string"):

        class Bad(State):
            schema_version: ClassVar[str] = version


class Paper(BaseModel, extra="forbid"):
    title: str = ""


class SignedPaper(Paper):
    signer: str = "me"


class Filing(State):
    schema_version = "v1"
    paper: Paper = Paper()
    pages: int = Field(0, ge=0)
    kind: str = "plain"
    loose: Any = None


@on_durable_stores
async def test_a_field_that_a_subclass_narrows_resumes_as_declared(store):
    class Signed(Filing):
        paper: SignedPaper = SignedPaper()
        kind: Literal["signed"] = "signed"
        courier: str = ""

    builder = chain(Filing, a={}, b={"paper": SignedPaper(title="t")}, c=Crash({}))
    with pytest.warns(UndeclaredFieldsWarning, match="drop 'courier', and will read 'paper' as") as warned:
        final = await crash_and_resume(builder, store, Signed())
    assert len(warned) == 1
    assert final == Filing(paper=Paper(title="t"), kind="signed")


@on_every_store
@pytest.mark.parametrize(("kind", "value"), [(int | None, None), (int, -1)], ids=["type", "constraint"])
async def test_a_field_that_a_subclass_widens_is_saved_and_refused_on_resume(store, kind, value):
    class Wide(Filing):
        pages: kind = 0

    graph = compiled(chain(Filing, a={}, b={"pages": value}), store)
    with pytest.warns(UndeclaredFieldsWarning, match="'pages'"):
        assert (await graph.invoke(Wide(), invocation_id="run")).pages == value
    assert dict((await store.load("run")).state)["pages"] == value
    with pytest.raises(CheckpointRecordInvalid, match="pages"):
        await graph.invoke(Filing(), resume_invocation="run")


@pytest.mark.filterwarnings("ignore::statepin_runtime.graph.UndeclaredFieldsWarning")
async def test_the_other_fields_of_such_a_subclass_are_still_checked(store):
    class Signed(Filing):
        paper: SignedPaper = SignedPaper()

    with pytest.raises(CheckpointSaveFailed, match="field 'loose'"):
        await compiled(chain(Filing, a={"loose": (1, 2)}), store).invoke(Signed())
