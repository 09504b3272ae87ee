"""Whichever expected value is altered, the runner fails."""

import pytest

from conformance.checks.assertions import ASSERTIONS
from conformance.errors import CaseFailure, Mismatch
from conformance.runner import run_case
from tests.conformance.corpus import CASES, assertions_of

OF_COMPILING = {"expected_compile_error", "expected_compile_warning", "expected_chain_ambiguity_error"}
ONLY_COMPILED = [label for label, case in CASES.items() if OF_COMPILING & case.keys()]


def alterations(value, key=None):
    """Each copy of the value that is wrong in one place."""
    if key == "error_category_not":
        yield [*value, "checkpoint_state_migration_missing"]
    elif key == "undelivered_count_min":
        yield value + 100
    elif isinstance(value, dict):
        yield {**value, "no_such_key": True}
        for name, inner in value.items():
            yield from ({**value, name: altered} for altered in alterations(inner, name))
    elif isinstance(value, list):
        if key not in ("mentions", "nodes"):
            yield value[:-1] if value else ["extra"]
        for index, inner in enumerate(value):
            yield from ([*value[:index], altered, *value[index + 1 :]] for altered in alterations(inner))
    elif isinstance(value, bool):
        yield not value
    elif isinstance(value, int):
        yield value + 1
    else:
        yield f"not {value}"


@pytest.mark.parametrize("label", [label for label in CASES if label not in ONLY_COMPILED])
def test_every_expected_value_is_checked(label):
    assert assertions_of(label)
    for evidence, name, value in assertions_of(label):
        ASSERTIONS[name](evidence, value, name)
        for altered in alterations(value):
            with pytest.raises(CaseFailure):
                ASSERTIONS[name](evidence, altered, name)
                pytest.fail(f"{name} still holds as {altered}")


def test_the_fixtures_use_every_assertion():
    assert {name for label in CASES for _, name, _ in assertions_of(label)} == set(ASSERTIONS)


@pytest.mark.parametrize("label", ONLY_COMPILED)
def test_what_is_expected_of_compiling_is_checked(label):
    [key] = OF_COMPILING & CASES[label].keys()
    for altered in alterations(CASES[label][key]):
        with pytest.raises(Mismatch):
            run_case({**CASES[label], key: altered})


@pytest.mark.parametrize(
    "path",
    [
        ("first_run_expected_error",),
        ("every_save_assertions",),
        ("saved_record_assertions",),
        ("expected",),
        ("resume", "expected"),
    ],
)
def test_assertions_are_reached_wherever_they_are_written(path):
    def altered(document, key, *rest):
        inner = altered(document[key], *rest) if rest else [*alterations(document[key])][-1]
        return {**document, key: inner}

    with pytest.raises(Mismatch):
        run_case(altered(CASES["declared-class/extra-fields.yaml"], *path))


def test_a_cases_own_invariants_are_reached():
    case = CASES["engine/branches.yaml::a_condition_that_holds"]
    with pytest.raises(Mismatch, match="when_true_branch_dispatches"):
        run_case({**case, "initial_state": {"online": False}})


def test_each_of_several_invocations_is_checked():
    case = CASES["engine/drains.yaml::a_node_waits_for_its_own_run"]
    earlier, later = case["invocations"]
    with pytest.raises(Mismatch, match="execution_order"):
        run_case({**case, "invocations": [{**earlier, "expected": {"execution_order": []}}, later]})
