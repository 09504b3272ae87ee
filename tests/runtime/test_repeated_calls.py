"""When middleware calls `next` more than once, a resume gives each call its own progress."""

import itertools

import pytest

from statepin_runtime import ExplicitMapping, NodeException, RetryConfig, RetryMiddleware
from statepin_runtime.graph import deterministic_backoff
from tests.runtime.graphs import Crash, chain, compiled, crash, crash_and_resume, fan_out, state_class
from tests.runtime.places import on_every_store

pytestmark = on_every_store

Text = state_class(lang=(str, ""), items=(list[str], ["a", "b"]), results=(list[str], []))
Word = state_class(lang=(str, ""), item=(str, ""), out=(str, ""))


def speaking(state, lang):
    return state.model_copy(update={"lang": lang})


async def both_languages(state, next_):
    english, german = await next_(speaking(state, "en")), await next_(speaking(state, "de"))
    return {"results": english["results"] + german["results"]}


async def german_if_english_fails(state, next_):
    try:
        return await next_(speaking(state, "en"))
    except NodeException:
        return await next_(speaking(state, "de"))


class Translate(Crash):
    def __init__(self, at):
        super().__init__(lambda state: {"out": f"{state.lang}:{state.item}"}, at=at)

    def since(self, count):
        return [f"{state.lang}:{state.item}" for state in self.calls[count:]]


def words(step):
    return fan_out(chain(Word, translate=step), inputs={"lang": "lang"})


def in_subgraph(step):
    crossing = ExplicitMapping(inputs={"lang": "lang"}, outputs={"results": "results"})
    return chain(Text, words=words(step)).compile(), crossing


@pytest.mark.parametrize(("node", "again"), [(words, ["de:b"]), (in_subgraph, ["en:a", "en:b", "de:b"])])
async def test_the_second_call_goes_on_from_its_own_progress(store, node, again):
    step = Translate(at=(4,))
    final = await crash_and_resume(chain(Text, n=node(step)).add_middleware(both_languages), store, Text())
    assert final.results == ["en:a", "en:b", "de:a", "de:b"]
    assert step.since(4) == again


@pytest.mark.parametrize("node", [words, in_subgraph])
async def test_a_fallbacks_progress_is_not_given_to_the_call_that_failed(store, node):
    builder = chain(Text, n=node(Translate(at=(1, 3)))).add_middleware(german_if_english_fails)
    assert (await crash_and_resume(builder, store, Text())).results == ["en:a", "en:b"]


@pytest.mark.parametrize("node", [words, in_subgraph])
async def test_a_retry_counts_as_the_same_call(store, node):
    step = Translate(at=(1, 3))
    retry = RetryMiddleware(RetryConfig(2, lambda error, state: True, deterministic_backoff(0)))
    await crash_and_resume(chain(Text, n=node(step)).add_middleware(retry), store, Text())
    assert step.since(3) == [":b"]


@pytest.mark.parametrize("node", [words, in_subgraph])
async def test_a_single_call_keeps_its_progress_though_its_state_is_never_the_same(store, node):
    step, clock = Translate(at=(2,)), itertools.count()

    async def stamp(state, next_):
        return await next_(speaking(state, str(next(clock))))

    await crash_and_resume(chain(Text, n=node(step)).add_middleware(stamp), store, Text())
    assert [state.item for state in step.calls] == ["a", "b", "b"]


async def test_progress_that_outlives_its_subgraphs_frame_is_not_taken_for_an_earlier_pass(store):
    step = Translate(at=(8, 10))
    looping = chain(
        Text,
        plan=lambda state: {"items": ["c", "d"] if state.results else ["a", "b"]},
        words=words(step),
        until=lambda state: state.items == ["c", "d"],
    )
    crossing = ExplicitMapping(inputs={"lang": "lang"}, outputs={"results": "results"})
    graph = compiled(chain(Text, n=(looping.compile(), crossing)).add_middleware(both_languages), store)
    await graph.resume(await crash(graph, Text(), resume_invocation=await crash(graph, Text())))
    assert step.since(10)[-4:] == ["de:a", "de:b", "de:c", "de:d"]
