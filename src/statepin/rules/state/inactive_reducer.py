"""Finds reducers that are written where the framework doesn't look for one."""

from collections.abc import Iterator

from statepin.model.finding import Finding, Fix, Related, Severity
from statepin.model.graph import Graph
from statepin.model.project import Model
from statepin.model.schema import Field, InactiveReducer, Inactivity, Reducer
from statepin.rules.notes import elsewhere, note_at, writers
from statepin.rules.rule import Rule


def check(model: Model) -> Iterator[Finding]:
    """Reports each field that names a reducer but has none in force."""
    for graph in model.graphs:
        for field in graph.fields:
            if field.inactive_reducer and field.reducer is None:
                yield _finding(graph, field, field.inactive_reducer)
            elif field.reducer and field.reducer.reshapes and graph.writes_to(field.name):
                yield _skipped_at_first(graph, field, field.reducer)


def _skipped_at_first(graph: Graph, field: Field, reducer: Reducer) -> Finding:
    fate = f"its first update will be stored without passing through {reducer.name}"
    message = f"`{field.name}` has no value to start from, so {fate}"
    advice = "give it a type that can start empty, such as `list[str]` in place of `list[str] | None`"
    location = field.location or reducer.location
    return Finding(RULE.name, Severity.WARNING, location, message, advice, tuple(writers(graph, field.name)))


def _cause_and_help(graph: Graph, field: Field, inactive: InactiveReducer) -> tuple[str, str]:
    reducer, framework = inactive.reducer.name, graph.framework.title
    match inactive.cause:
        case Inactivity.IN_UNION:
            return "it is inside a union", f"put the union inside Annotated: `Annotated[T | None, {reducer}]`"
        case Inactivity.NOT_LAST:
            return "it is not the last item in Annotated", f"move {reducer} to the end of Annotated"
        case Inactivity.TYPE_ALIAS:
            advice = "write the alias as a plain assignment, or put Annotated on the field itself"
            return "it is behind a `type` alias", advice
        case Inactivity.WRAPPED:
            return "it is inside another type", "make Annotated the outermost part of the annotation"
        case Inactivity.REDECLARED:
            advice = f"repeat {reducer} in the new declaration, or delete the declaration"
            return f"{field.owner} declares the field again without it", advice
        case Inactivity.OLD_RELEASE:
            release = (
                f"{framework} {graph.framework.release.version}" if graph.framework.release else framework
            )
            advice = (
                f"upgrade {framework}, or put the qualifier inside: `Annotated[NotRequired[T], {reducer}]`"
            )
            return f"{release} doesn't look inside `Required` or `NotRequired`", advice
        case Inactivity.PLAIN_FUNCTION:
            own = f"one of {framework}'s reducers, such as `{graph.framework.updating.append_reducer}`"
            return f"{framework} ignores a plain function", f"use {own}, or an instance of a Reducer subclass"


def _finding(graph: Graph, field: Field, inactive: InactiveReducer) -> Finding:
    reducer = inactive.reducer
    cause, advice = _cause_and_help(graph, field, inactive)
    location = field.location or reducer.location
    notes = [Related(reducer.location, f"{reducer.name} is named here")] if reducer.location.path else []
    if inactive.cause is Inactivity.REDECLARED and field.owner != graph.state.name:
        merger = graph.location if graph.prebuilt else graph.state.location
        notes += note_at(merger, "the two declarations meet here")
    fault = f"{reducer.name} is not in force for `{field.name}`, because {cause}"
    message = f"{fault}: each update will replace the value"
    related = (*elsewhere(location, notes), *writers(graph, field.name))
    fix = Fix("Put the reducer in force", (inactive.repair,), safe=False) if inactive.repair else None
    return Finding(RULE.name, Severity.ERROR, location, message, advice, related, fix)


RULE = Rule("inactive-reducer", check)
