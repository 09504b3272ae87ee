"""Makes a graph at random, in an old and a new release, with the migration between them."""

import random
import re
from dataclasses import dataclass

FEATURES = ("pydantic", "delta", "sends", "join", "tasks", "two questions", "stop before", "agent")
SUBGRAPHS = ("", "node", "invoked", "stateful")
OPERATIONS = {
    "add field": "AddField('round', 0)",
    "add list": "AddField('tags', ['new'])",
    "rename field": "RenameField('notes', 'findings')",
    "rename log": "RenameField('log', 'trail')",
    "convert field": "ConvertField('amount', str)",
    "drop field": "DropField('draft')",
    "move class": "MoveClass('app.Item', 'app.Line')",
    "rename nested": "RenameField('item.qty', 'quantity')",
    "add nested": "AddField('item.unit', 'kg')",
    "rename review": "RenameNode('review', 'approve')",
    "rename sibling": "RenameNode('sibling', 'beside')",
    "rename first": "RenameNode('first', 'begin')",
    "rename worker": "RenameNode('work', 'labour')",
    "rename subgraph": "RenameNode('refund', 'repay')",
    "rename inner": "RenameNode('check', 'confirm', within='refund')",
    "rename inner field": "RenameField('memo', 'remark', within='refund')",
    "add join": "",
}
NEEDS = {"rename worker": "sends", "rename subgraph": "subgraph", "rename inner": "subgraph"}
NEEDS["rename inner field"] = "subgraph"
NAMES = {
    "rename field": ("notes", "findings"),
    "rename log": ("log", "trail"),
    "move class": ("Item", "Line"),
    "rename nested": ("qty", "quantity"),
    "rename review": ("review", "approve"),
    "rename sibling": ("sibling", "beside"),
    "rename first": ("first", "begin"),
    "rename worker": ("work", "labour"),
    "rename subgraph": ("refund", "repay"),
    "rename inner": ("check", "confirm"),
    "rename inner field": ("memo", "remark"),
}

