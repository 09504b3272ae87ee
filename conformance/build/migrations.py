"""The migration functions that fixtures call by name."""

from collections.abc import Callable

from conformance.format.base import Values, look_up
from conformance.format.case import MigrationSpec
from conformance.harness import Harness

Migrate = Callable[[Values], Values]


def _adding(**fields: str) -> Migrate:
    return lambda state: {**state, **fields}


def _raises_key_error(state: Values) -> Values:
    raise KeyError("a field that the record lacks")


def _should_not_run(state: Values) -> Values:
    raise AssertionError("this migration must not run")


def _rename_title_to_heading(state: Values) -> Values:
    migrated = dict(state)
    migrated["heading"] = migrated.pop("title")
    return migrated


MIGRATIONS: dict[str, Migrate] = {
    "add_new_field_default": _adding(new_field="v2_default"),
    "add_v2_field": _adding(v2_field="v2_default"),
    "add_v3_field": _adding(v3_field="v3_default"),
    "identity_passthrough": _adding(),
    "irrelevant": _should_not_run,
    "should_not_run": _should_not_run,
    "raises_keyerror": _raises_key_error,
    "rename_title_to_heading": _rename_title_to_heading,
}


def build_migration(harness: Harness, spec: MigrationSpec) -> Migrate:
    migrate = look_up(MIGRATIONS, spec.migrate, "migration")

    def noted(state: Values) -> Values:
        harness.run.migrations.append((spec.from_version, spec.to_version))
        return migrate(state)

    return noted
