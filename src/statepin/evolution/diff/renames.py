"""Guesses which removed names were renamed to which added ones."""

import re
from collections.abc import Callable, Collection
from difflib import SequenceMatcher

_ALIKE = 0.6
_NEARLY_EQUAL = 0.8
_MOST_PAIRS = 10_000


def guess_renames(
    gone: Collection[str],
    came: Collection[str],
    compatible: Callable[[str, str], bool] = lambda *_: True,
    *,
    by_name_only: bool = False,
) -> dict[str, str]:
    """Maps old names to new ones that look alike, or that are their only compatible partner."""
    if len(gone) * len(came) > _MOST_PAIRS:
        return {}
    pairs = [(_likeness(old, new), old, new, compatible(old, new)) for old in gone for new in came]
    renames: dict[str, str] = {}

    def is_free(old: str, new: str) -> bool:
        return old not in renames and new not in renames.values()

    for likeness, old, new, fits in sorted(pairs, key=lambda pair: (-pair[0], pair[1:])):
        if likeness >= (_ALIKE if fits else _NEARLY_EQUAL) and is_free(old, new):
            renames[old] = new
    if by_name_only:
        return renames
    left = [(old, new) for _, old, new, fits in pairs if fits and is_free(old, new)]
    for old, new in left:
        if sum(old == other or new == another for other, another in left) == 1:
            renames[old] = new
    return renames


def look_alike(old: str, new: str) -> bool:
    """Tells whether two names are similar enough to suggest a rename."""
    return _likeness(old, new) >= _ALIKE


def _likeness(old: str, new: str) -> float:
    old_words, new_words = ({*re.findall(r"[^\W_]+", name.lower())} for name in (old, new))
    contained = old_words and new_words and (old_words <= new_words or new_words <= old_words)
    return max(SequenceMatcher(None, old.lower(), new.lower()).ratio(), _ALIKE if contained else 0)