# A line that ends in a tag is there only with, or for "not" without, that feature or change.
TEMPLATE = """
from langchain.agents import create_agent  # agent
from langchain.agents.middleware import HumanInTheLoopMiddleware  # agent
from langchain_core.language_models import BaseChatModel  # agent
from langchain_core.messages import AIMessage  # agent
from langchain_core.outputs import ChatGeneration, ChatResult  # agent
from langgraph.channels import DeltaChannel
from langgraph.func import task
RUNS = []
INPUT = {"text": "words"}

@dataclass
class @Item:
    @qty: int
    unit: str  # add nested

def extend(old, updates):
    return [*old, *(each for update in updates for each in update)]

class State(BaseModel):  # pydantic
class State(TypedDict):  # not pydantic
    text: str
    @log: Annotated[list[str], DeltaChannel(extend, snapshot_frequency=4)]  # delta
    @log: Annotated[list[str], operator.add]  # not delta
    @notes: list[str] = ~[]
    amount: str = ~""  # convert field
    amount: int = ~0  # not convert field
    item: @Item | None = ~None
    draft: str = ~""  # not drop field
    round: int = ~0  # add field
    tags: list[str] = ~["new"]  # add list

def start_it(state):
    update = {"@log": ["started"], "amount": 3, "item": @Item(2)}  # not add nested
    update = {"@log": ["started"], "amount": 3, "item": @Item(2, "kg")}  # add nested
    update["amount"] = "3"  # convert field
    update["round"] = 0  # add field
    update["tags"] = ["new"]  # add list
    return update

def again(state):
    return {"@log": ["again"]}

def run_beside(state):
    RUNS.append("beside")
    return {"@notes": ["noted"], "@log": ["beside"]}  # drop field
    return {"@notes": ["noted"], "@log": ["beside"], "draft": "rough"}  # not drop field

@task
def charge(cents):
    RUNS.append("charge")
    return @Item(cents)  # not add nested
    return @Item(cents, "kg")  # add nested

def ask_twice(state):
    charge(5).result()  # tasks
    answers = [interrupt("manager approves")]
    answers.append(interrupt("finance approves"))  # two questions
    return {"@log": answers}

def fan_out(state):  # sends
    return [Send("@work", {"text": text}) for text in ("quiet", "loud", "calm")]  # sends

class Job(TypedDict):  # sends
    text: str  # sends

def do_work(job: Job):  # sends
    RUNS.append(job["text"])  # sends
    return {"@log": [interrupt("go on") if job["text"] == "loud" else job["text"]]}  # sends

class Inner(TypedDict):
    @memo: str
    verdict: str

def prepare(state):
    RUNS.append("prepare")
    return {"@memo": "prepared"}

def ask_inside(state):
    RUNS.append(state["@memo"] + interrupt("inner approves"))

steps = StateGraph(Inner).add_node("prepare", prepare).add_node("@check", ask_inside)  # subgraph
steps.add_edge(START, "prepare").add_edge("prepare", "@check")  # subgraph
inner = steps.compile(checkpointer=True)  # stateful
inner = steps.compile()  # node
inner = steps.compile()  # invoked

def invoke_inner(state):  # invoked
    inner.invoke({"verdict": ""})  # invoked

class Model(BaseChatModel):  # agent
    _llm_type = "scripted"  # agent
    def bind_tools(self, tools, **options):  # agent
        return self  # agent
    def _generate(self, messages, *_, **options):  # agent
        calls = [{"name": "cancel", "args": {}, "id": "1"}] if len(messages) == 1 else []  # agent
        return ChatResult(generations=[ChatGeneration(message=AIMessage("", tool_calls=calls))])  # agent

def cancel():  # agent
    "Cancels."  # agent
    RUNS.append("cancel")  # agent

asking = HumanInTheLoopMiddleware({"cancel": True})  # agent
agent = create_agent(Model(), [cancel], middleware=[asking])  # agent

def delegate(state):  # agent
    return {"@log": [str(len(agent.invoke({"messages": ["hi"]})["messages"]))]}  # agent

def sum_up(state):
    seen = [$@notes, $amount * 2, $item.@qty, isinstance($item, @Item), len($@log)]
    seen.append($item.unit)  # add nested
    seen.append($round)  # add field
    seen.append($tags)  # add list
    return {"text": repr(seen)}

def build(saver):
    builder = StateGraph(State).add_node("@first", start_it).add_node("again", again)
    builder.add_edge(START, "@first").add_edge("@first", "again")
    builder.add_node("@review", ask_twice).add_node("@sibling", run_beside).add_node("last", sum_up)
    builder.add_edge("again", "@review").add_edge("again", "@sibling")
    builder.add_node("@work", do_work).add_conditional_edges("again", fan_out, ["@work"])  # sends
    builder.add_node("@refund", inner).add_edge("again", "@refund")  # node
    builder.add_node("@refund", inner).add_edge("again", "@refund")  # stateful
    builder.add_node("@refund", invoke_inner).add_edge("again", "@refund")  # invoked
    builder.add_node("delegate", delegate).add_edge("again", "delegate")  # agent
    builder.add_edge(["@review", "@sibling"], "last")  # join
    builder.add_edge("@review", "last")  # not join
    builder.add_node("never", again).add_node("nor", again).add_edge(["never", "nor"], "@review")  # add join
    return builder.compile(checkpointer=saver, interrupt_before=["last"])  # stop before
    return builder.compile(checkpointer=saver)  # not stop before
"""


@dataclass
class Scenario:
    features: set[str]
    changes: list[str]
    answers: int
    """How many times the old release is resumed."""
    durability: str

    @property
    def operations(self):
        return [OPERATIONS[each] for each in self.changes if OPERATIONS[each]]

    def source(self, *, new):
        tags = self.features | set(self.changes if new else ())
        lines = []
        for line in TEMPLATE.splitlines():
            code, _, tag = line.partition("  # ")
            if not tag or (tag.removeprefix("not ") in tags) != tag.startswith("not "):
                lines.append(code)
        text = "\n".join(lines)
        for change, (old, renamed) in NAMES.items():
            text = re.sub(rf"@{old}\b", renamed if change in tags else old, text)
        if "pydantic" in tags:
            return re.sub(r"\$(\w+)", r"state.\1", text).replace("= ~", "= ")
        return re.sub(r" = ~.*", "", re.sub(r"\$(\w+)", r'state["\1"]', text))


def scenario(seed):
    chance = random.Random(seed)
    features = {each for each in FEATURES if chance.random() < (0.2 if each == "agent" else 0.5)}
    if subgraph := chance.choice(SUBGRAPHS):
        features |= {subgraph, "subgraph"}
    possible = [each for each in OPERATIONS if NEEDS.get(each, each) in (*features, each)]
    chosen = chance.sample(possible, chance.choice([1, 1, 2, 3, 8]))
    changes = [each for each in OPERATIONS if each in chosen]
    # Inner names are given before the subgraph's own node is renamed.
    changes.sort(key=lambda each: each == "rename subgraph")
    return Scenario(features, changes, chance.choice([0, 0, 1, 1, 2]), chance.choice(["sync", "exit"]))
