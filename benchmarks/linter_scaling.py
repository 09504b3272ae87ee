"""Measures how the linter's CPU time and memory grow when a project becomes ten times as large.

Usage: python -m benchmarks.linter_scaling [SHAPE...] [--rounds N] [--timeout SECONDS]

It exits with 1 if a target is missed, or if the fault that is planted in each project isn't found.
"""

import argparse
import json
import re
import resource
import statistics
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import statepin
from benchmarks.linter_shapes import PLANTED_KEY, SHAPES, Shape, one_node
from benchmarks.measuring import STATEPIN, measure

GROWTH = 10
MOST_CPU_RATIO = 15
MOST_MEGABYTES = 300
REPOSITORY = Path(__file__).parent.parent


class WrongFindingsError(Exception):
    """The findings in a generated project are not the planted faults."""


class Growth(NamedTuple):
    small_cpu: float
    large_cpu: float
    megabytes: float


def cpu_so_far() -> float:
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def cpu_of_checking(project: str) -> float:
    start = cpu_so_far()
    statepin.check(project, cache=False)
    return cpu_so_far() - start


def print_cpu_less_start_up(warm_up: str, smallest: str, project: str) -> None:
    """Runs in a process of its own. Imports cost more than a small project, so a warm-up pays for them."""
    cpu_of_checking(warm_up)
    start_up = statistics.median(cpu_of_checking(smallest) for _ in range(3))
    print(cpu_of_checking(project) - start_up)


def written(files: dict[str, str], folder: Path) -> str:
    for path, text in {"pyproject.toml": "", **files}.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text, encoding="utf-8")
    return str(folder)


def cpu_less_start_up(projects: list[str], timeout: float) -> float:
    code = "import sys, benchmarks.linter_scaling as b; b.print_cpu_less_start_up(*sys.argv[1:])"
    return float(measure([sys.executable, "-c", code, *projects], REPOSITORY, timeout=timeout).output)


def megabytes_to_find_faults(project: str, timeout: float) -> float:
    """Runs the command, which must report the planted faults and nothing else, and gives its peak memory."""
    command = [STATEPIN, "check", "--no-cache", "--output-format", "json"]
    run = measure(command, Path(project), (0, 1), timeout)
    source = "".join(file.read_text(encoding="utf-8") for file in Path(project).rglob("*.py"))
    planted = set(re.findall(rf"{PLANTED_KEY}\w*", source))
    messages = [each["message"] for each in json.loads(run.output)]
    found = {key for key in planted if any(key in message for message in messages)}
    # A project's faults all lie in one node, so they make one finding.
    if found != planted or len(messages) != 1:
        counts = f"{len(found)} of {len(planted)} planted faults among {len(messages)} findings"
        raise WrongFindingsError(f"{Path(project).name}: {counts}")
    return run.cost.megabytes


def compare_sizes(shape: Shape, rounds: int, timeout: float) -> Growth:
    """Takes the median CPU of the small and the large project in turns, so that both meet the same load."""
    with tempfile.TemporaryDirectory() as scratch:
        smallest = written(one_node(), Path(scratch, "one-node"))
        warm_up, *projects = (
            written(shape.generate(size), Path(scratch, f"{shape.generate.__name__}-{size}"))
            for size in (2, shape.size, shape.size * GROWTH)
        )
        megabytes = max(megabytes_to_find_faults(each, timeout) for each in projects)
        pairs = [
            [cpu_less_start_up([warm_up, smallest, each], timeout) for each in projects]
            for _ in range(rounds)
        ]
    small, large = map(statistics.median, zip(*pairs, strict=True))
    return Growth(small, large, megabytes)


def report(shape: Shape, rounds: int, timeout: float) -> bool:
    """Prints a shape's row, and says whether it meets the targets."""
    label = f"{shape.size:,} and {shape.size * GROWTH:,} {shape.unit}"
    try:
        small, large, megabytes = compare_sizes(shape, rounds, timeout)
    except (TimeoutError, WrongFindingsError) as error:
        print(f"| {label} | | {error} | | | missed |", flush=True)
        return False
    ratio = large / small
    met = 0 < ratio <= MOST_CPU_RATIO and megabytes < MOST_MEGABYTES
    figures = f"{small:.3f} s | {large:.3f} s | {ratio:.1f} | {megabytes:.0f} MB"
    print(f"| {label} | {figures} | {'met' if met else 'missed'} |", flush=True)
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("shapes", nargs="*", metavar="SHAPE", help=f"{', '.join(SHAPES)} (default: all)")
    parser.add_argument("--rounds", type=int, default=5, help="runs of each size (default: 5)")
    parser.add_argument("--timeout", type=float, default=60, help="seconds for one run (default: 60)")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.shapes if name not in SHAPES]:
        parser.error(f"no such shape: {', '.join(unknown)}")
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    targets = f"{MOST_CPU_RATIO} times, {MOST_MEGABYTES} MB"
    print(f"| sizes | small | large | CPU ratio | peak memory | {targets} |\n|---|--:|--:|--:|--:|---|")
    met = [report(SHAPES[name], arguments.rounds, arguments.timeout) for name in arguments.shapes or SHAPES]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
