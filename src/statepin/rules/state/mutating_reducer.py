"""Finds reducers that change the value that they are given."""

from collections.abc import Iterator

from statepin.model.finding import Finding, Related, Severity
from statepin.model.location import Location
from statepin.model.project import Model
from statepin.rules.notes import declaration, elsewhere, note_at
from statepin.rules.rule import Rule


def check(model: Model) -> Iterator[Finding]:
    """Reports each such reducer once, where the framework may apply it twice to one update."""
    uses: dict[tuple[Location, str], list[Related]] = {}
    routed: set[Location] = set()
    for graph in model.graphs:
        if not graph.framework.updating.reducers_may_run_twice:
            continue
        for field in graph.fields:
            if field.reducer and (mutation := field.reducer.doubling_mutation):
                notes = uses.setdefault((mutation, field.reducer.name), [])
                defined = note_at(field.reducer.definition, f"{field.reducer.name} is defined here")
                notes += declaration(field) + elsewhere(mutation, defined)
                sources = graph.writers(field.name)
                for router in graph.routers:
                    if router.source in sources:
                        routed.add(mutation)
                        note = f"`{field.name}` is reduced once more for this router"
                        notes.append(Related(router.location, note))
    for (mutation, name), notes in uses.items():
        severity = Severity.ERROR if mutation in routed else Severity.WARNING
        fate = "an update that a conditional edge follows will be counted twice"
        message = f"{name} changes its first argument, so {fate}"
        advice = "build and return a new value, such as `[*old, *new]`"
        yield Finding(RULE.name, severity, mutation, message, advice, tuple(dict.fromkeys(notes)))


RULE = Rule("mutating-reducer", check)
