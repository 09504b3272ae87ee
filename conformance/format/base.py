"""What all directives share."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict

from conformance.errors import UnknownDirective

T = TypeVar("T")
Values = dict[str, Any]


class Directive(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, defer_build=True)

    def given(self, *names: str) -> list[str]:
        """Those of the names that the fixture wrote out."""
        return [name for name in names if name in self.model_fields_set]

    def require_one_of(self, *names: str) -> None:
        if len(self.given(*names)) != 1:
            raise ValueError(f"needs exactly one of {', '.join(names)}")

    def refuse(self, *names: str, reason: str) -> None:
        """Keep a key from being accepted where nothing would act on it."""
        if unused := self.given(*names):
            raise ValueError(f"{', '.join(unused)} has no effect {reason}")


def look_up(table: Mapping[str, T], name: str, kind: str) -> T:
    if name not in table:
        raise UnknownDirective(f"no {kind} is called {name!r}")
    return table[name]
