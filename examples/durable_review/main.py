"""Starts a contract review on release 1, which is killed midway, and finishes it on release 2."""

import asyncio
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from documents import refer_to
from release_2 import Review, review_graph

HERE = Path(__file__).parent
RUN_ID = "hosting-contract"
FATAL_CLAUSE = 6


async def resume(database: Path) -> Review:
    # A resume takes its state from the checkpoint, so these values are not used.
    unused = Review(document=refer_to(HERE / "contract.txt"), owners=[])
    return await review_graph(database).invoke(unused, resume_invocation=RUN_ID)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        database = Path(folder, "reviews.db")
        print("Release 1 starts the review.", flush=True)
        command = [sys.executable, str(HERE / "release_1.py"), str(database), RUN_ID, str(FATAL_CLAUSE)]
        if subprocess.run(command, check=False).returncode != -signal.SIGKILL:
            sys.exit("Release 1 ended before it could be killed.")
        print("Release 1 was killed. Release 2 resumes the review.")
        print(asyncio.run(resume(database)).report)


if __name__ == "__main__":
    main()
