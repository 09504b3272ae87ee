import pytest

from tests.store.verify.conftest import deploy as deploy
from tests.support import needs_postgres


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr("statepin.store.migrate.migrator._FIRST_LOOK", 0)


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=needs_postgres)])
def either_deploy(request, deploy):
    if request.param == "postgres":
        deploy.address = request.getfixturevalue("postgres_url")
    return deploy
