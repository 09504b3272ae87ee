"""The lock has the same bytes, and there is no finding, however one schema is written."""

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.evolution.support import data, enum, findings, langgraph, lock_of, model, typed

LEAVES = [
    ["int", "builtins.int", "Annotated[int, 'note']"],
    ["str", "Text"],
    ["datetime", "dt.datetime"],
    ["Any", "typing.Any"],
    ["Item", "Thing"],
    ["Tone"],
    ["Other"],
    ["Literal['a', 'é']", 'Literal["\\xe9", "a"]', "typing.Union[Literal['é'], Literal['a']]"],
]
FORMS = [
    ["list[{0}]", "typing.List[{0}]", "list[\n  {0}\n]"],
    ["Sequence[{0}]", "typing.Sequence[{0}]"],
    ["dict[str, {0}]", "typing.Dict[ str,{0} ]"],
    ["tuple[{0}, ...]", "typing.Tuple[{0}, ...]"],
    ["Optional[{0}]", "{0} | None", "None | {0}", "typing.Union[None, {0}]"],
    ["typing.Union[{0}, {1}]", "{1} | {0}", "({0}) | {1} | {0}"],
]
SHAPES = st.recursive(
    st.tuples(st.sampled_from(LEAVES)),
    lambda inner: st.tuples(st.sampled_from(FORMS), inner, inner),
    max_leaves=4,
)


def spelled(shape, random):
    spellings, *parts = shape
    return random.choice(spellings).format(*(spelled(part, random) for part in parts))


def written(shapes, kind, random):
    def shuffled(*lines):
        return random.sample(lines, len(lines))

    fields = []
    for number, shape in enumerate(shapes):
        text = spelled(shape, random)
        fields.append(f"f{number}: {random.choice([text, repr(text.replace(chr(10), ''))])}")
    before = "\n" * random.randrange(3) + "import builtins, typing, datetime as dt\nText = str\n"
    before += enum("Tone", *shuffled("A = 1", "B = 2")) + data("Item", *shuffled("a: int", "b: Tone"))
    before += data("Other", "a: str")
    source = langgraph(*shuffled(*fields), before=f"{before}Thing = Item  # an alias\n", kind=kind)
    return source.replace("    ", random.choice(["    ", "  ", "\t"])).replace(
        "\n", random.choice(["\n", "\r\n"])
    )


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(st.lists(SHAPES, min_size=1, max_size=4), st.sampled_from([typed, model, data]), st.randoms())
def test_spelling_order_and_layout_change_nothing(shapes, kind, random):
    one, other = written(shapes, kind, random), written(shapes, kind, random)
    assert lock_of(one) == lock_of(other)
    assert b"?" not in lock_of(one)
    assert findings(one, other) == []
