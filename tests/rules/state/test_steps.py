"""parallel-write and replayed-append, which depend on the edges."""

from langgraph.errors import InvalidUpdateError

from tests.rules.state.spellings import assert_faulty, assert_sound, each, function, lint, program

QUOTES = """
class Quotes(TypedDict, total=False):
    offer: int
    cities: list
    rail: int
    road: int
def rail(state): return {"offer": 40}
def road(state): return {"offer": 25}
def idle(state): return {}
def sub(node, **schemas):
    return StateGraph(Quotes, **schemas).add_node("a", node).add_edge(START, "a").compile()
builder = StateGraph(Quotes)
"""
BOTH = "builder.add_node(rail).add_node(road).add_node('a', idle).add_node('b', idle).add_node('c', idle)"
FORK = "builder.add_edge(START, 'one').add_edge(START, 'two')"
RUN = "builder.compile().invoke({'cities': ['Oslo', 'Rome']})"


@each(
    "builder.set_entry_point('rail').set_entry_point('road')",
    "for name in ['rail', 'road']:\n    builder.add_edge(START, name)",
    "builder.add_edge(START, 'a').add_edge('a', 'rail').add_edge('a', 'road').add_edge(['rail', "
    "'road'], 'b')",
    "builder.add_edge(START, 'a').add_edge(START, 'b').add_edge('a', 'rail').add_edge('b', 'road')",
    "builder.add_edge(START, 'a').add_edge(START, 'b').add_edge(['a', 'b'], 'rail').add_edge(['b', "
    "'a'], 'road')",
    "def task(city): return Send('rail', city)\n"
    "builder.add_conditional_edges(START, lambda state: [task(city) for city in state['cities']])",
    "for index in range(2):\n    builder.add_node(f'rail{index}', rail).add_edge(START, f'rail{index}')",
    "builder.add_conditional_edges(START, lambda s: list(map(lambda city: Send('rail', city), s['cities'])))",
    "builder.add_conditional_edges(START, lambda state: ['rail', 'road'])",
    "builder.add_conditional_edges(START, lambda state: ['x', 'y'], {'x': 'rail', 'y': 'road'})",
    "builder.add_edge(START, 'rail').add_conditional_edges(START, lambda state: 'road')",
    "builder.add_conditional_edges(START, lambda state: [Send('rail', city) for city in state['cities']])",
    "builder.add_conditional_edges(START, lambda state: [Send('rail', {}), Send('rail', {})], ['rail'])",
    "builder.add_conditional_edges(START, lambda state: [Send('rail', {}), Send('road', {})])",
    "def spread(state):\n    sends = []\n    for city in state['cities']:\n"
    "        sends.append(Send('rail', city))\n"
    "    return sends\nbuilder.add_conditional_edges(START, spread)",
    "builder.add_node('go', lambda state: Command(goto=['rail', 'road'])).add_edge(START, 'go')",
    "builder.add_node('go', lambda state: Command(goto='rail')).add_edge(START, 'go').add_edge('go', 'road')",
    "builder.add_node('go', lambda s: Command(goto=[Send('rail', c) for c in "
    "s['cities']])).add_edge(START, 'go')",
)
def test_one_step(spelling):
    assert_faulty(program(QUOTES, BOTH, spelling, RUN), "parallel-write", InvalidUpdateError)


