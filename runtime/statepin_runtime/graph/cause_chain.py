"""Seeing through the NodeExceptions that wrap a failure at each graph boundary."""

from dataclasses import dataclass

from .errors import NodeException


@dataclass(frozen=True)
class CauseLink:
    category: str | None
    message: str
    carrier: bool


@dataclass(frozen=True)
class CaughtException:
    category: str | None
    message: str
    chain: tuple[CauseLink, ...]


def category_of(error: BaseException | None) -> str | None:
    category = getattr(error, "category", None)
    return category if isinstance(category, str) and category else None


def classify_cause_chain(exc: BaseException) -> CaughtException:
    """List an exception's causes. The outermost that is no carrier and has a category speaks for all."""
    links: dict[int, CauseLink] = {}
    error: BaseException | None = exc
    while error is not None and id(error) not in links:
        links[id(error)] = CauseLink(category_of(error), str(error), isinstance(error, NodeException))
        error = error.__cause__
    chain = tuple(links.values())
    failures = [link for link in chain if not link.carrier] or [CauseLink(None, str(exc), False)]
    speaker = next((link for link in failures if link.category), failures[0])
    return CaughtException(speaker.category, speaker.message, chain)
