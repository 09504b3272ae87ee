"""Builds a real graph from a plan, with nodes that tell a journal what they did."""

# Pydantic copies mutable defaults, but ruff can't see that these classes are models.

import asyncio
import enum
import operator
import zlib
from contextvars import ContextVar
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import pairwise
from typing import Annotated, Any, ClassVar

from pydantic import BaseModel

from statepin_runtime.graph import (
    END,
    BranchSpec,
    ExplicitMapping,
    GraphBuilder,
    State,
    append,
    classify_cause_chain,
)
from statepin_runtime.graph.middleware import RetryConfig, RetryMiddleware, deterministic_backoff
from tests.runtime.generated_plans import DEEPEST, Branches, FanOut, Subgraph, Work

RETRY = RetryMiddleware(
    RetryConfig(
        max_attempts=100,
        classifier=lambda error, state: classify_cause_chain(error).category == Busy.category,
        backoff=deterministic_backoff(0),
    )
)
OUTPUTS = {name: name for name in ("digest", "log", "digests", "logs", "nested", "errors")}

# The work of the outermost unit that a resume may restart, held back until that unit ends.
_pending = ContextVar("pending", default=None)


class Parity(enum.IntEnum):
    EVEN = 0
    ODD = 1


class Entry(BaseModel):
    node: str
    amounts: tuple[Decimal, ...]
    parity: Parity | None = None
    note: str | None = None


class Ledger(State):
    schema_version: ClassVar[str] = "outer"

    # Each node hashes all that it sees, so anything lost or doubled changes the final state.
    digest: int = 0
    log: Annotated[list[Entry], append] = []
    digests: Annotated[list[int], append] = []
    logs: Annotated[list[list[Entry]], append] = []
    nested: Annotated[list[list[int]], append] = []
    errors: Annotated[list[dict[str, Any]], append] = []

    # The round, the item and the call at each depth. With a node's name, they identify one piece of work.
    round0: Annotated[int, operator.add] = 0
    round1: Annotated[int, operator.add] = 0
    round2: Annotated[int, operator.add] = 0
    round3: Annotated[int, operator.add] = 0
    item1: int = -1
    item2: int = -1
    item3: int = -1
    call1: int = 0
    call2: int = 0
    call3: int = 0
    range0: list[int] = []
    range1: list[int] = [0]
    range2: list[int] = [0, 1]
    range3: list[int] = [0, 1, 2]


class InnerLedger(Ledger):
    schema_version: ClassVar[str] = "inner"


class Busy(Exception):
    category = "provider_rate_limit"


@dataclass
class Journal:
    """What one invocation did. Settled work is that which a resume must not repeat."""

    started: list = field(default_factory=list)
    settled: set = field(default_factory=set)
    failed_once: set = field(default_factory=set)
    on_start: Any = None


