"""Finds instances of a subclass in a field whose type is their base, so that their own fields are lost."""

from collections.abc import Iterator

from statepin.model.behaviour import Held
from statepin.model.finding import Cause, Finding, Related, Severity
from statepin.model.graph import END, START, Graph
from statepin.model.project import Model
from statepin.model.saving import Serializer
from statepin.model.schema import Field, Schema, SchemaKind, Storage
from statepin.model.shapes import parts_of
from statepin.model.types import TypeKind
from statepin.rules.rule import Rule
from statepin.rules.state.saved import evidence, known_checkpointers
from statepin.wording import listed


def check(model: Model) -> Iterator[Finding]:
    """Reports each field that is dumped as its declared class, though it is given a subclass with more."""
    for graph in model.graphs:
        writes = [(node.name, write) for node in graph.nodes for write in node.writes]
        for source, write in (
            *writes,
            *((START, each) for call in graph.invocations for each in call.values),
        ):
            field = graph.field(write.key)
            for held in write.value.held if field and field.storage is not Storage.UNSAVED else ():
                yield from _check(graph, source, held)


def _check(graph: Graph, source: str, held: Held) -> Iterator[Finding]:
    framework = graph.framework
    savers = [each for each in known_checkpointers(graph) if each.serializer is not Serializer.MEMORY]
    holder = next((each for each in graph.classes if each.key == held.holder), None)
    if not held.holder and not framework.resume.stores_fields_apart:
        holder = graph.state
    field = holder.field(held.member) if holder and holder.kind is SchemaKind.PYDANTIC else None
    base = _declared_base(graph, field, held.of) if field else None
    goes_on = any(edge.target != END for edge in graph.edges_from(source))
    is_dumped = framework.updating.dumps_after_each_node and goes_on
    if not (field and field.location and base and (savers or is_dumped)):
        return
    if lost := [f"`{each.name}`" for each in held.of.fields if not base.field(each.name)]:
        fate = f"it will come back as {base.name}, without {listed(lost)}"
        if framework.saving.refuses_changes:
            fate = f"saving it will fail, since it would lose {listed(lost)}"
        notes = [Related(held.location, f"it is given this {held.of.name}")]
        notes += [] if is_dumped else evidence(savers[0])
        yield Finding(
            RULE.name,
            Severity.ERROR,
            field.location,
            f"{field.owner}.{field.name} is declared as {base.name} and given {held.of.name}, so {fate}",
            f"name each subclass in the annotation, as in `{held.of.name} | {base.name}`",
            tuple(notes),
            cause=Cause(field.location),
        )


def _declared_base(graph: Graph, field: Field, given: Schema) -> Schema | None:
    """The nearest base that the field names, unless it names the class itself or takes anything."""
    types = [each.type for each in parts_of(graph, field) if not each.members]
    named = {schema.key: schema for each in types if (schema := graph.class_of(each))}
    if given.key in named or any(each.kind in (TypeKind.ANY, TypeKind.UNKNOWN) for each in types):
        return None
    base = next((named[each.key] for each in given.ancestors if each.key in named), None)
    return base if base and base.complete and "*" not in base.validators and base.extra != "allow" else None


RULE = Rule("sliced-subclass", check)
