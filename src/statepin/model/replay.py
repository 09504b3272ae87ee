"""Lists the calls that a resume matches with what is stored by their order: pauses, and tasks."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeAlias

from statepin.model.calls import CallSite
from statepin.model.graph import Graph
from statepin.model.location import exclusive
from statepin.model.traversal import grouped

Chain: TypeAlias = tuple[CallSite, ...]
"""Calls that one run may make, in order."""

_MOST_CHAINS = 16


class Replay(NamedTuple):
    """The calls of one node, tool or task, each of which has its own count of them."""

    owner: str
    """The node's name, and then any tool's or task's, with slashes between."""
    questions: tuple[Chain, ...]
    tasks: tuple[Chain, ...]
    saved_tasks: tuple[Chain, ...]
    """Those that a pause may follow, so that their results wait in the store."""


def replays(graph: Graph) -> Iterator[Replay]:
    """Yields one for each node, tool and task that pauses or starts tasks."""
    for node in graph.lasting_nodes:
        runs = node.pausing_runs
        bodies = [(f"{node.name}/{tool.name}", tool.behaviour.calls) for tool in node.tools]
        for name, calls in bodies or [(node.name, node.behaviour.calls)]:
            pauses = [at for at, call in enumerate(calls) if call.pauses or call.location in runs]
            for owner, own in grouped(_owned(name, calls)).items():
                questions = [calls[at] for at in own if calls[at].pauses]
                tasks = [at for at in own if calls[at].task]
                saved = [calls[at] for at in tasks if pauses and at < pauses[-1]]
                if questions or tasks:
                    yield Replay(
                        owner, _chains(questions), _chains(calls[at] for at in tasks), _chains(saved)
                    )


def _owned(name: str, calls: tuple[CallSite, ...]) -> Iterator[tuple[str, int]]:
    running: list[CallSite] = []
    for position, call in enumerate(calls):
        running = [each for each in running if each.depth < call.depth]
        yield "/".join([name, *(each.task for each in running)]), position
        running += [call] if call.task else []


def _chains(calls: Iterable[CallSite]) -> tuple[Chain, ...]:
    """The longest runs of calls in which no two are in different arms of a branch."""
    chains: list[Chain] = [()]
    for call in calls:
        grown = [(*(each for each in chain if not exclusive(each.when, call.when)), call) for chain in chains]
        kept = [chain for chain, longer in zip(chains, grown, strict=True) if len(longer) <= len(chain)]
        found = dict.fromkeys([*kept, *grown])
        chains = [each for each in found if not any({*each} < {*other} for other in found)][:_MOST_CHAINS]
    return tuple(filter(None, chains))
