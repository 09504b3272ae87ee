"""Every case passes on the engine: the project's own, or those in $STATEPIN_TEST_FIXTURES."""

import os
from pathlib import Path

import pytest

from conformance.loading import fixture_files, read_cases
from conformance.runner import run_case
from tests.conformance.corpus import FIXTURES

FOLDER = Path(os.environ.get("STATEPIN_TEST_FIXTURES") or FIXTURES)
CASES = [case for path in fixture_files([FOLDER]) for case in read_cases(path)]


def test_there_are_cases():
    assert CASES, f"no fixture is in {FOLDER}"


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.label.removeprefix(f"{FOLDER}/"))
def test_case_passes(case):
    run_case(case.document)
