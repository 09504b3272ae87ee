"""Implements `statepin store`, which looks into a checkpoint database."""

import argparse
import sys
from contextlib import redirect_stdout
from pathlib import Path

from statepin.cli.options import add_output_format, add_paths, add_project_options, open_workspace
from statepin.report.json_format import document
from statepin.report.terminal import Palette
from statepin.store.output.progress import progress_on
from statepin.store.reader import FRAMEWORKS, read_store


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declares the `report` and `verify` actions and their flags."""
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
    _add_action(actions, "report", "show what fills a store, and which threads are unfinished")
    verify = _add_action(actions, "verify", "list the stored threads that today's source would break")
    add_paths(verify, "files or folders that declare the graphs")
    verify.add_argument(
        "--unfinished-only", action="store_true", help="leave out the threads that have finished"
    )
    verify.add_argument(
        "--graph",
        metavar="NAME",
        help="the graph to hold them against: its name, its state class, or FILE:LINE",
    )
    verify.add_argument(
        "--app",
        metavar="MODULE:ATTR",
        help="import this graph, which runs your code, and dry-run its real migrations and validation",
    )
    add_project_options(verify)


def _add_action(
    actions: "argparse._SubParsersAction[argparse.ArgumentParser]", name: str, summary: str
) -> argparse.ArgumentParser:
    parser = actions.add_parser(name, help=summary, description=summary, allow_abbrev=False)
    parser.set_defaults(parser=parser)
    parser.add_argument("store", metavar="STORE", help="a SQLite file or a postgresql:// URL")
    add_output_format(parser, ["text", "json"])
    parser.add_argument(
        "--framework", choices=FRAMEWORKS, help="whose tables to read, where a database holds several kinds"
    )
    return parser


def run(args: argparse.Namespace) -> int:
    """Runs the chosen action, and returns the exit status."""
    return _report(args) if args.action == "report" else _verify(args)


def _report(args: argparse.Namespace) -> int:
    from statepin.store.output.usage import usage_json, usage_text
    from statepin.store.summary import summarise

    with progress_on(sys.stderr, "reading") as progress:
        summary = read_store(args.store, lambda store: summarise(store, progress), framework=args.framework)
    if args.output_format == "json":
        sys.stdout.write(document(usage_json(summary)))
    else:
        print(usage_text(summary, Palette.of(sys.stdout), sys.stdout.encoding or "utf-8"))
    return 0


def _verify(args: argparse.Namespace) -> int:
    from statepin.checker.outcomes import failure_of
    from statepin.report import text
    from statepin.store.output.verdicts import verdicts_json, verdicts_text
    from statepin.store.verify.verifier import verify

    workspace = open_workspace(args, args.paths)
    # What the user's code prints must not end up in the JSON.
    with redirect_stdout(sys.stderr):
        app = None
        if args.app is not None:
            from statepin.store.verify.app.loading import load_app

            asked = [workspace.root / path for path in workspace.within]
            roots = [workspace.root / path for path in ("", "src", *workspace.settings.source_roots)]
            app = load_app(
                args.app, [Path.cwd(), *(path if path.is_dir() else path.parent for path in asked), *roots]
            )
        with progress_on(sys.stderr, "verifying") as progress:
            options = {"graph": args.graph, "app": app, "unfinished_only": args.unfinished_only}
            found = read_store(
                args.store,
                lambda store: verify(store, workspace, progress=progress, **options),
                framework=args.framework,
            )
    if args.output_format == "json":
        sys.stdout.write(document(verdicts_json(found, workspace.display)))
    else:
        print(verdicts_text(found, workspace.display, Palette.of(sys.stdout)))
    problems = workspace.model().problems
    for problem in problems:
        sys.stderr.write(text.problem(failure_of(problem, workspace), Palette.of(sys.stderr)))
    return 1 if found.broken else 2 if found.unreadable or problems else 0
