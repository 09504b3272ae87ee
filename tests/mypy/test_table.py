"""One table of cases, through the linter and the plugin. Each test is one cold run of mypy, or two."""

import re
from pathlib import Path

from statepin.rules.catalogue import check_model
from statepin.source.files.tree import MemoryTree
from tests.mypy.project import INSTALLED, RULES, Project, errors
from tests.rules.version.cases import assert_as_marked, read_cases

HERE = Path(__file__).parent

# Its errors need pydantic's plugin, and mypy's own check of an argument that our hook looks at first.
BYSTANDER = """\
import asyncio
from pydantic import BaseModel
from statepin_runtime.graph import GraphBuilder, State
class Order(State):
    schema_version = "v1"
    packed: bool = False
class Gift(Order):
    untyped = 1
graph = GraphBuilder(Order).compile()
async def main() -> None:
    await graph.invoke(Order(packed=missing))
    reveal_type(await asyncio.gather(graph.invoke(Gift()), graph.invoke(Order())))
"""


def table(file, frameworks):
    """Each case's package, with its files and the case."""
    for framework in frameworks:
        for case in read_cases(HERE / file):
            package = re.sub(r"\W+", "_", f"{framework} {case.title}")
            yield package, {f"{package}/{path}": text for path, text in case.sources(framework).items()}, case


def marked(package, case, kind):
    return {(f"{package}/{path}", *rest): part for (path, *rest), part in case.expected(kind).items()}


def lint(files):
    from statepin.analysis.project import build_model

    return check_model(build_model(MemoryTree(files)), RULES)


def project_of(folder, cases):
    project = Project(folder)
    for _, files, _ in cases:
        project.write(files)
    return project


def assert_both_agree(cases, reports):
    said = {(each.path, each.line, each.message) for each in reports}
    for package, files, case in cases:
        from_mypy = [each for each in errors(reports) if each[0] in files]
        assert_as_marked(from_mypy, marked(package, case, "mypy only"))
        findings = {(f.location.path, f.location.line, f.rule, f.message): f for f in lint(files)}
        assert_as_marked(list(findings), marked(package, case, "linter only"))
        for (path, line, rule, _), finding in findings.items():
            if (path, line, rule) in marked(package, case, "expect"):
                assert {(path, line, finding.message), (path, line, finding.help)} <= said


def test_versioned_frameworks_beside_pydantic_in_both_orders(tmp_path):
    cases = list(table("versioned.cases", INSTALLED))
    project = project_of(tmp_path, cases)
    project.write({"bystander.py": BYSTANDER})
    project.configure("statepin.mypy", "pydantic.mypy")
    reports = project.mypy()
    assert_both_agree(cases, reports)
    assert [(line, code) for path, line, code, _ in errors(reports) if path == "bystander.py"] == [
        (8, "pydantic-field"),
        (11, "name-defined"),
        (12, "subclass-instance"),
    ]
    assert sorted(project.mypy()) == sorted(reports)
    project.configure("pydantic.mypy", "statepin.mypy")
    assert sorted(project.mypy()) == sorted(reports)


def test_langgraph_and_no_type_changes(tmp_path):
    cases = list(table("langgraph.cases", ["langgraph"]))
    project = project_of(tmp_path, cases)
    states = next(path for _, files, _ in cases for path in files if "pydantic_states/main" in path)
    reveals = [
        f"from {states.removesuffix('.py').replace('/', '.')} import Gift, graph",
        "reveal_type(graph.invoke(Gift()))",
        'reveal_type(graph.invoke(Gift(), version="v2"))',
        'reveal_type(graph.stream(Gift(), version="v2"))',
    ]
    project.write({"reveals.py": "\n".join(reveals), "bystander.py": BYSTANDER})
    project.configure("statepin.mypy")
    reports = project.mypy()
    ours = [each for each in reports if each.code in RULES or each.message.startswith("pass a")]
    assert_both_agree(cases, ours)
    assert {each.line for each in ours if each.path == "reveals.py"} == {2, 3, 4}
    project.configure()
    without = project.mypy()
    assert sum("Revealed type" in each.message for each in without) == 4
    assert sorted(each for each in reports if each not in ours) == sorted(without)


def test_the_linters_own_cases(tmp_path):
    """mypy reports nothing else, and in annotated code it reports all that isn't marked `linter only`."""
    project, marked_in = Project(tmp_path), {}
    for name in ("typed_application", "declared_types", "guards"):
        for package, files, case in table(HERE.parent / f"rules/version/{name}.cases", ["statepin_runtime"]):
            own = "|".join(path.removesuffix(".py") for path in case.files)
            imports = re.compile(rf"^from (?=({own}) import)", re.MULTILINE)
            project.write({path: imports.sub("from .", text) for path, text in files.items()})
            project.write({f"{package}/__init__.py": ""})
            marked_in.setdefault(name, {}).update(marked(package, case, "mypy only"))
    project.configure("statepin.mypy")
    output = project.mypy("--check-untyped-defs", "--python-version", "3.12")
    reported = {each[:3] for each in errors(output) if each[2] in RULES}
    assert marked_in["typed_application"].keys() <= reported
    assert reported <= {place for places in marked_in.values() for place in places}
