"""What `store prune` keeps, and what it removes."""

import asyncio
import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from langgraph.types import Command

from statepin_runtime import END, GraphBuilder, State
from statepin_runtime.checkpoint import PostgresCheckpointer, SQLiteCheckpointer
from tests.store.repair.support import prune, rows, running
from tests.store.support import on, report, store

CHAT = """
from langgraph.channels import DeltaChannel

def extend(old, updates):
    return [*old, *(each for update in updates for each in update)]

class Chat(TypedDict):
    document: list[str]
    turns: Annotated[list[int], DeltaChannel(extend, snapshot_frequency=50)]
    ask: bool

def reply(state):
    if state["ask"]:
        interrupt("well?")
    return {"turns": [len(state["turns"])], "document": [state["document"][0] + "."]}

inner = StateGraph(Chat).add_node("idle", lambda state: {}).add_edge(START, "idle").compile()
INPUT = {"document": ["words " * 10_000], "ask": False}

def build(saver):
    builder = StateGraph(Chat).add_node(reply).add_node("call", lambda state: inner.invoke({}) and {})
    return builder.add_edge(START, "call").add_edge("call", "reply").compile(checkpointer=saver)
"""


def chat(deploy, thread, turns, **last):
    with running(deploy) as (app, graph):
        for _ in range(turns):
            graph.invoke(app.INPUT, on(thread))
        if last:
            graph.invoke(last, on(thread))
        return graph.get_state(on(thread)).values


def test_a_delta_channel_keeps_its_writes_and_the_document_goes(either_deploy):
    deploy = either_deploy.release(CHAT)
    before, size = chat(deploy, "a", 8), report(deploy.address)["bytes"]
    planned = prune(deploy).json

    done = prune(deploy, "--apply").json

    left = report(deploy.address)["bytes"]
    assert left < 1.3 * len(before["document"][0])
    assert done["bytes"] == planned["bytes"] == pytest.approx(size - left, rel=0.05)
    assert chat(deploy, "a", 0) == before
    assert prune(deploy, "--apply").json["bytes"] == 0
    assert chat(deploy, "a", 1)["turns"] == list(range(9))
    if deploy.address.startswith("postgres"):
        assert done["shrink_command"].startswith("VACUUM FULL checkpoints")
    else:
        assert done["disk_bytes_after"] < done["disk_bytes"] / 5
        assert os.path.getsize(deploy.address) < done["disk_bytes"] / 2


def test_the_last_few_checkpoints_can_be_kept_whole(either_deploy):
    deploy = either_deploy.release(CHAT)
    chat(deploy, "a", 3)
    with running(deploy) as (_, graph):
        before = [each.values for each in graph.get_state_history(on("a"), limit=5)]
        prune(deploy, "--apply", "--keep-last", "5")
        assert [each.values for each in graph.get_state_history(on("a"), limit=5)] == before


def test_age_removes_finished_threads_and_unfinished_ones_only_on_request(either_deploy):
    deploy = either_deploy.release(CHAT)
    chat(deploy, "over", 1)
    chat(deploy, "paused", 1, ask=True)
    assert prune(deploy, "--apply", "--older-than", "1h").json["removed"] == []

    found = prune(deploy, "--apply", "--older-than", "0s").json

    assert (found["removed"], found["spared"]) == (["over"], ["paused"])
    assert prune(deploy, "--apply", "--older-than", "0s", "--include-unfinished").json["removed"] == [
        "paused"
    ]
    assert not any(rows(deploy))


def test_a_live_writer_loses_nothing(either_deploy):
    deploy = either_deploy.release(CHAT)
    chat(deploy, "a", 1)
    with ThreadPoolExecutor(1) as pool:
        writer = pool.submit(chat, deploy, "a", 30, ask=True)
        while not writer.done():
            assert prune(deploy, "--apply").status == 0
        writer.result()
    assert deploy.resume("a", Command(resume=True))["turns"] == list(range(32))


class Order(State):
    paid: bool = False


def test_the_runtimes_superseded_runs_go_first(either_deploy):
    address, attempts = either_deploy.address, []

    async def pay(state):
        attempts.append(1)
        return {"paid": 1 / (len(attempts) - 1) > 0}

    async def run():
        kind = PostgresCheckpointer if "://" in address else SQLiteCheckpointer
        builder = GraphBuilder(Order).add_node("pay", pay).set_entry("pay").add_edge("pay", END)
        async with kind(address) as saver:
            graph = builder.with_checkpointer(saver).compile()
            with pytest.raises(Exception, match="ZeroDivisionError"):
                await graph.invoke(Order(), invocation_id="first")
            await graph.invoke(Order(), resume_invocation="first")

    asyncio.run(run())
    assert "would remove 1 superseded run" in store("report", address).out
    assert (
        prune(either_deploy).json["removed"] == prune(either_deploy, "--apply").json["removed"] == ["first"]
    )
    assert report(address)["threads"] == 1
    assert len(prune(either_deploy, "--apply", "--older-than", "0s").json["removed"]) == 1
    assert report(address)["threads"] == 0


@pytest.mark.parametrize(
    ("words", "error"),
    [
        (["--older-than", "30"], "is no age"),
        (["--keep-last", "0"], "no number of 1 or more"),
        (["--include-unfinished"], "goes with --older-than"),
        (["--thread", "b", "--apply"], "has no thread 'b'"),
    ],
)
def test_bad_flags_are_refused(deploy, words, error):
    chat(deploy.release(CHAT), "a", 1)
    result = prune(deploy, *words)
    assert result.status == 2
    assert error in result.err


def test_report_and_verify_take_the_same_selection(either_deploy):
    deploy = either_deploy.release(CHAT)
    chat(deploy, "a", 1)
    chat(deploy, "b", 2)
    whole, parts = report(deploy.address), [report(deploy.address, "--thread", each) for each in "ab"]
    assert [each["threads"] for each in parts] == [1, 1]
    assert sum(each["bytes"] for each in parts) == whole["bytes"]
    assert whole["prunable_bytes"] == pytest.approx(prune(deploy).json["bytes"], rel=0.05)
    assert report(deploy.address, "--older-than", "1d")["threads"] == 0
    assert (deploy.verdict("--thread", "a")["checked"], deploy.verdict("--older-than", "1d")["checked"]) == (
        1,
        0,
    )
