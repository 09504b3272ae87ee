"""A durable store writes only what changed, and frees what nothing refers to."""

import asyncio
import random
import sqlite3
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from statepin_runtime import DeclaredSameName
from statepin_runtime.checkpoint import CheckpointSaveFailed
from statepin_runtime.checkpoint.backends import tables
from statepin_runtime.checkpoint.backends.layout import Change
from statepin_runtime.checkpoint.backends.parts import Ledger
from statepin_runtime.checkpoint.changes import SectionChange
from tests.runtime.graphs import Crash, Gate, Log, Logged, chain, compiled, crash, fan_out, state_class
from tests.runtime.places import on_durable_stores

Document = state_class(text=(str, ""), log=(Log, []), notes=(dict[str, str], {}), n=(int, 0))


def noise(size, seed=0):
    return random.Random(seed).randbytes(size // 2).hex()


@pytest.fixture
def written(monkeypatch):
    """The bytes that each save hands to the database, its header aside."""
    sizes, write_run = [], tables.write_run

    def noting(database, invocation_id, header, writes, **options):
        inline = sum(len(part[-1] or b"") for part in writes.parts)
        sizes.append(inline + sum(map(len, writes.values.values())))
        write_run(database, invocation_id, header, writes, **options)

    monkeypatch.setattr(tables, "write_run", noting)
    return sizes


def add_in_place(state):
    state.notes[str(state.n)] = noise(1000, state.n)
    return {"notes": state.notes}


@on_durable_stores
@pytest.mark.parametrize(
    "grow",
    [
        lambda s: {"log": [noise(1000, s.n)]},
        lambda s: {"text": s.text + noise(1000, s.n)},
        add_in_place,
    ],
    ids=["append", "longer text", "in place"],
)
async def test_a_step_costs_what_it_added(store, written, grow):
    builder = chain(Document, step=lambda s: grow(s) | {"n": s.n + 1}, until=lambda s: s.n == 20)
    final = await compiled(builder, store).invoke(Document(text=noise(200_000)), invocation_id="run")
    assert written[0] > 200_000
    assert max(written[1:]) < 1100
    assert Document(**(await store.load("run")).state) == final


async def test_an_edit_in_the_middle_of_a_list_costs_that_item(store, written):
    cls = state_class(rows=(list[str], []))

    def step(state):
        if len(state.rows) < 20:
            return {"rows": [*state.rows, noise(1000, len(state.rows))]}
        state.rows[10] = "edited"
        return {"rows": state.rows}

    final = await compiled(chain(cls, step=step, until=lambda s: "edited" in s.rows), store).invoke(
        cls(), invocation_id="run"
    )
    assert written[-1] < 100
    assert (await store.load("run")).state == {"rows": final.rows}


async def test_a_fan_out_instance_costs_its_own_row(store, written):
    outer = state_class(items=(list[int], list(range(200))), results=(list[int], []))
    worker = chain(state_class(item=(int, 0), out=(int, 0)), a={}, b=lambda s: {"out": s.item})
    await compiled(chain(outer, spread=fan_out(worker)), store).invoke(outer())
    assert len(written) == 401
    assert max(written[1:-1]) < 200


@on_durable_stores
async def test_a_line_stores_a_large_value_once_and_frees_it_with_its_last_run(place, store):
    inner = chain(Document, a={}, b=Crash({}))
    builder = chain(Document, a={}, sub=(inner.compile(), DeclaredSameName(in_fields=["text"])))
    graph, state = compiled(builder, store), Document(text=noise(200_000))

    def stored():
        return place.sql("SELECT COALESCE(SUM(LENGTH(data)), 0) FROM statepin_values")[0][0]

    first = await crash(graph, state)
    await graph.invoke(state, resume_invocation=first)
    assert stored() == 200_001

    await store.delete(first)
    (last,) = await store.list()
    assert (await store.load(last.invocation_id)).state["text"] == state.text
    await store.prune()
    assert [place.count(table) for table in ("runs", "parts", "values", "lines")] == [0, 0, 0, 0]


@on_durable_stores
async def test_a_replaced_value_is_freed(place, store):
    builder = chain(
        Document, step=lambda s: {"text": noise(5000, s.n), "n": s.n + 1}, until=lambda s: s.n == 5
    )
    await compiled(builder, store).invoke(Document())
    assert place.count("values") == 1


async def test_prune_shrinks_the_file(place, store):
    await compiled(chain(Document, a={}), store).invoke(Document(text=noise(2_000_000)))
    await store.close()
    assert place.target.stat().st_size > 2_000_000
    await store.prune()
    await store.close()
    assert place.target.stat().st_size < 100_000


async def test_waiting_saves_share_a_commit_and_one_failure_spares_the_rest(place, store):
    gate, statements = Gate(), []
    graph = compiled(chain(Logged, a=gate), store)
    runs = [await gate.start(graph, Logged(), invocation_id=str(n)) for n in range(10)]
    await store._worker.run(lambda database: database._connection.set_trace_callback(statements.append))

    with closing(sqlite3.connect(place.target, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        gate.opened.set()
        # That this sleep ends at all shows that the loop runs while the saves wait for the lock.
        await asyncio.sleep(0.05)
        assert not any(run.done() for run in runs)
        other.execute("COMMIT")
    await asyncio.gather(*runs)
    assert statements.count("COMMIT") <= 2

    gate.opened.clear()
    runs = [await gate.start(graph, Logged(), invocation_id=f"again {n}") for n in range(10)]
    place.sql("UPDATE statepin_lines SET token = 0 WHERE line_id = 'again 5'")
    gate.opened.set()
    results = await asyncio.gather(*runs, return_exceptions=True)
    assert [type(result) for result in results] == [Logged] * 5 + [CheckpointSaveFailed] + [Logged] * 4
    assert len(await store.list()) == 19


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(
    st.lists(
        st.tuples(st.floats(0, 1), st.floats(0, 1), st.sampled_from([0, 1, 300, 600, 70_000]), st.booleans())
    )
)
def test_any_series_of_edits_leaves_rows_that_spell_the_text(edits):
    ledger, rows, values, text = Ledger("line"), {}, {}, b""
    for number, (start, end, size, repeats) in enumerate(edits):
        new = b"x" * size if repeats else random.Random(number).randbytes(size)
        text = text[: int(start * len(text))] + new + text[int(end * len(text)) :][:100_000] or b"0"
        writes = ledger.apply(Change({}, {"state": SectionChange({"field": text}, whole=True)}))
        for key in writes.removed_parts:
            del rows[key]
        rows |= {part[:3]: part for part in writes.parts}
        in_use = {row[4] for row in rows.values() if row[5] is None}
        values = {
            d: v for d, v in values.items() if d in in_use or d not in writes.released_values
        } | writes.values
        assert values.keys() == in_use

        reread = Ledger("line")
        reread.restore([(*row[:5], row[5] or values[row[4]]) for row in rows.values()])
        assert reread.sections["state"]["field"].data == text
        assert (reread.parts_checksum, reread.size) == (ledger.parts_checksum, len(text))
