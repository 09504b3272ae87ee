import re

from statepin.report import mermaid, schema_table
from statepin.report.terminal import Palette

ODD = 'end"]\x1b\n%%{init}%% <b>`x` #1; fa:fa-user _y_'


def graph(name, writers=()):
    field = {
        "name": name,
        "type": "int",
        "reducer": None,
        "storage": "saved",
        "readers": [],
        "writers": writers,
    }
    return {
        **dict.fromkeys(["cell", "schema_version", "input", "output", "subgraph", "fragment"]),
        **dict.fromkeys(["path", "name", "state", "framework", "state_kind"], name),
        "line": 1,
        "all_fields_known": True,
        "migrations": [],
        "checkpointers": [name],
        "release": {"version": "1.0", "origin": name, "tested": True},
        "fields": [field],
        "nodes": [{"name": name, "writes": [name], "pauses": []}],
        "edges": [{"source": name, "target": None, "kind": "choice"}],
    }


def test_users_text_stays_text_in_mermaid():
    lines = mermaid.render([graph(ODD)]).splitlines()
    label = re.fullmatch(r'    g1n1\["(.*)<br/>writes \1"\]', lines[2])[1]
    assert re.fullmatch(r"(?:[a-zA-Z0-9 /-]|#\d+;)+", label)
    assert re.sub(r"#(\d+);", lambda code: chr(int(code[1])), label) == repr(ODD)[1:-1]
    assert lines[3:] == ['    g1n2(["?"])', "    g1n1 -.-> g1n2", "  end"]


def test_users_text_stays_text_in_the_table():
    site = {"path": ODD, "cell": None, "line": 1, "reason": ODD, "help": ODD}
    odd, plain = (schema_table.render([graph(name)], [site], Palette(), 500) for name in (ODD, "x"))
    assert odd.count("\n") == plain.count("\n")
    assert odd.replace("\n", "").isprintable()


def test_a_wide_table_wraps_and_loses_nothing():
    writers = [f"node_{number}" for number in range(30)]
    table = schema_table.render([graph("x", writers)], [], Palette(), 60)
    assert max(map(len, table.splitlines())) <= 60
    assert re.findall(r"node_\d+", table) == writers
