"""Parses the address of a store, and keeps its password out of messages."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from statepin.errors import StatepinError

_URL = re.compile(r"\s*([a-z][a-z0-9+.-]*)://(.*)", re.IGNORECASE | re.DOTALL)
_KEYWORDS = re.compile(r"(^|\s)(host|hostaddr|dbname|user|password|service)\s*=")
_CREDENTIALS = re.compile(r":.*@|password\s*=", re.IGNORECASE | re.DOTALL)


@dataclass(frozen=True)
class PostgresAddress:
    """The connection string of a PostgreSQL database."""

    conninfo: str = field(repr=False)


def parse_address(text: str) -> Path | PostgresAddress:
    """Reads what the user typed as a SQLite path or a PostgreSQL address."""
    if url := _URL.fullmatch(text):
        scheme, rest = url[1].lower().partition("+")[0], url[2]
        if scheme in ("postgres", "postgresql"):
            _refuse_ambiguous(rest)
            return PostgresAddress(f"postgresql://{rest}")
        if scheme != "sqlite":
            raise StatepinError(f"can't read a {scheme}:// store: give a SQLite path or a postgresql:// URL")
        text = rest.removeprefix("/")
    if _KEYWORDS.search(text) and not _is_file(text):
        return PostgresAddress(text)
    if may_hold_password(text) and not _is_file(text):
        raise StatepinError("the store is neither a file nor a URL that starts with postgresql://")
    return Path(text)


def may_hold_password(text: str) -> bool:
    """Tells whether some text looks as if it has credentials in it."""
    return _CREDENTIALS.search(text) is not None


def without_passwords(message: str, arguments: Iterable[str]) -> str:
    """Masks each command-line argument in a message that may hold a password."""
    for argument in sorted(filter(may_hold_password, arguments), key=len, reverse=True):
        for quoted in (argument, repr(argument)[1:-1], argument.partition("=")[2]):
            if may_hold_password(quoted):
                message = message.replace(quoted, "***")
    return message


def _refuse_ambiguous(rest: str) -> None:
    # libpq would take a part of such a password for the host or the database, and name it in its errors.
    credentials, at, _ = rest.rpartition("@")
    if at and re.search(r"[@/?]", credentials):
        raise StatepinError(
            "the URL is ambiguous: in a user name, password or option, write @ as %40, / as %2F and ? as %3F"
        )


def _is_file(text: str) -> bool:
    try:
        return Path(text).is_file()
    except OSError:
        return False
