"""statepin's speed on a real repository, beside ruff, Fixit and a bare Python, in one run.

Usage: python benchmarks/linter_speed.py REPOSITORY FILE... [--fixit PATH]

The repository is copied, and only parsed. Each FILE, relative to it, is edited in turn. The first should
have no bearing on a graph.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

BIN = Path(sys.executable).parent
CHECK = [str(BIN / "statepin"), "check", "--exit-zero"]
BARE = [sys.executable, "-c", "pass"]
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
# A file that was changed a moment ago is read again whatever its time stamp says.
SETTLING_SECONDS = 3

GRAPH = """
import operator
from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph

class State{n}(TypedDict):
    notes: Annotated[list[str], operator.add]
    rounds: int

def draft(state: State{n}):
    return {{"notes": [f"draft {{state['rounds']}}"], "rounds": state["rounds"] + 1}}

def route(state: State{n}):
    return "draft" if state["rounds"] < 3 else END

def build{n}(checkpointer=None):
    builder = StateGraph(State{n})
    builder.add_node("draft", draft)
    builder.add_edge(START, "draft")
    builder.add_conditional_edges("draft", route)
    return builder.compile(checkpointer=checkpointer)
"""
USER = "from app.graph{n} import build{n}\n\ndef main():\n    return build{n}().invoke({{'rounds': 0}})\n"


class Cost(NamedTuple):
    cpu: float
    wall: float
    megabytes: float


def measure(command: list[str], folder: Path, statuses: tuple[int, ...] = (0,)) -> Cost:
    start = time.perf_counter()
    process = subprocess.Popen(
        command, cwd=folder, env=ENVIRONMENT, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in statuses:
        sys.exit(f"{' '.join(command)} exited {process.returncode}")
    return Cost(usage.ru_utime + usage.ru_stime, time.perf_counter() - start, usage.ru_maxrss / 1024)


def side_by_side(ours: Callable[[], Cost], peer: Callable[[], Cost], rounds: int) -> tuple[Cost, Cost]:
    """The median of each, taking turns, so that both meet the same load."""
    pairs = [(ours(), peer()) for _ in range(rounds)]
    first, second = (
        Cost(*map(statistics.median, zip(*costs, strict=True))) for costs in zip(*pairs, strict=True)
    )
    return first, second


def report(run: str, peer_name: str, costs: tuple[Cost, Cost]) -> None:
    ours, peer = costs
    ratios = f"{ours.cpu / peer.cpu:.3g} | {ours.wall / peer.wall:.3g}"
    print(
        f"| {run} | {ours.cpu:.3f} s | {peer_name}: {peer.cpu:.3f} s | {ratios} | {ours.megabytes:.0f} MB |"
    )


def after_editing(file: Path, folder: Path) -> Cost:
    """Moves everything in the file and adds a statement, so that nothing known about it still holds."""
    file.write_text(f"# {time.time_ns()}\n{file.read_text()}\nEDITED = {time.time_ns()}\n")
    return measure(CHECK, folder)


def after_adding(beside: Path, folder: Path) -> Cost:
    """Adds a module that has no bearing on a graph, and imports it from another."""
    name = f"unrelated_{time.time_ns()}"
    beside.with_name(f"{name}.py").write_text("import json\n")
    beside.write_text(f"{beside.read_text()}\nimport {name}\n")
    return measure(CHECK, folder)


def generated(folder: Path, graphs: int) -> Path:
    (folder / "app").mkdir(parents=True)
    for n in range(graphs):
        (folder / "app" / f"graph{n}.py").write_text(GRAPH.format(n=n))
        (folder / "app" / f"user{n}.py").write_text(USER.format(n=n))
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", type=Path)
    parser.add_argument("files", nargs="+", metavar="FILE")
    parser.add_argument("--fixit", help="Fixit's executable. It takes many minutes, so it runs once")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        project = Path(shutil.copytree(arguments.repository, Path(scratch, "project"), symlinks=True))
        print("| run | CPU | peer | CPU ratio | wall ratio | memory |\n|---|---|---|---|---|---|")

        def cold() -> Cost:
            shutil.rmtree(project / ".statepin_cache", ignore_errors=True)
            return measure(CHECK, project)

        def bare() -> Cost:
            return measure(BARE, project)

        ruff = [str(BIN / "ruff"), "check", "--isolated", "--no-cache", "--exit-zero"]
        time.sleep(SETTLING_SECONDS)
        report("cold", "ruff", side_by_side(cold, lambda: measure(ruff, project), 5))
        report("warm", "Python", side_by_side(lambda: measure(CHECK, project), bare, 15))
        adding = partial(after_adding, project / arguments.files[0], project)
        report("warm, an unrelated module added and imported", "Python", side_by_side(adding, bare, 9))
        for name in arguments.files:
            file = project / name
            costs = side_by_side(partial(after_editing, file, project), bare, 9)
            report(f"warm, `{file.parent.name}/{file.name}` edited", "Python", costs)
        small, large = generated(Path(scratch, "small"), 200), generated(Path(scratch, "large"), 2_000)
        uncached = [*CHECK, "--no-cache"]
        costs = side_by_side(lambda: measure(uncached, large), lambda: measure(uncached, small), 3)
        report("2,000 graphs", "200 graphs", costs)
        if arguments.fixit:
            report("cold", "Fixit", (cold(), measure([arguments.fixit, "lint", "."], project, (0, 1, 2, 3))))


if __name__ == "__main__":
    main()
