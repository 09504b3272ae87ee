"""Asks the linter about code that looks faulty to mypy, which sees only one module at a time."""

import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from mypy.options import Options

from statepin.errors import StatepinError

if TYPE_CHECKING:
    from statepin.mypy.answers import Answers


class Report(NamedTuple):
    """A finding, as mypy prints it."""

    rule: str
    line: int
    message: str
    help: str


class Linter:
    """The linter's answers for one run of mypy, and a record in mypy's cache of the modules that asked."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self._records = Path(options.cache_dir, "statepin")
        self._projects: dict[Path, tuple[dict[str, Answers], list[str]]] = {}
        self._asked: set[str] = set()
        self._asked_before: set[str] = set()
        with suppress(OSError):
            self._asked_before.update(os.listdir(self._records))
        self.consulted: set[str] = set()
        """The real paths of the files that the answers rest on."""

    def reports(self, module: str, path: str, place: str) -> list[Report] | None:
        """Returns what the linter finds at a place, or None if it can't tell."""
        self._asked.add(module)
        found = self._answers(path).get(place)
        return None if found is None else [Report._make(each) for each in found]

    def cache_key(self, module: str, path: str, *, is_check: bool) -> "Answers | None":
        """Returns what a module's cached result rests on, if it asked when it was checked."""
        if not is_check and (module in self._asked) != (module in self._asked_before):
            with suppress(OSError):
                self._records.mkdir(parents=True, exist_ok=True)
                record = self._records / module
                record.touch() if module in self._asked else record.unlink()
        return self._answers(path) if module in (self._asked_before if is_check else self._asked) else None

    def _answers(self, path: str) -> "Answers":
        from statepin.checker.roots import group_by_root

        file = Path(os.path.abspath(path))
        (root,) = group_by_root([file], [Path.cwd()])
        # A daemon outlives edits, so it leaves the remembering to the linter's own cache.
        if root not in self._projects or self._options.fine_grained_incremental:
            self._projects[root] = _ask(root)
        answers, consulted = self._projects[root]
        self.consulted.update(os.path.realpath(root / each) for each in consulted)
        return answers.get(file.relative_to(root).as_posix(), {})


def _ask(root: Path) -> "tuple[dict[str, Answers], list[str]]":
    from statepin.checker.run import remembered
    from statepin.checker.workspace import Workspace

    def answer() -> "tuple[dict[str, Answers], list[str]]":
        from statepin.mypy.answers import answers_by_file

        return answers_by_file(workspace.model()), sorted(workspace.index.consulted.files)

    try:
        workspace = Workspace(root, [root])
        return remembered(workspace, "mypy", answer)
    except (StatepinError, OSError):
        # `statepin check` says what is wrong with its settings, and mypy can still go by what it sees.
        return {}, []
