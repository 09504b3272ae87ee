"""unknown-key, state-mutation and unused-field."""

import pytest

from tests.rules.state.spellings import assert_faulty, assert_sound, each, function, lint, program, rules

ORDER = """
class Order(TypedDict, total=False):
    quantity: int
    total: int
    log: list
    totals_by_day: dict
"""
BUILD = 'builder = StateGraph(Order).add_node("node", node).add_edge(START, "node")'
PRICED = 'assert builder.compile().invoke({"quantity": 2}).get("total") == 6'


@each(
    "return {'KEY': 6}",
    "return dict(KEY=6)",
    "return Order(KEY=6)",
    "return Command(update={'KEY': 6}, goto=END)",
    "return {**state, 'KEY': 6}",
    "state['KEY'] = 6\nreturn state",
    "update = {}\nif state['quantity']:\n    update['KEY'] = 6\nreturn update",
    "update = {}\nupdate.update(KEY=6)\nreturn update",
    "update = {}\nupdate.setdefault('KEY', 6)\nreturn update",
    "return {'log': []} | {'KEY': 6}",
    "NAME = 'KEY'\nreturn {NAME: 6}",
    "return {name: 6 for name in ['KEY']}",
    "def priced(total):\n    return {'KEY': total}\nreturn {**priced(6), 'log': []}",
    "return {'KEY': 6} if state['quantity'] else {}",
)
def test_writes(spelling):
    source = program(ORDER, function("node(state)", spelling), BUILD, PRICED)
    assert_faulty(source.replace("KEY", "totl"), "unknown-key")
    assert_sound(source.replace("KEY", "total"))


@each(
    "return {'total': 6, 'totals_by_day': {'monday': 6}}",
    "scratch = {'net': 6}\nreturn {'total': scratch['net']}",
    "update = {'net': 6}\nupdate['total'] = update.pop('net')\nreturn update",
    "state['net'] = 6\nreturn {'total': state['net']}",
    "state = {'net': 6}\nreturn {'total': state['net']}",
    "view = {**state, 'net': 6}\nreturn {'total': view['net']}",
    "def helper():\n    return {'net': 6}\nreturn {'total': helper()['net']}",
    "return {'total': 6, '__interrupt__': []} if False else {'total': 6}",
)
def test_keys_that_are_not_the_states(spelling):
    assert_sound(program(ORDER, function("node(state)", spelling), BUILD, PRICED))


@each(
    "return {'total': state['KEY'] * 3}",
    "return {'total': state.get('KEY', 0) * 3}",
    "return {'total': (lambda order: order['KEY'])(state) * 3}",
    "order = state\nreturn {'total': int(f\"{order['KEY']}\") * 3}",
)
def test_reads(spelling):
    source = program(ORDER, function("node(state)", spelling), BUILD, PRICED)
    assert_faulty(source.replace("KEY", "qty"), "unknown-key", (KeyError, AssertionError))
    assert_sound(source.replace("KEY", "quantity"))


@each(
    "result = builder.compile().invoke({'KEY': 2})",
    "request = {'KEY': 2}\nresult = builder.compile().invoke(input=request)",
    "result = list(builder.compile().stream({'KEY': 2}, stream_mode='values'))[-1]",
    "result = asyncio.run(builder.compile().ainvoke(dict(KEY=2)))",
    "result = builder.compile().with_config(tags=[]).invoke({'KEY': 2})",
    "result = builder.compile().batch([{'KEY': 2}])[0]",
    "graph = builder.compile(InMemorySaver())\ngraph.update_state(THREAD, {'KEY': 2}, START)\n"
    "result = graph.invoke(None, THREAD)",
    "from langgraph.graph.state import CompiledStateGraph\ndef ask(graph: CompiledStateGraph):\n"
    "    request: Order = {'KEY': 2}\n    return graph.invoke(request)\n"
    "result = eval('ask')(builder.compile())",
    "def ask(graph):\n    return graph.invoke({'KEY': 2})\nresult = ask(builder.compile())",
    "class Shop:\n    def __init__(self):\n        self.graph = builder.compile()\n"
    "    def ask(self):\n        return self.graph.invoke({'KEY': 2})\nresult = Shop().ask()",
)
def test_inputs(spelling):
    node = "def node(state): return {'total': state.get('quantity', 0) * 3}"
    source = program(ORDER, node, BUILD, spelling, "assert result['total'] == 6")
    assert_faulty(source.replace("KEY", "qty"), "unknown-key")
    assert_sound(source.replace("KEY", "quantity"))


@each(
    "def later(state: Net): return {'total': state['net']}\n"
    "builder.add_node(later).add_edge('node', 'later')",
    "def route(state: Net): return 'later' if state['net'] else END\n"
    "builder.add_node('later', lambda state: {'total': 6}).add_conditional_edges('node', route)",
    "builder.add_node('later', lambda state: {'total': state['net']}, input=Net).add_edge('node', 'later')",
)
def test_keys_that_annotations_add(spelling):
    node = "class Net(TypedDict):\n    net: int\ndef node(state): return {'net': 6}"
    assert_sound(program(ORDER, node, BUILD, spelling, PRICED))


def test_a_send_may_carry_any_key():
    source = """
        builder = StateGraph(Order).add_node("node", lambda task: {"total": task["net"]})
        builder.add_conditional_edges(START, lambda state: Send("node", {"net": 6}))
    """
    assert_sound(program(ORDER, source, PRICED))


def test_a_write_to_the_parent():
    source = """
        class Inner(TypedDict):
            quantity: int
        inner = StateGraph(Inner).add_edge(START, "a")
        node = inner.add_node("a", lambda state: Command(graph=Command.PARENT, update={"KEY": 6})).compile()
    """
    assert_sound(program(ORDER, source, BUILD, PRICED).replace("KEY", "total"))
    assert_faulty(program(ORDER, source, BUILD, PRICED).replace("KEY", "totl"), "unknown-key")


