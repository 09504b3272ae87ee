"""Turns a router's result, or a command's `goto`, into edges."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from statepin.analysis.dataflow.echoes import echoes
from statepin.analysis.frameworks.graphs import node_names
from statepin.analysis.frameworks.langgraph.steps import is_call_of
from statepin.analysis.nodes.destinations import as_label
from statepin.analysis.nodes.records import is_steady
from statepin.analysis.nodes.updates import read_update
from statepin.analysis.resolve import containers, mappings
from statepin.analysis.resolve.resolver import Resolver
from statepin.analysis.resolve.values import Call, Collection, Const, Instance, Mapping, Value
from statepin.model.graph import Edge, EdgeKind
from statepin.model.location import Branches
from statepin.model.routing import Label
from statepin.model.schema import Schema


class PathMap(NamedTuple):
    """The node for each result of a router."""

    paths: dict[Label, str]
    """Empty if there is no map, or none of it can be followed."""
    complete: bool = True


def path_map(resolver: Resolver, value: Value | None) -> PathMap:
    """Reads a path map, or a list of nodes that each stand for themselves."""
    found = resolver.only(value)
    if isinstance(found, Collection):
        pairs = [(item.value, item.value) for item in containers.flattened(resolver, found)]
    elif isinstance(found, Mapping):
        pairs = [(entry.key or found, entry.value or found) for entry in mappings.in_force(resolver, found)]
    else:
        return PathMap({}, value is None or isinstance(found, Const))
    paths: dict[Label, str] = {}
    complete = True
    for key, target in pairs:
        labels, names = [*map(as_label, resolver.options(key))], node_names(resolver, target)
        complete &= all(labels) and None not in names and (key is target or len(labels) == len(names) == 1)
        for name in filter(None, names):
            paths[labels[0].value if labels[0] and key is not target else name] = name
    return PathMap(paths, complete)


def forwarded(resolver: Resolver, payload: Value | None, view: Schema) -> frozenset[str]:
    """Returns the keys of the state whose contents an input for a task or a subgraph hands on."""
    if payload is None:
        return frozenset()
    given = read_update(resolver, payload)
    keys = {key for key, value, _ in given.entries if echoes(resolver, value, key)}
    keys.update(
        field.name for state in given.states for field in view.fields if field.name not in state.replaced
    )
    return frozenset(keys)


def _keys_of(resolver: Resolver, payload: Value | None, view: Schema) -> frozenset[str] | None:
    given = read_update(resolver, payload) if payload else None
    if given is None or given.unknown or (given.states and not view.complete):
        return None
    if any(isinstance(each, Instance) for each in resolver.options(payload or Const(None))):
        return None
    return frozenset(
        [*(key for key, _, _ in given.entries), *(each.name for each in view.fields if given.states)]
    )


@dataclass(frozen=True)
class ChoiceReader:
    """Reads the targets that one function picks."""

    resolver: Resolver
    view: Schema
    """The schema that the deciding function gets the state as."""
    paths: dict[Label, str]

    def edges(self, choice: Value, template: Edge) -> Iterator[Edge]:
        """Yields an edge, made from the template, for each target that a value may name."""
        for option in self.resolver.options(choice):
            if isinstance(option, Collection):
                yield from self._batch(option, template._replace(batch=option.site.key))
            else:
                yield from self._edges_to(option, template)

    def _batch(self, targets: Collection, template: Edge) -> Iterator[Edge]:
        made: list[tuple[Edge, bool]] = []
        for item in containers.flattened(self.resolver, targets):
            options = self.resolver.options(item.value)
            for arm, option in enumerate(options):
                context = item.context.taking(item.site.key, arm) if len(options) > 1 else item.context
                edges = self._edges_to(option, template._replace(when=template.when | context.when))
                made += [(edge, context.looping) for edge in edges]
        sends = [(edge, looping) for edge, looping in made if edge.kind is EdgeKind.SEND]
        counts = Counter((edge.target, edge.when) for edge, _ in sends)
        # A loop that picks among several targets most often picks each of them once.
        looped = {edge.target for edge, looping in sends if looping}
        for edge, looping in made:
            again = counts[edge.target, edge.when] > 1 or (looping and len(looped) == 1)
            yield edge._replace(repeated=again and edge.kind is EdgeKind.SEND)

    def _edges_to(self, value: Value, template: Edge) -> Iterator[Edge]:
        resolver = self.resolver
        if isinstance(value, Call) and is_call_of(resolver, value, "Send"):
            payload = value.arguments.value(1, "arg")
            send = template._replace(
                kind=EdgeKind.SEND,
                location=value.site.location,
                forwards=forwarded(resolver, payload, self.view),
                keys=_keys_of(resolver, payload, self.view),
                steady=payload is not None and is_steady(resolver, payload),
            )
            names = node_names(resolver, value.arguments.value(0, "node"))
            for arm, name in enumerate(names):
                picked: Branches = frozenset({(value.site.key, arm)} if len(names) > 1 else ())
                yield send._replace(target=name, when=send.when | picked)
            return
        result = value.value if isinstance(value, Const) else node_names(resolver, value)[0]
        if self.paths:
            yield template._replace(target=self.paths.get(result))
        elif result is not None or not isinstance(value, Const):
            yield template._replace(target=result if isinstance(result, str) else None)
