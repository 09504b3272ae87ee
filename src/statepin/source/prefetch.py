"""Extracts facts on all cores, when there is enough to parse to pay for more processes.

The workers are plain subprocesses, which, unlike a fork or `multiprocessing`, are safe in any host
program. One that fails only costs time, since whatever is missing is extracted on demand.
"""

import os
import sys
from collections.abc import Collection, Iterable, Mapping

from statepin import codec
from statepin.source import facts
from statepin.source.cache import Cache
from statepin.source.files import SourceFile, SourceFiles
from statepin.source.limits import with_deep_stack
from statepin.source.tree import MemoryTree, SourceTree
from statepin.source.words import words_in

CHARACTERS_PER_PROCESS = 1_000_000


def prefetch(tree: SourceTree, files: SourceFiles, names: Mapping[str, Collection[str]]) -> None:
    """Extract each file's top level, and its functions that hold one of its names."""
    cold = [file for file in map(files.get, names) if not (file.problems or file.has_facts)]
    processes = min(_cores(), sum(len(file.text) for file in cold) // CHARACTERS_PER_PROCESS)
    if processes < 2 or not sys.executable:
        return
    from concurrent.futures import ThreadPoolExecutor

    cold.sort(key=lambda file: -len(file.text))
    own, *others = [cold[first::processes] for first in range(processes)]
    try:
        requests = [
            [(file.path, tree.read(file.path), list(names[file.path])) for file in share] for share in others
        ]
    except OSError:
        return
    with ThreadPoolExecutor(len(requests)) as pool:
        try:
            replies = pool.map(_ask_worker, requests)
        except RuntimeError:
            return
        for file in own:
            _extract(file, file.statements, names[file.path])
        for reply in replies:
            for path, packed in reply.items():
                files.get(path).adopt(packed)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _extract(file: SourceFile, statements: Iterable[facts.Statement], names: Collection[str]) -> None:
    for each in statements:
        if isinstance(each, facts.Class):
            _extract(file, each.body, names)
        elif isinstance(each, facts.Deferred) and not words_in(file.text[each.start : each.end]).isdisjoint(
            names
        ):
            file.function(each)


def _ask_worker(request: object) -> dict[str, bytes]:
    import subprocess

    # -P keeps the user's own modules, in the working directory, from being imported.
    command = [sys.executable, "-P", "-m", __name__]
    try:
        done = subprocess.run(command, input=codec.dumps(request), capture_output=True, check=True)
        return dict(codec.loads(done.stdout))
    except (OSError, ValueError, subprocess.CalledProcessError):
        return {}


def _work() -> None:
    reply = []
    for path, content, names in codec.loads(sys.stdin.buffer.read()):
        file = SourceFile(path, MemoryTree({path: content}), Cache(None))
        _extract(file, file.statements, names)
        reply.append((path, file.packed()))
    sys.stdout.buffer.write(codec.dumps(reply))


if __name__ == "__main__":
    with_deep_stack(_work)
