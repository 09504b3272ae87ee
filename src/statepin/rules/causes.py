"""Makes one finding of those that have one cause."""

from collections.abc import Container, Iterable
from dataclasses import replace

from statepin.model.finding import Finding, Fix, Related, Severity
from statepin.model.traversal import grouped
from statepin.wording import abridged, listed

_MOST_NAMED = 5


def one_for_each_cause(findings: Iterable[Finding], silenced: Container[Finding] = ()) -> list[Finding]:
    """Merges findings, and sorts them by place.

    The worst and first of a group stands for it, so silencing that one silences them all. Any other can be
    silenced by itself.
    """
    groups = grouped(((each.rule, each.cause.key if each.cause else _place(each)), each) for each in findings)
    ranked = [
        sorted(group, key=lambda each: (each.severity is not Severity.ERROR, _place(each)))
        for group in groups.values()
    ]
    merged = [
        _merged([each for each in group if each not in silenced])
        for group in ranked
        if group[0] not in silenced
    ]
    return sorted(merged, key=_place)


def _place(finding: Finding) -> tuple[object, ...]:
    return finding.location, finding.rule, finding.message


def _merged(group: list[Finding]) -> Finding:
    first, *others = group
    places = [Related(each.location, _summary(each)) for each in others if each.location != first.location]
    related = [*first.related, *places, *(note for each in others for note in each.related)]
    first = replace(first, related=tuple(dict.fromkeys(related)), fix=_fix(group))
    subjects = list(dict.fromkeys(each.cause.subject for each in group if each.cause))
    if first.cause is None or len(subjects) < 2:
        return first
    named = listed(subjects) if len(subjects) <= _MOST_NAMED else abridged(subjects, _MOST_NAMED)
    message = first.cause.message.replace("{}", named, 1)
    return replace(first, message=message, help=first.cause.help or first.help)


def _summary(finding: Finding) -> str:
    subject = finding.cause.subject if finding.cause else ""
    return f"the same goes for {subject} here" if subject else "the same goes here"


def _fix(group: list[Finding]) -> Fix | None:
    fixes = [each.fix for each in group if each.fix]
    edits = tuple(dict.fromkeys(edit for fix in fixes for edit in fix.edits))
    is_clear = len({edit.location for edit in edits}) == len(edits)
    return fixes[0]._replace(edits=edits) if fixes and is_clear else next(iter(fixes), None)
