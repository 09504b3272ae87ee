"""The same workloads on statepin, openarmature and bare sqlite3. LangGraph's are beside this file.

Each returns a number that the benchmark checks, so that no contender wins by skipping work.
With a path, all use SQLite in WAL mode with synchronous=NORMAL, and save before the next step starts.
"""

import asyncio
import importlib
import json
import random
import sqlite3
from collections.abc import Callable
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Protocol

from pydantic import BaseModel, create_model

DOCUMENT_STEPS = 9


@cache
def text(size: int, seed: int = 0) -> str:
    return random.Random(seed).randbytes(size // 2).hex()


def document(run: int) -> str:
    return text(300_000, run)


class Message(BaseModel):
    role: str
    content: str
    name: str | None = None


class Contender(Protocol):
    def loop(self, path: Path | None, steps: int) -> int:
        """Count to `steps` beside 4 KB of text. Returns the count."""

    def documents(self, path: Path, runs: int) -> int:
        """Carry a 300 KB text through nine steps, in each run. Returns the number of runs that ended."""

    def fan_out(self, path: Path, width: int) -> int:
        """Double `width` numbers, ten at a time. Returns the number of results."""

    def messages(self, path: Path, count: int) -> int:
        """Append one 1 KB message at each step. Returns the number of messages."""


class Builder:
    """statepin_runtime or openarmature, which differ here only in how the store is made."""

    def __init__(self, package: str, **store_options: str) -> None:
        self._api: Any = importlib.import_module(f"{package}.graph")
        self._store = importlib.import_module(f"{package}.checkpoint").SQLiteCheckpointer
        self._store_options = store_options

    def _state(self, **fields: Any) -> Any:
        return create_model("Workload", __base__=self._api.State, **fields)

    def _repeat(self, cls: Any, step: Callable[[Any], Any], until: Callable[[Any], bool]) -> Any:
        async def node(state: Any) -> Any:
            return step(state)

        builder = self._api.GraphBuilder(cls).add_node("step", node).set_entry("step")
        return builder.add_conditional_edge("step", lambda state: self._api.END if until(state) else "step")

    def _run(self, builder: Any, path: Path | None, states: list[Any]) -> list[Any]:
        async def run_all() -> list[Any]:
            store: Any = path and self._store(path, **self._store_options)
            graph = (builder.with_checkpointer(store) if store else builder).compile()
            results = [await graph.invoke(state) for state in states]
            if hasattr(store, "close"):
                await store.close()
            return results

        return asyncio.run(run_all())

    def _count(self, path: Path | None, steps: int, texts: list[str]) -> list[Any]:
        cls = self._state(text=(str, ...), n=(int, 0))
        builder = self._repeat(cls, lambda s: {"n": s.n + 1}, lambda s: s.n == steps)
        return self._run(builder, path, [cls(text=each) for each in texts])

    def loop(self, path: Path | None, steps: int) -> int:
        return int(self._count(path, steps, [text(4096)])[0].n)

    def documents(self, path: Path, runs: int) -> int:
        finals = self._count(path, DOCUMENT_STEPS, [document(run) for run in range(runs)])
        return sum(final.n == DOCUMENT_STEPS for final in finals)

    def fan_out(self, path: Path, width: int) -> int:
        async def double(state: Any) -> Any:
            return {"result": state.item * 2}

        api = self._api
        worker = api.GraphBuilder(self._state(item=(int, 0), result=(int, 0))).add_node("double", double)
        cls = self._state(items=(list[int], []), results=(Annotated[list[int], api.append], []))
        builder = api.GraphBuilder(cls).add_fan_out_node(
            "all",
            subgraph=worker.add_edge("double", api.END).set_entry("double").compile(),
            items_field="items",
            item_field="item",
            collect_field="result",
            target_field="results",
        )
        builder.add_edge("all", api.END).set_entry("all")
        return len(self._run(builder, path, [cls(items=list(range(width)))])[0].results)

    def _append(self, path: Path, count: int, kind: Any, message: Callable[[str], Any]) -> int:
        cls = self._state(messages=(Annotated[list[kind], self._api.append], []))
        builder = self._repeat(
            cls,
            lambda s: {"messages": [message(text(1024, len(s.messages)))]},
            lambda s: len(s.messages) == count,
        )
        return len(self._run(builder, path, [cls()])[0].messages)

    def messages(self, path: Path, count: int) -> int:
        return self._append(path, count, str, str)

    def dict_messages(self, path: Path, count: int) -> int:
        return self._append(path, count, dict[str, str], lambda text: {"role": "user", "content": text})

    def model_messages(self, path: Path, count: int) -> int:
        return self._append(path, count, Message, lambda text: Message(role="user", content=text))


def connect_to(path: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(path, check_same_thread=False)
    connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
    return connection


class BareSqlite:
    """The floor: no graph, and one row for each thing that must be kept."""

    def _write(self, path: Path | None, rows: list[tuple[int, str]]) -> int:
        with closing(connect_to(path or Path(":memory:"))) as connection:
            connection.execute("CREATE TABLE kept (id INTEGER PRIMARY KEY, value TEXT)")
            for row in rows:
                connection.execute("INSERT OR REPLACE INTO kept VALUES (?, ?)", row)
                connection.commit()
            return connection.total_changes

    def loop(self, path: Path | None, steps: int) -> int:
        return self._write(path, [(0, json.dumps({"text": text(4096), "n": n})) for n in range(steps)])

    def documents(self, path: Path, runs: int) -> int:
        return self._write(path, [(run, document(run)) for run in range(runs)])

    def fan_out(self, path: Path, width: int) -> int:
        return self._write(path, [(item, str(item * 2)) for item in range(width)])

    def messages(self, path: Path, count: int) -> int:
        return self._write(path, [(index, text(1024, index)) for index in range(count)])
