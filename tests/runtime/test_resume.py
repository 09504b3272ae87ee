"""A resumed run equals an uninterrupted one. The first six are ways in which openarmature's does not."""

import asyncio
from dataclasses import replace
from typing import Annotated

import pytest
from pydantic import BaseModel, field_validator

from statepin_runtime import (
    ExplicitMapping,
    FailureIsolationMiddleware,
    InMemoryCheckpointer,
    State,
    append,
)
from statepin_runtime.checkpoint import (
    CheckpointRecordInvalid,
    CheckpointSaveFailed,
    CheckpointStateMigrationChainAmbiguous,
    FanOutInternalSaveBatching,
)
from tests.runtime.graphs import (
    Crash,
    FourMethods,
    Gate,
    Log,
    Logged,
    chain,
    compiled,
    crash,
    crash_and_resume,
    fan_out,
    state_class,
)
from tests.runtime.places import on_every_store

Numbers = Annotated[list[int], append]
Batch = state_class(items=(list[int], [1, 2, 3]), results=(Numbers, []), costs=(Numbers, []))
Worker = state_class(item=(int, 0), out=(int, 0), cost=(int, 0))


class Tally(Batch):
    last: int = 0


class Finding(BaseModel):
    id: int


def count_up(state):
    return {"n": state.n + 1}


def echo(state):
    return {"out": state.item}


@on_every_store
async def test_a_node_that_loops_on_itself(store):
    step = Crash(count_up, at=(3,))
    final = await crash_and_resume(chain(Logged, step=step, until=lambda s: s.n == 5), store, Logged())
    assert final.n == 5
    assert [state.n for state in step.calls] == [0, 1, 2, 2, 3, 4]


@on_every_store
async def test_a_crash_in_the_second_pass_of_a_loop(store):
    review = Crash({"log": ["review"]}, at=(2,))
    builder = chain(Logged, draft={"log": ["draft"]}, review=review, until=lambda s: len(s.log) == 4)
    assert (await crash_and_resume(builder, store, Logged())).log == ["draft", "review"] * 2


@on_every_store
async def test_a_finished_subgraph_keeps_its_output(store):
    inner = Crash({"n": 7}, at=())
    builder = chain(Logged, sub=chain(Logged, inner=inner).compile(), after=Crash({}))
    assert (await crash_and_resume(builder, store, Logged())).n == 7
    assert len(inner.calls) == 1


@on_every_store
async def test_extra_outputs_of_finished_instances(store):
    work = Crash(lambda s: {"out": s.item, "cost": 100}, at=(3,))
    builder = chain(Batch, spread=fan_out(chain(Worker, work=work), extra_outputs={"costs": "cost"}))
    assert await crash_and_resume(builder, store, Batch()) == Batch(results=[1, 2, 3], costs=[100] * 3)
    assert [state.item for state in work.calls] == [1, 2, 3, 3]


@on_every_store
async def test_two_subgraphs_in_a_row(store):
    first = chain(state_class(log=(Log, []), only_first=(int, 0)), a={"log": ["first"]})
    second = chain(state_class(log=(Log, []), only_second=(int, 0)), a={"log": ["second"]}, b=Crash({}))
    builder = chain(Logged, first=first.compile(), second=second.compile())
    assert (await crash_and_resume(builder, store, Logged())).log == ["first", "second"]


@on_every_store
async def test_a_fan_out_that_collects_models(store):
    inner = state_class(item=(int, 0), out=(Finding | None, None))
    outer = state_class(items=(list[int], [1, 2, 3]), results=(Annotated[list[Finding], append], []))
    worker = chain(inner, work=Crash(lambda s: {"out": Finding(id=s.item)}, at=(3,)))
    final = await crash_and_resume(chain(outer, spread=fan_out(worker)), store, outer())
    assert final.results == [Finding(id=1), Finding(id=2), Finding(id=3)]


@on_every_store
async def test_a_restarted_instance_does_not_take_a_later_pass_for_its_first(store):
    middle = state_class(item=(int, 0), items=(list[int], []), results=(Numbers, []))
    leaf = Crash(echo, at=(4,))
    looping = chain(
        middle,
        plan=lambda s: {"items": [len(s.results), len(s.results) + 1]},
        spread=fan_out(chain(Worker, leaf=leaf)),
        until=lambda s: len(s.results) == 4,
    )
    outer = state_class(items=(list[int], [0]), results=(list[list[int]], []))
    builder = chain(outer, spread=fan_out(looping, collect_field="results"))
    assert (await crash_and_resume(builder, store, outer())).results == [[0, 1, 2, 3]]
    assert [state.item for state in leaf.calls] == [0, 1, 2, 3, 0, 1, 3]


