"""A node suspends its run, and a signal resumes it."""

import asyncio
import pickle
import re
import subprocess
import sys
import warnings
from contextlib import suppress
from datetime import date, timedelta
from typing import Any

import pytest
from pydantic import BaseModel

from statepin_runtime import (
    END,
    BranchSpec,
    CheckpointFilter,
    CheckpointResumeRefused,
    Completed,
    ExplicitMapping,
    FailureIsolationMiddleware,
    GraphBuilder,
    NodeEvent,
    NodeException,
    RetryConfig,
    RetryMiddleware,
    RunSuspended,
    SignalDescriptor,
    Suspended,
    suspend,
)
from statepin_runtime import checkpoint as errors
from statepin_runtime import graph as api
from tests.runtime.graphs import (
    Crash,
    FourMethods,
    Gate,
    Log,
    chain,
    compiled,
    crash,
    fan_out,
    node,
    state_class,
    watch_saves,
)
from tests.runtime.places import on_durable_stores, on_every_store
from tests.support import REPOSITORY

Expense = state_class("v1", approved=(bool, False), log=(Log, []), note=(Any, None))
Batch = state_class(items=(list[int], [1, 2, 3]), results=(list[int], []), approved=(bool, False))
Item = state_class(item=(int, 0), out=(int, 0), approved=(bool, False))
APPROVAL = SignalDescriptor("approval", {"team": "sales"})
YES = {"approved": True}


def ask(state):
    return suspend(APPROVAL)


def ask_until_approved(state):
    return {"log": ["approved"]} if state.approved else suspend(APPROVAL, mark_node_completed=False)


def approval(pay=None):
    return chain(Expense, file={"log": ["filed"]}, ask=ask, pay=pay or {"log": ["paid"]})


async def suspended(graph, state=None):
    outcome = await graph.invoke_for_outcome(state or graph.state_cls(), invocation_id="run")
    assert isinstance(outcome, Suspended)
    return outcome


@on_every_store
@pytest.mark.parametrize("wrap", [lambda store: store, FourMethods], ids=["bundled", "four methods"])
async def test_a_run_waits_and_goes_on_under_its_own_id(store, wrap):
    graph = compiled(approval(), wrap(store))
    outcome = await graph.invoke_for_outcome(Expense(), invocation_id="run", correlation_id="order")
    assert outcome == Suspended("run", "order", Expense(log=["filed"]), APPROVAL, "ask", ("ask",))
    assert await graph.load_suspended("run") == outcome
    (listed,) = await store.list(CheckpointFilter(status="suspended"))
    assert (listed.signal_id, listed.next_node) == ("approval", "ask")

    assert await graph.resume("run", YES) == Completed(
        "run", "order", Expense(approved=True, log=["filed", "paid"])
    )
    assert [(run.invocation_id, run.status) for run in await store.list()] == [("run", "finished")]
    assert [(p.node_name, p.step) for p in (await store.load("run")).completed_positions] == [
        ("file", 0),
        ("ask", 1),
        ("pay", 2),
    ]


async def test_invoke_raises_the_outcome_and_takes_a_signal(store):
    graph = compiled(approval(), store)
    with pytest.raises(RunSuspended, match=r"'run'.*'approval'") as raised:
        await graph.invoke(Expense(), invocation_id="run")
    assert not isinstance(raised.value, api.GraphError | errors.CheckpointError)
    assert raised.value.outcome == await graph.load_suspended("run")
    assert (await graph.invoke(None, resume_invocation="run", signal_payload=YES)).approved


@pytest.mark.parametrize(("approved", "log"), [(True, ["paid"]), (False, [])])
async def test_the_edge_sees_the_answer(store, approved, log):
    class Decision(BaseModel):
        approved: bool

    builder = GraphBuilder(Expense).add_node("ask", node(ask)).add_node("pay", node({"log": ["paid"]}))
    builder.add_conditional_edge("ask", lambda state: "pay" if state.approved else END).add_edge("pay", END)
    graph = compiled(builder.set_entry("ask"), store)
    await suspended(graph, Expense(approved=not approved))
    assert (await graph.resume("run", Decision(approved=approved))).state.log == log
    assert [run.status for run in await store.list()] == ["finished"]


async def test_a_node_that_is_not_marked_completed_runs_again_in_the_same_attempt(store):
    attempts = []

    def flaky(state):
        attempts.append(api.current_attempt_index())
        if len(attempts) == 1:
            raise TimeoutError
        return ask_until_approved(state)

    retry = RetryMiddleware(RetryConfig(2, lambda error, state: True, api.deterministic_backoff(0)))
    graph = compiled(chain(Expense, ask=flaky).add_middleware(retry), store)
    await suspended(graph)
    assert isinstance(await graph.resume("run", {"note": "later"}), Suspended)
    assert (await graph.resume("run", YES)).state == Expense(approved=True, log=["approved"], note="later")
    assert attempts == [0, 1, 1, 1]


