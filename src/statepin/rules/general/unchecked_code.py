"""Turns each place that couldn't be followed into a finding."""

from collections.abc import Iterator

from statepin.model.finding import Finding, Related, Severity
from statepin.model.project import Model
from statepin.rules.rule import Rule


def check(model: Model) -> Iterator[Finding]:
    """Reports each such place, with its cause and the graph that it belongs to."""
    for site in model.unresolved:
        graph = [Related(site.graph, "the graph is declared here")] if site.graph else []
        related = tuple(each for each in graph if each.location != site.location)
        yield Finding(RULE.name, Severity.WARNING, site.location, site.reason, site.advice, related)


RULE = Rule("unchecked-code", check, on_by_default=False)
