"""Kill real processes at random moments, and check every resume.

    python -m benchmarks.runtime_kill_stress [--kills 200] [--seed 0] [--postgres DSN]

The graph mixes a loop, a subgraph, a fan-out and two kinds of suspension. Each unit of work logs its name as
it starts. After a kill, the record says which units are finished and which signals were taken. None of those
units may start again, none of those signals may be asked for again, and the final state must be exact.
A DSN should name an empty schema. POSIX only.
"""

import argparse
import asyncio
import multiprocessing
import os
import random
import signal
import tempfile
import time
import uuid
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from statepin_runtime import (
    END,
    Checkpointer,
    CheckpointFilter,
    CheckpointRecord,
    CompiledGraph,
    ExplicitMapping,
    GraphBuilder,
    InMemoryCheckpointer,
    PostgresCheckpointer,
    SignalDescriptor,
    SQLiteCheckpointer,
    State,
    Suspended,
    append,
    suspend,
)

ROUNDS, WIDTH = 3, 6


class Job(State):
    document: str = ""
    round: int = 0
    approved_round: int = 0
    items: list[str] = Field(default_factory=list)
    done: Annotated[list[str], append] = Field(default_factory=list)


class Review(State):
    round: int = 0
    document: str = ""
    signed_round: int = 0
    done: Annotated[list[str], append] = Field(default_factory=list)


class Clause(State):
    item: str = ""
    result: str = ""


def build(store: Checkpointer, log: int | None) -> CompiledGraph[Job]:
    async def work(name: str) -> str:
        if log is not None:
            os.write(log, f"{name}\n".encode())
        await asyncio.sleep(0.0005)
        # Padding puts some values inline and some in rows of their own.
        return name.ljust(700 if name.endswith(("1", "4")) else 20)

    async def plan(state: Job) -> dict[str, Any]:
        items = [f"clause-{state.round + 1}-{index}" for index in range(WIDTH)]
        return {"round": state.round + 1, "items": items, "done": [await work(f"plan-{state.round + 1}")]}

    async def review(state: Review) -> dict[str, Any]:
        return {"done": [await work(f"review-{state.round}-{len(state.done)}")]}

    async def approve(state: Job) -> dict[str, Any]:
        await suspend(SignalDescriptor(f"approval-{state.round}", {"approved_round": state.round}))

    async def sign(state: Review) -> dict[str, Any]:
        if state.signed_round != state.round:
            request = SignalDescriptor(f"signature-{state.round}", {"signed_round": state.round})
            await suspend(request, mark_node_completed=False)
        return {"done": [await work(f"sign-{state.round}")]}

    async def score(state: Clause) -> dict[str, Any]:
        return {"result": await work(state.item)}

    reviewer = GraphBuilder(Review).add_node("review", review).add_node("sign", sign).set_entry("review")
    reviewer.add_conditional_edge("review", lambda state: "sign" if len(state.done) == 3 else "review")
    reviewer.add_edge("sign", END)
    scorer = GraphBuilder(Clause).add_node("score", score).add_edge("score", END).set_entry("score")
    crossing = ExplicitMapping[Job, Review](
        inputs={"round": "round", "document": "document"}, outputs={"done": "done"}
    )
    return (
        GraphBuilder(Job)
        .add_node("plan", plan)
        .add_subgraph_node("reviews", reviewer.compile(), crossing)
        .add_fan_out_node(
            "clauses",
            subgraph=scorer.compile(),
            items_field="items",
            item_field="item",
            collect_field="result",
            target_field="done",
            concurrency=3,
        )
        .add_node("approve", approve)
        .add_edge("plan", "reviews")
        .add_edge("reviews", "clauses")
        .add_edge("clauses", "approve")
        .add_conditional_edge("approve", lambda state: END if state.approved_round == ROUNDS else "plan")
        .set_entry("plan")
        .with_checkpointer(store)
        .compile()
    )


FIRST_STATE = Job(document="whereas " * 10_000)


def open_store(target: Path | str) -> SQLiteCheckpointer | PostgresCheckpointer:
    return SQLiteCheckpointer(target) if isinstance(target, Path) else PostgresCheckpointer(target)


async def finish_job(
    graph: CompiledGraph[Job], job: str, record: CheckpointRecord | None, log: int | None
) -> Job:
    """Go on from the job's latest record, and answer each signal with its own metadata."""
    if record is None:
        outcome = await graph.invoke_for_outcome(FIRST_STATE, correlation_id=job)
    elif record.suspension is None:
        outcome = await graph.resume(record.invocation_id)
    else:
        outcome = await graph.load_suspended(record.invocation_id)
    while isinstance(outcome, Suspended):
        request = outcome.descriptor
        if log is not None:
            os.write(log, f"{request.signal_id}\n".encode())
        outcome = await graph.resume(outcome.invocation_id, request.metadata, signal_id=request.signal_id)
    return outcome.state


