"""Finds pydantic aliases that hide a field's value from the nodes."""

from collections.abc import Iterator

from statepin.model.finding import Finding, Related, Severity
from statepin.model.graph import Graph
from statepin.model.project import Model
from statepin.model.schema import Field, Schema
from statepin.rules.notes import readers, writers
from statepin.rules.rule import Rule


def check(model: Model) -> Iterator[Finding]:
    """Reports each field that only its alias can set, where the state is rebuilt by field name."""
    for graph in model.graphs:
        if not graph.framework.updating.rebuilds_by_alias:
            continue
        views = {step.view.key: step.view for step in graph.steps if step.view}
        for schema in {graph.state.key: graph.state, **views}.values():
            if "*" in schema.validators or not schema.complete:
                continue
            for field in schema.fields:
                if field.alias and field.alias != field.name:
                    yield _finding(graph, schema, field)


def _finding(graph: Graph, schema: Schema, field: Field) -> Finding:
    fails = field.required or schema.extra == "forbid"
    consequence = "the run will fail" if fails else "nodes will only ever see its default"
    passed = [
        Related(location, f"the input has `{key}`")
        for call in graph.invocations
        for key, location in call.keys
        if key in (field.name, field.alias)
    ]
    cause = f'`{field.name}` can only be set as "{field.alias}", but the state is rebuilt by field name'
    setting = "`model_config = ConfigDict(populate_by_name=True)`"
    advice = f"set {setting} in {field.owner}, or use serialization_alias"
    related = (*writers(graph, field.name), *passed, *readers(graph, field.name))
    location = field.location or graph.location
    return Finding(RULE.name, Severity.ERROR, location, f"{cause}, so {consequence}", advice, related)


RULE = Rule("aliased-field", check)
