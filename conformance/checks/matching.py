"""Compares a value from a fixture with one from the engine."""

import dataclasses
import math
import uuid
from collections.abc import Callable, Mapping
from typing import Any

from pydantic import BaseModel

from conformance.errors import InvalidFixture, Mismatch, UnknownDirective
from conformance.format.base import Values


class View(dict[str, object]):
    """What can be asserted of something. A fixture names the keys it cares about, and no others."""


@dataclasses.dataclass(frozen=True)
class Test:
    """Stands in a view for a key that is not a plain comparison, such as a lower bound."""

    actual: object
    accepts: Callable[[Any], bool]


def is_uuid4(value: object) -> bool:
    try:
        return isinstance(value, str) and str(parsed := uuid.UUID(value)) == value and parsed.version == 4
    except ValueError:
        return False


TOKENS: dict[str, Callable[[object], bool]] = {
    "<uuid>": is_uuid4,
    "<timestamp>": lambda value: isinstance(value, float) and value > 0,
    "<any-string>": lambda value: isinstance(value, str) and value != "",
}


def match(expected: object, actual: object, where: str) -> None:
    if isinstance(actual, BaseModel):
        actual = actual.model_dump()
    if isinstance(actual, View):
        for key, value in as_mapping(expected, where).items():
            if key not in actual:
                raise UnknownDirective(f"{where}: can't assert {key!r}, only {', '.join(actual)}")
            match(value, actual[key], f"{where}.{key}")
    elif isinstance(expected, dict) and isinstance(actual, Mapping) and expected.keys() == actual.keys():
        for key, value in expected.items():
            match(value, actual[key], f"{where}.{key}")
    elif isinstance(expected, list) and isinstance(actual, list | tuple):
        if len(expected) != len(actual):
            shown = "" if any(isinstance(each, View) for each in actual) else f": {actual!r}"
            raise Mismatch(f"{where}: expected {len(expected)} entries, got {len(actual)}{shown}")
        for index, value in enumerate(expected):
            match(value, actual[index], f"{where}[{index}]")
    elif not _accepts(expected, actual):
        got = actual.actual if isinstance(actual, Test) else actual
        raise Mismatch(f"{where}: expected {expected!r}, got {got!r}")


def as_mapping(written: object, where: str) -> Values:
    if not isinstance(written, dict) or not written:
        raise InvalidFixture(f"{where} must be a mapping with something in it, not {written!r}")
    return written


def as_list(written: object, where: str) -> list[Any]:
    if not isinstance(written, list):
        raise InvalidFixture(f"{where} must be a list, not {written!r}")
    return written


def _accepts(expected: object, actual: object) -> bool:
    if isinstance(actual, Test):
        return actual.accepts(expected)
    if isinstance(expected, str) and expected in TOKENS:
        return TOKENS[expected](actual)
    if isinstance(actual, float) and isinstance(expected, int | float) and not isinstance(expected, bool):
        return math.isclose(expected, actual)
    # To Python, True equals 1.
    return expected == actual and isinstance(expected, bool) == isinstance(actual, bool)
