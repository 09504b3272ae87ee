"""Finds LangGraph's graphs and agents, their checkpointers and their invocations."""

from collections.abc import Iterator
from dataclasses import replace

from statepin.analysis.frameworks.adapter import Adapter, Discoveries
from statepin.analysis.frameworks.builders import Builder, Compiled
from statepin.analysis.frameworks.graphs import bare_graph, declare, declared_state, invocation, node_names
from statepin.analysis.frameworks.langgraph import BUILDING, EDITING, MANIFESTS, RUNNING, agents, server
from statepin.analysis.frameworks.langgraph.annotated_graph import AnnotatedGraph
from statepin.analysis.frameworks.langgraph.checkpointers import checkpointers_of
from statepin.analysis.frameworks.langgraph.description import FRAMEWORK
from statepin.analysis.frameworks.langgraph.fields import (
    AGENT_STATE,
    REACT_RESPONSE_STATE,
    REACT_STATE,
    ChannelRules,
)
from statepin.analysis.frameworks.langgraph.steps import is_call_of
from statepin.analysis.frameworks.langgraph.structure import StateGraphReader
from statepin.analysis.frameworks.node_cache import SharedResults
from statepin.analysis.resolve import containers, objects
from statepin.analysis.resolve.resolver import Resolver
from statepin.analysis.resolve.values import (
    Arguments,
    Call,
    Class,
    Collection,
    Const,
    Element,
    External,
    Item,
    Located,
    Partial,
    Value,
    either,
)
from statepin.analysis.schemas.fields import FieldRules
from statepin.model.graph import Checkpointer, Graph, Invocation
from statepin.model.location import Location
from statepin.model.saving import Serializer
from statepin.source.syntax.source_file import SourceFile, Span


