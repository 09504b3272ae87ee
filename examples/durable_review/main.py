"""Takes a contract review through a kill and a pause on release 1, and approves it on release 2."""

import asyncio
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from release_2 import review_graph

from statepin_runtime import CheckpointFilter, CheckpointResumeRefused, SQLiteCheckpointer

FATAL_CLAUSE = 6


def run_release_1(*arguments: object) -> int:
    command = [sys.executable, str(Path(__file__).with_name("release_1.py")), *map(str, arguments)]
    return subprocess.run(command, check=False).returncode


async def approve_all(database: Path) -> None:
    async with SQLiteCheckpointer(database) as store:
        graph = review_graph(store)
        for run in await store.list(CheckpointFilter(status="suspended")):
            review = (await graph.load_suspended(run.invocation_id)).state
            print(f"  {len(review.findings)} findings wait for {', '.join(review.owners)}")
            # The approver clicks twice.
            for _ in range(2):
                try:
                    outcome = await graph.resume(run.invocation_id, {"approved": True}, signal_id="approval")
                    print(outcome.state.report)
                except CheckpointResumeRefused as refusal:
                    print(f"A second approval is refused, as the review is {refusal.status}.")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        database = Path(folder, "reviews.db")
        print("Release 1 starts the review.", flush=True)
        if run_release_1(database, FATAL_CLAUSE) != -signal.SIGKILL:
            sys.exit("Release 1 ended before it could be killed.")
        print("Release 1 was killed. A new process recovers the review.", flush=True)
        if run_release_1(database) != 0:
            sys.exit("Release 1 failed to recover the review.")
        print("Release 2 is deployed, and opens its inbox.")
        asyncio.run(approve_all(database))


if __name__ == "__main__":
    main()