def runner(target: Path | str, job: str, record: CheckpointRecord | None, log: Path) -> None:
    async def run() -> None:
        async with open_store(target) as store:
            descriptor = os.open(log, os.O_WRONLY | os.O_APPEND)
            await finish_job(build(store, descriptor), job, record, descriptor)

    asyncio.run(run())


async def latest_record(target: Path | str, job: str) -> CheckpointRecord | None:
    async with open_store(target) as store:
        heads = [run for run in await store.list(CheckpointFilter(job)) if run.status != "superseded"]
        if len(heads) > 1:
            raise AssertionError(f"job {job} has {len(heads)} runs that are not superseded")
        return await store.load(heads[0].invocation_id) if heads else None


def finished_units(record: CheckpointRecord) -> set[str]:
    frames = record.cursor.frames if record.cursor else ()
    done = [unit for state in (record.state, *(frame.state for frame in frames)) for unit in state["done"]]
    done += [
        i.result for fan_out in record.fan_out_progress for i in fan_out.instances if i.state == "completed"
    ]
    signed = max([record.state["approved_round"], *(frame.state["signed_round"] for frame in frames)])
    done += [f"signature-{number + 1}" for number in range(signed)]
    done += [unit.replace("sign", "signature") for unit in done if unit.startswith("sign-")]
    done += [f"approval-{number + 1}" for number in range(record.state["approved_round"])]
    return {unit.strip() for unit in done}


@dataclass
class Tally:
    kills: int = 0
    jobs: int = 0
    kills_with_work_left: int = 0
    kills_while_suspended: int = 0


def _run_process(
    target: Path | str, job: str, record: CheckpointRecord | None, log: Path, units: int, delay: float
) -> bool:
    """Kill the runner `delay` seconds after it has started `units` units. Returns whether it was killed."""
    log.write_text("")
    process = multiprocessing.get_context("fork").Process(target=runner, args=(target, job, record, log))
    process.start()
    while process.is_alive() and log.read_text().count("\n") < units:
        time.sleep(0.0005)
    time.sleep(delay)
    process.kill()
    process.join()
    if process.exitcode not in (0, -signal.SIGKILL):
        raise AssertionError(f"the runner of job {job} failed by itself")
    return process.exitcode != 0


def stress(target: Path | str, kills: int, seed: int, folder: Path) -> Tally:
    """Raises AssertionError at the first resume that goes wrong."""
    rng, tally, log = random.Random(seed), Tally(), folder / "started.log"
    expected = asyncio.run(finish_job(build(InMemoryCheckpointer(), None), "expected", None, None))
    unit_count = len(expected.done) + 2 * ROUNDS
    while tally.kills < kills:
        job, finished = str(uuid.uuid4()), set[str]()
        record: CheckpointRecord | None = None
        while record is None or not record.finished:
            units = rng.randrange(unit_count // 2) if tally.kills < kills else unit_count + 1
            killed = _run_process(target, job, record, log, units, rng.uniform(0, 0.004))
            started = log.read_text().split()
            if repeated := [unit for unit, count in Counter([*finished, *started]).items() if count > 1]:
                raise AssertionError(f"job {job} repeated {repeated}")
            record = asyncio.run(latest_record(target, job))
            earlier, finished = finished, finished_units(record) if record else set()
            _check_nothing_was_lost(job, earlier, started, finished)
            tally.kills += killed
            tally.kills_with_work_left += killed and not (record and record.finished)
            tally.kills_while_suspended += bool(killed and record and record.suspension)
        if Job(**record.state) != expected:
            raise AssertionError(f"job {job} ended in the wrong state")
        tally.jobs += 1
    return tally


def _check_nothing_was_lost(job: str, earlier: set[str], started: list[str], finished: set[str]) -> None:
    """Only the units that were running at the kill may be unsaved: three clauses, or one step or signal."""
    unsaved = [unit for unit in started if unit not in finished]
    running = len(unsaved) <= 3 and all(unit.startswith("clause") for unit in unsaved)
    if not earlier <= finished or not (running or unsaved == started[-1:]):
        raise AssertionError(f"job {job} lost finished work: {sorted(earlier - finished) + unsaved}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--postgres", metavar="DSN", help="use this server instead of SQLite")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        target = arguments.postgres or Path(folder, "runs.db")
        tally = stress(target, arguments.kills, arguments.seed, Path(folder))
    print(
        f"{'PostgreSQL' if arguments.postgres else 'SQLite'}: {tally.kills} kills "
        f"({tally.kills_with_work_left} with work left, {tally.kills_while_suspended} while suspended) "
        f"in {tally.jobs} jobs; "
        "every job ended in the right state and repeated no finished work"
    )


if __name__ == "__main__":
    main()
