"""Puts lists, counts and articles into English for messages, and numbers the names of new files."""

from collections.abc import Callable, Sequence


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


def free_name(stem: str, separator: str, is_taken: Callable[[str], bool]) -> str:
    """Returns the first name that isn't taken, of "backup", "backup-2", "backup-3" and so on."""
    name, number = stem, 1
    while is_taken(name):
        number += 1
        name = f"{stem}{separator}{number}"
    return name
