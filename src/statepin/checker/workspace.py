"""One project as the user asked about it: its root, settings, files and model."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from statepin.analysis.frameworks import KEYWORDS
from statepin.checker.roots import group_by_root
from statepin.checker.settings import Settings, as_pattern, find_settings, read_settings, statepin_table
from statepin.errors import StatepinError
from statepin.source.files.cache import Cache
from statepin.source.files.disk import DiskTree, is_under
from statepin.source.files.environment import find_environment
from statepin.source.files.ignores import Patterns
from statepin.source.files.index import FileIndex
from statepin.source.files.installed import InstalledPackages
from statepin.source.files.tree import SourceTree, is_installed, is_wanted
from statepin.source.files.walk import LOCK_NAME, parent_of, way_down

if TYPE_CHECKING:
    from statepin.analysis.lookup import SourceLookup
    from statepin.model.project import Model
    from statepin.model.unchecked import Unresolved

PathLike: TypeAlias = str | os.PathLike[str]
CACHE_NAME = ".statepin_cache"


class Workspace:
    """A project's root, settings and files, and the paths in it that the user asked about."""

    def __init__(
        self,
        root: Path,
        paths: Sequence[Path],
        config: PathLike | None = None,
        *,
        exclude: Sequence[str] = (),
        cache: bool = True,
        cache_dir: PathLike | None = None,
        python: str | None = None,
        overlays: Mapping[Path, bytes] | None = None,
    ) -> None:
        """All paths are absolute. `overlays` are unsaved bytes, which stand in for files on disk."""
        self.root = root
        self.within = tuple(sorted({self._relative(path) for path in paths}))
        """The root-relative files and folders to report on. The root itself is the empty string."""
        self.settings: Settings = find_settings(root) if config is None else read_settings(Path(config), root)
        self.cache_dir = _cache_folder(root, cache_dir) if cache else None
        flagged = [_flag_pattern(pattern, root) for pattern in exclude]
        self.tree = DiskTree(
            root,
            exclude=[
                Patterns(self.settings.exclude, prefix=self.settings.prefix, final=True),
                Patterns(flagged, prefix=way_down(Path.cwd(), root), final=True),
            ],
            named=self.within,
            cache_dir=self.cache_dir,
            overlays={
                self._relative(path): data
                for path, data in (overlays or {}).items()
                if path.is_relative_to(root)
            },
        )
        # The setting is committed, but the environment that it names may not have been made here.
        configured = self.settings.python if os.path.exists(self.settings.python) else ""
        self.environment = find_environment(root, python or configured)
        self.installed = InstalledPackages(self.environment.sites)
        self._model: Model | None = None
        self._overlays = overlays or {}
        self._options: dict[str, Any] = {
            "config": config,
            "exclude": exclude,
            "cache": cache,
            "cache_dir": cache_dir,
            "python": python,
        }

    @classmethod
    def open_all(
        cls, paths: Sequence[PathLike], config: PathLike | None = None, **options: Any
    ) -> list["Workspace"]:
        """A workspace for each project that the paths lie in. No paths means the working directory."""
        found = [_existing(path, options.get("overlays") or {}) for path in paths or ["."]]
        groups = group_by_root(found, [Path.cwd()])
        return [cls(root, members, config, **options) for root, members in groups.items()]

    @classmethod
    def open(cls, paths: Sequence[PathLike], config: PathLike | None = None, **options: Any) -> "Workspace":
        """The workspace of paths that must lie in one project."""
        first, *others = cls.open_all(paths, config, **options)
        if others:
            raise StatepinError(f"give paths in one project, not in both {first.root} and {others[0].root}")
        return first

    def with_text(self, files: Mapping[str, bytes]) -> "Workspace":
        """The same project as it would be with other bytes in some root-relative files."""
        overlays = {**self._overlays, **{self.root / path: data for path, data in files.items()}}
        paths = [self.root / path for path in self.within]
        return Workspace(self.root, paths, overlays=overlays, **self._options)

    def subprojects(self) -> list["Workspace"]:
        """A workspace for each project inside this one."""
        found = []
        for folder in self.subproject_folders:
            paths = [self.root / path for path in (folder, *self.within) if is_under(path, [folder])]
            found.append(Workspace(self.root / folder, paths, overlays=self._overlays, **self._options))
        return found

    def covers(self, path: str) -> bool:
        """Whether the user asked about a root-relative path."""
        return is_under(path, self.within) and not is_installed(path)

    def owns(self, path: str) -> bool:
        """Whether the user asked about a path, and it isn't a subproject's to report on."""
        return self.covers(path) and not is_under(path, self.subproject_folders)

    def is_about(self, site: "Unresolved") -> bool:
        """Whether a place that couldn't be followed is in the user's files, or in a graph of theirs."""
        return self.owns(site.location.path) or (site.graph is not None and self.owns(site.graph.path))

    def display(self, path: str) -> str:
        """A root-relative path as it is printed: from the working directory, with forward slashes."""
        return display_path(self.locate(path))

    def locate(self, path: str) -> Path:
        """The file that a path in the model stands for."""
        return self.installed.locate(path) if is_installed(path) else self.root / path

    def model(self) -> "Model":
        """The model of the files as they are now. Its problems include folders that can't be listed."""
        if self._model is None:
            from statepin.model.finding import Problem

            model = self._with_releases(self._analysed, portable=False)
            unlisted = [
                Problem(folder.rstrip("/"), f"can't read the folder: {reason}")
                for folder, reason in sorted(self.tree.walker.unreadable.items())
                if self.covers(folder)
            ]
            self._model = model._replace(problems=(*model.problems, *unlisted))
        return self._model

    def portable_model(self, tree: SourceTree, cache_dir: Path | None) -> "Model":
        """The model to lock or compare, of any version of the project, under today's settings.

        It covers all of the project, since a graph may have moved in or out of the paths that were asked
        about. It owes nothing to the environment, which differs from one machine to the next.
        """
        is_at_hand = tree is self.tree and "" in self.within and not self._analysed.packages
        return self._with_releases(
            self._analysed if is_at_hand else self._analyse(tree, cache_dir), portable=True
        )

    @cached_property
    def _analysed(self) -> "Model":
        return self._analyse(self.tree, self.cache_dir, within=self.within, installed=self.installed)

    def _analyse(self, tree: SourceTree, cache_dir: Path | None, **options: Any) -> "Model":
        from statepin.analysis.project import build_model

        return build_model(
            tree,
            source_roots=self.settings.source_roots,
            assume_checkpointed=self.settings.assume_checkpointed,
            cache_dir=cache_dir,
            index=self.index if tree is self.tree else None,
            **options,
        )

    def _with_releases(self, model: "Model", *, portable: bool) -> "Model":
        from statepin.analysis.releases import with_releases
        from statepin.checker.releases import ReleaseFinder

        finder = ReleaseFinder(
            self.root, dict(self.settings.target_versions), self.installed, portable=portable
        )
        # A lock records the reducers as they are written, so that an upgrade doesn't pass for a change.
        return with_releases(model, finder.releases_for, with_fields=not portable)

    def lookup_in(self, tree: SourceTree) -> "SourceLookup":
        """Returns a way to look single names up in any version of the project."""
        from statepin.analysis.lookup import SourceLookup

        return SourceLookup(tree, self.settings.source_roots, self.index.consulted.modules)

    @cached_property
    def index(self) -> FileIndex:
        """What can be told of each file without parsing it."""
        return FileIndex(self.tree, Cache(self.cache_dir), KEYWORDS)

    @cached_property
    def subproject_folders(self) -> list[str]:
        """The outermost folders below the given paths that have settings or a lock of their own."""
        manifests = [path for path in self.tree.paths if path.endswith("/pyproject.toml")]
        listings = self.tree.walker.listings
        folders = {folder for folder, listing in listings.items() if folder and LOCK_NAME in listing.marks}
        if self._options["config"] is None:
            folders.update(
                parent_of(path)
                for path in manifests
                if self.covers(path) and statepin_table(self.root / path) is not None
            )
        names = [folder[:-1] for folder in sorted(folders) if self.covers(folder)]
        return [name for index, name in enumerate(names) if not is_under(name, names[:index])]

    def _relative(self, path: Path) -> str:
        return "/".join(path.relative_to(self.root).parts)


