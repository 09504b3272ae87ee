"""The hook, as pre-commit installs and runs it at a real commit."""

import shutil
import subprocess
import sys
import sysconfig

import pytest
import yaml

from statepin.cli import main
from tests.project import CHILD, PARENT, SHADOWED, git, write
from tests.support import REPOSITORY


def publish_hook(folder):
    folder.mkdir()
    for name in ("pyproject.toml", "README.md", ".pre-commit-hooks.yaml"):
        shutil.copy(REPOSITORY / name, folder)
    for name in ("src", "runtime"):
        shutil.copytree(REPOSITORY / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "release"]):
        git(folder, *words)
    return git(folder, "rev-parse", "HEAD").decode().strip()


def test_the_hook_stops_a_commit_that_makes_an_untouched_file_wrong(tmp_path, monkeypatch):
    revision = publish_hook(tmp_path / "statepin")
    config = {"repos": [{"repo": str(tmp_path / "statepin"), "rev": revision, "hooks": [{"id": "statepin"}]}]}
    shop = tmp_path / "shop"
    write(shop, {".pre-commit-config.yaml": yaml.safe_dump(config), "rush.py": CHILD})
    write(shop, {"orders.py": PARENT.replace("v1", "v2")})
    monkeypatch.setenv("PRE_COMMIT_HOME", str(tmp_path / "home"))
    # pip builds the hook with this environment's packages, so that the test needs no network.
    monkeypatch.setenv("PYTHONPATH", sysconfig.get_path("purelib"))
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_NO_BUILD_ISOLATION", "0")
    git(shop, "init", "-q")
    git(shop, "add", ".")
    subprocess.run([sys.executable, "-m", "pre_commit", "install"], cwd=shop, check=True, capture_output=True)
    git(shop, "commit", "-m", "both at v2")
    assert list((tmp_path / "home").glob("repo*/py_env*/bin/statepin"))
    assert git(shop, "status", "--short") == b""

    write(shop, {"orders.py": PARENT})
    with pytest.raises(subprocess.CalledProcessError) as refusal:
        git(shop, "commit", "-m", "only the parent", "orders.py")
    report = refusal.value.stderr.decode()
    assert f"[{SHADOWED}]" in report and "rush.py:5" in report


def test_the_project_passes_its_own_hook(monkeypatch, capsys):
    [hook] = yaml.safe_load((REPOSITORY / ".pre-commit-config.yaml").read_text())["repos"][0]["hooks"]
    monkeypatch.chdir(REPOSITORY)
    status = main([*hook["entry"].split()[1:], *hook["args"], "--no-cache"])
    assert status == 0, capsys.readouterr()
