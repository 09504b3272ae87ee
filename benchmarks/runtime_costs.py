"""CPU and bytes of the runtime beside its peers: `python -m benchmarks.runtime_costs` (Linux).

Each measurement is made in a fresh process, which has imported only its own contender. This prints the tables
of docs/benchmarks.md, and exits 1 if a target is missed.
"""

import gc
import multiprocessing
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from benchmarks.runtime_contenders import BareSqlite, Builder, Contender

OURS, OPENARMATURE, LANGGRAPH, BARE = "statepin", "openarmature", "LangGraph", "bare sqlite3"
CONTENDERS = [OURS, OPENARMATURE, LANGGRAPH, BARE]
if not find_spec("openarmature"):
    CONTENDERS.remove(OPENARMATURE)

_ROUNDS = 7


@dataclass(frozen=True)
class Work:
    kind: str
    size: int
    stored: bool = True


Case = tuple[str, Work]


@dataclass(frozen=True)
class Cost:
    cpu: float
    """Seconds, over all threads."""
    written: int
    """Bytes handed to the file system, the write-ahead log included."""
    stored: int
    """Bytes on disk after the store is closed."""


def _bytes_written() -> int:
    return int(dict(line.split(": ") for line in Path("/proc/self/io").read_text().splitlines())["wchar"])


def _contender(name: str) -> Contender:
    if name == LANGGRAPH:
        from benchmarks.runtime_langgraph import LangGraph

        return LangGraph()
    if name == OPENARMATURE:
        return Builder("openarmature", serialization="json")
    return BareSqlite() if name == BARE else Builder("statepin_runtime", synchronous="normal")


def _measure_once(contender: str, work: Work) -> Cost:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh_process:
        return fresh_process.submit(_measure_here, contender, work).result()


def _measure_here(contender: str, work: Work) -> Cost:
    do_work = getattr(_contender(contender), work.kind)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "runs.db") if work.stored else None
        gc.collect()
        written, cpu = _bytes_written(), time.process_time()
        result = do_work(path, work.size)
        cpu = time.process_time() - cpu
        # openarmature's store has no close(); collecting it folds its log into the file.
        gc.collect()
        if result != work.size:
            raise RuntimeError(f"{contender} did {result} of {work}")
        return Cost(cpu, _bytes_written() - written, sum(f.stat().st_size for f in Path(folder).iterdir()))


def measure_all(cases: list[Case], repeated: set[Case]) -> dict[Case, Cost]:
    """The median of each case. The cases take turns, so that a change in the machine's load reaches them all.

    The least would favour short cases, which can fall wholly within a quiet moment.
    """
    costs = {case: [_measure_once(*case)] for case in dict.fromkeys(cases)}
    for _ in range(_ROUNDS - 1):
        for case in filter(repeated.__contains__, costs):
            costs[case].append(_measure_once(*case))
    return {case: sorted(each, key=lambda cost: cost.cpu)[len(each) // 2] for case, each in costs.items()}


BARE_LOOP, LOOP, DOCUMENTS = Work("loop", 1000, stored=False), Work("loop", 1000), Work("documents", 50)
FAN_OUT, MESSAGES = Work("fan_out", 1000), Work("messages", 200)

# The title, the work, the measure, its scale, and who is left out.
ROWS: list[tuple[str, Work, str, float, tuple[str, ...]]] = [
    ("1,000-step loop, no store: µs a step", BARE_LOOP, "cpu", 1e3, (BARE,)),
    ("the same, 4 KB of state in SQLite: µs a step", LOOP, "cpu", 1e3, ()),
    ("300 KB text, 9 steps, 50 runs: MB stored", DOCUMENTS, "stored", 1e-6, ()),
    ("the same: MB written", DOCUMENTS, "written", 1e-6, ()),
    ("fan-out of 100: ms", Work("fan_out", 100), "cpu", 1e3, ()),
    # openarmature is quadratic here, and would dominate the running time.
    ("fan-out of 1,000: ms", FAN_OUT, "cpu", 1e3, (OPENARMATURE,)),
    ("200 appended 1 KB messages: MB written", MESSAGES, "written", 1e-6, ()),
]

# The title, the measure, our work, the contender and work that it is divided by, and any limit.
TARGETS: list[tuple[str, str, Work, str, Work, float | None]] = [
    ("loop with no store: CPU, of openarmature's", "cpu", BARE_LOOP, OPENARMATURE, BARE_LOOP, 1),
    ("loop with SQLite: CPU, of LangGraph's", "cpu", LOOP, LANGGRAPH, LOOP, 0.33),
    ("300 KB text: bytes stored, of bare sqlite3's", "stored", DOCUMENTS, BARE, DOCUMENTS, 1.1),
    ("300 KB text: bytes written, of bare sqlite3's", "written", DOCUMENTS, BARE, DOCUMENTS, 1.5),
    ("fan-out of 1,000: CPU, of LangGraph's", "cpu", FAN_OUT, LANGGRAPH, FAN_OUT, 0.5),
    ("10,000 steps against 1,000: CPU", "cpu", Work("loop", 10_000), OURS, LOOP, 13),
    ("10,000 steps against 1,000: bytes written", "written", Work("loop", 10_000), OURS, LOOP, 13),
    ("fan-out of 10,000 against 1,000: CPU", "cpu", Work("fan_out", 10_000), OURS, FAN_OUT, 13),
    ("fan-out of 10,000 against 1,000: bytes written", "written", Work("fan_out", 10_000), OURS, FAN_OUT, 13),
    ("2,000 messages against 200: CPU", "cpu", Work("messages", 2000), OURS, MESSAGES, 20),
    ("the same, as dicts: CPU", "cpu", Work("dict_messages", 2000), OURS, Work("dict_messages", 200), None),
    (
        "the same, as models: CPU",
        "cpu",
        Work("model_messages", 2000),
        OURS,
        Work("model_messages", 200),
        None,
    ),
    ("2,000 messages against 200: bytes written", "written", Work("messages", 2000), OURS, MESSAGES, 13),
]


def main() -> int:
    cases = [(name, work) for _, work, _, _, left_out in ROWS for name in CONTENDERS if name not in left_out]
    for _, _, ours, peer, theirs, _ in TARGETS:
        cases += [(OURS, ours), (peer, theirs)] if peer in CONTENDERS else []
    timed = [
        ((OURS, ours), (peer, theirs)) for _, measure, ours, peer, theirs, _ in TARGETS if measure == "cpu"
    ]
    costs = measure_all(cases, repeated={case for pair in timed for case in pair})
    print(f"| work | {' | '.join(CONTENDERS)} |\n|---|{'--:|' * len(CONTENDERS)}")
    for title, work, measure, scale, left_out in ROWS:
        cells = [
            "" if name in left_out else f"{getattr(costs[name, work], measure) * scale:,.1f}"
            for name in CONTENDERS
        ]
        print(f"| {title} | {' | '.join(cells)} |")

    missed = False
    print("\n| ratio | measured | at most |\n|---|--:|--:|")
    for title, measure, ours, peer, theirs, limit in TARGETS:
        if peer in CONTENDERS:
            ratio = getattr(costs[OURS, ours], measure) / getattr(costs[peer, theirs], measure)
            is_over = limit is not None and ratio > limit
            missed |= is_over
            print(f"| {title} | {ratio:.2f}{' MISSED' if is_over else ''} | {limit or ''} |")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
