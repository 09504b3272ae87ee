"""Finds LangGraph's graphs and agents, their checkpointers and their invocations."""

from dataclasses import replace

from statepin.analysis.frameworks.adapter import Adapter, Discoveries
from statepin.analysis.frameworks.builders import Builder, Compiled
from statepin.analysis.frameworks.graphs import bare_graph, declare, declared_state, node_names
from statepin.analysis.frameworks.langgraph import (
    AGENT_MAKERS,
    BUILDING,
    MANIFESTS,
    TEAM_MAKERS,
    functional,
    middleware,
    runs,
    server,
    teams,
)
from statepin.analysis.frameworks.langgraph.agents import AgentReader, new_agent
from statepin.analysis.frameworks.langgraph.annotated_graph import AnnotatedGraph
from statepin.analysis.frameworks.langgraph.checkpointers import checkpointers_of
from statepin.analysis.frameworks.langgraph.description import FRAMEWORK
from statepin.analysis.frameworks.langgraph.fields import ChannelRules
from statepin.analysis.frameworks.langgraph.graph_calls import graph_calls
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
    Function,
    Located,
    Partial,
    Value,
    either,
)
from statepin.analysis.schemas.fields import FieldRules
from statepin.model.graph import Graph
from statepin.model.uses import Checkpointer
from statepin.source.syntax import ir
from statepin.source.syntax.source_file import SourceFile, Span

_MARKING_DECORATORS = ("tool", "task", "hook_config")
_WRAPPING_A_FUNCTION = ("RunnableLambda", "RunnableCallable", "coerce_to_runnable")
_ONE_AT_A_TIME = "parallel_tool_calls"


