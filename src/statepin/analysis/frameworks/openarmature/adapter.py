"""Finds OpenArmature's graphs, their stores and their invocations."""

from dataclasses import replace

from statepin.analysis.dataflow.provenance import names_in
from statepin.analysis.frameworks.adapter import Adapter
from statepin.analysis.frameworks.builders import Builder, Compiled
from statepin.analysis.frameworks.graphs import bare_graph, declare, declared_state, graph_call
from statepin.analysis.frameworks.openarmature import BUILDING, STARTING, WIRING
from statepin.analysis.frameworks.openarmature.checkpointers import CAPABILITY, read_checkpointers
from statepin.analysis.frameworks.openarmature.description import FRAMEWORK
from statepin.analysis.frameworks.openarmature.fields import StateRules
from statepin.analysis.frameworks.openarmature.inputs import (
    input_of,
    payload_of,
    read_invocation,
    read_payload,
)
from statepin.analysis.frameworks.openarmature.migrations import registered
from statepin.analysis.frameworks.openarmature.structure import GraphBuilderReader
from statepin.analysis.resolve.annotations import unquoted
from statepin.analysis.resolve.reasons import why_unknown
from statepin.analysis.resolve.resolver import Resolver
from statepin.analysis.resolve.values import (
    Attribute,
    Call,
    Class,
    Const,
    Instance,
    Located,
    Parameter,
    Value,
    either,
)
from statepin.analysis.schemas.fields import FieldRules
from statepin.model.graph import Graph
from statepin.model.unchecked import Gap
from statepin.model.uses import Checkpointer, Migration
from statepin.source.syntax.source_file import Span

_ATTACHING = ("with_checkpointer", "attach_checkpointer")
_MIGRATING = "with_state_migration"


class OpenArmatureAdapter(Adapter):
    """Reads `GraphBuilder` and the subclasses of `State`."""

    framework = FRAMEWORK
    building = BUILDING
    wiring = WIRING

    def field_rules(self) -> FieldRules:
        return StateRules(self.resolver, self.framework.chat)

    def call(self, name: str, call: Call) -> Value | None:
        if name.endswith(".GraphBuilder"):
            return either(declare(self, call, call.arguments.get(0, "state_cls")))
        return None

    def instance(self, name: str, argument: Value | None, site: Span) -> Value | None:
        if argument is None or not name.endswith(".CompiledGraph"):
            return None
        state = unquoted(self.resolver, argument)
        return (
            Compiled(Builder(self, site, Located(state, site), None), None)
            if isinstance(state, Class)
            else None
        )

    def examine(self, cls: Class) -> bool:
        schema = self.schemas.read(cls)
        if schema and schema.framework:
            self.discoveries.state_classes[cls] = schema
        return cls in self.discoveries.state_classes

    def missed(self, call: Call) -> None:
        given = call.arguments.value(0, "initial_state") if call.method in STARTING else None
        if isinstance(given, Instance) and isinstance(call.callee, Attribute):
            schema = self.schemas.read(given.of)
            if (
                schema
                and schema.framework == self.framework.name
                and not self.awaits_caller(call.callee.base)
            ):
                reason = why_unknown(self.resolver, call.callee.base)
                self.note(
                    Gap.GRAPH, call.site, f"the graph that is given this {schema.name} isn't known: {reason}"
                )

    def read_structure(self, builder: Builder, step_count: int) -> Graph | None:
        state = declared_state(self, builder)
        if state is None:
            return None
        steps = builder.steps[:step_count]
        graph = GraphBuilderReader(self, builder, bare_graph(self, builder, state)).read(steps)
        migrations = [each for method, call in steps for each in registered(self.resolver, method, call)]
        for method, call in steps:
            if method.startswith(_MIGRATING) and any(map(self.awaits_caller, _all_given(call))):
                self.provisional.add(builder)
        if builder.escaped or _may_come_sooner(builder, step_count):
            migrations.append(Migration(None, None, graph.location))
        return replace(graph, migrations=tuple(migrations), classes=self.schemas.nested(state.fields))

    def read_uses(self, graph: Graph, builder: Builder, compiled: Compiled | None) -> Graph:
        calls = [*builder.steps[: compiled.step_count], *compiled.uses] if compiled else builder.steps
        checkpointers: list[Checkpointer] = []
        used: list[Checkpointer] = []
        invocations, made = [], []
        for method, call in calls:
            if method in _ATTACHING and (given := call.arguments.get(0, "checkpointer")):
                checkpointers = [each for each in checkpointers if not call.context.when <= each.when]
                added = read_checkpointers(self, given, call)
                checkpointers += [each._replace(attached=method not in BUILDING) for each in added]
            elif given := payload_of(call):
                invocations.append(read_payload(self, graph, call, given))
            elif given := input_of(call):
                invocations.append(read_invocation(self, builder, call, given))
            if method in (*STARTING, "resume"):
                used += checkpointers
            if compiled and compiled.call and _resumes(self.resolver, call):
                made.append(graph_call(compiled, method, call, tuple(checkpointers))._replace(resumes=True))
        every = tuple(dict.fromkeys([*used, *checkpointers]))
        if any(_asks_the_store(call) for method, call in calls if method.startswith(_MIGRATING)):
            every = tuple(each._replace(migrates=each.migrates or None) for each in every)
        return replace(graph, checkpointers=every, invocations=tuple(invocations), calls=tuple(made))


def _may_come_sooner(builder: Builder, step_count: int) -> bool:
    """Whether a function registers a migration after the compilation. It may have been run out of turn."""
    return any(
        method.startswith(_MIGRATING) and call.context.callers for method, call in builder.steps[step_count:]
    )


def _resumes(resolver: Resolver, call: Call) -> bool:
    given = call.arguments.value(None, "resume_invocation") if call.method in STARTING else None
    options = resolver.options(given) if given else ()
    may_start_anew = any(
        isinstance(each, Parameter) or (isinstance(each, Const) and not each.value) for each in options
    )
    return call.method == "resume" or bool(options and not may_start_anew)


def _asks_the_store(call: Call) -> bool:
    """Whether a call depends on a test of what the checkpointer can do."""
    return any(CAPABILITY in names_in(test) for test in call.context.tests)


def _all_given(call: Call) -> list[Value]:
    """A migration's versions. Its function may stay unknown."""
    arguments = call.arguments
    given = arguments.positional[:2] if call.method == "with_state_migration" else arguments.positional
    return [each.value for each in given] + [each.value for each in arguments.unpacked]


ADAPTER = OpenArmatureAdapter
