"""Makes a skipped test a failure where the environment is meant to have everything."""

import os

import pytest


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _without_skip((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _without_skip((yield))


def _without_skip(report):
    if report.skipped and os.environ.get("STATEPIN_TEST_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"STATEPIN_TEST_NO_SKIPS is set, and this was skipped: {report.longrepr}"
    return report
