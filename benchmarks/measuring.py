"""Runs a command, and measures its CPU time, wall time and peak memory."""

import os
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import NamedTuple

STATEPIN = str(Path(sys.executable).with_name("statepin"))
# Without bytecode, every run would compile statepin again.
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}


class Cost(NamedTuple):
    cpu: float
    wall: float
    megabytes: float


class Run(NamedTuple):
    cost: Cost
    output: str


def measure(command: list[str], folder: Path, statuses: tuple[int, ...] = (0,), timeout: float = 600) -> Run:
    """Runs a command in a folder. Exits on an unexpected status, and raises TimeoutError on a slow run."""
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, env=ENVIRONMENT, stdout=output, stderr=errors)
        timer = threading.Timer(timeout, process.kill)
        timer.start()
        try:
            # Popen.wait doesn't tell what the process used.
            _, status, usage = os.wait4(process.pid, 0)
        finally:
            timer.cancel()
        wall = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if wall >= timeout:
            raise TimeoutError(f"stopped after {timeout:g} s")
        if process.returncode not in statuses:
            errors.seek(0)
            sys.exit(f"{errors.read().decode()}{' '.join(command)} exited {process.returncode}")
        output.seek(0)
        return Run(
            Cost(usage.ru_utime + usage.ru_stime, wall, usage.ru_maxrss / 1024), output.read().decode()
        )
