"""The library's interface. It is a promise to programs, so it shares no class with the inner model."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, TypeAlias

from statepin.checker.request import Request
from statepin.checker.run import check_workspaces
from statepin.checker.workspace import Workspace
from statepin.report.json_format import public_fields
from statepin.report.outcome import FindingEntry

_Path: TypeAlias = str | os.PathLike[str]


@dataclass(frozen=True, kw_only=True)
class Related:
    """Another place that matters to a finding."""

    path: str
    cell: int | None
    line: int
    column: int
    message: str


@dataclass(frozen=True, kw_only=True)
class Finding:
    """A fault that a rule found. It has the same fields as in `statepin check --output-format json`."""

    rule: str
    severity: Literal["error", "warning"]
    message: str
    help: str
    path: str
    cell: int | None
    line: int
    column: int
    end_line: int
    end_column: int
    related: tuple[Related, ...]


@dataclass(frozen=True, kw_only=True)
class Problem:
    """A file or folder that couldn't be checked."""

    path: str
    cell: int | None
    line: int | None
    message: str


@dataclass(frozen=True, kw_only=True)
class Result:
    """What one call of `check` found."""

    findings: tuple[Finding, ...]
    problems: tuple[Problem, ...]
    graphs: int
    """How many graphs were checked."""

    @property
    def ok(self) -> bool:
        """Whether everything could be checked, and nothing was found."""
        return not self.findings and not self.problems


def check(
    paths: _Path | Iterable[_Path] = ".",
    *,
    select: Iterable[str] | None = None,
    extend_select: Iterable[str] = (),
    ignore: Iterable[str] = (),
    against: str | None = None,
    config: _Path | None = None,
    cache: bool = True,
    python: _Path | None = None,
) -> Result:
    """Checks files and folders as `statepin check` does, and returns the result instead of printing it.

    The keywords mean what the flags of the same names do. Raises `StatepinError` if the check can't start;
    a file that can't be checked is listed in `Result.problems`. It may be called from any thread.
    """
    given = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    request = Request(
        None if select is None else _names(select), _names(extend_select), _names(ignore), against
    )
    interpreter = python and os.fspath(python)
    workspaces = Workspace.open_all(given, config, cache=cache, python=interpreter) if given else []
    outcome = check_workspaces(workspaces, request)
    return Result(
        findings=tuple(map(_finding, outcome["findings"])),
        problems=tuple(Problem(**failure) for failure in outcome["problems"]),
        graphs=outcome["graphs"],
    )


def _names(names: Iterable[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


def _finding(entry: FindingEntry) -> Finding:
    fields = public_fields(entry)
    fields["related"] = tuple(Related(**note) for note in entry["related"])
    return Finding(**fields)
