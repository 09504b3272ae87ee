"""Makes one finding of a missing migration and the dead ends that it leaves in the chain."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from statepin.model.finding import Finding, Related
from statepin.model.location import Location

_MISSING = "missing-migration"
_BROKEN = "broken-migration-chain"


def without_overlaps(findings: Sequence[Finding], silenced: Collection[Finding]) -> list[Finding]:
    """Folds dead ends into their missing migration."""
    broken = [finding for finding in findings if finding.rule == _BROKEN]
    dropped: set[Finding] = set()
    merged = {}
    for missing in (finding for finding in findings if finding.rule == _MISSING):
        # Of a chain's faults only a dead end points at the version, where a missing migration is reported.
        dead_ends = [each for each in broken if missing.location in _places(each)]
        same = [each for each in dead_ends if _places(each) & {note.location for note in missing.related}]
        # A comment on some other registration must not hide a break that came later.
        if missing in silenced or any(each in silenced for each in same):
            dropped.add(missing)
        others = [each for each in dead_ends if each not in same and each not in silenced]
        notes = tuple(Related(each.location, each.message) for each in others)
        merged[missing] = replace(missing, related=missing.related + notes)
        dropped.update(dead_ends)
    return [merged.get(finding, finding) for finding in findings if finding not in dropped]


def _places(finding: Finding) -> set[Location]:
    return {finding.location, *(note.location for note in finding.related)}
