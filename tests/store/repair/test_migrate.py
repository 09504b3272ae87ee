"""What `store migrate` promises beyond a right result: a dry run, a backup, a journal, and refusals."""

import sqlite3
import subprocess
from contextlib import closing

import pytest
from langgraph.types import Command

from tests.store.repair.support import answer, migrate, rows, running
from tests.store.support import contents, on, report, store
from tests.store.verify.deploys import changed
from tests.store.verify.test_stored_tasks import AGENT

CLAIM = """
from langchain_core.messages import AIMessage, RemoveMessage
from langgraph.graph import add_messages
from langgraph.types import Overwrite

class Claim(TypedDict):
    cents: int
    totals: Annotated[list[int], operator.add]
    by_name: dict[str, dict]
    messages: Annotated[list, add_messages]

def add_up(state):
    return {"totals": [1], "by_name": {"a": {"qty": 1}}, "messages": AIMessage("old", id="1")}
def restart(state):
    return {"totals": Overwrite([2]), "messages": [RemoveMessage(id="1"), AIMessage("new")]}
def review(state):
    return {"cents": state["cents"] + len(interrupt("well?"))}
INPUT = {"cents": 5}

def build(saver):
    builder = StateGraph(Claim).add_node(add_up).add_node(restart).add_node("review", review)
    builder.add_edge(START, "add_up").add_edge("add_up", "restart").add_edge("add_up", "review")
    return builder.compile(checkpointer=saver)
"""
RENAMED = changed(CLAIM, '"review"', '"approve"')
DOUBLE = "ConvertField('cents', lambda cents: cents * 2)"


def saved(deploy, *threads, source=CLAIM):
    deploy.release(source)
    for thread in threads or ["old"]:
        deploy.save(thread)
    return deploy


def values(deploy, thread="old"):
    with running(deploy) as (_, graph):
        return graph.get_state(on(thread)).values


def test_a_dry_run_reports_all_and_writes_nothing(either_deploy):
    deploy = saved(either_deploy).release(RENAMED)
    before = rows(deploy)

    tried = migrate(deploy, ["RenameNode('review', 'approve')", "DropField('typo')"]).json

    assert rows(deploy) == before
    assert [each["threads"] for each in tried["operations"]] == [1, 0]
    applied = migrate(deploy, ["RenameNode('review', 'approve')", "DropField('typo')"], "--apply").json
    assert applied["interrupts"] == tried["interrupts"]
    (ids,) = applied["interrupts"]
    assert deploy.resume(given=Command(resume={ids["new"]: "yes"}))["cents"] == 8


def test_a_dry_run_leaves_no_file_beside_the_store(deploy, tmp_path_factory):
    folder = tmp_path_factory.mktemp("stores")
    deploy.address = str(folder / "store.db")
    saved(deploy)
    before = contents(folder)
    assert migrate(deploy, [DOUBLE]).json["migrated"] == 1
    assert store("prune", deploy.address).status == 0
    assert contents(folder) == before


def test_updates_overwrites_and_removals_are_converted_too(either_deploy):
    deploy = saved(either_deploy)
    operations = [
        "ConvertField('totals', lambda totals: [each * 10 for each in totals])",
        "ConvertField('messages', lambda old: [each.model_copy(update={'name': 'bot'}) for each in old])",
        "RenameField('by_name.*.qty', 'count')",
    ]
    assert migrate(deploy, operations, "--apply").json["failed"] == []

    state = deploy.resume(given=Command(resume="y"))

    assert (state["totals"], state["by_name"]) == ([20], {"a": {"count": 1}})
    assert [(each.content, each.name) for each in state["messages"]] == [("new", "bot")]


def test_two_fields_can_swap_names_and_history_still_loads(either_deploy):
    deploy = saved(either_deploy)
    swap = ["RenameField('totals', 'x')", "RenameField('by_name', 'totals')", "RenameField('x', 'by_name')"]
    deploy.release(changed(CLAIM, "totals", "SWAP", "by_name", "totals", "SWAP", "by_name"))
    assert migrate(deploy, swap, "--apply").status == 0
    with running(deploy) as (_, graph):
        history = [each.values.get("by_name") for each in graph.get_state_history(on("old"))]
    assert history == [[1], [], []]


