"""Declares the options that the commands which read a project share."""

import argparse
from collections.abc import Sequence
from typing import Any

from statepin.checker.workspace import Workspace


def add_paths(parser: argparse.ArgumentParser, summary: str = "files or folders to report on") -> None:
    """Declares the files and folders to work on."""
    parser.add_argument("paths", nargs="*", metavar="PATH", help=f"{summary} (default: .)")


def add_project_options(parser: argparse.ArgumentParser) -> None:
    """Declares the flags for settings and the cache."""
    group = parser.add_argument_group("settings and cache")
    group.add_argument("--config", metavar="FILE", help="read the settings from this TOML file")
    group.add_argument(
        "--exclude", action="append", default=[], metavar="PATTERN", help="also leave out what this matches"
    )
    group.add_argument(
        "--python", metavar="PATH", help="the interpreter or environment that has the project's packages"
    )
    group.add_argument("--no-cache", action="store_true", help="neither read nor write the cache")
    group.add_argument("--cache-dir", metavar="DIR", help="keep the cache here (default: .statepin_cache)")


def add_output_format(parser: argparse._ActionsContainer, formats: Sequence[str]) -> None:
    """Declares `--output-format`, with the first format as its default."""
    parser.add_argument(
        "--output-format",
        choices=formats,
        default=formats[0],
        metavar="FORMAT",
        help=f"{', '.join(formats)} (default: {formats[0]})",
    )


def workspace_options(args: argparse.Namespace) -> dict[str, Any]:
    """Returns the flags of `add_project_options` as keywords for a `Workspace`."""
    return {
        "config": args.config,
        "exclude": args.exclude,
        "cache": not args.no_cache,
        "cache_dir": args.cache_dir,
        "python": args.python,
    }


def open_workspace(args: argparse.Namespace, paths: Sequence[str]) -> Workspace:
    """Opens the one project that some paths belong to."""
    return Workspace.open(paths, **workspace_options(args))
