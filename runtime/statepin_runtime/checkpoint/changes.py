"""Encoding only what has changed in a state since it was last saved."""

from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple, get_args, get_origin

from pydantic import BaseModel

from .codec import UNPROVEN_FIELDS, comes_back_beside_tags, encode, encode_field
from .fields import CONVERTERS, holder_of, hooks_on, reads_only_its_value
from .imprints import Imprint
from .trees import SCALARS, has_value_tags
from .values import equal, fields_of, unvalidated


class SectionChange(NamedTuple):
    texts: Mapping[str, bytes]
    whole: bool
    """Whether `texts` is all that the section holds now, or only what was written since the last save."""
    appended: Mapping[str, bytes] = {}
    """For each stored list or dict that has only grown, the JSON of one that has just the new items."""


class StateEncoder:
    """Encodes the successive states of one graph. After it has raised, it must not be used again."""

    def __init__(self) -> None:
        self._state: Any = None
        self._known: dict[str, Any] | None = None
        """What each field held: a scalar as it is, and anything else as a `_Remembered`."""
        self._tagged: set[str] = set()
        """The fields that hold a tagged value. One is enough to change how all the fields are read."""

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
        self._tagged = {name for name, text in texts.items() if has_value_tags(text)}
        with suppress(Exception):
            if _is_divisible(state) and (not self._tagged or comes_back_beside_tags(state, texts)):
                self._known = {name: _remember(value) for name, value in fields_of(state).items()}
        return SectionChange(texts, True)

    def _field_changes(self, state: BaseModel, known: dict[str, Any]) -> SectionChange:
        """Raises if only the encoding of the whole state can tell what to store."""
        cls, values = type(state), vars(state)
        if _has_validators(cls) and not equal(fields_of(state), fields_of(_validated_again(state))):
            raise ValueError("a validator changes the state")
        texts, appended, had_tags = {}, {}, bool(self._tagged)
        for name, old in known.items():
            value = values[name]
            if value is old:
                continue
            added = old.items_added_by(value) if type(old) is _Remembered else None
            if added == []:
                continue
            if added and old.imprint and old.kind is _growable_kind(cls, name):
                value = added if old.kind is list else dict(zip(added[::2], added[1::2], strict=True))
                text = appended[name] = encode_field(cls, name, value)
                old.imprint.extend(added)
            else:
                text = texts[name] = encode_field(cls, name, value)
                known[name] = _remember(value)
                self._tagged.discard(name)
            if has_value_tags(text):
                self._tagged.add(name)
            if had_tags:
                holder = unvalidated(holder_of(cls, name), {name: value})
                if not comes_back_beside_tags(holder, {name: text}):
                    raise ValueError("the field needs another form")
        if had_tags != bool(self._tagged):
            raise ValueError("the other fields will be read in another way")
        return SectionChange(texts, False, appended)


class _Remembered:
    """The imprint of what a field held."""

    def __init__(self, value: Any) -> None:
        self.kind = type(value)
        self.imprint = Imprint()
        self.imprint.extend(_items_of(value))

    def items_added_by(self, value: Any) -> list[Any] | None:
        """None unless `value` is as it was, but for new items at the end of a list or a dict."""
        if type(value) is not self.kind:
            return None
        items, count = _items_of(value), len(self.imprint)
        return items[count:] if self.imprint.matches(items[:count]) else None


def _items_of(value: Any) -> list[Any]:
    """A list's items, a dict's keys and values in turn, or any other value as the one item."""
    if type(value) is dict:
        return list(chain.from_iterable(value.items()))
    return value if type(value) is list else [value]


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
    hooks, fields = cls.__pydantic_decorators__, cls.model_fields.values()
    if hooks.model_serializers or hooks.validators or hooks.root_validators:
        return False
    # These get the stored JSON, and so must not need another field to make sense of it.
    converters: list[Any] = [hook for hook in hooks.field_validators.values() if hook.info.mode != "after"]
    converters += [item for field in fields for item in field.metadata if isinstance(item, CONVERTERS)]
    return (
        all(map(reads_only_its_value, converters))
        and all(hook.info.mode == "after" for hook in hooks.model_validators.values())
        and not any(field.exclude or getattr(field, "exclude_if", None) for field in fields)
    )


@lru_cache(maxsize=1024)
def _has_validators(cls: type[BaseModel]) -> bool:
    return bool(cls.__pydantic_decorators__.model_validators or cls.__pydantic_decorators__.field_validators)


@lru_cache(maxsize=4096)
def _growable_kind(cls: type[BaseModel], name: str) -> type | None:
    """`list` or `dict`, if the field is one whose JSON is that of its items, one by one."""
    field, hooks = cls.model_fields[name], cls.__pydantic_decorators__
    validators = hooks_on(name, hooks.field_validators)
    if hooks_on(name, hooks.field_serializers):
        return None
    # The metadata that can be called are reducers.
    if not all(map(callable, field.metadata)) or any(
        hook.info.mode != "after" for hook in validators.values()
    ):
        return None
    kind = get_origin(field.annotation) or field.annotation
    # Keys of other types may differ from each other, and still have one text.
    if kind is dict and get_args(field.annotation)[:1] == (str,):
        return dict
    return list if kind is list else None
