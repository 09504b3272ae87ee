"""Finds a `schema_version` that is a field, or isn't a string."""

import re
from collections.abc import Iterator

from statepin.model.finding import Edit, Finding, Fix
from statepin.model.location import Location
from statepin.model.project import Model
from statepin.model.schema import Version, VersionFault
from statepin.rules.rule import Rule
from statepin.rules.version.classes import finding
from statepin.rules.version.verdicts import INVALID, version_is_a_field, version_is_not_a_string

# Anything else, such as `Field(...)`, `None` or no value at all, would still be wrong in a class variable.
_STRING_OR_CONSTANT = re.compile(r"""[rRuU]?(".*"|'.*')|(?!(None|True|False)$)[^\W\d][\w.]*""")


def check(model: Model) -> Iterator[Finding]:
    """Reports each faulty version once, for the class that brings it in."""
    reported: set[Location] = set()
    # Parents come first, so that an inherited fault is reported for the class that brought it in.
    for schema in sorted(model.state_classes, key=lambda schema: len(schema.ancestors)):
        version = schema.version
        if not (version and version.fault and version.location) or version.location in reported:
            continue
        reported.add(version.location)
        if version.fault is VersionFault.FIELD:
            yield finding(INVALID, version.location, version_is_a_field(schema.name), [], _fix(version))
        else:
            yield finding(INVALID, version.location, version_is_not_a_string(schema.name), [])


def _fix(version: Version) -> Fix | None:
    if version.annotation is None or not _STRING_OR_CONSTANT.fullmatch(version.text):
        return None
    # It is unsafe because new checkpoints get the version, and lose the field.
    edit = Edit(version.annotation, "ClassVar[str]")
    return Fix("Make schema_version a ClassVar", (edit,), safe=False, imports=(("typing", "ClassVar"),))


RULE = Rule(INVALID, check)
