"""Decides whether a value is sure to be refused, by a reducer or by pydantic. What can't be told fits."""

import ast
from contextlib import suppress

from statepin.evolution.diff.builtins import MAPPINGS, SEQUENCES, TEXTUAL, held_name, is_fixed_tuple
from statepin.evolution.diff.loading import enum_values
from statepin.evolution.lock.spelling import literal
from statepin.model.graph import Graph
from statepin.model.schema import Schema, SchemaKind
from statepin.model.types import ANY, Type, TypeKind

_NUMBERS = ("int", "float", "bool")
_TRUTH_WORDS = ("0", "off", "f", "false", "n", "no", "1", "on", "t", "true", "y", "yes")


def kind_of(graph: Graph, exact: Type) -> str | None:
    """Names a builtin class, or gives `message` or `object`. None for anything else."""
    if exact.kind is TypeKind.CLASS:
        return "object"
    return "message" if graph.framework.chat.is_message(exact.name) else held_name(exact)


def is_refused_by(graph: Graph, takes: tuple[str, ...], exact: Type) -> bool:
    """Whether all that a value may be is of other kinds than a reducer takes."""
    return bool(takes) and all(kind_of(graph, each) not in (None, *takes) for each in exact.members)


def fails_validation(graph: Graph, exact: Type, declared: Type) -> bool:
    """Whether pydantic, with its usual coercion, refuses all that a value may be."""
    return not any(_fits(graph, value, wanted) for value in exact.members for wanted in declared.members)


def _fits(graph: Graph, value: Type, wanted: Type) -> bool:
    kind, name = kind_of(graph, value), held_name(wanted)
    if kind is None:
        return True
    if schema := graph.class_of(wanted):
        return _fits_class(value, kind, schema)
    if name is None:
        return True
    if wanted.kind is TypeKind.LITERAL:
        return _constant(value) == _constant(wanted) if value.kind is TypeKind.LITERAL else kind == name
    if "None" in (kind, name):
        return kind == name
    if name in SEQUENCES:
        # Any other iterable will do, and a model is one.
        item = wanted.args[0] if wanted.args and not is_fixed_tuple(wanted) else ANY
        has_misfit = any(fails_validation(graph, each, item) for each in value.args)
        return kind in (*SEQUENCES, "object", "message") and not has_misfit
    if name in MAPPINGS:
        return kind in MAPPINGS
    if name in _NUMBERS:
        return kind in (*_NUMBERS, "str", "bytes") and (
            value.kind is not TypeKind.LITERAL or _converts(value, name)
        )
    return kind in ("str", "bytes") or (name not in ("str", "bytes") and kind in (*_NUMBERS, *TEXTUAL))


def _fits_class(value: Type, kind: str, schema: Schema) -> bool:
    is_root = any(base.endswith(".RootModel") for base in schema.foreign_bases)
    if schema.kind is SchemaKind.PLAIN or not schema.complete or is_root or "*" in schema.validators:
        return True
    if schema.kind is SchemaKind.ENUM:
        values = enum_values(schema)
        is_text = value.kind is TypeKind.LITERAL and kind == "str"
        is_unlisted = (
            is_text
            and values
            and all(each[0] in "'\"" for each in values)
            and literal(value.name) not in values
        )
        return not is_unlisted and kind not in ("None", "message", *MAPPINGS)
    return kind in ("object", *MAPPINGS) or (schema.kind is SchemaKind.NAMED_TUPLE and kind in SEQUENCES)


def _constant(value: Type) -> object:
    with suppress(ValueError, SyntaxError):
        return ast.literal_eval(value.name)
    return value.name


def _converts(value: Type, name: str) -> bool:
    constant = _constant(value)
    if name == "bool":
        return constant in (0, 1) or str(constant).lower() in _TRUTH_WORDS
    with suppress(ValueError):
        number = float(constant if isinstance(constant, int | float) else str(constant))
        return name == "float" or number.is_integer()
    return False
