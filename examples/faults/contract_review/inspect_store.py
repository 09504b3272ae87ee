"""Saves reviews with the previous release, then inspects and repairs the database for today's."""

import re
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

from langgraph.types import Command

HERE = Path(__file__).resolve().parent

# Today's release added only these, so taking them out gives the previous one.
ADDED_TODAY = (
    "    review_round: int\n",
    ', "review_round": 0',
    ', "review_round": state["review_round"] + 1',
)
BOILERPLATE = "The headings in this agreement are for convenience only, and don't affect its meaning.\n"


def thread(name):
    return {"configurable": {"thread_id": name}}


def save_with_previous_release(folder, database):
    source = (HERE / "review.py").read_text()
    for addition in ADDED_TODAY:
        source = source.replace(addition, "")
    (folder / "previous.py").write_text(source)
    graph = runpy.run_path(str(folder / "previous.py"))["build"](database)

    contract = folder / "contract.txt"
    contract.write_text((HERE / "contract.txt").read_text() + BOILERPLATE * 3500)
    for name, decisions in {"acme": [True], "globex": [False, False, True], "initech": [False]}.items():
        graph.invoke({"path": str(contract)}, thread(name))
        for approved in decisions:
            graph.invoke(Command(resume=approved), thread(name))
    graph.checkpointer.conn.close()


def statepin(folder, command, *words):
    print(f"\n$ statepin store {command} {' '.join(words)}".replace(f"{folder}/", ""), flush=True)
    status = subprocess.run([sys.executable, "-m", "statepin", "store", command, *words], cwd=HERE).returncode
    print(f"(exit status {status})")


def fill_in_the_draft(path):
    """No tool can know which round an old review is in, so a person says."""
    path.write_text(re.sub(r'fill_in\(".*"\)', "0", path.read_text()))
    print(f"\nFilled in, the draft reads:\n\n{path.read_text()}", end="")


def resume_with_todays_release(database, name):
    graph = runpy.run_path(str(HERE / "review.py"))["build"](database)
    review = graph.invoke(Command(resume=True), thread(name))
    graph.checkpointer.conn.close()
    print(f"\n{name} resumed with today's release, and was approved in round {review['review_round']}.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        database, migration = str(Path(folder, "reviews.db")), Path(folder, "add_review_round.py")
        save_with_previous_release(Path(folder), database)
        statepin(folder, "report", database)
        statepin(folder, "prune", database, "--apply")
        statepin(folder, "verify", database, "--no-cache")
        statepin(folder, "draft", "--output", str(migration), "--no-cache")
        fill_in_the_draft(migration)
        statepin(folder, "migrate", database, str(migration), "--app", "review:build", "--apply")
        statepin(folder, "verify", database, "--no-cache")
        resume_with_todays_release(database, "initech")
