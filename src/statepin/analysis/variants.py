"""Reads the builders that one survey has met."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import replace

from statepin.analysis.frameworks.builders import Builder, Compiled
from statepin.analysis.frameworks.graphs import bare_graph, declared_state
from statepin.analysis.frameworks.registry import Registry
from statepin.analysis.resolve.resolver import Resolver
from statepin.analysis.resolve.values import Call, Class, Const, Definition, Function, Value, alternatives
from statepin.analysis.summary import GraphVariant

_MOST_GENERATIONS = 2
_MOST_LOOKALIKES = 3


class VariantReader:
    def __init__(self, resolver: Resolver, registry: Registry) -> None:
        self._resolver = resolver
        self._registry = registry
        self._generations: dict[Builder, int] = {}
        self._whole: dict[Builder, bool] = {}
        self._lookalikes: Counter[Hashable] = Counter()

    def read(self) -> tuple[GraphVariant, ...]:
        builders = self._registry.discoveries.builders
        # Reading a graph runs its nodes, which may build or invoke more graphs, and those more again.
        for builder in builders:
            generation = self._generations.setdefault(builder, 0)
            if generation <= _MOST_GENERATIONS and self._is_read_whole(builder):
                known = len(builders)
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
        graph = adapter.read_uses(graph, builder, compiled)
        if not is_whole:
            # The schema would be cached, and loaded again, for every file that uses the graph.
            graph = replace(graph, state=graph.state._replace(fields=()), fields=(), schemas=())
        return GraphVariant(graph, provisional, is_whole)

    def _is_read_whole(self, builder: Builder) -> bool:
        """Not if its own file's survey reads the same nodes, or this one has read them several times."""
        if builder not in self._whole:
            made = [
                *([builder.declaration] if builder.declaration else []),
                *(call for _, call in builder.steps),
            ]
            main = self._resolver.main
            if made and not any(call.context.specialised_at or call.site.file.path == main for call in made):
                return False
            state = self._resolver.options(builder.state.value) if builder.state else ()
            look = (builder.site, *map(_look_of, state), *(each for call in made for each in _looks(call)))
            self._lookalikes[look] += 1
            self._whole[builder] = self._lookalikes[look] <= _MOST_LOOKALIKES
        return self._whole[builder]


def _looks(call: Call) -> Iterator[Hashable]:
    """Where a call is, what steered it, and what it was given, at a glance."""
    yield call.site, call.context.specialised_at
    yield from (_look_of(each) for value in call.arguments.values() for each in alternatives(value))


def _look_of(value: Value) -> Hashable:
    if isinstance(value, Const):
        return value.value
    return value.site if isinstance(value, Class | Function | Definition) else None
