"""Groups breaking changes by cause, and gives each group the id that accepts it."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from hashlib import sha256

from statepin.evolution.change import Break
from statepin.evolution.lock.snapshot import Acceptance
from statepin.model.finding import Finding, Severity
from statepin.model.traversal import grouped


@dataclass(frozen=True)
class BreakGroup:
    """The breaks that have one cause, which are reported and accepted together."""

    id: str
    finding: Finding
    """Its help ends in the command that accepts it."""
    changes: frozenset[tuple[str, str]]
    """Each graph's id, with a change to it."""

    def accepted(self, reason: str) -> list[Acceptance]:
        """Returns the lock entries that record these breaks as meant."""
        return [Acceptance(self.id, graph, change, reason, True) for graph, change in sorted(self.changes)]


def causes(
    found: Iterable[Break],
    ids: Mapping[str, str],
    accepted: Iterable[Acceptance] = (),
    flags: str = "",
    command: str = "statepin lock",
) -> list[BreakGroup]:
    """Groups the breaks that aren't accepted, sorted by place.

    `ids` has the id of each new graph, by its key, and `flags` what else `command` needs to find them.
    """
    allowed = {(each.graph, each.change) for each in accepted}
    groups = grouped(
        ((each.location, each.changes), each) for each in found if not _changes(each, ids) <= allowed
    )
    return [_cause(groups[key], ids, command, flags) for key in sorted(groups)]


def accepted_since(earlier: Iterable[Acceptance], later: Iterable[Acceptance]) -> list[Acceptance]:
    """Lists the acceptances of a later lock that an earlier one hasn't used up already."""
    spent = Counter((each.id, each.change) for each in earlier if not each.pending)
    fresh = []
    for each in later:
        if each.pending or not spent[each.id, each.change]:
            fresh.append(each)
        else:
            spent[each.id, each.change] -= 1
    return fresh


def _changes(found: Break, ids: Mapping[str, str]) -> set[tuple[str, str]]:
    return {(ids.get(found.graph, found.graph), change) for change in found.changes}


def _cause(group: list[Break], ids: Mapping[str, str], command: str, flags: str) -> BreakGroup:
    worst = min(group, key=lambda each: each.severity is not Severity.ERROR)
    changes = frozenset(change for each in group for change in _changes(each, ids))
    text = "\n".join(f"{graph} {change}" for graph, change in sorted(changes))
    name = sha256(text.encode(errors="replace")).hexdigest()[:8]
    advice = f"{worst.help}. If the break is meant, run `{command} --accept {name} --reason TEXT{flags}`"
    related = tuple(dict.fromkeys(note for each in group for note in each.related))
    finding = Finding(worst.rule, worst.severity, worst.location, worst.message, advice, related)
    return BreakGroup(name, finding, changes)
