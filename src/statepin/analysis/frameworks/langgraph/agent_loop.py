"""Lists the edges that the framework puts between an agent's nodes."""

from collections.abc import Sequence
from itertools import pairwise

from statepin.model.graph import END, START, Edge, EdgeKind, Node


def loop_of(model: Node, tools: Node | None, hooks: Sequence[Node]) -> tuple[Edge, ...]:
    """Returns the way round an agent when no hook jumps. The hooks are in the order of their middleware."""

    def named(*endings: str) -> list[str]:
        return list(dict.fromkeys(each.name for each in hooks if each.name.endswith(endings)))

    turn = [
        *named(".before_model", "pre_model_hook"),
        model.name,
        *reversed(named(".after_model", "post_model_hook")),
    ]
    leaving = [*reversed(named(".after_agent")), END]
    fixed = [*pairwise([START, *named(".before_agent"), *turn]), *pairwise(leaving)]
    fixed.append((tools.name, turn[0]) if tools else (turn[-1], leaving[0]))
    chosen = [(turn[-1], tools.name), (turn[-1], leaving[0])] if tools else []
    return tuple(
        Edge(source, target, kind, model.location)
        for kind, pairs in ((EdgeKind.STATIC, fixed), (EdgeKind.CHOICE, chosen))
        for source, target in pairs
    )
