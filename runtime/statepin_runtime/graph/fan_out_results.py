"""A fan-out instance's result, to its place in a record and back, by the subgraph's field types."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from pydantic_core import from_json

from ..checkpoint.codec import decode, encode_field, encode_untyped
from ..checkpoint.errors import CheckpointValueRefused
from ..checkpoint.fields import holder_of
from ..checkpoint.protocol import FanOutInstanceProgress
from ..checkpoint.trees import untag
from .state import State


@dataclass(frozen=True)
class Outcome:
    values: Mapping[str, Any]
    """By the subgraph's field names."""
    error: Any = None
    replaced_fields: tuple[str, ...] = ()
    """Where middleware gave the value, which therefore need not be of the field's type."""


class ResultCodec:
    def __init__(self, state_cls: type[State], collect_field: str, extra_fields: Iterable[str]) -> None:
        self._state_cls = state_cls
        self._collect_field = collect_field
        self.fields = tuple(dict.fromkeys([collect_field, *extra_fields]))

    def to_progress(self, outcome: Outcome, *, as_json: bool) -> FanOutInstanceProgress:
        if outcome.error is not None:
            return FanOutInstanceProgress("completed", outcome.error, result_is_error=True)
        values, untyped = dict(outcome.values), list(outcome.replaced_fields)
        for name, value in outcome.values.items() if as_json else ():
            try:
                text = encode_field(self._state_cls, name, value)
                if name in untyped:
                    untyped.remove(name)
            except CheckpointValueRefused:
                if name not in untyped:
                    raise
                text = encode_untyped(name, value)
            values[name] = from_json(text)
        result = values.pop(self._collect_field)
        return FanOutInstanceProgress(
            "completed", result, extra_outputs=values, untyped_fields=tuple(untyped)
        )

    def to_outcome(self, progress: FanOutInstanceProgress, *, as_json: bool) -> Outcome:
        """Raises if a value is missing, or no longer fits its field."""
        if progress.result_is_error:
            return Outcome({}, error=progress.result)
        saved = {**progress.extra_outputs, self._collect_field: progress.result}
        values = {}
        for name in self.fields:
            if name not in saved:
                raise LookupError(f"no value was saved for {name!r}")
            if name in progress.untyped_fields:
                values[name] = untag(saved[name]) if as_json else saved[name]
            else:
                holder, held = holder_of(self._state_cls, name), {name: saved[name]}
                values[name] = getattr(decode(holder, held) if as_json else holder.model_validate(held), name)
        return Outcome(values)
