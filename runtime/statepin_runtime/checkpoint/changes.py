"""Encoding only what has changed in a state since it was last saved."""

from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple, get_origin

from pydantic import BaseModel

from .codec import UNPROVEN_FIELDS, encode, encode_field
from .fields import hooks_on, reads_only_its_value
from .imprints import Imprint
from .trees import SCALARS, has_value_tags
from .values import equal, fields_of


class SectionChange(NamedTuple):
    texts: Mapping[str, bytes]
    whole: bool
    """Whether `texts` is all that the section holds now, or only what was written since the last save."""
    appended: Mapping[str, bytes] = {}
    """For each stored list that has only grown, a JSON list of its new items."""


class StateEncoder:
    """Encodes the successive states of one graph. After it has raised, it must not be used again."""

    def __init__(self) -> None:
        self._state: Any = None
        self._known: dict[str, Any] | None = None
        """What each field held: a scalar as it is, and anything else as a `_Remembered`."""

    def changes_to(self, state: Any) -> SectionChange:
        """`state` may share mutable values with the one before, but is a new object if anything changed."""
        before, self._state = self._state, state
        if state is before:
            return SectionChange({}, False)
        if self._known is not None and type(state) is type(before) and _is_divisible(state):
            # Whatever a field can't do alone, the whole state either does or is refused for.
            with suppress(Exception):
                return self._field_changes(state, self._known)
        texts, self._known = encode(state), None
        if _is_divisible(state) and not any(map(has_value_tags, texts.values())):
            with suppress(Exception):
                self._known = {name: _remember(value) for name, value in fields_of(state).items()}
        return SectionChange(texts, True)

    def _field_changes(self, state: BaseModel, known: dict[str, Any]) -> SectionChange:
        cls, values = type(state), vars(state)
        if _has_validators(cls) and not equal(fields_of(state), fields_of(_validated_again(state))):
            raise ValueError("a validator changes the state")
        texts, appended = {}, {}
        for name, old in known.items():
            value = values[name]
            if value is old:
                continue
            added = old.items_added_by(value) if type(old) is _Remembered else None
            if added == []:
                continue
            if added and old.imprint and _is_plain_list(cls, name):
                text = appended[name] = encode_field(cls, name, added)
                old.imprint.extend(added)
            else:
                text = texts[name] = encode_field(cls, name, value)
                known[name] = _remember(value)
            if has_value_tags(text):
                raise ValueError("one tagged value changes how all the fields of a state are read")
        return SectionChange(texts, False, appended)


class _Remembered:
    """The imprint of a list's items, or of any other value as the one item."""

    def __init__(self, value: Any) -> None:
        self.is_list = type(value) is list
        self.imprint = Imprint()
        self.imprint.extend(value if self.is_list else [value])

    def items_added_by(self, value: Any) -> list[Any] | None:
        """None unless `value` is as it was, but for new items at the end of a list."""
        if self.is_list != (type(value) is list):
            return None
        items, count = value if self.is_list else [value], len(self.imprint)
        return items[count:] if self.imprint.matches(items[:count]) else None


def _remember(value: Any) -> Any:
    return value if type(value) in SCALARS else _Remembered(value)


def _validated_again(state: BaseModel) -> BaseModel:
    return type(state).model_validate(fields_of(state), by_name=True)


def _is_divisible(state: Any) -> bool:
    """Whether each field's text is all there is to store, and can be proven without the others."""
    cls: type = type(state)
    return (
        _has_independent_fields(cls)
        and len(state.model_fields_set) == len(state.__pydantic_fields__)
        and UNPROVEN_FIELDS not in vars(state)
    )


@lru_cache(maxsize=1024)
def _has_independent_fields(cls: type) -> bool:
    if not issubclass(cls, BaseModel) or cls.model_config.get("extra") == "allow":
        return False
    hooks = cls.__pydantic_decorators__
    return (
        not (hooks.field_serializers or hooks.model_serializers or hooks.validators or hooks.root_validators)
        and all(hook.info.mode == "after" for hook in hooks.model_validators.values())
        and all(
            hook.info.mode == "after" or reads_only_its_value(hook)
            for hook in hooks.field_validators.values()
        )
        and not any(
            field.exclude or getattr(field, "exclude_if", None) for field in cls.model_fields.values()
        )
    )


@lru_cache(maxsize=1024)
def _has_validators(cls: type[BaseModel]) -> bool:
    return bool(cls.__pydantic_decorators__.model_validators or cls.__pydantic_decorators__.field_validators)


@lru_cache(maxsize=4096)
def _is_plain_list(cls: type[BaseModel], name: str) -> bool:
    """Whether a field's JSON is that of its items, one by one. Metadata that can be called are reducers."""
    field, validators = cls.model_fields[name], hooks_on(name, cls.__pydantic_decorators__.field_validators)
    return (
        (get_origin(field.annotation) or field.annotation) is list
        and all(map(callable, field.metadata))
        and all(hook.info.mode == "after" for hook in validators.values())
    )
