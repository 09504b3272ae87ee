"""Checks projects, and repeats the last outcome when nothing that it rests on has changed.

Such a run must not load the rules, the model or the parser, so they are imported only on a miss.
"""

import json
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from statepin.checker.request import Request
from statepin.checker.workspace import Workspace, with_subprojects
from statepin.report.outcome import Outcome, combine
from statepin.source.files.cache import Cache
from statepin.source.files.import_paths import ImportPaths
from statepin.source.files.index import digest_of, digest_of_values
from statepin.source.files.tree import MOST_SYNTAX_CHECKS, SOURCE_SUFFIXES
from statepin.source.files.walk import LOCK_NAME

if TYPE_CHECKING:
    from statepin.model.project import Basis


def check_workspaces(workspaces: Sequence[Workspace], request: Request) -> Outcome:
    return combine(_outcome(workspace, request) for workspace in with_subprojects(workspaces))


def _outcome(workspace: Workspace, request: Request) -> Outcome:
    # What a revision's name means can change with no file changing.
    if workspace.cache_dir is None or workspace.tree.overlays or request.against is not None:
        return _fresh(workspace, request)[0]
    cache = Cache(workspace.cache_dir)
    name = f"run {digest_of_values(os.getcwd(), workspace.root, workspace.within, request)}"
    last = json.loads(cache.get(name) or "null")
    # Taken before the rules run, so that an edit made meanwhile is a miss next time.
    inputs = _Inputs(workspace)
    if last and inputs.are_as_in(last):
        repeated: Outcome = last["outcome"]
        return repeated
    outcome, basis = _fresh(workspace, request)
    if not outcome["problems"]:
        cache.put(name, json.dumps({**inputs.described(basis), "outcome": outcome}).encode())
    return outcome


class _Inputs:
    """An exact fingerprint is quick to take. A narrow one outlives unrelated imports and new files."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._index = workspace.index
        self._rest = (
            workspace.settings,
            workspace.subproject_folders,
            workspace.tree.walker.unreadable,
            _lock_digest(workspace),
        )

    def described(self, basis: "Basis") -> dict[str, object]:
        narrow = None if self._workspace.rests_on_every_path else self._narrow(*basis)
        return {"basis": list(map(sorted, basis)), "exact": self._exact(basis.files), "narrow": narrow}

    def are_as_in(self, last: dict[str, Any]) -> bool:
        files, modules, imports = map(frozenset, last["basis"])
        if last["exact"] == self._exact(files):
            return True
        return last["narrow"] is not None and last["narrow"] == self._narrow(files, modules, imports)

    def _exact(self, files: frozenset[str]) -> str:
        return digest_of_values(self._rest, self._index.fingerprint(files))

    def _narrow(self, files: frozenset[str], modules: frozenset[str], imports: frozenset[str]) -> str:
        paths = self._workspace.tree.paths
        asked = [path for path in paths if path.endswith(SOURCE_SUFFIXES) and self._workspace.covers(path)]
        syntax_checked = asked if len(asked) <= MOST_SYNTAX_CHECKS else None
        described = self._index.narrow_fingerprint(files, imports)
        return digest_of_values(self._rest, described, ImportPaths(paths).digest(modules), syntax_checked)


def _lock_digest(workspace: Workspace) -> str | None:
    try:
        return digest_of(workspace.tree.read(LOCK_NAME))
    except OSError as error:
        return str(error) if os.path.lexists(workspace.root / LOCK_NAME) else None


def _fresh(workspace: Workspace, request: Request) -> tuple[Outcome, "Basis"]:
    from statepin.checker.lint import lint
    from statepin.checker.outcomes import outcome_of

    result = lint(workspace, request)
    outcome, basis = outcome_of(result), result.model.basis
    return outcome, basis._replace(files=basis.files | workspace.tree.opened)
