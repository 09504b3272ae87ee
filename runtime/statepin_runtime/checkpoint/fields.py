"""One field of a state class, apart from the others: its hooks, and a model that holds only it."""

import inspect
from collections.abc import Mapping
from functools import lru_cache
from typing import Annotated, Any

from pydantic import (
    BaseModel,
    BeforeValidator,
    PlainValidator,
    WrapValidator,
    create_model,
    field_serializer,
    field_validator,
)

CONVERTERS = (BeforeValidator, PlainValidator, WrapValidator)
"""The validators in `Annotated` that get a value before the field's type does."""


def hooks_on(name: str, hooks: Mapping[str, Any]) -> dict[str, Any]:
    """Of a class's field validators or serializers, those that apply to one field."""
    return {key: hook for key, hook in hooks.items() if {name, "*"} & {*hook.info.fields}}


def reads_only_its_value(validator: Any) -> bool:
    """Whether a validator takes nothing through which it could see other fields."""
    return len(inspect.signature(validator.func).parameters) == 1


@lru_cache(maxsize=4096)
def holder_of(cls: type[BaseModel], name: str) -> type[BaseModel]:
    """A model with one field of `cls`, and those of its hooks that can do without the other fields."""
    field, hooks = cls.model_fields[name], cls.__pydantic_decorators__
    methods: dict[str, Any] = {}
    validates: Any = field_validator
    serializes: Any = field_serializer
    for key, check in hooks_on(name, hooks.field_validators).items():
        if reads_only_its_value(check):
            methods[key] = validates(name, mode=check.info.mode)(staticmethod(check.func))
    for key, dump in hooks_on(name, hooks.field_serializers).items():
        methods[key] = serializes(name, mode=dump.info.mode, when_used=dump.info.when_used)(dump.func)
    config: Any = {key: value for key, value in cls.model_config.items() if key != "alias_generator"}
    annotation = Annotated[field.annotation, *field.metadata] if field.metadata else field.annotation
    definition: Any = {name: (annotation, ...)}
    return create_model(cls.__name__, __config__=config, __validators__=methods, **definition)
