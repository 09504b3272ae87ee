"""The lock's format. Every release must read the samples beside this file, so they are never edited."""

import random
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from statepin.errors import StatepinError
from statepin.evolution.lock import reader
from statepin.evolution.lock.snapshot import (
    Acceptance,
    Snapshot,
    StoredClass,
    StoredField,
    StoredGraph,
    StoredNode,
    StoredReplay,
)
from statepin.evolution.lock.spelling import UNKNOWN, class_type, literal
from statepin.evolution.lock.writer import dumps
from statepin.model.schema import ReducerKind, SchemaKind
from statepin.model.types import Type, TypeKind, union

SAMPLE = Path(__file__).with_name("format-1.lock").read_bytes().replace(b"\r\n", b"\n")
TEXT = SAMPLE.decode()


def loads(data):
    return reader.loads(data.encode() if isinstance(data, str) else data, "statepin.lock")


def test_format_2_adds_pauses_and_tools():
    sample = Path(__file__).with_name("format-2.lock").read_bytes().replace(b"\r\n", b"\n")
    snapshot = loads(sample)
    (graph,) = snapshot.graphs
    assert graph.replays == (StoredReplay("review", (("Manager?", "Finance?"),), (("charge",),)),)
    assert (graph.pauses_before, graph.pauses_after) == (("tools",), ("review",))
    assert [node.tools for node in graph.nodes] == [(), ("cancel",)]
    assert dumps(snapshot) == sample


def test_format_1_means_what_it_always_has():
    snapshot = loads(SAMPLE)
    app, orders = snapshot.graphs
    items = Type(TypeKind.NAMED, "list", (Type(TypeKind.CLASS, "app.Item", key="app:Item"),))
    assert (app.path, app.name, app.framework, app.version) == ("app.py", "build", "langgraph", None)
    assert app.state.field("items") == StoredField("items", items, reducer=ReducerKind.ADDITIVE)
    assert app.state.field("client") == StoredField("client", UNKNOWN, saved=False)
    size = app.state.field("größe")
    assert [each.name for each in size.type.members] == ["'it\\'s'", "'é'", "-1", "True", "None"]
    assert not size.required and not app.all_nodes_known
    assert app.state.retired == (StoredField("memo", class_type("my notes:Memo")),)
    assert app.nodes == (
        StoredNode("look up", False, (orders.id,)),
        StoredNode("work", True, (), (("work", "look up"),)),
    )
    item, point, tone, memo = app.classes
    assert (item.kind, item.bases, item.former_names) == (SchemaKind.DATACLASS, ("Base",), ("app:Line",))
    assert [field.name for field in point.fields] == ["y", "x"]
    assert (tone.values, memo.complete) == (("'a'", "2"), False)
    assert (orders.name, orders.version, orders.earlier_versions, orders.pickled) == (
        "build",
        "2",
        ("", "1"),
        True,
    )
    assert (app.serializer, orders.serializer) == (None, "pickle")
    assert orders.migrations == (("", "1"), ("1", "2"))
    assert snapshot.unresolved == ("tools/dynamic.py:make",)
    assert snapshot.accepted == (
        Acceptance("0f3a9c1b", app.id, "field-removed memo", 'threads "drained"'),
        Acceptance("7be01d22", app.id, "node-changed review", "never deployed", pending=True),
    )


def test_it_is_written_back_byte_for_byte():
    assert dumps(loads(SAMPLE)) == SAMPLE


