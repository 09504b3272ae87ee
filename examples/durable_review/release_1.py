"""The review as first deployed. `python release_1.py DATABASE RUN_ID CLAUSE` dies on reaching CLAUSE."""

import asyncio
import signal
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar

from clauses import ClauseReview, Finding, clause_graph, merge_findings
from documents import DocumentRef, read_clauses, refer_to
from pydantic import Field

from statepin_runtime import END, GraphBuilder, SQLiteCheckpointer, State
from statepin_runtime.graph.middleware import NextCall


class Review(State):
    schema_version: ClassVar[str] = "1"

    document: DocumentRef
    owner: str
    clause_numbers: list[int] = Field(default_factory=list)
    findings: Annotated[list[Finding], merge_findings] = Field(default_factory=list)


async def number_clauses(state: Review) -> Mapping[str, Any]:
    return {"clause_numbers": list(range(1, len(read_clauses(state.document)) + 1))}


async def start(database: Path, run_id: str, fatal_clause: int) -> None:
    async def die_midway(state: ClauseReview, next_: NextCall) -> Mapping[str, Any]:
        if state.number == fatal_clause:
            signal.raise_signal(signal.SIGKILL)
        return await next_(state)

    graph = (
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
        .add_edge("number_clauses", "review_clauses")
        .add_edge("review_clauses", END)
        .set_entry("number_clauses")
        .with_checkpointer(SQLiteCheckpointer(database))
        .compile()
    )
    contract = refer_to(Path(__file__).with_name("contract.txt"))
    await graph.invoke(Review(document=contract, owner="legal"), invocation_id=run_id)


if __name__ == "__main__":
    asyncio.run(start(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3])))
