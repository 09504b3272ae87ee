"""Finds and runs the rules. A module in a family's package is a rule if it has a page beside it."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from importlib import import_module
from typing import TYPE_CHECKING, Any

from statepin.model.finding import Finding
from statepin.model.location import Location
from statepin.model.project import Model
from statepin.rules.rule import Rule

if TYPE_CHECKING:
    from statepin.evolution.change import Break, Comparison

_FOLDER = os.path.dirname(__file__)
_MODEL_FAMILIES = ("version", "state")


def _names_in(family: str) -> tuple[str, ...]:
    pages = [name for name in os.listdir(os.path.join(_FOLDER, family)) if name.endswith(".md")]
    return tuple(sorted(page.removesuffix(".md").replace("_", "-") for page in pages))


FAMILIES: Mapping[str, tuple[str, ...]] = {
    family: _names_in(family) for family in (*_MODEL_FAMILIES, "evolution", "general")
}
"""The names of each family's rules."""

FAMILY_OF: Mapping[str, str] = {name: family for family, names in FAMILIES.items() for name in names}

MODEL_RULES = (*(name for family in _MODEL_FAMILIES for name in FAMILIES[family]), "unchecked-code")
"""Those that look at one model."""


class _Rules(Mapping[str, Rule[Any, Any]]):
    """Imports a rule when it is first asked for, so that listing names costs no start-up time."""

    def __getitem__(self, name: str) -> Rule[Any, Any]:
        rule: Rule[Any, Any] = import_module(f"{__package__}.{FAMILY_OF[name]}.{name.replace('-', '_')}").RULE
        return rule

    def __contains__(self, name: object) -> bool:
        return name in FAMILY_OF

    def __iter__(self) -> Iterator[str]:
        return iter(FAMILY_OF)

    def __len__(self) -> int:
        return len(FAMILY_OF)


RULES: Mapping[str, Rule[Any, Any]] = _Rules()
"""Every rule, by name."""


def page_path(name: str) -> str:
    """Returns the path of a rule's Markdown page."""
    return os.path.join(_FOLDER, FAMILY_OF[name], f"{name.replace('-', '_')}.md")


def check_model(model: Model, names: Collection[str]) -> list[Finding]:
    """Runs those of the named rules that look at one model."""
    chosen = [name for name in MODEL_RULES if name in names]
    return merge_repeats(finding for name in chosen for finding in RULES[name].check(model))


def check_changes(comparison: "Comparison", names: Collection[str] = FAMILIES["evolution"]) -> list["Break"]:
    """Runs the named evolution rules. A cause that several graphs share is listed for each of them."""
    rules: list[Rule[Comparison, Break]] = [RULES[name] for name in FAMILIES["evolution"] if name in names]
    return [found for rule in rules for found in rule.check(comparison)]


def merge_repeats(findings: Iterable[Finding]) -> list[Finding]:
    """Sorts findings by place, and merges those that several graphs draw from one cause."""
    merged: dict[tuple[Location, str, str], Finding] = {}
    for finding in findings:
        cause = (finding.location, finding.rule, finding.message)
        first = merged.get(cause, finding)
        merged[cause] = replace(first, related=tuple(dict.fromkeys(first.related + finding.related)))
    return [merged[cause] for cause in sorted(merged)]
