"""Routes the resolver's questions to the adapter of the framework that a name belongs to."""

from collections.abc import Iterator
from importlib import import_module

from statepin.analysis.frameworks import FRAMEWORK_PACKAGES, GRAPH_METHODS
from statepin.analysis.frameworks.adapter import Adapter, Discoveries
from statepin.analysis.frameworks.node_cache import SharedResults
from statepin.analysis.resolve import objects
from statepin.analysis.resolve.resolver import Resolver
from statepin.analysis.resolve.values import Arguments, Call, Class, External, Instance, Value
from statepin.source.syntax.source_file import Span

_ADAPTERS = {
    name: f"{package.__name__}.adapter" for package in FRAMEWORK_PACKAGES for name in package.PACKAGES
}


class Registry:
    """The resolver's `Frameworks`. It makes each adapter when one of its names is first met."""

    graph_methods = GRAPH_METHODS

    def __init__(self, resolver: Resolver, shared: SharedResults) -> None:
        self.discoveries = Discoveries()
        self.misses: list[Call] = []
        self._resolver = resolver
        self._shared = shared
        self._adapters: dict[str, Adapter] = {}

    def adapter(self, name: str) -> Adapter | None:
        """Returns the adapter of the framework that a dotted name belongs to."""
        module = _ADAPTERS.get(name.partition(".")[0])
        if module and module not in self._adapters:
            self._adapters[module] = import_module(module).ADAPTER(
                self._resolver, self.discoveries, self._shared
            )
        return self._adapters[module] if module else None

    def all_adapters(self) -> list[Adapter]:
        """Returns every framework's adapter."""
        return list(dict.fromkeys(filter(None, map(self.adapter, _ADAPTERS))))

    def adapters_in_use(self) -> list[Adapter]:
        """Returns the adapters of the frameworks that have been met."""
        return list(self._adapters.values())

    def adapters_of(self, cls: Class) -> Iterator[Adapter]:
        """Yields the adapters of the frameworks that a class inherits from."""
        order = objects.resolution_order(self._resolver, cls)
        names = [each.name for each in order if isinstance(each, External)]
        yield from dict.fromkeys(filter(None, map(self.adapter, names)))

    def is_typed_dict(self, name: str) -> bool:
        adapter = self.adapter(name)
        return bool(adapter and adapter.schemas.is_foreign_typed_dict(name))

    def is_state_base(self, name: str) -> bool:
        adapter = self.adapter(name)
        return bool(adapter and (schema := adapter.schemas.read(External(name))) and schema.framework)

    def call(self, name: str, call: Call) -> Value | None:
        adapter = self.adapter(name)
        return adapter.call(name, call) if adapter else None

    def decorate(self, decorator: Call, arguments: Arguments) -> Value | None:
        name = self._resolver.called_name(decorator)
        adapter = self.adapter(name)
        return adapter.decorate(name, decorator, arguments) if adapter else None

    def instance(self, name: str, argument: Value | None, site: Span) -> Value | None:
        adapter = self.adapter(name)
        return adapter.instance(name, argument, site) if adapter else None

    def missed(self, call: Call) -> None:
        self.misses.append(call)
        if any(isinstance(each, Instance) for each in call.arguments.values()):
            self.discoveries.changes += 1
