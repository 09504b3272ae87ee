"""What every kind of node provides, and the plain kind."""

from __future__ import annotations

import inspect
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Generic

from .context import Frame
from .dispatch import Dispatch, Update
from .middleware._core import Middleware
from .state import State, StateT

if TYPE_CHECKING:
    from .compiled import CompiledGraph


class Node(ABC, Generic[StateT]):
    name: str
    middleware: tuple[Middleware, ...]
    is_step: ClassVar[bool] = True
    """Whether the node has a step number, events and a position of its own."""
    runs_graphs: ClassVar[bool] = True

    @abstractmethod
    def execute(self, dispatch: Dispatch, frame: Frame, state: StateT) -> Awaitable[Update]:
        """Make one attempt. `state` is the frame's, unless middleware passed on another."""

    def subgraphs(self) -> Iterable[CompiledGraph[Any]]:
        return ()

    def check(self, parent: type[State]) -> Iterable[str]:
        """Raise if the node does not fit its graph's state. Return the fields that it round-trips."""
        return ()


@dataclass(frozen=True)
class FunctionNode(Node[StateT]):
    name: str
    fn: Callable[[StateT], Awaitable[Mapping[str, Any]]]
    middleware: tuple[Middleware, ...] = ()
    runs_graphs: ClassVar[bool] = False

    def execute(self, dispatch: Dispatch, frame: Frame, state: StateT) -> Awaitable[Update]:
        return dispatch.attempt(self._call, state)

    def _call(self, state: StateT) -> Awaitable[Update]:
        result = self.fn(state)
        if not inspect.isawaitable(result):
            raise TypeError(
                f"a node must be an async function, but this one returned {type(result).__name__}"
            )
        return result
