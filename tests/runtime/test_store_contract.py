"""What all three stores do alike."""

import asyncio
import time
from dataclasses import replace
from datetime import timedelta

import pytest

from statepin_runtime.checkpoint import (
    CheckpointFilter,
    CheckpointRecord,
    CheckpointRunClaimed,
    Cursor,
    EnclosingFanOutInstance,
    FanOutInstanceProgress,
    FanOutProgress,
    NodePosition,
    SignalDescriptor,
    SubgraphFrame,
    Suspension,
)
from statepin_runtime.graph import RunRepeatedWarning, RunReplacedWarning
from tests.runtime.graphs import (
    Crash,
    Gate,
    Logged,
    chain,
    compiled,
    crash,
    crash_and_resume,
    state_class,
    watch_saves,
)
from tests.runtime.places import on_every_store

pytestmark = on_every_store

POSITION = NodePosition(("sub", "spread"), "work", 3, 1, 2)
FULL = CheckpointRecord(
    invocation_id="run",
    correlation_id="order-1",
    state={"text": "é" * 70_000, "items": [1, {"a": None}], "blob": b"\xff"},
    completed_positions=(NodePosition((), "a", 0), NodePosition(("sub",), "b", 1)),
    parent_states=({"outer": 1}, {}),
    last_saved_at=1234.000001,
    schema_version="v3",
    fan_out_progress=(
        FanOutProgress(
            "inner",
            ("sub", "spread"),
            3,
            (
                FanOutInstanceProgress("completed", [1], extra_outputs={"cost": 2}, untyped_fields=("cost",)),
                FanOutInstanceProgress("in_flight", completed_inner_positions=(POSITION,)),
                FanOutInstanceProgress("not_started"),
            ),
            (EnclosingFanOutInstance(("sub",), "spread", 2),),
            (4,),
            ("", "#1", "", "ab12"),
        ),
    ),
    cursor=Cursor("sub", (SubgraphFrame("spread", {"n": 1}, "inner-1", "#1"),)),
)


def bare(invocation_id, *, age=0, finished=False, **fields):
    cursor = Cursor(None if finished else "a")
    return CheckpointRecord(invocation_id, "c", {}, (), (), time.time() - age, cursor=cursor, **fields)


async def statuses(store, **conditions):
    return {run.invocation_id: run.status for run in await store.list(CheckpointFilter(**conditions))}


async def test_load_returns_what_was_saved_last(store):
    smaller = CheckpointRecord("run", "order-2", {"items": []}, FULL.completed_positions[1:], (), 5.0)
    assert await store.load("run") is None
    signal = SignalDescriptor("approval", {"amount": [1.5], "seal": b"\xff"})
    waiting = replace(FULL, suspension=Suspension(signal, ("sub", "ask"), False, (0, 2)))
    for record in (FULL, smaller, waiting, FULL):
        await store.save("run", record)
        assert await store.load("run") == record


async def test_a_record_is_not_shared_with_its_callers(store):
    record = replace(FULL, state={"items": [[1]]})
    await store.save("run", record)
    record.state["items"][0].append(2)
    (await store.load("run")).state["items"].clear()
    assert (await store.load("run")).state == {"items": [[1]]}
    await store.save("run", record)
    assert (await store.load("run")).state == {"items": [[1, 2]]}


async def test_a_value_changed_in_place_and_returned_is_saved(store):
    cls = state_class(rows=(list[dict[str, list[int]]], [{"seen": []}]), n=(int, 0))

    def mutate(state):
        state.rows[0]["seen"].append(state.n)
        if len(step.calls) == 3:
            raise RuntimeError("crash")
        return {"rows": state.rows, "n": state.n + 1}

    step = Crash(mutate, at=())
    final = await crash_and_resume(chain(cls, step=step, until=lambda s: s.n == 4), store, cls())
    assert final.rows == [{"seen": [0, 1, 2, 3]}]


async def test_delete(store):
    await store.save("run", FULL)
    await store.save("other", bare("other"))
    for _ in range(2):
        await store.delete("run")
    assert await store.load("run") is None
    assert await statuses(store) == {"other": "unfinished"}


async def test_list_describes_and_filters(store):
    await store.save("done", bare("done", finished=True))
    await store.save("run", FULL)
    run, done = await store.list()
    assert (run.invocation_id, run.correlation_id, run.last_saved_at) == ("run", "order-1", 1234.000001)
    assert (run.schema_version, run.next_node, run.completed_node_count) == ("v3", "sub", 2)
    assert done.size_bytes < 100 < 140_000 < run.size_bytes < 141_000
    assert await statuses(store, correlation_id="order-1") == {"run": "unfinished"}
    assert await statuses(store, status="finished") == {"done": "finished"}


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ({}, {"old", "child"}),
        ({"older_than": timedelta(hours=1)}, {"done", "parent", "child"}),
        ({"older_than": timedelta(hours=1), "finished": True}, {"done", "parent", "child", "old"}),
        ({"older_than": timedelta(hours=1), "finished": False}, {"done", "parent", "child", "old done"}),
    ],
)
async def test_prune(store, options, kept):
    for record in (
        bare("done", finished=True),
        bare("old", age=7200),
        bare("old done", age=7200, finished=True),
        bare("parent"),
        bare("child", resumed_from="parent"),
    ):
        await store.save(record.invocation_id, record)
    assert await store.prune(**options) == 5 - len(kept)
    assert set(await statuses(store)) == kept


