import pickle
import sqlite3
import sys
from contextlib import closing

import msgpack
import pytest
from langgraph.types import Command

from tests.project import notebook
from tests.store.support import contents
from tests.store.verify.deploys import IMPORTS, PRELUDE, changed

TICKET = """
class Ticket(BaseModel):
    title: str
    size: int = 0

RAN = []
def triage(state): return {"size": 3}
def close(state): return RAN.append("close")
INPUT = {"title": "secret"}

def build(saver=None):
    builder = StateGraph(Ticket).add_node("triage", triage).add_node("close", close)
    builder.add_edge(START, "triage").add_edge("triage", "close")
    return builder.compile(checkpointer=saver, interrupt_before=["close"])
"""
BROKEN = changed(TICKET, "    title: str\n", "    title: str\n    owner: str\n")
INVOICE = changed(
    TICKET, "Ticket", "Invoice", "title", "payer", "size", "total", "triage", "bill", "close", "settle"
)
APP = ("--app", "app:build")


def execute(deploy, statement, *parameters):
    with closing(sqlite3.connect(deploy.address)) as connection, connection:
        return connection.execute(statement, parameters).fetchall()


def test_threads_are_grouped_by_cause(deploy):
    deploy.release(TICKET)
    for thread in ("a", "b\x1b[2J"):
        deploy.save(thread)
    deploy.release(BROKEN)
    line = (deploy.folder / "app.py").read_text().splitlines().index("    owner: str") + 1
    before = contents(deploy.folder)

    result = deploy.verify()

    assert result.status == 1
    assert result.out.startswith(
        "error[unsafe-field-added]: `owner` is missing, so Ticket can't be built for `close`\n"
        f"  --> app.py:{line}:5\n"
        "   = 2 unfinished threads would fail: a, b\\x1b[2J\n\n"
        "Checked 2 threads against app.py:"
    )
    assert contents(deploy.folder) == before


@pytest.mark.parametrize(("source", "status"), [(TICKET, 2), (BROKEN, 1)], ids=["sound", "broken"])
@pytest.mark.parametrize("words", [(), ("--unfinished-only",), APP])
def test_an_unreadable_thread_never_lets_it_pass(deploy, source, status, words):
    deploy.release(TICKET).save("plain")
    deploy.save("hidden")
    execute(
        deploy,
        "UPDATE checkpoints SET type = 'pickle', checkpoint = ? WHERE thread_id = 'hidden'",
        pickle.dumps({}),
    )

    found = deploy.release(source).verdict(*words)

    assert (found["status"], found["checked"]) == (status, 1)
    assert found["unreadable"] == [{"thread": "hidden", "reason": "pickled", "records": 1}]


def test_a_checkpoint_that_doesnt_name_its_next_node_is_not_passed(deploy):
    deploy.release(TICKET).save()
    ((row, data),) = execute(deploy, "SELECT max(rowid), checkpoint FROM checkpoints")
    outdated = msgpack.packb({**msgpack.unpackb(data), "v": 1})
    execute(deploy, "UPDATE checkpoints SET checkpoint = ? WHERE rowid = ?", outdated, row)

    found = deploy.verdict()

    assert (found["status"], found["unreadable"][0]["reason"]) == (2, "outdated")


def test_each_thread_is_held_against_its_own_graph(deploy):
    deploy.release(TICKET).save("ticket")
    deploy.release(INVOICE).save("invoice")

    found = deploy.release(BROKEN, invoices=INVOICE).verdict()

    assert [each["thread"] for each in found["broken"]] == ["ticket"]
    assert len(found["graphs"]) == 2


def test_graphs_that_are_alike_and_disagree_need_a_choice(deploy):
    deploy.release(TICKET).save()

    assert deploy.release(TICKET, twin=TICKET).verify().status == 0
    result = deploy.release(TICKET, twin=changed(BROKEN, "Ticket", "Issue")).verify()

    assert (result.status, result.out) == (2, "")
    assert "pick one with --graph" in result.err
    for words, status in [
        ("--graph Ticket", 0),
        ("--graph Issue", 1),
        ("--graph twin.py:build", 1),
        ("app.py", 0),
    ]:
        assert deploy.verify(*words.split()).status == status
    assert "fits several graphs" in deploy.verify("--graph", "build").err
    assert "fits no graph" in deploy.verify("--graph", "other").err


def test_graphs_in_a_notebook_are_told_apart_by_their_cells(deploy):
    deploy.release(TICKET).save()
    deploy.release("")
    cells = [
        PRELUDE + IMPORTS["langgraph"],
        TICKET,
        changed(BROKEN, "Ticket", "Issue", "def build", "def make"),
    ]
    (deploy.folder / "try.ipynb").write_text(notebook(*cells))

    offered = deploy.verify().err.rstrip().partition("--graph, from ")[2].split(", ")

    assert offered == ["try.ipynb:cell 2:12 (build)", "try.ipynb:cell 3:13 (make)"]
    assert [deploy.verify("--graph", each).status for each in offered] == [0, 1]
    assert [each["cell"] for each in deploy.verdict("--graph", "try.ipynb:cell 3:13")["broken"]] == [3]


def test_threads_of_some_other_graph_are_pointed_out(deploy):
    deploy.release(TICKET).save()

    assert deploy.release(BROKEN).verdict()["unmatched"] == []
    found = deploy.release(INVOICE).verdict()
    assert (found["status"], found["checked"], found["broken"], found["unmatched"]) == (0, 0, [], ["old"])
    gated = deploy.verify("--fail-on-undecided")
    assert gated.status == 1
    assert gated.out.endswith("Not shown to be safe: 1 thread could not be judged.\n")


