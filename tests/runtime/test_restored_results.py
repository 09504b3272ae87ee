"""A finished instance's result is held against the parent's field, but no sound resume is refused."""

import operator
from collections.abc import Sequence
from typing import Annotated

import pytest
from pydantic import BaseModel, BeforeValidator, Field

from statepin_runtime import append, concat_flatten, dedupe_append
from statepin_runtime.checkpoint import CheckpointRecordInvalid
from tests.runtime.graphs import Crash, chain, compiled, crash, crash_and_resume, fan_out, state_class

Worker = state_class(item=(int, 0), out=(int, 0))


class Finding(BaseModel):
    id: int


def merge_findings(prior, update):
    return list({finding.id: finding for finding in prior + update}.values())


def to_findings(numbers):
    return [Finding(id=n) if isinstance(n, int) else n for n in numbers]


def spread(target, default, work, **options):
    cls = state_class(items=(list[int], [1, 2, 3]), results=(target, default))
    return chain(cls, spread=fan_out(chain(Worker, work=work), **options)), cls()


def echo(*, at):
    return Crash(lambda state: {"out": state.item}, at=at)


CHANGED = {
    "optional": Annotated[list[str] | None, append],
    "sequence": Sequence[str],
    "tuple": tuple[str, ...],
    "operator.add": Annotated[list[str], operator.add],
    "own reducer": Annotated[list[Finding], merge_findings],
    "keyed": Annotated[list[Finding], dedupe_append(lambda finding: finding.id)],
    "flattened": Annotated[list[int], concat_flatten],
    "item constraint": list[Annotated[int, Field(gt=1)]],
}


@pytest.mark.parametrize("target", CHANGED.values(), ids=CHANGED)
async def test_a_changed_target_is_refused_before_any_node_runs(store, target):
    old, state = spread(list[int], [], echo(at=(2,)))
    run = await crash(compiled(old, store), state)
    work = echo(at=())
    with pytest.raises(CheckpointRecordInvalid, match=r"instance 0 of fan-out 'spread'.* field 'results'"):
        await compiled(spread(target, [], work)[0], store).invoke(None, resume_invocation=run)
    assert not work.calls


async def convert(state, next_):
    return {"results": to_findings((await next_(state))["results"])}


SOUND = {
    "fixed tuple": (tuple[int, int, int] | None, None, {}),
    "length": (Annotated[list[int], Field(min_length=3)], [0, 0, 0], {}),
    "sum": (Annotated[int, lambda total, more: total + sum(more)], 0, {}),
    "converting reducer": (Annotated[list[Finding], lambda old, new: old + to_findings(new)], [], {}),
    "reducer that needs all": (Annotated[list[str], lambda old, new: [str(new[2])]], [], {}),
    "converting validator": (Annotated[list[Finding], BeforeValidator(to_findings)], [], {}),
    "converting middleware": (list[Finding], [], {"middleware": [convert]}),
}


@pytest.mark.parametrize(("target", "default", "options"), SOUND.values(), ids=SOUND)
async def test_an_unchanged_graph_is_never_refused(store, target, default, options):
    builder, state = spread(target, default, echo(at=(2,)), **options)
    resumed = await crash_and_resume(builder, store, state)
    assert resumed == await builder.compile().invoke(state)


async def test_a_reducer_is_not_tried_on_results_that_fit(store):
    updates = []
    target = Annotated[list[int], lambda prior, update: updates.append(update) or prior + update]
    builder, state = spread(target, [], echo(at=(3,)))
    await crash_and_resume(builder, store, state)
    assert updates == [[1, 2, 3]]