def test_a_finished_migration_never_runs_again(either_deploy):
    deploy = saved(either_deploy)
    assert migrate(deploy, [DOUBLE], "--apply").json["migrated"] == 1
    deploy.save("new")

    again = migrate(deploy, [DOUBLE], "--apply")

    assert (again.status, again.json["migrated"]) == (0, 0)
    assert (values(deploy)["cents"], values(deploy, "new")["cents"]) == (10, 5)
    assert "applied already" in migrate(deploy, [DOUBLE], "--apply", name="copy").err
    assert "other operations" in migrate(deploy, [DOUBLE, "DropField('x')"], "--apply").err


def test_a_thread_that_fails_is_left_whole_and_is_done_by_the_next_run(either_deploy):
    deploy = saved(either_deploy)
    deploy.save("odd", {"cents": 0})

    result = migrate(deploy, ["ConvertField('cents', lambda cents: 100 // cents)"], "--apply")

    assert (result.status, result.json["migrated"]) == (1, 1)
    (failure,) = result.json["failed"]
    assert failure == {
        "thread": "odd",
        "reason": "the function that converts `cents` raised ZeroDivisionError",
    }
    assert values(deploy, "odd")["cents"] == 0
    assert "hasn't had the migration change" in migrate(deploy, [], name="later").json["failed"][0]["reason"]
    assert migrate(deploy, ["ConvertField('cents', lambda cents: 7)"], "--apply").status == 0
    assert (values(deploy)["cents"], values(deploy, "odd")["cents"]) == (20, 7)


def test_the_printed_command_restores_the_backup(either_deploy):
    deploy = saved(either_deploy).release(RENAMED)
    before = rows(deploy)
    result = migrate(deploy, ["RenameNode('review', 'approve')"], "--apply")
    restore = result.json["backup"]["restore"]
    assert restore in result.err
    assert rows(deploy) != before

    if deploy.address.startswith("postgres"):
        import psycopg

        with psycopg.connect(deploy.address, autocommit=True) as connection:
            connection.execute(restore)
    else:
        subprocess.run(restore, shell=True, check=True)

    assert rows(deploy) == before
    assert migrate(deploy, ["RenameNode('review', 'approve')"], "--apply").json["migrated"] == 1


@pytest.mark.parametrize(
    ("edits", "reason"),
    [
        (('"review"', '"approve"'), "on its way to `review`, which the graph doesn't have"),
        (('"review", review)', '"review", review, defer=True)'), "the graph can't load it"),
        (("Claim(TypedDict):", "Claim(BaseModel):\n    owner: str"), "`owner` is missing"),
    ],
)
def test_the_real_graph_must_agree_before_a_thread_is_committed(either_deploy, edits, reason):
    deploy = saved(either_deploy).release(changed(CLAIM, *edits))
    before = rows(deploy)
    result = migrate(deploy, [DOUBLE], "--apply")
    assert result.status == 1
    assert reason in result.json["failed"][0]["reason"]
    assert rows(deploy) == before


def test_another_graphs_threads_are_left_alone(deploy):
    saved(deploy, "other", source=changed(CLAIM, "add_up", "a", "restart", "b", "review", "c"))
    found = migrate(saved(deploy), [DOUBLE], "--apply")
    assert (found.status, found.json["unmatched"]) == (0, ["other"])
    assert values(deploy, "other")["cents"] == 5


@pytest.mark.parametrize(
    ("kind", "reason"), [("pickle", "pickled"), ("msgpack+aes", "encrypted"), ("msgpack", "corrupt")]
)
def test_unreadable_records_are_left_untouched_and_named(deploy, kind, reason):
    saved(deploy, "old", "bad")
    with closing(sqlite3.connect(deploy.address)) as connection, connection:
        connection.execute(
            "UPDATE checkpoints SET type = ?, checkpoint = x'80049505' WHERE thread_id = 'bad' "
            "AND parent_checkpoint_id IS NULL",
            [kind],
        )
    before = [[row for row in table if row.startswith("('bad'")] for table in rows(deploy)]

    migrated = migrate(deploy, [DOUBLE], "--apply")
    pruned = store("prune", deploy.address, "--apply", "--output-format", "json")

    assert migrated.json["failed"] == [{"thread": "bad", "reason": f"it has a record that is {reason}"}]
    assert pruned.json["unreadable"] == [{"thread": "bad", "reason": reason, "records": 1}]
    assert (migrated.status, pruned.status, pruned.json["trimmed"]) == (1, 1, 1)
    assert [[row for row in table if row.startswith("('bad'")] for table in rows(deploy)] == before


