"""Does `statepin store verify` agree with what a real resume does?

    python benchmarks/store_verify.py PAIRS.jsonl [--app] [--only PATTERN] [--verbose]

Each line of PAIRS is an object with `change`, `flavour`, and the files of an `old` and a `new` program. Its
app.py has `build` (which takes a saver on LangGraph), the state class `Schema`, a fresh run's `INPUT`, how it
stops (`PAUSE`), a field to compare at the end (`FINAL`), and `RAN`, the names of the nodes as they run.

The old program saves a thread, verify judges it, and the new program resumes it, each in its own process.
The resume went wrong if it raised, stayed paused, skipped or repeated a node, or gave a node another value
than a fresh run of the new program gives it.
"""

import argparse
import asyncio
import contextlib
import gc
import importlib
import io
import json
import logging
import os
import re
import shutil
import sys
import tempfile
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

PRELOADED = (
    "langgraph.graph",
    "langgraph.checkpoint.sqlite",
    "openarmature.checkpoint",
    "openarmature.graph",
    "statepin_runtime.checkpoint",
    "statepin_runtime.graph",
    "libcst",
    "statepin.analysis.project",
    "statepin.cli.store",
    "statepin.store.verify.verifier",
    "statepin.store.verify.app.loading",
)
STORE = "runs.db"
RESUMES = 3
VARIANTS = {
    "langgraph-pydantic": (
        "langgraph-dataclass",
        r"class (St2?)\(BaseModel\)",
        r"@dataclass(kw_only=True)\nclass \1",
    ),
    "openarmature-json": ("statepin_runtime", "from openarmature", "from statepin_runtime"),
}
LIST_DEFAULT = r"(?m)^(    \w+: .* = )([\[{].*)$"
FACTORY = "import app\ndef graph(): return app.build(*[None] * app.build.__code__.co_argcount)\n"


