"""Checks projects, and repeats the last outcome when nothing that it rests on has changed.

Such a run must not load the rules, the model or the parser, so they are imported only on a miss.
"""

import json
import os
from collections.abc import Collection, Sequence

from statepin.linting.request import Request
from statepin.report.outcome import Outcome, combine
from statepin.source.cache import Cache
from statepin.source.index import digest_of
from statepin.source.walk import LOCK_NAME
from statepin.workspace import Workspace, with_subprojects


def check_workspaces(workspaces: Sequence[Workspace], request: Request) -> Outcome:
    return combine(_outcome(workspace, request) for workspace in with_subprojects(workspaces))


def _outcome(workspace: Workspace, request: Request) -> Outcome:
    # What a revision's name means can change with no file changing.
    if workspace.cache_dir is None or workspace.tree.overlays or request.against is not None:
        return _fresh(workspace, request)[0]
    cache = Cache(workspace.cache_dir)
    name = f"run {digest_of(ascii((os.getcwd(), workspace.root, workspace.within, request)).encode())}"
    last = json.loads(cache.get(name) or "null")
    # Taken before the rules run, so that an edit made meanwhile is a miss next time.
    inputs = _Inputs(workspace)
    if last and last["fingerprint"] == inputs.fingerprint(last["consulted"]):
        repeated: Outcome = last["outcome"]
        return repeated
    outcome, consulted = _fresh(workspace, request)
    if not outcome["problems"]:
        entry = {
            "fingerprint": inputs.fingerprint(consulted),
            "consulted": sorted(consulted),
            "outcome": outcome,
        }
        cache.put(name, json.dumps(entry).encode())
    return outcome


class _Inputs:
    def __init__(self, workspace: Workspace) -> None:
        self._index = workspace.index
        self._rest = (
            workspace.settings,
            workspace.subproject_folders,
            workspace.tree.walker.unreadable,
            _lock_digest(workspace),
        )

    def fingerprint(self, consulted: Collection[str]) -> str:
        return digest_of(ascii((self._index.fingerprint(set(consulted)), self._rest)).encode())


def _lock_digest(workspace: Workspace) -> str | None:
    try:
        return digest_of(workspace.tree.read(LOCK_NAME))
    except OSError as error:
        return str(error) if os.path.lexists(workspace.root / LOCK_NAME) else None


def _fresh(workspace: Workspace, request: Request) -> tuple[Outcome, set[str]]:
    """The outcome, and the files whose contents it rests on."""
    from statepin.linting.lint import lint
    from statepin.runs.outcomes import outcome_of

    result = lint(workspace, request)
    return outcome_of(result), workspace.tree.opened | result.model.consulted
