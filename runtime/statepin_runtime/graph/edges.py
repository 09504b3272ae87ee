"""Edges, and the `END` that they may lead to."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Final, Generic

from .state import StateT


class EndSentinel:
    """The type of `END`. It is not a string, so a node may be named "END"."""

    def __repr__(self) -> str:
        return "END"


END: Final = EndSentinel()


@dataclass(frozen=True)
class StaticEdge:
    source: str
    target: str | EndSentinel


@dataclass(frozen=True)
class ConditionalEdge(Generic[StateT]):
    source: str
    fn: Callable[[StateT], str | EndSentinel]
