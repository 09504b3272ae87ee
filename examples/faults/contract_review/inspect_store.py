"""Saves reviews with the previous release, and looks into the database before today's is deployed."""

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


def statepin(*words):
    print(f"\n$ statepin {' '.join(words[:2])} reviews.db", flush=True)
    status = subprocess.run([sys.executable, "-m", "statepin", *words], cwd=HERE).returncode
    print(f"(exit status {status})")


def resume_with_todays_release(database, name):
    graph = runpy.run_path(str(HERE / "review.py"))["build"](database)
    try:
        graph.invoke(Command(resume=True), thread(name))
    except KeyError as error:
        print(f"\nResuming {name} with today's release raises KeyError: {error}")
    finally:
        graph.checkpointer.conn.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        database = str(Path(folder, "reviews.db"))
        save_with_previous_release(Path(folder), database)
        statepin("store", "report", database)
        statepin("store", "verify", database, "--no-cache")
        resume_with_todays_release(database, "initech")
