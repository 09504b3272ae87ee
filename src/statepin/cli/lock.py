"""Implements `statepin lock`, which writes the baseline unless that would hide a break."""

import argparse
import os
import re
import sys
from dataclasses import replace

from statepin.checker.baseline import unsaved_note
from statepin.checker.baseline.reading import compare_in, read_lock, read_revision, whole_model
from statepin.checker.baseline.wording import lock_command
from statepin.checker.request import Request
from statepin.checker.selection import Selection
from statepin.checker.workspace import Workspace, with_subprojects
from statepin.cli.options import add_project_options, open_workspace, workspace_options
from statepin.errors import StatepinError
from statepin.evolution.accepting import BreakGroup, accepted_since, causes
from statepin.evolution.change import Comparison
from statepin.evolution.history import advance
from statepin.evolution.lock.capture import graph_ids
from statepin.evolution.lock.snapshot import Acceptance, Snapshot
from statepin.evolution.lock.writer import dumps
from statepin.model.project import Model
from statepin.report.outcome import where
from statepin.report.terminal import printable
from statepin.rules.catalogue import check_changes
from statepin.source.files.atomic import write_atomically
from statepin.source.files.walk import LOCK_NAME
from statepin.wording import count


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declares the command's flags."""
    parser.add_argument(
        "path", nargs="?", default=".", metavar="PATH", help="any path in the project (default: .)"
    )
    parser.add_argument(
        "--check", action="store_true", help="write nothing, and fail if the lock is out of date"
    )
    parser.add_argument(
        "--accept",
        action="extend",
        type=_ids,
        default=[],
        metavar="ID",
        help="record that a break is meant (several with commas between)",
    )
    parser.add_argument("--reason", metavar="TEXT", help="why the accepted break does no harm")
    parser.add_argument(
        "--against", metavar="REV", help="look for the break to accept since this git revision too"
    )
    add_project_options(parser)


def run(args: argparse.Namespace) -> int:
    """Writes or checks the lock, and returns 1 if a break or an outdated lock stands in the way."""
    _validate(args)
    root = open_workspace(args, [args.path]).root
    workspace = Workspace(root, [root], **workspace_options(args))
    name, lock = workspace.display(LOCK_NAME), read_lock(workspace)
    model = _sound_model(workspace)
    before = lock or Snapshot()
    comparison = compare_in(workspace, workspace.tree, before, model)
    found = _selected(workspace, comparison, model, [each for each in before.accepted if each.pending])
    accepted = [*before.accepted, *_accept(args, workspace, model, before, found)]
    for inner in with_subprojects(workspace.subprojects()):
        if (inner.root / LOCK_NAME).exists():
            _say(f"note: {inner.display(LOCK_NAME)} is another project's, and needs `{lock_command(inner)}`")
    if left := [cause for cause in found if cause.id not in args.accept]:
        if args.accept:
            _write(workspace, replace(before, accepted=tuple(accepted)))
            _say(f"Accepted {count(len(set(args.accept)), 'break')}.")
        _refuse(workspace, left, "is out of date" if args.check else "keeps its baseline")
        return 1
    after = advance(comparison, model, accepted)
    # A lock of an older format isn't out of date for that alone, so that an upgrade fails nobody's CI.
    current = lock is not None and dumps(after.in_format(lock.format) if args.check else after) == dumps(lock)
    if args.check and not current:
        _say(f"{name} {'is out of date' if lock else 'does not exist'}: run `{lock_command(workspace)}`")
        return 1
    if not args.check:
        _write(workspace, after)
    if skipped := [graph for graph in model.graphs if not graph.saved]:
        _say(f"note: {unsaved_note(workspace, skipped)}")
    if lock and args.check and after.in_format(lock.format).graphs != after.graphs:
        _say(f"note: {name} doesn't record pauses or tools yet; `{lock_command(workspace)}` adds them")
    if after.unresolved:
        _say(f"note: {count(len(after.unresolved), 'graph')} could not be followed; `statepin show` says why")
    graphs = count(len(after.graphs), "graph")
    _say(f"{name} is up to date, with {graphs}." if current else f"Wrote {name}, with {graphs}.")
    return 0


