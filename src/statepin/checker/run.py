"""Checks projects, and repeats the last outcome when nothing that it rests on has changed.

Such a run must not load the rules, the model or the parser, so they are imported only on a miss.
"""

import json
import os
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

from statepin.checker.request import Request
from statepin.checker.workspace import Workspace, with_subprojects
from statepin.report.outcome import Outcome, combine
from statepin.source.files.cache import Cache
from statepin.source.files.import_paths import ImportPaths
from statepin.source.files.index import Consulted, digest_of, digest_of_values
from statepin.source.files.installed import stamp_at
from statepin.source.files.walk import LOCK_NAME

Answer = TypeVar("Answer")


def check_workspaces(workspaces: Sequence[Workspace], request: Request) -> Outcome:
    """Checks some projects, and those inside them, and returns one outcome for all."""
    return combine(_outcome(workspace, request) for workspace in with_subprojects(workspaces))


def remembered(workspace: Workspace, question: object, answer: Callable[[], Answer]) -> Answer:
    """Returns the plain data that `answer` gives, from the cache if all that it rested on is unchanged."""
    if workspace.cache_dir is None or workspace.tree.overlays:
        return answer()
    cache = Cache(workspace.cache_dir)
    name = f"run {digest_of_values(workspace.root, workspace.within, workspace.environment, question)}"
    last = json.loads(cache.get(name) or "null")
    # Taken before the rules run, so that an edit made meanwhile is a miss next time.
    inputs = _Inputs(workspace)
    if last and inputs.are_as_in(last):
        return cast(Answer, last["answer"])
    fresh = answer()
    if not workspace.model().problems:
        cache.put(name, json.dumps({**inputs.described(), "answer": fresh}).encode())
    return fresh


def _outcome(workspace: Workspace, request: Request) -> Outcome:
    # What a revision's name means can change with no file changing.
    if request.against is not None:
        return _fresh(workspace, request)
    return remembered(workspace, (os.getcwd(), request), lambda: _fresh(workspace, request))


class _Inputs:
    """An exact fingerprint is quick to take. A narrow one outlives unrelated imports and new files."""

    def __init__(self, workspace: Workspace) -> None:
        self._tree, self._index, self._installed = workspace.tree, workspace.index, workspace.installed
        self._rest = (
            workspace.settings,
            workspace.subproject_folders,
            workspace.tree.walker.unreadable,
            _lock_digest(workspace),
        )
        # The index skims every file. Only what is read from here on bears on the outcome.
        self._tree.opened.clear()

    def described(self) -> dict[str, object]:
        consulted = self._index.consulted
        consulted.files |= self._tree.opened
        listed = [sorted(each) for each in (consulted.files, consulted.modules, consulted.imports)]
        digests = {"bytes": self._bytes(consulted), "exact": self._exact(), "narrow": self._narrow(consulted)}
        return {"consulted": listed, **digests, "installed": self._installed.stamps}

    def are_as_in(self, last: dict[str, Any]) -> bool:
        consulted = Consulted(*last["consulted"])
        if last["bytes"] != self._bytes(consulted):
            return False
        if any(stamp is None or stamp != stamp_at(path) for path, stamp in last["installed"].items()):
            return False
        return bool(last["exact"] == self._exact() or last["narrow"] == self._narrow(consulted))

    def _bytes(self, consulted: Consulted) -> str:
        return self._index.digest_of_files(sorted(consulted.files))

    def _exact(self) -> str:
        return digest_of_values(self._rest, self._index.fingerprint())

    def _narrow(self, consulted: Consulted) -> str:
        modules = ImportPaths(self._tree.paths).digest(consulted.modules)
        packages = sorted(self._index.outside_imports() & self._installed.places.keys())
        return digest_of_values(self._rest, self._index.narrow_fingerprint(consulted), modules, packages)


def _lock_digest(workspace: Workspace) -> str | None:
    try:
        return digest_of(workspace.tree.read(LOCK_NAME))
    except OSError as error:
        return str(error) if os.path.lexists(workspace.root / LOCK_NAME) else None


def _fresh(workspace: Workspace, request: Request) -> Outcome:
    from statepin.checker.lint import lint
    from statepin.checker.outcomes import outcome_of

    return outcome_of(lint(workspace, request))
