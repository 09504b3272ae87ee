"""Gets the baselines and the facts that a comparison needs, from the disk and from git."""

import os

from statepin.analysis.frameworks import FOREIGN_PACKAGES
from statepin.checker.workspace import Workspace
from statepin.errors import StatepinError
from statepin.evolution.change import Comparison
from statepin.evolution.comparison import compare, lookups, with_imports, with_unseen_builders
from statepin.evolution.history import advance
from statepin.evolution.lock import reader
from statepin.evolution.lock.capture import capture
from statepin.evolution.lock.snapshot import Snapshot, import_name
from statepin.model.project import Model
from statepin.source.files.revision import RevisionTree, find_commit
from statepin.source.files.tree import SourceTree
from statepin.source.files.walk import LOCK_NAME


def read_lock(workspace: Workspace) -> Snapshot | None:
    """Reads a project's lock. Returns None if it has none, and raises StatepinError if it is damaged."""
    path, name = workspace.root / LOCK_NAME, workspace.display(LOCK_NAME)
    if not os.path.lexists(path):
        return None
    if not os.path.isfile(path):
        raise StatepinError(f"{name} is not a regular file")
    try:
        with open(path, "rb") as stream:
            lock = reader.loads(stream.read(reader.LARGEST + 1), name)
    except OSError as error:
        raise StatepinError(f"{name} can't be read: {error.strerror}") from error
    # Its graphs would match none of today's, and so pass for deleted.
    for graph in lock.graphs:
        if graph.framework not in FOREIGN_PACKAGES:
            raise StatepinError(
                f'{name}: {graph.id} has the unknown framework "{graph.framework}": '
                "upgrade statepin, or restore the file from version control"
            )
    return lock


def whole_model(workspace: Workspace) -> Model:
    """Returns the model of today's files that is locked and compared."""
    return workspace.portable_model(workspace.tree, workspace.cache_dir)


def read_revision(workspace: Workspace, revision: str) -> tuple[Snapshot, Snapshot, list[str]]:
    """What `statepin lock` would have written at a revision, the lock that is there, and any notes."""
    commit = find_commit(workspace.root, revision)
    # In a folder of its own, the old version doesn't push today's files out of the cache.
    cache_dir = workspace.cache_dir and workspace.cache_dir / "revision"
    with RevisionTree(workspace.root, commit, workspace.tree.excludes) as tree:
        model = workspace.portable_model(tree, cache_dir)
        notes = [
            f"{workspace.display(problem.path)} could not be read at {revision}, so it was not compared"
            for problem in model.problems
        ]
        try:
            lock = reader.loads(tree.read(LOCK_NAME), LOCK_NAME) if LOCK_NAME in tree else None
        except (StatepinError, OSError):
            # History can't be mended, and the source alone still makes a baseline.
            lock = None
            notes.append(f"{LOCK_NAME} could not be read at {revision}, so what it remembers was not used")
        if lock is None:
            return capture(model), Snapshot(), notes
        snapshot = advance(compare_in(workspace, tree, lock, model), model, ())
    return snapshot, lock, notes


def compare_in(workspace: Workspace, tree: SourceTree, snapshot: Snapshot, model: Model) -> Comparison:
    """Compares a snapshot with the model of a tree, and looks up in the source what the model lacks."""
    comparison = compare(snapshot, model)
    if not (comparison.deleted or lookups(comparison)):
        return comparison
    lookup = workspace.lookup_in(tree)
    comparison = with_unseen_builders(comparison, model, lookup.find_added_node)
    imports = {
        (path, name): lookup.find_class(path, *import_name(name))
        for path, name in sorted(lookups(comparison))
    }
    return with_imports(comparison, imports)
