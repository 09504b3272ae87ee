"""Kills `store migrate` and `store prune` at random moments, or lets them run out of disk.

    python -m benchmarks.store_kill_stress [--tries 100] [--seed 0] [--postgres DSN]
    python -m benchmarks.store_kill_stress --fill FOLDER

After each mishap, every thread's rows must be wholly what they were, or wholly what an undisturbed run makes
of them. The command is then run again, and must finish the job. A DSN should name an empty schema.
`--fill` fills the file system of FOLDER again and again, so give it a small one of its own. POSIX only.
"""

import argparse
import contextlib
import io
import multiprocessing
import operator
import random
import shutil
import sqlite3
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any, TypedDict

from langgraph.graph import START, StateGraph
from langgraph.types import interrupt

from statepin.cli import main as statepin

MIGRATION = """
from statepin.migrate import ConvertField, RenameNode

operations = [ConvertField("cents", lambda cents: cents * 2), RenameNode("review", "approve")]
"""
Rows = dict[str, list[str]]


class Claim(TypedDict):
    cents: int
    text: str
    log: Annotated[list[str], operator.add]


def build(checkpointer: Any = None, reviewer: str = "approve") -> Any:
    builder = StateGraph(Claim).add_edge(START, "load")
    steps: Any = [
        ("load", lambda state: {"log": ["loaded"]}),
        ("price", lambda state: {"cents": state["cents"] + 1}),
        (reviewer, lambda state: {"log": [interrupt("manager?"), interrupt("finance?")]}),
    ]
    return builder.add_sequence(steps).compile(checkpointer)


@dataclass
class Store:
    """A store that can be put back as it was first written."""

    folder: Path
    dsn: str | None = None

    @property
    def address(self) -> str:
        return self.dsn or str(self.folder / "store.db")

    @property
    def tables(self) -> list[str]:
        return ["checkpoints", *(["checkpoint_blobs", "checkpoint_writes"] if self.dsn else ["writes"])]

    def connect(self) -> Any:
        if not self.dsn:
            return contextlib.closing(sqlite3.connect(self.address))
        import psycopg

        return psycopg.connect(self.dsn, autocommit=True)

    def write(self, threads: int) -> None:
        from langgraph.checkpoint.postgres import PostgresSaver
        from langgraph.checkpoint.sqlite import SqliteSaver

        with (PostgresSaver if self.dsn else SqliteSaver).from_conn_string(self.address) as saver:
            saver.setup()
            graph = build(saver, "review")
            for number in range(threads):
                config = {"configurable": {"thread_id": f"claim-{number}"}}
                graph.invoke({"cents": number, "text": random.Random(number).randbytes(2000).hex()}, config)
        if not self.dsn:
            self.image = Path(self.address).read_bytes()
        with self.connect() as connection:
            for table in self.tables if self.dsn else ():
                connection.execute(f"CREATE TABLE first_{table} AS TABLE {table}")

    def reset(self) -> None:
        if not self.dsn:
            for file in self.folder.glob("store.db*"):
                file.unlink()
            Path(self.address).write_bytes(self.image)
            return
        with self.connect() as connection:
            query = "SELECT tablename FROM pg_tables WHERE schemaname = current_schema() AND tablename ~ %s"
            for (table,) in connection.execute(query, ["^(before|statepin)_"]).fetchall():
                connection.execute(f'DROP TABLE "{table}"')
            for table in self.tables:
                connection.execute(f"TRUNCATE {table}; INSERT INTO {table} TABLE first_{table}")

    def rows(self) -> Rows:
        found = defaultdict(list)
        with self.connect() as connection:
            for table in self.tables:
                for row in connection.execute(f"SELECT * FROM {table}"):
                    found[row[0]].append(repr(row))
        return {thread: sorted(rows) for thread, rows in found.items()}


def run(words: list[str]) -> int:
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        return statepin(words)


def kill(words: list[str], chance: random.Random, seconds: float) -> None:
    """Kills a run at some moment of the time that a whole one takes."""
    child = multiprocessing.get_context("fork").Process(target=run, args=[words])
    child.start()
    child.join(chance.uniform(0, seconds))
    child.kill()
    child.join()


def fill(store: Store, words: list[str], chance: random.Random, seconds: float) -> None:
    """Runs with little room on the disk."""
    room = int(2 * len(store.image) * chance.random() ** 2)
    ballast = store.folder / "ballast"
    ballast.write_bytes(bytes(max(shutil.disk_usage(store.folder).free - room, 0)))
    run(words)
    ballast.unlink()


def stress(
    store: Store, words: list[str], mishap: Callable[[list[str], random.Random, float], None], seeds: range
) -> Counter[str]:
    """Returns how far the disturbed runs got. Raises if a thread was harmed."""
    store.reset()
    before, started = store.rows(), time.perf_counter()
    assert run(words) == 0
    seconds, after = time.perf_counter() - started, store.rows()
    assert all(before[thread] != after[thread] for thread in before)
    reached: Counter[str] = Counter()
    for seed in seeds:
        store.reset()
        mishap(words, random.Random(seed), seconds)
        now = store.rows()
        harmed = [thread for thread in before if now.get(thread) not in (before[thread], after[thread])]
        assert not harmed, f"seed {seed} harmed {harmed}"
        reached["no thread" if now == before else "every thread" if now == after else "some threads"] += 1
        assert (run(words), store.rows() == after) == (0, True), f"after seed {seed}, a second run went wrong"
    return reached


def commands(store: Store, folder: Path) -> dict[str, list[str]]:
    """Returns the two command lines, and writes the migration into a folder."""
    (folder / "double.py").write_text(MIGRATION)
    migration = [str(folder / "double.py"), "--app", "benchmarks.store_kill_stress:build"]
    return {
        "migrate": ["store", "migrate", store.address, *migration, "--apply"],
        "prune": ["store", "prune", store.address, "--apply"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--tries", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--threads", type=int, default=200)
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--postgres", metavar="DSN")
    where.add_argument("--fill", metavar="FOLDER", type=Path)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        store = Store(args.fill or Path(folder), args.postgres)
        store.write(args.threads)
        for name, words in commands(store, Path(folder)).items():
            mishap = partial(fill, store) if args.fill else kill
            reached = stress(store, words, mishap, range(args.seed, args.seed + args.tries))
            tally = ", ".join(f"{times} had changed {what}" for what, times in sorted(reached.items()))
            print(f"{name}: no thread was harmed; of the disturbed runs, {tally}", flush=True)


if __name__ == "__main__":
    main()