@each(
    "builder.add_edge(START, 'rail').add_edge('rail', 'road')",
    "def by_rail():\n    builder.add_edge(START, 'rail')\n"
    "def by_road():\n    builder.add_edge(START, 'road')\nglobals()['by_rail']()",
    "def start(days):\n    builder.add_edge(START, 'rail')\n    match days:\n        case 0 | 1:\n"
    "            builder.add_edge(START, 'road')\nstart(3)",
    "builder.add_edge(START, 'rail').add_edge(START, 'a').add_edge('a', 'road')",
    "builder.add_edge(START, 'a').add_edge(START, 'b').add_edge('a', 'rail').add_edge('b', 'rail')",
    "builder.add_edge(START, 'a').add_edge(START, 'rail').add_edge(['a', 'rail'], 'road')",
    "builder.add_conditional_edges(START, lambda state: 'rail' if state['cities'] else 'road')",
    "builder.add_conditional_edges(START, lambda state: ['rail'] if state['cities'] else ['road'])",
    "builder.add_conditional_edges(START, lambda state: bool(state), {True: 'rail', False: 'road'})",
    "builder.add_conditional_edges(START, lambda state: [Send('rail', {})])",
    "builder.add_conditional_edges(START, lambda state: ['a', 'rail' if state['cities'] else 'road'])",
    "builder.add_conditional_edges(START, lambda s: [Send('a', c) for c in "
    "s['cities']]).add_edge('a', 'rail')",
    "def pick(state):\n    for city in state['cities']:\n        return Send('rail', city)\n"
    "builder.add_conditional_edges(START, pick)",
    "def pick(state):\n    ways = []\n    if state['cities']:\n        ways.append('rail')\n    else:\n"
    "        ways.append('road')\n    return ways\nbuilder.add_conditional_edges(START, pick)",
    "import os\nif os.environ.get('RAIL'):\n    builder.add_edge(START, 'rail')\nelse:\n"
    "    builder.add_edge(START, 'road')",
    "import os\nbuilder.add_edge(START, 'rail' if os.environ.get('RAIL') else 'road')",
    "builder.add_node('late', road, defer=True).add_edge(START, 'rail').add_edge(START, 'late')",
    "builder.add_edge(START, 'a').add_edge(START, 'b')\n"
    "builder.add_conditional_edges('a', lambda state: 'rail' if state['cities'] else END)\n"
    "builder.add_conditional_edges('b', lambda state: END if state['cities'] else 'road')",
)
def test_different_steps(spelling):
    assert_sound(program(QUOTES, BOTH, spelling, RUN))


def forked(one, two):
    return program(QUOTES, f"builder.add_node('one', {one}).add_node('two', {two})", FORK, RUN)


@each(
    "lambda state: state",
    "lambda state: {**state}",
    "sub(idle)",
    "lambda state: Command(update={'offer': 1})",
)
def test_writers_that_clash(spelling):
    assert_faulty(forked(spelling, spelling), "parallel-write", InvalidUpdateError)


def test_writers_that_clash_whichever_way_a_test_goes():
    either_way = "lambda state: {'offer': 1} if state['cities'] else {'offer': 2}"
    assert_faulty(forked(either_way, either_way), "parallel-write", InvalidUpdateError)


def test_writers_that_do_not():
    only = "sub(lambda state: {{'{0}': 1}}, output_schema=TypedDict('Out', {{'{0}': int}}))"
    assert_sound(forked(only.format("rail"), only.format("road")))
    assert_sound(forked("sub(idle)", "rail"))
    assert_sound(forked("lambda state: state", "rail"))
    turn = "lambda state: {{'offer': 1}} if len(state['cities']) == {} else {{}}"
    assert_sound(forked(turn.format(1), turn.format(2)))


@each("Annotated[int, max_of]", "Annotated[list, Topic(int)]", "Annotated[int, AnyValue]")
def test_channels_that_take_many_values(spelling):
    before = "from langgraph.channels import AnyValue, Topic\ndef max_of(a, b): return max(a, b)\n"
    source = forked("rail", "road").replace("offer: int", f"offer: {spelling}")
    assert_sound(source.replace("class Quotes", before + "class Quotes"))


def test_a_builder_that_is_called_with_different_choices():
    source = """
        def build(first, second):
            builder = StateGraph(Quotes).add_node(rail).add_node(road)
            return builder.add_edge(START, first).add_edge(first, second).compile()
        build("rail", "road").invoke({"cities": []})
        build("road", "rail").invoke({"cities": []})
    """
    assert_sound(program(QUOTES, source))


def reviewed(body, record="dict"):
    return program(
        f"""
        class Finding(BaseModel):
            id: str = Field(default_factory=lambda: uuid.uuid4().hex)
        @dataclass
        class Issue:
            id: str
        PAGES = [["1"], ["2"]]
        BATCHES = {{0: [Issue("1")], 1: [Issue("2")]}}
        class Review(TypedDict):
            findings: Annotated[list[{record}], operator.add]
            clauses: list
            rounds: int
        """,
        function("inspect(state)", body),
        """
        builder = StateGraph(Review).add_node(inspect).add_edge(START, "inspect").add_edge("inspect", "count")
        builder.add_node("count", lambda state: {"rounds": state["rounds"] + 1})
        builder.add_conditional_edges("count", lambda state: "inspect" if state["rounds"] < 2 else END)
        found = builder.compile().invoke({"rounds": 0, "clauses": ["1", "2"]})["findings"]
        ids = [each.get("id", n) if isinstance(each, dict) else each.id for n, each in enumerate(found)]
        assert len(ids) == len(set(ids))
        """,
    )


