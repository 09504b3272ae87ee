"""Implements `statepin store report`."""

import argparse
import sys

from statepin.report.json_format import document
from statepin.report.terminal import Palette
from statepin.store.output.progress import progress_on
from statepin.store.output.usage import usage_json, usage_text
from statepin.store.reader import read_store
from statepin.store.selection import ThreadSelection
from statepin.store.summary import summarise


def run(args: argparse.Namespace) -> int:
    """Prints what fills a store."""
    selection = ThreadSelection(args.thread, args.older_than)
    with progress_on(sys.stderr, "reading") as progress:
        summary = read_store(
            args.store, lambda store: summarise(store, selection, progress), framework=args.framework
        )
    if args.output_format == "json":
        sys.stdout.write(document(usage_json(summary)))
    else:
        print(usage_text(summary, Palette.of(sys.stdout), sys.stdout.encoding or "utf-8"))
    return 0
