"""Claims and resumes across real processes."""

import asyncio
import os
import signal
import subprocess
import sys

import pytest

from statepin_runtime.checkpoint import CheckpointRunClaimed
from tests.runtime.graphs import Logged, chain, compiled
from tests.runtime.places import on_durable_stores, on_postgres
from tests.support import REPOSITORY

HOLDER = """
import asyncio, os, sys, time
from statepin_runtime import END, GraphBuilder, PostgresCheckpointer, SQLiteCheckpointer, State

class Counter(State):
    n: int = 0

async def a(state):
    return {"n": 1}

async def b(state):
    # A forked helper, as a process pool makes, that outlives its parent.
    if os.fork() == 0:
        print(os.getpid(), flush=True)
    time.sleep(60)
    os._exit(0)

builder = GraphBuilder(Counter).add_node("a", a).add_node("b", b).add_edge("a", "b").add_edge("b", END)
store = SQLiteCheckpointer(sys.argv[1]) if os.path.isabs(sys.argv[1]) else PostgresCheckpointer(sys.argv[1])
asyncio.run(builder.set_entry("a").with_checkpointer(store).compile().invoke(Counter(), invocation_id="run"))
"""


@on_durable_stores
async def test_a_claim_lasts_exactly_as_long_as_its_process(place, store):
    graph = compiled(chain(Logged, a={"n": 100}, b=lambda s: {"n": s.n + 1}), store)
    command = [sys.executable, "-W", "ignore", "-c", HOLDER, str(place.target)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as holder:
        helper = int(await asyncio.to_thread(holder.stdout.readline))
        try:
            with pytest.raises(CheckpointRunClaimed):
                await graph.invoke(Logged(), resume_invocation="run")
            await graph.invoke(Logged(), invocation_id="another line")
            holder.kill()
            holder.wait()
            assert (await graph.invoke(Logged(), resume_invocation="run")).n == 2
        finally:
            holder.kill()
            os.kill(helper, signal.SIGKILL)


def stress(*arguments):
    command = [
        sys.executable,
        "-m",
        "benchmarks.runtime_kill_stress",
        "--kills",
        "12",
        "--seed",
        "1",
        *arguments,
    ]
    result = subprocess.run(command, cwd=REPOSITORY, capture_output=True, text=True, timeout=240, check=False)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_random_kills_on_sqlite():
    assert stress().startswith("SQLite: 12 kills")


@on_postgres
def test_random_kills_on_postgres(place):
    assert stress("--postgres", place.target).startswith("PostgreSQL: 12 kills")