@each(
    "return {'findings': [{'id': 'f1', 'round': state['rounds']}]}",
    "return {'findings': [dict(id='f1')]}",
    "return {'findings': [Issue('f1')]}",
    "return {'findings': [Finding(id='f1')]}",
    "return {'findings': [{'id': f'clause-{each}'} for each in state['clauses']]}",
    "return {'findings': [Issue(id=str(index)) for index, _ in enumerate(state['clauses'])]}",
    "found = []\nfor each in state['clauses']:\n    found.append(Issue(id=each))\nreturn {'findings': found}",
    "def check(clause):\n    return {'id': clause.strip()}\n"
    "return {'findings': [check(state['clauses'][0])]}",
    "import hashlib\nreturn {'findings': [{'id': hashlib.sha256(state['clauses'][0].encode()).hexdigest()}]}",
    "return {'findings': [{'id': str(uuid.uuid5(uuid.NAMESPACE_URL, state['clauses'][0]))}]}",
    "return Command(update={'findings': [{'id': 'f1'}]})",
)
def test_the_same_ids(spelling):
    assert_faulty(reviewed(spelling), "replayed-append")


def test_records_from_code_that_cannot_be_followed():
    body = (
        "return {'findings': eval('[Issue(each) for each in clauses]', None, {'clauses': state['clauses']})}"
    )
    assert_faulty(reviewed(body, "Issue"), "replayed-append")


@each(
    "return {'findings': [{'note': 'looked'}]}",
    "return {'findings': [{'id': str(uuid.uuid4())}]}",
    "return {'findings': [{'id': f'f-{uuid.uuid4().hex[:8]}'}]}",
    "return {'findings': [Finding()]}",
    "import time\nreturn {'findings': [{'id': time.perf_counter_ns()}]}",
    "import secrets\nreturn {'findings': [Issue(secrets.token_hex())]}",
    "return {'findings': [{'id': f\"round-{state['rounds']}\"}]}",
    "return {'findings': [{'id': len(state['findings'])}]}",
    "return {'findings': [Issue(id=state['clauses'][state['rounds']])]}",
    "return {'findings': [] if state['findings'] else [{'id': 'f1'}]}",
    "if state['rounds'] == 0:\n    return {'findings': [{'id': 'f1'}]}",
    "if state['rounds']:\n    return {}\nreturn {'findings': [{'id': 'f1'}]}",
    "return {'findings': [{'id': 'f1'}] if state['rounds'] else []}",
    "return {'findings': [{'id': each} for each in state['clauses'] if int(each) == state['rounds']]}",
    "return {'findings': [{'id': state['clauses'][0]}], 'clauses': state['clauses'][1:]}",
    "return {'findings': Overwrite([{'id': 'f1'}])}",
    "return {'findings': [Issue(each) for each in PAGES[state['rounds']]]}",
    "return {'findings': BATCHES.get(state['rounds'], [])}",
    "return {'findings': [Issue(PAGES.pop()[0])]}",
)
def test_new_ids_or_none(spelling):
    assert_sound(reviewed(spelling))
    if "'id'" in spelling or "Issue" in spelling:
        assert lint(reviewed(spelling, "Issue")) == []


def test_handing_the_state_back_changes_no_id():
    source = reviewed("return {'findings': [{'id': state['clauses'][0]}]}")
    assert_faulty(
        source.replace('state: {"rounds"', 'state: {**state, "findings": [], "rounds"'), "replayed-append"
    )


def test_no_cycle():
    source = reviewed("return {'findings': [{'id': 'f1'}]}")
    assert_sound(source.replace('"inspect" if', '"count" if'))


def test_messages_are_left_alone():
    source = reviewed("return {'findings': [AIMessage('Hi', id='m1')]}", "AnyMessage")
    assert lint(source) == []
