import dataclasses
import json
import subprocess
import sys

import pytest

import statepin
from tests.project import CALLER, FIELD_VERSION, GRAPH, INVALID


def test_findings_are_those_of_the_json_format_and_nothing_is_printed(project, capsysbinary):
    project.write({"app.py": CALLER})
    result = statepin.check(project.root)
    assert capsysbinary.readouterr() == (b"", b"")
    assert (
        json.loads(json.dumps([dataclasses.asdict(each) for each in result.findings])) == project.findings()
    )
    assert (result.ok, result.graphs, type(result.findings[0].related[0])) == (False, 1, statepin.Related)


def test_paths_and_rules(project):
    project.write({"a.py": CALLER, "b.py": FIELD_VERSION})
    assert [each.path for each in statepin.check(select=INVALID).findings] == ["b.py"]
    assert statepin.check(["b.py"], ignore=["version"]).ok
    assert statepin.check([]) == statepin.Result(findings=(), problems=(), graphs=0)


def test_a_file_that_cannot_be_checked_is_not_ok(project):
    project.write({"app.py": GRAPH + "x = = 1\n"})
    result = statepin.check(cache=False)
    assert (result.ok, [(each.path, each.line) for each in result.problems]) == (False, [("app.py", 18)])
    assert not (project.root / ".statepin_cache").exists()


def test_a_check_that_cannot_start_raises(project):
    with pytest.raises(statepin.StatepinError, match="missing: No such file"):
        statepin.check("missing")


def test_importing_the_package_loads_nothing_else():
    code = "import sys; old = {*sys.modules}; import statepin; print({*sys.modules} - old)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "{'statepin'}\n"
