"""The review as deployed later: several teams can own it, and an approved review ends in a report."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar

from clauses import Finding, clause_graph, merge_findings
from documents import DocumentRef, read_clauses
from pydantic import Field

from statepin_runtime import (
    END,
    CompiledGraph,
    GraphBuilder,
    SignalDescriptor,
    SQLiteCheckpointer,
    State,
    suspend,
)


class Review(State):
    schema_version: ClassVar[str] = "2"

    document: DocumentRef
    owners: list[str]
    clause_numbers: list[int] = Field(default_factory=list)
    findings: Annotated[list[Finding], merge_findings] = Field(default_factory=list)
    approved: bool = False
    report: str = ""


def owner_becomes_owners(saved: dict[str, Any]) -> dict[str, Any]:
    migrated = dict(saved)
    migrated["owners"] = [migrated.pop("owner")]
    return migrated


async def number_clauses(state: Review) -> Mapping[str, Any]:
    return {"clause_numbers": list(range(1, len(read_clauses(state.document)) + 1))}


async def ask_for_approval(state: Review) -> Mapping[str, Any]:
    await suspend(SignalDescriptor("approval"))


async def write_report(state: Review) -> Mapping[str, Any]:
    lines = [f"  {each.id}: clause {', '.join(map(str, each.clauses))}" for each in state.findings]
    return {"report": "\n".join([f"Findings for {', '.join(state.owners)}:", *lines])}


def review_graph(store: SQLiteCheckpointer) -> CompiledGraph[Review]:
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
        )
        .add_node("ask_for_approval", ask_for_approval)
        .add_node("write_report", write_report)
        .add_edge("number_clauses", "review_clauses")
        .add_edge("review_clauses", "ask_for_approval")
        .add_conditional_edge("ask_for_approval", lambda state: "write_report" if state.approved else END)
        .add_edge("write_report", END)
        .set_entry("number_clauses")
        .with_checkpointer(store)
        .with_state_migration("1", "2", owner_becomes_owners)
        .compile()
    )
