"""Compares the order of the calls whose answers or results a resume hands out by position."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

_REWORDED = 0.6


class Shift(NamedTuple):
    """A position at which a stored answer or result would meet another call."""

    chain: int
    """Which of the new chains."""
    position: int
    stored: str
    """The call that was there."""


def first_shift(old: Sequence[str], chains: Sequence[Sequence[str]], *, may_reword: bool) -> Shift | None:
    """Compares an old chain with the new ones that are most like it. One of them that fits is enough."""
    places = [_new_places(old, chain, may_reword) for chain in chains]
    most = max((len(each) for each in places), default=0)
    shifts = [
        _shift(number, old, chain, found, may_reword)
        for number, (chain, found) in enumerate(zip(chains, places, strict=True))
        if len(found) == most
    ]
    return shifts[0] if shifts and all(shifts) else None


def _shift(
    number: int, old: Sequence[str], new: Sequence[str], places: dict[int, int], may_reword: bool
) -> Shift | None:
    for position, label in enumerate(old[: len(new)]):
        is_reworded = may_reword and position not in places and position not in places.values()
        if places.get(position) != position and not is_reworded:
            return Shift(number, position, label)
    return None


def _new_places(old: Sequence[str], new: Sequence[str], may_reword: bool) -> dict[int, int]:
    """Maps the position of each old call that is still there to its new one."""
    scored = [
        (
            1.0 if one == other else SequenceMatcher(None, one, other).ratio(),
            -abs(before - after),
            before,
            after,
        )
        for before, one in enumerate(old)
        for after, other in enumerate(new)
    ]
    # With as many calls as before, a new text in an old place is the same question.
    least = _REWORDED if may_reword and len(old) != len(new) else 1.0
    places: dict[int, int] = {}
    for score, _, before, after in sorted(scored, reverse=True):
        if score >= least and before not in places and after not in places.values():
            places[before] = after
    return places
