"""Checks projects."""

from collections.abc import Sequence

from statepin.linting.request import Request
from statepin.report.outcome import Outcome, combine
from statepin.workspace import Workspace, with_subprojects


def check_workspaces(workspaces: Sequence[Workspace], request: Request) -> Outcome:
    return combine(_check(workspace, request) for workspace in with_subprojects(workspaces))


def _check(workspace: Workspace, request: Request) -> Outcome:
    from statepin.linting.lint import lint
    from statepin.linting.outcomes import outcome_of

    return outcome_of(lint(workspace, request))
