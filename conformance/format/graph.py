"""Directives that describe a graph: its state, nodes and edges."""

# Pydantic copies mutable defaults, but ruff can't see that these classes are models.

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from conformance.format.base import Directive, Values
from conformance.format.behaviour import Behaviour
from conformance.format.middleware import GraphMiddleware, LoggingWrapper, MiddlewareSpec, SuspendingWrapper

ErrorPolicy = Literal["fail_fast", "collect"]


class FieldSpec(Directive):
    type: str
    default: Any = None
    required: bool = False
    reducer: str | dict[str, Values] | None = None
    alt_reducer: str | dict[str, Values] | None = None

    @model_validator(mode="after")
    def _required_has_no_default(self) -> Self:
        if self.required:
            self.refuse("default", reason="on a required field")
        return self


class StateSpec(Directive):
    schema_version: str | None = None
    fields: dict[str, FieldSpec] = {}


class FieldRead(Directive):
    callable: Literal["state_field_read"]
    field: str


class QueueChunk(Directive):
    callable: Literal["queue_chunk"]
    field: str
    chunk_size: int


class FanOut(Directive):
    subgraph: str
    collect_field: str
    target_field: str
    items_field: str | None = None
    item_field: str | None = None
    count: int | FieldRead | QueueChunk | None = None
    concurrency: int | FieldRead | None = None
    concurrent_mode: Literal["serial", "concurrent"] = "concurrent"
    error_policy: ErrorPolicy = "fail_fast"
    on_empty: Literal["raise", "noop"] = "raise"
    count_field: str | None = None
    errors_field: str | None = None
    inputs: dict[str, str] = {}
    extra_outputs: dict[str, str] = {}
    instance_middleware: list[MiddlewareSpec] = []
    abort_after_instance: int | None = None

    @model_validator(mode="before")
    @classmethod
    def _collects_its_items_by_default(cls, written: object) -> object:
        if isinstance(written, dict) and "item_field" in written:
            return {"collect_field": written["item_field"], **written}
        return written


class When(Directive):
    field: str


class Branch(Directive):
    subgraph: str | None = None
    call: Behaviour | None = None
    when: When | None = None
    inputs: dict[str, str] = {}
    outputs: dict[str, str] = {}
    middleware: list[MiddlewareSpec] = []


class ParallelBranches(Directive):
    branches: dict[str, Branch]
    error_policy: ErrorPolicy = "fail_fast"
    errors_field: str | None = None


class NodeSpec(Behaviour):
    subgraph: str | None = None
    inputs: dict[str, str] | None = None
    outputs: dict[str, str] | None = None
    projects_in: list[str] | None = None
    projects_out: list[str] | None = None
    fan_out: FanOut | None = None
    parallel_branches: ParallelBranches | None = None
    middleware: list[MiddlewareSpec] = []
    wrap_with_middleware: list[LoggingWrapper | SuspendingWrapper] = []

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if len(self.given("subgraph", "fan_out", "parallel_branches")) + bool(self.written_order) != 1:
            raise ValueError("a node is one of: a body, a subgraph, a fan_out, parallel_branches")
        if self.subgraph is None:
            self.refuse("inputs", "outputs", "projects_in", "projects_out", reason="without subgraph")
        return self


class Comparison(Directive):
    if_field: str
    equals: Any
    then: str
    otherwise: str = Field(alias="else")


class EdgeRaises(Directive):
    callable: Literal["edge_raises"]
    message: str


class EdgeSpec(Directive):
    source: str = Field(alias="from")
    to: str | None = None
    condition: Comparison | FieldRead | EdgeRaises | None = None

    @model_validator(mode="after")
    def _leads_somewhere(self) -> Self:
        if self.condition is None or isinstance(self.condition, Comparison):
            self.require_one_of("to", "condition")
        return self


class GraphSpec(Directive):
    state: StateSpec
    entry: str | None = None
    nodes: dict[str, NodeSpec]
    edges: list[EdgeSpec] = []
    middleware: GraphMiddleware = Field(default_factory=GraphMiddleware)

    @model_validator(mode="after")
    def _names_its_own_nodes(self) -> Self:
        hinted = {edge.to for edge in self.edges if edge.condition and edge.to not in (None, "END")}
        if unknown := {*self.middleware.per_node, *hinted} - set(self.nodes):
            raise ValueError(f"no such node: {', '.join(map(str, unknown))}")
        return self
