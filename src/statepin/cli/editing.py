"""Implements the flags of `statepin check` that change files: `--fix`, `--add-ignores` and `--diff`."""

import argparse
import sys
from collections.abc import Sequence

from statepin.checker.fixes.plan import Plan, plan_fixes, plan_ignores
from statepin.checker.fixes.rewrite import Rewrite, rewrite
from statepin.checker.lint import Lint
from statepin.checker.outcomes import outcome_of
from statepin.checker.request import Request
from statepin.checker.workspace import Workspace, with_subprojects
from statepin.report.outcome import Outcome, combine
from statepin.report.terminal import printable
from statepin.wording import count


def edit(
    workspaces: Sequence[Workspace], request: Request, args: argparse.Namespace, piped: bytes | None
) -> tuple[Outcome, bool]:
    """Makes or prints the edits. Returns what is left to report, and whether there were any."""

    def planner(result: Lint) -> Plan:
        if args.add_ignores:
            return plan_ignores(result.findings, result.sources)
        return plan_fixes(result.findings, result, args.unsafe_fixes)

    rewrites: list[Rewrite] = []
    for workspace in with_subprojects(workspaces):
        rewrites.append(done := rewrite(workspace, request, planner))
        if args.diff:
            _write_patch(done)
        elif piped is None:
            done.save()
        else:
            sys.stdout.buffer.write(next(iter(done.after.values()), piped))
    outcome = combine(outcome_of(done.result) for done in rewrites)
    files = sum(len(done.after) for done in rewrites)
    amount = f"{count(sum(done.findings for done in rewrites), 'finding')} in {count(files, 'file')}"
    if args.diff:
        sys.stdout.flush()
        unsafe = sum(entry["fix"] == "unsafe" for entry in outcome["findings"])
        more = f", and {unsafe} more with --unsafe-fixes" if unsafe else ""
        print(f"Would {'suppress' if args.add_ignores else 'fix'} {amount}{more}.", file=sys.stderr)
    elif files:
        outcome["notes"].insert(0, f"{'suppressed' if args.add_ignores else 'fixed'} {amount}")
    return outcome, bool(files)


def _write_patch(done: Rewrite) -> None:
    """A pipe gets the files' own bytes, and a terminal gets text that can't steer it."""
    for line in done.diff():
        if sys.stdout.isatty():
            print(printable(line.decode(errors="replace").rstrip("\r\n").expandtabs(4)))
        else:
            sys.stdout.buffer.write(line)
