"""What a rule is."""

from collections.abc import Callable, Iterable
from typing import Generic, NamedTuple, TypeVar

from statepin.model.finding import Finding

Subject = TypeVar("Subject")


class Rule(NamedTuple, Generic[Subject]):
    """A rule's module holds one of these as `RULE`, and its page lies beside it, ending in `.md`."""

    name: str
    check: Callable[[Subject], Iterable[Finding]]
    on_by_default: bool = True