async def test_prune_refuses_to_guess(store):
    for options in ({"finished": False}, {"older_than": 30}, {"older_than": timedelta(-1)}):
        with pytest.raises(ValueError, match="older_than"):
            await store.prune(**options)


async def test_a_resume_supersedes_its_parent_and_may_be_repeated(store):
    graph = compiled(chain(Logged, a={"log": ["a"]}, b=Crash({"log": ["b"]}, at=(1, 2))), store)
    first = await crash(graph, Logged())
    second = await crash(graph, Logged(), resume_invocation=first)
    assert await statuses(store) == {first: "superseded", second: "unfinished"}
    assert (await store.load(second)).resumed_from == first

    assert (await graph.invoke(Logged(), resume_invocation=second)).log == ["a", "b"]
    with pytest.warns(RunRepeatedWarning, match=first) as warned:
        assert (await graph.invoke(Logged(), resume_invocation=first)).log == ["a", "b"]
    assert warned[0].filename == __file__
    finished = await store.list(CheckpointFilter(status="finished"))
    assert [run.resumed_from for run in finished] == [second, first]


async def test_a_running_line_can_not_be_resumed_written_or_removed(store):
    gate = Gate()
    graph = compiled(chain(Logged, a=Crash({}), b=gate), store)
    first = await crash(graph, Logged(), correlation_id="shared")
    running = await gate.start(graph, Logged(), resume_invocation=first)
    (current,) = await statuses(store, status="unfinished")

    for attempt in (
        lambda: graph.invoke(Logged(), resume_invocation=first),
        lambda: graph.invoke(Logged(), resume_invocation=current),
        lambda: store.save(first, bare(first)),
        lambda: store.delete(current),
    ):
        with pytest.raises(CheckpointRunClaimed):
            await attempt()
    assert await store.prune(older_than=timedelta()) == 0
    unrelated = await gate.start(graph, Logged(), correlation_id="shared")

    gate.opened.set()
    await asyncio.gather(running, unrelated)
    assert await store.prune() == 3


async def test_the_first_run_holds_the_claim_too(store):
    gate = Gate()
    graph = compiled(chain(Logged, a={}, b=gate), store)
    running = await gate.start(graph, Logged(), invocation_id="run")
    with pytest.raises(CheckpointRunClaimed, match="'run'"):
        await graph.invoke(Logged(), resume_invocation="run")
    gate.opened.set()
    await running


async def test_many_runs_at_once(store):
    graph = compiled(chain(Logged, a=lambda s: {"log": [str(s.n)]}, until=lambda s: len(s.log) == 3), store)
    await asyncio.gather(*(graph.invoke(Logged(n=n), invocation_id=str(n)) for n in range(20)))
    for n in range(20):
        assert dict((await store.load(str(n))).state) == {"log": [str(n)] * 3, "n": n}


async def test_a_run_holds_the_claim_before_its_first_save(store):
    gate = Gate()
    graph = compiled(chain(Logged, a=gate), store)
    running = await gate.start(graph, Logged(), invocation_id="run")
    with pytest.raises(CheckpointRunClaimed, match="'run'"):
        await graph.invoke(Logged(), resume_invocation="run")
    gate.opened.set()
    await running


async def test_a_field_assigned_in_place_and_returned_is_saved(store):
    def assign(state):
        vars(state)["n"] += 1
        return {"n": state.n}

    final = await crash_and_resume(chain(Logged, a={}, b=assign, c=Crash({})), store, Logged())
    assert final.n == 1


async def test_a_change_in_place_by_a_first_node_that_fails_is_not_saved(store):
    crashing = Crash({}, at=(1, 2))

    def mutate(state):
        state.log.append("once")
        return crashing(state)

    graph = compiled(chain(Logged, a=mutate), store)
    second = await crash(graph, Logged(), resume_invocation=await crash(graph, Logged()))
    assert (await graph.invoke(Logged(), resume_invocation=second)).log == ["once"]


@pytest.mark.filterwarnings("error::statepin_runtime.graph.RunReplacedWarning")
async def test_reusing_the_id_of_an_unfinished_run_warns_before_it_is_replaced(store):
    graph = compiled(chain(Logged, a=lambda s: {"log": [str(s.n)]}, b=Crash({})), store)
    await crash(graph, Logged(n=1), invocation_id="run")
    with pytest.raises(RunReplacedWarning, match="resume_invocation='run'"):
        await graph.invoke(Logged(n=2), invocation_id="run")
    assert dict((await store.load("run")).state)["log"] == ["1"]

    with pytest.warns(RunReplacedWarning) as warned:
        await graph.invoke(Logged(n=2), invocation_id="run")
    assert warned[0].filename == __file__
    await graph.invoke(Logged(n=3), invocation_id="run")
    assert dict((await store.load("run")).state)["log"] == ["3"]


async def test_a_subclass_of_a_store_may_treat_positions_as_a_tuple(store):
    records = watch_saves(store)
    await compiled(chain(Logged, a={}, b={}), store).invoke(Logged())
    first, second = (record.completed_positions for record in records)
    assert {first + second[1:]} == {second}
