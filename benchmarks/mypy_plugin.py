"""What the plugin adds to mypy's CPU time: `python benchmarks/mypy_plugin.py [FOLDER]`.

With no folder it checks a made-up project in which every module has state classes, a graph and invocations.
"""

import argparse
import os
import re
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

from mypy import api

MODULES = 60
MODULE = """\
from statepin_runtime.graph import END, CompiledGraph, GraphBuilder, State


class Order(State):
    schema_version = "v1"
    total: int = 0


class Priced(Order):
    schema_version = "v2"
    currency: str = "EUR"

{nodes}

def build() -> CompiledGraph[Priced]:
    builder = GraphBuilder(Priced).set_entry("step0")
{steps}
    return builder.compile()


async def run(orders: list[Priced]) -> int:
    graph = build()
    first = await graph.invoke(Priced())
    return first.total + sum([(await graph.invoke(order)).total for order in orders])
"""
NODE = """
async def step{0}(state: Priced) -> dict[str, int]:
    prices = [price * {0} for price in range(state.total) if price % 2]
    return {{"total": state.total + sum(prices)}}
"""
STEP = '    builder.add_node("step{0}", step{0}).add_edge("step{0}", END)'
# The second run without the plugin shows how far two equal runs differ on this machine.
SETUPS = {"without": "pydantic.mypy", "with": "pydantic.mypy, statepin.mypy", "control": "pydantic.mypy"}


def make_project(folder: Path) -> None:
    nodes, steps = ("\n".join(map(text.format, range(6))) for text in (NODE, STEP))
    folder.mkdir()
    for number in range(MODULES):
        (folder / f"graph{number}.py").write_text(MODULE.format(nodes=nodes, steps=steps))


def run_mypy(scratch: Path, setup: str, project: Path, *wrapper: str) -> str:
    options = ["--config-file", f"{setup}.ini", "--cache-dir", setup]
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "", "PYTHONHASHSEED": "0"}
    command = [*wrapper, sys.executable, "-m", "mypy", *options, str(project)]
    run = subprocess.run(command, cwd=scratch, env=environment, capture_output=True, text=True)
    if run.returncode > 1:
        sys.exit(f"mypy couldn't check {project}:\n{run.stdout}{run.stderr}")
    return run.stderr


def cpu_seconds(scratch: Path, setup: str, project: Path) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run_mypy(scratch, setup, project)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def instructions(scratch: Path, setup: str, project: Path) -> int:
    valgrind = ("valgrind", "--tool=cachegrind", "--cache-sim=no", f"--cachegrind-out-file={os.devnull}")
    (count,) = re.findall(r"I +refs: +([\d,]+)", run_mypy(scratch, setup, project, *valgrind))
    return int(count.replace(",", ""))


def measure(scratch: Path, project: Path, rounds: int, *, cold: bool) -> str:
    times: dict[str, list[float]] = {setup: [] for setup in SETUPS}
    order = list(SETUPS)
    for _ in range(rounds):
        order.append(order.pop(0))
        for setup in order:
            if cold:
                shutil.rmtree(scratch / setup, ignore_errors=True)
            times[setup].append(cpu_seconds(scratch, setup, project))

    def added(setup: str) -> float:
        return statistics.median(a / b for a, b in zip(times[setup], times["without"], strict=True)) - 1

    return (
        f"{'cold' if cold else 'warm'}: mypy takes {statistics.median(times['without']):.2f} s; "
        f"the plugin adds {added('with'):+.1%} (control: {added('control'):+.1%})"
    )


def share_inside_plugin(scratch: Path, project: Path) -> str:
    """Times the plugin's import and entry points within one cold run, which noise hardly touches."""
    start = time.perf_counter()
    # These are mypy's to import, and must not count as the plugin's.
    import_module("mypy.build")
    before = time.perf_counter()
    plugin, definitions, invocations = (
        import_module(f"statepin.mypy{name}") for name in ("", ".definitions", ".invocations")
    )
    spent = [time.perf_counter() - before]

    def timed(function: Callable[..., object]) -> Callable[..., object]:
        def call(*arguments: object) -> object:
            entered = time.perf_counter()
            result = function(*arguments)
            spent.append(time.perf_counter() - entered)
            return result

        return call

    for owner, names in [
        (
            plugin.StatepinPlugin,
            [
                "get_customize_class_mro_hook",
                "get_method_signature_hook",
                "report_config_data",
                "get_additional_deps",
            ],
        ),
        (definitions, ["check_definition", "_read", "_check"]),
        (invocations, ["check_invocation"]),
    ]:
        for name in names:
            setattr(owner, name, timed(getattr(owner, name)))
    api.run(["--config-file", str(scratch / "with.ini"), "--cache-dir", str(scratch / "timed"), str(project)])
    return f"cold: {sum(spent) / (time.perf_counter() - start):.1%} of the run is inside the plugin"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument(
        "--rounds", type=int, default=9, help="cold rounds; there are five times as many warm"
    )
    parser.add_argument(
        "--instructions", action="store_true", help="count them under valgrind: slow, but exact"
    )
    args = parser.parse_args()
    if args.instructions and not shutil.which("valgrind"):
        parser.error("--instructions needs valgrind")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        project = args.folder.resolve() if args.folder else scratch / "project"
        if not args.folder:
            make_project(project)
        for setup, plugins in SETUPS.items():
            (scratch / f"{setup}.ini").write_text(f"[mypy]\nplugins = {plugins}\n")
        if args.instructions:
            for cache in ("cold", "warm"):
                added = instructions(scratch, "with", project) / instructions(scratch, "without", project) - 1
                print(f"{cache}: the plugin adds {added:+.1%} instructions", flush=True)
            return
        print(share_inside_plugin(scratch, project), flush=True)
        print(measure(scratch, project, args.rounds, cold=True), flush=True)
        print(measure(scratch, project, args.rounds * 5, cold=False))


if __name__ == "__main__":
    main()
