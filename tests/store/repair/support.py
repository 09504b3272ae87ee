"""Migrating and pruning a deploy's store, and carrying its threads on."""

import importlib
from contextlib import closing, contextmanager

from langgraph.types import Command

from tests.store.support import on, store


def migrate(deploy, operations, *words, name="change"):
    """Runs `store migrate` with a file that lists the operations."""
    path = deploy.folder / "migrations" / f"{name}.py"
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"from statepin.migrate import *\n\noperations = [{', '.join(operations)}]\n")
    return store("migrate", deploy.address, path, "--app", "app:build", "--output-format", "json", *words)


def prune(deploy, *words):
    return store("prune", deploy.address, "--output-format", "json", *words)


@contextmanager
def running(deploy):
    """Provides the released module, and its graph on the deploy's store."""
    if deploy.address.startswith("postgres"):
        from langgraph.checkpoint.postgres import PostgresSaver as Saver
    else:
        from langgraph.checkpoint.sqlite import SqliteSaver as Saver
    app = importlib.import_module("app")
    with Saver.from_conn_string(deploy.address) as saver:
        saver.setup()
        yield app, app.build(saver)


def answer(graph, thread, **options):
    """Answers each open pause by its id, or else goes on. Returns what was asked."""
    asked = graph.get_state(on(thread)).interrupts
    answers = {each.id: app_answer(each.value) for each in asked}
    graph.invoke(Command(resume=answers) if asked else None, on(thread), **options)
    return sorted(str(each.value) for each in asked)


def app_answer(question):
    if isinstance(question, dict):
        return {"decisions": [{"type": "approve"}]}
    return f"yes to {question}"


def rows(deploy):
    """Every row of the saver's tables."""
    if deploy.address.startswith("postgres"):
        from psycopg import connect

        tables = ("checkpoints", "checkpoint_blobs", "checkpoint_writes")
    else:
        from sqlite3 import connect

        tables = ("checkpoints", "writes")
    with closing(connect(deploy.address)) as connection:
        return [
            sorted(map(repr, connection.execute(f"SELECT * FROM {table}").fetchall())) for table in tables
        ]
