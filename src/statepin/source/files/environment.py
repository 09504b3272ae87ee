"""Finds the Python environment that a project's packages are installed in, without running it.

A warm run imports this, so it keeps to modules that load at once.
"""

import os
import site
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from statepin.errors import StatepinError

_LAYOUTS = ("lib/*/site-packages", "lib/*/dist-packages", "local/lib/*/dist-packages", "Lib/site-packages")


class Environment(NamedTuple):
    """A virtual or conda environment, or an installation of Python."""

    prefix: Path
    sites: list[Path]
    """The folders that its packages are installed in."""


def find_environment(root: Path, python: str) -> Environment:
    """Returns the environment that `python` names, or else the active one, a `.venv`, or statepin's own."""
    if python:
        return _named(python)
    for prefix in _candidates(root):
        if sites := _sites(prefix):
            return Environment(prefix, sites)
    own = [site.getusersitepackages()] if site.ENABLE_USER_SITE else []
    return Environment(Path(sys.prefix), [Path(each) for each in (*own, *site.getsitepackages())])


def _candidates(root: Path) -> Iterator[Path]:
    # pre-commit activates the hook's own environment, which holds nothing of the project's.
    is_hook = "PRE_COMMIT" in os.environ
    if (active := os.environ.get("VIRTUAL_ENV")) and not is_hook:
        yield Path(active).absolute()
    for folder in (root, *root.parents):
        yield folder / ".venv"
        if os.path.exists(folder / ".git"):
            break
    if conda := os.environ.get("CONDA_PREFIX"):
        yield Path(conda).absolute()


def _named(python: str) -> Environment:
    from shutil import which

    path = Path(python if os.path.exists(python) else which(python) or python).absolute()
    if not path.exists():
        raise StatepinError(f'the Python "{python}" does not exist')
    # A virtual environment's interpreter is a link to another's, so the link's own place comes first.
    for prefix in [path] if path.is_dir() else [*path.parents[:2], *path.resolve().parents[:2]]:
        if sites := _sites(prefix):
            return Environment(prefix, sites)
    raise StatepinError(f'"{python}" is neither a Python interpreter nor an environment with site-packages')


def _sites(prefix: Path) -> list[Path]:
    if not os.path.isdir(prefix):
        return []
    sites = [each for layout in _LAYOUTS for each in sorted(prefix.glob(layout), reverse=True)]
    if os.path.isfile(config := prefix / "pyvenv.cfg"):
        pairs = (line.partition("=") for line in config.read_text("utf-8", "replace").splitlines())
        settings = {key.strip(): value.strip() for key, _, value in pairs}
        if settings.get("include-system-site-packages") == "true" and "home" in settings:
            home = Path(settings["home"])
            sites += [each for base in (home, home.parent) for at in _LAYOUTS for each in base.glob(at)]
    return sites