@on_every_store
async def test_a_degraded_result_need_not_be_of_the_fields_type(store):
    outer = state_class(items=(list[int], [1, 2]), results=(list[int | str], []))

    def work(state):
        return {"out": 1 // (state.item - 1)}

    degrade = FailureIsolationMiddleware(
        degraded_update={"out": "n/a"},
        event_name="failed",
        predicate=lambda error: isinstance(error.__cause__, ZeroDivisionError),
    )
    spread = fan_out(chain(Worker, work=Crash(work, at=(2,))), instance_middleware=[degrade])
    assert (await crash_and_resume(chain(outer, spread=spread), store, outer())).results == ["n/a", 1]


class EvenWorker(State):
    item: int = 0
    out: int = 0

    @field_validator("out")
    @classmethod
    def must_be_even(cls, value):
        if value % 2:
            raise ValueError("odd")
        return value


@on_every_store
@pytest.mark.parametrize(
    ("outer", "inner"),
    [
        (Batch, state_class(item=(int, 0), out=(Finding | None, None))),
        (Batch, EvenWorker),
        (state_class(items=(list[int], []), results=(list[Finding], []), costs=(Numbers, [])), Worker),
    ],
    ids=["collected type", "validator", "target type"],
)
async def test_a_result_that_no_longer_fits_is_refused_before_any_node_runs(store, outer, inner):
    run = await crash(
        compiled(chain(Batch, spread=fan_out(chain(Worker, w=Crash(echo, at=(2,))))), store), Batch()
    )
    work = Crash({}, at=())
    with pytest.raises(CheckpointRecordInvalid, match="instance 0 of fan-out 'spread'"):
        await compiled(chain(outer, spread=fan_out(chain(inner, w=work))), store).invoke(
            None, resume_invocation=run
        )
    assert not work.calls
    assert [summary.status for summary in await store.list()] == ["unfinished"]


async def test_a_pending_node_that_is_gone_is_refused(store):
    run = await crash(compiled(chain(Logged, a={}, b=Crash({})), store), Logged())
    with pytest.raises(CheckpointRecordInvalid, match="node 'b'"):
        await compiled(chain(Logged, a={}, c={}), store).invoke(Logged(), resume_invocation=run)


@on_every_store
async def test_resuming_a_finished_run_runs_nothing(store):
    step = Crash(count_up, at=())
    graph = compiled(chain(Logged, step=step), store)
    final = await graph.invoke(Logged(), invocation_id="run")
    assert await graph.invoke(Logged(), resume_invocation="run") == final
    assert len(step.calls) == 1


@on_every_store
@pytest.mark.parametrize("flush_every", [0, 50])
async def test_cancelling_stops_the_instances_and_leaves_a_record(store, flush_every):
    store.fan_out_internal_save_batching = FanOutInternalSaveBatching(flush_every)
    gate, started, cleaned_up = Gate(), [], []

    async def work(state):
        started.append(state.item)
        try:
            await gate(state) if state.item > 1 else None
        except asyncio.CancelledError:
            await asyncio.sleep(0)
            cleaned_up.append(state.item)
            raise RuntimeError("a client that hides its cancellation") from None
        return echo(state)

    graph = compiled(
        chain(Batch, all=fan_out(chain(Worker, w=work), concurrency=3, error_policy="collect")), store
    )
    task = await gate.start(graph, Batch(), invocation_id="run")
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert sorted(cleaned_up) == [2, 3]

    gate.opened.set()
    assert (await graph.invoke(Batch(), resume_invocation="run")).results == [1, 2, 3]
    assert started == [1, 2, 3, 2, 3]


@pytest.mark.parametrize("checkpointer", [None, InMemoryCheckpointer()])
async def test_a_timeout_fires_in_a_loop_that_never_awaits(checkpointer):
    graph = compiled(chain(Logged, step=count_up, until=lambda s: s.n == 10**6), checkpointer)
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(graph.invoke(Logged()), 0.01)


@pytest.mark.parametrize(
    "keep", [lambda r: r, lambda r: replace(r, cursor=None)], ids=["cursor", "no cursor"]
)
@pytest.mark.parametrize("crash_at", range(1, 13))
async def test_a_four_method_store_resumes_from_every_point(store, keep, crash_at):
    def build(at):
        fuse = Crash({}, at=at)
        inner = chain(Worker, a=lambda s: fuse(s) | {"cost": 5}, b=lambda s: fuse(s) | {"out": s.cost})
        return chain(
            Tally,
            sub=(inner.compile(), ExplicitMapping(outputs={"last": "out"})),
            note=lambda s: fuse(s) | {"costs": [s.last]},
            spread=fan_out(chain(Worker, work=lambda s: fuse(s) | echo(s))),
            until=lambda s: len(s.costs) == 2,
        )

    final = await crash_and_resume(build((crash_at,)), FourMethods(store, keep), Tally())
    assert final == Tally(results=[1, 2, 3] * 2, costs=[5, 5], last=5)


async def test_no_middleware_can_swallow_a_failed_save():
    def refuse(record):
        raise OSError("disk on fire")

    after = Crash({}, at=())
    builder = chain(Logged, sub=chain(Logged, a={}, b=after).compile())
    builder.add_middleware(FailureIsolationMiddleware(degraded_update={}, event_name="failed"))
    with pytest.raises(CheckpointSaveFailed, match="disk on fire") as raised:
        await compiled(builder, FourMethods(keep=refuse)).invoke(Logged())
    assert isinstance(raised.value.__cause__, OSError)
    assert not after.calls


def test_an_ambiguous_chain_fails_at_compile():
    builder = chain(state_class("d"), a={})
    for source, target in ["ab", "ac", "bd", "cd"]:
        builder.with_state_migration(source, target, dict)
    with pytest.raises(CheckpointStateMigrationChainAmbiguous, match="a -> b -> d and a -> c -> d"):
        builder.compile()
    assert (
        builder.with_state_migration("a", "d", dict).compile().migration_registry.describe().count("->") == 5
    )


async def test_a_migration_that_returns_nothing_is_named(store):
    old, new = state_class("v1"), state_class("v2")
    run = await crash(compiled(chain(old, a=Crash({})), store), old())
    graph = compiled(chain(new, a={}).with_state_migration("v1", "v2", lambda state: None), store)
    with pytest.raises(CheckpointRecordInvalid, match="'v1' -> 'v2' returned NoneType"):
        await graph.invoke(new(), resume_invocation=run)
