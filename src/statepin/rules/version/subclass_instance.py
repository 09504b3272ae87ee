"""Finds calls that pass a graph an instance of a subclass of its declared class."""

from collections.abc import Iterator

from statepin.model.finding import Finding, Related
from statepin.model.graph import Graph
from statepin.model.project import Model
from statepin.model.schema import Schema, SchemaKind
from statepin.rules.rule import Rule
from statepin.rules.version import verdicts
from statepin.rules.version.classes import declared_by, finding, state_class
from statepin.rules.version.verdicts import SUBCLASS_INSTANCE, Additions, Verdict


def check(model: Model) -> Iterator[Finding]:
    """Reports each such input, with what a save or a resume will lose of it."""
    calls = [(graph, invocation) for graph in model.graphs for invocation in graph.invocations]
    for graph, invocation in calls:
        for instance in invocation.instances:
            if instance.extends(graph.state) and (verdict := _verdict(graph, instance)):
                made = [place for key, place in invocation.origins if key == instance.key]
                notes = [Related(each, f"the {instance.name} is made") for each in made]
                yield finding(SUBCLASS_INSTANCE, invocation.location, verdict, [declared_by(graph), *notes])


def _verdict(graph: Graph, instance: Schema) -> Verdict | None:
    framework, builder = graph.framework, graph.framework.builder
    classes = state_class(instance), state_class(graph.state)
    additions = _additions(graph, instance)
    if framework.versioned:
        resumable = framework.resumes_with_extra_fields
        return verdicts.saved_subclass_instance(*classes, additions, builder=builder, resumable=resumable)
    if instance.kind not in (SchemaKind.PYDANTIC, SchemaKind.DATACLASS):
        return None
    if any(schema.key == instance.key for schema in graph.schemas):
        # The nodes that need the subclass's behaviour ask for it by their annotation.
        additions = additions._replace(attributes=())
    return verdicts.rebuilt_subclass_instance(*classes, additions, builder=builder)


def _additions(graph: Graph, instance: Schema) -> Additions:
    declared = graph.state
    accepted = [declared, graph.input or declared]
    fields = [
        field.name
        for field in instance.fields
        if not any(schema.field(field.name) or not schema.complete for schema in accepted)
    ]
    return Additions(fields, {name for name, _ in instance.attribute_owners - declared.attribute_owners})


RULE = Rule(SUBCLASS_INSTANCE, check)
