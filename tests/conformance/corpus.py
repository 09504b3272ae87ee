"""The project's own fixtures, each run once for all the tests that look at its evidence."""

from functools import cache

from conformance.loading import fixture_files, parse_case, read_cases
from conformance.runner import observe
from tests.support import REPOSITORY

FIXTURES = REPOSITORY / "conformance" / "fixtures"
CASES = {
    case.label.removeprefix(f"{FIXTURES}/"): case.document
    for path in fixture_files([FIXTURES])
    for case in read_cases(path)
}


@cache
def assertions_of(label):
    """Every assertion that a case makes of its runs, as (evidence, name, expected value)."""
    case = parse_case(CASES[label])
    observed = [(evidence, part) for evidence, part in observe(case) if part]
    found = [(evidence, name, value) for evidence, part in observed for name, value in part.assertions()]
    return found + [
        (evidence, "invariants", case.invariants) for evidence, _ in observed[-1:] if case.invariants
    ]
