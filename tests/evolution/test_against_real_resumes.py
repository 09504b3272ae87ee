"""A change is reported just where a real framework, resuming what the old code saved, goes wrong."""

import asyncio
import sys
import types

import pytest

from tests.evolution.changes import CHANGES
from tests.evolution.support import armature, data, findings, langgraph, model, typed
from tests.support import needs_openarmature

pytestmark = pytest.mark.filterwarnings("ignore")

KINDS = {"TypedDict": typed, "pydantic": model, "dataclass": data}
STORES = {
    "json": {},
    "pickle": {"store": "serialization='pickle'"},
    "runtime": {"package": "statepin_runtime"},
}
FLAVOURS = [
    *KINDS,
    "runtime",
    pytest.param("json", marks=needs_openarmature),
    pytest.param("pickle", marks=needs_openarmature),
]
STOP = "raise InterruptedError"


def program(flavour, declarations, body):
    before, _, annotation = declarations.rpartition("\n")
    read = 'x = state["x"]' if flavour == "TypedDict" else "x = state.x"
    parts = {"before": f"{before}\n", "body": f"{read}\n{body}"}
    if flavour in KINDS:
        return langgraph(f"x: {annotation}", "ok: bool", kind=KINDS[flavour], **parts)
    return armature(f"x: {annotation}", "ok: bool", **STORES[flavour], **parts)


@pytest.fixture
def load(monkeypatch):
    def load(source):
        module = types.ModuleType("app")
        monkeypatch.setitem(sys.modules, "app", module)
        exec(source, vars(module))
        return module

    return load


def resumes_on_langgraph(load, old, new, value):
    from langgraph.checkpoint.memory import InMemorySaver

    saver, config = InMemorySaver(), {"configurable": {"thread_id": "1"}}
    app = load(old)
    with pytest.raises(InterruptedError):
        app.build(saver).invoke({"x": eval(value, vars(app)), "ok": False}, config)
    graph = load(new).build(saver)
    try:
        return graph.invoke(None, config)["ok"]
    except Exception:
        return False


def resumes_on_armature(load, old, new, value, path):
    app = load(old)
    with pytest.raises(Exception) as stopped:
        asyncio.run(app.build(path).invoke(app.St(x=eval(value, vars(app)), ok=False), invocation_id="1"))
    assert isinstance(stopped.value.__cause__, InterruptedError)
    app = load(new)
    graph = app.build(path)
    try:
        return asyncio.run(graph.invoke(app.St.model_construct(), resume_invocation="1")).ok
    except Exception:
        return False


@pytest.mark.parametrize("flavour", FLAVOURS)
@pytest.mark.parametrize("name", CHANGES)
def test_verdict_agrees_with_a_real_resume(name, flavour, load, tmp_path):
    case = CHANGES[name]
    old = program(flavour, case.old, STOP)
    new = program(flavour, case.new, f'return {{"ok": bool({case.test})}}')
    if flavour in KINDS:
        survives = resumes_on_langgraph(load, old, new, case.value)
    else:
        survives = resumes_on_armature(load, old, new, case.value, str(tmp_path / "runs.db"))
    found = findings(old, new)
    if not survives:
        assert found and all(finding.rule in case.rules for finding in found), found
    else:
        assert found == []


@pytest.mark.parametrize(("was", "now"), [("St", "dict"), ("dict", "St")])
def test_a_dict_state_and_a_class_share_no_value(was, now, load):
    old = langgraph("x: int", "ok: bool", body=STOP).replace("StateGraph(St)", f"StateGraph({was})")
    new = langgraph("x: int", "ok: bool", body='return {"ok": state.get("x") == 1}')
    new = new.replace("StateGraph(St)", f"StateGraph({now})")
    assert not resumes_on_langgraph(load, old, new, "1")
    assert [finding.rule for finding in findings(old, new)] == ["field-removed"]


def test_a_node_that_is_no_longer_deferred_is_skipped(load):
    from langgraph.checkpoint.memory import InMemorySaver

    def source(defer, body):
        wiring = f'builder.add_node("total", lambda state: {{"log": ["total"]}}, defer={defer})\n'
        wiring += 'builder.add_edge("first", "total")'
        return langgraph(
            "log: Annotated[list[str], operator.add]", nodes=("first", "work"), body=body, wiring=wiring
        )

    saver, config = InMemorySaver(), {"configurable": {"thread_id": "1"}}
    old, new = source(True, STOP), source(False, 'return {"log": ["work"]}')
    with pytest.raises(InterruptedError):
        load(old).build(saver).invoke({"log": []}, config)
    assert load(new).build(saver).invoke(None, config)["log"] == ["work"]
    assert "will skip it" in findings(old, new)[0].message


@pytest.mark.parametrize("flavour", ["runtime", pytest.param("json", marks=needs_openarmature)])
def test_the_alias_that_the_help_gives_mends_a_rename(flavour, load, tmp_path):
    def source(field, body):
        return armature(field, "ok: bool", body=body, **STORES[flavour])

    old, test = source("x: int", STOP), 'return {"ok": state.y == 1}'
    [finding] = findings(old, source("y: int", test))
    new = source(f"y: int = {finding.help.removeprefix('give y ').partition(';')[0]}", test)
    assert resumes_on_armature(load, old, new, "1", str(tmp_path / "runs.db"))
    assert findings(old, new) == []


@needs_openarmature
@pytest.mark.parametrize(("was", "now"), [("json", "pickle"), ("pickle", "json")])
def test_a_store_refuses_the_records_of_another_serializer(was, now, load, tmp_path):
    old = armature("x: int", "ok: bool", body=STOP, **STORES[was])
    new = armature("x: int", "ok: bool", body='return {"ok": True}', **STORES[now])
    assert not resumes_on_armature(load, old, new, "1", str(tmp_path / "runs.db"))
    assert [f"now reads {now} where it wrote {was}" in each.message for each in findings(old, new)] == [True]
