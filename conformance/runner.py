"""Runs one case from start to end: compile, invoke, check."""

import asyncio
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path

from conformance.build.observers import refuses_empty_phases
from conformance.build.stores import WatchedStore
from conformance.checks.assertions import check_run
from conformance.checks.invariants import check_invariants
from conformance.checks.matching import match
from conformance.errors import InvalidFixture, Mismatch
from conformance.evidence import Evidence
from conformance.format.base import Values
from conformance.format.case import Asserting, CaseSpec
from conformance.format.queries import uses_suspension
from conformance.harness import Harness
from conformance.invoking import Invoker
from conformance.loading import parse_case
from statepin_runtime.checkpoint import CheckpointError
from statepin_runtime.graph import CompileError, CompileWarning

TIME_LIMIT_SECONDS = 60

Observed = list[tuple[Evidence, Asserting | None]]


def run_case(document: Values) -> None:
    """Raise a CaseFailure unless the engine does all that the case expects."""
    case = parse_case(document)
    check(case, observe(case))


def observe(case: CaseSpec) -> Observed:
    """Compile and run the case. What it expects of compiling is checked on the way."""
    if not any(_expectations(case)):
        raise InvalidFixture("the case asserts nothing")
    with tempfile.TemporaryDirectory(prefix="conformance-") as folder:
        try:
            return asyncio.run(asyncio.wait_for(_observe(case, Path(folder)), TIME_LIMIT_SECONDS))
        except TimeoutError:
            raise Mismatch(f"still running after {TIME_LIMIT_SECONDS} seconds") from None


def check(case: CaseSpec, observed: Observed) -> None:
    for evidence, expected in observed:
        check_run(evidence, expected.assertions() if expected else [])
    if case.invariants:
        *_, last = (evidence for evidence, expected in observed if expected)
        check_invariants(last, case.invariants)


async def _observe(case: CaseSpec, folder: Path) -> Observed:
    harness = Harness(case)
    # Fixtures take a store for suspended runs for granted, and here that is the checkpointer.
    store = case.checkpointer or ("in_memory" if uses_suspension(case) else None)
    watched = WatchedStore(harness, store, folder) if store else None
    invoker = Invoker(harness, watched)
    async with watched.store if watched else nullcontext():
        if not _compile(invoker, case) or not any(_run_expectations(case)):
            return []
        await invoker.run_all()
    refused = refuses_empty_phases(harness.graph)
    return [(Evidence(case, harness.runs, run, refused), expected) for run, expected in invoker.expectations]


def _compile(invoker: Invoker, case: CaseSpec) -> bool:
    must_raise = case.expected_compile_error or case.expected_chain_ambiguity_error
    may_raise = must_raise or (case.resume and case.resume.expected_chain_ambiguity_error)
    with warnings.catch_warnings(record=True) as raised:
        warnings.simplefilter("always")
        try:
            invoker.deploy()
        except (CompileError, CheckpointError) as error:
            if not may_raise:
                raise Mismatch(f"the graph does not compile: {error!r}") from error
            match(may_raise, error.category, "compile error")
            return False
    if may_raise:
        # The format lets an ambiguous chain be found on resume, but this runtime promises it sooner.
        raise Mismatch(f"the graph compiles, but {may_raise} was expected")
    categories = sorted(
        {each.message.category for each in raised if isinstance(each.message, CompileWarning)}
    )
    wanted = case.expected_compile_warning
    if isinstance(wanted, list):
        match(sorted(wanted), categories, "expected_compile_warning")
    elif wanted is not None and wanted not in categories:
        raise Mismatch(f"expected_compile_warning: {wanted} is not among {categories}")
    return True


def _expectations(case: CaseSpec) -> Iterator[object]:
    yield case.given("expected_compile_error", "expected_compile_warning", "expected_chain_ambiguity_error")
    yield case.resume and case.resume.expected_chain_ambiguity_error
    yield from _run_expectations(case)


def _run_expectations(case: CaseSpec) -> Iterator[object]:
    yield case.invariants
    for part in (case, case.resume, *case.invocations):
        yield part and part.assertions()
