"""Each verdict on a stored value is held against what LangGraph then hands to the node."""

import pytest

from tests.store.verify.deploys import changed

PROGRAM = """
{classes}
class Order({base}):
    item: {type}
    seen: {seen}

def pack(state): return {{"item": {value}}}
def ship(state): return {{"seen": {read}}}
INPUT = {{"item": {value}}}

def build(saver):
    builder = StateGraph(Order).add_node("pack", pack).add_node("ship", ship)
    builder.add_edge(START, "pack").add_edge("pack", "ship").add_edge("ship", END)
    return builder.compile(checkpointer=saver, interrupt_before=["ship"])
"""
MODEL = "class Part(BaseModel):\n    size: int\n"
DATACLASS = "@dataclass\nclass Part:\n    size: int\n"
TUPLE = "class Part(NamedTuple):\n    size: int\n"
ENUM = "class Tone(Enum):\n    DARK = 'dark'\n    PALE = 'pale'\n"
BOX = "class Box(BaseModel):\n    parts: dict[str, list[Part]]\n"
ADDED, REMOVED, RETYPED, MOVED = "unsafe-field-added", "field-removed", "field-retyped", "class-moved"
IN_A_BOX = "Box(parts={'secret-key': [Part(size=1)]})"


def program(base, classes, annotation, value):
    typed = base == "TypedDict"
    return PROGRAM.format(
        classes=classes,
        base=base,
        type=annotation,
        value=value,
        seen="NotRequired[str]" if typed else "str = ''",
        read="repr(state['item'])" if typed else "repr(state.item)",
    )


# The old classes, type and value; the edits; and the rule broken in a TypedDict and in a pydantic state.
CHANGES = {
    "widened": ("", "int", "1", ("item: int", "item: int | None"), None, None),
    "int to float": ("", "int", "1", ("item: int", "item: float"), None, None),
    "narrowed": ("", "int | None", "None", ("int | None", "int"), RETYPED, RETYPED),
    "narrowed, but not for this value": ("", "int | None", "1", ("int | None", "int"), None, None),
    "text that converts": ("", "str", "'7'", ("item: str", "item: int"), RETYPED, None),
    "text that doesn't": ("", "str", "'seven'", ("item: str", "item: int"), RETYPED, RETYPED),
    "text to a date": ("", "str", "'2024-01-02'", ("item: str", "item: date"), RETYPED, None),
    "a date": ("", "datetime", "datetime(2024, 1, 2, 3)", ("item: datetime", "item: str"), RETYPED, RETYPED),
    "list to set": ("", "list[int]", "[1]", ("list[int]", "set[int]"), RETYPED, None),
    "a set's items": ("", "set[str]", "{'a'}", ("set[str]", "set[int]"), RETYPED, RETYPED),
    "an empty list": ("", "list[str]", "[]", ("list[str]", "list[int]"), None, None),
    "a mapping's keys": ("", "dict[str, int]", "{'a': 1}", ("dict[str,", "dict[int,"), RETYPED, RETYPED),
    "a literal lost": ("", "Literal['a', 'b']", "'b'", ("'a', 'b'", "'a', 'c'"), RETYPED, RETYPED),
    "another literal lost": ("", "Literal['a', 'b']", "'a'", ("'a', 'b'", "'a', 'c'"), None, None),
    "a member lost": (ENUM, "Tone", "Tone('pale')", ("PALE = 'pale'", "WAN = 'wan'"), RETYPED, RETYPED),
    "a member renamed": (ENUM, "Tone", "Tone('pale')", ("PALE =", "WAN ="), None, None),
    "an enum renamed": (ENUM, "Tone", "Tone.PALE", ("Tone", "Shade"), MOVED, None),
    "a model renamed": (MODEL, "list[Part]", "[Part(size=1)]", ("Part", "Piece"), MOVED, None),
    "a model renamed, under Any": (MODEL, "Any", "[Part(size=1)]", ("Part", "Piece"), MOVED, MOVED),
    "a model renamed inside another": (MODEL + BOX, "Box", IN_A_BOX, ("Part", "Piece"), None, None),
    "an alias kept": (
        MODEL,
        "Part",
        "Part(size=1)",
        ("Part", "Piece", "class Order", "Part = Piece\nclass Order"),
        None,
        None,
    ),
    "a deep field added": (
        MODEL + BOX,
        "Box",
        IN_A_BOX,
        ("size: int", "size: int\n    mass: int"),
        ADDED,
        ADDED,
    ),
    "a deep default added": (
        MODEL + BOX,
        "Box",
        IN_A_BOX,
        ("size: int", "size: int\n    mass: int = 0"),
        None,
        None,
    ),
    "a deep field retyped": (MODEL + BOX, "Box", IN_A_BOX, ("size: int", "size: str"), RETYPED, RETYPED),
    "a dataclass gains a field": (
        DATACLASS,
        "Part",
        "Part(1)",
        ("size: int", "size: int\n    mass: int"),
        ADDED,
        ADDED,
    ),
    "a dataclass loses one": (DATACLASS, "Part", "Part(1)", ("size: int", "mass: int = 0"), REMOVED, None),
    "a named tuple gains one": (
        TUPLE,
        "Part",
        "Part(1)",
        ("size: int", "size: int\n    mass: int"),
        ADDED,
        ADDED,
    ),
}


