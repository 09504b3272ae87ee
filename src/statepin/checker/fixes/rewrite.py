"""Applies plans in memory until none is left, and only then touches the files."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from difflib import diff_bytes, unified_diff
from io import BytesIO

from statepin.checker.fixes.plan import Plan
from statepin.checker.fixes.splice import splice
from statepin.checker.lint import Lint, lint
from statepin.checker.request import Request
from statepin.checker.workspace import Workspace
from statepin.errors import StatepinError
from statepin.model.traversal import grouped
from statepin.source.files.atomic import write_atomically

_MOST_PASSES = 50


@dataclass
class Rewrite:
    """The changes to a project's files, which are held in memory until they are saved."""

    result: Lint
    """What is left to report once the files are changed."""
    findings: int = 0
    """How many were dealt with."""
    before: dict[str, bytes] = field(default_factory=dict)
    after: dict[str, bytes] = field(default_factory=dict)

    def save(self) -> None:
        """Writes the files, or none of them if one is read-only or has changed meanwhile."""
        workspace = self.result.workspace
        for path, data in self.before.items():
            if (workspace.root / path).read_bytes() != data:
                raise StatepinError(
                    f"{workspace.display(path)} changed during the run, so nothing was written"
                )
            if not os.access(workspace.root / path, os.W_OK):
                raise StatepinError(f"{workspace.display(path)} is read-only, so nothing was written")
        for path, data in self.after.items():
            try:
                write_atomically(workspace.root / path, data)
            except OSError as error:
                raise StatepinError(f"{workspace.display(path)}: can't write: {error.strerror}") from error

    def diff(self) -> Iterator[bytes]:
        """Yields a patch in the files' own bytes, which `git apply` and `patch -p1` take."""
        for path in sorted(self.after):
            name = self.result.workspace.display(path)
            # A tab ends a name that has spaces in it.
            end = "\t" if " " in name else ""
            old_name, new_name = [os.fsencode(f"{side}/{name}{end}") for side in "ab"]
            old, new = (BytesIO(files[path]).readlines() for files in (self.before, self.after))
            for line in diff_bytes(unified_diff, old, new, old_name, new_name):
                yield line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"


def rewrite(workspace: Workspace, request: Request, planner: Callable[[Lint], Plan]) -> Rewrite:
    """Checks and edits in memory, again and again, until the planner has nothing left to change."""
    done = Rewrite(lint(workspace, request))
    for _ in range(_MOST_PASSES):
        plan = planner(done.result)
        if not plan.edits:
            return done
        by_path = grouped((edit.location.path, edit) for edit in plan.edits)
        for path, edits in by_path.items():
            source, data = done.result.sources.text(path), done.result.sources.bytes_of[path]
            done.before.setdefault(path, data)
            done.after[path] = splice(path, data, source.encoding if source else "utf-8", edits)
        broken = {problem.path for problem in done.result.model.problems}
        done.result = lint(workspace.with_text(done.after), request)
        done.findings += plan.findings
        for problem in done.result.model.problems:
            if problem.path in by_path and problem.path not in broken:
                name = workspace.display(problem.path)
                raise StatepinError(f"the edits would break {name} ({problem.message}), so none was made")
    raise StatepinError(f"the edits didn't settle in {_MOST_PASSES} passes, so none was made")
