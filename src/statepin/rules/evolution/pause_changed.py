"""Finds pauses and tasks that have moved, so that what is stored for one would go to another."""

from collections.abc import Iterator, Sequence

from statepin.evolution.change import Break, Change, Comparison
from statepin.evolution.diff.order import first_shift
from statepin.model.calls import CallSite
from statepin.model.replay import Chain, replays
from statepin.model.traversal import grouped
from statepin.rules.rule import Rule

NAME = "pause-changed"
_LONGEST_QUOTE = 40


def check(comparison: Comparison) -> Iterator[Break]:
    """Reports each node, tool and task whose pauses or tasks no longer come in their stored order."""
    for change in comparison.changes:
        today = grouped((each.owner, each) for each in replays(change.new)) if change.old.replays else {}
        for old in change.old.replays:
            found = today.get(old.owner, [])
            yield from _questions(
                change, old.owner, old.questions, [c for each in found for c in each.questions]
            )
            yield from _tasks(change, old.owner, old.tasks, [c for each in found for c in each.tasks])


def _questions(change: Change, owner: str, old: Sequence[Sequence[str]], new: list[Chain]) -> Iterator[Break]:
    labels = [[call.question for call in chain] for chain in new]
    for shift in [*filter(None, (first_shift(chain, labels, may_reword=True) for chain in old))][:1]:
        call = new[shift.chain][shift.position]
        message = (
            f"the pauses of {owner} have moved, so an old thread's answer to {_quoted(shift.stored)} "
            f"{_will(call)} go to {_quoted(call.question)}"
        )
        advice = "answers go by position: keep the old pauses in order, and add new ones after them"
        yield change.broken(NAME, f"{owner}: pauses", call.location, message, advice, sure=not call.when)


def _tasks(change: Change, owner: str, old: Sequence[Sequence[str]], new: list[Chain]) -> Iterator[Break]:
    labels = [[call.task for call in chain] for chain in new]
    for chain in old:
        if shift := first_shift(chain, labels, may_reword=False):
            call = new[shift.chain][shift.position]
            moved = [name for name in chain[shift.position :] if name in labels[shift.chain]]
            fate = f"run {moved[0]} again" if moved else f"run {call.task}, though it has run {shift.stored}"
            message = f"the tasks of {owner} have changed, so an old thread {_will(call)} {fate}"
            advice = "results go by name and position: keep the old tasks in order, and add new ones last"
            is_sure = bool(moved) and not call.when
            yield change.broken(NAME, f"{owner}: tasks", call.location, message, advice, sure=is_sure)
            return


def _will(call: CallSite) -> str:
    return "may" if call.when else "will"


def _quoted(question: str) -> str:
    short = question if len(question) <= _LONGEST_QUOTE else f"{question[:_LONGEST_QUOTE]}..."
    return f'"{short}"' if question else "another pause"


RULE = Rule(NAME, check)