class GeneratedGraph:
    def __init__(self, plan, checkpointer):
        self.journal = Journal()
        self.compiled = self._builder(plan, "n", 0, False).with_checkpointer(checkpointer).compile()

    def _builder(self, plan, prefix, depth, under_retry):
        builder = GraphBuilder(InnerLedger if depth else Ledger)
        names = [f"{prefix}{index}" for index in range(len(plan.steps))]
        for name, step in zip(names, plan.steps, strict=True):
            chain = [_count_round(depth)] if name == names[-1] and plan.rounds > 1 else []
            if isinstance(step, Work):
                # Where a whole subgraph is retried, the failure is left for that to catch.
                chain += [RETRY] if step.flaky and not under_retry else []
                builder.add_node(name, self._work(name, step), middleware=chain)
            else:
                self._add_nested(builder, name, step, depth, under_retry or step.retried, chain)
        for source, target in pairwise(names):
            builder.add_edge(source, target)
        if plan.rounds == 1:
            builder.add_edge(names[-1], END)
        else:
            builder.add_conditional_edge(
                names[-1],
                lambda state: names[plan.loop_to] if getattr(state, f"round{depth}") < plan.rounds else END,
            )
        return builder.set_entry(names[0])

    def _add_nested(self, builder, name, step, depth, under_retry, chain):
        def compiled(plan, label=""):
            return self._builder(plan, f"{name}_{label}", depth + 1, under_retry).compile()

        inputs = {each: each for each in ["digest", *_coordinates(depth)]}
        inputs[f"call{depth + 1}"] = f"call{depth + 1}"
        retry = [RETRY] if step.retried else []
        calls = getattr(step, "calls", "once")
        twice = [] if calls == "once" else [_call_twice(f"call{depth + 1}", calls)]
        match step:
            case Subgraph():
                chain += [self._unit, *retry, *twice] if retry or twice else []
                projection = ExplicitMapping(inputs=inputs, outputs=OUTPUTS)
                builder.add_subgraph_node(name, compiled(step.plan), projection, middleware=chain)
            case Branches():
                branches = {
                    label: BranchSpec(
                        compiled(plan, label), inputs=inputs, outputs=OUTPUTS, middleware=tuple(retry)
                    )
                    for label, plan in zip("ab", step.plans, strict=True)
                }
                builder.add_parallel_branches_node(name, branches=branches, middleware=[*chain, self._unit])
            case FanOut():
                failing = [_fail_first_instance(depth + 1)] if step.first_instance_fails else []
                around_instance = twice if step.calls_each_instance else []
                chain += [self._unit, *twice] if twice and not around_instance else []
                builder.add_fan_out_node(
                    name,
                    subgraph=compiled(step.plan),
                    items_field=f"range{step.width}",
                    item_field=f"item{depth + 1}",
                    inputs=inputs,
                    collect_field="digest",
                    target_field="digests",
                    extra_outputs={"logs": "log", "nested": "digests"},
                    concurrency=step.concurrency,
                    on_empty="noop",
                    error_policy="collect" if failing else "fail_fast",
                    errors_field="errors" if failing else None,
                    # Collecting would swallow a failure that is meant for a retry further out.
                    instance_middleware=[
                        self._unit,
                        *failing,
                        *([RETRY] if failing else retry),
                        *around_instance,
                    ],
                    middleware=chain,
                )

    def _work(self, name, step):
        async def work(state):
            journal = self.journal
            key = (name, *(getattr(state, each) for each in _coordinates(DEEPEST)))
            journal.started.append(key)
            assert len(journal.started) < 2000, "the run does not end"
            if journal.on_start:
                journal.on_start()
            seen = state.model_dump_json() + state.model_dump_json(exclude_unset=True)
            digest = zlib.crc32(f"{name}{seen}".encode())
            # Uneven waits make instances finish out of order.
            for _ in range(digest % 3):
                await asyncio.sleep(0)
            if step.flaky and key not in journal.failed_once:
                journal.failed_once.add(key)
                raise Busy
            pending = _pending.get()
            (journal.settled if pending is None else pending).add(key)
            optional = [{}, {"note": None}, {"parity": Parity(digest % 2)}][digest // 3 % 3]
            return {"digest": digest, "log": [Entry(node=name, amounts=(Decimal(digest) / 100,), **optional)]}

        return work

    async def _unit(self, state, next_):
        if _pending.get() is not None:
            return await next_(state)
        token = _pending.set(set())
        try:
            update = await next_(state)
            self.journal.settled |= _pending.get()
            return update
        finally:
            _pending.reset(token)


def _coordinates(depth):
    inner = [f"{kind}{each}" for kind in ("item", "call") for each in range(1, depth + 1)]
    return [f"round{each}" for each in range(depth + 1)] + inner


def _call_twice(field, how):
    async def call_twice(state, next_):
        first, second = (state.model_copy(update={field: number}) for number in (1, 2))
        if how == "together":
            updates = await asyncio.gather(next_(first), next_(second), return_exceptions=True)
            for update in updates:
                if isinstance(update, BaseException):
                    raise update
        else:
            updates = [await next_(first), await next_(second)]
        return {name: updates[0][name] + updates[1][name] for name in updates[0]}

    return call_twice


def _count_round(depth):
    async def count(state, next_):
        return {**await next_(state), f"round{depth}": 1}

    return count


def _fail_first_instance(depth):
    async def fail(state, next_):
        if getattr(state, f"item{depth}") == 0:
            raise ValueError("this instance always fails")
        return await next_(state)

    return fail