def test_a_store_that_is_being_written_to_is_refused(either_deploy, monkeypatch):
    deploy = saved(either_deploy)
    monkeypatch.setattr("statepin.store.migrate.migrator.time.sleep", lambda _: deploy.save("live"))
    result = migrate(deploy, [DOUBLE], "--apply")
    assert result.status == 2
    assert "stop every worker" in result.err
    assert values(deploy)["cents"] == 5


def test_an_old_sqlite_file_has_no_task_paths(deploy):
    saved(deploy).release(changed(RENAMED, "restart", "again"))
    with closing(sqlite3.connect(deploy.address)) as connection:
        connection.execute("ALTER TABLE writes DROP COLUMN task_path")
    assert [each["at"] for each in report(deploy.address)["unfinished"]] == [["review"]]
    assert (
        migrate(
            deploy, ["RenameNode('review', 'approve')", "RenameNode('restart', 'again')"], "--apply"
        ).status
        == 0
    )
    with running(deploy) as (_, graph):
        assert graph.get_state(on("old")).next == ("approve",)
        assert answer(graph, "old") == ["well?"]


ENTRYPOINT = """
from langgraph.func import entrypoint, task
RUNS = []
INPUT = {"name": "ada"}

@task
def open_account():
    RUNS.append("opened")

def build(saver):
    @entrypoint(checkpointer=saver)
    def sign_up(request):
        open_account().result()
        return interrupt("welcome?"), RUNS
    return sign_up
"""


def test_an_entrypoint_can_be_renamed(either_deploy):
    deploy = saved(either_deploy, source=ENTRYPOINT)
    assert deploy.broken() == deploy.broken("--app", "app:build") == []
    deploy.release(changed(ENTRYPOINT, "sign_up", "enrol"))
    assert migrate(deploy, ["RenameNode('sign_up', 'enrol')"], "--apply").status == 0
    assert deploy.resume(given=Command(resume="yes")) == ("yes", [])


@pytest.mark.parametrize(
    ("operation", "error"),
    [
        ("AddField('cent', 0)", 'the graph has no field "cent"; did you mean "cents"?'),
        ("RenameNode('check', 'reveiw')", 'the graph has no node "reveiw"'),
        ("DropField('a', within='refund')", 'the graph has no node "refund"'),
        ("MoveClass('app.Old', 'app.New')", "app.New can't be imported"),
        ("AddField('cents', fill_in('a number'))", "change.py:3: replace fill_in(...) with a number"),
        ("'cents'", "operation 1 is a str"),
        ("ConvertField('cents', 5)", "needs a function"),
    ],
)
def test_a_faulty_file_is_refused_before_anything_is_done(deploy, operation, error):
    result = migrate(saved(deploy), [operation], "--apply")
    assert result.status == 2
    assert error in result.err
    assert not list(deploy.folder.glob("*.before-*"))


def test_an_agent_that_waits_for_approval_is_migrated(either_deploy):
    deploy = saved(either_deploy, source=AGENT)
    renamed = changed(
        AGENT,
        "def cancel",
        "class Approval(HumanInTheLoopMiddleware): pass\n\ndef cancel",
        "[HumanInTheLoopMiddleware(",
        "[Approval(",
        'AIMessage("", tool_calls=[{"name": "cancel", "args": {}, "id": "1"}])',
        '"done"',
    )
    rename = "RenameNode('HumanInTheLoopMiddleware.after_model', 'Approval.after_model')"
    assert migrate(deploy.release(renamed), [rename], "--apply").json["migrated"] == 1

    state = deploy.resume(given=Command(resume={"decisions": [{"type": "approve"}]}))

    assert [each.type for each in state["messages"]] == ["human", "ai", "tool", "ai"]
