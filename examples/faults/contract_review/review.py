"""A contract review that pauses for a lawyer, with three faults that README.md describes."""

import operator
import sqlite3
import sys
from pathlib import Path
from typing import Annotated, TypedDict

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, StateGraph
from langgraph.types import Command, interrupt

RISKS = {
    "slow-payment": "ninety days",
    "auto-renewal": "renews automatically",
    "no-liability-cap": "unlimited liability",
}


class Finding(TypedDict):
    id: str
    clause: str


class Review(TypedDict):
    path: str
    contract: str
    findings: Annotated[list[Finding], operator.add]
    approved: bool
    review_round: int


def load(state: Review):
    return {"contract": Path(state["path"]).read_text(), "review_round": 0}


def analyse(state: Review):
    findings = [
        Finding(id=risk, clause=clause)
        for clause in state["contract"].splitlines()
        for risk, phrase in RISKS.items()
        if phrase in clause
    ]
    return {"findings": findings}


def approve(state: Review):
    approved = interrupt(state["findings"])
    return {"approved": approved, "review_round": state["review_round"] + 1}


def route(state: Review):
    return END if state["approved"] else "analyse"


def build(database=":memory:"):
    builder = StateGraph(Review)
    builder.add_sequence([load, analyse, approve])
    builder.add_edge(START, "load")
    builder.add_conditional_edges("approve", route, ["analyse", END])
    return builder.compile(checkpointer=SqliteSaver(sqlite3.connect(database, check_same_thread=False)))


if __name__ == "__main__":
    graph = build(*sys.argv[1:2])
    thread = {"configurable": {"thread_id": "new"}}
    graph.invoke({"path": str(Path(__file__).with_name("contract.txt"))}, thread)
    graph.invoke(Command(resume=False), thread)
    review = graph.invoke(Command(resume=True), thread)
    print(*(finding["id"] for finding in review["findings"]), sep="\n")
