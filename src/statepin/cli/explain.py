"""Implements `statepin explain`, which prints a rule's page or the list of rules."""

import argparse

from statepin.errors import StatepinError, suggestion
from statepin.rules.catalogue import FAMILIES, RULES
from statepin.rules.pages import family_summary, read_page, rule_summary


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declares the command's argument."""
    parser.add_argument("rule", nargs="?", metavar="RULE", help="a rule or a family (default: list them all)")


def run(args: argparse.Namespace) -> int:
    """Prints the page or the list, and returns the exit status."""
    name: str | None = args.rule
    if name is None or name in FAMILIES:
        for family in [name] if name else FAMILIES:
            print(_listing(family), end="\n\n")
        print("`statepin explain RULE` prints a rule's page.")
    elif name in RULES:
        print(read_page(name).text, end="")
    else:
        hint = suggestion(name, [*RULES, *FAMILIES]) or "; `statepin explain` lists the rules"
        raise StatepinError(f'unknown rule "{name}"{hint}')
    return 0


def _listing(family: str) -> str:
    width = max(map(len, RULES))
    rows = [f"  {name:<{width}}  {rule_summary(name)}" for name in FAMILIES[family]]
    return "\n".join([f"{family}: {family_summary(family)}", *rows])
