"""Runs the command line. Each command is a module with `add_arguments(parser)` and `run(args)`."""

import argparse
import gc
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from statepin import __version__
from statepin.errors import StatepinError, suggestion
from statepin.report.terminal import printable

COMMANDS = {
    "check": "report what will be lost, doubled or fail to resume",
    "show": "print each graph's state schema",
    "explain": "print a rule's page, or list the rules",
    "lock": "write statepin.lock, the baseline for schema changes",
    "store": "look into a checkpoint database, migrate it or prune it",
    "server": "run the language server",
}
FAILED = 2
INTERRUPTED = 130


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise StatepinError(f"{message} (see `{self.prog} --help`)")


def main(argv: Sequence[str] | None = None) -> int:
    """Runs one command. Returns 0 if all is well, 1 for findings, and 2 if the job couldn't be done."""
    # Python has no stream at all for one that the shell closed.
    sys.stdout, sys.stderr = (each or io.TextIOWrapper(io.BytesIO()) for each in (sys.stdout, sys.stderr))
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    words = list(sys.argv[1:] if argv is None else argv)
    try:
        status = _run(words)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        _drop_output()
        return FAILED
    except StatepinError as error:
        return _fail(str(error), words)
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), words)
    except Exception as error:
        if os.environ.get("STATEPIN_TRACEBACK"):
            raise
        cause = f"{type(error).__name__}: {error}"
        return _fail(f"internal error, {cause} (STATEPIN_TRACEBACK=1 shows where)", words)
    return status


def run_and_exit() -> NoReturn:
    """Runs the `statepin` program. A short command skips freeing memory, which would only cost time."""
    if sys.argv[1:2] in (["server"], ["store"]):
        sys.exit(main())
    gc.disable()
    status = main()
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            status = FAILED
    os._exit(status)


def _run(words: list[str]) -> int:
    name = words[0] if words else ""
    if name and not name.startswith("-") and name not in COMMANDS:
        hint = suggestion(name, COMMANDS) or f"; the commands are {', '.join(COMMANDS)}"
        if name in ("report", "verify", "draft", "migrate", "prune"):
            hint = f'; did you mean "store {name}"?'
        elif os.path.exists(name):
            hint = f'; did you mean "check {name}"?'
        raise StatepinError(f'unknown command "{name}"{hint}')
    try:
        if name not in COMMANDS:
            parser = _overview()
            parser.parse_args(words)
            parser.error(f"give a command: {', '.join(COMMANDS)}")
        command = import_module(f"statepin.cli.{name}")
        parser = _Parser(prog=f"statepin {name}", description=COMMANDS[name], allow_abbrev=False)
        command.add_arguments(parser)
        args = _parse(parser, words[1:])
    except SystemExit as stop:
        # argparse leaves this way after --help and --version.
        return int(stop.code or 0)
    return int(command.run(args))


def _parse(parser: argparse.ArgumentParser, words: list[str]) -> argparse.Namespace:
    args, left = parser.parse_known_args(words)
    # argparse stops taking paths at the first flag that follows one.
    if isinstance(getattr(args, "paths", None), list):
        args.paths += [word for word in left if not word.startswith("-")]
        left = [word for word in left if word.startswith("-")]
    if left:
        # A command with actions names the parser of the one that was given, which has the flags.
        parser = getattr(args, "parser", parser)
        flags = [word.rstrip(",") for word in parser.format_help().split() if word.startswith("--")]
        if left[0] == "--json":
            hint = '; did you mean "--output-format json"?' if "--output-format" in flags else ""
        else:
            hint = suggestion(left[0].partition("=")[0], flags)
        if hint:
            raise StatepinError(f'unknown argument "{left[0]}"{hint}')
        parser.error(f'unknown argument "{left[0]}"')
    return args


def _overview() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="statepin",
        description="Checks the state of checkpointed agent graphs as the database schema it is.",
        epilog="Exit status: 0 clean, 1 findings, 2 statepin could not do its job.",
    )
    parser.add_argument("-V", "--version", action="version", version=f"statepin {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND")
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary)
    return parser


def _fail(message: str, words: Sequence[str]) -> int:
    from statepin.store.address import without_passwords

    message = without_passwords(message, words)
    try:
        sys.stdout.flush()
    except OSError:
        _drop_output()
    print(f"statepin: error: {printable(' '.join(message.splitlines()))}", file=sys.stderr)
    return FAILED


def _drop_output() -> None:
    """Python flushes stdout again as it exits, and would print the same error as a traceback."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
