import pytest

from tests.cli.project import Project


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
