"""Finds suppression comments that silence nothing."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from statepin.errors import suggestion
from statepin.model.finding import Edit, Finding, Fix, Severity
from statepin.model.location import Location
from statepin.rules.rule import Rule

NAME = "unused-suppression"


class UnusedSuppression(NamedTuple):
    """A name in a suppression comment, or a whole comment, that silenced no finding."""

    location: Location
    name: str
    """Empty if the comment names nothing."""
    known: Sequence[str]
    """Every name that a comment may hold."""
    removal: Edit | None = None


def check(suppressions: Iterable[UnusedSuppression]) -> Iterator[Finding]:
    """Reports each unused suppression, with a fix that removes it where that is safe."""
    for location, name, known, removal in suppressions:
        if not name:
            message = "this comment names no rule, so it ignores nothing"
            advice = "write `# statepin: ignore RULE`, with commas between rules and no brackets"
        elif name not in known:
            message = f"this comment ignores {name}, but there is no such rule"
            advice = "correct the name or remove it" + suggestion(name, known)
        else:
            message = f"this comment ignores {name}, which reports nothing here"
            advice = f"remove {name} from the comment, so that it can't hide a later fault"
        fix = Fix(f"Remove the unused suppression of {name}", (removal,), safe=True) if removal else None
        yield Finding(NAME, Severity.WARNING, location, message, advice, fix=fix)


RULE = Rule(NAME, check)