def test_an_imported_graph_is_not_listed_as_a_second_one(deploy):
    deploy.release(TICKET).save()

    assert "(build), imported as app:build.\n" in deploy.verify(*APP).out


def test_a_file_that_cant_be_parsed_is_named_with_its_line(deploy):
    deploy.release(TICKET).save()
    (deploy.folder / "other.py").write_text("from langgraph.graph import StateGraph\nx = = 1\n")

    assert deploy.verify().err.startswith("statepin: error: other.py:2: ")


def test_no_graph_and_a_file_that_cant_be_parsed_are_failures(deploy):
    deploy.release(TICKET).save()

    missing = deploy.release("").verify()
    unparsed = deploy.release(TICKET, other="StateGraph(").verify()

    assert (missing.status, "found no LangGraph graph in ." in missing.err) == (2, True)
    assert (unparsed.status, "other.py" in unparsed.err) == (2, True)


def test_the_code_is_imported_only_with_app_and_no_node_runs(deploy):
    deploy.release(TICKET).save()
    deploy.release(
        changed(TICKET, "size: int = 0", "size: int = Field(9, gt=8)", "RAN = []", "RAN = []\nprint('hello')")
    )

    assert deploy.broken() == []
    assert "app" not in sys.modules
    assert deploy.broken(*APP) == [
        ("field-retyped", "`size` is refused (greater_than), so Ticket can't be built")
    ]
    assert sys.modules["app"].RAN == []
    with pytest.raises(ValueError, match="greater than 8"):
        deploy.resume()


def test_app_settles_what_a_validator_does(deploy):
    deploy.release(TICKET).save()
    validator = """size: str = ''
    @field_validator('size', mode='before')
    def mend(cls, value): return str(value)"""
    deploy.release(changed(TICKET, "size: int = 0", validator))

    assert len(deploy.verdict()["undecided"]) == 1
    found = deploy.verdict(*APP)

    assert (found["status"], found["undecided"]) == (0, [])
    assert deploy.resume()["title"] == "secret"


def test_app_knows_the_nodes_that_the_source_hides(deploy):
    deploy.release(TICKET).save()
    hidden = changed(
        TICKET,
        '"close"',
        "NAME",
        "RAN = []",
        "RAN = []\nimport codecs\nNAME = codecs.decode('fuhg', 'rot13')",
    )

    assert [each["rule"] for each in deploy.release(hidden).verdict()["undecided"]] == ["node-changed"]
    assert [rule for rule, _ in deploy.broken(*APP)] == ["node-changed"]
    deploy.resume(given=Command(resume=True))
    assert sys.modules["app"].RAN == []


def test_app_neither_imports_nor_calls_what_the_store_names(deploy):
    deploy.release(TICKET).save()
    ((row, data),) = execute(deploy, "SELECT max(rowid), checkpoint FROM checkpoints")
    checkpoint = msgpack.unpackb(data)
    checkpoint["channel_values"]["title"] = [
        msgpack.ExtType(2, msgpack.packb(["unused", "Thing", {}])),
        msgpack.ExtType(0, msgpack.packb(["os", "mkdir", "made"])),
        msgpack.ExtType(1, msgpack.packb(["io", "FileIO", ["made", "w"]])),
    ]
    execute(deploy, "UPDATE checkpoints SET checkpoint = ? WHERE rowid = ?", msgpack.packb(checkpoint), row)

    found = deploy.release(TICKET, unused="class Thing(BaseModel): ...").verdict(*APP)

    assert "can't rebuild without importing it" in found["undecided"][0]["message"]
    assert "unused" not in sys.modules
    assert not (deploy.folder / "made").exists()


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("app", "--app takes module:attr"),
        ("absent:graph", "ModuleNotFoundError"),
        ("app:absent", "AttributeError"),
        ("app:INPUT", "is a dict, not a graph"),
        ("app:triage", "needs arguments"),
        ("leaves:graph", "SystemExit"),
        ("leaves:graph", ", at leaves.py:"),
        ("app:biuld", 'did you mean "build"?'),
        ("app:Ticket", "is a state class"),
        ("absent.py:graph", "absent.py: no such file"),
        ("src/app:graph", "a path that ends in .py"),
        ("needy:graph", "in the same environment"),
        ("other:graph", "--app names a graph of statepin_runtime"),
    ],
)
def test_a_wrong_app_gets_its_cause(deploy, name, cause):
    other = """
        from statepin_runtime.graph import END, GraphBuilder, State
        async def idle(state): return {}
        graph = GraphBuilder(State).add_node("idle", idle).set_entry("idle").add_edge("idle", END)
    """
    deploy.release(TICKET, leaves="raise SystemExit(0)", needy="import absent", other=other).save()

    result = deploy.verify("--app", name)

    assert (result.status, cause in result.err) == (2, True)


@pytest.mark.parametrize(
    "words", [("postgresql://me:hunter2@nowhere/db",), ("--oops=postgresql://me:hunter2@nowhere/db",)]
)
def test_a_url_in_the_wrong_place_is_not_echoed(deploy, words):
    result = deploy.verify(*words)

    assert (result.status, "hunter2" in result.err) == (2, False)
