"""Threads, each with an event loop of its own, may share a store."""

import asyncio
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from statepin_runtime.checkpoint import CheckpointRunClaimed
from tests.runtime.graphs import Logged, chain, compiled
from tests.runtime.places import on_every_store

pytestmark = on_every_store


@pytest.fixture(autouse=True)
def restless_threads():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    yield
    sys.setswitchinterval(interval)


def in_threads(*coroutines):
    with ThreadPoolExecutor(len(coroutines)) as pool:
        return list(pool.map(asyncio.run, coroutines))


def test_runs_are_listed_and_pruned_while_others_are_saved(store):
    graph, done = compiled(chain(Logged, a={}), store), []

    async def write():
        try:
            for _ in range(100):
                await graph.invoke(Logged())
        finally:
            done.append(True)

    async def read():
        while not done:
            await store.list()

    in_threads(write(), read())
    assert sum(in_threads(store.prune(), store.prune())) == 100


def test_one_thread_at_a_time_holds_a_claim(store):
    holders = []

    async def contend():
        for _ in range(3):
            with suppress(CheckpointRunClaimed):
                async with store.claim_run("run"):
                    holders.append(None)
                    await asyncio.sleep(0.001)
                    assert len(holders) == 1
                    holders.pop()

    in_threads(*(contend() for _ in range(4)))
