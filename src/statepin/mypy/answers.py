"""Works out, from the linter's model of a whole project, what to say of each state class and each input."""

from collections import defaultdict
from typing import TypeAlias

from statepin.model.finding import Finding
from statepin.model.location import Location
from statepin.model.project import Model
from statepin.model.traversal import grouped
from statepin.rules.catalogue import check_model
from statepin.rules.version.verdicts import INVALID, SHADOWED, SUBCLASS_INSTANCE

Answers: TypeAlias = dict[str, list[list[str | int]]]
"""For each place in a file that the linter has judged: the rule, line, message and help of its findings."""


def answers_by_file(model: Model) -> dict[str, Answers]:
    """A class is known by `line:name`, and an input by `line:column`."""
    findings = grouped((each.location, each) for each in check_model(model, [SHADOWED, INVALID]))
    calls = grouped((each.location, each) for each in check_model(model, [SUBCLASS_INSTANCE]))
    answers: dict[str, Answers] = defaultdict(dict)

    def add(at: Location, name: object, found: list[Finding]) -> None:
        found = [each for each in found if each.location.path == at.path]
        plain: list[list[str | int]] = [
            [each.rule, each.location.line, each.message, each.help] for each in found
        ]
        answers[at.path][f"{at.line}:{name}"] = plain

    for schema in model.state_classes:
        version, at = schema.version, schema.location
        if at and version and (version.value is not None or version.fault):
            own = (
                findings.get(version.location, []) if version.location and version.owner == schema.key else []
            )
            add(at, schema.name, [*findings.get(at, []), *(own if version.location != at else [])])
    for graph in model.graphs:
        for call in graph.invocations:
            if call.tested or not call.unknown:
                add(call.location, call.location.column, calls.get(call.location, []))
    return dict(answers)
