"""Rebuilds stored objects from the classes that the app has imported already, and imports no more."""

import sys
from dataclasses import is_dataclass
from enum import Enum
from typing import Any

from pydantic import BaseModel

from statepin.store.records import OPAQUE, Form, StoredObject
from statepin.store.verify import standard
from statepin.store.verify.app.base import refusals
from statepin.store.verify.verdict import Cause, Impact


class Rebuilder:
    """Rebuilds the value of one field, as LangGraph's serializer would."""

    def __init__(self, key: str) -> None:
        self._key = key
        self.whole = True
        """False if some part couldn't be rebuilt here, though it may be on a resume."""
        self.has_opaque_part = False
        self.causes: list[Cause] = []

    def rebuild(self, value: Any) -> Any:
        """Returns a value with each stored object in it made again, or left as data if it can't be."""
        if isinstance(value, list):
            return [self.rebuild(item) for item in value]
        if isinstance(value, dict):
            return {self.rebuild(key): self.rebuild(item) for key, item in value.items()}
        if not isinstance(value, StoredObject):
            self.has_opaque_part |= value is OPAQUE
            self.whole &= value is not OPAQUE
            return value
        payload = self.rebuild(value.payload)
        if standard.standard_builder(value):
            return standard.rebuilt(StoredObject(value.module, value.name, value.form, payload))
        module = sys.modules.get(value.module)
        # Not getattr, which lets a module import on demand.
        cls: Any = vars(module).get(value.name) if module else None
        if not _holds_data(cls):
            self.whole &= cls is None and module is not None and value.module != "__main__"
            return payload
        try:
            return standard.call(cls, value.form, payload)
        except Exception as error:
            if (
                value.form is not Form.MODEL
                or not issubclass(cls, BaseModel)
                or not isinstance(payload, dict)
            ):
                return payload
            self.causes += refusals(
                error, self._key, Impact.LOSES, f"the {value.name} comes back unvalidated"
            )
            return cls.model_construct(**payload)


def _holds_data(cls: object) -> bool:
    """Stored data may name any function or class, and only these are safe to call with it."""
    if not isinstance(cls, type):
        return False
    return (
        issubclass(cls, BaseModel | Enum)
        or is_dataclass(cls)
        or (issubclass(cls, tuple) and hasattr(cls, "_fields"))
    )
