"""A fixed program passes on the real framework, and gets no finding."""

from tests.rules.state.spellings import assert_sound, each, lint, program

TRIP = """
class Trip(TypedDict):
    stops: {annotation}
def node(state):
    return {{"stops": {value}}}
graph = StateGraph(Trip).add_node(node).add_edge(START, "node").compile()
assert graph.invoke({{"stops": ["port"]}})["stops"] == ["port", "hill"]
"""


def trip(annotation="Annotated[list, operator.add]", value="['hill']"):
    return program(TRIP.format(annotation=annotation, value=value))


def fixed(source):
    (finding,) = lint(source)
    assert not finding.fix.safe
    (edit,) = finding.fix.edits
    lines, at = source.splitlines(keepends=True), edit.location
    head = "".join(lines[: at.line - 1]) + lines[at.line - 1][: at.column - 1]
    return head + edit.text + lines[at.end_line - 1][at.end_column - 1 :] + "".join(lines[at.end_line :])


@each(
    "state['stops'] + ['hill']",
    "(state['stops'] + ['hill'])",
    "state.get('stops', []) + [] + ['hill']",
    "(state.get('stops') or []) + (['hill'] if state else [])",
    "state['stops'] + (['hill'] or []) + []",
    "(\n        state['stops']\n        + []\n        + ['hill']\n    )",
    "[*state['stops'], 'hill']",
    "[\n        *state.get('stops', []),\n        'hill',\n    ]",
    "[*(state['stops'] or []), ('hill')]",
)
def test_only_the_new_items_are_returned(spelling):
    assert_sound(fixed(trip(value=spelling)))


@each("(state['stops'] + ['hill'])[-20:]", "sorted(state['stops'])", "state['stops'] + state['stops']")
def test_no_fix_where_there_is_no_one_repair(spelling):
    assert [finding.fix for finding in lint(trip(value=spelling))] == [None]


@each(
    "Annotated[list, operator.add] | None",
    "Optional[Annotated[list, operator.add]]",
    "Union[None, typing.Annotated[list, 'the stops', operator.add]]",
    "NotRequired[Annotated[list, operator.add] | None]",
    "Annotated[list, operator.add, 'the stops']",
    "Annotated[list, lambda old, new: old + new, 'the stops', Field()]",
    "list[Annotated[str, operator.add]]",
    "'Annotated[list, operator.add] | None'",
)
def test_the_reducer_is_moved(spelling):
    assert_sound(fixed(trip(spelling)))