@pytest.mark.parametrize("base", ["TypedDict", "BaseModel"])
@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_type(deploy, change, base):
    from pydantic import TypeAdapter, ValidationError

    classes, annotation, value, edits, *rules = CHANGES[change]
    rule = rules[base == "BaseModel"]
    old = program(base, classes, annotation, value)
    deploy.release(old).save()
    # The new release needs no input of its own, and records the very object that it is given.
    new = changed(
        old,
        *edits,
        "INPUT =",
        "GIVEN = []  #",
        "def ship(state): return",
        "def ship(state): return GIVEN.append(state) or",
    )

    broken = deploy.release(new).broken()

    assert [found for found, _ in broken] == [rule] * bool(rule)
    assert not any(word in str(broken) for word in ("secret", "seven", "pale"))
    try:
        deploy.resume()
    except ValidationError:
        assert rule
        return
    import app

    given = app.GIVEN[0]["item"] if base == "TypedDict" else app.GIVEN[0].item
    adapter = TypeAdapter(app.Order.__annotations__["item"])
    try:
        adapter.validate_python(given, strict=True)
        adapter.dump_python(given, warnings="error")
    except ValueError:
        assert rule
    else:
        assert not rule or (annotation == "Any" and given == [{"size": 1}])


@pytest.mark.parametrize(("kind", "value"), [("float", "0.5"), ("bytes", "b'a'")])
def test_a_member_of_an_enum_that_extends_a_type_is_of_that_type(deploy, kind, value):
    old = program("TypedDict", f"class Rate({kind}, Enum):\n    LOW = {value}\n", "Rate", "Rate.LOW")
    deploy.release(old).save()
    new = changed(
        old,
        "item: Rate",
        f"item: {kind}\n    rate: NotRequired[Rate]",
        "repr(state['item'])",
        f"str(state['item'] == {value})",
    )

    assert deploy.release(new).broken() == []
    assert deploy.resume()["seen"] == "True"


@pytest.mark.parametrize(
    ("value", "effects", "seen"), [("7", [], "Part(size=7)"), ("seven", ["fails"], None)]
)
def test_a_pydantic_state_validates_the_fields_of_a_named_tuple(deploy, value, effects, seen):
    from pydantic import ValidationError

    old = program("BaseModel", changed(TUPLE, "int", "str"), "Part", f"Part({value!r})")
    deploy.release(old).save()
    deploy.release(changed(old, "size: str", "size: int"))

    assert [each["effect"] for each in deploy.verdict()["broken"]] == effects
    if seen:
        assert deploy.resume()["seen"] == seen
    else:
        with pytest.raises(ValidationError):
            deploy.resume()


def test_a_class_moved_to_another_module(deploy):
    old = program("TypedDict", "from parts import Part", "Part", "Part(size=1)")
    deploy.release(old, parts=MODEL).save()
    new = changed(old, "from parts", "from pieces")

    assert deploy.release(new, pieces=MODEL, parts="from pieces import Part").broken() == []
    assert deploy.release(new, pieces=MODEL).broken() == [
        (MOVED, "`item` holds a parts.Part, which can't be imported by that name, so it comes back as a dict")
    ]
    assert deploy.resume()["seen"] == "{'size': 1}"


def test_classes_of_libraries_are_taken_on_trust(deploy):
    classes = "from langchain_core.messages import AIMessage, AnyMessage\nfrom uuid import UUID"
    deploy.release(
        program("BaseModel", classes, "tuple[AnyMessage, UUID]", "(AIMessage('hi'), UUID(int=1))")
    ).save()

    assert deploy.broken() == []
    assert deploy.verdict()["undecided"] == []


def test_a_value_that_never_fitted_and_that_no_node_reads_is_no_break(deploy):
    source = changed(program("TypedDict", "", "str", "None"), "repr(state['item'])", "'done'")
    deploy.release(source).save()

    assert deploy.broken() == []
    assert deploy.resume()["seen"] == "done"
