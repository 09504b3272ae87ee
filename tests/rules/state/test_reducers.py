"""inactive-reducer, reducer-mismatch and mutating-reducer."""

from tests.rules.state.spellings import (
    assert_faulty,
    assert_sound,
    each,
    function,
    lint,
    needs_type_statement,
    program,
)

RUN = """
builder = StateGraph(Trip).add_node("node", lambda state: {"stops": ["hill"]}).add_edge(START, "node")
builder.add_conditional_edges("node", lambda state: END)
assert builder.compile().invoke({"stops": ["port"]})["stops"] == ["port", "hill"]
"""
BASE = "class Base(TypedDict):\n    stops: Annotated[list, operator.add]\n"


def annotated(annotation, before=""):
    return program(before, f"class Trip(TypedDict):\n    stops: {annotation}", RUN)


@each(
    "Optional[Annotated[list, operator.add]]",
    "Union[Annotated[list, operator.add], None]",
    "None | Annotated[list, lambda old, new: old + new]",
    "NotRequired[Annotated[list, operator.add] | None]",
    "'Optional[Annotated[list, operator.add]]'",
    "Annotated[list, operator.add, 'the stops so far']",
    "Annotated[list, operator.add, Field(description='the stops')]",
    "Annotated[Annotated[list, operator.add], 'the stops so far']",
    "list[Annotated[str, operator.add]]",
)
def test_misplaced(spelling):
    assert_faulty(annotated(spelling), "inactive-reducer")


@each(
    "Annotated[Optional[list], operator.add]",
    "Annotated[list, 'the stops so far', operator.add]",
    "Annotated[NotRequired[list], operator.add]",
    "typing.Required[Annotated[list, operator.add]]",
    "Annotated[Annotated[list, 'the stops so far'], operator.add]",
    "'Annotated[list, operator.add]'",
)
def test_well_placed(spelling):
    assert_sound(annotated(spelling))


@needs_type_statement
@each(
    "type Stops = Annotated[list, operator.add]",
    "type Log[T] = Annotated[list[T], operator.add]\nStops = Log[str]",
)
def test_behind_a_type_statement(spelling):
    assert_faulty(annotated("Stops", spelling), "inactive-reducer")


@each(
    "Stops = Annotated[list, operator.add]",
    "Stops: typing.TypeAlias = Annotated[list, operator.add]",
    "T = typing.TypeVar('T')\nStops = Annotated[list[T], operator.add][str]",
    "from langgraph.channels import BinaryOperatorAggregate\n"
    "Stops = Annotated[list, BinaryOperatorAggregate(list, operator.add), 'a note']",
)
def test_plain_aliases(spelling):
    assert_sound(annotated("Stops", spelling))


@each(
    BASE + "class Trip(Base):\n    stops: list[str]",
    BASE + "class Middle(Base):\n    stops: list[str]\nclass Trip(Middle):\n    city: str",
    BASE + "class Other(TypedDict):\n    stops: list\nclass Trip(Base, Other): pass",
    BASE.replace("TypedDict", "BaseModel") + "class Trip(Base):\n    stops: list[str] = []",
    "Stops = Annotated[list, operator.add]\nclass Trip(TypedDict):\n    stops: Stops | None",
    "Trip = TypedDict('Trip', {'stops': Optional[Annotated[list, operator.add]]})",
)
def test_lost_in_a_class(spelling):
    assert_faulty(program(spelling, RUN), "inactive-reducer")


@each(
    BASE + "class Trip(Base):\n    stops: Annotated[list[str], operator.concat]",
    BASE + "class Other(TypedDict):\n    stops: list\nclass Trip(Other, Base): pass",
)
def test_kept_in_a_class(spelling):
    assert_sound(program(spelling, RUN))


@each(
    "Optional[Annotated[list, Field(min_length=1)]]",
    "Annotated[list, pydantic.AfterValidator(sorted), 'a note']",
    "Optional[Annotated[list, str.strip]]",
    "Annotated[list, lambda only: only, 'a note']",
)
def test_other_metadata_is_no_reducer(spelling):
    assert lint(annotated(spelling, "import pydantic")) == []


def viewed(first, second, use):
    return program(f"""
        def join(old, new): return old + new
        class Trip(TypedDict):
            stops: {first}
        class View(TypedDict):
            stops: {second}
        def node(state: View): return {{}}
        def route(state: View): return END
        builder = {use}
    """)


USES = (
    "StateGraph(Trip).add_node(node)",
    "StateGraph(Trip).add_node('node', lambda state: {}, input_schema=View)",
    "StateGraph(Trip).add_conditional_edges(START, route)",
    "StateGraph(Trip, input_schema=View)",
    "StateGraph(state_schema=Trip, output=View)",
)


@each(*USES)
def test_two_reducers(spelling):
    for first in ("Annotated[list, operator.add]", "list"):
        assert_faulty(viewed(first, "Annotated[list, join]", spelling), "reducer-mismatch", ValueError)


