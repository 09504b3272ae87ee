"""The examples in examples/faults misbehave as they say, and get exactly the findings that they show."""

import json
import re
import subprocess
import sys
from pathlib import Path

from tests.support import REPOSITORY, needs_openarmature

FAULTS = REPOSITORY / "examples" / "faults"


def python(folder, *arguments):
    return subprocess.run([sys.executable, *arguments], cwd=FAULTS / folder, capture_output=True, text=True)


def findings(folder):
    run = python(folder, "-m", "statepin", "check", "--no-cache", "--output-format", "json")
    assert run.returncode == 1, run.stderr
    return {finding["rule"]: finding["message"] for finding in json.loads(run.stdout)}


def test_the_contract_review_has_its_three_faults():
    found = findings("contract_review")
    assert list(found) == ["heavy-field", "replayed-append", "unsafe-field-added"]
    assert "`contract`" in found["heavy-field"]
    assert "`findings`" in found["replayed-append"]
    assert "review_round" in found["unsafe-field-added"]


def test_the_contract_review_lists_each_finding_twice():
    listed = python("contract_review", "review.py").stdout.split()
    assert listed == ["slow-payment", "auto-renewal", "no-liability-cap"] * 2


def test_the_rush_order_shadows_its_version():
    found = findings("rush_order")
    assert list(found) == ["shadowed-schema-version", "subclass-instance"]
    assert 'will be saved as "v1"' in found["subclass-instance"]


@needs_openarmature
def test_the_rush_order_is_saved_under_the_old_version():
    assert python("rush_order", "main.py").stdout == "RushOrder is v2, and was saved as v1\n"


def test_the_demo_shows_the_declared_class_findings_first():
    # The environment that runs the tests stands in for the one that make would set up.
    command = [
        "make",
        "demo",
        f"BIN={Path(sys.executable).parent}",
        "--old-file=.venv/.product",
        "VENV=.venv",
    ]
    output = subprocess.check_output(command, cwd=REPOSITORY, text=True)
    assert re.findall(r"^(?:error|warning)\[(.*?)\]", output, re.M) == [
        "shadowed-schema-version",
        "subclass-instance",
        "heavy-field",
        "replayed-append",
        "unsafe-field-added",
    ]
