"""Random projects whose graphs, states and invocations are spread over files, and edits to them."""

MODULES = ["base", "extra", "wiring", "factory", "relay", "service", "main", "other", "pkg/tools", "test_app"]

VARIANTS = {
    "base": [
        "from openarmature.graph import State\nclass Order(State):\n"
        "    schema_version = 'v1'\n    total: int = 0\n",
        "import openarmature.graph as g\nclass Order(g.State):\n    schema_version = 'v2'\n",
        "from statepin_runtime import State\nclass Order(State):\n    schema_version: str = 'v1'\n",
        "from other import Order\n",
    ],
    "extra": [
        "from base import Order\nclass Rush(Order):\n    schema_version = 'v2'\n",
        "import base\nclass Rush(base.Order):\n    note: str = ''\n",
        "from base import *\nfrom other import Mixin\nclass Rush(Mixin, Order):\n    pass\n",
    ],
    "wiring": [
        "async def step(state):\n    return {'total': 1}\ndef wire(b):\n"
        "    return b.add_node('step', step)\n",
        "async def step(state):\n    return {'totl': 1}\ndef wire(b):\n"
        "    b.add_node('step', step)\n    return b\n",
        "def wire(b):\n    return b.with_state_migration('v7', 'v8', dict)\n",
    ],
    "factory": [
        "from openarmature.graph import GraphBuilder\nfrom base import Order\nfrom wiring import wire\n"
        "def build():\n    return wire(GraphBuilder(Order)).compile()\n",
        "from openarmature import graph\nimport base, wiring\n"
        "def build(kind=base.Order):\n    return wiring.wire(graph.GraphBuilder(kind)).compile()\n",
        "from openarmature.graph import GraphBuilder as B\nfrom extra import Rush\n"
        "def build():\n    return B(Rush).compile()\n",
    ],
    "relay": [
        "from factory import build as make\n",
        "import factory\ndef make():\n    return factory.build()\n",
        "from factory import *\nmake = build\n",
        "from factory import build\n_graph = build()\ndef make():\n    return _graph\n",
    ],
    "service": [
        "from relay import make\nclass Service:\n    def __init__(self):\n        self.graph = make()\n"
        "    async def run(self, order):\n        await self.graph.invoke(order)\n",
        "import relay\nclass Service:\n    async def run(self, order):\n"
        "        await relay.make().invoke(order)\n",
    ],
    "main": [
        "from service import Service\nfrom extra import Rush\nService().run(Rush())\n",
        "from relay import make\nimport extra\nasync def main():\n    await make().invoke(extra.Rush())\n",
        "from pkg.tools import launch\nfrom pkg import tools\nimport relay\n"
        "def main():\n    launch(relay.make())\n",
        "print('nothing')\n",
    ],
    "other": [
        "class Mixin:\n    schema_version = 'v9'\n",
        "from openarmature.graph import State\nclass Mixin:\n    pass\n"
        "class Order(State):\n    total: int = 0\n",
        "def broken(:\n",
    ],
    "pkg/tools": [
        "from extra import Rush\ndef launch(graph):\n    return graph.invoke(Rush())\n",
        "import operator\nfrom typing import Annotated, TypedDict\nfrom langgraph.graph import StateGraph\n"
        "class Log(TypedDict):\n    lines: Annotated[list, operator.add]\n"
        "log = StateGraph(Log).add_node('echo', lambda state: state).compile()\n",
    ],
    "test_app": [
        "from relay import make\ndef test_builds():\n    assert make()\n",
        "from relay import make\nfrom extra import Rush\nasync def test_runs():\n"
        "    await make().invoke(Rush())\n",
    ],
}


def random_project(random):
    return {f"{module}.py": random.choice(VARIANTS[module]) for module in MODULES}


def edit(files, random):
    """Rewrite, shift, delete, rename or restore one file."""
    module = random.choice(MODULES)
    path = f"{module}.py"
    action = random.choice(["rewrite"] * 5 + ["shift", "shift", "delete", "rename"])
    if action == "rewrite" or path not in files:
        files[path] = random.choice(VARIANTS[module])
    elif action == "shift":
        files[path] = "# one more line\n" + files[path]
    elif action == "delete":
        del files[path]
    else:
        files[random.choice([f"{module}/__init__.py", f"src/{path}", f"{module}_old.py"])] = files.pop(path)


def edit_around(files, random):
    """Add, rewrite or delete a file that may be a bystander, a new user, or one that hides a module."""
    name = random.choice(["note", "memo", "draft", "note", "base", "extra", "pkg", "tools"])
    path = f"{random.choice(['', 'pkg/', 'pkg/', 'src/'])}{name}.py"
    if path in files and random.random() < 0.5:
        del files[path]
    else:
        bystanders = ["", "import os\n", "from note import text\n", "from . import memo\n", "import base\n"]
        files[path] = random.choice([*bystanders, random.choice(VARIANTS[random.choice(MODULES)])])
