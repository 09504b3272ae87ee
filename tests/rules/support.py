"""What tests need to know of the catalogue and of the examples on its pages."""

import re

from statepin.rules.catalogue import RULES

DEFAULT_RULES = frozenset(name for name, rule in RULES.items() if rule.on_by_default)


def source_for(program, framework):
    """An example's source, with its imports changed to those of another framework."""
    if not framework:
        return program.source
    written_for = re.compile(rf"^(\s*(?:from|import) ){program.frameworks[0]}\b", re.MULTILINE)
    return written_for.sub(rf"\g<1>{framework}", program.source)
