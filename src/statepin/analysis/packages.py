"""Chooses the installed packages whose source is read along with a project's."""

import sys
from collections.abc import Collection
from contextlib import suppress

from statepin.analysis.frameworks import DISTRIBUTIONS, FOREIGN_PACKAGES, KEYWORDS
from statepin.model.project import Model
from statepin.source.files.installed import InstalledPackages
from statepin.source.files.tree import is_installed

KNOWN_BY_NAME = {*FOREIGN_PACKAGES, *sys.stdlib_module_names, "statepin", "pydantic", "typing_extensions"}
# These wrap models and services, and are often vast.
_INTEGRATIONS = tuple(f"{package}_" for package in FOREIGN_PACKAGES)


def built_on_frameworks(installed: InstalledPackages, imported: Collection[str]) -> set[str]:
    """Returns those of some imported packages that may hold graphs or state classes."""
    names = set(imported).intersection(installed.places) - KNOWN_BY_NAME
    names = {name for name in names if not name.startswith(_INTEGRATIONS)}
    required = installed.requirements(names)
    # An editable install lists no files, so its source has to say.
    unlisted = {name for name in names - required.keys() if _names_a_framework(installed, name)}
    return unlisted | {name for name, requirements in required.items() if requirements & DISTRIBUTIONS}


def needed_packages(model: Model) -> set[str]:
    """Returns the packages that hold something which a graph is made of, such as its state's base class."""
    return {site.package for site in model.unresolved if site.package} - KNOWN_BY_NAME


def without_their_faults(model: Model) -> Model:
    """Drops what couldn't be read or followed in installed packages, unless a graph of the project has it."""
    unresolved = [
        site
        for site in model.unresolved
        if not (is_installed(site.location.path) and is_installed((site.graph or site.location).path))
    ]
    problems = [problem for problem in model.problems if not is_installed(problem.path)]
    return model._replace(unresolved=tuple(unresolved), problems=tuple(problems))


def _names_a_framework(installed: InstalledPackages, package: str) -> bool:
    words = [word.encode() for word in (*KEYWORDS, *FOREIGN_PACKAGES)]
    for file in installed.files(package).values():
        with suppress(OSError):
            if any(map(file.read_bytes().__contains__, words)):
                return True
    return False
