"""Formats what has changed in each graph, for a terminal or for a comment on a pull request."""

from collections.abc import Iterator, Sequence

from statepin.report import markdown
from statepin.report.schema_json import Data
from statepin.report.terminal import Palette, printable
from statepin.wording import count


def as_text(graphs: Sequence[Data], notes: Sequence[str], against: str, paint: Palette) -> str:
    """Returns a block for each graph, and a closing line."""
    blocks = ["\n".join(_graph_lines(graph, paint)) for graph in graphs]
    closing = [*(f"note: {printable(note)}" for note in notes), _tally(graphs, printable(against))]
    return "\n\n".join([*blocks, "\n".join(closing)]) + "\n"


def as_markdown(graphs: Sequence[Data], notes: Sequence[str], against: str) -> str:
    """Returns the closing line first, and then a table for each graph."""
    blocks = [f"### statepin\n\n{_tally(graphs, markdown.code(against))}"]
    for graph in graphs:
        rows = [
            (
                f"**{_verdict(each)}**" if each["breaking"] else _verdict(each),
                f"{each['kind']} {markdown.code(each['name'])}",
                markdown.prose(each["change"]),
                "<br>".join(markdown.prose(found["message"]) for found in each["findings"]),
            )
            for each in graph["changes"]
        ]
        blocks += [f"#### {markdown.code(graph['state'])}, in {markdown.code(_place(graph))}"]
        blocks += [markdown.table(("verdict", "what", "change", "consequence"), rows)]
    return "\n\n".join([*blocks, *(f"Note: {markdown.prose(note)}" for note in notes)]) + "\n"


def _graph_lines(graph: Data, paint: Palette) -> Iterator[str]:
    yield f"{paint('bold', printable(graph['state']))}, in {printable(_place(graph))}"
    size = max(len(_verdict(each)) for each in graph["changes"])
    for each in graph["changes"]:
        verdict = _verdict(each).ljust(size)
        what = printable(f"{each['kind']} {each['name']}".rstrip() + f": {each['change']}")
        yield f"  {paint('red', verdict) if each['breaking'] else verdict}  {what}"
        for found in each["findings"]:
            yield f"  {' ' * size}    {found['severity']}[{found['rule']}]: {printable(found['message'])}"


def _place(graph: Data) -> str:
    return f"{graph['path']}:{graph['name']}"


def _verdict(change: Data) -> str:
    return "breaking, accepted" if change["accepted"] else "breaking" if change["breaking"] else "safe"


def _tally(graphs: Sequence[Data], against: str) -> str:
    changes = [each for graph in graphs for each in graph["changes"]]
    if not changes:
        return f"No saved graph has changed its fields, nodes or pauses since {against}."
    breaking = sum(each["breaking"] for each in changes)
    verdict = f"{breaking} breaking" if breaking else "all safe"
    return f"{count(len(changes), 'change')} to {count(len(graphs), 'graph')} since {against}: {verdict}."
