"""Every cell of the frameworks' tables, against a real save and resume."""

import importlib
import warnings
from importlib.metadata import version
from typing import TypedDict

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.graph import START, StateGraph
from pydantic import BaseModel, create_model

from statepin.analysis.frameworks.langgraph.releases import framework_as_of
from statepin.analysis.frameworks.openarmature.description import SAVING as OPENARMATURE
from statepin.analysis.frameworks.runtime.description import SAVING as RUNTIME
from statepin.model.framework import Release
from statepin.model.saving import Holder, LossKind, Serializer, Shape
from tests.rules.state import samples
from tests.support import needs_openarmature

INSTALLED = {name: Release(version(name), "") for name in ("langgraph", "langgraph-checkpoint")}
LANGGRAPH = framework_as_of(INSTALLED).saving


class Lenient(BaseModel, arbitrary_types_allowed=True):
    pass


@pytest.fixture
def publish(monkeypatch):
    """Makes a model with one field, where a serializer can find it by name."""

    def make(name, annotation, base=Lenient):
        model = create_model(name, __base__=base, __module__=samples.__name__, value=(annotation, None))
        monkeypatch.setattr(samples, name, model, raising=False)
        return model

    with warnings.catch_warnings(action="ignore"):
        yield make


def compare(live, restored):
    return None if type(live) is type(restored) and bool(live == restored) else LossKind.CHANGED


def expected(saving, serializer, shape, holder):
    loss = saving.loss(serializer, shape, holder)
    return loss and loss.kind


def resume_on_langgraph(state, value, serde):
    """What a node gets after a pause, or the way in which it fails."""
    seen = []
    builder = StateGraph(state).add_edge(START, "write").add_edge("write", "read")
    builder.add_node("write", lambda _: {"value": value})
    builder.add_node("read", lambda state: seen.append(dict(state)["value"]))
    graph = builder.compile(InMemorySaver(serde=serde), interrupt_before=["read"])
    thread = {"configurable": {"thread_id": "1"}}
    for request, failure in (({}, LossKind.REFUSED), (None, LossKind.UNLOADABLE)):
        try:
            graph.invoke(request, thread)
        except Exception:
            return failure
    return seen[0]


@pytest.mark.parametrize("serializer", [Serializer.MSGPACK, Serializer.MSGPACK_OR_PICKLE])
@pytest.mark.parametrize("holder", Holder)
@pytest.mark.parametrize("shape", Shape, ids=lambda shape: shape.name)
def test_langgraph(shape, holder, serializer, publish):
    annotation, value = samples.samples()[shape]
    outer = publish("Outer", annotation)
    options = {"allowed_msgpack_modules": [outer]} if shape is Shape.UNLISTED_CLASS else {}
    serde = JsonPlusSerializer(pickle_fallback=serializer is Serializer.MSGPACK_OR_PICKLE, **options)
    state = publish("State", annotation) if holder is Holder.STATE else TypedDict("State", {"value": object})
    if holder is Holder.MODEL:
        restored = resume_on_langgraph(state, outer(value=value), serde)
        restored = getattr(restored, "value") if isinstance(restored, Lenient) else restored  # noqa: B009
    else:
        restored = resume_on_langgraph(state, value, serde)
    outcome = restored if isinstance(restored, LossKind) else compare(value, restored)
    assert outcome == expected(LANGGRAPH, serializer, shape, holder)


STORES = [
    pytest.param("openarmature", OPENARMATURE, Serializer.JSON, marks=needs_openarmature, id="oa-json"),
    pytest.param("openarmature", OPENARMATURE, Serializer.PICKLE, marks=needs_openarmature, id="oa-pickle"),
    pytest.param("statepin_runtime", RUNTIME, Serializer.JSON, id="runtime"),
]


@pytest.mark.parametrize(("package", "saving", "serializer"), STORES)
@pytest.mark.parametrize("shape", Shape, ids=lambda shape: shape.name)
async def test_graph_builder(shape, package, saving, serializer, publish, tmp_path):
    graphs = importlib.import_module(f"{package}.graph")
    stores = importlib.import_module(f"{package}.checkpoint")
    annotation, value = samples.samples()[shape]
    state = publish("State", annotation | None, (graphs.State, Lenient))
    seen = []

    async def write(_):
        return {"value": value}

    async def carry(_):
        return {}

    async def read(state):
        seen.append(state.value)
        if len(seen) == 1:
            raise TimeoutError
        return {}

    store = stores.SQLiteCheckpointer(tmp_path / "runs.db", serialization=serializer.value)
    builder = graphs.GraphBuilder(state).set_entry("write").with_checkpointer(store)
    builder.add_node("write", write).add_edge("write", "carry")
    builder.add_node("carry", carry).add_edge("carry", "read")
    graph = builder.add_node("read", read).add_edge("read", graphs.END).compile()
    with pytest.raises(Exception):  # noqa: B017
        await graph.invoke(state())
    outcome = LossKind.REFUSED
    if seen:
        (run,) = await store.list()
        try:
            await graph.invoke(state(), resume_invocation=run.invocation_id)
            outcome = compare(value, seen[1])
        except Exception:
            outcome = LossKind.UNLOADABLE
    assert outcome == expected(saving, serializer, shape, Holder.STATE)
