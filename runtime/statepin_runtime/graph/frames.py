"""How far one graph has come, and which call of the middleware around it is running it."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from typing import Any

from pydantic_core import to_json

from ..checkpoint.values import equal, members
from .state import State


@dataclass(eq=False)
class Frame:
    """One graph's progress. `child` is the subgraph that `next_node` is running, if any."""

    state_cls: type[State]
    state: State
    next_node: str | None
    call: str = ""
    """The call of `next` that started this graph, as `Calls` names it."""
    child: Frame | None = None
    restored_child: Frame | None = None
    """A child that came from a record, until its call takes it up."""
    first_attempt: int = 0
    """The attempt in which `next_node` suspended, and with which it goes on."""
    steps: int = 0

    def with_descendants(self) -> list[Frame]:
        """This frame and the running subgraphs' under it, outermost first."""
        return [self, *self.child.with_descendants()] if self.child else [self]

    def advance(self, state: State, next_node: str | None) -> None:
        self.state, self.next_node = state, next_node
        self.child = self.restored_child = None
        self.first_attempt = 0
        self.steps += 1


class Calls:
    """Names the calls that middleware makes to `next`, so that a resume gives each its own progress.

    The first is named "". A later one is named for how its state differs from the first's. A call that
    fails frees its name, so a retry with the same state counts as the same call.
    """

    def __init__(self) -> None:
        self._first_state: Any = None
        self._taken: set[str] = set()

    @contextmanager
    def begin(self, state: Any) -> Iterator[str]:
        if self._first_state is None:
            self._first_state = state
        stem = "" if state is self._first_state else self._digest_of_changes(state)
        names = (f"{stem}#{repeat}" if repeat else stem for repeat in count())
        name = next(name for name in names if name not in self._taken)
        self._taken.add(name)
        try:
            yield name
        except BaseException:
            self._taken.remove(name)
            raise

    def _digest_of_changes(self, state: Any) -> str:
        first, values = members(self._first_state) or {}, members(state) or {}
        changes = {name: value for name, value in values.items() if not equal(value, first.get(name))}
        text = to_json(changes, serialize_unknown=True, bytes_mode="base64")
        return hashlib.sha256(text).hexdigest()[:16] if changes else ""
