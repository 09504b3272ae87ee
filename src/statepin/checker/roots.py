"""Finds the project that each given path belongs to."""

import os
from collections.abc import Sequence
from pathlib import Path

from statepin.source.files.walk import LOCK_NAME

_MARKS = ("pyproject.toml", LOCK_NAME, ".git")


def group_by_root(paths: Sequence[Path], workplaces: Sequence[Path]) -> dict[Path, list[Path]]:
    """Maps each project root to those of some absolute paths that belong to it.

    A path in no marked project belongs to a workplace that holds it: the working directory, or a folder that
    is open in an editor.
    """
    given = set(paths)
    # A path inside another is checked with it, or its graphs would be counted twice.
    tops = {path: next(each for each in (*reversed(path.parents), path) if each in given) for path in paths}
    folders = {top: top if os.path.isdir(top) else top.parent for top in tops.values()}
    roots = {top: _marked_root(folder) or _holder(folder, workplaces) for top, folder in folders.items()}
    common = _common_folder([folders[top] for top, root in roots.items() if root is None])
    groups: dict[Path, list[Path]] = {}
    for path, top in tops.items():
        groups.setdefault(roots[top] or _above_packages(common or folders[top]), []).append(path)
    return groups


def _holder(folder: Path, workplaces: Sequence[Path]) -> Path | None:
    holders = [each for each in workplaces if folder.is_relative_to(each) and each != each.parent]
    return _above_packages(holders[0]) if holders else None


def _marked_root(folder: Path) -> Path | None:
    for candidate in (folder, *folder.parents):
        if any(os.path.exists(candidate / mark) for mark in _MARKS):
            return candidate
    return None


def _common_folder(folders: Sequence[Path]) -> Path | None:
    """None if only a whole disk holds them all."""
    try:
        common = Path(os.path.commonpath(folders))
    except ValueError:
        return None
    return None if common == common.parent else common


def _above_packages(folder: Path) -> Path:
    """A package's modules import each other by its name, so the root must lie outside it."""
    while os.path.isfile(folder / "__init__.py") and folder != folder.parent:
        folder = folder.parent
    return folder
