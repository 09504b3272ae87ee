"""The names by which OpenArmature's graphs are found."""

PACKAGES = ("openarmature",)
DISTRIBUTIONS = ("openarmature",)
KEYWORDS = {"openarmature": ("GraphBuilder", "CompiledGraph", "State")}
WIRING = (
    "add_node", "add_subgraph_node", "add_fan_out_node", "add_parallel_branches_node", "add_edge",
    "add_conditional_edge", "add_middleware", "set_entry",
)  # fmt: skip
BUILDING = (*WIRING, "with_checkpointer", "with_state_migration", "with_state_migrations")
# Only statepin_runtime, which shares the rest of these names, has `invoke_for_outcome` and `resume`.
STARTING = ("invoke", "invoke_for_outcome")
GRAPH_METHODS = (*BUILDING, *STARTING, "compile", "resume", "attach_checkpointer")
