"""Finds routes to a place that the path map, the graph or the hook doesn't have."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from difflib import get_close_matches

from statepin.model.finding import Cause, Edit, Finding, Fix, Related, Severity
from statepin.model.graph import END, Graph, Node, Router, Step
from statepin.model.project import Model
from statepin.model.route import writes
from statepin.model.routing import Destination, Label, Via
from statepin.model.traversal import grouped
from statepin.rules.notes import named, note_at
from statepin.rules.rule import Rule

_MEANING_THE_END = ("end", "finish", "finished", "done", "stop", "exit", "complete")


def check(model: Model) -> Iterator[Finding]:
    """Reports each label that leads nowhere."""
    parents = model.parents()
    routers = [router for graph in model.graphs for router in graph.routers]
    twins = grouped((each.location, router) for router in routers for each in router.behaviour.destinations)
    for graph in model.graphs:
        around = [parent for parent, _, _ in parents.get(graph.key, ())]
        for step in graph.steps:
            for asked in (each for each in step.behaviour.destinations if each.known and each.sure):
                if asked.via is Via.COMMAND:
                    yield _command(step, asked)
                elif asked.via is Via.JUMP and isinstance(step, Node):
                    yield from _jump(step, asked)
                elif asked.via is Via.PARENT:
                    yield from _in_parents(around, step, asked)
                elif asked.via is Via.RESULT and isinstance(step, Router) and step.paths != ():
                    yield from _unmapped(graph, step, asked, twins[asked.location])
                elif _lacks(graph, asked.label):
                    yield _no_node(graph, step, asked, around)


def _lacks(graph: Graph, label: Label) -> bool:
    if label == END or not graph.all_nodes_known or graph.fragment or graph.nodes_named(str(label)):
        return False
    # Where an unknown name ends the run, one that asks for the end gets its way.
    is_ending = isinstance(label, str) and label.strip("_").lower() in _MEANING_THE_END
    return not (is_ending and graph.framework.routing.ignores_unknown_nodes)


def _unmapped(graph: Graph, router: Router, asked: Destination, twins: list[Router]) -> Iterator[Finding]:
    labels = dict(router.paths or ())
    if not labels or asked.label in labels:
        return
    label, source = _spelled(asked.label), named(router.source)
    notes = note_at(router.call, f"its paths from {source} are {', '.join(map(_spelled, labels))}")
    advice = f"add {label} to the path map, or to the router's `Literal` if there is no map"
    maps = {each.paths and frozenset(dict(each.paths)) for each in twins}
    if len(maps) == 1:
        message = f"{router.name} returns {label}, which is not among its paths from {source}"
        yield _finding(asked, f"{message}, so the run will raise KeyError", advice, notes, labels)
    elif not _was_ruled_out(graph, router, asked, twins):
        # A router that serves several nodes may be written never to give this label after this one.
        message = (
            f"{router.name} serves several nodes, and its paths from {source} lack {label}, "
            "so the run will raise KeyError if it returns that there"
        )
        found = _finding(asked, message, "give each of those nodes all of the router's labels", notes, ())
        cause = Cause((graph.location, router.name))
        yield replace(found, severity=Severity.WARNING, cause=cause)


def _was_ruled_out(graph: Graph, router: Router, asked: Destination, twins: list[Router]) -> bool:
    """Whether only this router leads to its node, and that changes nothing that the label depends on."""
    nodes, calls = graph.nodes_named(router.source), {each.call for each in twins}
    is_unchanged = not any(
        node.behaviour.writes_unknown or key == "*" or writes(node, key)
        for node in nodes
        for key in asked.behind
    )
    is_only_way = all(edge.location in calls for edge in graph.edges_into(router.source))
    return bool(asked.behind and nodes) and is_unchanged and is_only_way


def _no_node(graph: Graph, step: Step, asked: Destination, around: list[Graph]) -> Finding:
    routing, label = graph.framework.routing, _spelled(asked.label)
    is_quiet = routing.ignores_unknown_nodes and asked.label is not None
    fate = "nothing will run in its place" if is_quiet else "the run will raise"
    notes = note_at(graph.location, "the graph is declared here")
    owners = [each for each in around if each.nodes_named(str(asked.label))]
    if owners and asked.via is Via.GOTO:
        message = f"{label} is a node of the parent graph, not of this one, so {fate}"
        notes = [
            Related(node.location, f"the parent has {label}")
            for node in owners[0].nodes_named(str(asked.label))
        ]
        edit = Edit(asked.location.end, f", {routing.parent_argument}")
        fix = Fix("Address the parent graph", (edit,), False, (routing.command_class,))
        advice = f"give the command `{routing.parent_argument}`"
        is_whole = asked.literal == asked.location
        return Finding(
            RULE.name,
            Severity.ERROR,
            asked.location,
            message,
            advice,
            tuple(notes),
            fix if is_whole else None,
        )
    message = f"{step.name} routes to {label}, but the graph has no such node, so {fate}"
    advice = "add the node, or route to one that exists"
    return _finding(asked, message, advice, notes, [node.name for node in graph.nodes])


def _in_parents(around: list[Graph], step: Step, asked: Destination) -> Iterator[Finding]:
    """A subgraph may be written for several parents, so the node must be missing from them all."""
    if around and all(_lacks(parent, asked.label) and not parent.prebuilt for parent in around):
        label = _spelled(asked.label)
        message = (
            f"{step.name} hands over to {label}, but the parent graph has no such node, so nothing will run"
        )
        notes = note_at(around[0].location, "the parent graph is declared here")
        names = [node.name for node in around[0].nodes]
        yield _finding(asked, message, "add the node to the parent, or name one that it has", notes, names)


def _command(router: Step, asked: Destination) -> Finding:
    message = (
        f"the router {router.name} returns a command, which only a node may do, so it will not be obeyed"
    )
    advice = "return the node's name, or add the function as a node, with no conditional edge"
    notes = tuple(note_at(router.location, f"{router.name} is added as a router here"))
    return Finding(
        RULE.name, Severity.ERROR, asked.location, message, advice, notes, cause=Cause(router.location)
    )


def _jump(hook: Node, asked: Destination) -> Iterator[Finding]:
    if hook.jumps is not None and asked.label not in hook.jumps:
        label = _spelled(asked.label)
        message = f"{hook.name} jumps to {label} without declaring it, so the jump will not be made"
        advice = f"declare it with `can_jump_to=[{label}]`, in `@hook_config` or in the hook's own decorator"
        yield _finding(asked, message, advice, note_at(hook.location, "the hook is defined here"), ())


def _spelled(label: Label) -> str:
    return named(label) if isinstance(label, str) else repr(label)


def _finding(
    asked: Destination,
    message: str,
    advice: str,
    notes: list[Related],
    known: Iterable[Label],
) -> Finding:
    names = [each for each in known if isinstance(each, str) and each != END]
    fix = None
    if isinstance(asked.label, str) and (meant := get_close_matches(asked.label, names, 1, 0.8)):
        advice = f'did you mean "{meant[0]}"? If not, {advice}'
        if asked.literal:
            fix = Fix(f"Change it to {meant[0]}", (Edit(asked.literal, meant[0], asked.label),), safe=False)
    cause = Cause((asked.location.path, asked.location.cell, asked.label))
    return Finding(RULE.name, Severity.ERROR, asked.location, message, advice, tuple(notes), fix, cause)


RULE = Rule("unknown-route", check)
