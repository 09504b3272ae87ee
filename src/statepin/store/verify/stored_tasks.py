"""Verifies what is stored for the tasks of a step that hasn't ended: writes, answers, results and calls."""

import re
from collections.abc import Iterator

from statepin.evolution.diff.nodes import has_lost_tool
from statepin.model.calls import LONGEST_QUESTION
from statepin.model.graph import Graph, NodeKind
from statepin.model.replay import Replay, replays
from statepin.store.records import StoredFrame, StoredObject, Task
from statepin.store.task_ids import BRANCH, Step, join_channel
from statepin.store.verify.verdict import NODE_CHANGED, PAUSE_CHANGED, TOOL_CHANGED, Cause, Impact
from statepin.store.verify.waiting_nodes import is_lost

_ENOUGH_OF_A_LABEL = 0.6


class TaskVerifier:
    """Checks the tasks of one graph's threads."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._replays = {each.owner: each for each in replays(graph)}

    def causes(self, frame: StoredFrame) -> Iterator[Cause]:
        """Yields a cause for each thing that a resume wouldn't find, or would hand to another call."""
        if frame.step is None or not frame.tasks:
            return
        for task in (each for each in frame.tasks if each.id):
            yield from self._identity(frame.step, task)
            if not task.done and (replay := self._replays.get(task.node)):
                yield from _answers(replay, task)
                yield from _results(replay, frame.step, task)
        yield from self._tool_calls(frame)

    def _identity(self, step: Step, task: Task) -> Iterator[Cause]:
        graph, name = self._graph, task.node
        if task.done and is_lost(graph, name):
            message = f"`{name}` has finished, but is gone, so what it wrote will be lost"
            yield Cause(NODE_CHANGED, Impact.LOSES, message, graph.location)
        joins = graph.joins_into(name)
        if (
            task.sent
            or joins is None
            or graph.prebuilt
            or not graph.all_nodes_known
            or not graph.nodes_named(name)
        ):
            return
        triggers = [BRANCH + name, *(join_channel(each, name) for each in joins)]
        # A list of one node is a join too, which the source doesn't tell from an edge.
        lone = [join_channel([each.source], name) for each in graph.edges_into(name)]
        if task.id not in (
            step.node_task(name, each) for each in (triggers, *([*triggers, one] for one in lone))
        ):
            fate = "it will run again" if task.done else "its pause and its answers will be lost"
            is_sure = (task.done or task.paused) and not any(each.when for each in graph.edges_into(name))
            if task.done or task.paused or task.results:
                message = f"the joins into `{name}` have changed, and with them its id, so {fate}"
                effect = Impact.LOSES if is_sure else Impact.UNDECIDED
                yield Cause(NODE_CHANGED, effect, message, graph.nodes_named(name)[0].location)

    def _tool_calls(self, frame: StoredFrame) -> Iterator[Cause]:
        graph = self._graph
        runners = [node for node in graph.nodes if node.kind is NodeKind.TOOLS]
        messages = frame.values.get(graph.framework.chat.conversation_key)
        for name in _unanswered_calls(messages) if runners and isinstance(messages, list) else ():
            if all(has_lost_tool(graph, node.name, name) for node in runners):
                may_be_built_in = graph.prebuilt and any(
                    each.kind is NodeKind.BUILT_IN and not each.asks and "." in each.name
                    for each in graph.nodes
                )
                message = (
                    f"it holds a call of the tool `{name}`, which is gone, so the call will get an error"
                )
                # A library's middleware may bring tools of its own.
                effect = Impact.UNDECIDED if may_be_built_in else Impact.LOSES
                yield Cause(TOOL_CHANGED, effect, message, runners[0].location, in_loading=may_be_built_in)


def _unanswered_calls(messages: list[object]) -> list[str]:
    names: dict[object, str] = {}
    for message in messages:
        fields = message.payload if isinstance(message, StoredObject) else message
        if isinstance(fields, dict) and "tool_call_id" in fields:
            names.pop(fields["tool_call_id"], None)
        elif isinstance(fields, dict):
            names = {
                each.get("id"): str(each.get("name"))
                for each in fields.get("tool_calls") or ()
                if isinstance(each, dict)
            }
    return list(dict.fromkeys(names.values()))


def _answers(replay: Replay, task: Task) -> Iterator[Cause]:
    """The question that a thread waits at should be the one after its answers."""
    calls = [(at, call) for chain in replay.questions for at, call in enumerate(chain)]
    if not task.paused or not calls or any(call.loops for _, call in calls):
        return
    asked = {*_words(task.question)}
    # A long text is recorded only in part, so its last word may be cut.
    labels = [
        (at, call, _words(call.question)[: -1 if len(call.question) >= LONGEST_QUESTION else None])
        for at, call in calls
    ]
    alike = [(len(words), at, call) for at, call, words in labels if words and asked.issuperset(words)]
    best = [(at, call) for size, at, call in alike if size == max(each[0] for each in alike)]
    if best and all(at != task.answers for at, _ in best):
        at, call = best[0]
        is_sure = at < task.answers or all(not each.when for number, each in calls if number < at)
        message = f"the pauses of `{task.node}` have moved, so its answers will go to other questions"
        yield Cause(PAUSE_CHANGED, Impact.LOSES if is_sure else Impact.UNDECIDED, message, call.location)
    elif not best and len({at for at, _ in calls}) > 1:
        # A label may have words that the question lacks, such as the key of a value in it.
        shares = [(len(asked & {*words}) / len({*words}), at) for at, _, words in labels if words]
        if shares and not (max(shares)[0] >= _ENOUGH_OF_A_LABEL and max(shares)[1] == task.answers):
            message = f"what it was asked matches no pause of `{task.node}`, so its answers may go to others"
            yield Cause(PAUSE_CHANGED, Impact.UNDECIDED, message, calls[0][1].location)


def _words(value: object) -> list[str]:
    if isinstance(value, StoredObject):
        return _words(value.payload)
    if isinstance(value, dict | list):
        return [
            word
            for part in (map(list, value.items()) if isinstance(value, dict) else value)
            for word in _words(part)
        ]
    return re.findall(r"[^\W\d]+", value) if isinstance(value, str) else []


def _results(replay: Replay, step: Step, task: Task) -> Iterator[Cause]:
    calls = [(at, call) for chain in replay.tasks for at, call in enumerate(chain)]
    inside = step.inside(task.node, task.id)
    is_fixed = not any(call.loops or call.when for _, call in calls)
    for index, stored in task.results if calls else ():
        same = [(at, call) for at, call in calls if inside.called_task(call.task, task.path, index) == stored]
        if same and is_fixed and all(at != index for at, _ in same):
            message = f"the task `{same[0][1].task}` has moved in `{task.node}`, so it will run again"
            yield Cause(PAUSE_CHANGED, Impact.LOSES, message, same[0][1].location)
        elif not same:
            message = (
                f"it holds the result of a task that `{task.node}` isn't seen to start, so that may run again"
            )
            yield Cause(PAUSE_CHANGED, Impact.UNDECIDED, message, calls[0][1].location)
