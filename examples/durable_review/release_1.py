"""The review as first deployed.

`python release_1.py DATABASE CLAUSE` starts a review, and dies on reaching CLAUSE.
`python release_1.py DATABASE` finishes the work of the reviews that died, up to their approval.
"""

import asyncio
import signal
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar

from clauses import ClauseReview, Finding, clause_graph, merge_findings
from documents import DocumentRef, read_clauses, refer_to
from pydantic import Field

from statepin_runtime import (
    END,
    CheckpointFilter,
    CompiledGraph,
    GraphBuilder,
    SignalDescriptor,
    SQLiteCheckpointer,
    State,
    suspend,
)
from statepin_runtime.graph.middleware import NextCall


class Review(State):
    schema_version: ClassVar[str] = "1"

    document: DocumentRef
    owner: str
    clause_numbers: list[int] = Field(default_factory=list)
    findings: Annotated[list[Finding], merge_findings] = Field(default_factory=list)
    approved: bool = False


async def number_clauses(state: Review) -> Mapping[str, Any]:
    return {"clause_numbers": list(range(1, len(read_clauses(state.document)) + 1))}


async def ask_for_approval(state: Review) -> Mapping[str, Any]:
    await suspend(SignalDescriptor("approval"))


def review_graph(store: SQLiteCheckpointer, fatal_clause: int | None) -> CompiledGraph[Review]:
    async def die_midway(state: ClauseReview, next_: NextCall) -> Mapping[str, Any]:
        if state.number == fatal_clause:
            signal.raise_signal(signal.SIGKILL)
        return await next_(state)

    return (
        GraphBuilder(Review)
        .add_node("number_clauses", number_clauses)
        .add_fan_out_node(
            "review_clauses",
            subgraph=clause_graph(),
            items_field="clause_numbers",
            item_field="number",
            inputs={"document": "document"},
            collect_field="findings",
            target_field="findings",
            concurrency=2,
            instance_middleware=[die_midway],
        )
        .add_node("ask_for_approval", ask_for_approval)
        .add_edge("number_clauses", "review_clauses")
        .add_edge("review_clauses", "ask_for_approval")
        .add_edge("ask_for_approval", END)
        .set_entry("number_clauses")
        .with_checkpointer(store)
        .compile()
    )


async def start(database: Path, fatal_clause: int) -> None:
    contract = refer_to(Path(__file__).with_name("contract.txt"))
    async with SQLiteCheckpointer(database) as store:
        await review_graph(store, fatal_clause).invoke_for_outcome(Review(document=contract, owner="legal"))


async def recover(database: Path) -> None:
    async with SQLiteCheckpointer(database) as store:
        for run in await store.list(CheckpointFilter(status="unfinished")):
            outcome = await review_graph(store, None).resume(run.invocation_id)
            print(f"  the review is {outcome.outcome}", flush=True)


if __name__ == "__main__":
    database = Path(sys.argv[1])
    asyncio.run(start(database, int(sys.argv[2])) if len(sys.argv) > 2 else recover(database))
