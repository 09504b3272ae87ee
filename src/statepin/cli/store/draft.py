"""Implements `statepin store draft`."""

import argparse
import re
import shlex
import sys
from datetime import date
from pathlib import Path

from statepin.checker.baseline import compare_with_baseline
from statepin.checker.baseline.reading import read_lock
from statepin.checker.baseline.wording import baseline_name, lock_command
from statepin.checker.workspace import Workspace
from statepin.cli.options import open_workspace, workspace_options
from statepin.errors import StatepinError
from statepin.evolution.accepting import causes
from statepin.evolution.change import Break, Change
from statepin.evolution.lock.capture import graph_ids
from statepin.model.traversal import grouped
from statepin.report.terminal import printable
from statepin.rules.catalogue import check_changes
from statepin.store.migrate.draft import draft_for
from statepin.wording import free_name


def run(args: argparse.Namespace) -> int:
    """Writes a migration file for each LangGraph graph that has breaks."""
    root = open_workspace(args, [args.path]).root
    workspace = Workspace(root, [root], **workspace_options(args))
    if args.against is None and read_lock(workspace) is None:
        raise StatepinError("there is no statepin.lock to compare with: give --against REV")
    model, comparison, _, _ = compare_with_baseline(workspace, args.against)
    # An accepted break still needs its migration.
    breaks = check_changes(comparison)
    changes = [each for each in comparison.changes if each.new.framework.resume.is_migrated_in_store]
    groups = grouped(((each.outermost or each).new.key, each) for each in changes).values()
    drafts = [(group, own) for group in groups if (own := _breaks_of(group, breaks))]
    if not drafts:
        print(f"No LangGraph graph has a break since {printable(baseline_name(workspace, args.against))}.")
        return 0
    if len(drafts) > 1 and args.output not in (None, "-"):
        raise StatepinError(f"{len(drafts)} graphs have breaks, and each needs a file: leave out --output")
    notes = sys.stderr if args.output == "-" else sys.stdout
    for group, own in drafts:
        name = _write(args.output, group[0], draft_for(group, own))
        ids = ",".join(each.id for each in causes(own, graph_ids(model)))
        against = f" --against {shlex.quote(args.against)}" if args.against is not None else ""
        lines = [
            f"Drafted {name} for {group[0].new.name}. Check it, replace each fill_in(...), and run:",
            f"  statepin store migrate STORE {shlex.quote(name)} --app MODULE:ATTR",
            "Once every store is migrated, accept the breaks:",
            f'  {lock_command(workspace)} --accept {ids} --reason "migrated"{against}',
        ]
        print(*map(printable, lines), sep="\n", file=notes)
    return 0


def _breaks_of(changes: list[Change], breaks: list[Break]) -> list[Break]:
    return [each for each in breaks if any(each.graph == change.new.key for change in changes)]


def _write(output: str | None, change: Change, text: str) -> str:
    if output == "-":
        sys.stdout.write(text)
        return "FILE"
    stem = f"migrate_{date.today():%Y%m%d}_{'_'.join(re.findall(r'[A-Za-z0-9]+', change.new.name))}"
    name = output or free_name(stem, "_", lambda name: Path(f"{name}.py").exists()) + ".py"
    with open(name, "x", encoding="utf-8") as file:
        file.write(text)
    return name
