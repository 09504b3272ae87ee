"""Finds subclasses whose `schema_version` no checkpoint will carry."""

from collections.abc import Iterator

from statepin.model.finding import Finding, Related
from statepin.model.project import Model
from statepin.model.schema import Schema
from statepin.rules.rule import Rule
from statepin.rules.version.classes import declared_by, finding, state_class
from statepin.rules.version.verdicts import SHADOWED, Declarations, shadowed_ancestor, shadowing


def check(model: Model) -> Iterator[Finding]:
    """Reports each state class that changes its parent's version while no graph declares it."""
    graphs = [graph for graph in model.graphs if graph.framework.versioned]
    declarations = Declarations(
        outermost={state_class(graph.state) for graph in graphs if graph.outermost},
        nested={state_class(graph.state) for graph in graphs if not graph.outermost},
    )
    schemas = {schema.key: schema for schema in model.state_classes}
    classes = {key: state_class(schema) for key, schema in schemas.items()}
    hiding = {each.location.path for each in model.unresolved if each.hides_graph}
    for schema in model.state_classes:
        ancestors = [classes[each.key] for each in schema.ancestors if each.key in schemas]
        if not (ancestors and schema.version and schema.location):
            continue
        ancestor = shadowed_ancestor(classes[schema.key], ancestors, declarations)
        if ancestor is None:
            continue
        verdict = shadowing(classes[schema.key], ancestor, declarations)
        # A graph that couldn't be followed may be the one that declares this class.
        if schema.location.path in hiding or (hiding and not verdict.is_error):
            continue
        related = [declared_by(graph) for graph in graphs if graph.state.key in (ancestor.key, schema.key)]
        related += _version_of(schemas[ancestor.key])
        if schema.version.owner == schema.key and schema.version.location:
            yield finding(SHADOWED, schema.version.location, verdict, related)
        else:
            yield finding(SHADOWED, schema.location, verdict, related + _version_of(schema))


def _version_of(schema: Schema) -> list[Related]:
    if schema.version is None or schema.version.location is None:
        return []
    return [Related(schema.version.location, f'{schema.name} gets its version "{schema.version.value}"')]


RULE = Rule(SHADOWED, check)
