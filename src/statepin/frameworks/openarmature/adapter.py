"""Finds OpenArmature's graphs, their stores and their invocations."""

from collections.abc import Iterator
from dataclasses import replace

from statepin.frameworks.common.adapter import Adapter
from statepin.frameworks.common.fields import FieldRules
from statepin.frameworks.common.graphs import (
    bare_graph,
    brief,
    declare,
    declared_state,
    invocation,
    why_unknown,
)
from statepin.frameworks.common.recording import Builder, Compiled
from statepin.frameworks.openarmature import BUILDING
from statepin.frameworks.openarmature.description import FRAMEWORK
from statepin.frameworks.openarmature.fields import StateRules
from statepin.frameworks.openarmature.migrations import registered
from statepin.frameworks.openarmature.structure import StructureReader
from statepin.model.graph import Checkpointer, Graph, Migration
from statepin.model.saving import Serializer
from statepin.resolve import objects
from statepin.resolve.annotations import unquoted
from statepin.resolve.values import Attribute, Call, Class, Const, Instance, Parameter, Placed, Value, either
from statepin.source.files import Site

_ATTACHING = ("with_checkpointer", "attach_checkpointer")


class OpenArmatureAdapter(Adapter):
    framework = FRAMEWORK
    building = BUILDING
    memory_migrates = False

    def field_rules(self) -> FieldRules:
        return StateRules(self.resolver)

    def call(self, name: str, call: Call) -> Value | None:
        if name.endswith(".GraphBuilder"):
            return either(declare(self, call, call.arguments.get(0, "state_cls")))
        return None

    def instance(self, name: str, argument: Value | None, site: Site) -> Value | None:
        if argument is None or not name.endswith(".CompiledGraph"):
            return None
        state = unquoted(self.resolver, argument)
        return (
            Compiled(Builder(self, site, Placed(state, site), None), None)
            if isinstance(state, Class)
            else None
        )

    def examine(self, cls: Class) -> bool:
        schema = self.schemas.read(cls)
        if schema and schema.framework:
            self.findings.state_classes[cls] = schema
        return cls in self.findings.state_classes

    def missed(self, call: Call) -> None:
        given = call.arguments.value(0, "initial_state") if call.method == "invoke" else None
        if isinstance(given, Instance) and isinstance(call.callee, Attribute):
            schema = self.schemas.read(given.of)
            if (
                schema
                and schema.framework == self.framework.name
                and not self.awaits_caller(call.callee.base)
            ):
                reason = why_unknown(self.resolver, call.callee.base)
                self.note(call.site, f"the graph that is given this {schema.name} isn't known: {reason}")

    def read_structure(self, builder: Builder, step_count: int) -> Graph | None:
        state = declared_state(self, builder)
        if state is None:
            return None
        steps = builder.steps[:step_count]
        graph = StructureReader(self, builder, bare_graph(self, builder, state)).read(steps)
        migrations = [each for method, call in steps for each in registered(self.resolver, method, call)]
        for method, call in steps:
            if method.startswith("with_state_migration") and any(map(self.awaits_caller, _all_given(call))):
                self.provisional.add(builder)
        if builder.escaped:
            migrations.append(Migration(None, None, graph.location))
        return replace(graph, migrations=tuple(migrations), classes=self.schemas.nested(state.fields))

    def read_uses(self, graph: Graph, builder: Builder, compiled: Compiled | None) -> Graph:
        calls = [*builder.steps[: compiled.step_count], *compiled.uses] if compiled else builder.steps
        checkpointers: list[Checkpointer] = []
        used: list[Checkpointer] = []
        invocations = []
        for method, call in calls:
            if method in _ATTACHING and (given := call.arguments.get(0, "checkpointer")):
                checkpointers = [each for each in checkpointers if not call.context.when <= each.when]
                checkpointers += self._checkpointers(given, call)
            elif method == "invoke" and (given := call.arguments.get(0, "initial_state")):
                invocations.append(invocation(self, given))
                used += checkpointers
        every = tuple(dict.fromkeys([*used, *checkpointers]))
        return replace(graph, checkpointers=every, invocations=tuple(invocations))

    def _checkpointers(self, given: Placed, call: Call) -> Iterator[Checkpointer]:
        self.awaits_caller(given.value)
        options = self.resolver.options(given.value)
        for arm, option in enumerate(options):
            when = call.context.when | {(given.site.key, arm)} if len(options) > 1 else call.context.when
            unknown = Checkpointer(
                brief(given.site.text), given.site.location, self.framework.default_serializer, when=when
            )
            name = self.resolver.called_name(option)
            if isinstance(option, Call) and name.startswith(f"{self.framework.name}."):
                yield self._built_in(replace(unknown, name=name.rpartition(".")[2]), option)
            elif isinstance(option, Instance) and not any(isinstance(each, Parameter) for each in options):
                custom = replace(unknown, name=option.of.name, serializer=Serializer.CUSTOM, resolved=True)
                yield replace(custom, migrates=self._migrates(option, given.site))
            elif not isinstance(option, Const | Instance):
                yield unknown

    def _built_in(self, checkpointer: Checkpointer, made: Call) -> Checkpointer:
        if checkpointer.name == "InMemoryCheckpointer":
            return replace(
                checkpointer, serializer=Serializer.MEMORY, resolved=True, migrates=self.memory_migrates
            )
        given = made.arguments.value(None, "serialization")
        self.awaits_caller(given)
        mode = (
            self.resolver.string(given)
            if given or made.arguments.unpacked
            else self.framework.default_serializer
        )
        if mode not in (Serializer.JSON, Serializer.PICKLE):
            return checkpointer
        return replace(
            checkpointer, serializer=Serializer(mode), resolved=True, migrates=mode == Serializer.JSON
        )

    def _migrates(self, store: Instance, site: Site) -> bool | None:
        access = self.resolver.attribute(store, "supports_state_migration", site)
        known = self.resolver.constants(access)
        if known and len(known) == 1:
            return bool(known[0])
        order = objects.resolution_order(self.resolver, store.of)
        all_seen = all(isinstance(each, Class) for each in order) and "__getattr__" not in objects.methods_of(
            self.resolver, store.of
        )
        return False if all_seen and self.resolver.only(access) is access else None


def _all_given(call: Call) -> list[Value]:
    """A migration's versions. Its function may stay unknown."""
    arguments = call.arguments
    given = arguments.positional[:2] if call.method == "with_state_migration" else arguments.positional
    return [each.value for each in given] + [each.value for each in arguments.unpacked]


ADAPTER = OpenArmatureAdapter
