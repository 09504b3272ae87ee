"""`statepin store`: look into a checkpoint database."""

import argparse
import json
import sys

from statepin.cli.options import add_output_format
from statepin.report.store_progress import progress_on
from statepin.report.terminal import Palette
from statepin.stores.reader import FRAMEWORKS, read_store


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
    _add_action(actions, "report", "show what fills a store, and which threads are unfinished")


def _add_action(
    actions: "argparse._SubParsersAction[argparse.ArgumentParser]", name: str, summary: str
) -> argparse.ArgumentParser:
    parser = actions.add_parser(name, help=summary, description=summary, allow_abbrev=False)
    parser.add_argument("store", metavar="STORE", help="a SQLite file or a postgresql:// URL")
    add_output_format(parser, ["text", "json"])
    parser.add_argument(
        "--framework", choices=FRAMEWORKS, help="whose tables to read, where a database holds several kinds"
    )
    return parser


def run(args: argparse.Namespace) -> int:
    return _report(args)


def _report(args: argparse.Namespace) -> int:
    from statepin.report.store_usage import usage_json, usage_text
    from statepin.stores.summary import summarise

    with progress_on(sys.stderr, "reading") as progress:
        summary = read_store(args.store, lambda store: summarise(store, progress), framework=args.framework)
    if args.output_format == "json":
        _print_json(usage_json(summary))
    else:
        print(usage_text(summary, Palette.of(sys.stdout), sys.stdout.encoding or "utf-8"))
    return 0


def _print_json(document: object) -> None:
    json.dump(document, sys.stdout, indent=2)
    print()
