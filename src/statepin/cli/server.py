"""Implements `statepin server`, which runs the language server."""

import argparse
import sys
from importlib.util import find_spec

from statepin.cli import options
from statepin.errors import StatepinError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declares the command's flags."""
    # Some editors always pass this, though there is no other transport.
    parser.add_argument("--stdio", action="store_true", help=argparse.SUPPRESS)
    options.add_project_options(parser)


def run(args: argparse.Namespace) -> int:
    """Serves an editor over standard input and output until it disconnects."""
    if find_spec("pygls") is None:
        raise StatepinError("the language server needs pygls: pip install 'statepin[lsp]'")
    from statepin.server.handlers import make_server

    server = make_server(options.workspace_options(args))
    # pygls closes the stream that it is given.
    with open(sys.stdout.fileno(), "wb", closefd=False) as output:
        server.start_io(stdout=output)
    return server.exit_status
