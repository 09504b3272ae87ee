"""`statepin store migrate` and `store prune` on a large store that LangGraph's own saver wrote.

    python -m benchmarks.store_repair [--megabytes 1000] [--shape document|note|memo|chat]

The migration renames a node and the heavy field, and adds a field. Both commands are timed from start to
exit, and the migration makes its backup. `SqliteSaver.list` is timed only while it lists.
"""

import argparse
import json
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from benchmarks import store_report
from benchmarks.measuring import STATEPIN, measure

MOST_TIME = 3
MOST_LEFT = 1.1
MOST_MEGABYTES = 200
APP = """
import operator
from typing import Annotated, TypedDict
from langgraph.graph import START, StateGraph

class Review(TypedDict):
    body: object
    findings: Annotated[list[str], operator.add]
    round: int

names = ["first", *(f"step{n}" for n in range(1, 9))]
graph = StateGraph(Review).add_sequence([(name, lambda state: {}) for name in names]).add_edge(START, "first")
"""
MIGRATION = """
from statepin.migrate import AddField, RenameField, RenameNode

operations = [RenameNode("step0", "first"), RenameField({field!r}, "body"), AddField("round", 0)]
"""
LATEST = """
SELECT sum(length(checkpoint)) FROM checkpoints
WHERE (thread_id, checkpoint_id) IN (SELECT thread_id, max(checkpoint_id) FROM checkpoints GROUP BY 1)
"""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--megabytes", default="1000")
    parser.add_argument("--shape", choices=list(store_report.HEAVY_FIELD), default="document")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder, helper = Path(name), [sys.executable, store_report.__file__]
        (folder / "app.py").write_text(APP)
        (folder / "change.py").write_text(MIGRATION.format(field=store_report.HEAVY_FIELD[args.shape]))
        measure(
            [*helper, "--write", "store.db", "--shape", args.shape, "--megabytes", args.megabytes], folder
        )
        listing = json.loads(measure([*helper, "--list", "store.db"], folder).output)[2]
        options = ["--apply", "--output-format", "json"]
        migrated = measure(
            [STATEPIN, "store", "migrate", "store.db", "change.py", "--app", "app:graph", *options], folder
        )
        with closing(sqlite3.connect(folder / "store.db")) as connection:
            (latest,) = connection.execute(LATEST).fetchone()
        pruned = measure([STATEPIN, "store", "prune", "store.db", *options], folder)
        left = (folder / "store.db").stat().st_size / latest
    if json.loads(migrated.output)["migrated"] != json.loads(pruned.output)["threads"]:
        sys.exit("not every thread was migrated")
    ratio = migrated.cost.cpu / listing
    print(f"migrate: {ratio:.2f} times the CPU of SqliteSaver.list, {migrated.cost.megabytes:.0f} MB")
    print(f"prune: leaves {left:.2f} times the latest states, {pruned.cost.megabytes:.0f} MB")
    peak = max(migrated.cost.megabytes, pruned.cost.megabytes)
    met = ratio <= MOST_TIME and left <= MOST_LEFT and peak < MOST_MEGABYTES
    print(f"targets ({MOST_TIME}, {MOST_LEFT}, under {MOST_MEGABYTES} MB): {'met' if met else 'MISSED'}")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
