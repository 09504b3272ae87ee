import sys

import pytest

from tests.store.verify.deploys import Deploy
from tests.support import needs_openarmature


@pytest.fixture
def deploy(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    deploy = Deploy(tmp_path, "langgraph")
    yield deploy
    deploy.forget()


@pytest.fixture(params=[pytest.param("openarmature", marks=needs_openarmature), "statepin_runtime"])
def versioned_deploy(request, deploy):
    deploy.framework = request.param
    return deploy
