"""Rebuilds values of the standard library from a fixed list, never by importing a stored name."""

import ipaddress
from collections import deque
from collections.abc import Callable
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from functools import cache
from pathlib import Path
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

from pydantic import SecretBytes, SecretStr, TypeAdapter, ValidationError

from statepin.evolution.diff.builtins import admits
from statepin.store.records import Form, StoredObject

_SCALARS: dict[str, type] = {
    "None": type(None),
    **{cls.__name__: cls for cls in (bool, int, float, complex, str, bytes)},
    **{cls.__name__: cls for cls in (date, datetime, time, timedelta, Decimal, Path, UUID)},
}
_ADDRESSES = (f"IPv{version}{kind}" for version in (4, 6) for kind in ("Address", "Interface", "Network"))
_CLASSES = (
    set,
    frozenset,
    deque,
    date,
    time,
    timedelta,
    timezone,
    Decimal,
    UUID,
    ZoneInfo,
    SecretStr,
    SecretBytes,
)

_BUILDERS: dict[tuple[str, str], Callable[..., object]] = {
    **{(cls.__module__.partition(".")[0], cls.__name__): cls for cls in _CLASSES},
    **{("ipaddress", name): getattr(ipaddress, name) for name in _ADDRESSES},
    **{("pathlib", name): Path for name in ("Path", "PosixPath", "WindowsPath")},
    ("datetime", "datetime"): datetime.fromisoformat,
}


def standard_builder(instance: StoredObject) -> Callable[..., object] | None:
    """Returns what rebuilds a stored object, if its class is on the list."""
    return _BUILDERS.get((instance.module.partition(".")[0], instance.name))


def call(builder: Callable[..., object], form: Form, payload: Any) -> object:
    """Calls a class or a function with stored data, in the form that it was stored for."""
    if form in (Form.KEYWORDS, Form.MODEL):
        return builder(**payload)
    return builder(*payload) if form is Form.ARGUMENTS else builder(payload)


def rebuilt(value: object) -> object:
    """Rebuilds a standard value as LangGraph would, which leaves plain data if the class refuses it."""
    if not isinstance(value, StoredObject) or (builder := standard_builder(value)) is None:
        return value
    payload = value.payload
    if isinstance(payload, dict):
        payload = {name: rebuilt(part) for name, part in payload.items()}
    elif isinstance(payload, list) and value.form is Form.ARGUMENTS:
        payload = [rebuilt(part) for part in payload]
    try:
        return call(builder, value.form, payload)
    except (ValueError, TypeError, LookupError, ArithmeticError, AttributeError, OSError):
        return payload


def is_scalar(value: object, name: str, *, validated: bool) -> bool:
    """Tells whether a value is of a standard type, or pydantic would convert it to that."""
    if isinstance(value, _SCALARS[name]) or admits(name, type(value).__name__):
        return True
    if not validated:
        return False
    try:
        _adapter(name).validate_python(value)
    except (ValidationError, TypeError):
        return False
    return True


@cache
def _adapter(name: str) -> TypeAdapter[object]:
    return TypeAdapter(_SCALARS[name])
