"""Runs the selected rules over one project, and keeps the findings that the user wants to hear of."""

import os
from collections import defaultdict
from typing import NamedTuple

from statepin.analysis.packages import KNOWN_BY_NAME
from statepin.checker.overlaps import without_overlaps
from statepin.checker.request import Request
from statepin.checker.selection import Selection
from statepin.checker.sources import Sources
from statepin.checker.suppressions import UNUSED, Suppressions
from statepin.checker.workspace import Workspace, display_path
from statepin.model.finding import Finding
from statepin.model.project import Model
from statepin.rules.catalogue import RULES, each_finding
from statepin.rules.causes import one_for_each_cause
from statepin.source.files.walk import LOCK_NAME
from statepin.wording import listed


class Lint(NamedTuple):
    """One project's findings, with what is needed to print and fix them."""

    workspace: Workspace
    model: Model
    findings: list[Finding]
    notes: list[str]
    sources: Sources


def lint(workspace: Workspace, request: Request) -> Lint:
    """Runs the selected rules, compares with any baseline, and applies the suppression comments."""
    has_baseline = request.against is not None or os.path.lexists(workspace.root / LOCK_NAME)
    selection = Selection(workspace.settings, request, has_baseline=has_baseline)
    model = workspace.model()
    marked = set(filter(workspace.covers, workspace.index.with_suppressions()))
    notes = [*_missing_packages(workspace, model), *_untested_releases(workspace, model)]
    breaks: list[Finding] = []
    if has_baseline:
        from statepin.checker.baseline import evolution_findings

        changes = evolution_findings(workspace, request.against, selection.names)
        # Those inside a subproject count too, since it can't see this project's baseline.
        breaks = [finding for finding in changes.findings if workspace.covers(finding.location.path)]
        model, notes = model._replace(earlier_nodes=changes.earlier_nodes), notes + changes.notes
    found = [each for each in each_finding(model, selection.names) if workspace.owns(each.location.path)]
    by_path: dict[str, list[Finding]] = defaultdict(list)
    for finding in (*found, *breaks):
        by_path[finding.location.path].append(finding)
    sources = Sources(workspace.tree)
    selected: list[Finding] = []
    silenced: set[Finding] = set()
    for path in sorted({*by_path, *marked}):
        names = selection.names_for(path)
        findings = [finding for finding in by_path[path] if finding.rule in names]
        if path in marked and (layout := sources.layout(path)):
            suppressions = Suppressions(layout)
            silenced.update(filter(suppressions.silence, findings))
            if UNUSED in names and workspace.owns(path):
                # A finding may be missing only because a file that it depends on is broken.
                stale = list(RULES[UNUSED].check(suppressions.stale(() if model.problems else names)))
                findings += [finding for finding in stale if not suppressions.silence(finding)]
        selected += findings
    findings = one_for_each_cause(without_overlaps(selected, silenced), silenced)
    return Lint(workspace, model, findings, notes, sources)


def _missing_packages(workspace: Workspace, model: Model) -> list[str]:
    wanted = {site.package for site in model.unresolved if workspace.is_about(site)}
    if not (missing := sorted(wanted - workspace.installed.places.keys() - {"", *KNOWN_BY_NAME})):
        return []
    environment = workspace.environment.prefix
    place = display_path(environment) if environment.is_relative_to(workspace.root) else environment
    return [
        f"{listed(missing)} could not be found in {place}, so what comes from there was not checked; "
        "name the project's environment with --python"
    ]


def _untested_releases(workspace: Workspace, model: Model) -> list[str]:
    frameworks = [graph.framework for graph in model.graphs if workspace.owns(graph.location.path)]
    old = [
        f"{each.title} {each.release.version}"
        for each in frameworks
        if each.release and not each.release.tested
    ]
    names = listed(sorted(set(old))) if old else ""
    return (
        [f"statepin is untested on {names}, and applies only the differences that it knows of"] if old else []
    )
