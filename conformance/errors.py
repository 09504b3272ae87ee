"""The ways in which a case fails."""


class CaseFailure(Exception):
    """A case did not pass."""


class Mismatch(CaseFailure):
    """The engine did something other than what the fixture expects."""


class FixtureError(CaseFailure):
    """The fixture can't be run as written."""

    category: str

    def __str__(self) -> str:
        return f"{self.category}: {super().__str__()}"


class UnknownDirective(FixtureError):
    category = "fixture_directive_unknown"


class InvalidFixture(FixtureError):
    category = "fixture_schema_invalid"


class UnsupportedVersion(FixtureError):
    category = "fixture_version_unsupported"


class MissingPrimitive(FixtureError):
    category = "harness_primitive_missing"
