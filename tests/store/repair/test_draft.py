"""A drafted file, once it is filled in, repairs the breaks that it was drafted from."""

import re
import shlex

from langgraph.types import Command

from statepin.cli import main
from tests.store.support import store
from tests.store.verify.deploys import changed

OLD = """
@dataclass
class Line:
    qty: int

class Inner(TypedDict):
    memo: str

class Order(TypedDict):
    notes: str
    cents: int
    lines: dict[str, list[Line]]

def check(state):
    assert interrupt("well?") and state["memo"]

def finish(state):
    return {"notes": repr([state["notes"], state["cents"], state["lines"]["a"][0]])}

def build(saver):
    inner = StateGraph(Inner).add_node("note", lambda state: {"memo": "m"}).add_node("check", check)
    inner.add_edge(START, "note").add_edge("note", "check")
    builder = StateGraph(Order).add_node("refund", inner.compile()).add_node(finish)
    return builder.add_edge(START, "refund").add_edge("refund", "finish").compile(checkpointer=saver)

INPUT = {"notes": "n", "cents": 5, "lines": {"a": [Line(1)]}}
"""
NEW = changed(
    OLD,
    *("notes", "user_notes", "cents: int", "cents: list[int]\n    round: int"),
    *('state["cents"],', 'state["cents"][0], state["round"],', '"check"', '"check_it"'),
    *("Line", "OrderLine", "qty: int", "qty: int\n    unit: str", "Line(1)", "Line(1, 'kg')"),
)


def test_draft_fill_in_migrate_and_accept(deploy, capsys):
    deploy.release(OLD).save()
    assert main(["lock"]) == 0
    assert "No LangGraph graph has a break" in store("draft").out
    deploy.release(NEW)
    assert main(["check"]) == 1
    assert "statepin store draft" in capsys.readouterr().out

    drafted = store("draft")

    (path,) = deploy.folder.glob("migrate_*.py")
    command = ["migrate", deploy.address, path, "--app", "app:build", "--apply"]
    assert "replace fill_in(...)" in store(*command).err
    values = {"round": "0", "lines.*.unit": "'kg'", "cents": "lambda cents: [cents]"}
    text = re.sub(
        r'"([^"]*)", fill_in\(".*"\)', lambda found: f'"{found[1]}", {values[found[1]]}', path.read_text()
    )
    assert 'RenameNode("check", "check_it", within="refund")' in text
    path.write_text(text)
    assert store(*command).status == 0
    assert deploy.broken() == []
    assert (
        deploy.resume(given=Command(resume=True))["user_notes"] == "['n', 5, 0, OrderLine(qty=1, unit='kg')]"
    )
    assert main(shlex.split(drafted.out.splitlines()[-1])[1:]) == 0


def test_a_draft_needs_a_baseline_and_overwrites_nothing(deploy):
    deploy.release(OLD)
    assert "give --against REV" in store("draft").err
    main(["lock"])
    deploy.release(NEW)
    assert "File exists" in store("draft", "--output", "app.py").err
    assert store("draft", "--output", "-").out.startswith('"""')
