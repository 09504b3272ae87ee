"""The workloads on LangGraph. They stand apart, so that no other contender's process imports it."""

import operator
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated, Any, TypedDict

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, StateGraph
from langgraph.types import Send

from benchmarks.runtime_contenders import DOCUMENT_STEPS, connect_to, document, text


class _Counting(TypedDict):
    text: str
    n: int


class _Fanning(TypedDict):
    items: list[int]
    results: Annotated[list[int], operator.add]


class _Chatting(TypedDict):
    messages: Annotated[list[str], operator.add]


class LangGraph:
    """Through the synchronous saver, which costs it less CPU than the asynchronous one."""

    def _repeat(self, cls: Any, step: Callable[[Any], Any], until: Callable[[Any], bool]) -> Any:
        builder: Any = StateGraph(cls)
        builder.add_node("step", step).add_edge(START, "step")
        return builder.add_conditional_edges("step", lambda state: END if until(state) else "step")

    def _run(self, builder: Any, path: Path | None, states: list[Any]) -> list[Any]:
        with ExitStack() as stack:
            saver = SqliteSaver(stack.enter_context(closing(connect_to(path)))) if path else None
            graph = builder.compile(checkpointer=saver)
            limits = {"recursion_limit": 10**6, "max_concurrency": 10}
            return [
                graph.invoke(
                    state, {"configurable": {"thread_id": str(run)}, **limits}, durability=path and "sync"
                )
                for run, state in enumerate(states)
            ]

    def _count(self, path: Path | None, steps: int, texts: list[str]) -> list[Any]:
        builder = self._repeat(_Counting, lambda s: {"n": s["n"] + 1}, lambda s: s["n"] == steps)
        return self._run(builder, path, [{"text": each, "n": 0} for each in texts])

    def loop(self, path: Path | None, steps: int) -> int:
        return int(self._count(path, steps, [text(4096)])[0]["n"])

    def documents(self, path: Path, runs: int) -> int:
        finals = self._count(path, DOCUMENT_STEPS, [document(run) for run in range(runs)])
        return sum(final["n"] == DOCUMENT_STEPS for final in finals)

    def fan_out(self, path: Path, width: int) -> int:
        builder: Any = StateGraph(_Fanning)
        builder.add_node("double", lambda item: {"results": [item * 2]})
        builder.add_conditional_edges(START, lambda s: [Send("double", item) for item in s["items"]])
        return len(self._run(builder, path, [{"items": list(range(width))}])[0]["results"])

    def messages(self, path: Path, count: int) -> int:
        builder = self._repeat(
            _Chatting,
            lambda s: {"messages": [text(1024, len(s["messages"]))]},
            lambda s: len(s["messages"]) == count,
        )
        return len(self._run(builder, path, [{"messages": []}])[0]["messages"])
