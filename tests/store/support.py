"""Running `statepin store`, and filling stores with the real frameworks."""

import io
import json
import operator
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from typing import Annotated, TypedDict

from statepin.cli import main

DOCUMENT = "The party of the first part. " * 1000


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.out, self.err
        return json.loads(self.out)


def store(*words):
    out, err = io.StringIO(), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err):
        status = main(["store", *map(str, words)])
    assert "internal error" not in err.getvalue()
    return Result(status, out.getvalue(), err.getvalue())


def report(address, *words):
    result = store("report", address, "--output-format", "json", *words)
    assert result.status == 0, result.err
    return result.json


def field(document, name):
    return next(each for each in document["fields"] if each["name"] == name)


def on(thread):
    return {"configurable": {"thread_id": thread}}


class Review(TypedDict):
    contract_text: str
    findings: Annotated[list[str], operator.add]
    note: str


def review_graph(saver, steps=3, **options):
    from langgraph.graph import START, StateGraph

    def step(number):
        return lambda state: {"findings": [f"finding {number} " * 10], "note": f"note {number} " * 10}

    builder = StateGraph(Review).add_sequence([(f"step{number}", step(number)) for number in range(steps)])
    return builder.add_edge(START, "step0").compile(checkpointer=saver, **options)


def write_reviews(path, threads=("a", "b"), **options):
    from langgraph.checkpoint.sqlite import SqliteSaver

    with SqliteSaver.from_conn_string(str(path)) as saver:
        graph = review_graph(saver, **options)
        for thread in threads:
            graph.invoke({"contract_text": DOCUMENT}, on(thread))
    return path


def contents(folder):
    return {path.name: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.iterdir()}
