"""Finds fixture files, splits them into cases, and parses a case."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from conformance.errors import InvalidFixture, UnknownDirective, UnsupportedVersion
from conformance.format.base import Values
from conformance.format.case import CaseSpec
from conformance.format.graph import GraphSpec

SPEC_VERSION = (0, 109, 0)


@dataclass(frozen=True)
class Case:
    """One case as written, together with whatever its file gives to every case."""

    path: Path
    name: str | None
    document: Values

    @property
    def label(self) -> str:
        return f"{self.path}::{self.name}" if self.name else str(self.path)


def fixture_files(paths: Iterable[Path]) -> Iterator[Path]:
    for path in paths:
        if path.is_dir():
            yield from sorted(found for found in path.rglob("*") if found.suffix in (".yaml", ".yml"))
        else:
            yield path


def read_cases(path: Path) -> list[Case]:
    try:
        text = path.read_text(encoding="utf-8")
        _refuse_repeated_keys(yaml.compose(text, yaml.CSafeLoader))
        document = yaml.load(text, yaml.CSafeLoader)
    except (OSError, UnicodeDecodeError, RecursionError, yaml.YAMLError) as error:
        raise InvalidFixture(f"can't be read: {error}") from error
    shared = _mapping(document, "a fixture")
    if "cases" not in shared:
        return [Case(path, None, shared)]
    written = shared.pop("cases")
    if not isinstance(written, list) or not written:
        raise InvalidFixture("cases must be a list with at least one case")
    cases = []
    for number, entry in enumerate(written, 1):
        own = _mapping(entry, "a case")
        name = str(own.pop("name", number))
        cases.append(Case(path, name, _joined(shared, own)))
    return cases


def parse_case(document: Values) -> CaseSpec:
    """Bring the format's several spellings to one shape, and validate it."""
    rest = dict(document)
    _check_version(rest.pop("conformance_version", None))
    inline = {key: rest.pop(key) for key in GraphSpec.model_fields if key in rest}
    graph = _joined(inline, _mapping(rest.pop("graph", {}), "graph"))
    subgraphs = _joined(_take_subgraphs(rest), _take_subgraphs(graph))
    try:
        return CaseSpec.model_validate({**rest, "graph": graph, "subgraphs": subgraphs})
    except ValidationError as error:
        problems = error.errors()
        is_unknown = any(problem["type"] in ("extra_forbidden", "union_tag_invalid") for problem in problems)
        kind = UnknownDirective if is_unknown else InvalidFixture
        described = (f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}" for problem in problems)
        raise kind("; ".join(described)) from None


def _take_subgraphs(document: Values) -> Values:
    found = _mapping(document.pop("subgraphs", {}), "subgraphs")
    for key in ("subgraph", "subgraph_with_idx"):
        if key in document:
            subgraph = _mapping(document.pop(key), key)
            if "name" not in subgraph:
                raise InvalidFixture(f"{key} needs a name")
            name = subgraph.pop("name")
            found = _joined(found, {name: subgraph})
    return found


def _joined(first: Values, second: Values) -> Values:
    joined = {**first, **second}
    for key in first.keys() & second.keys():
        if key != "subgraphs":
            raise InvalidFixture(f"{key} is given twice")
        joined[key] = _joined(_mapping(first[key], key), _mapping(second[key], key))
    return joined


def _mapping(value: object, what: str) -> dict[Any, Any]:
    if not isinstance(value, dict):
        raise InvalidFixture(f"{what} must be a mapping")
    return dict(value)


def _refuse_repeated_keys(node: yaml.Node | None) -> None:
    """PyYAML keeps only the last of two equal keys, which would drop an assertion unseen."""
    if isinstance(node, yaml.MappingNode):
        seen = set()
        for key, value in node.value:
            if str(key.value) in seen:
                raise InvalidFixture(f"line {key.start_mark.line + 1}: {key.value} is given twice")
            seen.add(str(key.value))
            _refuse_repeated_keys(value)
    elif isinstance(node, yaml.SequenceNode):
        for item in node.value:
            _refuse_repeated_keys(item)


def _check_version(version: object) -> None:
    if version is None:
        return
    if not isinstance(version, str) or not re.fullmatch(r"\d+\.\d+\.\d+", version):
        raise InvalidFixture(f"conformance_version must look like '0.48.0', not {version!r}")
    if tuple(map(int, version.split("."))) > SPEC_VERSION:
        raise UnsupportedVersion(f"{version} is newer than {'.'.join(map(str, SPEC_VERSION))}")
