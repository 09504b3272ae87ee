"""Finds fixed edges that fire as well as the router or the goto that was meant to choose."""

from collections.abc import Iterator

from statepin.model.decisions import Decision, Option, decisions
from statepin.model.finding import Cause, Edit, Finding, Fix, Related, Severity
from statepin.model.graph import END, Edge, EdgeKind, Graph, Router, Step
from statepin.model.location import exclusive, together
from statepin.model.project import Model
from statepin.model.routing import Via
from statepin.model.topology import onward
from statepin.rules.notes import first_few, is_within, named, note_at
from statepin.rules.rule import Rule
from statepin.wording import abridged

_MOST_NAMED = 3


def check(model: Model) -> Iterator[Finding]:
    """Reports each fixed edge that is taken even when a decision goes elsewhere."""
    for graph in model.graphs:
        for decision in decisions(graph):
            edges = [each for each in graph.edges_from(decision.source) if each.kind is EdgeKind.STATIC]
            fixed = {each.target for each in edges}
            for edge in (each for each in edges if each.target not in (None, END)):
                others = [
                    each for each in decision.options if _goes_elsewhere(graph, decision, each, edge, fixed)
                ]
                if others and _is_meant_to_choose(graph, decision, edge):
                    yield _finding(decision, edge, others)


def _goes_elsewhere(
    graph: Graph, decision: Decision, option: Option, edge: Edge, fixed: set[str | None]
) -> bool:
    if option.sends or edge.target in option.targets or (len(fixed) > 1 and option.targets <= fixed):
        return False
    if isinstance(decision.step, Router):
        return edge.when <= option.when
    gotos = [each for each in decision.step.behaviour.destinations if each.via is Via.GOTO and each.sure]
    taken = [each for each in gotos if not each.known or each.label in option.targets]
    exists = all(name == END or graph.nodes_named(name) for name in option.targets)
    is_beside = together(decision.step.when, edge.when)
    return exists and is_beside and any(not exclusive(each.when, edge.when) for each in taken)


def _is_meant_to_choose(graph: Graph, decision: Decision, edge: Edge) -> bool:
    """A router may also be there to start some extra work beside the fixed edge."""
    if not isinstance(decision.step, Router):
        return True
    chosen = [name for each in decision.options if not each.sends for name in each.targets]
    after_fixed = onward(graph, [edge.target or END], stop=decision.source)
    apart = onward(graph, [name for name in chosen if name not in after_fixed], stop=edge.target or END)
    leads_there = any(each.source in apart for each in graph.edges_into(edge.target) if each is not edge)
    return edge.target in chosen or decision.source in apart or leads_there


def _finding(decision: Decision, edge: Edge, others: list[Option]) -> Finding:
    step, target = decision.step, named(edge.target)
    picks = abridged(sorted({named(name) for each in others for name in each.targets}), _MOST_NAMED)
    who = step.name if isinstance(step, Router) else f"a goto in {step.name}"
    message = f"this edge always fires, so {target} will run even when {who} picks {picks}"
    if isinstance(step, Router):
        notes = note_at(step.call, f"{step.name} chooses what follows {named(edge.source)}")
    else:
        gotos = [
            each for each in step.behaviour.destinations if each.via is Via.GOTO and each.label != edge.target
        ]
        notes = first_few(Related(each.location, "this goto doesn't replace the edge") for each in gotos)
    is_an_option = edge.target in decision.targets
    advice = (
        "remove this edge" if is_an_option else f"remove this edge, and route to {target} where it should run"
    )
    fix = None
    if is_an_option and edge.statement and _always_routes(step):
        fix = Fix("Remove the edge", (Edit(edge.statement, ""),), safe=False)
    is_defeated = is_an_option or any(END in each.targets for each in others)
    severity = Severity.ERROR if is_defeated else Severity.WARNING
    return Finding(
        RULE.name, severity, edge.location, message, advice, tuple(notes), fix, Cause(edge.location)
    )


def _always_routes(step: Step) -> bool:
    """A node that sometimes returns a plain update would be left with nowhere to go."""
    gotos = [each.location for each in step.behaviour.destinations]
    exits = step.behaviour.exits
    return isinstance(step, Router) or (
        bool(exits) and all(any(is_within(goto, each) for goto in gotos) for each in exits)
    )


RULE = Rule("edge-beside-route", check)
