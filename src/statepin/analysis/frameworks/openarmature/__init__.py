"""OpenArmature."""

PACKAGES = ("openarmature",)
KEYWORDS = {"openarmature": ("GraphBuilder", "CompiledGraph", "State")}
BUILDING = (
    "add_node", "add_subgraph_node", "add_fan_out_node", "add_parallel_branches_node", "add_edge",
    "add_conditional_edge", "add_middleware", "set_entry", "with_checkpointer", "with_state_migration",
    "with_state_migrations",
)  # fmt: skip
GRAPH_METHODS = (*BUILDING, "compile", "invoke", "attach_checkpointer")
