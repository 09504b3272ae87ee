import json
import os
import pickle
import pty
import random
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager

import msgpack
import pytest

from statepin.store.reader import read_store
from tests.store.support import DOCUMENT, contents, on, report, review_graph, store, write_reviews
from tests.support import needs_postgres

COPY_THREAD = """
INSERT INTO checkpoints SELECT 'late', checkpoint_ns, checkpoint_id, parent_checkpoint_id, type, checkpoint,
metadata FROM checkpoints WHERE thread_id = 'a'
"""
WRITER = """
import sqlite3, sys
connection = sqlite3.connect(sys.argv[1], isolation_level=None)
connection.execute(sys.argv[2])
connection.execute("BEGIN IMMEDIATE")
connection.execute("DELETE FROM checkpoints")
print(flush=True)
sys.stdin.read()
"""


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    return write_reviews(tmp_path_factory.mktemp("template") / "store.db")


@pytest.fixture
def path(template, tmp_path):
    return shutil.copyfile(template, tmp_path / "store.db")


def execute(path, statement, *parameters):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement, parameters).fetchall()


@contextmanager
def live_writer(path):
    """Has committed a third thread to the log, and is in the middle of deleting them all."""
    command = [sys.executable, "-c", WRITER, path, COPY_THREAD]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        assert writer.stdout.readline()
        yield writer


def assert_read_untouched(path, threads):
    before = contents(path.parent)
    assert report(path)["threads"] == threads
    assert contents(path.parent) == before


def test_an_idle_store_gains_no_files(path):
    assert_read_untouched(path, threads=2)
    assert list(path.parent.iterdir()) == [path]


def test_what_a_live_writer_has_committed_is_seen(path):
    with live_writer(path):
        assert_read_untouched(path, threads=3)


@pytest.mark.parametrize("keeps_index", [True, False])
def test_the_log_of_a_killed_writer_is_read_and_left(path, keeps_index):
    with live_writer(path) as writer:
        writer.kill()
    if not keeps_index:
        os.remove(f"{path}-shm")

    assert_read_untouched(path, threads=3)


def test_the_log_is_found_through_a_link(path, tmp_path_factory):
    link = tmp_path_factory.mktemp("elsewhere") / "link.db"
    link.symlink_to(path)
    with live_writer(path):
        assert report(link)["threads"] == 3


def test_a_read_that_a_writer_spoiled_is_made_again(path):
    counts = []

    def job(opened):
        counts.append(opened.count()[0])
        if len(counts) == 1:
            execute(path, COPY_THREAD)
        return counts[-1]

    assert read_store(str(path), job) == 3
    assert counts == [2, 3]


@pytest.mark.parametrize("name", ["a b#c?mode=rwc%41.db", "user:name@host.db", "host=a.db"])
def test_a_path_is_not_taken_for_a_url(path, name):
    assert_read_untouched(path.rename(path.with_name(name)), threads=2)


def test_a_missing_file_is_not_created(tmp_path):
    result = store("report", tmp_path / "missing.db")

    assert (result.status, result.out) == (2, "")
    assert "missing.db: no such file" in result.err
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path: path.write_text("plain text " * 100), "file is not a database"),
        (lambda path: path.write_bytes(b""), "is not a checkpoint store"),
        (lambda path: path.write_bytes(path.read_bytes()[:6000]), "malformed"),
        (lambda path: execute(path, "ALTER TABLE checkpoints DROP COLUMN type"), "is not a checkpoint store"),
        (lambda path: (path.unlink(), path.mkdir()), "is not a file"),
    ],
)
def test_what_is_no_store_gets_its_cause(path, spoil, cause):
    spoil(path)

    result = store("report", path)

    assert (result.status, result.out) == (2, "")
    assert cause in result.err


@pytest.mark.parametrize(
    "data", [b"", b"\xc1", b"\x01", b"\x80", b"\xdf\xff\xff\xff\xff", b"\x91" * 5000, None, 7]
)
def test_corrupt_records_are_named_and_the_rest_go_on(path, data):
    execute(path, "UPDATE checkpoints SET checkpoint = ? WHERE thread_id = 'a'", data)

    found = report(path)

    assert found["unreadable"] == [{"thread": "a", "reason": "corrupt", "records": 5}]
    assert (found["threads"], found["finished"]) == (2, 1)


def test_a_damaged_page_costs_only_its_record(path):
    ((page_size,),) = execute(path, "PRAGMA page_size")
    data = bytearray(path.read_bytes())
    # A page in the middle of a long value starts with the number of the next one.
    inside = next(
        at for at in range(0, len(data), page_size) if data[at + 4 : at + page_size] in DOCUMENT.encode()
    )
    data[inside : inside + 4] = b"\x7f\xff\xff\xff"
    path.write_bytes(data)

    found = report(path)

    assert found["unreadable"] == [{"thread": "a", "reason": "corrupt", "records": 1}]
    assert found["checkpoints"] == 10


