"""Random plans of graphs that mix loops, subgraphs, fan-outs, branches, retries and repeated calls."""

from dataclasses import dataclass

from hypothesis import strategies as st

DEEPEST = 3
MOST_WORK = 24
CALLS = ("once", "in turn", "together")


@dataclass(frozen=True)
class Work:
    flaky: bool


@dataclass(frozen=True)
class Subgraph:
    plan: "Plan"
    retried: bool
    calls: str = "once"
    """How middleware calls it: see CALLS."""


@dataclass(frozen=True)
class FanOut:
    plan: "Plan"
    retried: bool
    width: int
    concurrency: int
    first_instance_fails: bool
    calls: str = "once"
    calls_each_instance: bool = False


@dataclass(frozen=True)
class Branches:
    plans: tuple["Plan", ...]
    retried: bool


@dataclass(frozen=True)
class Plan:
    """Steps in a row. The last leads back to `loop_to` until it has run `rounds` times."""

    steps: tuple[Work | Subgraph | FanOut | Branches, ...]
    rounds: int
    loop_to: int


@st.composite
def plans(draw, depth=0, budget=MOST_WORK):
    """A plan whose nodes run at most `budget` times in all, retries apart."""
    rounds = draw(st.integers(1, min(3, max(1, budget // 2))))
    count = draw(st.integers(1, min(3, budget // rounds)))
    steps = tuple(draw(_steps(depth, budget // (rounds * count))) for _ in range(count))
    return Plan(steps, rounds, draw(st.integers(0, count - 1)))


@st.composite
def _steps(draw, depth, budget):
    kinds = [Work] if depth == DEEPEST else [Work, Subgraph, FanOut] + [Branches] * (budget > 1)
    kind = draw(st.sampled_from(kinds))
    if kind is Work:
        return Work(flaky=draw(st.booleans()))
    retried = draw(st.sampled_from([False, False, True]))
    if kind is Branches:
        return Branches(tuple(draw(plans(depth + 1, budget // 2)) for _ in range(2)), retried)
    calls = draw(st.sampled_from(["once", *CALLS])) if budget > 1 else "once"
    if calls != "once":
        budget //= 2
    if kind is Subgraph:
        return Subgraph(draw(plans(depth + 1, budget)), retried, calls)
    width = min(budget, draw(st.sampled_from([2, 3, 1, 0])))
    return FanOut(
        draw(plans(depth + 1, budget // max(1, width))),
        retried,
        width,
        concurrency=draw(st.integers(1, 3)),
        first_instance_fails=draw(st.sampled_from([False, False, True])),
        calls=calls,
        calls_each_instance=draw(st.booleans()),
    )
