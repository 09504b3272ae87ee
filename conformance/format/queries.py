"""Questions about the shape of a case's graphs."""

from collections.abc import Iterator
from typing import TypeVar

from conformance.format.case import CaseSpec
from conformance.format.graph import Branch, FanOut, NodeSpec

M = TypeVar("M")


def nodes(case: CaseSpec) -> Iterator[tuple[str, NodeSpec]]:
    """Every node of every graph, the outermost graph's first."""
    for graph in (case.graph, *case.subgraphs.values()):
        yield from graph.nodes.items()


def fan_outs(case: CaseSpec) -> dict[str, FanOut]:
    return {name: node.fan_out for name, node in nodes(case) if node.fan_out}


def branches(case: CaseSpec) -> dict[str, Branch]:
    dispatchers = [node.parallel_branches for _, node in nodes(case) if node.parallel_branches]
    return {name: branch for each in dispatchers for name, branch in each.branches.items()}


def uses_suspension(case: CaseSpec) -> bool:
    bodies = [
        *(node for _, node in nodes(case)),
        *(each.call for each in branches(case).values() if each.call),
    ]
    suspends = any(body.suspend_with_descriptor or body.conditional_suspend for body in bodies)
    return suspends or any(each.signal_payload is not None for each in (case.invoke, *case.invocations))


def errors_fields(case: CaseSpec) -> set[str]:
    collectors = [node.fan_out or node.parallel_branches for _, node in nodes(case)]
    return {each.errors_field for each in collectors if each and each.errors_field}


def middleware_of_kind(case: CaseSpec, kind: type[M]) -> list[M]:
    chains = [node.middleware for _, node in nodes(case)]
    chains += [each.instance_middleware for each in fan_outs(case).values()]
    chains += [each.middleware for each in branches(case).values()]
    for graph in (case.graph, *case.subgraphs.values()):
        chains += [graph.middleware.per_graph, *graph.middleware.per_node.values()]
    return [each for chain in chains for each in chain if isinstance(each, kind)]
