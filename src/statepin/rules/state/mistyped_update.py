"""Finds values that a reducer or a validation will refuse, and updates that are no mapping."""

from collections.abc import Iterator, Sequence

from statepin.model.behaviour import Write
from statepin.model.finding import Cause, Edit, Finding, Fix, Related, Severity
from statepin.model.graph import END, START, Graph, Node, Step
from statepin.model.location import Location
from statepin.model.project import Model
from statepin.model.schema import Field, ReducerKind, Schema, SchemaKind
from statepin.model.types import Type, TypeKind
from statepin.rules.notes import declaration
from statepin.rules.rule import Rule
from statepin.rules.state.misfits import fails_validation, is_refused_by, kind_of

_PLAIN = ("str", "int", "float", "bool", "set", "tuple", "list")


def check(model: Model) -> Iterator[Finding]:
    """Reports each result, input and written value that is sure not to fit."""
    for graph in (each for each in model.graphs if each.typed and not each.field("__root__")):
        for node in graph.nodes:
            for exact, location in node.behaviour.odd_results:
                yield from _result(graph, node, exact, location)
            for write in node.writes:
                yield from _value(graph, node.name, write)
        for call in graph.invocations if graph.framework.updating.lenient_results else ():
            if not call.is_update and all(kind_of(graph, each) in _PLAIN for each in call.exact.members):
                message = f"the input is {_described(call.exact)} and not a mapping, so the run will raise"
                yield _finding(call.location, message, _as_mapping(graph, "pass"))
            for write in call.values if not call.instances else ():
                yield from _value(graph, START, write)


def _result(graph: Graph, node: Node, exact: Type, location: Location) -> Iterator[Finding]:
    kind, fate, advice = kind_of(graph, exact), "the run will raise", _as_mapping(graph, "return")
    if graph.framework.updating.lenient_results:
        items = [member for each in exact.args for member in each.members]
        sends = [each for each in items if each.name.endswith(".Send")]
        may_hold_command = kind in ("list", "tuple") and any(
            kind_of(graph, each) is None and each not in sends for each in items
        )
        if (
            kind not in (*_PLAIN, "message")
            or may_hold_command
            or (kind == "message" and _takes_attributes(graph))
        ):
            return
        fate = "it will be dropped" if kind == "message" else fate
        advice = "return them from a router, or as the `goto` of a command" if sends else advice
    if kind and kind != "dict":
        message = f"{node.name} returns {_described(exact)} and not a mapping of updates, so {fate}"
        yield _finding(location, message, advice)


def _takes_attributes(graph: Graph) -> bool:
    """A message is read as an object with fields, which the state may share."""
    return any(map(graph.field, ("content", "name", "id", "type", "tool_calls")))


def _as_mapping(graph: Graph, verb: str) -> str:
    key = graph.framework.chat.conversation_key
    return (
        f'{verb} a dict, such as `{{"{key}": ...}}`'
        if graph.field(key)
        else f"{verb} a dict of the keys to set"
    )


def _value(graph: Graph, source: str, write: Write) -> Iterator[Finding]:
    field, exact = graph.field(write.key), write.value.exact
    if field is None or not field.understood or write.overwrites or write.is_fallback:
        return
    what = f"`{field.name}` is given {_described(exact)}"
    if field.reducer and is_refused_by(graph, field.reducer.takes, exact):
        message = f"{what}, which {field.reducer.name} can't take, so the run will raise"
        yield _finding(write.location, message, *_repair(graph, field, write), declaration(field))
    elif field.reducer is None or (
        field.reducer.takes == ("list",) and field.reducer.kind is ReducerKind.ADDITIVE
    ):
        for schema in _validators(graph, source):
            declared = schema.field(field.name)
            is_checked = declared and schema.validators.isdisjoint(("*", field.name))
            is_flattened = field.reducer and any(kind_of(graph, each) == "list" for each in exact.args)
            if declared and is_checked and not is_flattened and fails_validation(graph, exact, declared.type):
                message = (
                    f"{what}, which isn't a valid {declared.type}, so validating {schema.name} will fail"
                )
                advice = "write a value of that type, or widen the annotation"
                yield _finding(write.location, message, advice, None, declaration(declared))


def _validators(graph: Graph, source: str) -> list[Schema]:
    """The models that are built from the state right after a node has run."""
    steps: list[Step] = [each for each in graph.routers if each.source == source]
    steps += [node for edge in graph.edges_from(source) for node in graph.nodes_named(edge.target or END)]
    views = [step.view or graph.state for step in steps if step.view_known]
    if graph.saved or not graph.framework.resume.stores_fields_apart:
        views.append(graph.state)
    return list({each.key: each for each in views if each.kind is SchemaKind.PYDANTIC}.values())[:1]


def _repair(graph: Graph, field: Field, write: Write) -> tuple[str, Fix | None]:
    takes = field.reducer.takes if field.reducer else ()
    kinds = {kind_of(graph, each) for each in write.value.exact.members}
    if kinds == {"None"}:
        return "leave the key out when there is nothing to add", None
    if takes != ("list",) or kinds & {"None", "tuple", "set"}:
        return f"give it a {'number' if 'float' in takes else takes[0]}", None
    start, end = write.location.start, write.location.end
    return "put it in a list", Fix("Put it in a list", (Edit(start, "["), Edit(end, "]")), safe=False)


def _described(exact: Type) -> str:
    first = exact.members[0]
    if first.kind is TypeKind.LITERAL or first.name == "None":
        return first.name
    name = first.name.rpartition(".")[2]
    return f"{'an' if name[0] in 'AEIOUaeiou' else 'a'} {name}"


def _finding(
    location: Location, message: str, advice: str, fix: Fix | None = None, notes: Sequence[Related] = ()
) -> Finding:
    return Finding(RULE.name, Severity.ERROR, location, message, advice, tuple(notes), fix, Cause(location))


RULE = Rule("mistyped-update", check)
