"""Reads the functional API, in which an `@entrypoint` is a graph and its `@task`s are the steps."""

from dataclasses import replace
from functools import partial

from statepin.analysis.dataflow.symbolic import StateValue
from statepin.analysis.frameworks.adapter import Adapter
from statepin.analysis.frameworks.builders import Builder, Compiled
from statepin.analysis.frameworks.langgraph import subgraphs
from statepin.analysis.frameworks.node_cache import NodeResult
from statepin.analysis.nodes.behaviour import NodeCall, SymbolicRun
from statepin.analysis.resolve.functions import evaluator_for, unknown_arguments
from statepin.analysis.resolve.scope import Context
from statepin.analysis.resolve.values import Arguments, Call, Const, External, Function, Located, Subscript
from statepin.model.graph import Graph, Node, NodeKind
from statepin.model.schema import Field

_WORKFLOW = "workflow"


def new_entrypoint(adapter: Adapter, decorator: Call, function: Located) -> Compiled:
    """Returns the graph that `entrypoint(...)` makes of a function."""
    arguments = replace(decorator.arguments, keywords=decorator.arguments.keywords | {_WORKFLOW: function})
    if checkpointer := arguments.get(0):
        arguments.keywords["checkpointer"] = checkpointer
    call = replace(decorator, arguments=arguments)
    return Compiled(
        Builder(adapter, function.site, Located(External("typing.Any"), function.site), call), call
    )


def read_entrypoint(adapter: Adapter, graph: Graph, declaration: Call) -> Graph:
    """Adds the entrypoint's own function as a node, and then each task that it starts."""
    resolver, action = adapter.resolver, declaration.arguments.keywords[_WORKFLOW]
    call = NodeCall(action, graph.state, declaration.scope, None, lambda given: unknown_arguments(given.site))
    run = SymbolicRun(adapter.schemas, call)
    run.follow_calls()
    nested = tuple(subgraphs.invoked(resolver, graph, graph.state, (), run.calls))
    name = action.site.text if isinstance(action.value, Function) else graph.name
    nodes = [Node(name, graph.location, run.behaviour(graph), subgraphs=nested)]
    callees = dict.fromkeys(each for made in run.calls for each in resolver.options(made.callee))
    nodes += [
        _task(adapter, graph, each) for each in callees if isinstance(each, Function) and "task" in each.marks
    ]
    return replace(graph, name=name, nodes=tuple(nodes), prebuilt=True)


def _task(adapter: Adapter, graph: Graph, task: Function) -> Node:
    """A task's arguments stand where a node has its state's keys, so that changes to them are seen."""
    resolver, original = adapter.resolver, task.original
    parameters = [each for each in original.definition.parameters if each.kind in ("", "keyword")]
    fields = tuple(
        Field(name, adapter.schemas.types.read(evaluator_for(resolver, original).located(hint)), None, "")
        for name, _, hint, _ in parameters
        if hint
    )
    view = replace(graph, fields=fields)

    def read(run: SymbolicRun) -> NodeResult:
        behaviour = run.behaviour(view, returned=run.results)
        return NodeResult(behaviour._replace(reads=(), reads_unknown=False))

    passing = partial(_as_keys, [each.name for each in parameters])
    call = NodeCall(Located(task, original.site), graph.state, task.scope, None, passing)
    behaviour = adapter.nodes.run(view, call, "task", read).behaviour
    return Node(original.definition.name, original.site.location, behaviour, kind=NodeKind.TASK)


def _as_keys(names: list[str], given: Located) -> Arguments:
    state, site, _ = given
    accesses = {name: Subscript(state, Located(Const(name), site), site, Context()) for name in names}
    values = {name: state.item(each) for name, each in accesses.items() if isinstance(state, StateValue)}
    return Arguments([], {name: Located(value, site) for name, value in values.items() if value})