class LangGraphAdapter(Adapter):
    """Reads `StateGraph`, the agents and teams that libraries build, and `@entrypoint`."""

    framework = FRAMEWORK
    building = wiring = BUILDING
    configuring = ("with_config", "with_retry", "with_types", "copy")
    manifest = MANIFESTS[0]

    def __init__(self, resolver: Resolver, discoveries: Discoveries, shared: SharedResults) -> None:
        super().__init__(resolver, discoveries, shared)
        self._agents = AgentReader(self)

    def field_rules(self) -> FieldRules:
        return ChannelRules(self.resolver, self.framework.chat)

    def call(self, name: str, call: Call) -> Value | None:
        package, short = name.partition(".")[0], name.rpartition(".")[2]
        if (package, short) == ("langgraph", "StateGraph"):
            # Early releases took the input schema for the state, if given no other.
            return either(declare(self, call, call.arguments.get(0, "state_schema", "input")))
        # LangChain once had a `create_react_agent` of its own, which made no graph.
        if short in AGENT_MAKERS and (package, short) != ("langchain", "create_react_agent"):
            return new_agent(self, short, call)
        if short in TEAM_MAKERS:
            return teams.new_team(self, short, call)
        if name.startswith("langchain.agents.middleware") and short in middleware.DECORATORS:
            return middleware.HookFunction(short, call)
        if short in _WRAPPING_A_FUNCTION and (function := call.arguments.value(0, "func")):
            return Partial(function, Arguments())
        return self.decorate(name, call, call.arguments) if short in _MARKING_DECORATORS else None

    def decorate(self, name: str, decorator: Call, arguments: Arguments) -> Value | None:
        short = name.rpartition(".")[2]
        if short == "entrypoint" and (given := arguments.get(0)):
            return functional.new_entrypoint(self, decorator, given)
        for given in arguments.positional[-1:] if short in _MARKING_DECORATORS else ():
            if isinstance(function := self.resolver.only(given.value), Function):
                return replace(function, marks=function.marks | {short: decorator})
        return None

    def result_of(self, method: str, call: Call) -> Value:
        return runs.watched_result(self.resolver, method, call)

    def instance(self, name: str, argument: Value | None, site: Span) -> Value | None:
        return AnnotatedGraph(self, argument, site) if name.endswith(".CompiledStateGraph") else None

    def examine(self, cls: Class) -> bool:
        resolver = self.resolver
        declared = middleware.is_middleware(self, cls) and objects.body_of(resolver, cls).names.get(
            "state_schema"
        )
        if declared:
            Builder(self, cls.site, Located(declared, cls.site), None).owner = cls
        return any(
            resolver.external_name(base).endswith(".StateGraph") for base in objects.bases_of(resolver, cls)
        )

    def read_manifest(self, file: SourceFile) -> None:
        server.mark_served(self, file)

    def read_structure(self, builder: Builder, step_count: int) -> Graph | None:
        state = declared_state(self, builder)
        if state is None:
            return None
        graph, declaration, steps = (
            bare_graph(self, builder, state),
            builder.declaration,
            builder.steps[:step_count],
        )
        maker = self.resolver.called_name(declaration).rpartition(".")[2] if declaration else ""
        if builder.owner:
            graph = self._agents.lone_middleware(graph, builder.owner)
        elif declaration and maker in AGENT_MAKERS:
            graph = self._agents.agent(graph, builder, maker, declaration)
        elif declaration and maker == "entrypoint":
            graph = functional.read_entrypoint(self, graph, declaration)
        elif declaration and maker in TEAM_MAKERS:
            steps = [*teams.team_steps(self, maker, declaration), *steps]
            graph = replace(StateGraphReader(self, builder, graph).read(steps), prebuilt=True)
        else:
            graph = StateGraphReader(self, builder, graph).read(steps)
        classes = graph.classes or self.schemas.nested(
            field for each in graph.schemas for field in each.fields
        )
        is_serial = any(tool.behaviour.writes for tool in graph.tools) and self._asks_for_one_call(graph)
        return replace(graph, classes=classes, parallel_tool_calls=not is_serial)

    def read_uses(self, graph: Graph, builder: Builder, compiled: Compiled | None) -> Graph:
        if compiled is None:
            return graph
        call = compiled.call
        checkpointers: list[Checkpointer] = []
        if call:
            given = _checkpointer_argument(compiled)
            checkpointers += checkpointers_of(self, compiled, given, call.context.when) if given else []
            before, after = (
                self._paused(call.arguments.value(None, f"interrupt_{each}")) for each in ("before", "after")
            )
            graph = replace(graph, pauses_before=before, pauses_after=after)
        calls = tuple(graph_calls(self.resolver, compiled, _checkpointer_argument(compiled), checkpointers))
        for entry in compiled.assignments:
            if entry.value and self.resolver.string(entry.key) == "checkpointer":
                assigned = checkpointers_of(self, compiled, Located(entry.value, entry.site), entry.when)
                checkpointers += [each._replace(attached=True) for each in assigned]
        checkpointers += [compiled.server] if compiled.server else []
        given_to_each = [_checkpointer_argument(each) for each in builder.compiled]
        refuses = all(each and self.resolver.constants(each.value) == [False] for each in given_to_each)
        return replace(
            graph,
            checkpointers=tuple(checkpointers),
            refuses_saving=refuses and not checkpointers,
            invocations=tuple(runs.invocations(self, compiled)),
            calls=calls,
            result_reads=tuple(runs.result_reads(self.resolver, compiled)),
        )

    def _asks_for_one_call(self, graph: Graph) -> bool:
        """Whether the code that builds the graph or calls its model passes `parallel_tool_calls=False`."""
        paths = {
            graph.location.path,
            *(call.location.path for node in graph.nodes for call in node.calls),
        }
        files = [file for path in sorted(paths) if _ONE_AT_A_TIME in (file := self.resolver.file(path)).text]
        for file in files:
            functions = [file.function(each) for each in file.usage(file.statements).unparsed]
            for node in ir.walk((*file.statements, *functions)):
                if isinstance(node, ir.Argument) and node.keyword == _ONE_AT_A_TIME:
                    return not (isinstance(node.value, ir.Constant) and node.value.value)
        return False

    def _paused(self, value: Value | None) -> frozenset[str]:
        names: list[str | None] = []
        for option in self.resolver.options(value) if value else ():
            if isinstance(option, Collection):
                items = containers.flattened(self.resolver, option)
                names += [name for item in items for name in node_names(self.resolver, item.value)]
            elif not (isinstance(option, Const) and option.value is None):
                names += node_names(self.resolver, option)
        return frozenset(name or "?" for name in names)


def _checkpointer_argument(compiled: Compiled) -> Located | None:
    position = None if compiled.call is compiled.builder.declaration else 0
    return compiled.call.arguments.get(position, "checkpointer") if compiled.call else None


ADAPTER = LangGraphAdapter
