"""Random graphs are paused, changed, verified, migrated and pruned, and then really resumed."""

import os

import pytest

from tests.store.repair.generated import scenario
from tests.store.repair.support import answer, migrate, prune, running
from tests.store.support import on

SEEDS = range(int(os.environ.get("STATEPIN_TEST_SEEDS", "16")))
MOST_RESUMES = 6


def pause(app, graph, thread, case):
    graph.invoke(app.INPUT, on(thread), durability=case.durability)
    for _ in range(case.answers):
        if graph.get_state(on(thread)).next:
            answer(graph, thread, durability=case.durability)


def ending(app, graph, thread):
    """What a thread is asked, what runs, and what it holds in the end."""
    app.RUNS.clear()
    asked = []
    try:
        while graph.get_state(on(thread)).tasks and len(asked) < MOST_RESUMES:
            asked.append(answer(graph, thread))
        values = dict(app.State(**graph.get_state(on(thread)).values))
    except Exception as error:
        return type(error).__name__
    if not asked:
        # The last node has summed up the old state already.
        del values["text"]
    # Parallel writes come in the order of their nodes' names.
    values = {key: sorted(value) if isinstance(value, list) else value for key, value in values.items()}
    return asked, sorted(app.RUNS), repr(sorted(values.items()))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("seed", SEEDS)
def test_a_repaired_thread_ends_as_it_should(either_deploy, seed):
    deploy, case = either_deploy, scenario(seed)
    with running(deploy.release(case.source(new=False))) as (app, graph):
        for thread in ("pruned", "whole", "left", "migrated", "both"):
            pause(app, graph, thread, case)
        is_paused = bool(graph.get_state(on("left")).tasks)
    assert deploy.verdict()["broken"] == []
    assert prune(deploy, "--apply", "--thread", "pruned", "--thread", "both").status == 0
    with running(deploy) as (app, graph):
        assert ending(app, graph, "pruned") == ending(app, graph, "whole")

    deploy.release(case.source(new=True))
    before = deploy.verdict("--thread", "left")
    result = migrate(
        deploy, case.operations, "--apply", "--no-backup", "--thread", "migrated", "--thread", "both"
    )
    assert (result.status, result.json["failed"]) == (0, []), case
    assert deploy.verdict("--thread", "migrated")["broken"] == []
    with running(deploy) as (app, graph):
        pause(app, graph, "new", case)
        expected = ending(app, graph, "new")
        assert isinstance(expected, tuple)
        assert ending(app, graph, "migrated") == expected, case
        assert ending(app, graph, "both") == expected, case
        goes_wrong = ending(app, graph, "left") != expected
    if is_paused and not before["undecided"]:
        assert bool(before["broken"]) == goes_wrong, (case, before["broken"])
