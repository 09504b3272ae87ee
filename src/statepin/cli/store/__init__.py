"""Declares `statepin store`, which looks into a checkpoint database and repairs it."""

import argparse
import re
from importlib import import_module

from statepin.cli.options import add_output_format, add_paths, add_project_options
from statepin.store.reader import FRAMEWORKS

ACTIONS = {
    "report": "show what fills a store, and which threads are unfinished",
    "verify": "list the stored threads that today's source would break",
    "draft": "write a migration file from the breaks that `statepin check` sees",
    "migrate": "rewrite LangGraph's stored threads for today's graph; stop every worker first",
    "prune": "remove the history that no resume needs",
}
_SECONDS = {"s": 1, "m": 60, "h": 3_600, "d": 86_400, "w": 604_800}
_ONLY_OLDER = "only the threads that were last saved longer ago"
_APP = "this graph, its builder or its factory, which runs your code"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declares the actions and their flags."""
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
    parsers = {
        name: actions.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        for name, summary in ACTIONS.items()
    }
    for each in parsers.values():
        each.set_defaults(parser=each)
    _add_store(parsers["report"], _ONLY_OLDER)
    _add_verify(parsers["verify"])
    _add_draft(parsers["draft"])
    _add_migrate(parsers["migrate"])
    _add_prune(parsers["prune"])


def run(args: argparse.Namespace) -> int:
    """Runs the chosen action, and returns the exit status."""
    return int(import_module(f"{__name__}.{args.action}").run(args))


def _add_store(parser: argparse.ArgumentParser, older_than: str) -> None:
    parser.add_argument("store", metavar="STORE", help="a SQLite file or a postgresql:// URL")
    add_output_format(parser, ["text", "json"])
    parser.add_argument(
        "--framework", choices=FRAMEWORKS, help="whose tables to read, where a database holds several kinds"
    )
    parser.add_argument(
        "--thread", action="append", default=[], metavar="ID", help="only this thread (may be repeated)"
    )
    parser.add_argument("--older-than", type=_age, metavar="AGE", help=f"{older_than}, such as 12h or 30d")


def _add_verify(parser: argparse.ArgumentParser) -> None:
    _add_store(parser, _ONLY_OLDER)
    add_paths(parser, "files or folders that declare the graphs")
    parser.add_argument(
        "--unfinished-only", action="store_true", help="leave out the threads that have finished"
    )
    parser.add_argument(
        "--fail-on-undecided", action="store_true", help="exit with 1 for a thread that can't be judged"
    )
    parser.add_argument(
        "--graph",
        metavar="NAME",
        help="the graph to hold them against: its name, its state class, or FILE:LINE",
    )
    parser.add_argument(
        "--app", metavar="MODULE:ATTR", help=f"import {_APP}, and dry-run its migrations and validation"
    )
    add_project_options(parser)


def _add_draft(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "path", nargs="?", default=".", metavar="PATH", help="any path in the project (default: .)"
    )
    parser.add_argument(
        "--against", metavar="REV", help="compare with this git revision, and not with the lock"
    )
    parser.add_argument(
        "--output", metavar="FILE", help="the file to write, or - (default: migrate_DATE_GRAPH.py)"
    )
    add_project_options(parser)


def _add_migrate(parser: argparse.ArgumentParser) -> None:
    _add_store(parser, _ONLY_OLDER)
    parser.add_argument("file", metavar="FILE", help="a Python file that sets `operations`")
    parser.add_argument("--app", metavar="MODULE:ATTR", required=True, help=f"import {_APP}")
    parser.add_argument("--apply", action="store_true", help="write the changes, and don't only report them")
    parser.add_argument("--no-backup", action="store_true", help="don't copy the store first")


def _add_prune(parser: argparse.ArgumentParser) -> None:
    _add_store(parser, "also remove the finished threads that were last saved longer ago")
    parser.add_argument(
        "--keep-last",
        type=_positive,
        default=1,
        metavar="N",
        help="keep each thread's last N checkpoints (default: 1)",
    )
    parser.add_argument(
        "--include-unfinished", action="store_true", help="let --older-than remove unfinished threads too"
    )
    parser.add_argument("--apply", action="store_true", help="remove it, and don't only say what would go")


def _age(text: str) -> float:
    if not (found := re.fullmatch(r"([0-9]+(?:\.[0-9]+)?) ?([smhdw])", text.strip().lower())):
        raise argparse.ArgumentTypeError(f'"{text}" is no age: give a number with s, m, h, d or w, as in 30d')
    return float(found[1]) * _SECONDS[found[2]]


def _positive(text: str) -> int:
    if not (text.isascii() and text.isdigit() and int(text)):
        raise argparse.ArgumentTypeError(f'"{text}" is no number of 1 or more')
    return int(text)