def test_attributes_of_a_model():
    source = """
        class Order(BaseModel):
            quantity: int
            total: int = 0
            @property
            def net(self): return self.quantity * 3
        def node(state): return {"total": state.KEY if state.model_dump() and state.model_fields_set else 0}
    """
    assert_sound(program(source, BUILD, PRICED).replace("KEY", "net"))
    assert_faulty(program(source, BUILD, PRICED).replace("KEY", "gross"), "unknown-key", AttributeError)


@pytest.mark.parametrize(
    ("key", "is_slip"),
    [("totals", True), ("Total", True), ("to_tal", True), ("n_total", False), ("total2", False)],
)
def test_a_key_with_another_word_in_it_is_no_misspelling(key, is_slip):
    (finding,) = lint(program(ORDER, f"def node(state): return {{{key!r}: 1}}", BUILD))
    assert ("did you mean" in finding.help) == is_slip


def test_one_finding_for_a_key_names_the_nearest():
    (finding,) = lint(program(ORDER, "def node(state): return {'totl': state['totl']}", BUILD))
    assert "did you mean `total`?" in finding.help
    assert finding.related[0].message == "node reads `totl`"


@each(
    "from elsewhere import Base\nclass Order(Base):\n    total: int",
    "Order = dict",
)
def test_keys_that_cannot_be_known(spelling):
    assert lint(program(spelling, "def node(state): return {'net': 6}", BUILD)) == []


SAVED = """
graph = builder.compile(InMemorySaver())
start = {"quantity": 2, "total": 0, "log": [], "totals_by_day": {}}
graph.invoke(copy.deepcopy(start), THREAD, durability="sync")
assert graph.get_state(THREAD).values != start
"""
CHANGES = (
    "state['total'] = 6",
    "state['total'] += 6",
    "state.update(total=6)",
    "state.update({'total': 6})",
    "state['log'].append('priced')",
    "state.setdefault('log', []).append('priced')",
    "state['totals_by_day']['monday'] = 6",
    "log = state['log']\nlog.append('priced')",
    "def price(order):\n    order['total'] = 6\nprice(state)",
)


@each(*CHANGES)
def test_a_node_changes_and_does_not_return(spelling):
    for update in ("None", "{'quantity': state['quantity']}"):
        node = function("node(state)", f"{spelling}\nreturn {update}")
        assert_faulty(program(ORDER, node, BUILD, SAVED), "state-mutation")
    assert_sound(program(ORDER, function("node(state)", f"{spelling}\nreturn state"), BUILD, SAVED))


@each(*CHANGES)
def test_a_router_changes(spelling):
    route = function("route(state)", f"{spelling}\nreturn END")
    edge = "builder.add_conditional_edges('node', route)"
    assert_faulty(program(ORDER, route, "node = lambda state: {}", BUILD, edge, SAVED), "state-mutation")


@each(
    "state['total'] = 6\nreturn {'total': state['total']}",
    "state['total'] = 6\nreturn {'quantity': state['total']}",
    "state['total'] = 6\nreturn {'log': [str(state)]}",
    "state['log'].append('priced')\nreturn {'log': state['log']}",
    "log = list(state['log'])\nlog.append('priced')\nreturn {'total': len(log)}",
    "mine = dict(state)\nmine['total'] = 6\nreturn {'quantity': 1}",
    "total = state['total']\ntotal += 1\nreturn {'quantity': total}",
    "state = copy.deepcopy(state)\nstate['log'].append('priced')\nreturn {'quantity': 1}",
)
def test_scratch_and_copies(spelling):
    assert_sound(program(ORDER, function("node(state)", spelling), BUILD, SAVED))


def test_a_queue_that_is_popped():
    node = "def node(state): return {'total': state['log'].pop(0)}"
    check = """
        graph = builder.compile(InMemorySaver())
        graph.invoke({"log": [6]}, THREAD, durability="sync")
        assert graph.get_state(THREAD).values["log"] == []
    """
    assert_faulty(program(ORDER, node, BUILD, check), "state-mutation")


def test_a_key_that_only_another_branch_returns():
    body = "if state['quantity']:\n    state['total'] = 6\n    return {}\nreturn {'total': 1}"
    assert_faulty(program(ORDER, function("node(state)", body), BUILD, SAVED), "state-mutation")


def test_a_router_that_prepares_a_send():
    source = """
        def route(state):
            state["quantity"] *= 3
            return Send("node", state)
        builder = StateGraph(Order).add_node("node", lambda task: {"total": task["quantity"]})
        builder.add_conditional_edges(START, route)
    """
    assert_sound(program(ORDER, source, PRICED))


def unused(builder, body="return {'total': state['quantity']}"):
    schemas = """
        class Result(TypedDict):
            total: int
        class Order(Result):
            quantity: int
            note: str
    """
    source = program(schemas, "import elsewhere", function("node(state)", body), f"{builder}.add_node(node)")
    return [finding.message.split("`")[1] for finding in lint(source, ["unused-field"])]


def test_unused_fields():
    noted = "return {'total': state['quantity'], 'note': ''}"
    assert unused("StateGraph(Order)") == ["note"]
    assert unused("StateGraph(Order)", noted) == []
    assert unused("StateGraph(Order, output_schema=Result)", noted) == ["note"]
    assert unused("StateGraph(Order)", "return {'total': elsewhere.price(state)}") == []
    assert unused("StateGraph(Order).add_conditional_edges('node', lambda state: state['note'])") == []


def test_unused_field_is_off_by_default():
    assert rules(program(ORDER, "node = lambda state: {}", BUILD)) == []
