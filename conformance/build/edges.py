"""Edges, static and conditional."""

from collections.abc import Callable
from typing import Any

from conformance.format.graph import Comparison, EdgeRaises, EdgeSpec, FieldRead
from statepin_runtime.graph import END, EndSentinel, GraphBuilder, State

Target = str | EndSentinel


def add_edge(builder: GraphBuilder[Any], edge: EdgeSpec) -> None:
    if edge.condition is None:
        builder.add_edge(edge.source, _target(str(edge.to)))
    else:
        builder.add_conditional_edge(edge.source, _router(edge.condition))


def _router(condition: Comparison | FieldRead | EdgeRaises) -> Callable[[State], Target]:
    def route(state: State) -> Target:
        match condition:
            case Comparison():
                holds = getattr(state, condition.if_field) == condition.equals
                return _target(condition.then if holds else condition.otherwise)
            case FieldRead():
                return _target(getattr(state, condition.field))
            case EdgeRaises():
                raise RuntimeError(condition.message)

    return route


def _target(name: str) -> Target:
    return END if name == "END" else name
