"""The one error that statepin raises on purpose."""

from collections.abc import Iterable


class StatepinError(Exception):
    """statepin can't do its job. The message is one line that names the cause."""


def suggestion(word: str, known: Iterable[str]) -> str:
    """A question that offers the nearest known word, to end a message with. Empty if none is near."""
    from difflib import get_close_matches

    nearest = get_close_matches(word.lower().replace("_", "-"), list(known), n=1)
    return f'; did you mean "{nearest[0]}"?' if nearest else ""
