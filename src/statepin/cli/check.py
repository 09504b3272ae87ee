"""Implements `statepin check`, which reports findings and can fix or suppress them."""

import argparse
import os
import sys
from importlib import import_module
from pathlib import Path

from statepin import __version__
from statepin.checker.request import Request
from statepin.checker.run import check_workspaces
from statepin.checker.settings import FAIL_ON
from statepin.checker.workspace import Workspace
from statepin.cli import FAILED, options
from statepin.errors import StatepinError
from statepin.report import text
from statepin.report.json_format import document
from statepin.report.outcome import Outcome
from statepin.report.terminal import Palette

_FOR_PEOPLE = {"text": text.full, "concise": text.concise}
_FOR_MACHINES = {"json": "json_format", "github": "github", "gitlab": "gitlab", "sarif": "sarif"}
"""Each format's module in the report package."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declares the command's flags."""
    options.add_paths(parser)
    parser.add_argument("--against", metavar="REV", help="also compare the schemas with a git revision")
    parser.add_argument("--stdin-filename", metavar="PATH", help="read this file's text from standard input")
    parser.add_argument("--version", action="version", version=f"statepin {__version__}")
    rules = parser.add_argument_group("rules", "RULES is rules or families, with commas between.")
    for flag, summary in (
        ("--select", "run only these"),
        ("--extend-select", "run these too"),
        ("--ignore", "don't run these"),
    ):
        rules.add_argument(flag, action="extend", type=_names, metavar="RULES", help=summary)
    output = parser.add_argument_group("output")
    options.add_output_format(output, [*_FOR_PEOPLE, *_FOR_MACHINES])
    output.add_argument("--statistics", action="store_true", help="print only each rule's number of findings")
    output.add_argument("--exit-zero", action="store_true", help="exit 0 even if there are findings")
    output.add_argument(
        "--fail-on", choices=FAIL_ON, help="the mildest severity that exits 1 (default: warning)"
    )
    edits = parser.add_argument_group("edits")
    edits.add_argument("--fix", action="store_true", help="apply the fixes that are safe")
    edits.add_argument(
        "--unsafe-fixes", action="store_true", help="include fixes that change what is stored or returned"
    )
    edits.add_argument("--add-ignores", action="store_true", help="suppress every finding with a comment")
    edits.add_argument("--diff", action="store_true", help="print the edits as a patch, and write nothing")
    options.add_project_options(parser)


def run(args: argparse.Namespace) -> int:
    """Checks the given paths, prints the findings and returns the exit status."""
    _refuse_conflicts(args)
    select = None if args.select is None else tuple(args.select)
    request = Request(select, tuple(args.extend_select or ()), tuple(args.ignore or ()), args.against)
    piped = _piped_file(args)
    overlays = {piped: sys.stdin.buffer.read()} if piped else {}
    paths = [piped] if piped else args.paths
    workspaces = Workspace.open_all(paths, overlays=overlays, **options.workspace_options(args))
    if args.fix or args.diff or args.add_ignores:
        from statepin.cli.editing import edit

        outcome, pending = edit(workspaces, request, args, overlays.get(piped) if piped else None)
    else:
        outcome, pending = check_workspaces(workspaces, request), False
    _print(outcome, args, stdout_is_taken=args.diff or bool(piped and (args.fix or args.add_ignores)))
    if outcome["problems"]:
        return FAILED
    fails = any(
        (args.fail_on or each["fail_on"]) in ("warning", each["severity"]) for each in outcome["findings"]
    )
    return int(not args.exit_zero and (pending if args.diff else fails))


def _names(value: str) -> list[str]:
    if names := value.replace(",", " ").split():
        return names
    raise argparse.ArgumentTypeError("name a rule or a family")


def _refuse_conflicts(args: argparse.Namespace) -> None:
    if args.fix and args.add_ignores:
        raise StatepinError("give --fix or --add-ignores, not both")
    if args.statistics and args.output_format not in (*_FOR_PEOPLE, "json"):
        raise StatepinError(f"--statistics has no {args.output_format} format: use text or json")
    if args.diff and args.output_format in _FOR_MACHINES:
        raise StatepinError(f"--diff prints a patch, and has no {args.output_format} format")


def _piped_file(args: argparse.Namespace) -> Path | None:
    if args.stdin_filename is None and "-" not in args.paths:
        return None
    if args.paths not in ([], ["-"]):
        raise StatepinError("standard input can't be checked together with other paths")
    if os.path.isdir(name := args.stdin_filename or "stdin.py"):
        raise StatepinError(f"--stdin-filename: {name} is a folder")
    return Path(os.path.abspath(name))


def _print(outcome: Outcome, args: argparse.Namespace, stdout_is_taken: bool) -> None:
    stream = sys.stderr if stdout_is_taken else sys.stdout
    if not args.diff:
        stream.write(_rendered(outcome, args, Palette.of(stream)))
        stream.flush()
    for failure in outcome["problems"]:
        sys.stderr.write(text.problem(failure, Palette.of(sys.stderr)))
    if not args.diff:
        stream = stream if args.output_format in _FOR_PEOPLE else sys.stderr
        stream.write(text.summary(outcome, Palette.of(stream)))


def _rendered(outcome: Outcome, args: argparse.Namespace, paint: Palette) -> str:
    if args.statistics and args.output_format == "json":
        return document([{"rule": rule, "count": number} for rule, number in text.rule_counts(outcome)])
    if args.statistics:
        return text.statistics(outcome, paint)
    if args.output_format in _FOR_PEOPLE:
        return _FOR_PEOPLE[args.output_format](outcome, paint)
    return str(import_module(f"statepin.report.{_FOR_MACHINES[args.output_format]}").render(outcome))
