from tests.rules.state.spellings import assert_faulty, assert_sound, each, function, lint, program

RULE = "duplicated-accumulator"
TRIP = """
class Trip(TypedDict, total=False):
    stops: Annotated[list[str], operator.add]
    city: str
"""
RUN = """
builder.add_edge(START, "node")
assert builder.compile().invoke({"stops": ["port"], "city": "Oslo"})["stops"].count("port") == 1
"""
ECHO = 'def echo(state): return {"stops": state["stops"] + ["hill"]}'


def trip(body, schema=TRIP):
    return program(schema, function("node(state)", body), "builder = StateGraph(Trip).add_node(node)", RUN)


@each(
    "return state",
    "return {**state}",
    "return {**state, 'city': 'Rome'}",
    "return dict(state)",
    "return dict(state, city='Rome')",
    "return state.copy()",
    "return copy.deepcopy(state)",
    "return state | {'city': 'Rome'}",
    "return Trip(**state)",
    "return Command(update=state)",
    "return Command(update={**state, 'city': 'Rome'})",
    "state['city'] = 'Rome'\nreturn state",
    "state['stops'].append('hill')\nreturn state",
    "state['stops'] += ['hill']\nreturn state",
    "state['stops'] = state['stops'] + ['hill']\nreturn state",
    "state.update(city='Rome')\nreturn state",
    "new = state.copy()\nnew['city'] = 'Rome'\nreturn new",
    "if state['city']:\n    return state\nreturn {}",
    "return {'stops': state['stops']}",
    "return {'stops': ['hill'] + state['stops']}",
    "return {'stops': [*state['stops'], 'hill']}",
    "return {'stops': state.get('stops', []) + ['hill']}",
    "return {'stops': (state.get('stops') or []) + ['hill']}",
    "return {'stops': list(state['stops']) + ['hill']}",
    "return {'stops': state['stops'][:] + ['hill']}",
    "return {'stops': sorted(state['stops'])}",
    "return {'stops': state['stops'][-5:]}",
    "return {'stops': (state['stops'] + ['hill'])[-20:]}",
    "return {'stops': [stop for stop in state['stops'] if stop != 'lake']}",
    "return {'stops': [stop for stop in state['stops']] + ['hill']}",
    "return {'stops': operator.add(state['stops'], ['hill'])}",
    "return {'stops': state['stops'] + ['hill'] if state['city'] else []}",
    "return dict(stops=state['stops'] + ['hill'])",
    "return Trip(stops=state['stops'] + ['hill'])",
    "return [Command(update={'stops': state['stops']})]",
    "return Command(update=[('stops', state['stops'])])",
    "stops = state['stops']\nstops.append('hill')\nreturn {'stops': stops}",
    "stops = state['stops'].copy()\nstops += ['hill']\nreturn {'stops': stops}",
    "stops = list(state.get('stops', []))\nfor each in 'ab':\n    stops.append(each)\n"
    "return {'stops': stops}",
    "stops = []\nstops.extend(state['stops'])\nreturn {'stops': stops}",
    "stops: list[str] = state['stops']\nreturn {'stops': stops}",
    "stops, city = state['stops'], state['city']\nreturn {'stops': stops + [city]}",
    "update = {}\nupdate['stops'] = state['stops'] + ['hill']\nreturn update",
    "update = {'city': 'Rome'}\nupdate.update({'stops': state['stops']})\nreturn update",
    "key = 'stops'\nreturn {key: state[key]}",
    "def plus(items, item):\n    return [*items, item]\nreturn {'stops': plus(state['stops'], 'hill')}",
    "def update(given):\n    return {**given, 'city': 'Rome'}\nreturn update(state)",
    "try:\n    raise ValueError\nexcept ValueError:\n    return {**state, 'city': ''}",
    "return typing.cast(Trip, state)",
)
def test_old_contents_in_the_update(spelling):
    assert_faulty(trip(spelling), RULE)


