import re
import subprocess
import sys

from tests.support import REPOSITORY


def test_the_store_is_inspected_and_repaired_and_its_thread_resumes(tmp_path):
    script = REPOSITORY / "examples/faults/contract_review/inspect_store.py"

    out = subprocess.run(
        [sys.executable, script], cwd=tmp_path, capture_output=True, text=True, check=True
    ).stdout

    _, report, prune, verify, draft, migrate, again = out.split("$ statepin")
    assert re.search(
        r"^contract is 9\d% of this store, and [67]\d% of that is repeats$", report, re.MULTILINE
    )
    assert "1 at approve: initech\n" in report
    assert (
        "error[unsafe-field-added]: `review_round` is missing, so `approve` will raise KeyError\n" in verify
    )
    assert "1 unfinished thread would fail: initech\n" in verify
    assert "finished: 0 of 2 would break" in verify
    assert "(exit status 1)" in verify
    assert "Removed 17 checkpoints" in prune
    assert 'AddField("review_round", 0)' in draft
    assert "Migrated 3 threads" in migrate
    assert "No thread would break.\n(exit status 0)" in again
    assert again.endswith("initech resumed with today's release, and was approved in round 1.\n")
