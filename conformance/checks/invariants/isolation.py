"""Invariants of failure isolation: what is caught, what is reported, and what reaches the state."""

from collections.abc import Mapping
from typing import Any

from conformance.checks.invariants.registry import every, invariant
from conformance.checks.views import category, causes
from conformance.evidence import Evidence, Run
from conformance.format.middleware import FailureIsolation, Retry
from conformance.format.queries import middleware_of_kind
from statepin_runtime.graph import CaughtException, NodeEvent


def reached_state(run: Run, update: Mapping[str, Any]) -> bool:
    """The final state shows the update, whether its reducer replaces, appends or merges."""

    def shows(final: Any, value: Any) -> bool:
        if isinstance(final, list | dict) and value:
            return all(each in final for each in value)
        return bool(final == value)

    state = run.final_state or {}
    return every(field in state and shows(state[field], value) for field, value in update.items())


def _caught(evidence: Evidence) -> list[tuple[CaughtException, Exception]]:
    """What each isolation event reports, with the last error that a node really raised."""
    run = evidence.run
    return [(event.caught_exception, raised) for event in run.isolations for raised in run.failures[-1:]]


def _carriers(caught: CaughtException) -> list[bool]:
    return [link.carrier for link in caught.chain]


@invariant(
    "engine_does_not_see_exception",
    "matching_exception_caught",
    "degrade_path_does_not_raise",
    "fan_in_does_not_raise",
)
def failure_is_absorbed(evidence: Evidence) -> bool:
    return bool(_caught(evidence)) and evidence.run.error is None


@invariant(
    "engine_sees_degraded_return",
    "callable_return_merges_via_reducer",
    "degraded_return_reaches_engine_with_on_caught",
)
def degraded_update_is_merged(evidence: Evidence) -> bool:
    return every(reached_state(evidence.run, event.post_state) for event in evidence.run.isolations)


@invariant("callable_receives_pre_merge_state")
def callable_gets_the_nodes_input(evidence: Evidence) -> bool:
    run = evidence.run
    return bool(run.failures) and run.degraded_from == [call.state for call in run.calls if call.error]


@invariant("event_is_distinct_from_node_event")
def event_is_its_own_kind(evidence: Evidence) -> bool:
    return every(not isinstance(event, NodeEvent) for event in evidence.run.isolations)


@invariant("event_name_is_caller_supplied")
def event_has_the_given_name(evidence: Evidence) -> bool:
    names = {each.event_name for each in middleware_of_kind(evidence.case, FailureIsolation)}
    return every(event.event_name in names for event in evidence.run.isolations)


@invariant("non_matching_exception_propagates", "catch_non_matching_propagates")
def failure_reaches_the_caller(evidence: Evidence) -> bool:
    run = evidence.run
    return category(run.error) == "node_exception" and any(each in run.failures for each in causes(run.error))


@invariant("no_event_when_predicate_does_not_match", "no_event_when_catch_does_not_match")
def failure_is_not_reported(evidence: Evidence) -> bool:
    return bool(evidence.run.failures) and not evidence.run.isolations


@invariant("retry_exhausts_before_isolation_catches", "outer_to_inner_ordering_load_bearing")
def catches_only_the_last_attempt(evidence: Evidence) -> bool:
    run = evidence.run
    return every(
        len(run.failures) == retry.max_attempts
        and [event.attempt_index for event in run.isolations] == [retry.max_attempts - 1]
        for retry in middleware_of_kind(evidence.case, Retry)
    )


@invariant("on_caught_fires_exactly_once")
def callback_fires_once(evidence: Evidence) -> bool:
    return len(evidence.run.caught) == 1


@invariant("on_caught_receives_original_exception")
def callback_gets_the_error_itself(evidence: Evidence) -> bool:
    return every(error in evidence.run.failures for error in evidence.run.caught)


@invariant("framework_event_still_emits_with_on_caught")
def callback_does_not_replace_the_event(evidence: Evidence) -> bool:
    return 0 < len(evidence.run.caught) == len(evidence.run.isolations)


@invariant("default_predicate_catches_bare_exception")
def bare_error_is_absorbed(evidence: Evidence) -> bool:
    return failure_is_absorbed(evidence) and every(
        category(raised) is None for _, raised in _caught(evidence)
    )


@invariant(
    "caught_exception_category_null_for_non_categorized", "uncategorized_cause_yields_null_derived_category"
)
def no_category_is_made_up(evidence: Evidence) -> bool:
    return every(caught.category is None and category(raised) is None for caught, raised in _caught(evidence))


@invariant("caught_exception_message_captures_str_exc")
def message_is_the_errors_own(evidence: Evidence) -> bool:
    return every(caught.message == str(raised) for caught, raised in _caught(evidence))


@invariant(
    "category_resolves_through_node_exception_wrapper",
    "category_not_masked_as_node_exception",
    "catch_matches_through_node_exception_carrier",
)
def category_shows_through_a_carrier(evidence: Evidence) -> bool:
    return every(
        any(_carriers(caught)) and caught.category is not None and caught.category == category(raised)
        for caught, raised in _caught(evidence)
    )


@invariant("derived_category_is_outermost_non_carrier_with_category")
def outermost_category_wins(evidence: Evidence) -> bool:
    return every(
        [caught.category] == [category(each) for each in causes(raised) if category(each)][:1]
        for caught, raised in _caught(evidence)
    )


@invariant("chain_includes_carrier_and_originating")
def chain_goes_from_carrier_to_cause(evidence: Evidence) -> bool:
    return every(
        _carriers(caught)[:1] == [True] and caught.chain[-1].message == str([*causes(raised)][-1])
        for caught, raised in _caught(evidence)
    )


@invariant("node_level_chain_is_single_non_carrier_link")
def chain_is_the_error_alone(evidence: Evidence) -> bool:
    return every(_carriers(caught) == [False] for caught, _ in _caught(evidence))


@invariant("chain_has_two_non_carrier_links")
def chain_has_an_error_and_its_cause(evidence: Evidence) -> bool:
    return every(_carriers(caught).count(False) == 2 for caught, _ in _caught(evidence))
