"""Real processes that are killed part of the way through."""

import subprocess
import sys

import pytest

from tests.support import REPOSITORY, needs_postgres


@pytest.mark.parametrize("on_postgres", [False, pytest.param(True, marks=needs_postgres)])
def test_a_kill_harms_no_thread_and_the_next_run_finishes(request, on_postgres):
    where = ["--postgres", request.getfixturevalue("postgres_url")] if on_postgres else []
    command = [sys.executable, "-m", "benchmarks.store_kill_stress", "--tries", "3", "--threads", "60"]

    done = subprocess.run([*command, *where], cwd=REPOSITORY, capture_output=True, text=True)

    assert (done.returncode, done.stdout.count("no thread was harmed")) == (0, 2), done.stderr
