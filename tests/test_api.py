import dataclasses
import json
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest

import statepin
from tests.project import CALLER, FIELD_VERSION, GRAPH, INVALID, SUBCLASS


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


WATCHED_CHECKS = """
import gc, os, sys, threading, warnings
import statepin

def settings():
    filters = [each for each in warnings.filters if "<statepin>" not in str(each)]
    return gc.isenabled(), gc.get_threshold(), sys.getrecursionlimit(), os.getcwd(), repr(filters)

def watch():
    while not done.wait(0.0001):
        seen.add(settings())
        if "libcst" in sys.modules:
            import libcst
            modules.add((libcst, libcst.parse_expression("a").value))

usual, seen, modules, done = settings(), set(), set(), threading.Event()
sys.setswitchinterval(0.0001)
watcher = threading.Thread(target=watch)
watcher.start()
results = [statepin.check(cache=False) for _ in range(5)]
done.set()
watcher.join()
assert seen == {usual}, seen
assert modules == {(sys.modules["libcst"], "a")}, modules
assert [len(each.findings) for each in results] == [1] * 5, results
"""


def test_another_thread_sees_no_setting_change_and_can_use_libcst(project):
    project.write({"app.py": CALLER + "pattern = '\\d'\n"})
    run = subprocess.run([sys.executable, "-Wdefault", "-c", WATCHED_CHECKS], capture_output=True, text=True)
    assert (run.returncode, run.stderr) == (0, "")


@pytest.mark.parametrize("action", ["always", "error"])
def test_the_hosts_warning_filters_never_see_the_checked_code(project, action):
    project.write({"app.py": CALLER + "pattern = '\\d'\nx = 1if pattern else 2\n"})
    with warnings.catch_warnings(record=True, action=action) as caught:
        result = statepin.check(cache=False)
    assert (caught, result.problems, len(result.findings)) == ([], (), 1)


def test_threads_that_share_a_project_and_its_cache_get_right_results(project):
    # The long chain needs more than the usual recursion limit.
    files = {f"app{n}.py": CALLER for n in range(5)} | {"deep.py": CALLER + "x = " + "-" * 2_000 + "a\n"}
    project.write(files)
    limit, asked = sys.getrecursionlimit(), [".", ".", *files] * 3
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(statepin.check, asked))
    for path, result in zip(asked, results, strict=True):
        expected = [(SUBCLASS, each, 18) for each in files if path in (".", each)]
        assert ([(each.rule, each.path, each.line) for each in result.findings], result.problems) == (
            expected,
            (),
        )
    assert sys.getrecursionlimit() == limit
