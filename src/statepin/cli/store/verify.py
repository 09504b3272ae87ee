"""Implements `statepin store verify`."""

import argparse
import sys
from contextlib import redirect_stdout
from pathlib import Path

from statepin.checker.outcomes import failure_of
from statepin.checker.workspace import Workspace
from statepin.cli.options import open_workspace
from statepin.report import text
from statepin.report.json_format import document
from statepin.report.terminal import Palette
from statepin.store.output.progress import progress_on
from statepin.store.output.verdicts import verdicts_json, verdicts_text
from statepin.store.reader import read_store
from statepin.store.selection import ThreadSelection
from statepin.store.verify.app.loading import load_app
from statepin.store.verify.verifier import verify


def run(args: argparse.Namespace) -> int:
    """Prints the threads that would break, and returns the exit status."""
    workspace = open_workspace(args, args.paths)
    selection = ThreadSelection(args.thread, args.older_than)
    # What the user's code prints must not end up in the JSON.
    with redirect_stdout(sys.stderr):
        app = None
        if args.app is not None:
            framework = read_store(args.store, lambda store: store.framework, framework=args.framework)
            app = load_app(args.app, import_roots(workspace), framework)
        with progress_on(sys.stderr, "verifying") as progress:
            options = {"graph": args.graph, "app": app, "unfinished_only": args.unfinished_only}
            found = read_store(
                args.store,
                lambda store: verify(store, workspace, selection=selection, progress=progress, **options),
                framework=args.framework,
            )
    if args.output_format == "json":
        sys.stdout.write(document(verdicts_json(found, workspace.display)))
    else:
        print(verdicts_text(found, workspace.display, Palette.of(sys.stdout)))
    problems = workspace.model().problems
    for problem in problems:
        sys.stderr.write(text.problem(failure_of(problem, workspace), Palette.of(sys.stderr)))
    is_doubted = args.fail_on_undecided and (found.undecided or found.unmatched)
    return 1 if found.broken or is_doubted else 2 if found.unreadable or problems else 0


def import_roots(workspace: Workspace) -> list[Path]:
    """Lists the folders in which `--app` is looked for."""
    asked = [workspace.root / path for path in workspace.within]
    roots = [workspace.root / path for path in ("", "src", *workspace.settings.source_roots)]
    return [Path.cwd(), *(path if path.is_dir() else path.parent for path in asked), *roots]