@on_durable_stores
async def test_a_double_click_pays_once(place):
    pay = Crash(lambda state: asyncio.sleep(0.05, {}), at=())
    graphs = [compiled(approval(pay), place.open()) for _ in range(3)]
    await suspended(graphs[0])
    clicks = [graph.resume("run", YES) for graph in [*graphs, graphs[0]]]
    results = await asyncio.gather(*clicks, return_exceptions=True)
    assert sorted(type(each).__name__ for each in results) == ["Completed", *["SuspensionRecordInvalid"] * 3]
    assert len(pay.calls) == 1


async def test_an_answer_to_one_question_is_not_taken_for_the_next(store):
    graph = compiled(
        chain(Expense, manager=ask, finance=lambda s: suspend(SignalDescriptor("budget"))), store
    )
    await suspended(graph)
    await graph.resume("run", YES, signal_id="approval")
    with pytest.raises(errors.SuspensionRecordInvalid, match="waits for 'budget', not 'approval'") as refused:
        await graph.resume("run", YES, signal_id="approval")
    assert pickle.loads(pickle.dumps(refused.value)).status == "suspended"


@on_every_store
async def test_the_answer_is_stored_before_any_node_runs(store):
    gate = Gate()
    graph = compiled(approval(gate), store)
    await suspended(graph)
    running = await gate.start(graph, None, resume_invocation="run", signal_payload=YES)
    record = await store.load("run")
    assert (record.status, record.cursor.next_node, dict(record.state)["approved"]) == (
        "unfinished",
        "pay",
        True,
    )
    running.cancel()
    await asyncio.wait([running])

    with pytest.raises(errors.SuspensionRecordInvalid, match="unfinished"):
        await graph.resume("run", {"approved": False})
    gate.opened.set()
    assert (await graph.resume("run")).state.approved


@on_every_store
async def test_recovery_and_prune_leave_a_suspended_run_alone(store):
    graph = compiled(approval(), store)
    await suspended(graph)
    assert await store.list(CheckpointFilter(status="unfinished")) == []
    for resume in (lambda: graph.resume("run"), lambda: graph.invoke(None, resume_invocation="run")):
        with pytest.raises(CheckpointResumeRefused, match="pass a signal_payload"):
            await resume()
    for finished in (None, True, False):
        assert await store.prune(finished=finished, older_than=timedelta()) == 0
    with warnings.catch_warnings(action="error"), pytest.raises(api.RunReplacedWarning, match="suspended"):
        await graph.invoke(Expense(), invocation_id="run")

    await store.delete("run")
    for attempt in (lambda: graph.resume("run", YES), lambda: graph.load_suspended("run")):
        with pytest.raises(errors.SuspensionRecordInvalid, match="no such run"):
            await attempt()


@on_every_store
async def test_a_recovered_run_suspends_and_leaves_its_parents_id_free(store):
    graph = compiled(chain(Expense, file=Crash({}, at=(1, 3)), ask=ask), store)
    waiting = (await graph.resume(await crash(graph, Expense(), invocation_id="first"))).invocation_id
    await crash(graph, Expense(), invocation_id="first")
    await graph.resume(waiting, YES)
    runs = {run.invocation_id: (run.status, run.resumed_from) for run in await store.list()}
    assert runs == {"first": ("unfinished", None), waiting: ("finished", "first")}


@pytest.mark.parametrize(
    ("payload", "error", "message"),
    [
        ({"approved": "perhaps"}, errors.SuspensionResumePayloadInvalid, "approved"),
        ({"aproved": True}, errors.SuspensionResumePayloadInvalid, "aproved"),
        ({"note": object()}, errors.CheckpointSaveFailed, "field 'note'"),
        ({"note": "break the edge"}, api.EdgeException, "ZeroDivisionError"),
    ],
)
async def test_a_bad_answer_leaves_the_run_waiting(store, payload, error, message):
    graph = compiled(chain(Expense, ask=ask, until=lambda s: 1 / (s.note != "break the edge")), store)
    before = await suspended(graph)
    with pytest.raises(error, match=message) as raised:
        await graph.resume("run", payload)
    assert raised.value.invocation_id == "run"
    assert await graph.load_suspended("run") == before
    assert isinstance(await graph.resume("run", YES), Completed)


