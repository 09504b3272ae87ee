"""A value that many branches rework has more histories than can be walked. Each of these must end."""

import pytest

from statepin.analysis.project import build_model
from statepin.rules.catalogue import check_model, each_finding
from statepin.source.files.tree import MemoryTree

PROGRAM = """
import operator, requests
from typing import Annotated, TypedDict
from langgraph.graph import StateGraph
class Log(TypedDict):
    lines: Annotated[list, operator.add]
    text: str
def rework(x):
{steps}
    return x
def step(state):
    x = {start}
{steps}
    if x:
        state.get(x)
    return {{"lines": x, "text": x.text, "typo": [{{"id": x}}]}}
def build(x):
{steps}
    x.invoke(x)
    return StateGraph(Log).add_node("other", x).compile(checkpointer=x)
graph = StateGraph(Log).add_node("step", step).compile()
result = rework(graph)
"""
REWORKINGS = [
    "x.strip()",
    "x.part",
    "x[0]",
    "x + x",
    "[x, *x]",
    "{**x, 'k': x}",
    "f'{x}{x}'",
    "x or x.get(x)",
    "[y for y in x]",
]


@pytest.mark.parametrize("start", ["state['lines']", "requests.get('url')"])
@pytest.mark.parametrize("reworking", REWORKINGS)
def test_forty_optional_steps(start, reworking):
    steps = "\n".join(f"    if flag{n}: x = {reworking}" for n in range(40))
    model = build_model(MemoryTree({"app.py": PROGRAM.format(steps=steps, start=start)}))
    assert any("typo" in finding.message for finding in check_model(model, {"unknown-key"}))


def unknown_keys(body):
    program = (
        PROGRAM.partition("def rework")[0] + f"def step(state):\n{body}\nStateGraph(Log).add_node(step)\n"
    )
    findings = each_finding(build_model(MemoryTree({"app.py": program})), {"unknown-key"})
    return {finding.message.split("`")[1] for finding in findings}


@pytest.mark.parametrize("spread", ["{{**out, '{}': 0}}", "out | {{'{}': 0}}", "dict(out, {}=0)"])
def test_every_key_of_a_long_run_of_conditional_spreads_is_seen(spread):
    keys = [f"typo{n}" for n in range(100)]
    steps = "".join(f"    if state['text']: out = {spread.format(key)}\n" for key in keys)
    assert unknown_keys(f"    out = {{}}\n{steps}    return out") == set(keys)


def test_every_one_of_many_returns_is_seen():
    keys = [f"typo{n}" for n in range(100)]
    assert unknown_keys("".join(f"    if state['text']: return {{'{key}': 0}}\n" for key in keys)) == set(
        keys
    )


def is_doubled(body):
    program = (
        PROGRAM.partition("def rework")[0] + f"def step(state):\n{body}\nStateGraph(Log).add_node(step)\n"
    )
    return bool(check_model(build_model(MemoryTree({"app.py": program})), {"duplicated-accumulator"}))


@pytest.mark.parametrize(
    ("last_arm", "expected"), [("{**out, 'lines': []}", False), ("{**out, 'text': ''}", True)]
)
def test_a_key_that_every_arm_replaces_loses_its_first_value(last_arm, expected):
    arms = "    if state['text']: out = {**out, 'lines': ['a']}\n"
    arms += "    elif input(): out = out | {'lines': ['b']}\n"
    body = f"    out = {{'lines': state['lines']}}\n{arms}    else: out = {last_arm}\n    return out"
    assert is_doubled(body) is expected


def test_a_mapping_with_two_names_is_still_changed_through_either():
    body = "    out = base = {}\n    if state['text']: out = {**base, 'text': ''}\n    out['typo'] = 1\n"
    assert unknown_keys(f"{body}    return base") == {"typo"}


@pytest.mark.parametrize(
    ("bound", "expected"),
    [
        ("20", True),
        ("2", True),
        ("requests.LIMIT", True),
        ("1", False),
        ("state['text']", False),
        ("len(input())", False),
    ],
)
def test_a_slice_doubles_a_list_if_it_reaches_back_past_what_is_new(bound, expected):
    assert is_doubled(f"    n = {bound}\n    return {{'lines': (state['lines'] + ['new'])[-n:]}}") is expected


def test_a_guard_sees_what_its_pattern_captured():
    body = "    x = None\n    match state['text']:\n        case x if x is not None: return {'typo': 1}"
    assert unknown_keys(body) == {"typo"}


COPYING = """
def remember(state):
    notes = dict(state.get("notes") or {})
    notes.setdefault("steps", [])
    notes["last"] = notes.get("next")
    state["notes"] = notes
    return notes
"""


def test_a_node_that_keeps_copying_one_mapping_is_followed_to_its_end():
    last = "    return {'typo': remember(state)['key0']}"
    steps = "".join(f"    if state['text'] == '{n}': remember(state)['key{n}'] = {n}\n" for n in range(30))
    head = PROGRAM.partition("def rework")[0] + "    notes: dict\n"
    program = f"{head}{COPYING}def step(state):\n{steps}{last}\nStateGraph(Log).add_node(step)\n"
    model = build_model(MemoryTree({"app.py": program}))
    assert model.unresolved == ()
    assert any("typo" in finding.message for finding in each_finding(model, {"unknown-key"}))


@pytest.mark.parametrize(
    "copying", ["out = {**out, 'text': ''} if state['text'] else dict(out)", "out.update(base)"]
)
def test_the_last_word_on_a_key_holds_however_often_the_mapping_was_copied(copying):
    start = "    base = {'text': ''}\n    out = {'typo': 1, 'lines': state['lines']}\n"
    steps = f"    {copying}\n" * (6 if "else" in copying else 40)
    end = "    out = {**out, 'lines': []}\n    del out['typo']\n"
    assert unknown_keys(f"{start}{steps}{end}    return out") == set()
    assert not is_doubled(f"{start}{steps}{end}    return {{'lines': out['lines']}}")
    assert is_doubled(f"{start}{steps}    return {{'lines': out['lines']}}")
