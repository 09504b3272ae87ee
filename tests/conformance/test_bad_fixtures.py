"""What the runner does not understand, or can't act on, is a failure."""

import pytest

from conformance.errors import (
    InvalidFixture,
    Mismatch,
    MissingPrimitive,
    UnknownDirective,
    UnsupportedVersion,
)
from conformance.runner import run_case
from tests.conformance.corpus import CASES

GOOD = {
    "state": {"fields": {"n": {"type": "int", "default": 0}}},
    "entry": "a",
    "nodes": {"a": {"update": {"n": 1}}},
    "edges": [{"from": "a", "to": "END"}],
    "expected": {"final_state": {"n": 1}},
}
RETRIED = {"type": "retry", "max_attempts": 2}
BAD = {
    "top-level key": (UnknownDirective, {"session_store": "in_memory"}),
    "node directive": (UnknownDirective, {"nodes": {"a": {"calls_llm": {}}}}),
    "middleware": (UnknownDirective, {"middleware": {"per_graph": [{"type": "cache"}]}}),
    "middleware option": (UnknownDirective, {"middleware": {"per_graph": [{**RETRIED, "jitter": 1}]}}),
    "type": (UnknownDirective, {"state": {"fields": {"n": {"type": "list<complex>"}}}}),
    "reducer": (UnknownDirective, {"state": {"fields": {"n": {"type": "int", "reducer": "sum"}}}}),
    "subgraph": (UnknownDirective, {"nodes": {"a": {"subgraph": "missing"}}}),
    "migration": (
        UnknownDirective,
        {"migrations": [{"from_version": "1", "to_version": "2", "migrate": "x"}]},
    ),
    "assertion": (UnknownDirective, {"expected": {"otel_spans": {}}}),
    "event field": (UnknownDirective, {"expected": {"observer_events": [{"colour": 1}, {"step": 0}]}}),
    "observer": (UnknownDirective, {"expected": {"observer_events": {"nobody": []}}}),
    "invariant": (UnknownDirective, {"invariants": {"all_is_well": True}}),
    "invariant of no node": (UnknownDirective, {"invariants": {"ghost_node_events_count": 0}}),
    "store": (MissingPrimitive, {"checkpointer": "redis"}),
    "newer format": (UnsupportedVersion, {"conformance_version": "9.0.0"}),
    "no assertion": (InvalidFixture, {"expected": {}}),
    "wrong type": (InvalidFixture, {"run_count": "two"}),
    "middleware of no node": (InvalidFixture, {"middleware": {"per_node": {"b": [RETRIED]}}}),
    "projection with no subgraph": (InvalidFixture, {"nodes": {"a": {"update": {}, "inputs": {}}}}),
    "assertion never reached": (InvalidFixture, {"expected_compile_error": "dangling_edge"}),
    "crash with no store": (InvalidFixture, {"crash_injection": {"after_node": "a"}}),
    "crash never reached": (Mismatch, {"checkpointer": "in_memory", "crash_injection": {"after_save": 9}}),
    "payload with no run": (InvalidFixture, {"invoke": {"signal_payload": {}}}),
    "suspension not expected": (
        Mismatch,
        {"nodes": {"a": {"suspend_with_descriptor": {"signal_id": "x"}}}, "expected": {"warnings": []}},
    ),
    "field left out": (Mismatch, {"expected": {"final_state": {}}}),
    "true for one": (Mismatch, {"expected": {"final_state": {"n": True}}}),
    "error not expected": (
        Mismatch,
        {"nodes": {"a": {"raises": "x"}}, "expected": {"execution_order": ["a"]}},
    ),
    "error not raised": (Mismatch, {"expected_error": {"category": "node_exception"}}),
    "compile error not expected": (Mismatch, {"entry": None}),
    "no save to check": (Mismatch, {"every_save_assertions": {"schema_version": ""}}),
}


def test_the_starting_point_passes():
    run_case({**GOOD, "conformance_version": "0.48.0"})


@pytest.mark.parametrize("name", BAD)
def test_case_fails(name):
    failure, change = BAD[name]
    with pytest.raises(failure):
        run_case({**GOOD, **change})


def test_a_graph_that_compiles_fails_a_case_that_expects_it_not_to():
    case = {key: value for key, value in GOOD.items() if key != "expected"}
    with pytest.raises(Mismatch, match="the graph compiles"):
        run_case({**case, "expected_compile_error": "dangling_edge"})


@pytest.mark.parametrize(
    ("transient", "category"), [(False, "provider_rate_limit"), (True, "provider_authentication")]
)
def test_the_engine_must_agree_on_what_is_transient(transient, category):
    flaky = {"failure_sequence": [{"transient": transient, "category": category}]}
    chain = [{"type": "error_recovery", "partial_update": {"n": 1}}, RETRIED]
    with pytest.raises(Mismatch, match="transient, yet"):
        run_case(
            {**GOOD, "nodes": {"a": {"flaky": flaky, "middleware": chain}}, "expected": {"warnings": []}}
        )


def test_an_error_on_an_event_must_be_expected():
    case = CASES["engine/events.yaml::an_edge_that_leads_nowhere"]
    with pytest.raises(Mismatch, match="has the error"):
        run_case({**case, "expected": {"observer_events": [{"phase": "started"}, {"phase": "completed"}]}})