@on_durable_stores
@pytest.mark.filterwarnings("ignore::statepin_runtime.graph.UndeclaredFieldsWarning")
async def test_a_waiting_run_carries_the_declared_version_and_is_migrated(store):
    class Urgent(Expense):
        schema_version = "urgent"
        reason: str = "travel"

    records = watch_saves(store)
    await suspended(compiled(chain(Expense, ask=ask, pay={}), store), Urgent(note="2026-01-02"))
    newer = state_class("v2", approved=(bool, False), due=(date, ...))
    builder = chain(newer, ask=ask, pay={}).with_state_migration("v1", "v2", lambda old: {"due": old["note"]})
    graph = compiled(builder, store)

    assert (await graph.load_suspended("run")).state == newer(due=date(2026, 1, 2))
    assert (await store.load("run")).schema_version == "v1"
    assert (await graph.resume("run", YES)).state == newer(approved=True, due=date(2026, 1, 2))
    assert [record.schema_version for record in records] == ["v1", "v2", "v2"]


class Request(BaseModel):
    due: date


async def test_metadata_comes_back_as_json_or_is_refused(store):
    def asking(metadata):
        return compiled(chain(Expense, a={}, ask=lambda s: suspend(SignalDescriptor("s", metadata))), store)

    with pytest.raises(errors.SuspensionPersistenceFailed, match=r"metadata.*date comes back as str"):
        await suspended(asking({"due": date(2026, 1, 2)}))
    graph = asking(request := Request(due=date(2026, 1, 2)))
    waiting = await graph.resume("run")
    assert waiting.descriptor.metadata is request
    assert Request(**(await graph.load_suspended(waiting.invocation_id)).descriptor.metadata) == request


async def test_without_a_store_the_node_fails_and_says_why():
    graph, events = chain(Expense, ask=ask).compile(), []
    with pytest.raises(errors.SuspensionPersistenceFailed, match="no checkpointer"):
        await graph.invoke(Expense(), [node(events.append)])
    await graph.drain()
    assert [event.phase for event in events if isinstance(event, NodeEvent)] == ["started", "completed"]
    assert events[-1].status == "failed"


@on_every_store
async def test_an_observer_may_answer_at_once(store):
    graph, outcomes, statuses = compiled(approval(), store), [], []

    async def answer(event):
        if isinstance(event, NodeEvent) and event.phase == "suspended":
            outcomes.append(
                await graph.resume(event.invocation_id, YES, signal_id=event.descriptor.signal_id)
            )
        if isinstance(event, api.InvocationCompletedEvent):
            statuses.append(event.status)

    await graph.invoke_for_outcome(Expense(), [answer])
    await graph.drain()
    assert (list(map(type, outcomes)), statuses) == ([Completed], ["suspended"])


@on_every_store
async def test_a_payload_reaches_the_subgraph_and_the_graphs_around_it(store):
    inner = state_class(approved=(bool, False), signer=(str, ""), log=(Log, []))
    signing = chain(inner, ask=ask, sign=lambda s: {"log": [f"{s.signer} {s.approved}"]}).compile()
    graph = compiled(
        chain(Expense, file={"log": ["filed"]}, sub=(signing, ExplicitMapping(outputs={"log": "log"}))), store
    )
    outcome = await suspended(graph)
    assert (outcome.node_name, outcome.namespace, outcome.subgraph_states) == (
        "sub",
        ("sub", "ask"),
        (inner(),),
    )
    assert await graph.load_suspended("run") == outcome

    final = (await graph.resume("run", {**YES, "signer": "legal", "note": 1, "log": ["seen"]})).state
    assert final == Expense(approved=True, note=1, log=["filed", "seen", "legal True"])


@on_every_store
@pytest.mark.parametrize(
    ("completed", "results", "calls"), [(True, [1], [1, 2]), (False, [1, 2, 3], [1, 2, 1, 2, 3])]
)
async def test_a_fan_out_ends_with_what_it_had_or_starts_again(store, completed, results, calls):
    def price(state):
        if state.item == 2 and not state.approved:
            return suspend(SignalDescriptor("price", Request(due=date(2026, 1, 2))), completed)
        return {"out": state.item}

    step = Crash(price, at=())
    graph = compiled(
        chain(Batch, all=fan_out(chain(Item, price=step), inputs={"approved": "approved"})), store
    )
    outcome = await suspended(graph)
    assert outcome.descriptor.metadata == {"due": "2026-01-02", "fan_out_index": 1}
    assert (await graph.resume("run", YES)).state.results == results
    assert [state.item for state in step.calls] == calls


def branches(**options):
    builder = GraphBuilder(Expense).add_parallel_branches_node("both", **options)
    return builder.add_edge("both", END).set_entry("both")


