"""The base class that each framework extends to read its graphs."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import ClassVar

from statepin.analysis.frameworks.builders import Builder, Compiled
from statepin.analysis.frameworks.node_cache import NodeCache, SharedResults
from statepin.analysis.resolve.parameters import parameters_behind
from statepin.analysis.resolve.reasons import package_of
from statepin.analysis.resolve.resolver import Resolver
from statepin.analysis.resolve.values import Arguments, Call, Class, Function, Parameter, Value
from statepin.analysis.schemas.classes import MOST_CLASSES, SchemaReader
from statepin.analysis.schemas.fields import FieldRules
from statepin.model.framework import Framework
from statepin.model.graph import Graph
from statepin.model.schema import Schema
from statepin.model.unchecked import Gap, Unresolved
from statepin.source.syntax.source_file import SourceFile, Span

_FARTHEST_CALLER = 2


@dataclass
class Discoveries:
    """What the adapters gather during the analysis of one file."""

    builders: list[Builder] = field(default_factory=list)
    state_classes: dict[Class, Schema] = field(default_factory=dict)
    unresolved: list[Unresolved] = field(default_factory=list)
    open_functions: list[Function] = field(default_factory=list)
    """Those whose callers must be seen, since a parameter is a graph's input."""
    shaping_functions: list[Function] = field(default_factory=list)
    """Those in which a parameter reaches a graph's schemas, nodes or migrations."""
    absorbed: set[Class] = field(default_factory=set)
    """The classes that stand for fragments, which a whole graph takes in."""
    changes: int = 0
    """Grows whenever code builds, changes or runs a graph."""


class Adapter(ABC):
    """Reads one framework's graphs for the analysis of one file."""

    framework: ClassVar[Framework]
    building: ClassVar[tuple[str, ...]]
    """The builder's methods that return the builder."""
    wiring: ClassVar[tuple[str, ...]]
    """Those of them that only add nodes and edges."""
    configuring: ClassVar[tuple[str, ...]] = ()
    """The compiled graph's methods that return the graph, or a copy."""
    manifest: ClassVar[str] = ""
    """The name of the file that lists graphs for a server to run."""

    def __init__(self, resolver: Resolver, discoveries: Discoveries, shared: SharedResults) -> None:
        self.resolver = resolver
        self.discoveries = discoveries
        self.schemas = SchemaReader(resolver, self.field_rules())
        self.nodes = NodeCache(self, shared)
        self._graphs: dict[tuple[Builder, int], Graph | None] = {}
        self._reading: list[Builder] = []
        self.provisional: set[Builder] = set()
        """Builders whose schema or nodes depend on a caller that wasn't seen."""

    @abstractmethod
    def field_rules(self) -> FieldRules:
        """Returns how the framework reads a state class."""

    @abstractmethod
    def call(self, name: str, call: Call) -> Value | None:
        """Returns the result of calling one of the framework's names, if it matters."""

    @abstractmethod
    def read_structure(self, builder: Builder, step_count: int) -> Graph | None:
        """Returns the graph after some steps, less stores and invocations. None if its state is unknown."""

    @abstractmethod
    def read_uses(self, graph: Graph, builder: Builder, compiled: Compiled | None) -> Graph:
        """Returns the graph with the stores and invocations of one compilation."""

    def instance(self, name: str, argument: Value | None, site: Span) -> Value | None:
        """Returns an object of the type that an annotation names, given its type argument."""
        return None

    def decorate(self, name: str, decorator: Call, arguments: Arguments) -> Value | None:
        """Returns the result of one of the framework's decorators that was first given options."""
        return None

    def result_of(self, method: str, call: Call) -> Value:
        """Returns what a method of a compiled graph gives."""
        return call

    def examine(self, cls: Class) -> bool:
        """Looks at a class that extends one of the framework's, and says whether its subclasses matter."""
        return False

    def read_manifest(self, file: SourceFile) -> None:
        """Marks the graphs that a manifest lists as served."""
        return

    def missed(self, call: Call) -> None:
        """Looks at a call of a graph's method on something that couldn't be followed."""
        return

    def structure(self, builder: Builder, step_count: int) -> Graph | None:
        """Like `read_structure`, but reads each graph only once."""
        key = (builder, step_count)
        if key not in self._graphs:
            self._graphs[key] = None
            self._reading.append(builder)
            self._graphs[key] = graph = self.read_structure(builder, step_count)
            if graph and builder.escaped:
                reason = "the builder is handed to code that can't be followed, which may add nodes"
                self.note(Gap.BUILDER, builder.escaped, reason)
            if graph and len(graph.classes) >= MOST_CLASSES:
                self.note(
                    Gap.BOUND, builder.site, f"only {MOST_CLASSES} of the classes in its state were read"
                )
            self._reading.pop()
        return self._graphs[key]

    def awaits_caller(self, value: Value | None) -> bool:
        """Whether a value comes from an unfilled parameter. If it shapes a graph, callers are looked for."""
        parameters = list(parameters_behind(self.resolver, value)) if value else []
        self.await_callers(parameters)
        return bool(parameters)

    def await_callers(self, parameters: Iterable[Parameter]) -> None:
        """Has the callers of some parameters' functions analysed, since they shape the graph being read."""
        declaration = self._reading[-1].declaration if self._reading else None
        if declaration and len(declaration.context.callers) <= _FARTHEST_CALLER:
            self.discoveries.shaping_functions += [each.function for each in parameters]

    def awaits_input(self, value: Value) -> None:
        """If an invocation's input is a parameter, the callers of its function are looked for."""
        options = self.resolver.options(value)
        self.discoveries.open_functions += [each.function for each in options if isinstance(each, Parameter)]

    def note(self, kind: Gap, site: Span, reason: str, value: Value | None = None) -> None:
        """Records a place that couldn't be followed, given any value that stands there."""
        builder = self._reading[-1] if self._reading else None
        unresolved = Unresolved(
            site.location,
            reason,
            kind,
            graph=builder.site.location if builder else None,
            awaits_caller=builder in self.provisional,
            package=package_of(self.resolver, value),
        )
        self.discoveries.unresolved.append(unresolved)
