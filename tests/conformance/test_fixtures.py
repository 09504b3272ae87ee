"""The project's own fixtures pass on the engine."""

import pytest

from conformance.runner import run_case
from tests.conformance.corpus import CASES


@pytest.mark.parametrize("label", CASES)
def test_case_passes(label):
    run_case(CASES[label])
