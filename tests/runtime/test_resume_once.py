"""`graph.resume` goes on with a run that failed, and only once."""

import asyncio

import pytest

from statepin_runtime import CheckpointResumeRefused, Completed
from statepin_runtime.checkpoint import CheckpointNotFound, CheckpointRunClaimed
from tests.runtime.graphs import Crash, FourMethods, Logged, chain, compiled, crash, state_class
from tests.runtime.places import on_durable_stores, on_every_store

Invoice = state_class(amount=(int, ...), paid=(int, 0))


def paying():
    pay = Crash(lambda state: {"paid": state.amount})
    return pay, chain(Invoice, check={}, pay=pay)


@on_every_store
@pytest.mark.parametrize("wrap", [lambda store: store, FourMethods], ids=["bundled", "four methods"])
async def test_a_run_that_was_resumed_or_is_finished_is_refused(store, wrap):
    pay, builder = paying()
    graph = compiled(builder, wrap(store))
    failed = await crash(graph, Invoice(amount=5), correlation_id="order")

    outcome = await graph.resume(failed)
    assert outcome == Completed(outcome.invocation_id, "order", Invoice(amount=5, paid=5))
    for run, status in ((failed, "superseded"), (outcome.invocation_id, "finished")):
        with pytest.raises(CheckpointResumeRefused, match=run) as refused:
            await graph.resume(run)
        assert refused.value.status == status
    assert len(pay.calls) == len(await store.list()) == 2


@on_durable_stores
async def test_workers_that_resume_one_run_at_once_pay_once(place):
    pay, builder = paying()
    graphs = [compiled(builder, place.open()) for _ in range(4)]
    failed = await crash(graphs[0], Invoice(amount=5))

    results = await asyncio.gather(*(graph.resume(failed) for graph in graphs), return_exceptions=True)
    others = [
        each for each in results if not isinstance(each, CheckpointResumeRefused | CheckpointRunClaimed)
    ]
    assert list(map(type, others)) == [Completed]
    assert len(pay.calls) == 2


@on_every_store
async def test_a_run_stays_refused_when_its_successor_is_pruned(store):
    graph = compiled(paying()[1], store)
    failed = await crash(graph, Invoice(amount=5))
    await store.delete((await graph.resume(failed)).invocation_id)
    with pytest.raises(CheckpointResumeRefused):
        await graph.resume(failed)


async def test_bad_arguments_are_named(store):
    graph = compiled(chain(Logged, a={}), store)
    with pytest.raises(CheckpointNotFound, match="no such run"):
        await graph.resume("missing")
    with pytest.raises(CheckpointNotFound, match="no checkpointer"):
        await chain(Logged, a={}).compile().resume("run")
    with pytest.raises(ValueError, match="invocation_id"):
        await graph.resume(None)
    with pytest.raises(ValueError, match="needs a signal_payload"):
        await graph.resume("run", signal_id="approval")
    with pytest.raises(TypeError, match="signal_payload"):
        await graph.resume("run", True)
    with pytest.raises(ValueError, match="needs resume_invocation"):
        await graph.invoke(Logged(), signal_payload={})
