"""The rules on OpenArmature and statepin_runtime, where they differ from LangGraph or from each other."""

import pytest

from tests.rules.state.spellings import assert_faulty, assert_sound, each, needs_type_statement, program
from tests.support import needs_openarmature

BOTH = pytest.mark.parametrize(
    "package", [pytest.param("openarmature", marks=needs_openarmature), "statepin_runtime"]
)
RUN = """
graph = builder.add_edge("node", END).set_entry("node").compile()
assert asyncio.run(graph.invoke(Trip(stops=["port"]))).stops == ["port", "hill"]
"""
NODE = 'builder = GraphBuilder(Trip).add_node("node", extend)'


def trip(package, annotation="Annotated[list, append]", builder=NODE, before=""):
    return program(
        f"from {package}.graph import END, BranchSpec, ExplicitMapping, GraphBuilder, State, append",
        before,
        f"""
        class Trip(State):
            stops: {annotation} = []
        async def extend(state): return {{"stops": ["hill"]}}
        leg = GraphBuilder(Trip).add_node("a", extend).add_edge("a", END).set_entry("a").compile()
        """,
        builder,
        RUN,
    )


def assert_works_only_on_the_runtime(package, source):
    if package == "openarmature":
        assert_faulty(source, "inactive-reducer")
    else:
        assert_sound(source)


@BOTH
@each(
    "Annotated[list, append] | None",
    "Annotated[list, operator.add]",
    "Annotated[list, lambda old, new: old + new]",
)
def test_a_plain_function_or_a_union_works_only_on_the_runtime(package, spelling):
    source = trip(package, spelling)
    assert_works_only_on_the_runtime(package, source)


@BOTH
@needs_type_statement
def test_a_type_alias_works_only_on_the_runtime(package):
    source = trip(package, "Stops", before="type Stops = Annotated[list, append]")
    assert_works_only_on_the_runtime(package, source)


@BOTH
def test_a_reducer_may_come_first(package):
    assert_sound(trip(package, "Annotated[list, append, Field(description='The stops')]"))


@BOTH
@each(
    "add_subgraph_node('node', leg, ExplicitMapping(MAPS outputs={'stops': 'stops'}))",
    "add_parallel_branches_node('node', branches={'a': BranchSpec(leg, MAPS outputs={'stops': 'stops'})})",
)
def test_a_round_trip_through_a_subgraph(package, spelling):
    source = trip(package, builder=f"builder = GraphBuilder(Trip).{spelling}")
    assert_faulty(source.replace("MAPS", "inputs={'stops': 'stops'},"), "duplicated-accumulator")
    assert_sound(source.replace("MAPS", ""))


@BOTH
def test_a_change_in_place_is_kept(package):
    node = "async def extend(state):\n    state.stops.append('hill')\n    return {}\n"
    assert_sound(trip(package, "list", node + NODE))


def test_the_runtime_runs_a_reducer_once():
    assert_sound(trip("statepin_runtime", "Annotated[list, operator.iadd]"))


def test_the_runtime_rebuilds_by_name():
    source = trip("statepin_runtime", "Annotated[list, append, Field(alias='Stops')]")
    assert_sound(source.replace("Trip(stops=", "Trip(Stops="))
