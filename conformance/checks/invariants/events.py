"""Invariants of the event stream. Most are named `<which events>_<what is measured>`."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from conformance.checks.invariants.registry import distinct, every, invariant
from conformance.checks.matching import Test, View
from conformance.checks.views import category
from conformance.errors import UnknownDirective
from conformance.evidence import Evidence
from conformance.format.queries import branches, fan_outs, nodes
from statepin_runtime.graph import NodeEvent

Events = list[NodeEvent]


def select(evidence: Evidence, subject: str | None) -> Events:
    """Events are picked by their namespace alone, as the other fields are what is being checked."""
    case, events = evidence.case, evidence.run.events
    if subject is None:
        return events
    subject = subject.removesuffix("_events").removesuffix("_event")
    for name in (subject, subject.removesuffix("_node")):
        if name != "inner" and name in dict(nodes(case)):
            return [event for event in events if event.namespace[-1] == name]
    if subject == "inner":
        return [event for event in events if len(event.namespace) > 1]
    owner = subject.removesuffix("_inner")
    if (branch := branches(case).get(owner)) and branch.subgraph:
        members = case.subgraphs[branch.subgraph].nodes
        return [event for event in events if any(name in members for name in event.namespace[1:])]
    if subject == "fan_out_inner":
        return [event for event in events if any(name in fan_outs(case) for name in event.namespace[:-1])]
    raise UnknownDirective(f"{subject!r} names no node or branch")


def _seen(values: Iterable[Any]) -> list[Any]:
    return sorted({value for value in values if value is not None}, key=_sort_key)


def _sort_key(value: Any) -> list[tuple[bool, Any]]:
    return [(part is not None, part) for part in (value if isinstance(value, tuple) else (value,))]


def _only(values: Iterable[Any]) -> object:
    found = list(dict.fromkeys(values))
    return found[0] if len(found) == 1 else found


def _innermost(chain: Sequence[int | None]) -> int | None:
    return next((index for index in reversed(chain) if index is not None), None)


def _identities(events: Events) -> list[object]:
    return [(e.namespace, e.fan_out_index, e.branch_name, e.attempt_index, e.phase) for e in events]


def _chain_identities(events: Events) -> list[object]:
    return [
        (e.namespace, e.fan_out_index_chain, e.branch_name_chain, e.attempt_index, e.phase) for e in events
    ]


def _index_recurs(events: Events) -> bool:
    chains = {event.fan_out_index_chain: event.fan_out_index for event in events}
    return every(count > 1 for count in Counter(chains.values()).values())


MEASURES: dict[str, Callable[[Events], object]] = {
    "events?_count": len,
    "pair_count_per_instance": lambda events: _only(Counter(e.fan_out_index for e in events).values()),
    "started_present": lambda events: any(e.phase == "started" for e in events),
    "completed_present": lambda events: any(e.phase == "completed" for e in events),
    "identities_unique": lambda events: distinct(_identities(events)),
    "identities_unique_by_chain": lambda events: distinct(_chain_identities(events)),
    "attempt_indices_seen": lambda events: _seen(e.attempt_index for e in events),
    "fan_out_indices_seen": lambda events: _seen(e.fan_out_index for e in events),
    "fan_out_index_chains_seen": lambda events: _seen(e.fan_out_index_chain for e in events),
    "branch_names_seen": lambda events: _seen(e.branch_name for e in events),
    "branch_name_seen": lambda events: _only(e.branch_name for e in events),
    "branch_name_chains_seen": lambda events: _seen(e.branch_name_chain for e in events),
    "have_fan_out_index": lambda events: every(e.fan_out_index is not None for e in events),
    "fan_out_index_absent": lambda events: every(e.fan_out_index is None for e in events),
    "fan_out_index_chain_empty": lambda events: every(not e.fan_out_index_chain for e in events),
    "scalar_branch_name_absent": lambda events: every(e.branch_name is None for e in events),
    "scalar_fan_out_index_not_unique_across_outer_instances": _index_recurs,
    "scalar_fan_out_index_equals_innermost_chain_element": lambda events: every(
        e.fan_out_index is not None and e.fan_out_index == _innermost(e.fan_out_index_chain) for e in events
    ),
    "carry_both_branch_name_and_fan_out_index": lambda events: every(
        e.branch_name is not None and e.fan_out_index is not None for e in events
    ),
    "carry_branch_name_but_no_fan_out_index": lambda events: every(
        e.branch_name is not None and e.fan_out_index is None for e in events
    ),
}


def _register(suffix: str, measure: Callable[[Events], object]) -> None:
    @invariant(rf"(?:(\w+)_)?{suffix}")
    def of_subject(evidence: Evidence, subject: str | None) -> object:
        return measure(select(evidence, subject))


for _suffix, _measure in MEASURES.items():
    _register(_suffix, _measure)


@invariant("no_events_for_node")
def silent_node(evidence: Evidence) -> Test:
    silent = [name for name, _ in nodes(evidence.case) if not select(evidence, f"{name}_node")]
    return Test(silent, lambda name: name in silent)


@invariant("edge_resolution_failure_in_completed_event")
def edge_failure_ends_the_nodes_own_pair(evidence: Evidence) -> bool:
    run = evidence.run
    phases = [event.phase for event in run.events]
    return (
        category(run.error) in ("routing_error", "edge_exception")
        and phases == ["started", "completed"] * len(run.calls)
        and category(run.events[-1].error) == category(run.error)
        and run.events[-1].post_state is None
    )


@invariant("outermost_events_have_no_branch_name")
def outside_any_branch(evidence: Evidence) -> View:
    def have_none(names: list[str]) -> bool:
        return every(every(e.branch_name is None for e in select(evidence, f"{name}_node")) for name in names)

    return View(nodes=Test({e.node_name: e.branch_name for e in evidence.run.events}, have_none))


@invariant("inner_events_carry_correct_branch_name")
def branch_of_each_node(evidence: Evidence) -> View:
    names = {event.node_name for event in select(evidence, "inner")}
    return View({name: _only(e.branch_name for e in select(evidence, f"{name}_node")) for name in names})
