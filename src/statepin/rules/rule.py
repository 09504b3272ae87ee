"""Defines what a rule's module must provide."""

from collections.abc import Callable, Iterable
from typing import Generic, NamedTuple, TypeVar

from statepin.model.finding import Finding

Subject = TypeVar("Subject")
Found = TypeVar("Found", bound=Finding)


class Rule(NamedTuple, Generic[Subject, Found]):
    """A rule's module holds one of these as `RULE`, and its page lies beside it, ending in `.md`."""

    name: str
    check: Callable[[Subject], Iterable[Found]]
    on_by_default: bool = True
