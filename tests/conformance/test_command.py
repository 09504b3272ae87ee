"""`python -m conformance`: its lines, its summary and its exit status."""

import subprocess
import sys

import pytest

from conformance.__main__ import main
from tests.conformance.corpus import FIXTURES
from tests.support import REPOSITORY

LOOPS = FIXTURES / "resume" / "loops.yaml"


def test_a_folder_and_a_file_pass():
    paths = [FIXTURES / "migration", LOOPS]
    command = [sys.executable, "-m", "conformance", *paths]
    result = subprocess.run(command, cwd=REPOSITORY, capture_output=True, text=True)

    *lines, summary = result.stdout.splitlines()
    assert (result.returncode, result.stderr) == (0, "")
    assert summary == "10 passed, 0 failed, 0 skipped"
    assert lines[-1] == f"PASS {LOOPS}::crash_after_the_last_node"
    assert len(lines) == 10


def test_one_wrong_value_fails_its_case_alone(tmp_path, capsys):
    fixture = tmp_path / "any-name.yaml"
    fixture.write_text(LOOPS.read_text().replace("{size: 16, steps: []}", "{size: 32, steps: []}"))

    assert main([str(tmp_path)]) == 1

    lines = capsys.readouterr().out.splitlines()
    assert lines[0] == f"FAIL {fixture}::one_node_looping_on_itself: final_state.size: expected 32, got 16"
    assert lines[-1] == "2 passed, 1 failed, 0 skipped"


def test_running_nothing_is_a_failure(tmp_path, capsys):
    assert main([str(tmp_path)]) == 1
    assert capsys.readouterr().out == "0 passed, 0 failed, 0 skipped\n"


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (None, "No such file"),
        (b"", "must be a mapping"),
        (b"nodes: [", "can't be read"),
        (b"\xff\xfe", "can't be read"),
        (b"cases: []", "at least one case"),
        (b"expected: {}\nexpected: {}", "line 2: expected is given twice"),
        (b"entry: a\ncases: [{entry: b}]", "entry is given twice"),
    ],
)
def test_a_broken_file_fails_and_the_rest_still_run(tmp_path, capsys, content, reason):
    broken = tmp_path / "broken.yaml"
    if content is not None:
        broken.write_bytes(content)

    assert main([str(broken), str(FIXTURES / "engine" / "compiling.yaml")]) == 1

    first, *_, summary = capsys.readouterr().out.splitlines()
    assert first.startswith(f"FAIL {broken}: fixture_schema_invalid")
    assert reason in first
    assert summary == "3 passed, 1 failed, 0 skipped"
