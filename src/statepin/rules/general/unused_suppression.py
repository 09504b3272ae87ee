"""A suppression comment that silences nothing."""

from collections.abc import Iterable, Iterator

from statepin.model.finding import Finding, Severity
from statepin.model.location import Location
from statepin.rules.rule import Rule

NAME = "unused-suppression"


def check(unused: Iterable[tuple[Location, str]]) -> Iterator[Finding]:
    """Takes each rule name that silenced nothing, with its place in the comment."""
    for location, name in unused:
        yield Finding(
            NAME,
            Severity.WARNING,
            location,
            f"this comment ignores {name}, which reports nothing here",
            f"remove {name} from the comment, so that it can't hide a later fault",
        )


RULE = Rule(NAME, check)
