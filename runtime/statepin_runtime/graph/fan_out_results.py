"""A fan-out instance's result, to its place in a record and back, by the subgraph's field types."""

import inspect
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

from pydantic import BaseModel, create_model, field_serializer, field_validator
from pydantic_core import from_json

from ..checkpoint.codec import decode, encode, encode_untyped, is_own_json_form
from ..checkpoint.errors import CheckpointValueRefused
from ..checkpoint.protocol import FanOutInstanceProgress
from ..checkpoint.trees import untag
from ..checkpoint.values import unvalidated
from .field_types import hooks_on
from .state import State


@dataclass(frozen=True)
class Outcome:
    values: Mapping[str, Any]
    """By the subgraph's field names."""
    error: Any = None
    replaced_fields: tuple[str, ...] = ()
    """Where middleware gave the value, which therefore need not be of the field's type."""


def _holder(cls: type[State], name: str) -> type[BaseModel]:
    """A model with one field of `cls`, and those of its hooks that can do without the other fields."""
    field, hooks = cls.model_fields[name], cls.__pydantic_decorators__
    methods: dict[str, Any] = {}
    validates: Any = field_validator
    serializes: Any = field_serializer
    for key, check in hooks_on(name, hooks.field_validators).items():
        if len(inspect.signature(check.func).parameters) == 1:
            methods[key] = validates(name, mode=check.info.mode)(staticmethod(check.func))
    for key, dump in hooks_on(name, hooks.field_serializers).items():
        methods[key] = serializes(name, mode=dump.info.mode, when_used=dump.info.when_used)(dump.func)
    config: Any = {key: value for key, value in cls.model_config.items() if key != "alias_generator"}
    annotation = Annotated[field.annotation, *field.metadata] if field.metadata else field.annotation
    definition: Any = {name: (annotation, ...)}
    return create_model(cls.__name__, __config__=config, __validators__=methods, **definition)


class ResultCodec:
    def __init__(self, state_cls: type[State], collect_field: str, extra_fields: Iterable[str]) -> None:
        self._state_cls = state_cls
        self._collect_field = collect_field
        self.fields = tuple(dict.fromkeys([collect_field, *extra_fields]))

    @cached_property
    def _holders(self) -> dict[str, type[BaseModel]]:
        return {name: _holder(self._state_cls, name) for name in self.fields}

    def to_progress(self, outcome: Outcome, *, as_json: bool) -> FanOutInstanceProgress:
        if outcome.error is not None:
            return FanOutInstanceProgress("completed", outcome.error, result_is_error=True)
        values, untyped = dict(outcome.values), list(outcome.replaced_fields)
        for name, value in outcome.values.items() if as_json else ():
            if name not in untyped and is_own_json_form(self._holders[name], name, value):
                continue
            try:
                text = encode(unvalidated(self._holders[name], {name: value}))[name]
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
        for name, holder in self._holders.items():
            if name not in saved:
                raise LookupError(f"no value was saved for {name!r}")
            if name in progress.untyped_fields:
                values[name] = untag(saved[name]) if as_json else saved[name]
            else:
                held = {name: saved[name]}
                values[name] = getattr(decode(holder, held) if as_json else holder.model_validate(held), name)
        return Outcome(values)
