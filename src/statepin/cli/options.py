"""The options that every command which reads a project shares."""

import argparse
from collections.abc import Sequence
from typing import Any

from statepin.checker.workspace import Workspace


def add_paths(parser: argparse.ArgumentParser, summary: str = "files or folders to report on") -> None:
    parser.add_argument("paths", nargs="*", metavar="PATH", help=f"{summary} (default: .)")


def add_project_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("settings and cache")
    group.add_argument("--config", metavar="FILE", help="read the settings from this TOML file")
    group.add_argument(
        "--exclude", action="append", default=[], metavar="PATTERN", help="also leave out what this matches"
    )
    group.add_argument("--no-cache", action="store_true", help="neither read nor write the cache")
    group.add_argument("--cache-dir", metavar="DIR", help="keep the cache here (default: .statepin_cache)")


def add_output_format(parser: argparse._ActionsContainer, formats: Sequence[str]) -> None:
    """The first format is the default."""
    parser.add_argument(
        "--output-format",
        choices=formats,
        default=formats[0],
        metavar="FORMAT",
        help=f"{', '.join(formats)} (default: {formats[0]})",
    )


def workspace_options(args: argparse.Namespace) -> dict[str, Any]:
    """What `add_project_options` read, as keywords for a `Workspace`."""
    return {
        "config": args.config,
        "exclude": args.exclude,
        "cache": not args.no_cache,
        "cache_dir": args.cache_dir,
    }


def open_workspace(args: argparse.Namespace, paths: Sequence[str]) -> Workspace:
    return Workspace.open(paths, **workspace_options(args))