@pytest.mark.parametrize(
    "data",
    [
        TEXT.encode("utf-8-sig"),
        TEXT.replace("\n", "\r\n"),
        TEXT.replace("\n", "\r"),
        TEXT.replace("\n\n", "\n\f\n"),
        TEXT.replace(" = ", "\t=\t").replace("\n", "  \n").rstrip(),
        TEXT.replace("[str, Any] | tuple", "[ str,Any ]|tuple"),
    ],
    ids=["BOM", "CRLF", "CR", "form feeds", "tabs", "spacing"],
)
def test_an_editors_habits_change_nothing(data):
    assert loads(data) == loads(SAMPLE)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("", "it is empty"),
        ("# nothing\n", 'has no "format"'),
        (TEXT.replace("format = 1", "format = 3") + "not TOML", "format 3, which is newer"),
        (TEXT.replace("format = 1", "format = true"), "not a number"),
        (TEXT.replace("format = 1", "format = " + "9" * 5000), "invalid TOML"),
        (
            TEXT.replace('x = "int"', '<<<<<<< HEAD\nx = "int"\n=======\n>>>>>>> b'),
            "line 53 is a merge conflict",
        ),
        (TEXT.replace('x = "int"', 'x = "int"\nx = "str"'), "line 54"),
        (TEXT.encode("latin-1"), "line 21 is not UTF-8"),
        (TEXT.encode("utf-16"), "line 1 is not UTF-8, which TOML must be"),
        (TEXT.replace("deferred", "defered"), 'unknown key "defered"; did you mean "deferred"'),
        (TEXT.replace('"additive"', '"adding"'), '"adding", which is none of'),
        (TEXT.replace('x = "int"', 'x = "list[int"'), "fields.x has a type that can't be read"),
        (TEXT.replace('x = "int"', 'x = "app:Gone"'), 'the class "app:Gone"'),
        (TEXT.replace('"app:St"', '""'), "not named as MODULE:NAME"),
        (TEXT.replace('x = "int"', "x = 1"), "must be a table"),
        (TEXT.replace('x = "int"\n', ""), '"order" that is not of its fields'),
        (TEXT.replace('["", "1"]', '["1"]'), "not pairs"),
        (TEXT.replace('x = "int"', f'x = "{"list[" * 5000}"'), "nested too deeply"),
        (TEXT + "deep = " + "[" * 100_000, "nested too deeply"),
        (TEXT + "a." * 3000 + "a = 1", "nested too deeply"),
        (TEXT + '"!".' * 3000 + "a = 1", "nested too deeply"),
        (TEXT + "a = {" + "a." * 3000 + "a = 1}", "nested too deeply"),
    ],
    ids=lambda value: value if len(value) < 60 else "lock",
)
def test_damage_is_named(data, cause):
    with pytest.raises(StatepinError) as caught:
        loads(data)
    assert cause in str(caught.value)


def test_a_huge_file_is_refused():
    with pytest.raises(StatepinError, match="larger than 32 MB"):
        loads(SAMPLE.ljust(reader.LARGEST + 1))


def mutated(chance):
    data = bytearray(SAMPLE)
    for _ in range(chance.randint(1, 3)):
        at = chance.randrange(len(data))
        source = chance.randrange(len(SAMPLE))
        pieces = [b"", SAMPLE[source : source + chance.randint(1, 30)], bytes([chance.randrange(256)])]
        pieces += [
            chance.choice([b"[", b"]", b"'", b"\\\\", b"|", b"?", b":", b"#", b"Literal", b"\\u0000", b"{}"])
        ] * 3
        data[at : at + chance.choice([0, 0, 1, 1, 8])] = chance.choice(pieces)
    return bytes(data)


def test_any_damage_is_refused_or_read_as_a_lock_that_can_be_written_again():
    chance, read = random.Random(1), 0
    for _ in range(1500):
        try:
            snapshot = loads(mutated(chance))
        except StatepinError:
            continue
        read += 1
        assert loads(dumps(snapshot)) == snapshot
    assert 50 < read < 1450


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.text(max_size=8), st.text(st.characters(), max_size=8))
def test_any_name_or_value_survives(name, value):
    stored = f"{name}:Item"
    annotation = union([class_type(stored), Type(TypeKind.LITERAL, literal(repr(value)))])
    state = StoredClass(stored, SchemaKind.TYPED_DICT, (StoredField(name, annotation),))
    graph = StoredGraph(f"{name}:", name, state, (state,), (StoredNode(name),), version=name)
    snapshot = Snapshot((graph,), (name,), (Acceptance("id", graph.id, name, name),))
    assert loads(dumps(snapshot)) == snapshot


def test_a_value_is_spelled_the_same_whatever_python_calls_printable():
    assert literal("'\\U0001fae9'") == literal("'\U0001fae9'") == "'\U0001fae9'"
