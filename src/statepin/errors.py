"""Defines the one error that statepin raises on purpose."""

from collections.abc import Iterable


class StatepinError(Exception):
    """statepin can't do its job. The message is one line that names the cause."""


def suggestion(word: str, known: Iterable[str]) -> str:
    """Returns "; did you mean ...?" with the nearest known word, or nothing if none is near."""
    from difflib import get_close_matches

    nearest = get_close_matches(word.lower().replace("_", "-"), list(known), n=1)
    return f'; did you mean "{nearest[0]}"?' if nearest else ""