def _ids(value: str) -> list[str]:
    return value.replace(",", " ").split() or [value]


def _validate(args: argparse.Namespace) -> None:
    if args.accept and re.fullmatch("[0-9a-f]{8}", args.path) and not os.path.exists(args.path):
        raise StatepinError(f"put commas between ids: --accept {','.join([*args.accept, args.path])}")
    if args.accept and args.check:
        raise StatepinError("--check writes nothing, so it can't go with --accept")
    if args.accept and not (args.reason or "").strip():
        raise StatepinError('--accept needs --reason, such as --reason "old threads have drained"')
    for flag, value in (("--reason", args.reason), ("--against", args.against)):
        if value is not None and not args.accept:
            raise StatepinError(f"{flag} goes with --accept ID")


def _sound_model(workspace: Workspace) -> Model:
    if problems := workspace.model().problems:
        first = problems[0]
        at = workspace.display(first.path) + (f":{first.line}" if first.line else "")
        more = f" (and {count(len(problems) - 1, 'other path')})" if len(problems) > 1 else ""
        raise StatepinError(f"{at}: {first.message}{more}; a lock can't be made without every file")
    return whole_model(workspace)


def _selected(
    workspace: Workspace, comparison: Comparison, model: Model, accepted: list[Acceptance]
) -> list[BreakGroup]:
    selection = Selection(workspace.settings, Request())
    found = [
        each for each in check_changes(comparison) if each.rule in selection.names_for(each.location.path)
    ]
    return causes(found, graph_ids(model), accepted, command=lock_command(workspace))


def _accept(
    args: argparse.Namespace, workspace: Workspace, model: Model, lock: Snapshot, found: list[BreakGroup]
) -> list[Acceptance]:
    known = {cause.id: cause for cause in found}
    if args.against is not None:
        snapshot, earlier, _ = read_revision(workspace, args.against)
        comparison = compare_in(workspace, workspace.tree, snapshot, model)
        since = _selected(workspace, comparison, model, accepted_since(earlier.accepted, lock.accepted))
        known |= {cause.id: cause for cause in since}
    done = {each.id for each in lock.accepted}
    for name in args.accept:
        if name not in known and name not in done:
            hint = (
                f"the breaks are {', '.join(known)}"
                if known
                else f"nothing breaks {workspace.display(LOCK_NAME)}"
            )
            if args.against is None:
                hint += "; for one that `check --against REV` found, add --against REV"
            raise StatepinError(f'no break has the id "{name}": {hint}')
    chosen = [known[name] for name in dict.fromkeys(args.accept) if name in known]
    return [each for cause in chosen for each in cause.accepted(args.reason.strip())]


def _refuse(workspace: Workspace, left: list[BreakGroup], verdict: str) -> None:
    for cause in left:
        finding, place = cause.finding, cause.finding.location
        at = where(
            {"path": workspace.display(place.path), "cell": place.cell, "line": place.line, "column": 0}
        )
        _say(f"{at}: {finding.severity}[{finding.rule}]: {finding.message}")
        _say(f"   = help: {finding.help}")
    _say(f"{workspace.display(LOCK_NAME)} {verdict}: mend or accept {count(len(left), 'break')} first.")


def _write(workspace: Workspace, snapshot: Snapshot) -> None:
    path, data = workspace.root / LOCK_NAME, dumps(snapshot)
    try:
        # A checkout on Windows may have changed the line ends, which is no reason to touch the file.
        if not path.exists() or path.read_bytes().replace(b"\r\n", b"\n") != data:
            write_atomically(path, data)
    except OSError as error:
        raise StatepinError(f"{workspace.display(LOCK_NAME)} can't be written: {error.strerror}") from error


def _say(line: str) -> None:
    sys.stdout.write(f"{printable(line)}\n")
