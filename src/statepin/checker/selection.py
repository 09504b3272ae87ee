"""Works out which rules run, and on which files."""

from collections.abc import Iterable, Sequence

from statepin.checker.request import Request
from statepin.checker.settings import Settings
from statepin.errors import StatepinError, suggestion
from statepin.rules.catalogue import FAMILIES, FAMILY_OF, RULES
from statepin.source.files.ignores import compile_pattern

_ALL = ("all", "ALL")
SELECTORS = (*FAMILY_OF, *FAMILIES, *_ALL)


def rules_of(selector: str) -> frozenset[str]:
    """Returns the rules that a rule's name, a family's name or `all` stands for."""
    if selector in _ALL:
        return frozenset(FAMILY_OF)
    return frozenset([selector] if selector in FAMILY_OF else FAMILIES.get(selector, ()))


class Selection:
    """The rules that the settings and the command line turn on."""

    def __init__(self, settings: Settings, request: Request, *, has_baseline: bool = True) -> None:
        for asked, origin in ((settings, f"{settings.file}: "), (request, "--")):
            _validate(asked.select or (), f"{origin}select")
            _validate(asked.extend_select, f"{origin}extend-select")
            _validate(asked.ignore, f"{origin}ignore")
        for _, selectors in settings.per_file_ignores:
            _validate(selectors, f"{settings.file}: per-file-ignores")
        # Asking whether a rule is on by default imports it, which is wasted on one that can't run.
        able = FAMILY_OF.keys() - (() if has_baseline else FAMILIES["evolution"])
        defaults = frozenset(name for name in able if RULES[name].on_by_default)
        self.names = _refine(_refine(defaults, settings, defaults), request, defaults) & able
        self._prefix = settings.prefix
        self._per_file = [
            (compile_pattern(pattern.removeprefix("!")), not pattern.startswith("!"), selectors)
            for pattern, selectors in settings.per_file_ignores
        ]

    def names_for(self, path: str) -> frozenset[str]:
        """Returns the rules that apply to one file, after its per-file ignores."""
        ignored = [
            rules_of(selector)
            for spec, on_match, selectors in self._per_file
            if spec.match_file(self._prefix + path) == on_match
            for selector in selectors
        ]
        return self.names.difference(*ignored)


def _validate(selectors: Iterable[str], origin: str) -> None:
    for selector in selectors:
        if selector not in SELECTORS:
            hint = suggestion(selector, SELECTORS) or "; `statepin explain` lists the rules"
            raise StatepinError(f'{origin}: unknown rule "{selector}"{hint}')


def _refine(inherited: frozenset[str], asked: Settings | Request, defaults: frozenset[str]) -> frozenset[str]:
    """A rule's name outranks its family's, and that outranks `all`. At equal rank, ignoring wins."""
    names = inherited if asked.select is None else frozenset()
    added = (*(asked.select or ()), *asked.extend_select)
    for rank in (_ALL, FAMILIES, FAMILY_OF):
        chosen = _expand([selector for selector in added if selector in rank])
        # A rule that is off by default is too noisy to come along with its family.
        names |= chosen & defaults if rank is FAMILIES else chosen
        names -= _expand([selector for selector in asked.ignore if selector in rank])
    return names


def _expand(selectors: Sequence[str]) -> frozenset[str]:
    return frozenset().union(*map(rules_of, selectors))
