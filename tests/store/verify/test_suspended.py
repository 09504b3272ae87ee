"""A suspended run of statepin_runtime is verified as an unfinished one, and then really resumed."""

import asyncio
import contextlib
import importlib

import pytest

from statepin_runtime import RunSuspended
from statepin_runtime.checkpoint import CheckpointRecordInvalid, SQLiteCheckpointer
from tests.store.verify.deploys import changed

APPROVAL = """
from statepin_runtime import SignalDescriptor, suspend

class Patch(BaseModel):
    name: str = ""
    email: str = ""

class Order(State):
    patch: Patch = Patch(name="Ann")
    approved: bool = False

async def ask(state): await suspend(SignalDescriptor("approval"))

def build(saver=None):
    builder = GraphBuilder(Order).add_node("ask", ask).add_edge("ask", END).set_entry("ask")
    return builder.with_checkpointer(saver).compile()
"""


@pytest.mark.parametrize("versioned_deploy", ["statepin_runtime"], indirect=True)
@pytest.mark.parametrize(
    ("edits", "rule"),
    [
        ((), None),
        (('patch: Patch = Patch(name="Ann")', "patch: dict[str, str] = {}"), None),
        (("approved: bool = False", "approved: bool = False\n    payer: str"), "unsafe-field-added"),
        (('"ask"', '"request"'), "node-changed"),
    ],
)
def test_a_change_under_a_waiting_run(versioned_deploy, edits, rule):
    async def approve():
        async with SQLiteCheckpointer(versioned_deploy.address) as saver:
            await importlib.import_module("app").build(saver).resume("old", {"approved": True})

    with pytest.raises(RunSuspended):
        versioned_deploy.release(APPROVAL).save()
    versioned_deploy.release(changed(APPROVAL, *edits))

    for flags in ((), ("--app", "app:build")):
        found = versioned_deploy.verdict("--unfinished-only", *flags)
        assert (found["checked"], found["undecided"]) == (1, [])
        assert [each["rule"] for each in found["broken"]] == ([rule] if rule else [])
    with pytest.raises(CheckpointRecordInvalid) if rule else contextlib.nullcontext():
        asyncio.run(approve())
