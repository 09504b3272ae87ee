"""Reads the versions that a project's lock files and exact pins give to some distributions."""

import re
from collections.abc import Collection

PIN_FILES = (
    "uv.lock", "poetry.lock", "pdm.lock", "pylock.toml", "Pipfile.lock",
    "requirements.lock", "requirements.txt", "pyproject.toml", "setup.cfg", "environment.yml",
)  # fmt: skip
"""The most telling first."""

# A lock may have megabytes, of which a TOML parser would take seconds to read what two lines say.
_FORMS = (
    r'^name = "NAME"\s+version = "VERSION',
    r'^\s*"NAME": \{[^{}]*?"version": "==VERSION',
    r"""^[^#\n]*?(?<![\w.-])NAME *(?:\[[^]\n]*\])? *\(?===? *VERSION""",
    r'^NAME *= *(?:\{ *version *= *)?"=*VERSION',
)


def pins_in(text: str, distributions: Collection[str]) -> dict[str, str]:
    """Returns the one version that a file allows, for each distribution that it has one for."""
    pins = {}
    for name in distributions:
        forms = [form.replace("NAME", name.replace("-", "[-_.]")) for form in _FORMS]
        pattern = "|".join(forms).replace("VERSION", r"(\d+(?:\.\d+)+)")
        if found := re.search(pattern, text, re.MULTILINE | re.IGNORECASE):
            pins[name] = found[found.lastindex or 0]
    return pins
