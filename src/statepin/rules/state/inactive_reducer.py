"""Finds reducers that are written where the framework doesn't look for one."""

from collections.abc import Iterator

from statepin.model.finding import Finding, Fix, Related, Severity
from statepin.model.graph import Graph
from statepin.model.project import Model
from statepin.model.schema import Field, InactiveReducer, Inactivity
from statepin.rules.rule import Rule
from statepin.rules.state.notes import elsewhere, writers

_CAUSE_AND_HELP = {
    Inactivity.IN_UNION: (
        "it is inside a union",
        "put the union inside Annotated: `Annotated[T | None, {reducer}]`",
    ),
    Inactivity.NOT_LAST: ("it is not the last item in Annotated", "move {reducer} to the end of Annotated"),
    Inactivity.TYPE_ALIAS: (
        "it is behind a `type` alias",
        "write the alias as a plain assignment, or put Annotated on the field itself",
    ),
    Inactivity.WRAPPED: (
        "it is inside another type",
        "make Annotated the outermost part of the annotation",
    ),
    Inactivity.REDECLARED: (
        "{owner} declares the field again without it",
        "repeat {reducer} in the new declaration, or delete the declaration",
    ),
    Inactivity.PLAIN_FUNCTION: (
        "{framework} ignores a plain function",
        "use one of {framework}'s reducers, such as `{append}`, or an instance of a Reducer subclass",
    ),
}


def check(model: Model) -> Iterator[Finding]:
    """Reports each field that names a reducer but has none in force."""
    for graph in model.graphs:
        for field in graph.fields:
            if field.inactive_reducer and field.reducer is None:
                yield _finding(graph, field, field.inactive_reducer)


def _finding(graph: Graph, field: Field, inactive: InactiveReducer) -> Finding:
    reducer = inactive.reducer
    cause, advice = (
        text.format(
            reducer=reducer.name,
            owner=field.owner,
            framework=graph.framework.title,
            append=graph.framework.updating.append_reducer,
        )
        for text in _CAUSE_AND_HELP[inactive.cause]
    )
    location = field.location or reducer.location
    notes = [Related(reducer.location, f"{reducer.name} is named here")] if reducer.location.path else []
    if inactive.cause is Inactivity.REDECLARED and field.owner != graph.state.name:
        merger = graph.location if graph.prebuilt else graph.state.location
        notes += [Related(merger, "the two declarations meet here")] if merger else []
    return Finding(
        RULE.name,
        Severity.ERROR,
        location,
        f"{reducer.name} is not in force for `{field.name}`, because {cause}: "
        "each update will replace the value",
        advice,
        (*elsewhere(location, notes), *writers(graph, field.name)),
        Fix("Put the reducer in force", (inactive.repair,), safe=False) if inactive.repair else None,
    )


RULE = Rule("inactive-reducer", check)