@each(
    "return {'stops': ['hill']}",
    "return {'stops': [state['stops'][-1] + '!']}",
    "return {'stops': [str(len(state['stops']))]}",
    "return {'stops': [stop.upper() for stop in state['stops']]}",
    "return {'stops': [stop for stop in ['hill'] if stop not in state['stops']]}",
    "return {'stops': Overwrite(state['stops'] + ['hill'])}",
    "return {'stops': {'__overwrite__': state['stops']}}",
    "return {'city': ' '.join(state['stops'])}",
    "return {**state, 'stops': ['hill']}",
    "return state | {'stops': []}",
    "return dict(state, stops=['hill'])",
    "state['stops'] = ['hill']\nreturn state",
    "new = dict(state)\ndel new['stops']\nreturn new",
    "new = {**state}\nnew.pop('stops', None)\nreturn new",
    "return {key: value for key, value in state.items() if key != 'stops'}",
    "stops = state['stops']\nstops = ['hill']\nreturn {'stops': stops}",
    "everything = state['stops'] + ['hill']\nreturn {'stops': everything[-1:]}",
    "old = state['stops']\neverything = old + ['hill']\nreturn {'stops': everything[len(old) :]}",
    "update = {'stops': state['stops']}\nupdate['stops'] = ['hill']\nreturn update",
    "def inner():\n    return state\ninner()\nreturn {}",
    "return {'stops': [stop for stop in state['stops'] + ['hill'] if stop not in state['stops']]}",
    "return None",
)
def test_only_what_is_new(spelling):
    assert_sound(trip(spelling))


def reduced_by(reducer):
    schema = f"{reducer}\nclass Trip(TypedDict):\n    stops: Annotated[list, reducer]\n    city: str"
    return trip("return {'stops': state['stops'] + ['hill']}", schema)


@each(
    "from operator import add as reducer",
    "reducer = operator.concat",
    "reducer = lambda old, new: old + new",
    "reducer = lambda old, new: (old or []) + (new or [])",
    "def reducer(old, new): return [*old, *new]",
    "def reducer(old, new): return operator.add(old, new)",
    "def reducer(old, new): return (old + new)[-50:]",
    "def reducer(old, new):\n    if old is None:\n        old = []\n    if not new:\n        return old\n"
    "    return old + new",
    "def reducer(old, new):\n    merged = list(old)\n    merged.extend(new)\n    return merged",
    "def reducer(old, new):\n    if not isinstance(new, list):\n        new = [new]\n    return old + new",
)
def test_reducers_that_add(spelling):
    assert_faulty(reduced_by(spelling), RULE)


@each(
    "reducer = lambda old, new: new",
    "reducer = 'a note'",
    "def reducer(old, new): return list(dict.fromkeys(old + new))",
    "def reducer(old, new): return sorted(set(old + new))",
    "def reducer(old, new): return list({each: each for each in old + new}.values())",
    "def reducer(old, new):\n    kept = {x: x for x in old + new}\n"
    "    return [kept[x] for x in sorted(kept)]",
    "def reducer(old, new): return old + [each for each in new if each not in old]",
    "def reducer(old, new):\n    merged = list(old)\n    for each in new:\n        if each not in merged:\n"
    "            merged.append(each)\n    return merged",
    "def reducer(old, new):\n    if new[: len(old)] == old:\n        return new\n    return old + new",
)
def test_reducers_that_do_not(spelling):
    assert_sound(reduced_by(spelling))


@each(
    "node = lambda state: {'stops': state['stops']}",
    "node = functools.partial(lambda stop, state: {'stops': [*state['stops'], stop]}, 'hill')",
    "def make(key):\n    def node(state):\n        return {key: state[key]}\n    return node\n"
    "node = make('stops')",
    "class Guide:\n    def __call__(self, state):\n        return echo(state)\nnode = Guide()",
    "class Guide:\n    def walk(self, state):\n        return echo(state)\nnode = Guide().walk",
    "class Guide:\n    @staticmethod\n    def walk(state):\n        return echo(state)\nnode = Guide.walk",
    "from langchain_core.runnables import RunnableLambda\nnode = RunnableLambda(echo)",
    "def logged(step):\n    @functools.wraps(step)\n    def wrapper(*args, **kwargs):\n"
    "        return step(*args, **kwargs)\n    return wrapper\nnode = logged(echo)",
    "def node(state, config):\n    return echo(state=state)",
    "node = StateGraph(Trip).add_node('a', lambda state: {}).add_edge(START, 'a').compile()",
    "inner = StateGraph(Trip).add_node('a', lambda state: {}).add_edge(START, 'a').compile()\n"
    "def node(state):\n    return inner.invoke(state)",
    "inner = StateGraph(Trip).add_node('a', lambda state: {}).add_edge(START, 'a').compile()\n"
    "def node(state):\n    return {'stops': inner.invoke({'stops': state['stops']})['stops']}",
)
def test_forms_of_node(spelling):
    assert_faulty(
        program(TRIP, ECHO, spelling, "builder = StateGraph(Trip).add_node('node', node)", RUN), RULE
    )


