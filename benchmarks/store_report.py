"""`statepin store report` beside `SqliteSaver.list`, on stores that LangGraph's own saver wrote.

    python benchmarks/store_report.py [--megabytes 1000] [--shape document|note|memo|chat]

Each reader runs in a process of its own, on a store of the given size and on one of a tenth of it. statepin
is timed from start to exit. LangGraph is timed only while it lists, without its imports.
"""

import argparse
import json
import operator
import os
import random
import resource
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, TypedDict

STEPS = 9
TEXT_BYTES = {"document": 300_000, "note": 20_000, "memo": 3_000}
CHAT_TURNS = 40
MESSAGE_BYTES = 1_000
HEAVY_FIELD = {**dict.fromkeys(TEXT_BYTES, "contract_text"), "chat": "messages"}
MOST_TIME = 0.5
MOST_MEGABYTES = 150


class Review(TypedDict):
    contract_text: str
    findings: Annotated[list[str], operator.add]


@dataclass(frozen=True)
class Run:
    seconds: float
    cpu_seconds: float
    megabytes: float
    output: Any


def write_store(path: str, shape: str, size: int) -> None:
    from langchain_core.messages import AIMessage, HumanMessage
    from langgraph.checkpoint.sqlite import SqliteSaver
    from langgraph.graph import START, MessagesState, StateGraph

    chance = random.Random(0)

    def text(length: int) -> str:
        return chance.randbytes(length // 2).hex()

    builder: Any = StateGraph(Review if shape in TEXT_BYTES else MessagesState)
    if shape in TEXT_BYTES:
        builder.add_sequence([(f"step{n}", lambda state: {"findings": [text(40)]}) for n in range(STEPS)])
    else:
        builder.add_node("step0", lambda state: {"messages": [AIMessage(text(MESSAGE_BYTES))]})
    builder.add_edge(START, "step0")
    with SqliteSaver.from_conn_string(path) as saver:
        saver.conn.execute("PRAGMA synchronous = OFF")
        graph = builder.compile(checkpointer=saver)
        thread = 0
        while os.path.getsize(path) < size:
            thread += 1
            config = {"configurable": {"thread_id": f"thread-{thread}"}}
            if shape in TEXT_BYTES:
                graph.invoke({"contract_text": text(TEXT_BYTES[shape])}, config)
            for _ in range(CHAT_TURNS if shape == "chat" else 0):
                graph.invoke({"messages": [HumanMessage(text(MESSAGE_BYTES))]}, config)


def list_store(path: str) -> None:
    from langgraph.checkpoint.sqlite import SqliteSaver

    with SqliteSaver.from_conn_string(path) as saver:
        started, cpu_started = time.perf_counter(), time.process_time()
        checkpoints = sum(1 for _ in saver.list(None))
        print(json.dumps([checkpoints, time.perf_counter() - started, time.process_time() - cpu_started]))


def measure(*command: str) -> Run:
    with tempfile.TemporaryFile() as output:
        started = time.perf_counter()
        process = subprocess.Popen([sys.executable, *command], stdout=output)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise SystemExit(f"{' '.join(command)} failed")
        output.seek(0)
        return Run(
            seconds, usage.ru_utime + usage.ru_stime, _megabytes(usage), json.loads(output.read() or "0")
        )


def _megabytes(usage: resource.struct_rusage) -> float:
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def compare(shape: str, megabytes: int, repeats: int) -> tuple[float, float]:
    """Prints one row. Gives statepin's share of LangGraph's CPU time, and its peak memory."""
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder, "store.db"))
        # An installed package has its bytecode, so no run but the first may pay for compiling it.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["PYTHONPYCACHEPREFIX"] = str(Path(folder, "bytecode"))
        measure(__file__, "--write", path, "--shape", shape, "--megabytes", str(megabytes))
        size = os.path.getsize(path)
        reports, listings = [], []
        for _ in range(repeats):
            reports.append(measure("-m", "statepin", "store", "report", path, "--output-format", "json"))
            listings.append(measure(__file__, "--list", path))
    report = min(reports, key=lambda run: run.cpu_seconds)
    checkpoints, seconds, cpu_seconds = min((run.output for run in listings), key=operator.itemgetter(2))
    heaviest = report.output["fields"][0]["name"]
    if (heaviest, report.output["checkpoints"]) != (HEAVY_FIELD[shape], checkpoints):
        raise SystemExit(f"wrong report: {heaviest} in {report.output['checkpoints']} checkpoints")
    peak = max(run.megabytes for run in reports)
    print(
        f"| {shape} | {size / 1e6:,.0f} MB | {checkpoints:,} | {report.cpu_seconds:.2f} s "
        f"| {cpu_seconds:.2f} s | {report.cpu_seconds / cpu_seconds:.2f} "
        f"| {report.seconds / seconds:.2f} | {peak:.0f} MB |",
        flush=True,
    )
    return report.cpu_seconds / cpu_seconds, peak


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--megabytes", type=int, default=1000)
    parser.add_argument("--shape", choices=list(HEAVY_FIELD), default="document")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--write", help=argparse.SUPPRESS)
    parser.add_argument("--list", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.write:
        write_store(args.write, args.shape, args.megabytes * 1_000_000)
        return 0
    if args.list:
        list_store(args.list)
        return 0
    print(
        "| state | store | checkpoints | report, CPU | list, CPU | CPU ratio | wall ratio | report, memory |"
    )
    print("|---|---|---|---|---|---|---|---|")
    compare(args.shape, args.megabytes // 10, args.repeats)
    ratio, peak = compare(args.shape, args.megabytes, args.repeats)
    met = ratio <= MOST_TIME and peak < MOST_MEGABYTES
    print(f"target (a ratio of {MOST_TIME}, under {MOST_MEGABYTES} MB): {'met' if met else 'MISSED'}")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
