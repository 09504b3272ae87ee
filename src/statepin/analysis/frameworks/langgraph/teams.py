"""Spells out the calls that `create_supervisor` and `create_swarm` make on the builders that they return."""

from collections.abc import Iterator

from statepin.analysis.frameworks.adapter import Adapter
from statepin.analysis.frameworks.graphs import declare
from statepin.analysis.frameworks.langgraph.prebuilt import MESSAGES_STATE, SWARM_STATE
from statepin.analysis.resolve.values import Arguments, Call, Const, Element, External, Located, Value, either


def new_team(adapter: Adapter, maker: str, call: Call) -> Value:
    """Returns the builder that one of the two functions gives."""
    default = External((SWARM_STATE if maker == "create_swarm" else MESSAGES_STATE).key)
    given = call.arguments.get(None, "state_schema") or Located(default, call.own_site)
    options = [default if isinstance(each, Const) else each for each in adapter.resolver.options(given.value)]
    return either(declare(adapter, call, given._replace(value=either(options))))


def team_steps(adapter: Adapter, maker: str, call: Call) -> Iterator[tuple[str, Call]]:
    """Yields the steps that add the agents. Who hands over to whom is up to their tools."""

    def add_node(*given: Value) -> tuple[str, Call]:
        arguments = Arguments([Located(each, agents.site) for each in given])
        return "add_node", Call(call.callee, arguments, call.site, call.context, call.scope, call.head)

    agents = call.arguments.get(0, "agents") or Located(call, call.own_site)
    if maker == "create_supervisor":
        # All that the supervisor does with the state, beyond adding messages, is done by its tools.
        tools = External("langgraph.prebuilt.ToolNode")
        runner = Call(tools, Arguments([], call.arguments.keywords), call.site, call.context, call.scope)
        yield add_node(call.arguments.value(None, "supervisor_name") or Const("supervisor"), runner)
    yield from map(add_node, adapter.resolver.options(Element(agents.value)))
