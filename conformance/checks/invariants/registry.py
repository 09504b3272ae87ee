"""An invariant is a function that measures the evidence. The fixture gives the value it must have."""

import re
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from conformance.checks.matching import as_mapping, match
from conformance.errors import UnknownDirective
from conformance.evidence import Evidence

Measure = Callable[..., object]
M = TypeVar("M", bound=Measure)

# By regular expression. What its groups capture is passed on, after the evidence.
INVARIANTS: dict[str, Measure] = {}


def invariant(*patterns: str) -> Callable[[M], M]:
    def register(measure: M) -> M:
        INVARIANTS.update(dict.fromkeys(patterns, measure))
        return measure

    return register


def find_invariant(name: str) -> re.Match[str]:
    for pattern in [name] if name in INVARIANTS else INVARIANTS:
        if found := re.fullmatch(pattern, name):
            return found
    raise UnknownDirective(f"no invariant is called {name!r}")


def check_invariants(evidence: Evidence, expected: Any, where: str = "invariants") -> None:
    for name, value in as_mapping(expected, where).items():
        found = find_invariant(name)
        match(value, INVARIANTS[found.re.pattern](evidence, *found.groups()), f"{where}.{name}")


def every(results: Iterable[object]) -> bool:
    """Like `all`, but false for nothing: an invariant must not hold because nothing happened."""
    found = list(results)
    return bool(found) and all(found)


def distinct(values: Iterable[object]) -> bool:
    found = list(values)
    return every(found.count(value) == 1 for value in found)
