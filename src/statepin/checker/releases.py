"""Finds which releases of its frameworks a project uses."""

from functools import cache
from pathlib import Path

from statepin.analysis.frameworks import RELEASED_AS
from statepin.model.framework import Release
from statepin.source.files.installed import InstalledPackages
from statepin.source.files.pins import PIN_FILES, pins_in


class ReleaseFinder:
    """Asks the setting, then the nearest lock file or exact pins, and then the environment."""

    def __init__(
        self, root: Path, targets: dict[str, str], installed: InstalledPackages, *, portable: bool
    ) -> None:
        """A `portable` finder leaves the environment out, so that its answers are the same on any machine."""
        self._root = root
        self._targets = {
            name: Release(version, "the target-versions setting") for name, version in targets.items()
        }
        self._installed = installed
        self._portable = portable
        self._pinned = cache(self._pinned_around)

    def releases_for(self, path: str) -> dict[str, Release]:
        """Returns the release of each distribution that is known, for a file of the project."""
        # What is said of one distribution must not be mixed with what a weaker source says of its companion.
        return self._targets or self._pinned((self._root / path).parent) or self._in_environment()

    def _pinned_around(self, folder: Path) -> dict[str, Release]:
        for name in PIN_FILES:
            if pins := pins_in(self._installed.text(folder / name), RELEASED_AS):
                up = (
                    "../" * len(self._root.relative_to(folder).parts)
                    if folder in self._root.parents
                    else None
                )
                origin = up + name if up else (folder / name).relative_to(self._root).as_posix()
                return {distribution: Release(version, origin) for distribution, version in pins.items()}
        is_inside = self._root in folder.parents or any((each / ".git").exists() for each in folder.parents)
        return self._pinned(folder.parent) if is_inside and not (folder / ".git").exists() else {}

    def _in_environment(self) -> dict[str, Release]:
        versions = {} if self._portable else {name: self._installed.version(name) for name in RELEASED_AS}
        return {name: Release(version, "the environment") for name, version in versions.items() if version}
