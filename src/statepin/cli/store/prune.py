"""Implements `statepin store prune`."""

import argparse
import sys

from statepin.errors import StatepinError
from statepin.report.json_format import document
from statepin.store.output.progress import progress_on
from statepin.store.output.pruning import pruning_json, pruning_text
from statepin.store.prune.outcome import Policy
from statepin.store.prune.pruner import prune
from statepin.store.selection import ThreadSelection


def run(args: argparse.Namespace) -> int:
    """Prunes a store, or says what would go. Returns 1 if some thread couldn't be read."""
    if args.include_unfinished and args.older_than is None:
        raise StatepinError("--include-unfinished goes with --older-than AGE")
    policy = Policy(ThreadSelection(args.thread, args.older_than), args.keep_last, args.include_unfinished)
    with progress_on(sys.stderr, "pruning" if args.apply else "reading") as progress:
        found = prune(args.store, policy, progress, apply=args.apply, framework=args.framework)
    sys.stdout.write(
        document(pruning_json(found)) if args.output_format == "json" else f"{pruning_text(found)}\n"
    )
    return 1 if found.unreadable else 0
