"""Puts one program to both the linter and the real framework, which must agree."""

import sys
import textwrap
import types
import warnings

import pytest

from statepin.analysis.project import build_model
from statepin.rules.catalogue import FAMILIES, check_model
from statepin.source.files.tree import MemoryTree
from tests.rules.support import DEFAULT_RULES

IMPORTS = """\
import asyncio, copy, functools, operator, typing, uuid
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, NotRequired, Optional, Sequence, TypedDict, Union
from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, RemoveMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, MessagesState, StateGraph, add_messages
from langgraph.types import Command, Overwrite, Send
from pydantic import BaseModel, ConfigDict, Field
THREAD = {"configurable": {"thread_id": "1"}}
"""

needs_type_statement = pytest.mark.skipif(sys.version_info < (3, 12), reason="`type` needs Python 3.12")


def program(*parts):
    return IMPORTS + "\n".join(textwrap.dedent(part) for part in parts) + "\n"


def function(header, body):
    return f"def {header}:\n{textwrap.indent(textwrap.dedent(body), '    ')}\n"


def lint(files, names=None, **options):
    model = build_model(MemoryTree({"app.py": files} if isinstance(files, str) else files), **options)
    assert not model.problems
    assert model.graphs
    return check_model(model, names or DEFAULT_RULES & set(FAMILIES["state"]))


def rules(files, names=None, **options):
    return [finding.rule for finding in lint(files, names, **options)]


def run(source):
    module = sys.modules["spelling"] = types.ModuleType("spelling")
    try:
        with warnings.catch_warnings(action="ignore"):
            exec(compile(source, "app.py", "exec"), module.__dict__)
    finally:
        del sys.modules["spelling"]


def assert_faulty(source, rule, error=AssertionError):
    with pytest.raises(error):
        run(source)
    assert rules(source) == [rule]


def assert_sound(source):
    run(source)
    assert lint(source) == []


def each(*spellings):
    """Runs a test once for each piece of source."""
    return pytest.mark.parametrize("spelling", spellings, ids=lambda text: " ".join(text.split())[:90])
