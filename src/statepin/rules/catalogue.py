"""Finds and runs the rules. A module in a family's package is a rule if it has a page beside it."""

import os
from collections.abc import Collection, Iterator, Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any

from statepin.model.finding import Finding
from statepin.model.project import Model
from statepin.rules.causes import one_for_each_cause
from statepin.rules.rule import Rule

if TYPE_CHECKING:
    from statepin.evolution.change import Break, Comparison

_FOLDER = os.path.dirname(__file__)
_MODEL_FAMILIES = ("version", "state", "flow", "pause")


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
    """Runs those of the named rules that look at one model, and returns one finding for each cause."""
    return one_for_each_cause(each_finding(model, names))


def each_finding(model: Model, names: Collection[str]) -> list[Finding]:
    """Like `check_model`, but with every place and graph still apart."""
    return [finding for name in MODEL_RULES if name in names for finding in RULES[name].check(model)]


def check_changes(comparison: "Comparison", names: Collection[str] = FAMILIES["evolution"]) -> list["Break"]:
    """Runs the named evolution rules. A cause that several graphs share is listed for each of them."""
    rules: list[Rule[Comparison, Break]] = [RULES[name] for name in FAMILIES["evolution"] if name in names]
    return [found for rule in rules for found in rule.check(comparison)]
