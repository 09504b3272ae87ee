"""Provides a scratch project, and makes a skip a failure where the environment should have everything."""

import os

import pytest

from tests.project import Project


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


@pytest.fixture
def project(tmp_path, monkeypatch, capsysbinary):
    """An empty project, which is the working directory."""
    root = tmp_path / "my project"
    root.mkdir()
    (root / "pyproject.toml").touch()
    monkeypatch.chdir(root)
    for name in ("NO_COLOR", "FORCE_COLOR", "GITHUB_WORKSPACE", "CI_PROJECT_DIR", "STATEPIN_TRACEBACK"):
        monkeypatch.delenv(name, raising=False)
    return Project(root, capsysbinary)