async def test_branches_keep_what_had_finished_and_cancel_the_rest(store):
    specs = {"quick": {"log": ["quick"]}, "slow": Gate(), "asks": ask}
    graph = compiled(
        branches(branches={name: BranchSpec(call=node(step)) for name, step in specs.items()}), store
    )
    assert (await suspended(graph)).descriptor.metadata == {"team": "sales", "branch_name": "asks"}
    assert (await graph.resume("run", YES)).state.log == ["quick"]


async def swallow(call):
    with suppress(BaseException):
        await call
    return {"log": ["went on"]}


async def in_a_task_group(call):
    async with asyncio.TaskGroup() as group:
        group.create_task(call)
    return {"log": ["went on"]}


@pytest.mark.parametrize("wrap", [swallow, in_a_task_group, lambda call: asyncio.wait_for(call, 30)])
async def test_neither_a_node_nor_middleware_can_undo_a_suspension(store, wrap):
    in_node = chain(Expense, ask=lambda state: wrap(ask(state)))
    in_middleware = chain(Expense, ask=ask).add_middleware(lambda state, next_: wrap(next_(state)))
    for builder in (in_node, in_middleware):
        assert (await suspended(compiled(builder, store))).state == Expense()
        await store.delete("run")


async def test_a_task_that_middleware_left_running_can_not_overwrite_the_record(store):
    gate, tasks = Gate(), []

    async def also_in_the_background(state, next_):
        tasks.extend(asyncio.ensure_future(next_(state.model_copy(update={"note": n}))) for n in (1, 2))
        return await tasks[0]

    inner = chain(Expense, a=lambda state: gate(state) if state.note == 2 else {}, ask=ask).compile()
    builder = chain(Expense, sub=(inner, ExplicitMapping(inputs={"note": "note"})))
    graph = compiled(builder.add_middleware(also_in_the_background), store)
    await suspended(graph)
    gate.opened.set()
    await asyncio.wait(tasks)
    assert (await graph.load_suspended("run")).subgraph_states == (Expense(note=1),)


async def twice(state, next_):
    await next_(state)
    return await next_(state.model_copy(update={"approved": False}))


async def asking_middleware(state, next_):
    await next_(state)
    await ask(state)


UNSUPPORTED = {
    "from middleware": lambda: chain(Expense, a={}).add_middleware(asking_middleware),
    'fan-out .* "collect"': lambda: chain(
        Batch, all=fan_out(chain(Item, sub=chain(Item, ask=ask).compile()), error_policy="collect")
    ),
    'branches .* "collect"': lambda: branches(
        branches={"a": BranchSpec(call=node(ask))}, error_policy="collect"
    ),
    "later call": lambda: chain(
        Expense,
        sub=(
            chain(Expense, ask=ask_until_approved).compile(),
            ExplicitMapping(inputs={"approved": "approved"}),
        ),
    ).add_middleware(twice),
}


@pytest.mark.parametrize("where", UNSUPPORTED)
async def test_where_a_run_can_not_wait_no_fallback_hides_it(store, where):
    fallback = FailureIsolationMiddleware(degraded_update={}, event_name="failed")
    inner = UNSUPPORTED[where]().compile()
    builder = chain(Expense, inner=(inner, ExplicitMapping(inputs={"approved": "approved"})))
    with pytest.raises(api.SuspensionInUnsupportedContext, match=where):
        await compiled(builder.add_middleware(fallback), store).invoke(Expense(approved=True))


async def test_a_graph_that_a_node_invokes_suspends_by_itself(store):
    other = compiled(approval(), store)
    graph = compiled(chain(Expense, delegate=lambda state: other.invoke(state)), store)
    with pytest.raises(NodeException, match="RunSuspended"):
        await graph.invoke(Expense())
    assert sorted(run.status for run in await store.list()) == ["suspended", "unfinished"]


async def test_misuse_is_named():
    with pytest.raises(api.SuspensionInUnsupportedContext, match="outside a running node"):
        await suspend(APPROVAL)
    with pytest.raises(TypeError, match="SignalDescriptor"):
        await suspend("approval")
    with pytest.raises(ValueError, match="signal_id"):
        SignalDescriptor(7)


def test_the_example_in_the_docs_is_approved_and_paid(tmp_path):
    page = (REPOSITORY / "docs" / "runtime.md").read_text(encoding="utf-8")
    [example] = [
        block for block in re.findall(r"```python\n(.*?)```", page, re.S) if "await suspend(" in block
    ]
    run = subprocess.run([sys.executable, "-c", example], cwd=tmp_path, capture_output=True, text=True)
    assert (run.stdout, run.stderr) == ("amount=120 approved=True paid=True\n", "")
