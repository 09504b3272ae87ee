"""Reads the versions that a project's lock files and exact pins give to some distributions."""

import re
from collections.abc import Collection

PIN_FILES = (
    "uv.lock", "poetry.lock", "pdm.lock", "pylock.toml", "Pipfile.lock",
    "requirements.lock", "requirements.txt", "pyproject.toml", "setup.cfg", "environment.yml",
)  # fmt: skip
"""The most telling first."""

# Each starts a line. A lock may have megabytes, which a TOML parser would take seconds to read.
_FORMS = (
    r'name = "NAME"\s+version = "VERSION',
    r'\s*"NAME": \{[^{}]*?"version": "==VERSION',
    r"""[^#\n]*?(?<![\w.-])NAME *(?:\[[^]\n]*\])? *\(?===? *VERSION""",
    r'NAME *= *(?:\{ *version *= *)?"=*VERSION',
)


def pins_in(text: str, distributions: Collection[str]) -> dict[str, str]:
    """Returns the one version that a file allows, for each distribution that it has one for."""
    pins, text = {}, text.lower()
    for name in distributions:
        spellings = name.replace("-", "[-_.]")
        form = re.compile("|".join(_FORMS).replace("NAME", spellings).replace("VERSION", r"(\d+(?:\.\d+)+)"))
        lines = sorted({text.rfind("\n", 0, each.start()) + 1 for each in re.finditer(spellings, text)})
        if found := next(filter(None, (form.match(text, start) for start in lines)), None):
            pins[name] = found[found.lastindex or 0]
    return pins
