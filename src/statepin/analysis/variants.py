"""Reads each builder that the analysis of one file has met, as a variant of a graph."""

from collections import defaultdict
from dataclasses import replace

from statepin.analysis.frameworks.builders import Builder, Compiled
from statepin.analysis.frameworks.graphs import bare_graph, declared_state
from statepin.analysis.frameworks.registry import Registry
from statepin.analysis.resolve.resolver import Resolver
from statepin.analysis.resolve.values import Call
from statepin.analysis.summary import GraphVariant
from statepin.model.unchecked import Gap

_MOST_GENERATIONS = 2


class VariantReader:
    """Turns the recorded builders into graphs. It may be asked again as more are found."""

    def __init__(self, resolver: Resolver, registry: Registry) -> None:
        self._resolver = resolver
        self._registry = registry
        self._generations: dict[Builder, int] = {}
        self._whole: dict[Builder, bool] = {}

    def read(self) -> tuple[GraphVariant, ...]:
        """Returns the distinct variants of every graph so far."""
        builders = self._registry.discoveries.builders
        # Reading a graph runs its nodes, which may build or invoke more graphs, and those more again.
        for builder in builders:
            generation = self._generations.setdefault(builder, 0)
            if generation <= _MOST_GENERATIONS and self._is_read_whole(builder):
                known = len(builders)
                builder.catch_up()
                for count in {each.step_count for each in builder.compiled} or {len(builder.steps)}:
                    self._resolver.begin_task()
                    builder.adapter.structure(builder, count)
                self._generations.update(dict.fromkeys(builders[known:], generation + 1))
        found: dict[str, list[GraphVariant]] = defaultdict(list)
        for builder in [each for each in builders if self._generations[each] <= _MOST_GENERATIONS]:
            for compiled in (*builder.compiled,) or (None,):
                variant = self._variant(builder, compiled)
                if variant and variant not in found[variant.graph.key]:
                    found[variant.graph.key].append(variant)
        for builder in [each for each in builders if self._generations.get(each, 0) > _MOST_GENERATIONS]:
            reason = "this graph wasn't read: it is built by the nodes of graphs that other nodes build"
            builder.adapter.note(Gap.BOUND, builder.site, reason)
        for call in list(self._registry.misses):
            for adapter in self._registry.adapters_in_use():
                adapter.missed(call)
        return tuple(variant for group in found.values() for variant in group)

    def _variant(self, builder: Builder, compiled: Compiled | None) -> GraphVariant | None:
        adapter, is_whole = builder.adapter, self._is_read_whole(builder)
        self._resolver.begin_task()
        if is_whole:
            graph = adapter.structure(builder, compiled.step_count if compiled else len(builder.steps))
        else:
            state = declared_state(adapter, builder)
            graph = bare_graph(adapter, builder, state) if state else None
        provisional = not is_whole or builder in adapter.provisional
        if graph is None:
            return None
        graph = replace(adapter.read_uses(graph, builder, compiled), compiled=compiled is not None)
        if not is_whole:
            # The schema would be cached, and loaded again, for every file that uses the graph.
            graph = replace(graph, state=graph.state._replace(fields=()), fields=(), schemas=())
        return GraphVariant(graph, provisional, is_whole)

    def _is_read_whole(self, builder: Builder) -> bool:
        """Not if the main file has no hand in it, since the file that builds it reads the same nodes."""
        if builder not in self._whole:
            calls = [call for _, call in builder.steps]
            if builder.declaration:
                calls.append(builder.declaration)
            self._whole[builder] = not calls or any(map(self._is_from_main_file, calls))
        return self._whole[builder]

    def _is_from_main_file(self, call: Call) -> bool:
        return call.context.specialised_at is not None or call.site.file.path == self._resolver.main
