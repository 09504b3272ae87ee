"""The graph behind data/format-1.db, which every release must be able to open and resume."""

from datetime import UTC, datetime
from typing import Annotated

from pydantic import BaseModel

from statepin_runtime import DeclaredSameName, append
from tests.runtime.graphs import Log, chain, fan_out, state_class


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
