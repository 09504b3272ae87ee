"""Finds the project that each given path belongs to."""

import os
from collections.abc import Sequence
from pathlib import Path

from statepin.source.walk import LOCK_NAME

_MARKS = ("pyproject.toml", LOCK_NAME, ".git")


def group_by_root(paths: Sequence[Path]) -> dict[Path, list[Path]]:
    """Each project root, with those of some absolute paths that belong to it."""
    groups: dict[Path, list[Path]] = {}
    strays: dict[Path, Path] = {}
    here = Path.cwd()
    for path in paths:
        folder = path if os.path.isdir(path) else path.parent
        if root := _marked_root(folder):
            groups.setdefault(root, []).append(path)
        elif folder.is_relative_to(here) and here != here.parent:
            groups.setdefault(_above_packages(here), []).append(path)
        else:
            strays[path] = folder
    common = _common_folder(list(strays.values()))
    for path, folder in strays.items():
        groups.setdefault(_above_packages(common or folder), []).append(path)
    return groups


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