def test_no_changed_byte_ends_the_read(path):
    execute(path, "DELETE FROM checkpoints WHERE thread_id = 'b'")
    ((row, data),) = execute(path, "SELECT max(rowid), checkpoint FROM checkpoints")
    data = msgpack.packb(
        {**msgpack.unpackb(data), "channel_values": {"a": [{"b": msgpack.ExtType(5, b"\x93\xa1m\xa1C\x80")}]}}
    )
    chance = random.Random(7)
    obstacles = set()
    for _ in range(60):
        changed = bytearray(data)
        for _ in range(3):
            changed[chance.randrange(len(data))] = chance.randrange(256)
        execute(path, "UPDATE checkpoints SET checkpoint = ? WHERE rowid = ?", bytes(changed), row)
        os.utime(path, (0, 0))
        assert report(path)["threads"] == 1
        obstacles.add(read_store(str(path), lambda opened: next(opened.threads(with_values=True))).obstacle)
    assert obstacles == {None, "corrupt"}


class MakesFolder:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


def test_nothing_is_unpickled_or_imported(path, tmp_path, monkeypatch):
    (tmp_path / "named_by_the_store.py").write_text("class Thing: ...")
    monkeypatch.syspath_prepend(tmp_path)
    ((row, data),) = execute(path, "SELECT max(rowid), checkpoint FROM checkpoints")
    checkpoint = msgpack.unpackb(data)
    checkpoint["channel_values"]["note"] = [
        msgpack.ExtType(2, msgpack.packb(["named_by_the_store", "Thing", {}])),
        msgpack.ExtType(0, msgpack.packb(["os", "mkdir", str(tmp_path / "made")])),
    ]
    execute(path, "UPDATE checkpoints SET checkpoint = ? WHERE rowid = ?", msgpack.packb(checkpoint), row)
    pickled = pickle.dumps(MakesFolder(tmp_path / "made"))
    execute(path, "UPDATE checkpoints SET type = 'pickle', checkpoint = ? WHERE thread_id = 'a'", pickled)

    assert report(path)["unreadable"][0]["reason"] == "pickled"
    threads = read_store(str(path), lambda opened: list(opened.threads(with_values=True)))

    assert [each.name for each in threads[1].frames[0].values["note"]] == ["Thing", "mkdir"]
    assert "named_by_the_store" not in sys.modules
    assert not (tmp_path / "made").exists()


def test_names_cant_move_the_cursor(langgraph_store):
    from langgraph.graph import START, StateGraph

    name = "x\x1b[2J\x9b1m\r\n\u202e"
    builder = StateGraph(dict).add_node(name, lambda state: state).add_edge(START, name)
    builder.compile(langgraph_store.saver, interrupt_before=[name]).invoke({name: DOCUMENT}, on(name))

    for words in ([], ["--output-format", "json"]):
        out = store("report", langgraph_store.address, *words).out
        assert all(line.isprintable() for line in out.split("\n"))
    assert json.loads(out)["unfinished"] == [{"thread": name, "at": [name], "after": None}]


@pytest.mark.parametrize(
    "address",
    [
        "postgresql://me:hunter2@/db?host=SOCKETS",
        "postgresql+psycopg://me:hunter2@/db?host=SOCKETS",
        "postgresql:///db?host=SOCKETS&password=hunter2",
        "postgresql://me:hunter2%zz@/db?host=SOCKETS",
        "postgresql://me:a@hunter2@/db?host=SOCKETS",
        "postgresql://me:a/hunter2@/db?host=SOCKETS",
        "postgresql://me:hunter2/db?host=SOCKETS",
        "postgresql:/me:hunter2@nowhere/db",
        "mysql://me:hunter2@nowhere/db",
        "host=SOCKETS password=hunter2",
        "host=SOCKETS password=a hunter2",
    ],
)
def test_a_password_is_in_no_error(address, tmp_path):
    result = store("report", address.replace("SOCKETS", str(tmp_path)))

    assert result.status == 2
    assert result.err.startswith("statepin: error: ")
    assert "hunter2" not in result.out + result.err


@needs_postgres
def test_a_password_is_in_no_report_and_the_transaction_cant_write(postgres_url):
    from langgraph.checkpoint.postgres import PostgresSaver
    from psycopg.conninfo import conninfo_to_dict

    with PostgresSaver.from_conn_string(postgres_url) as saver:
        saver.setup()
        review_graph(saver).invoke({}, on("a"))
    # A server that asks for no password ignores this one.
    secret = conninfo_to_dict(postgres_url).get("password", "hunter2")
    address = f"{postgres_url}&password={secret}"

    for words in ([], ["--output-format", "json"]):
        result = store("report", address, *words)
        assert result.status == 0
        assert f":{secret}@" not in result.out
        assert "hunter2" not in result.out + result.err
    assert read_store(address, lambda opened: opened.database.fetch("SHOW transaction_read_only")) == [
        ("on",)
    ]


def test_progress_is_drawn_on_a_terminal_and_no_framework_is_imported(path):
    script = """if True:
        import sys
        sys.modules.update(dict.fromkeys(["langgraph", "openarmature", "ormsgpack", "psycopg"]))
        from statepin.cli import main
        sys.exit(main(sys.argv[1:]))
    """
    terminal, attached = pty.openpty()
    command = [sys.executable, "-c", script, "store", "report", path, "--output-format", "json"]
    run = subprocess.run(command, stdout=subprocess.PIPE, stderr=attached, check=True)
    drawn = os.read(terminal, 65536).decode()
    os.close(terminal)
    os.close(attached)

    assert json.loads(run.stdout)["threads"] == 2
    assert " 50%" in drawn
    assert "100%" in drawn
    assert store("report", path).err == ""
