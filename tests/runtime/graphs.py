"""Short ways to build the graphs that the tests run."""

import asyncio
import inspect
from itertools import pairwise
from typing import Annotated

import pytest
from pydantic import BaseModel, create_model

from statepin_runtime import (
    END,
    CompiledGraph,
    GraphBuilder,
    InMemoryCheckpointer,
    NodeException,
    State,
    append,
)

Log = Annotated[list[str], append]


def state_class(version="", /, **fields):
    cls = create_model("Sample", __base__=State, **fields)
    cls.schema_version = version
    return cls


Logged = state_class(log=(Log, []), n=(int, 0))


def node(step):
    """`step` is an update, or a function of the state that gives one or gives an awaitable of one."""

    async def run(state):
        update = step(state) if callable(step) else step
        return await update if inspect.isawaitable(update) else update

    return run


def chain(cls, *, until=None, **steps):
    """A builder whose nodes run in order. With `until`, they run round and round until it holds.

    A step is a node, a compiled subgraph, a (subgraph, projection) pair, or a `fan_out`.
    """
    builder, names = GraphBuilder(cls), list(steps)
    for name, step in steps.items():
        if isinstance(step, fan_out):
            builder.add_fan_out_node(name, **step)
        elif isinstance(step, CompiledGraph | tuple):
            builder.add_subgraph_node(name, *(step if isinstance(step, tuple) else (step,)))
        else:
            builder.add_node(name, node(step))
    for source, target in pairwise(names):
        builder.add_edge(source, target)
    builder.add_conditional_edge(names[-1], lambda state: END if not until or until(state) else names[0])
    return builder.set_entry(names[0])


class fan_out(dict):
    """One instance at a time, from `items` through `item` and `out` to `results`, unless told otherwise."""

    def __init__(self, subgraph, **options):
        fields = {
            "items_field": "items",
            "item_field": "item",
            "collect_field": "out",
            "target_field": "results",
        }
        super().__init__(fields, subgraph=subgraph.compile(), concurrency=1)
        self.update(options)


class Crash:
    """A step that notes each call, and fails at the chosen ones, counted from 1."""

    def __init__(self, step, *, at=(1,)):
        self.step, self.at, self.calls = step, at, []

    def __call__(self, state):
        self.calls.append(state)
        if len(self.calls) in self.at:
            raise RuntimeError("crash")
        return self.step(state) if callable(self.step) else self.step


class Gate:
    """A step that waits until it is opened."""

    def __init__(self):
        self.reached, self.opened = asyncio.Event(), asyncio.Event()

    async def __call__(self, state):
        self.reached.set()
        await self.opened.wait()
        return {}

    async def start(self, graph, state, **options):
        """Start a run, and return its task once it is waiting here."""
        self.reached.clear()
        task = asyncio.create_task(graph.invoke(state, **options))
        await asyncio.wait_for(self.reached.wait(), 30)
        return task


def exactly(value):
    """A form to compare values in, which also shows their types and each model's set fields."""
    if isinstance(value, BaseModel):
        return type(value).__name__, sorted(value.model_fields_set), exactly(dict(value))
    if isinstance(value, dict):
        return type(value).__name__, [(exactly(key), exactly(item)) for key, item in value.items()]
    if isinstance(value, list | tuple):
        return type(value).__name__, list(map(exactly, value))
    if isinstance(value, set | frozenset):
        return type(value).__name__, sorted(map(exactly, value))
    return type(value).__name__, repr(value)


def compiled(builder, store):
    return builder.with_checkpointer(store).compile()


async def crash(graph, state, **options):
    """Run until a node fails, and return the id to resume."""
    with pytest.raises(NodeException, match="crash") as raised:
        await graph.invoke(state, **options)
    return raised.value.invocation_id


async def crash_and_resume(builder, store, state):
    graph = compiled(builder, store)
    return await asyncio.wait_for(graph.invoke(state, resume_invocation=await crash(graph, state)), 30)


def watch_saves(store):
    """The list of the records that `store` is given from now on."""
    records, save = [], store.save

    async def noting_save(invocation_id, record):
        records.append(record)
        await save(invocation_id, record)

    store.save = noting_save
    return records


class FourMethods:
    """A user's own store. `keep` stands for what its serialisation preserves."""

    def __init__(self, inner=None, keep=lambda record: record):
        self.inner, self.keep = inner or InMemoryCheckpointer(), keep

    async def save(self, invocation_id, record):
        assert type(record.completed_positions) is tuple
        await self.inner.save(invocation_id, self.keep(record))

    async def load(self, invocation_id):
        return await self.inner.load(invocation_id)

    async def list(self, filter=None):
        return await self.inner.list(filter)

    async def delete(self, invocation_id):
        await self.inner.delete(invocation_id)
