"""How an invocation ends when it does not fail."""

from dataclasses import dataclass
from typing import Any, Generic, Literal

from ..checkpoint.errors import CategorisedError
from ..checkpoint.protocol import SignalDescriptor
from .state import State, StateT


@dataclass(frozen=True)
class Completed(Generic[StateT]):
    """A run that reached END, with its final state."""

    invocation_id: str
    correlation_id: str
    state: StateT
    outcome: Literal["completed"] = "completed"


@dataclass(frozen=True)
class Suspended(Generic[StateT]):
    """A run that is stored, and waits for the signal that `descriptor` names."""

    invocation_id: str
    correlation_id: str
    state: StateT
    descriptor: SignalDescriptor
    node_name: str
    """The node of the outermost graph at which the run waits."""
    namespace: tuple[str, ...]
    """The names from that node down to the one that called `suspend`."""
    subgraph_states: tuple[State, ...] = ()
    """The states of the subgraphs in which the run waits, outermost first."""
    outcome: Literal["suspended"] = "suspended"


class RunSuspended(CategorisedError):
    """`invoke` has no final state to return, as the run suspended. It is no failure, and no GraphError."""

    category = "run_suspended"

    def __init__(self, outcome: Suspended[Any]) -> None:
        super().__init__(
            f"run {outcome.invocation_id!r} is stored, and waits for {outcome.descriptor.signal_id!r}; "
            "invoke_for_outcome() and resume() return this outcome, where invoke() raises it"
        )
        self.outcome = outcome
        self.invocation_id = outcome.invocation_id
