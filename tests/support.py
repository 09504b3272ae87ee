"""Helpers that tests of every area share."""

import importlib.util
import os
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parent.parent

needs_openarmature = pytest.mark.skipif(
    importlib.util.find_spec("openarmature") is None,
    reason="openarmature needs Python 3.12 or newer",
)

POSTGRES_DSN = os.environ.get("STATEPIN_TEST_POSTGRES", "")
needs_postgres = pytest.mark.skipif(
    not POSTGRES_DSN, reason="no PostgreSQL server: set STATEPIN_TEST_POSTGRES to its URL"
)