def in_child(folder: Path, job: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """Runs a job in a fork, which has the frameworks loaded already but has never seen the program."""
    with tempfile.TemporaryFile("w+") as answer:
        if (child := os.fork()) == 0:
            try:
                os.chdir(folder)
                sys.path.insert(0, str(folder))
                result = job()
            except BaseException as error:
                result = {"raised": f"{type(error).__name__}: {error}"[:200]}
            json.dump(result, answer)
            answer.flush()
            os._exit(0)
        os.waitpid(child, 0)
        answer.seek(0)
        return dict(json.load(answer))


def run(phase: str) -> dict[str, Any]:
    """`phase` is "save", "resume" or "fresh"."""
    os.environ["PHASE"] = phase
    app = importlib.import_module("app")
    state, paused = _on_langgraph(app, phase) if app.build.__code__.co_argcount else _on_builder(app, phase)
    state = state if isinstance(state, dict) else vars(state)
    return {"paused": paused, "ran": app.RAN, "out": state.get("out"), "final": repr(state.get(app.FINAL))}


def _on_langgraph(app: Any, phase: str) -> tuple[Any, bool]:
    from langgraph.checkpoint.sqlite import SqliteSaver
    from langgraph.types import Command

    config = {"configurable": {"thread_id": "fresh" if phase == "fresh" else "old"}}
    with SqliteSaver.from_conn_string(STORE) as saver:
        graph = app.build(saver)
        if phase == "save":
            with contextlib.suppress(RuntimeError):
                graph.invoke(app.INPUT, config)
            return {}, bool(graph.get_state(config).next)
        if phase == "fresh":
            # An instance brings the defaults that its class declares.
            state = graph.invoke(app.Schema(**app.INPUT), config)
            if not graph.get_state(config).next:
                return state, False
        for _ in range(RESUMES):
            state = graph.invoke(Command(resume="yes") if app.PAUSE == "dynamic" else None, config)
            if not graph.get_state(config).next:
                return state, False
    return state, True


def _on_builder(app: Any, phase: str) -> tuple[Any, bool]:
    graph = app.build()
    if phase == "resume":
        return asyncio.run(graph.invoke(app.Schema.model_construct(), resume_invocation="old")), False
    try:
        name = "old" if phase == "save" else "fresh"
        return asyncio.run(graph.invoke(app.Schema(**app.INPUT), invocation_id=name)), False
    except Exception:
        if phase != "save":
            raise
        return {}, True


def judge(with_app: bool) -> dict[str, Any]:
    from statepin.cli import main

    os.environ["PHASE"] = "resume"
    words = ["store", "verify", STORE, "--output-format", "json", "--no-cache"]
    if with_app:
        Path("factory.py").write_text(FACTORY)
        words += ["--app", "factory:graph"]
    with contextlib.redirect_stdout(io.StringIO()) as out, contextlib.redirect_stderr(io.StringIO()) as err:
        status = main(words)
    return {"status": status, "error": err.getvalue(), **json.loads(out.getvalue() or "{}")}


def what_went_wrong(saved: dict[str, Any], resumed: dict[str, Any], fresh: dict[str, Any]) -> str:
    if "raised" in resumed:
        return f"raises {resumed['raised']}"
    if resumed["paused"]:
        return "stays paused"
    if not resumed["ran"]:
        return "ends with no node run"
    # A renamed node keeps the start of its name.
    if any(name.startswith(saved["ran"][0]) for name in resumed["ran"]):
        return "runs a completed node again"
    if (resumed["out"], resumed["final"]) != (fresh.get("out"), fresh.get("final")):
        return f"reads {resumed['out']} where a fresh run reads {fresh.get('out')}"
    return ""


def lay_out(folder: Path, files: dict[str, str]) -> Path:
    folder.mkdir()
    for name, text in {"pyproject.toml": "", **files}.items():
        (folder / name).write_text(text)
    return folder


def with_variants(pairs: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """Each pair, and the same change on a dataclass state or on statepin_runtime."""
    for pair in pairs:
        yield pair
        if pair["flavour"] in VARIANTS:
            flavour, pattern, replacement = VARIANTS[pair["flavour"]]
            sides = {
                side: {name: re.sub(pattern, replacement, text) for name, text in pair[side].items()}
                for side in ("old", "new")
            }
            if flavour == "langgraph-dataclass":
                for files in sides.values():
                    files["app.py"] = re.sub(
                        LIST_DEFAULT, r"\1field(default_factory=lambda: \2)", files["app.py"]
                    )
            yield {"change": pair["change"], "flavour": flavour, **sides}


def try_pair(pair: dict[str, Any], with_app: bool) -> tuple[str, str]:
    """How verify and the resume compare, and the details."""
    with tempfile.TemporaryDirectory() as scratch:
        old, new = (lay_out(Path(scratch, side), pair[side]) for side in ("old", "new"))
        saved = in_child(old, lambda: run("save"))
        if not saved.get("paused"):
            # A variant may be a program that its framework refuses from the start.
            return "NOT SAVED" if "observed" in pair else "not applicable", str(saved)
        for file in old.glob(f"{STORE}*"):
            shutil.copy(file, new)
        verdict = in_child(new, lambda: judge(with_app))
        resumed = in_child(new, lambda: run("resume"))
        wrong = what_went_wrong(saved, resumed, in_child(new, lambda: run("fresh")))
    if "observed" in pair and pair["observed"].startswith("ok") == bool(wrong):
        print(f"recorded as {pair['observed']!r}: {pair['flavour']} {pair['change']}: now {wrong or 'works'}")
    if "raised" in verdict:
        raise SystemExit(f"verify itself failed: {verdict['raised']}")
    said = [
        f"{each['rule']}: {each['message']}" for each in verdict.get("broken") or verdict.get("undecided", [])
    ]
    details = (
        f"the resume {wrong or 'works'}; verify exits {verdict.get('status')}: {said or verdict.get('error')}"
    )
    if verdict.get("unreadable") and verdict["status"] == 2:
        return "unreadable", details
    if verdict.get("status") == 2 and wrong and "can't import" in verdict["error"]:
        return "agrees: can't be built", details
    if verdict.get("status") != (1 if wrong else 0):
        return "DISAGREES", details
    if wrong:
        return "agrees: broken", details
    return "works, undecided" if verdict["undecided"] else "agrees: works", details


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("pairs", type=Path)
    parser.add_argument("--app", action="store_true", help="run verify with --app")
    parser.add_argument("--only", default="", help="a pattern for the flavour and the change")
    parser.add_argument("--verbose", action="store_true")
    args = parser.parse_args()
    for module in PRELOADED:
        importlib.import_module(module)
    logging.disable(logging.CRITICAL)
    warnings.simplefilter("ignore")
    sys.dont_write_bytecode = True
    gc.freeze()
    tally: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for pair in with_variants([json.loads(line) for line in args.pairs.read_text().splitlines()]):
        name = f"{pair['flavour']} {pair['change']}"
        if re.search(args.only, name):
            result, details = try_pair(pair, args.app)
            tally[pair["flavour"]][result] += 1
            if args.verbose or not result.startswith(("agrees", "unreadable")):
                print(f"{result}: {name}: {details}", flush=True)
    for flavour, results in sorted(tally.items()):
        print(f"{flavour}: {', '.join(f'{number} {result}' for result, number in sorted(results.items()))}")
    return 1 if any(results["DISAGREES"] or results["NOT SAVED"] for results in tally.values()) else 0


if __name__ == "__main__":
    sys.exit(main())