def with_subprojects(workspaces: Iterable[Workspace]) -> Iterator[Workspace]:
    """Each project, with the projects inside it, so that a run from the top honours their settings."""
    for workspace in workspaces:
        yield workspace
        yield from with_subprojects(workspace.subprojects())


def display_path(path: Path) -> str:
    """A path as it is printed: from the working directory, with forward slashes."""
    try:
        return os.path.relpath(path).replace(os.sep, "/")
    except ValueError:
        # Windows has no relative path to another drive.
        return path.as_posix()


def _flag_pattern(given: str, root: Path) -> str:
    """In a subfolder, `./x` and `../x` mean what they do to the shell."""
    if given.replace("\\", "/").startswith(("./", "../")) and root in Path.cwd().parents:
        given = f"/{os.path.relpath(given, root)}"
    return as_pattern(given)


def _existing(given: PathLike, overlays: Mapping[Path, bytes]) -> Path:
    path = Path(os.path.abspath(given))
    if path not in overlays:
        try:
            os.stat(given)
        except OSError as error:
            raise StatepinError(f"{os.fspath(given) or repr('')}: {error.strerror}") from error
    if not os.path.isdir(path) and not is_wanted(path.name):
        raise StatepinError(f"{os.fspath(given)}: not a folder, a .py file or a .ipynb notebook")
    return path


def _cache_folder(root: Path, chosen: PathLike | None) -> Path:
    if chosen is None:
        return root / CACHE_NAME
    from zlib import crc32

    # Projects that share one cache folder would otherwise overwrite each other's entries.
    return Path(os.path.abspath(chosen), f"{root.name}-{crc32(os.fsencode(root)):08x}")
