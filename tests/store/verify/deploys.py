"""A project whose old release saves threads, and whose new release is verified and then resumes them."""

import asyncio
import contextlib
import gc
import importlib
import sys
import textwrap

from tests.store.support import on, store

PRELUDE = """
import operator
from dataclasses import dataclass, field
from datetime import date, datetime
from enum import Enum
from typing import Annotated, Any, Literal, NamedTuple, NotRequired, Optional, TypedDict
from pydantic import BaseModel, Field, field_validator, model_validator
"""
IMPORTS = {
    "langgraph": "from langgraph.graph import END, START, StateGraph\n"
    "from langgraph.types import Command, Send, interrupt\n",
    "openarmature": "from openarmature.graph import END, GraphBuilder, State\n",
    "statepin_runtime": "from statepin_runtime.graph import END, GraphBuilder, State\n",
}


def changed(source, *edits):
    """The source with each pair of texts in `edits` replaced."""
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        assert old in source, old
        source = source.replace(old, new)
    return source


class Deploy:
    """A program has `build(saver)`, and on LangGraph an `INPUT`."""

    def __init__(self, folder, framework):
        self.folder = folder
        self.framework = framework
        self.address = str(folder / "store.db")
        (folder / "pyproject.toml").touch()

    def release(self, source, **modules):
        self.forget()
        for path in self.folder.glob("*.py"):
            path.unlink()
        for name, text in {"app": source, **modules}.items():
            (self.folder / f"{name}.py").write_text(PRELUDE + IMPORTS[self.framework] + textwrap.dedent(text))
        importlib.invalidate_caches()
        return self

    def forget(self):
        for path in self.folder.glob("*.py"):
            sys.modules.pop(path.stem, None)

    def save(self, thread="old", given=None):
        """Runs until the program pauses, raises RuntimeError("stop") or ends."""
        try:
            return self._invoke(thread, lambda app: app.INPUT if given is None else given)
        except Exception as error:
            if not str(error).endswith("stop"):
                raise

    def resume(self, thread="old", given=None):
        return self._invoke(thread, lambda app: given, resuming=True)

    def verify(self, *words):
        self.forget()
        return store("verify", self.address, "--no-cache", *words)

    def verdict(self, *words):
        result = self.verify("--output-format", "json", *words)
        return {"status": result.status, **result.json}

    def broken(self, *words):
        """The rule and message of each break."""
        found = self.verdict(*words)
        assert found["status"] == (1 if found["broken"] else 0)
        return [(each["rule"], each["message"]) for each in found["broken"]]

    def _invoke(self, thread, given, resuming=False):
        app = importlib.import_module("app")
        if self.framework != "langgraph":
            return asyncio.run(self._invoke_builder(app, thread, resuming))
        if self.address.startswith("postgres"):
            from langgraph.checkpoint.postgres import PostgresSaver as Saver
        else:
            from langgraph.checkpoint.sqlite import SqliteSaver as Saver
        with Saver.from_conn_string(self.address) as saver:
            saver.setup()
            graph = app.build(saver)
            state = graph.invoke(given(app), on(thread))
            self.waiting = graph.get_state(on(thread)).next
            return state

    async def _invoke_builder(self, app, thread, resuming):
        stores = importlib.import_module(f"{self.framework}.checkpoint")
        async with contextlib.AsyncExitStack() as stack:
            if self.framework == "openarmature":
                saver = stores.SQLiteCheckpointer(self.address, serialization="json")
                # It leaves its connections to the collector.
                stack.callback(gc.collect, 1)
            else:
                kind = stores.PostgresCheckpointer if "://" in self.address else stores.SQLiteCheckpointer
                saver = await stack.enter_async_context(kind(self.address))
            graph = app.build(saver)
            if resuming:
                return await graph.invoke(graph.state_cls.model_construct(), resume_invocation=thread)
            return await graph.invoke(graph.state_cls(), invocation_id=thread)
