"""A resumed run equals an uninterrupted one, for generated graphs stopped at every save."""

import asyncio
import tempfile
from dataclasses import dataclass
from pathlib import Path

from hypothesis import HealthCheck, example, given, seed, settings
from hypothesis import strategies as st

from statepin_runtime.checkpoint import CheckpointRecord, InMemoryCheckpointer, SQLiteCheckpointer
from tests.runtime.generated_graphs import GeneratedGraph, Journal, Ledger
from tests.runtime.generated_plans import FanOut, Plan, Subgraph, Work, plans
from tests.runtime.graphs import exactly


def looping_fan_out(plan):
    return Plan((FanOut(plan, retried=False, width=2, concurrency=2, first_instance_fails=False),), 2, 0)


# Random plans seldom have one fan-out running in two instances of another at once.
NESTED_FAN_OUTS = looping_fan_out(looping_fan_out(Plan((Work(flaky=False),), 1, 0)))
# Nor do they often have a fan-out under way inside a second call.
TWO_ITEMS = Plan((FanOut(Plan((Work(flaky=False),), 1, 0), False, 2, 1, False),), 1, 0)
CALLED_TWICE = Plan(
    (
        Subgraph(TWO_ITEMS, False, "in turn"),
        Subgraph(TWO_ITEMS, False, "together"),
        FanOut(TWO_ITEMS, False, 1, 1, False, "in turn", calls_each_instance=True),
    ),
    1,
    0,
)


def examples(count):
    chosen = settings(
        max_examples=count, deadline=None, database=None, suppress_health_check=list(HealthCheck)
    )
    return lambda test: seed(3)(chosen(test))


@dataclass
class Stop:
    """All that is left of a process killed just after one save."""

    record: CheckpointRecord
    settled: frozenset


class Recorder:
    """Runs a plan on a store with just the four methods, and keeps every save."""

    def __init__(self, plan, as_json=False):
        # The engine then gives fan-out results in the form that it gives a durable store.
        self.supports_state_migration = as_json
        store = InMemoryCheckpointer()
        self.load, self.list, self.delete, self.put = store.load, store.list, store.delete, store.save
        self.graph = GeneratedGraph(plan, self)
        self.stops = []

    async def save(self, invocation_id, record):
        self.stops.append(Stop(record, frozenset(self.graph.journal.settled)))
        await self.put(invocation_id, record)


async def check_resume(graph, put, stop, expected):
    await put(stop.record.invocation_id, stop.record)
    graph.journal = Journal(settled=set(stop.settled))
    final = await graph.compiled.invoke(Ledger(), resume_invocation=stop.record.invocation_id)
    assert exactly(final) == exactly(expected)
    assert not stop.settled.intersection(graph.journal.started), "recorded work was done again"


@examples(80)
@given(plans(), st.integers(min_value=0))
@example(NESTED_FAN_OUTS, 0)
@example(CALLED_TWICE, 0)
def test_a_run_resumes_from_every_save_and_so_does_the_resumed_run(plan, choice):
    async def scenario():
        recorder = Recorder(plan)
        expected = await recorder.graph.compiled.invoke(Ledger())
        stops, later_stops = recorder.stops, []
        assert {stop.record.schema_version for stop in stops} == {"outer"}
        for stop in stops:
            recorder.stops = []
            await check_resume(recorder.graph, recorder.put, stop, expected)
            later_stops += recorder.stops[:3]
        for stop in later_stops[choice % 3 :: 3]:
            await check_resume(recorder.graph, recorder.put, stop, expected)

    asyncio.run(scenario())


@examples(15)
@given(plans())
@example(NESTED_FAN_OUTS)
@example(CALLED_TWICE)
def test_every_save_resumes_after_a_trip_through_sqlite(plan):
    async def scenario(path):
        recorder = Recorder(plan, as_json=True)
        expected = await recorder.graph.compiled.invoke(Ledger())
        async with SQLiteCheckpointer(path, synchronous="normal") as store:
            graph = GeneratedGraph(plan, store)
            for stop in recorder.stops:
                await check_resume(graph, store.save, stop, expected)

    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(scenario(Path(folder, "runs.db")))


@examples(30)
@given(plans(), st.lists(st.integers(2, 8), min_size=1, max_size=4))
@example(NESTED_FAN_OUTS, [4, 6, 4, 6])
def test_a_run_on_sqlite_survives_being_cancelled_again_and_again(plan, lifetimes):
    async def live_for(graph, calls, resume_invocation):
        def cancel_in_time():
            if len(graph.journal.started) == calls:
                invocation.cancel()

        graph.journal = Journal(on_start=cancel_in_time)
        invocation = asyncio.ensure_future(
            graph.compiled.invoke(Ledger(), resume_invocation=resume_invocation)
        )
        await asyncio.wait([invocation])
        return None if invocation.cancelled() else invocation.result()

    async def scenario(path):
        expected = await Recorder(plan).graph.compiled.invoke(Ledger())
        latest = None
        for calls in [*lifetimes, None]:
            async with SQLiteCheckpointer(path, synchronous="normal") as store:
                final = await live_for(GeneratedGraph(plan, store), calls, latest)
                if final is not None:
                    break
                [latest] = [run.invocation_id for run in await store.list() if run.status != "superseded"]
        assert exactly(final) == exactly(expected)

    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(scenario(Path(folder, "runs.db")))
