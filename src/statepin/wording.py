"""Puts lists, counts and articles into English for messages."""

from collections.abc import Sequence


def listed(words: Sequence[str]) -> str:
    """Joins words as in "a, b and c"."""
    return f"{', '.join(words[:-1])} and {words[-1]}" if len(words) > 1 else words[0]


def abridged(words: Sequence[str], most: int) -> str:
    """Joins the first few words and counts the rest, as in "a, b and 3 more"."""
    return listed([*words[:most], f"{len(words) - most:,} more"]) if len(words) > most else ", ".join(words)


def count(number: int, noun: str, plural: str = "") -> str:
    """Puts a number before a noun, as in "1 graph" or "2 graphs"."""
    return f"{number} {noun if number == 1 else plural or noun + 's'}"


def with_article(name: str) -> str:
    """Puts "a" or "an" before a name."""
    upper = name.upper()
    vowel = upper.startswith(("A", "E", "I", "O", "UP", "UR")) and not upper.startswith(("URI", "URL"))
    return f"an {name}" if vowel else f"a {name}"
