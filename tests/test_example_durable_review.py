"""The durable review example, run as a user runs it."""

import re
import shutil
import subprocess
import sys

from tests.support import REPOSITORY

EXAMPLE = REPOSITORY / "examples" / "durable_review"
ENDING = """\
  the review is suspended
Release 2 is deployed, and opens its inbox.
  4 findings wait for legal
Findings for legal:
  auto-renewal: clause 2, 6
  one-sided-change: clause 3, 6
  uncapped-liability: clause 4
  indemnity: clause 7
A second approval is refused, as the review is finished.
"""


def run(folder, cwd):
    return subprocess.run(
        [sys.executable, folder / "main.py"], capture_output=True, text=True, cwd=cwd, timeout=120
    )


def reviewed(output):
    return sorted(map(int, re.findall(r"reviewed clause (\d+)", output)))


def test_a_killed_review_is_recovered_and_then_approved_on_the_next_release(tmp_path):
    result = run(EXAMPLE, tmp_path)

    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.endswith(ENDING)
    before, after = map(reviewed, result.stdout.split("Release 1 was killed."))
    assert max(before) < 6
    assert sorted({*before, *after}) == list(range(1, 9))
    # Two clauses are reviewed at a time, so one may have been finished but not yet saved.
    assert len(after) <= 4
    assert not list(tmp_path.iterdir())


def test_without_its_migration_the_next_release_refuses_the_checkpoint(tmp_path):
    copy = shutil.copytree(EXAMPLE, tmp_path / "example")
    release = copy / "release_2.py"
    release.write_text(re.sub(r" +\.with_state_migration.*\n", "", release.read_text()))

    result = run(copy, tmp_path)

    assert result.returncode == 1
    assert "CheckpointStateMigrationMissing" in result.stderr
    assert result.stdout.endswith("opens its inbox.\n")
