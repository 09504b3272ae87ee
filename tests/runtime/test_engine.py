"""Engine behaviour that the conformance fixtures leave open."""

import asyncio
import importlib
import inspect
import operator
import pickle
import subprocess
import sys
import warnings
from contextvars import ContextVar
from graphlib import TopologicalSorter
from typing import Annotated

import grimp
import pytest
from pydantic import BaseModel

from statepin_runtime import (
    END,
    BranchSpec,
    GraphBuilder,
    NodeEvent,
    NodeException,
    RetryConfig,
    RetryMiddleware,
    TimingMiddleware,
    append,
    dedupe_append,
    merge_by_key,
)
from statepin_runtime import graph as api
from tests.runtime.graphs import Crash, Logged, chain, fan_out, node, state_class
from tests.support import needs_openarmature


class Finding(BaseModel):
    id: int
    note: str = ""


def branches(cls, **options):
    return (
        GraphBuilder(cls).add_parallel_branches_node("all", **options).add_edge("all", END).set_entry("all")
    )


@pytest.mark.parametrize(
    "annotation",
    [
        Annotated[list[int], operator.add],
        Annotated[list[int], operator.iadd],
        Annotated[list[int], "a note", lambda prior, update: [*prior, *update]],
        Annotated[list[int], append] | None,
    ],
)
async def test_a_plain_function_is_a_reducer(annotation):
    cls = state_class(xs=(annotation, []))
    first = cls(xs=[0])
    assert (await chain(cls, a={"xs": [1]}, b={"xs": [2]}).compile().invoke(first)).xs == [0, 1, 2]
    assert first.xs == [0]


async def test_a_reducer_gets_typed_values_once_for_each_update():
    calls = []

    def merge_findings(prior, update):
        calls.append(([finding.id for finding in prior], [finding.id for finding in update]))
        return prior + update

    cls = state_class(findings=(Annotated[list[Finding], merge_findings], [Finding(id=0)]))
    specs = {
        "model": BranchSpec(call=node({"findings": [Finding(id=1)]})),
        "dict": BranchSpec(call=node({"findings": [{"id": 2}]})),
    }
    await branches(cls, branches=specs).compile().invoke(cls(), [node({})])
    assert calls == [([0], [1]), ([0, 1], [2])]


async def test_a_keyed_reducer_sees_models():
    cls = state_class(findings=(Annotated[list[Finding], merge_by_key(lambda f: f.id)], [Finding(id=1)]))
    final = await chain(cls, a={"findings": [{"id": 1, "note": "new"}]}).compile().invoke(cls())
    assert final.findings == [Finding(id=1, note="new")]


@pytest.mark.parametrize("reducer", [dedupe_append, api.Reducer, lambda only: only, asyncio.wait_for])
def test_a_reducer_that_could_not_work_is_refused(reducer):
    with pytest.raises(api.ReducerConfigurationInvalid, match="field 'xs'"):
        chain(state_class(xs=(Annotated[list[int], reducer], [])), a={}).compile()


@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (lambda state: {}, NodeException, "must be an async function"),
        (node(None), NodeException, "must be a mapping"),
        (node({"typo": 1}), api.StateValidationError, "after node 'a'.*typo"),
        (node({"n": "many"}), api.StateValidationError, "n: Input should be a valid integer"),
        (node({}), api.RoutingError, "no outgoing edge"),
    ],
)
async def test_a_faulty_node_is_named(function, error, message):
    with pytest.raises(error, match=message):
        await GraphBuilder(Logged).add_node("a", function).set_entry("a").compile().invoke(Logged())


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"item_field": "typo"}, api.MappingReferencesUndeclaredField),
        ({"count_field": "log"}, api.MappingReferencesUndeclaredField),
        ({"extra_outputs": {"log": "typo"}}, api.MappingReferencesUndeclaredField),
        ({"items_field": "n"}, api.FanOutFieldNotList),
        ({"count": 2}, api.FanOutCountModeAmbiguous),
        ({"on_empty": "skip"}, ValueError),
    ],
)
def test_a_faulty_fan_out_is_refused(options, error):
    sound = {"items_field": "log", "item_field": "n", "collect_field": "n", "target_field": "log"}
    with pytest.raises(error):
        chain(Logged, spread=fan_out(chain(Logged, a={}), **sound | options))


async def test_an_error_survives_pickling():
    with pytest.raises(NodeException) as raised:
        await chain(api.State, a=Crash({})).compile().invoke(api.State(), invocation_id="run")
    copy = pickle.loads(pickle.dumps(raised.value))
    assert (type(copy), str(copy), copy.node_name, copy.invocation_id) == (
        NodeException,
        str(raised.value),
        "a",
        "run",
    )


async def test_a_retry_sees_a_transient_failure_through_a_branch():
    class Throttled(Exception):
        category = "provider_rate_limit"

    def flaky(state):
        if api.current_attempt_index() == 0:
            raise Throttled
        return {"n": 1}

    spec = BranchSpec(subgraph=chain(Logged, a=flaky).compile(), outputs={"n": "n"})
    retry = RetryMiddleware(RetryConfig(backoff=api.deterministic_backoff(0)))
    assert (
        await branches(Logged, branches={"b": spec}, middleware=[retry]).compile().invoke(Logged())
    ).n == 1


@pytest.mark.parametrize(("depth", "transient"), [(0, True), (1, True), (2, False)])
def test_the_default_classifier_looks_at_an_error_and_its_direct_cause(depth, transient):
    error = RuntimeError("throttled")
    error.category = "provider_rate_limit"
    for _ in range(depth):
        cause, error = error, RuntimeError("could not summarise")
        error.__cause__ = cause
    assert api.default_classifier(error, None) is transient


