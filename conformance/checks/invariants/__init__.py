"""Named invariants. Importing a module registers those in it."""

from conformance.checks.invariants import (
    branches,
    drains,
    events,
    fan_outs,
    isolation,
    resumes,
    saves,
    suspensions,
)
from conformance.checks.invariants.registry import INVARIANTS, check_invariants, find_invariant

__all__ = [
    "INVARIANTS",
    "branches",
    "check_invariants",
    "drains",
    "events",
    "fan_outs",
    "find_invariant",
    "isolation",
    "resumes",
    "saves",
    "suspensions",
]
