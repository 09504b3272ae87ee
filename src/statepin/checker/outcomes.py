"""Turns the result of a lint into the plain data that is printed and cached."""

from statepin.checker.fixes.plan import can_fix
from statepin.checker.lint import Lint
from statepin.checker.workspace import Workspace
from statepin.model.finding import Finding, Problem
from statepin.model.graph import Graph
from statepin.report.outcome import Failure, FindingEntry, Note, Outcome
from statepin.report.schema_json import place


def outcome_of(result: Lint) -> Outcome:
    """Returns a lint's findings, problems and counts as plain data."""
    workspace, model = result.workspace, result.model
    graphs = [graph for graph in model.graphs if not graph.fragment]
    hidden = [site for site in model.unresolved if site.hides_graph]
    followed, steps = model.followed_steps(workspace.owns)
    return Outcome(
        findings=[_entry(finding, result) for finding in result.findings],
        problems=[failure_of(problem, workspace) for problem in model.problems],
        graphs=sum(_is_checked(graph, workspace) for graph in graphs),
        hidden_graphs=sum(workspace.owns(site.location.path) for site in hidden),
        steps=steps,
        followed_steps=followed,
        unchecked=sum(map(workspace.is_about, model.unresolved)),
        notes=result.notes,
    )


def failure_of(problem: Problem, workspace: Workspace) -> Failure:
    """Returns a file's problem as plain data, with its path as it is printed."""
    path = workspace.display(problem.path)
    return Failure(path=path, cell=problem.cell or None, line=problem.line or None, message=problem.message)


def _is_checked(graph: Graph, workspace: Workspace) -> bool:
    """Whether it is declared in the files that were asked about, or has a field, a node or a use there."""
    if workspace.covers(graph.location.path):
        return workspace.owns(graph.location.path)
    behaviours = [each.behaviour for each in graph.nodes] + [each.behaviour for each in graph.routers]
    places = [
        *(each.location for each in graph.invocations),
        *(each.location for each in graph.fields if each.location),
        *(each.location for behaviour in behaviours for each in behaviour.reads),
        *(each.location for behaviour in behaviours for each in behaviour.writes),
    ]
    return any(map(workspace.owns, {place.path for place in places}))


def _entry(finding: Finding, result: Lint) -> FindingEntry:
    at, display = finding.location, result.workspace.display
    source = result.sources.text(at.path)
    fix = finding.fix if finding.fix and can_fix(finding.fix, result) else None
    return FindingEntry(
        **place(at, display),
        rule=finding.rule,
        severity=finding.severity.value,
        message=finding.message,
        help=finding.help,
        end_line=at.end_line,
        end_column=at.end_column,
        related=[Note(**place(each.location, display), message=each.message) for each in finding.related],
        source=source.line(at.cell, at.line) if source else None,
        fix=None if fix is None else "safe" if fix.safe else "unsafe",
        fail_on=result.workspace.settings.fail_on,
    )