async def test_a_failing_on_caught_hook_is_only_a_warning():
    async def count(error):
        raise ConnectionError("metrics are down")

    fallback = api.FailureIsolationMiddleware(degraded_update={"n": 7}, event_name="lost", on_caught=count)
    graph = chain(Logged, a=Crash({}, at=(1, 2))).add_middleware(fallback).compile()
    with pytest.warns(RuntimeWarning, match="on_caught hook of 'lost'.*metrics are down"):
        assert (await graph.invoke(Logged())).n == 7
    with warnings.catch_warnings(action="error"):
        assert (await graph.invoke(Logged())).n == 7


async def test_timing_for_a_whole_graph_names_each_node():
    records = []
    timing = TimingMiddleware.for_graph(on_complete=node(records.append))
    await (
        chain(Logged, a={}, sub=chain(Logged, inner={}).compile())
        .add_middleware(timing)
        .compile()
        .invoke(Logged())
    )
    assert [record.node_name for record in records] == ["a", "sub"]


async def test_observers_are_fixed_when_the_invocation_begins():
    early, late = [], []
    inner = chain(Logged, inner={}).compile()
    handle = inner.attach_observer(node(early.append))

    def swap(state):
        handle.remove()
        inner.attach_observer(node(late.append))
        return {}

    graph = chain(Logged, swap=swap, sub=inner).compile()
    await graph.invoke(Logged())
    await graph.drain()
    assert ([event.phase for event in early], late) == (["started", "completed"], [])


async def test_an_attempt_that_middleware_times_out_is_completed():
    async def deadline(state, call_next):
        return await asyncio.wait_for(call_next(state), 0.001)

    events = []
    graph = chain(Logged, a=lambda s: asyncio.sleep(30)).add_middleware(deadline).compile()
    with pytest.raises(NodeException, match="TimeoutError"):
        await graph.invoke(Logged(), [node(events.append)])
    await graph.drain()
    assert [event.error is None for event in events if isinstance(event, NodeEvent)] == [True, False]
    assert events[-1].status == "failed"


async def test_saves_and_migrations_can_be_observed(store):
    old, new, events = state_class("v1"), state_class("v2"), []
    with pytest.raises(NodeException):
        await chain(old, a=Crash({})).with_checkpointer(store).compile().invoke(old(), invocation_id="run")
    graph = chain(new, a={}).with_checkpointer(store).with_state_migration("v1", "v2", dict).compile()
    graph.attach_observer(node(events.append), phases=["checkpoint_saved", "checkpoint_migrated"])
    await graph.invoke(new(), resume_invocation="run")
    await graph.drain()
    migrated, saved = [event for event in events if isinstance(event, NodeEvent)]
    assert (migrated.pre_state.from_version, saved.phase, saved.node_name) == ("v1", "checkpoint_saved", "a")


@needs_openarmature
@pytest.mark.parametrize("module", ["graph", "graph.middleware", "checkpoint"])
def test_names_and_parameters_follow_openarmature(module):
    theirs, ours = (
        importlib.import_module(f"{top}.{module}") for top in ("openarmature", "statepin_runtime")
    )
    names = [
        name for name in theirs.__all__ if not name.startswith(("Llm", "Embedding", "Rerank", "Metadata"))
    ]
    assert set(names) <= set(ours.__all__)
    for name in set(names) & {"GraphBuilder", "CompiledGraph", "InMemoryCheckpointer", "SQLiteCheckpointer"}:
        for method, function in inspect.getmembers(getattr(theirs, name), inspect.isfunction):
            if not method.startswith(("_", "save_fan_out")):
                twin = getattr(getattr(ours, name), method)
                # The specification's `invoke` takes a signal, which openarmature's does not yet.
                parameters = [each for each in inspect.signature(twin).parameters if each != "signal_payload"]
                assert parameters == list(inspect.signature(function).parameters)


def test_no_modules_import_each_other_in_a_circle():
    imports = grimp.build_graph("statepin_runtime", cache_dir=None)
    needs = {module: imports.find_modules_directly_imported_by(module) for module in imports.modules}
    assert len(list(TopologicalSorter(needs).static_order())) == len(needs)


def test_the_runtime_needs_only_pydantic():
    script = "import sys, statepin_runtime; print(*{'statepin', 'libcst', 'psycopg'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "\n"


async def test_an_instance_does_not_see_the_context_of_an_earlier_one():
    tenant = ContextVar("tenant", default=0)

    def work(state):
        seen = tenant.get()
        tenant.set(state.item)
        return {"out": seen}

    outer = state_class(items=(list[int], [1, 2, 3]), results=(list[int], []))
    worker = chain(state_class(item=(int, 0), out=(int, 0)), work=work)
    tenant.set(7)
    assert (await chain(outer, spread=fan_out(worker)).compile().invoke(outer())).results == [7, 7, 7]


async def test_an_isolated_failure_carries_the_callers_metadata():
    events = []

    async def observe(event):
        events.append(event)

    isolate = api.FailureIsolationMiddleware(degraded_update={}, event_name="failed")
    graph = chain(Logged, a=Crash({})).add_middleware(isolate).compile()
    await graph.invoke(Logged(), [observe], metadata={"tenant": "a"})
    await graph.drain()
    (isolated,) = [event for event in events if isinstance(event, api.FailureIsolatedEvent)]
    assert isolated.caller_invocation_metadata == {"tenant": "a"}


async def test_a_reducer_class_that_extends_its_prior_leaves_the_callers_state_alone():
    class Extend(api.Reducer):
        def __call__(self, prior, update):
            prior.extend(update)
            return prior

    cls = state_class(numbers=(Annotated[list[int], Extend()], []))
    initial = cls()
    assert (await chain(cls, a={"numbers": [1]}).compile().invoke(initial)).numbers == [1]
    assert initial.numbers == []
