"""Draws graphs as a Mermaid flowchart of their nodes, edges, pauses and written fields."""

import re
from collections.abc import Iterator, Sequence
from typing import cast

from statepin.model.graph import END, START
from statepin.report.outcome import Place, where
from statepin.report.schema_json import Data
from statepin.report.terminal import printable

_ARROWS = {"static": "-->", "join": "-->|join|", "choice": "-.->", "send": "==>|send|"}
# Inside a word an underscore is no emphasis, and before a digit a colon names no icon.
_ACTIVE = re.compile(r"[^\w ,./:-]|:(?!\d)|(?<![^\W_])_|_(?![^\W_])")


def render(graphs: Sequence[Data]) -> str:
    """Returns one flowchart, with a box around each graph."""
    lines = ["flowchart TD"]
    for number, graph in enumerate(graphs, 1):
        title = f"{graph['state']}, at {where(cast(Place, graph))}"
        lines.append(f'  subgraph g{number} ["{_label(title)}"]')
        lines += [f"    {line}" for line in _graph(graph, f"g{number}")]
        lines.append("  end")
    return "\n".join(lines) + "\n"


def _graph(graph: Data, prefix: str) -> Iterator[str]:
    writes = {node["name"]: node["writes"] for node in graph["nodes"]}
    pauses = {node["name"]: node["pauses"] for node in graph["nodes"]}
    ends = [edge[side] for edge in graph["edges"] for side in ("source", "target")]
    # Users' names appear only in labels, since a node called `end` would close the chart.
    ids = {name: f"{prefix}n{number}" for number, name in enumerate(dict.fromkeys([*writes, *ends]), 1)}
    for name, identifier in ids.items():
        if name in (START, END, None):
            yield f'{identifier}(["{name.strip("_") if name else "?"}"])'
        else:
            written = f"<br/>writes {_label(', '.join(writes[name]))}" if writes.get(name) else ""
            if pauses.get(name):
                yield f'{identifier}{{{{"{_label(name)}{written}<br/>pauses {", ".join(pauses[name])}"}}}}'
            else:
                yield f'{identifier}["{_label(name)}{written}"]'
    for edge in graph["edges"]:
        yield f"{ids[edge['source']]} {_ARROWS[edge['kind']]} {ids[edge['target']]}"


def _label(text: str) -> str:
    """Anything that Mermaid, Markdown or HTML could act on becomes an entity code."""
    return _ACTIVE.sub(lambda match: f"#{ord(match[0])};", printable(text)) or " "
