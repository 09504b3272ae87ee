"""Measures the linter's speed on a real repository, beside ruff and a bare Python, in one run.

Usage: python -m benchmarks.linter_speed REPOSITORY [FILE...]

The repository is copied, and only parsed. Each FILE, relative to it, is edited in turn. The first should
have no bearing on a graph. Every run must report the same findings as a first run with no cache.
"""

import argparse
import json
import shutil
import statistics
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.linter_shapes import PLANTED_KEY, one_node
from benchmarks.measuring import STATEPIN, Cost, measure

CHECK = [STATEPIN, "check", "--output-format", "json"]
RUFF = [str(Path(sys.executable).with_name("ruff")), "check", "--isolated", "--no-cache", "--exit-zero"]
BARE = [sys.executable, "-c", "pass"]
# A file that was changed a moment ago is read again whatever its time stamp says.
SETTLING_SECONDS = 3


def findings_in(output: str) -> Counter[tuple[str, str]]:
    """Counts the findings by rule and file, since an edit moves their lines."""
    return Counter((each["rule"], each["path"]) for each in json.loads(output))


def expected_findings(project: Path) -> Counter[tuple[str, str]]:
    """Plants a fault, so that a run that checks nothing can't pass even where the repository is clean."""
    name = f"{PLANTED_KEY}_fault.py"
    (project / name).write_text(one_node()["app.py"])
    findings = findings_in(measure([*CHECK, "--no-cache"], project, (1,)).output)
    if not findings["unknown-key", name]:
        sys.exit(f"statepin didn't report the fault in {name}")
    return findings


def checked(project: Path, expected: Counter[tuple[str, str]]) -> Cost:
    run = measure(CHECK, project, (1,))
    if (found := findings_in(run.output)) != expected:
        sys.exit(f"statepin lost {dict(expected - found)} and gained {dict(found - expected)}")
    return run.cost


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


def after_editing(file: Path, check: Callable[[], Cost]) -> Cost:
    """Moves everything in the file and adds a statement, so that nothing known about it still holds."""
    file.write_text(f"# {time.time_ns()}\n{file.read_text()}\nEDITED = {time.time_ns()}\n")
    return check()


def after_adding(beside: Path, check: Callable[[], Cost]) -> Cost:
    """Adds a module that has no bearing on a graph, and imports it from another."""
    name = f"unrelated_{time.time_ns()}"
    beside.with_name(f"{name}.py").write_text("import json\n")
    beside.write_text(f"{beside.read_text()}\nimport {name}\n")
    return check()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", type=Path)
    parser.add_argument("files", nargs="*", metavar="FILE")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        project = Path(shutil.copytree(arguments.repository, Path(scratch, "project"), symlinks=True))
        check = partial(checked, project, expected_findings(project))
        print("| run | CPU | peer | CPU ratio | wall ratio | memory |\n|---|---|---|---|---|---|")

        def cold() -> Cost:
            shutil.rmtree(project / ".statepin_cache", ignore_errors=True)
            return check()

        def bare() -> Cost:
            return measure(BARE, project).cost

        time.sleep(SETTLING_SECONDS)
        report("cold", "ruff", side_by_side(cold, lambda: measure(RUFF, project).cost, 5))
        report("warm", "Python", side_by_side(check, bare, 15))
        if arguments.files:
            adding = partial(after_adding, project / arguments.files[0], check)
            report("warm, an unrelated module added and imported", "Python", side_by_side(adding, bare, 9))
        for name in arguments.files:
            file = project / name
            costs = side_by_side(partial(after_editing, file, check), bare, 9)
            report(f"warm, `{file.parent.name}/{file.name}` edited", "Python", costs)


if __name__ == "__main__":
    main()
