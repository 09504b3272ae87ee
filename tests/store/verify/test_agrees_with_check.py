"""`check` and `store verify` name the same rule, with the same severity, for one change."""

import re

import pytest

from statepin import check
from statepin.cli import main
from tests.store.verify.deploys import changed

CLAIM = """
from enum import Enum

class Tone(Enum):
    CALM = "calm"
    LOUD = "loud"

class Claim(TypedDict, total=False):
    notes: str
    fee: int | None
    tone: Tone

def start(state):
    return {"notes": "n", "fee": None, "tone": Tone("loud")}

def review(state):
    print(interrupt("manager approves?"), state.get("notes"), state.get("fee"), state.get("tone"))

def build(saver):
    builder = StateGraph(Claim).add_sequence([start, review]).add_edge(START, "start")
    return builder.compile(checkpointer=saver)
INPUT = {}
"""


@pytest.mark.parametrize(
    ("edits", "rule"),
    [
        (("notes", "note"), "field-removed"),
        (("int | None", "int"), "field-retyped"),
        (('    LOUD = "loud"\n', ""), "field-retyped"),
        (("review", "approve"), "node-changed"),
        (
            ("    tone: Tone\n", "    tone: Tone\n    tax: int\n", "print(", 'print(state["tax"], '),
            "unsafe-field-added",
        ),
    ],
)
def test_one_change_gets_one_verdict(deploy, edits, rule):
    deploy.release(CLAIM).save()
    assert main(["lock", str(deploy.folder)]) == 0
    deploy.release(changed(CLAIM, *edits))

    checked = [(each.severity, each.rule) for each in check(deploy.folder, select=["evolution"]).findings]

    assert checked == re.findall(r"^(\w+)\[(.*?)\]", deploy.verify().out, re.MULTILINE) == [("error", rule)]