@each("list", "Annotated[list, join]", "Annotated[Sequence[str], join]", "Annotated[list, lambda a, b: b]")
def test_schemas_that_agree(spelling):
    assert_sound(viewed("Annotated[list, join]", spelling, USES[0]))


def forgetting(reducer, body):
    return program(
        f"class Chat(TypedDict):\n    messages: Annotated[list, {reducer}]",
        function("node(state)", body),
        """
        graph = StateGraph(Chat).add_node(node).add_edge(START, "node").compile()
        assert graph.invoke({"messages": [HumanMessage("Hi", id="m1")]})["messages"] == []
        """,
    )


@each(
    "return {'messages': [RemoveMessage(id=each.id) for each in state['messages']]}",
    "gone = []\nfor each in state['messages']:\n    gone.append(RemoveMessage(each.id))\n"
    "return {'messages': gone}",
    "return Command(update={'messages': [RemoveMessage(id='m1')] + []})",
    "def remove(each):\n    return RemoveMessage(id=each.id)\n"
    "return {'messages': [remove(state['messages'][0])]}",
)
def test_remove_message(spelling):
    assert_faulty(forgetting("operator.add", spelling), "reducer-mismatch")
    assert_sound(forgetting("add_messages", spelling))


def test_a_reducer_of_ones_own_that_removes():
    reducer = "def forget(old, new): return [] if new and isinstance(new[0], RemoveMessage) else old + new\n"
    source = forgetting("forget", "return {'messages': [RemoveMessage(id='m1')]}")
    assert_sound(source.replace("class Chat", reducer + "class Chat"))


def reducing(body):
    return annotated("Annotated[list, join]", function("join(old, new)", body))


@each(
    "old += new\nreturn old",
    "for each in new:\n    old.append(each)\nreturn old",
    "for each in new:\n    old.insert(len(old), each)\nreturn old",
    "merged = old\nmerged.extend(new)\nreturn merged",
    "old = old or []\nold.extend(new)\nreturn old",
    "if old is None:\n    old = []\nif new:\n    old.extend(new)\nreturn old",
    "old.extend(new)\nreturn list(old)",
    "def grow(items):\n    items.extend(new)\ngrow(old)\nreturn old",
    "return operator.iadd(old, new)",
)
def test_reducers_that_mutate(spelling):
    assert_faulty(reducing(spelling), "mutating-reducer")


@each("operator.iadd", "operator.iconcat", "lambda old, new: old.extend(new) or old")
def test_mutation_in_the_annotation(spelling):
    assert_faulty(annotated(f"Annotated[list, {spelling}]"), "mutating-reducer")


@each(
    "old = list(old)\nold.extend(new)\nreturn old",
    "merged = old.copy()\nmerged += new\nreturn merged",
    "merged = old[:]\nmerged.extend(new)\nreturn merged",
    "merged = copy.deepcopy(old)\nmerged.extend(new)\nreturn merged",
    "old = old + new\nreturn old",
    "for each in new:\n    if each not in old:\n        old.append(each)\nreturn old",
    "seen = set(old)\nfor each in new:\n    if each in seen:\n        continue\n    old.append(each)\n"
    "return old",
    "old.extend(each for each in new if each not in old)\nreturn old",
)
def test_reducers_that_are_safe_twice(spelling):
    assert_sound(reducing(spelling))


def totalling(kind, body, update, total):
    return program(
        function("join(old, new)", body),
        f"""
        class Tally(TypedDict):
            total: Annotated[{kind}, join]
        builder = StateGraph(Tally).add_node("node", lambda state: {{"total": {update}}})
        builder.add_edge(START, "node").add_conditional_edges("node", lambda state: END)
        assert builder.compile().invoke({{"total": {update}}})["total"] == {total}
        """,
    )


@each(
    "for key, count in new.items():\n    old[key] = old.get(key, 0) + count\nreturn old",
    "for key in new:\n    old.setdefault(key, 0)\n    old[key] += new[key]\nreturn old",
)
def test_counts_in_a_dict(spelling):
    assert_faulty(totalling("dict", spelling, {"a": 1}, {"a": 2}), "mutating-reducer")


@each(
    "for key, items in new.items():\n    old.setdefault(key, []).extend(items)\nreturn old",
    "merged = dict(old)\nfor key, items in new.items():\n    merged.setdefault(key, []).extend(items)\n"
    "return merged",
)
def test_lists_in_a_dict(spelling):
    assert_faulty(totalling("dict", spelling, {"a": [1]}, {"a": [1, 1]}), "mutating-reducer")


@each(
    "old.update(new)\nreturn old",
    "old |= new\nreturn old",
    "for key in new:\n    old[key] = new[key]\nreturn old",
)
def test_merging_in_place(spelling):
    assert_sound(totalling("dict", spelling, {"a": 1}, {"a": 1}))


def test_adding_to_a_number():
    assert_sound(totalling("int", "old += new\nreturn old", 1, 2))
