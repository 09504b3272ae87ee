"""Finds reducers that disagree with another schema's, or with what is written to their key."""

from collections.abc import Iterator

from statepin.model.chat import ChatLibrary
from statepin.model.finding import Finding, Related, Severity
from statepin.model.graph import Graph
from statepin.model.location import Location
from statepin.model.project import Model
from statepin.model.schema import Field, ReducerKind, Schema
from statepin.model.traversal import grouped
from statepin.rules.notes import declaration, elsewhere, way_out
from statepin.rules.rule import Rule


def check(model: Model) -> Iterator[Finding]:
    """Reports each key that is declared with two reducers, or is sent a removal that it can't apply."""
    for graph in model.graphs:
        by_key = grouped((each.name, (schema, each)) for schema in graph.schemas for each in schema.fields)
        for field in graph.fields:
            declared = by_key.get(field.name, [])
            if len(declared) > 1:
                yield from _overridden(declared) if graph.prebuilt else _refused(graph, declared)
            if field.has_reducer(ReducerKind.ADDITIVE):
                yield from _removals(graph, field)


def _differ(one: Field, other: Field) -> bool:
    if one.reducer is None or other.reducer is None:
        return False
    # A lambda is taken to be equal to any reducer.
    if "<lambda>" in (one.reducer.name, other.reducer.name):
        return False
    identities = {one.reducer.identity, other.reducer.identity}
    return len(identities) == 2 and "" not in identities


def _refused(graph: Graph, declared: list[tuple[Schema, Field]]) -> Iterator[Finding]:
    """The first declaration is in force, and a later one may leave the reducer out but not change it."""
    (first_schema, first), *later = declared
    bare = first.reducer is None and first.understood and first.inactive_reducer is None
    for schema, field in later:
        location = field.location or first.location
        if location and field.reducer and (bare or _differ(first, field)):
            clash = f"{field.reducer_name} in {schema.name} but {first.reducer_name} in {first_schema.name}"
            message = f"`{field.name}` has {clash}, so building the graph will raise ValueError"
            advice = "declare the field once, in a class that both schemas extend"
            related = (*declaration(first), *_bringing_in(graph, schema))
            yield Finding(RULE.name, Severity.ERROR, location, message, advice, related)


def _bringing_in(graph: Graph, schema: Schema) -> list[Related]:
    """What makes a class one of the graph's schemas."""
    steps = [step for step in graph.steps if step.view and step.view.key == schema.key]
    notes = [Related(step.location, f"{step.name} takes {schema.name}") for step in steps]
    return notes or [Related(graph.location, f"the graph is given {schema.name}")]


def _overridden(declared: list[tuple[Schema, Field]]) -> Iterator[Finding]:
    """An agent merges its schemas, and the last declaration wins."""
    *earlier, (last_schema, last) = declared
    for schema, field in earlier:
        deliberate = last_schema.extends(schema)
        if field.location and not deliberate and _differ(field, last):
            has = f"`{field.name}` has {field.reducer_name} in {schema.name}"
            message = f"{has}, but the agent will use {last.reducer_name} from {last_schema.name}"
            advice = "give the field the same reducer in both schemas"
            related = tuple(declaration(last))
            yield Finding(RULE.name, Severity.WARNING, field.location, message, advice, related)


def _removals(graph: Graph, field: Field) -> Iterator[Finding]:
    chat = graph.framework.chat
    for node, write in graph.writes_to(field.name):
        if write.value.removal and not write.overwrites:
            made = Related(write.value.removal, f"the {chat.removal} is made here")
            yield _removal(chat, field, write.location, [made, *way_out(node, write.location)])
    for call in graph.invocations:
        for key, location in call.removals:
            if key == field.name:
                yield _removal(chat, field, location, [Related(call.location, "it is passed here")])


def _removal(chat: ChatLibrary, field: Field, location: Location, notes: list[Related]) -> Finding:
    message = f"{field.reducer_name} will append {chat.removal} to `{field.name}`, and remove nothing"
    advice = f"give `{field.name}` the {chat.message_reducer} reducer"
    related = (*declaration(field), *elsewhere(location, notes))
    return Finding(RULE.name, Severity.ERROR, location, message, advice, related)


RULE = Rule("reducer-mismatch", check)
