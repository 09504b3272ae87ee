"""Runs programs in forks of one process that has imported the frameworks, which takes seconds."""

import contextlib
import gc
import importlib
import json
import os
import runpy
import signal
import subprocess
import sys
import traceback
from dataclasses import dataclass
from pathlib import Path

PRELOADED = (
    "langgraph.graph",
    "langgraph.prebuilt",
    "langgraph.checkpoint.memory",
    "langgraph.checkpoint.sqlite",
    "langchain.agents",
    "langchain_core.language_models.fake_chat_models",
    "numpy",
    "openarmature.graph",
    "openarmature.checkpoint",
    "statepin_runtime",
)
SECONDS_ALLOWED = 60


@dataclass(frozen=True)
class Outcome:
    passed: bool
    error: str
    """The exception and its causes, without source lines, which would match what a test looks for."""
    output: str


class WitnessServer:
    def __init__(self):
        self._process = subprocess.Popen(
            [sys.executable, "-P", __file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            # A numerical library's worker threads would make forking unsafe.
            env={**os.environ, "OPENBLAS_NUM_THREADS": "1", "PYTHONOPTIMIZE": ""},
        )

    def run(self, folder, source, *arguments):
        """Run the source as app.py in the folder, in a process of its own."""
        (folder / "app.py").write_text(source, encoding="utf-8")
        error = folder / "error.txt"
        error.write_text("")
        print(json.dumps([str(folder), *arguments]), file=self._process.stdin, flush=True)
        status = int(self._process.stdout.readline())
        return Outcome(status == 0, error.read_text(), (folder / "output.txt").read_text())

    def close(self):
        self._process.communicate()


def describe(error):
    if error is None:
        return ""
    inner = [*getattr(error, "exceptions", ()), error.__cause__ or error.__context__]
    return "".join([*traceback.format_exception_only(error), *map(describe, inner)])


def run_app(folder, *arguments):
    signal.alarm(SECONDS_ALLOWED)
    os.chdir(folder)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    output = os.open("output.txt", os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
    os.dup2(output, 1)
    os.dup2(output, 2)
    sys.path.insert(0, folder)
    sys.argv = ["app.py", *arguments]
    # Two versions of app.py may be written within the second that bytecode files can tell apart.
    sys.dont_write_bytecode = True
    try:
        runpy.run_path("app.py", run_name="__main__")
    except BaseException as error:
        if isinstance(error, SystemExit) and not error.code:
            return 0
        traceback.print_exc()
        Path(folder, "error.txt").write_text(describe(error))
        return 1
    return 0


def serve():
    for module in PRELOADED:
        # A program that needs a missing module fails by itself, with the real error.
        with contextlib.suppress(ImportError):
            importlib.import_module(module)
    gc.freeze()
    for request in sys.stdin:
        child = os.fork()
        if not child:
            status = 1
            try:
                status = run_app(*json.loads(request))
                sys.stdout.flush()
                sys.stderr.flush()
            finally:
                os._exit(status)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)


if __name__ == "__main__":
    serve()