class LangGraphAdapter(Adapter):
    """Reads `StateGraph`, `create_agent` and `create_react_agent`."""

    framework = FRAMEWORK
    building = wiring = BUILDING
    configuring = ("with_config", "with_retry", "with_types", "copy")
    manifest = MANIFESTS[0]

    def __init__(self, resolver: Resolver, discoveries: Discoveries, shared: SharedResults) -> None:
        super().__init__(resolver, discoveries, shared)
        self._middleware: agents.KnownClasses = {}

    def field_rules(self) -> FieldRules:
        return ChannelRules(self.resolver, self.framework.chat)

    def call(self, name: str, call: Call) -> Value | None:
        package, short = name.partition(".")[0], name.rpartition(".")[2]
        if (package, short) == ("langgraph", "StateGraph"):
            return either(declare(self, call, call.arguments.get(0, "state_schema")))
        if (package, short) in (("langchain", "create_agent"), ("langgraph", "create_react_agent")):
            return either(
                Compiled(each, call) for each in declare(self, call, self._agent_state(short, call))
            )
        if name.startswith("langchain.agents.middleware") and short in agents.DECORATORS:
            return agents.HookFunction(short, call)
        if short in ("RunnableLambda", "RunnableCallable") and (function := call.arguments.value(0, "func")):
            return Partial(function, Arguments())
        return None

    def instance(self, name: str, argument: Value | None, site: Span) -> Value | None:
        return AnnotatedGraph(self, argument, site) if name.endswith(".CompiledStateGraph") else None

    def examine(self, cls: Class) -> bool:
        if agents.is_middleware(self, cls) and (
            declared := objects.body_of(self.resolver, cls).names.get("state_schema")
        ):
            Builder(self, cls.site, Located(declared, cls.site), None).owner = cls
        return any(
            self.resolver.external_name(base).endswith(".StateGraph")
            for base in objects.bases_of(self.resolver, cls)
        )

    def read_manifest(self, file: SourceFile) -> None:
        server.mark_served(self.resolver, file)

    def read_structure(self, builder: Builder, step_count: int) -> Graph | None:
        state = declared_state(self, builder)
        if state is None:
            return None
        graph, declaration = bare_graph(self, builder, state), builder.declaration
        if builder.owner:
            graph = self._lone_middleware(graph, builder.owner)
        elif declaration and self.resolver.called_name(declaration).endswith("_agent"):
            graph = self._agent(graph, builder, declaration)
        else:
            return StateGraphReader(self, builder, graph).read(builder.steps[:step_count])
        return replace(
            graph, classes=self.schemas.nested(field for each in graph.schemas for field in each.fields)
        )

    def read_uses(self, graph: Graph, builder: Builder, compiled: Compiled | None) -> Graph:
        if compiled is None:
            return graph
        call = compiled.call
        checkpointers: list[Checkpointer] = []
        if call:
            given = _checkpointer_argument(compiled)
            checkpointers += checkpointers_of(self, given, call.context.when) if given else []
            before, after = (
                self._paused(call.arguments.value(None, f"interrupt_{each}")) for each in ("before", "after")
            )
            graph = replace(graph, pauses_before=before, pauses_after=after)
        for entry in compiled.assignments:
            if entry.value and self.resolver.string(entry.key) == "checkpointer":
                checkpointers += checkpointers_of(self, Located(entry.value, entry.site), entry.when)
        if compiled.served_by:
            manifest = Location(compiled.served_by, 0, 1, 1, 1, 1)
            checkpointers.append(Checkpointer(self.manifest, manifest, Serializer.MSGPACK, resolved=True))
        given_to_each = [_checkpointer_argument(each) for each in builder.compiled]
        refuses = all(each and self.resolver.constants(each.value) == [False] for each in given_to_each)
        return replace(
            graph,
            checkpointers=tuple(checkpointers),
            refuses_saving=refuses and not checkpointers,
            invocations=tuple(self._invocations(compiled)),
        )

    def _agent_state(self, maker: str, call: Call) -> Located:
        default = AGENT_STATE
        if maker == "create_react_agent":
            default = REACT_RESPONSE_STATE if "response_format" in call.arguments.keywords else REACT_STATE
        given = call.arguments.get(None, "state_schema")
        options = self.resolver.options(given.value) if given else (Const(None),)
        if given is None and call.arguments.unpacked:
            options = (call.arguments.unpacked[0].value,)
        states = [External(default.key) if isinstance(each, Const) else each for each in options]
        return Located(either(states), given.site if given else call.own_site)

    def _agent(self, graph: Graph, builder: Builder, call: Call) -> Graph:
        if self.resolver.called_name(call).endswith(".create_react_agent"):
            graph = agents.with_own_nodes(self, graph, "agent", call)
            hooks = [
                agents.hook_node(self, graph, name, action, call.scope)
                for name, action in call.arguments.keywords.items()
                if name in ("pre_model_hook", "post_model_hook")
            ]
            # A hook's annotation adds keys, and so does the framework when there is one.
            return replace(
                graph, nodes=(*graph.nodes, *hooks), all_keys_known=graph.all_keys_known and not hooks
            )
        given = call.arguments.get(None, "middleware")
        if given and self.awaits_caller(given.value):
            self.provisional.add(builder)
        middleware = list(agents.listed_middleware(self, given, self._middleware))
        if call.arguments.unpacked:
            middleware.append(agents.Middleware(None))
        return agents.with_own_nodes(
            self, agents.with_middleware(self, graph, middleware, call.scope), "model", call
        )

    def _lone_middleware(self, graph: Graph, cls: Class) -> Graph:
        middleware = agents.middleware_of(
            self, objects.abstract_instance(cls), Item(cls, cls.site), self._middleware
        )
        graph = replace(graph, key=cls.site.key, prebuilt=True, all_keys_known=False)
        return agents.with_middleware(self, graph, [middleware], cls.scope)

    def _paused(self, value: Value | None) -> frozenset[str]:
        names: list[str | None] = []
        for option in self.resolver.options(value) if value else ():
            if isinstance(option, Collection):
                items = containers.flattened(self.resolver, option)
                names += [name for item in items for name in node_names(self.resolver, item.value)]
            elif not (isinstance(option, Const) and option.value is None):
                names += node_names(self.resolver, option)
        return frozenset(name or "?" for name in names)

    def _invocations(self, compiled: Compiled) -> Iterator[Invocation]:
        for method, call in compiled.uses:
            if method in EDITING and (given := call.arguments.get(1, "values")):
                yield invocation(self, given, call)
            elif method in RUNNING and (given := call.arguments.get(0, "input", "inputs")):
                request = Element(given.value) if "batch" in method else given.value
                if isinstance(request, Call) and is_call_of(self.resolver, request, "Command"):
                    request = request.arguments.value(None, "update") or request
                yield invocation(self, given._replace(value=request), call)


def _checkpointer_argument(compiled: Compiled) -> Located | None:
    position = None if compiled.call is compiled.builder.declaration else 0
    return compiled.call.arguments.get(position, "checkpointer") if compiled.call else None


ADAPTER = LangGraphAdapter
