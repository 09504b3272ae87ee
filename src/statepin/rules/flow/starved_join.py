"""Finds joins that wait for branches which never all run."""

import json
from collections.abc import Iterator, Set

from statepin.model.decisions import Decision, decisions
from statepin.model.finding import Cause, Edit, Finding, Fix, Severity
from statepin.model.graph import END, START, Edge, EdgeKind, Graph, Router
from statepin.model.project import Model
from statepin.model.topology import before, sends_into
from statepin.model.traversal import grouped, reach
from statepin.rules.notes import named, note_at
from statepin.rules.rule import Rule
from statepin.wording import listed


def check(model: Model) -> Iterator[Finding]:
    """Reports each list of sources of which some decision always leaves one out."""
    for graph in model.graphs:
        joins = grouped(((e.location, e.target, e.batch), e) for e in graph.edges if e.kind is EdgeKind.JOIN)
        decided = list(decisions(graph)) if joins and graph.all_nodes_known else []
        # A decision that wasn't followed to its end may lead anywhere. An unknown update seldom is one.
        decided = [
            each
            for each in decided
            if isinstance(each.step, Router) or each.step.behaviour.destinations or each.options
        ]
        by_source = grouped((each.source, each) for each in decided)
        for only, *others in by_source.values() if all(each.complete for each in decided) else ():
            if len(only.options) > 1 and only.exclusive and not others and _runs_once(graph, only.source):
                runs = [_reached(graph, by_source, only, each.targets) for each in only.options]
                yield from _starved(only, runs, list(joins.values()))


def _runs_once(graph: Graph, name: str) -> bool:
    earlier = before(graph, name)
    return name not in earlier and not any(sends_into(graph, each) for each in (name, *earlier))


def _reached(
    graph: Graph, by_source: dict[str, list[Decision]], decision: Decision, picked: Set[str]
) -> Set[str]:
    def targets(name: str) -> list[str]:
        edges = graph.edges_from(name)
        fixed = [edge.target or END for edge in edges if edge.kind in (EdgeKind.STATIC, EdgeKind.JOIN)]
        chosen = [picked if each is decision else each.targets for each in by_source.get(name, ())]
        return [*fixed, *(target for each in chosen for target in each)]

    return reach([START], targets).keys()


def _starved(decision: Decision, runs: list[Set[str]], joins: list[list[Edge]]) -> Iterator[Finding]:
    for edges in joins:
        sources = list(dict.fromkeys(edge.source for edge in edges))
        arriving = [[name for name in sources if name in run] for run in runs]
        is_one_list = len({edge.when for edge in edges}) == 1
        if (
            is_one_list
            and all(any(name in run for run in runs) for name in sources)
            and sources not in arriving
        ):
            yield _finding(decision, edges[0], sources, max(map(len, arriving)) == 1)


def _finding(decision: Decision, edge: Edge, sources: list[str], one_at_a_time: bool) -> Finding:
    step, target = decision.step, named(edge.target)
    message = (
        f"{target} waits for {listed([*map(named, sources)])} together, "
        f"but {step.name} never starts them all, so it will never run"
    )
    advice = f"give each of them its own edge to {target}"
    fix = None
    if not one_at_a_time:
        advice += f", and add {target} with `defer=True`"
    elif not edge.when:
        to = json.dumps(edge.target, ensure_ascii=False)
        calls = ".".join(f"add_edge({json.dumps(name, ensure_ascii=False)}, {to})" for name in sources)
        fix = Fix("Give each source its own edge", (Edit(edge.location, calls),), safe=False)
    notes = note_at(step.call if isinstance(step, Router) else step.location, f"{step.name} chooses here")
    return Finding(
        RULE.name, Severity.ERROR, edge.location, message, advice, tuple(notes), fix, Cause(edge.location)
    )


RULE = Rule("starved-join", check)
