"""The graphs behind the databases in data/, which every release must be able to open and resume."""

from datetime import UTC, datetime
from typing import Annotated

from pydantic import BaseModel

from statepin_runtime import DeclaredSameName, SignalDescriptor, append, suspend
from tests.runtime.graphs import Crash, Log, chain, compiled, crash, fan_out, state_class


class Finding(BaseModel):
    clause: int
    found_at: datetime


FOUND_AT = datetime(2026, 1, 2, tzinfo=UTC)
TEXT = "Whereas the café agrees. " * 60
Findings = Annotated[list[Finding], append]
Review = state_class("v1", text=(str, TEXT), seal=(bytes, b"\xff\x00"), log=(Log, []), results=(Findings, []))
Clauses = state_class("c1", text=(str, ""), items=(list[int], [1, 2, 3]), results=(Findings, []))
Clause = state_class(item=(int, 0), out=(Finding | None, None))


def find(state):
    return {"out": Finding(clause=state.item, found_at=FOUND_AT)}


def review(step=find):
    clauses = chain(Clauses, spread=fan_out(chain(Clause, read={}, find=step))).compile()
    crossing = DeclaredSameName(in_fields=["text"], out_fields=["results"])
    return chain(Review, load={"log": ["load"]}, clauses=(clauses, crossing), sign={"log": ["sign"]})


class Amendment(BaseModel):
    party: str | None = None
    term: str | None = None


Signing = state_class("s1", amendment=(Amendment | None, None), approved=(bool, False), log=(Log, []))


def signing():
    return chain(
        Signing,
        amend={"amendment": Amendment(term="one year")},
        ask=lambda state: suspend(SignalDescriptor("signature", {"from": "legal"})),
        sign={"log": ["sign"]},
    )


async def write_sample(store):
    """Fill a store as the newest sample was filled. Format 1 has no suspended run."""
    graph = compiled(review(Crash(find, at=(2, 4))), store)
    await crash(graph, Review(), resume_invocation=await crash(graph, Review(), invocation_id="first"))
    await graph.invoke(Review())
    await compiled(signing(), store).invoke_for_outcome(Signing(), invocation_id="waiting")
