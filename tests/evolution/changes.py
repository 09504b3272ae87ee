"""Changes to one field, `x`, each with a stored value and a test of what a resumed node is given."""

from typing import NamedTuple

from tests.evolution.support import data, declare, enum, model, named_tuple, typed

ADDED, REMOVED, RETYPED, MOVED = "unsafe-field-added", "field-removed", "field-retyped", "class-moved"


class Case(NamedTuple):
    rules: str
    """Those of which one must report the change, wherever a real resume goes wrong."""
    old: str
    new: str
    """Any classes, and on the last line the field's type."""
    value: str
    test: str


A, AB = "a: int", "a: int\nb: int"
TONE = ('A = "a"', 'B = "b"')

CHANGES = {
    "int widens to float": Case("", "int", "float | None", "1", "x == 1"),
    "literal widens to str": Case("", 'Literal["a"]', "str", '"a"', 'x == "a"'),
    "list widens to Sequence": Case("", "list[int]", "Sequence[int | str]", "[1]", "list(x) == [1]"),
    "None is dropped deep down": Case(
        RETYPED, "dict[str, list[int | None]]", "dict[str, list[int]]", '{"k": [None]}', 'x["k"][0] + 1'
    ),
    "float narrows to int": Case(RETYPED, "float", "int", "1.5", "isinstance(x, int)"),
    "str becomes a Sequence": Case(RETYPED, "str", "Sequence[str]", '"ab"', 'list(x) == ["ab"]'),
    "tuple becomes list": Case(RETYPED, "tuple[int, ...]", "list[int]", "(1,)", "x == [1]"),
    "set becomes list": Case(RETYPED, "set[int]", "list[int]", "{1}", "x == [1]"),
    "tuple grows": Case(RETYPED, "tuple[int, int]", "tuple[int, int, int]", "(1, 2)", "len(x) == 3"),
    "datetime becomes str": Case(RETYPED, "datetime", "str", "datetime(2020, 1, 1)", "isinstance(x, str)"),
    "literal becomes enum": Case(
        RETYPED, 'Literal["a", "b"]', enum("Tone", *TONE) + "Tone", '"a"', "x is Tone.A"
    ),
    "enum becomes str": Case(
        RETYPED, enum("Tone", *TONE) + "Tone", enum("Tone", *TONE) + "str", "Tone.A", 'x == "a"'
    ),
    "StrEnum becomes str": Case(
        "",
        enum("Tone", *TONE, base="StrEnum") + "Tone",
        enum("Tone", *TONE, base="StrEnum") + "str",
        "Tone.A",
        'x == "a"',
    ),
    "float enum becomes float": Case(
        "",
        enum("Rate", "LOW = 0.5", base="float, Enum") + "Rate",
        enum("Rate", "LOW = 0.5", base="float, Enum") + "float",
        "Rate.LOW",
        "x * 2 == 1",
    ),
    "bytes enum becomes bytes": Case(
        "",
        enum("Tag", "A = b'a'", base="bytes, Enum") + "Tag",
        enum("Tag", "A = b'a'", base="bytes, Enum") + "bytes",
        "Tag.A",
        "x == b'a'",
    ),
    "enum loses a value": Case(
        RETYPED, enum("Tone", *TONE) + "Tone", enum("Tone", TONE[0]) + "Tone", "Tone.B", "isinstance(x, Tone)"
    ),
    "enum maps a lost value": Case(
        "",
        enum("Tone", *TONE) + "Tone",
        enum("Tone", TONE[0], "@classmethod\ndef _missing_(cls, value):\n    return cls.A") + "Tone",
        "Tone.B",
        "x is Tone.A",
    ),
    "enum is renamed": Case(
        MOVED, enum("Tone", *TONE) + "Tone", enum("Mood", *TONE) + "Mood", "Tone.A", "x is Mood.A"
    ),
    "enum in a model is renamed": Case(
        MOVED,
        enum("Tone", *TONE) + model("Box", "t: Tone") + "Box",
        enum("Mood", *TONE) + model("Box", "t: Mood") + "Box",
        "Box(t=Tone.A)",
        "x.t is Mood.A",
    ),
    "dict becomes a model": Case(
        RETYPED, "dict[str, int]", model("Item", A) + "Item", '{"a": 1}', "x.a == 1"
    ),
    "dict becomes a TypedDict": Case(
        "", "dict[str, Any]", typed("Item", A) + "Item", '{"a": 1}', 'x["a"] == 1'
    ),
    "TypedDict becomes a model": Case(
        RETYPED, typed("Item", A) + "Item", model("Item", A) + "Item", '{"a": 1}', "x.a == 1"
    ),
    "model becomes a dict": Case(
        RETYPED, model("Item", A) + "Item", model("Item", A) + "dict", "Item(a=1)", 'x["a"] == 1'
    ),
    "model goes for a dict": Case(
        MOVED + RETYPED, model("Item", A) + "Item", "dict", "Item(a=1)", 'x["a"] == 1'
    ),
    "dataclass becomes a model": Case(
        RETYPED, data("Item", A) + "Item", model("Item", A) + "Item", "Item(1)", "x == Item(a=1)"
    ),
    "TypedDict is renamed": Case(
        "", typed("Item", A) + "Item", typed("Part", A) + "Part", '{"a": 1}', 'x["a"]'
    ),
    "TypedDict gains a key that is read": Case(
        ADDED, typed("Item", A) + "Item", typed("Item", AB) + "Item", '{"a": 1}', 'x["b"]'
    ),
    "TypedDict gains an optional key": Case(
        "",
        typed("Item", A) + "Item",
        typed("Item", A, "b: NotRequired[int]") + "Item",
        '{"a": 1}',
        'x.get("b", 1)',
    ),
    "TypedDict loses a key": Case(
        REMOVED, typed("Item", AB) + "Item", typed("Item", A) + "Item", '{"a": 1, "b": 2}', 'x["a"]'
    ),
    "models in a list are renamed": Case(
        MOVED, model("Item", A) + "list[Item]", model("Part", A) + "list[Part]", "[Item(a=1)]", "x[0].a"
    ),
    "dataclass is renamed with an alias": Case(
        "", data("Item", A) + "Item", data("Part", A) + "Item = Part\nPart", "Item(1)", "x == Part(1)"
    ),
    "model in a model is renamed": Case(
        MOVED,
        model("Item", A) + model("Box", "i: Item") + "Box",
        model("Part", A) + model("Box", "i: Part") + "Box",
        "Box(i=Item(a=1))",
        "x.i.a",
    ),
    "model in a dataclass is renamed": Case(
        MOVED,
        model("Item", A) + data("Box", "i: Item") + "Box",
        model("Part", A) + data("Box", "i: Part") + "Box",
        "Box(Item(a=1))",
        "x.i.a",
    ),
    "another model takes its place": Case(
        RETYPED,
        model("Item", A) + "Item",
        model("Item", A) + model("Part", A) + "Part",
        "Item(a=1)",
        "x.a",
    ),
    "model widens to its base": Case(
        "",
        model("Base", A) + declare("class Item(Base)", "b: int") + "Item",
        model("Base", A) + declare("class Item(Base)", "b: int") + "Base",
        "Item(a=1, b=2)",
        "x.a",
    ),
    "union loses a model": Case(
        RETYPED,
        model("Cat", A, "purrs: bool") + model("Dog", A, "barks: bool") + "Cat | Dog",
        model("Cat", A, "purrs: bool") + model("Dog", A, "barks: bool") + "Cat",
        "Dog(a=1, barks=True)",
        "isinstance(x, Cat)",
    ),
    "model in a model gains a field": Case(
        ADDED,
        model("Item", A) + model("Box", "i: list[Item]") + "Box",
        model("Item", AB) + model("Box", "i: list[Item]") + "Box",
        "Box(i=[Item(a=1)])",
        "x.i[0].b",
    ),
    "recursive model gains a field": Case(
        ADDED,
        model("Item", 'rest: "list[Item]"') + "Item",
        model("Item", 'rest: "list[Item]"', A) + "Item",
        "Item(rest=[])",
        "x.a",
    ),
    "validator supplies a new field": Case(
        ADDED,
        model("Item", A) + "Item",
        model(
            "Item",
            AB,
            '@model_validator(mode="before")\n@classmethod\ndef fill(cls, old):\n    return {"b": 1, **old}',
        )
        + "Item",
        "Item(a=1)",
        "x.b",
    ),
    "validator converts a field": Case(
        RETYPED,
        model("Item", A) + "Item",
        model(
            "Item",
            "a: str",
            '@field_validator("a", mode="before")\n@classmethod\ndef text(cls, a):\n    return str(a)',
        )
        + "Item",
        "Item(a=1)",
        'x.a == "1"',
    ),
    "dataclass gains a default": Case(
        "", data("Item", A) + "Item", data("Item", A, "b: int = 2") + "Item", "Item(1)", "x.b"
    ),
    "dataclass gains a default factory": Case(
        ADDED,
        data("Item", A) + "Item",
        data("Item", A, "b: list[int] = field(default_factory=list)") + "Item",
        "Item(1)",
        "x.b == []",
    ),
    "dataclass loses a field": Case(
        REMOVED, data("Item", AB) + "Item", data("Item", A) + "Item", "Item(1, 2)", "x.a"
    ),
    "dataclass in a model loses a field": Case(
        REMOVED,
        data("Item", AB) + model("Box", "i: Item") + "Box",
        data("Item", A) + model("Box", "i: Item") + "Box",
        "Box(i=Item(1, 2))",
        "x.i.a",
    ),
    "strict model loses a field": Case(
        REMOVED,
        model("Item", AB) + "Item",
        model("Item", 'model_config = {"extra": "forbid"}', A) + "Item",
        "Item(a=1, b=2)",
        "x.a",
    ),
    "model's field is renamed": Case(
        REMOVED, model("Item", A) + "Item", model("Item", "b: int = 0") + "Item", "Item(a=1)", "x.b == 1"
    ),
    "model's field is renamed with an alias": Case(
        REMOVED,
        model("Item", A) + "Item",
        model("Item", 'b: int = Field(validation_alias=AliasChoices("b", "a"))') + "Item",
        "Item(a=1)",
        "x.b == 1",
    ),
    "dataclass's field is retyped": Case(
        RETYPED, data("Item", A) + "Item", data("Item", "a: list[int]") + "Item", "Item(1)", "x.a == [1]"
    ),
    "named tuple gains a field": Case(
        ADDED, named_tuple("Item", A) + "Item", named_tuple("Item", AB) + "Item", "Item(1)", "x.b"
    ),
    "named tuple is reordered": Case(
        RETYPED,
        named_tuple("Item", AB) + "Item",
        named_tuple("Item", "b: int", A) + "Item",
        "Item(1, 2)",
        "x.a == 1",
    ),
}