@each(
    "return state",
    "return {'stops': state.stops + ['hill']}",
    "return {'stops': getattr(state, 'stops', [])}",
    "return state.model_copy(update={'city': 'Rome'})",
    "return state.model_dump()",
    "return {**state.model_dump(), 'city': 'Rome'}",
    "return Trip(stops=[*state.stops, 'hill'])",
    "state.city = 'Rome'\nreturn state",
)
def test_pydantic_state(spelling):
    assert_faulty(
        trip(
            spelling,
            TRIP.replace("TypedDict, total=False", "BaseModel").replace("city: str", "city: str = ''"),
        ),
        RULE,
    )


@each(
    "return state.model_copy(update={'stops': []})",
    "return state.model_dump(exclude={'stops'})",
    "return state.model_dump(include={'city'})",
)
def test_pydantic_state_without_the_key(spelling):
    assert_sound(trip(spelling, TRIP.replace("TypedDict, total=False", "BaseModel")))


@each(
    "return state",
    "import dataclasses\nreturn dataclasses.replace(state, city='Rome')",
    "import dataclasses\nreturn dataclasses.asdict(state)",
)
def test_dataclass_state(spelling):
    assert_faulty(
        trip(spelling, TRIP.replace("class Trip(TypedDict, total=False)", "@dataclass\nclass Trip")), RULE
    )


def counting(update):
    return program(f"""
        Tally = TypedDict("Tally", {{"count": Annotated[int, operator.add]}})
        builder = StateGraph(Tally).add_node("node", lambda state: {{"count": {update}}})
        assert builder.add_edge(START, "node").compile().invoke({{"count": 5}})["count"] == 4
    """)


def test_a_counter():
    assert_faulty(counting("state['count'] - 1"), RULE)
    assert_sound(counting("min(state['count'], 4) - state['count']"))


def test_a_subgraph_that_is_only_given_an_empty_list():
    source = """
        inner = StateGraph(Trip).add_node("a", lambda state: {"stops": ["lake"]}).add_edge(START, "a")
        builder = StateGraph(Trip).add_node("node", inner.compile()).add_edge(START, "node")
        assert builder.compile().invoke({"stops": []})["stops"] == ["lake"]
    """
    assert_sound(program(TRIP, source))


def sent(payload):
    return program(
        TRIP,
        ECHO,
        f"""
        builder = StateGraph(Trip).add_node(echo).add_node("node", lambda state: None)
        builder.add_conditional_edges("node", lambda state: [Send("echo", {payload})])
        """,
        RUN,
    )


@each("state", "{**state, 'city': 'Rome'}", "{'stops': state['stops']}")
def test_a_send_that_forwards_the_field(spelling):
    assert_faulty(sent(spelling), RULE)


@each("{'stops': []}", "{**state, 'stops': []}")
def test_a_send_with_a_list_of_its_own(spelling):
    assert_sound(sent(spelling))


@each(
    "class Leg(TypedDict):\n    stops: list[str]\ninner = StateGraph(Leg)",
    "class City(TypedDict):\n    city: str\ninner = StateGraph(Trip, input_schema=City)",
    "class City(TypedDict):\n    city: str\ninner = StateGraph(Trip, output=City)",
)
def test_a_subgraph_that_does_not_hand_it_back(spelling):
    inner = "inner.add_node('a', lambda state: {'stops': ['lake']}).add_edge(START, 'a')"
    assert_sound(
        program(TRIP, spelling, inner, "builder = StateGraph(Trip).add_node('node', inner.compile())", RUN)
    )


@each(
    "class Flow(StateGraph): pass\nbuilder = Flow(Trip)\nbuilder.add_node('node', echo)",
    "class Flow(StateGraph):\n    def __init__(self):\n        super().__init__(Trip)\n"
    "        self.add_node('node', echo)\nbuilder = Flow()",
)
def test_a_subclass_of_the_builder(spelling):
    assert_faulty(program(TRIP, ECHO, spelling, RUN), RULE)


def test_across_modules():
    files = {
        "src/trips/__init__.py": "from .state import Trip",
        "src/trips/state.py": program(TRIP),
        "src/trips/nodes.py": ECHO,
        "src/trips/graph.py": program("""
            from . import Trip, nodes
            builder = StateGraph(Trip)
            for name, node in {"one": nodes.echo, "two": nodes.echo}.items():
                builder.add_node(name, node)
        """),
    }
    (finding,) = lint(files)
    assert (finding.rule, finding.location.path) == (RULE, "src/trips/nodes.py")
    assert [note.location.path for note in finding.related] == ["src/trips/state.py"]
