"""A save encodes only what changed, and misses no change, however it was made."""

import asyncio
import tempfile
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel, Field, field_serializer, field_validator, model_validator

from statepin_runtime import SQLiteCheckpointer, State, append, merge
from statepin_runtime.checkpoint import CheckpointSaveFailed, codec
from tests.runtime.graphs import chain, compiled, exactly, state_class, watch_saves
from tests.runtime.places import on_durable_stores


class Message(BaseModel):
    text: str
    score: int | bool | float = 0
    tags: list[str] = []


class Checked(State):
    log: Annotated[list[str], append] = []
    notes: dict[str, list[str]] = {"first": ["x" * 5000]}

    @field_validator("log")
    @classmethod
    def is_stripped(cls, log):
        return [line.strip() for line in log]

    @model_validator(mode="after")
    def has_notes(self):
        assert self.notes
        return self


class Stamped(State):
    log: Annotated[list[tuple[datetime, str]], append] = []
    seal: bytes = b"\xff" * 5000
    title: str = ""

    @field_serializer("title")
    def as_text(self, title):
        return str(title)


def growing(kind):
    return state_class(log=(Annotated[list[kind], append], []), notes=(dict[str, Any], {"a": ["x" * 5000]}))


@on_durable_stores
@pytest.mark.parametrize(
    ("cls", "item"),
    [
        (growing(str), str),
        (growing(dict[str, Any]), lambda text: {"text": text, "usage": {"tokens": 1.5}}),
        (growing(Message), lambda text: Message(text=text)),
        (Checked, str),
        (Stamped, lambda text: (datetime(2026, 1, 1, tzinfo=ZoneInfo("Europe/Oslo")), text)),
    ],
    ids=["text", "dicts", "models", "with validators", "with tags"],
)
async def test_a_step_encodes_only_the_items_that_it_appended(store, monkeypatch, cls, item):
    sizes, dumps = [], codec.dumps

    def step(state):
        sizes.append(0)
        return {"log": [item(f"{len(state.log):04}" * 100)]}

    def measuring(tree):
        sizes[-1] += len(text := dumps(tree))
        return text

    monkeypatch.setattr(codec, "dumps", measuring)
    graph = compiled(chain(cls, step=step, until=lambda state: len(state.log) == 30), store)
    final = await graph.invoke(cls(), invocation_id="run")
    assert 400 < max(sizes[1:]) < 2000
    assert exactly(await graph.invoke(None, resume_invocation="run")) == exactly(final)


async def test_a_dict_that_grows_is_encoded_by_its_new_items(store, monkeypatch):
    cls, sizes, dumps = state_class(notes=(Annotated[dict[str, list[str]], merge], {})), [], codec.dumps
    monkeypatch.setattr(codec, "dumps", lambda tree: sizes.append(len(dumps(tree))) or dumps(tree))
    builder = chain(
        cls, step=lambda s: {"notes": {str(len(s.notes)): ["x" * 400]}}, until=lambda s: len(s.notes) == 30
    )
    final = await compiled(builder, store).invoke(cls(), invocation_id="run")
    assert 400 < max(sizes) < 500
    assert (await store.load("run")).state == {"notes": final.notes}


async def test_a_validator_that_would_change_a_later_state_is_still_refused(store):
    class Drifting(State):
        n: int = 0

        @model_validator(mode="after")
        def drift(self):
            vars(self)["n"] *= 2
            return self

    with pytest.raises(CheckpointSaveFailed, match="field 'n'"):
        await compiled(chain(Drifting, a={}, b={"n": 1}), store).invoke(Drifting())


async def test_a_field_is_proven_as_it_will_be_read_beside_a_tagged_value(store):
    # From JSON this union gives a datetime, but from Python objects it keeps the text.
    cls = state_class(seal=(bytes, b""), when=(Annotated[datetime, Field(strict=True)] | str, ""))
    seal, when = {"seal": b"\xff"}, {"when": datetime(2026, 1, 1)}
    for first, second in ((seal, when), (when, seal)):
        with pytest.raises(CheckpointSaveFailed, match="field 'when'"):
            await compiled(chain(cls, a=first, b=second), store).invoke(cls())


Chat = state_class(
    messages=(list[Message], [Message(text="hello")]),
    rows=(list[dict[str, Any]], [{"b": 1, "a": [0]}]),
    loose=(Any, [1]),
    seals=(list[bytes], []),
    by_id=(dict[str, Message], {"z": Message(text="last")}),
)
EDITS = [
    lambda s: {},
    lambda s: {"messages": [*s.messages, Message(text="long " * 150)]},
    lambda s: {"messages": [*s.messages, Message(text="short", score=1)]},
    lambda s: {"messages": s.messages[::-1]},
    lambda s: {"messages": s.messages[:1]},
    lambda s: {"messages": [Message(**dict(each)) for each in s.messages]},
    lambda s: s.messages[0].tags.append("in place"),
    lambda s: setattr(s.messages[0], "score", False),
    lambda s: setattr(s.messages[-1], "score", 0.0),
    lambda s: setattr(s.messages[-1], "tags", s.messages[-1].tags),
    lambda s: {"rows": [*s.rows, {"b": 1, "a": [0]}]},
    lambda s: {"rows": [dict(sorted(row.items())) for row in s.rows]},
    lambda s: {"rows": [row | {"b": True} for row in s.rows]},
    lambda s: s.rows[0]["a"].append(len(s.rows)),
    lambda s: s.rows[-1]["a"].__setitem__(0, 0.0),
    lambda s: {"by_id": s.by_id | {str(len(s.by_id)): Message(text="long " * 150)}},
    lambda s: {"by_id": s.by_id | {"z": Message(text="last", score=0)}},
    lambda s: {"by_id": dict(sorted(s.by_id.items()))},
    lambda s: {"loose": [True, 2]},
    lambda s: {"loose": [[1]]},
    lambda s: {"loose": []},
    lambda s: {"loose": 1},
    lambda s: {"seals": [*s.seals, b"text"]},
    lambda s: {"seals": [*s.seals, b"\xff"]},
    lambda s: {"seals": []},
]


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(EDITS), min_size=4, max_size=16))
def test_after_any_edits_the_store_holds_exactly_the_state(edits):
    async def scenario(store):
        records = watch_saves(store)

        async def step(state):
            if records:
                assert exactly(codec.decode(Chat, (await store.load("run")).state)) == exactly(state)
            return (edits[len(records)](state) or {}) if len(records) < len(edits) else {}

        async with store:
            builder = chain(Chat, step=step, until=lambda state: len(records) == len(edits))
            await compiled(builder, store).invoke(Chat(), invocation_id="run")
        assert len(records) == len(edits) + 1

    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(scenario(SQLiteCheckpointer(Path(folder, "runs.db"), "normal")))
