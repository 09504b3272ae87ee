"""The review of one clause, which both releases share."""

import asyncio
from collections.abc import Mapping
from typing import Any

from documents import DocumentRef, read_clauses
from pydantic import BaseModel, Field

from statepin_runtime import END, CompiledGraph, GraphBuilder, State

RISKS = {
    "renews automatically": "auto-renewal",
    "sole discretion": "one-sided-change",
    "unlimited liability": "uncapped-liability",
    "indemnify": "indemnity",
}


class Finding(BaseModel):
    id: str
    clauses: list[int]


class ClauseReview(State):
    document: DocumentRef
    number: int
    findings: list[Finding] = Field(default_factory=list)


def merge_findings(known: list[Finding], per_clause: list[list[Finding]]) -> list[Finding]:
    """One finding for each id, however many clauses raise it."""
    by_id = {finding.id: finding for finding in known}
    for findings in per_clause:
        for finding in findings:
            earlier = by_id.get(finding.id, finding)
            by_id[finding.id] = Finding(id=finding.id, clauses=sorted({*earlier.clauses, *finding.clauses}))
    return list(by_id.values())


async def find_risks(state: ClauseReview) -> Mapping[str, Any]:
    text = read_clauses(state.document)[state.number - 1]
    await asyncio.sleep(0.02)  # Where a real reviewer would call a model.
    print(f"  reviewed clause {state.number}", flush=True)
    return {
        "findings": [
            Finding(id=risk, clauses=[state.number]) for words, risk in RISKS.items() if words in text
        ]
    }


def clause_graph() -> CompiledGraph[ClauseReview]:
    builder = GraphBuilder(ClauseReview).add_node("find_risks", find_risks)
    return builder.add_edge("find_risks", END).set_entry("find_risks").compile()
