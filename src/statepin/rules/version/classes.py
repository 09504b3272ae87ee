"""Carries the model's classes to the verdicts that mypy shares, and the verdicts back as findings."""

from statepin.model.finding import Finding, Fix, Related, Severity
from statepin.model.graph import Graph
from statepin.model.location import Location
from statepin.model.schema import Schema
from statepin.rules.version.verdicts import StateClass, Verdict


def state_class(schema: Schema) -> StateClass:
    """Reduces a schema to what the verdicts need to know of it."""
    version = schema.version.value if schema.version else None
    return StateClass(schema.key, schema.name, version, frozenset(each.key for each in schema.ancestors))


def declared_by(graph: Graph) -> Related:
    """Points at the call that declares a graph's state class."""
    role = "graph" if graph.outermost else "subgraph"
    return Related(graph.location, f"the {role} declares {graph.state.name}")


def finding(
    rule: str, location: Location, verdict: Verdict, related: list[Related], fix: Fix | None = None
) -> Finding:
    """Turns a verdict into a finding."""
    severity = Severity.ERROR if verdict.is_error else Severity.WARNING
    return Finding(rule, severity, location, verdict.message, verdict.help, tuple(related), fix)
