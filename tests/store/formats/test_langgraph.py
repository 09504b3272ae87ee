import operator
from dataclasses import dataclass
from typing import Annotated, TypedDict

import pytest
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, Send, interrupt

from tests.store.support import DOCUMENT, Review, field, on, report, review_graph, store


def test_the_heavy_field_comes_first_with_its_repeats(langgraph_store):
    graph = review_graph(langgraph_store.saver, steps=9)
    for thread in "abc":
        graph.invoke({"contract_text": DOCUMENT + thread}, on(thread))

    found = report(langgraph_store.address)

    assert (found["threads"], found["finished"]) == (3, 3)
    assert found["checkpoints"] == len(list(langgraph_store.saver.list(None)))
    assert [each["name"] for each in found["fields"]] == ["contract_text", "findings", "note"]
    text = found["fields"][0]
    assert (text["type"], text["largest_bytes"]) == ("str", len(DOCUMENT) + 4)
    # The input, the write of it, and ten checkpoints.
    assert text["bytes"] == 3 * 12 * text["largest_bytes"]
    assert text["repeated_bytes"] == 3 * 11 * text["largest_bytes"]
    assert field(found, "note")["repeated_bytes"] == 0
    assert sum(each["bytes"] for each in found["fields"]) + found["bookkeeping_bytes"] == found["bytes"]


def test_the_text_leads_with_a_sentence_and_shows_no_value(langgraph_store):
    review_graph(langgraph_store.saver, steps=9).invoke({"contract_text": DOCUMENT * 20}, on("a"))

    text = store("report", langgraph_store.address).out

    assert text.startswith("contract_text is 99% of this store, and 92% of that is repeats\n")
    assert "██" + "░" * 18 in text
    for output in (text, str(report(langgraph_store.address))):
        assert "party" not in output
        assert "finding 1" not in output


def test_a_growing_list_is_told_from_an_unchanged_one(langgraph_store):
    builder = StateGraph(MessagesState).add_node("reply", lambda state: {"messages": [AIMessage("a" * 2000)]})
    graph = builder.add_edge(START, "reply").compile(checkpointer=langgraph_store.saver)
    for _ in range(10):
        graph.invoke({"messages": [HumanMessage("q" * 2000)]}, on("chat"))

    messages = field(report(langgraph_store.address), "messages")

    assert messages["type"] == "list[HumanMessage]"
    assert messages["carried_bytes"] > messages["repeated_bytes"]
    assert 0.7 < (messages["carried_bytes"] + messages["repeated_bytes"]) / messages["bytes"] < 1
    assert "stored again as it grows" in store("report", langgraph_store.address).out.splitlines()[0]


@dataclass
class Contract:
    contract_text: str


@pytest.mark.parametrize(
    ("schema", "given"), [(Contract, Contract(DOCUMENT)), (dict, {"contract_text": DOCUMENT})]
)
def test_a_whole_state_in_one_channel_is_counted_by_its_fields(langgraph_store, schema, given):
    builder = StateGraph(schema).add_node("keep", lambda state: state).add_edge(START, "keep")
    builder.compile(checkpointer=langgraph_store.saver).invoke(given, on("a"))

    (text,) = report(langgraph_store.address)["fields"]

    assert text["name"] == "contract_text"
    assert text["bytes"] - text["repeated_bytes"] == text["largest_bytes"]


def test_copies_made_for_subgraphs_and_sends_are_repeats(langgraph_store):
    inner = StateGraph(Review).add_node("read", lambda state: None).add_edge(START, "read").compile()
    builder = StateGraph(Review).add_node("inner", inner).add_node("each", lambda state: None)
    builder.add_edge(START, "inner").add_conditional_edges("inner", lambda state: [Send("each", state)] * 3)
    builder.compile(checkpointer=langgraph_store.saver).invoke({"contract_text": DOCUMENT}, on("a"))

    text = field(report(langgraph_store.address), "contract_text")

    assert text["values"] > 12
    assert text["bytes"] - text["repeated_bytes"] == text["largest_bytes"]


class Routed(TypedDict):
    route: str
    log: Annotated[list, operator.add]


def ask(state):
    return {"log": [interrupt("well?")]}


def crash(state):
    raise RuntimeError("down")


def branching_graph(saver):
    inner = StateGraph(Routed).add_node("ask", ask).add_edge(START, "ask").compile()
    builder = StateGraph(Routed).add_node("ask", ask).add_node("crash", crash).add_node("inner", inner)
    for name in ("quick", "a+b", "joined", "paused"):
        builder.add_node(name, lambda state: None)
    builder.add_node("late", lambda state: None, defer=True).add_edge(["quick", "a+b"], "joined")
    builder.add_conditional_edges(
        START, lambda state: [Send(to[1:], state) if to[0] == ">" else to for to in state["route"].split()]
    )
    return builder.compile(checkpointer=saver, interrupt_before=["paused", "joined"])


def test_unfinished_threads_are_those_that_langgraph_would_resume(langgraph_store):
    expected = {
        "quick": [],
        "ask": ["ask"],
        "crash": ["crash"],
        "paused": ["paused"],
        "quick ask": ["ask"],
        "quick a+b": ["joined"],
        ">quick >ask": ["ask"],
        "inner": ["inner/ask"],
        "late ask": ["ask", "late"],
    }
    graph = branching_graph(langgraph_store.saver)
    for route in expected:
        try:
            graph.invoke({"route": route}, on(route))
        except RuntimeError:
            assert route == "crash"
        assert set(graph.get_state(on(route)).next) == {at.split("/")[0] for at in expected[route]} - {"late"}
    graph.invoke({"route": "inner"}, on("answered"))
    graph.invoke(Command(resume="yes"), on("answered"))

    found = report(langgraph_store.address)

    assert {each["thread"]: each["at"] for each in found["unfinished"]} == {
        route: at for route, at in expected.items() if at
    }
    assert (found["finished"], found["ages"]["under a day"]) == (2, 10)
    assert "1 at inner/ask: inner\n" in store("report", langgraph_store.address).out


class Reversing:
    def encrypt(self, plaintext):
        return "reversed", plaintext[::-1]

    def decrypt(self, name, ciphertext):
        return ciphertext[::-1]


@pytest.mark.parametrize(
    ("serde", "value", "reason"),
    [
        (EncryptedSerializer(Reversing()), "a", "encrypted"),
        (JsonPlusSerializer(pickle_fallback=True), 1j, "pickled"),
    ],
)
def test_records_that_cant_be_read_are_named_and_the_rest_go_on(langgraph_store, serde, value, reason):
    review_graph(langgraph_store.saver).invoke({"contract_text": DOCUMENT}, on("plain"))
    langgraph_store.saver.serde = serde
    review_graph(langgraph_store.saver).invoke({"findings": [value]}, on("hidden"))

    found = report(langgraph_store.address)

    assert [(each["thread"], each["reason"]) for each in found["unreadable"]] == [("hidden", reason)]
    assert (found["threads"], found["finished"]) == (2, 1)
    assert found["fields"][0]["name"] == "contract_text"
    assert f"{reason}, in 1 thread: hidden" in store("report", langgraph_store.address).out


def test_an_empty_store(langgraph_store):
    found = report(langgraph_store.address)

    assert (found["threads"], found["checkpoints"], found["fields"]) == (0, 0, [])
    assert store("report", langgraph_store.address).out.startswith("this store is empty\n")
