"""What a record keeps of a state, which may be an instance of a subclass of the declared class."""

from functools import lru_cache
from typing import Any, Literal, get_args, get_origin

from ..checkpoint.codec import UNPROVEN_FIELDS
from ..checkpoint.fields import hooks_on
from ..checkpoint.values import fields_of, unvalidated
from .diagnostics import UndeclaredFieldsWarning
from .field_types import alternatives
from .state import State, StateT


def as_declared(declared: type[StateT], state: State) -> StateT:
    """A shallow copy, of exactly the declared class. A node that assigns to `state` can't reach it."""
    values = vars(state)
    kept = {name: values[name] for name in declared.__pydantic_fields__ if name in values}
    if type(state) is not declared and (redeclared := _redeclared_fields(declared, type(state))):
        kept[UNPROVEN_FIELDS] = redeclared
    return unvalidated(declared, kept, state)


def subclass_warning(declared: type[State], state: State) -> UndeclaredFieldsWarning | None:
    copy = as_declared(declared, state)
    kept = fields_of(copy)
    dropped = [name for name in fields_of(state) if name not in kept]
    redeclared = vars(copy).get(UNPROVEN_FIELDS, ())
    return (
        UndeclaredFieldsWarning(declared, type(state), dropped, redeclared) if dropped or redeclared else None
    )


@lru_cache(maxsize=1024)
def _redeclared_fields(declared: type[State], actual: type[State]) -> tuple[str, ...]:
    """The fields in which the subclass allows values that the declared class may change or refuse."""
    return tuple(
        name
        for name, field in declared.model_fields.items()
        if not _is_within(actual.model_fields[name].annotation, field.annotation)
        or any(check not in _checks(actual, name) for check in _checks(declared, name))
    )


def _is_within(narrow: Any, wide: Any) -> bool:
    allowed = [kind for kind, _ in alternatives(wide)]
    return all(
        kind in allowed or (get_origin(kind) is Literal and all(type(v) in allowed for v in get_args(kind)))
        for kind, _ in alternatives(narrow)
    )


def _checks(cls: type[State], name: str) -> list[Any]:
    """A field's constraints and validators. The metadata that can be called are reducers."""
    hooks = hooks_on(name, cls.__pydantic_decorators__.field_validators).values()
    validators = [getattr(hook.func, "__func__", hook.func) for hook in hooks]
    return validators + [item for item in cls.model_fields[name].metadata if not callable(item)]
