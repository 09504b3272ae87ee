"""Verdicts on what a step that hasn't ended holds: answers, results, tool calls and finished siblings."""

import sqlite3
from contextlib import closing

import msgpack
import pytest
from langgraph.types import Command

from tests.store.support import report, store
from tests.store.verify.deploys import changed
from tests.support import needs_postgres

CLAIM = """
from langgraph.func import task

class Claim(TypedDict, total=False):
    notes: str
    answers: list

@task
def charge(): return 1
@task
def mail(): return 2

def review(state):
    charge().result()
    answers = [interrupt("manager approves?")]
    answers += [interrupt({"ask": f"finance approves {len(answers)}?"})]
    return {"answers": answers}

def build(saver):
    builder = StateGraph(Claim).add_node(review).add_node("note", lambda state: {"notes": "n"})
    builder.add_node("last", lambda state: print(state["notes"]))
    builder.add_edge(START, "review").add_edge(START, "note").add_edge("review", "last")
    return builder.compile(checkpointer=saver)
INPUT = {}
"""
FRAUD = "    answers += [interrupt('fraud?')]\n"


@pytest.mark.parametrize(
    ("edits", "rules"),
    [
        (("    answers += [", FRAUD + "    answers += ["), ["pause-changed"]),
        (("    charge().result()", "    mail().result(), charge().result()"), ["pause-changed"]),
        (('"note"', '"jot"'), ["node-changed"]),
        (("notes", "jottings"), ["field-removed"]),
        (
            (
                "    return builder.c",
                '    builder.add_edge(["note", "last"], "review")\n    return builder.c',
            ),
            ["node-changed"],
        ),
        (('    return {"answers"', FRAUD + '    return {"answers"'), []),
        (("manager approves?", "OK, boss?"), []),
    ],
)
def test_a_half_answered_node_beside_a_finished_one(deploy, edits, rules):
    deploy.release(CLAIM).save()
    deploy.resume(given=Command(resume="yes"))
    found = deploy.release(changed(CLAIM, *edits)).verdict()
    assert ([each["rule"] for each in found["broken"]], found["undecided"]) == (rules, [])


def test_a_thread_with_several_causes_is_listed_once(deploy):
    deploy.release(CLAIM).save("the-one")
    out = (
        deploy.release(changed(CLAIM, '"note"', '"jot"', "    charge()", "    mail(), charge()")).verify().out
    )
    assert (out.count("error["), out.count("the-one")) == (2, 1)


AGENT = """
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage

class Model(GenericFakeChatModel):
    def bind_tools(self, tools, **options):
        return self

def cancel():
    "Cancels."

def build(saver):
    model = Model(messages=iter([AIMessage("", tool_calls=[{"name": "cancel", "args": {}, "id": "1"}])]))
    middleware = [HumanInTheLoopMiddleware({"cancel": True})]
    return create_agent(model, [cancel], middleware=middleware, checkpointer=saver)
INPUT = {"messages": ["hi"]}
"""


@pytest.mark.parametrize("words", [[], ["--app", "app:build"]])
@pytest.mark.parametrize(
    ("edits", "rules"),
    [
        (("cancel", "call_off"), ["tool-changed"]),
        (('HumanInTheLoopMiddleware({"cancel": True})', ""), ["node-changed"]),
        (("Cancels.", "Calls it off."), []),
    ],
)
def test_an_agent_that_waits_for_approval(deploy, edits, rules, words):
    deploy.release(AGENT).save()
    assert [rule for rule, _ in deploy.release(changed(AGENT, *edits)).broken(*words)] == rules


FAN_OUT = """
class Job(TypedDict):
    item: int

def build(saver):
    builder = StateGraph(Job).add_node("work", lambda job: {})
    builder.add_conditional_edges(START, lambda state: [Send("work", {"item": 1})], ["work"])
    return builder.compile(checkpointer=saver, interrupt_before=["work"])
INPUT = {"item": 0}
"""


def test_format_3_keeps_its_sends_apart_in_sqlite(deploy):
    deploy.release(FAN_OUT).save()
    with closing(sqlite3.connect(deploy.address)) as connection, connection:
        for row, data in connection.execute("SELECT rowid, checkpoint FROM checkpoints").fetchall():
            checkpoint = msgpack.unpackb(data)
            checkpoint |= {"v": 3, "pending_sends": checkpoint["channel_values"].pop("__pregel_tasks", [])}
            connection.execute(
                "UPDATE checkpoints SET checkpoint = ? WHERE rowid = ?", [msgpack.packb(checkpoint), row]
            )
    assert [each["at"] for each in report(deploy.address)["unfinished"]] == [["work"]]


@needs_postgres
def test_format_3_and_uuid_columns_in_postgres(deploy, postgres_url):
    import psycopg

    deploy.address, thread = postgres_url, "0" * 8 + "-0000" * 3 + "-" + "0" * 12
    deploy.release(FAN_OUT).save(thread)
    with psycopg.connect(postgres_url) as connection:
        connection.execute("""UPDATE checkpoints SET checkpoint = checkpoint || '{"v": 3}'""")
        connection.execute("DELETE FROM checkpoint_blobs WHERE channel = '__pregel_tasks'")
        columns = connection.execute(
            "SELECT table_name, column_name FROM information_schema.columns "
            "WHERE table_schema = current_schema() AND column_name LIKE '%\\_id'"
        )
        for table, column in columns.fetchall():
            connection.execute(f"ALTER TABLE {table} ALTER {column} TYPE uuid USING {column}::uuid")
    assert store("prune", postgres_url, "--apply").status == 0
    assert report(postgres_url)["unfinished"] == [{"thread": thread, "at": ["work"], "after": None}]
    assert [rule for rule, _ in deploy.release(changed(FAN_OUT, "work", "labour")).broken()] == [
        "node-changed"
    ]
