"""An order flow whose rush orders are saved under the wrong version. Needs openarmature."""

import asyncio

from openarmature.checkpoint import InMemoryCheckpointer
from openarmature.graph import END, GraphBuilder, State


class Order(State):
    schema_version = "v1"
    total: int = 0


class RushOrder(Order):
    schema_version = "v2"


async def price(order: Order):
    return {"total": 30}


async def saved_version():
    (run,) = await store.list()
    return (await store.load(run.invocation_id)).schema_version


store = InMemoryCheckpointer()
builder = GraphBuilder(Order).add_node("price", price).add_edge("price", END).set_entry("price")
graph = builder.with_checkpointer(store).compile()
asyncio.run(graph.invoke(RushOrder()))
print(f"RushOrder is {RushOrder.schema_version}, and was saved as {asyncio.run(saved_version())}")
