"""Formats each graph's schema as a table for people."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import cast

from statepin.report import markdown
from statepin.report.outcome import Place, where
from statepin.report.schema_json import Data
from statepin.report.terminal import Palette, printable, width
from statepin.wording import count

_HEADINGS = ("field", "type", "reducer", "written by", "read by")
_NARROWEST = 16
_GAP = "  "


def render(graphs: Sequence[Data], unresolved: Sequence[Data], paint: Palette, columns: int) -> str:
    """Returns the text of `statepin show`, fitted to a number of columns."""
    blocks = ["\n".join(_graph(graph, paint, columns)) for graph in graphs]
    if unresolved:
        sites = [f"  {site(each)}\n    help: {printable(each['help'])}" for each in unresolved]
        blocks.append("\n".join([paint("yellow", "Could not follow:"), *sites]))
    closing = f"{count(len(graphs), 'graph')}, {count(len(unresolved), 'unresolved site')}.\n"
    return "\n\n".join([*blocks, closing])


def as_markdown(graphs: Sequence[Data], unresolved: Sequence[Data]) -> str:
    """Returns each graph's fields as a Markdown table."""
    blocks = []
    for graph in graphs:
        blocks.append(f"#### {markdown.code(graph['state'])}, at {markdown.code(_where(graph))}")
        blocks.append(
            markdown.table(_HEADINGS, [[*map(markdown.code, _row(each))] for each in graph["fields"]])
        )
    blocks += [f"Could not follow {markdown.prose(site(each))}" for each in unresolved]
    return "\n\n".join(blocks) + "\n"


def site(unresolved: Data) -> str:
    """Returns the line that says where some code couldn't be followed, and why."""
    return printable(f"{_where(unresolved)}: {unresolved['reason']}")


def _where(place: Data) -> str:
    return where(cast(Place, place))


def _graph(graph: Data, paint: Palette, columns: int) -> Iterator[str]:
    role = "part of a graph" if graph["fragment"] else "subgraph" if graph["subgraph"] else "graph"
    name = f" `{graph['name']}`" if graph["name"] else ""
    detail = f"({graph['state_kind']}), {graph['framework']} {role}{name}, at {_where(graph)}"
    yield f"{paint('bold', printable(graph['state']))} {printable(detail)}"
    steps = [f"{_version(each['from'])} -> {_version(each['to'])}" for each in graph["migrations"]]
    facts = {
        "version": graph["schema_version"] and _version(graph["schema_version"]),
        graph["framework"]: graph["release"] and _release(graph["release"]),
        "migrations": ", ".join(steps),
        "checkpointer": ", ".join(graph["checkpointers"]) or "none seen",
        **{side: graph[side] for side in ("input", "output") if graph[side] != graph["state"]},
    }
    yield from (printable(f"  {label}: {value}") for label, value in facts.items() if value)
    if graph["fields"]:
        heading, *rows = _table([_HEADINGS, *map(_row, graph["fields"])], columns - len(_GAP))
        yield from ("", _GAP + paint("dim", heading), *(_GAP + row for row in rows))
    else:
        yield "  no declared fields"
    if not graph["all_fields_known"]:
        yield "  (there may be more fields)"


def _release(release: Data) -> str:
    origin = f"from {release['origin']}" if release["origin"] else "assumed, since no pin was found"
    return f"{release['version']}, {origin}" + ("" if release["tested"] else " (untested)")


def _version(version: str | None) -> str:
    return "?" if version is None else f'"{version}"'


def _row(field: Data) -> tuple[str, ...]:
    storage = "" if field["storage"] == "saved" else f" ({field['storage']})"
    cells = (
        field["name"],
        field["type"] + storage,
        field["reducer"],
        ", ".join(field["writers"]),
        ", ".join(field["readers"]),
    )
    return tuple(printable(cell or "-") for cell in cells)


def _table(rows: Sequence[Sequence[str]], room: int) -> Iterator[str]:
    """Narrows the widest columns until the table fits, and wraps their cells between words."""
    columns = list(zip(*rows, strict=True))
    widths = [max(map(width, column)) for column in columns]
    least = [
        max(_NARROWEST, *(width(word) for cell in cells for word in cell.split(" "))) for cells in columns
    ]
    while sum(widths) + len(_GAP) * (len(widths) - 1) > room:
        loose = [index for index, size in enumerate(widths) if size > least[index]]
        if not loose:
            break
        widths[max(loose, key=widths.__getitem__)] -= 1
    for row in rows:
        for line in zip_longest(*map(_wrap, row, widths), fillvalue=""):
            padded = [cell + " " * (size - width(cell)) for cell, size in zip(line, widths, strict=True)]
            yield _GAP.join(padded).rstrip()


def _wrap(text: str, size: int) -> list[str]:
    first, *words = text.split(" ")
    lines = [first]
    for word in words:
        if width(lines[-1]) + 1 + width(word) <= size:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return lines
