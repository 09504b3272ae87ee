"""Finds checkpointers that can't reach their database, or can't serve the calls that they get."""

from collections.abc import Iterator

from statepin.model.finding import Cause, Finding, Fix, Related, Severity
from statepin.model.location import Location
from statepin.model.project import Model
from statepin.model.uses import Calls, Checkpointer, GraphCall
from statepin.rules.notes import elsewhere, note_at
from statepin.rules.rule import Rule


def check(model: Model) -> Iterator[Finding]:
    """Reports each saver that is sure to raise when it is used."""
    for graph in model.graphs:
        for saver in graph.checkpointers:
            yield from _connection(saver)
    for _, call in model.outside_calls():
        served = {each.serves for each in call.savers or ()}
        if call.savers and served == {Calls.SYNC} and call.is_async:
            saver = call.savers[0]
            message = f"{saver.name} has no async methods, so `{call.method}` will raise NotImplementedError"
            advice = f"use Async{saver.name}, or call `{call.method.removeprefix('a')}`"
            yield _mismatch(call, saver, message, advice, Cause(saver.location))
        elif call.savers and served == {Calls.ASYNC} and call.in_coroutine and not call.is_async:
            saver = call.savers[0]
            message = (
                f"{saver.name} can't serve a sync call on its own event loop, so `{call.method}` will raise"
            )
            yield _mismatch(call, saver, message, f"use `a{call.method}`", None)


def _connection(saver: Checkpointer) -> Iterator[Finding]:
    unentered, closed_by, one_thread, repair = saver.connection
    given = note_at(saver.location, "the graph is given it here")
    if unentered:
        statement = "async with" if saver.serves is Calls.ASYNC else "with"
        message = f"this gives a context manager and not a {saver.name}, so the graph will raise"
        advice = f"enter it with `{statement}` while the graph is in use, or make the saver from a connection"
        yield _finding(unentered, message, advice, given)
    if closed_by and saver.location:
        message = (
            f"the graph outlives the `with` block of this {saver.name}, so it will find its connection closed"
        )
        advice = (
            "use the graph inside the block, or yield it from there, or keep the saver open in an ExitStack"
        )
        yield _finding(
            saver.location, message, advice, [Related(closed_by, "the end of this block closes it")]
        )
    if one_thread:
        message = (
            f"{saver.name} saves from other threads, which this connection refuses, so the run will raise"
        )
        fix = Fix("Let other threads use it", (repair,), safe=False) if repair else None
        yield _finding(one_thread, message, "open it with `check_same_thread=False`", given, fix)


def _finding(
    place: Location, message: str, advice: str, notes: list[Related], fix: Fix | None = None
) -> Finding:
    return Finding(
        RULE.name, Severity.ERROR, place, message, advice, tuple(elsewhere(place, notes)), fix, Cause(place)
    )


def _mismatch(
    call: GraphCall, saver: Checkpointer, message: str, advice: str, cause: Cause | None
) -> Finding:
    notes = note_at(saver.location, f"the graph is saved by {saver.name}")
    return Finding(RULE.name, Severity.ERROR, call.location, message, advice, tuple(notes), cause=cause)


RULE = Rule("unusable-checkpointer", check)
