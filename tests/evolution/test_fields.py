"""Where findings about fields point, what they say, and when they stay quiet."""

import pytest

from statepin.model.finding import Severity
from tests.evolution.support import armature, data, findings, langgraph, line_of, model, rules, typed

PAUSE = 'interrupt_before=["work"]'
OLD = langgraph("x: int")


def test_a_new_key_is_reported_at_its_read():
    new = langgraph("x: int", "y: int", body='return {"x": state["y"]}')
    [finding] = findings(OLD, new)
    assert line_of(new, finding) == 'return {"x": state["y"]}'
    assert finding.message == 'old threads lack "y", so they will raise KeyError when work reads it'
    assert [line_of(new, note) for note in finding.related] == ["y: int"]
    assert '.get("y"' in finding.help


@pytest.mark.parametrize(
    "body",
    [
        "return {}",
        'return {"x": state.get("y", 0)}',
        'return {"x": state["y"] if "y" in state else 0}',
        'try:\n    return {"x": state["y"]}\nexcept KeyError:\n    return {}',
    ],
)
def test_a_new_key_with_no_bare_read_is_safe(body):
    assert rules(OLD, langgraph("x: int", "y: int", body=body)) == []


@pytest.mark.parametrize(
    ("test", "expected"),
    [
        ('state.get("flag")', []),
        ('"flag" in state', []),
        ('state.get("x")', ["unsafe-field-added"]),
        ('"x" in state', ["unsafe-field-added"]),
    ],
)
def test_a_new_key_may_be_guarded_by_another_that_came_with_it(test, expected):
    body = f'if {test}:\n    return {{"x": state["y"]}}'
    assert rules(OLD, langgraph("x: int", "flag: bool", "y: int", body=body)) == expected


@pytest.mark.parametrize(
    ("annotation", "expected"),
    [("list[int]", []), ("int", []), ("Sequence[int]", []), ("list[int] | None", ["unsafe-field-added"])],
)
def test_a_reducer_supplies_its_empty_value(annotation, expected):
    new = langgraph("x: int", f"y: Annotated[{annotation}, operator.add]", body='return {"x": state["y"]}')
    assert rules(OLD, new) == expected


def graded(wiring):
    before = 'def grade(state):\n    return {"y": 1}\ndef use(state):\n    return {"x": state["y"]}\n'
    before += 'def route(state):\n    return "work" if state["y"] else "__end__"\n'
    return langgraph("x: int", "y: int", before=before, wiring=wiring)


@pytest.mark.parametrize(
    ("edges", "expected"),
    [
        ('builder.add_edge("work", "grade").add_edge("grade", "use")', []),
        ('builder.add_edge("work", "grade").add_conditional_edges("grade", route)', []),
        ('builder.add_edge("__start__", "grade").add_edge("work", "use")', ["unsafe-field-added"]),
        (
            'builder.add_edge("__start__", "grade").add_conditional_edges("work", route)',
            ["unsafe-field-added"],
        ),
    ],
)
def test_a_read_is_safe_if_every_old_thread_passes_a_writer_first(edges, expected):
    nodes = 'builder.add_node("grade", grade)' + '.add_node("use", use)' * ('"use"' in edges)
    assert rules(OLD, graded(f"{nodes}\n{edges}")) == expected


@pytest.mark.parametrize(("kind", "error"), [(model, "a validation error"), (data, "TypeError")])
def test_a_field_that_loading_requires_is_reported_at_its_declaration(kind, error):
    old, new = langgraph("x: int", kind=kind), langgraph("x: int", "y: int", kind=kind)
    [finding] = findings(old, new)
    assert (line_of(new, finding), finding.severity) == ("y: int", Severity.ERROR)
    assert finding.message.endswith(error)
    assert rules(old, langgraph("x: int", "y: int = 0", kind=kind)) == []


def test_losing_a_default_matters_only_where_fields_are_stored_apart():
    [finding] = findings(langgraph("x: int = 0", kind=model), langgraph("x: int", kind=model))
    assert (finding.rule, finding.severity) == ("unsafe-field-added", Severity.WARNING)
    assert rules(armature("x: int = 0"), armature("x: int")) == []


def test_a_removed_key_matters_only_with_a_pause_before_a_node():
    old = langgraph("x: int", "y: str")
    assert rules(old, OLD) == []
    assert rules(old, langgraph("x: int", options='interrupt_after=["work"]')) == []
    [finding] = findings(old, langgraph("x: int", options=PAUSE))
    assert 'never get past the pause before "work"' in finding.message


def test_a_rename_is_one_finding_with_the_read_as_a_note():
    new = langgraph("total: int", body='return {"total": state["total"] + 1}')
    [finding] = findings(OLD, new)
    assert (finding.rule, line_of(new, finding)) == ("field-removed", "total: int")
    assert "looks like a rename to total" in finding.message
    assert [note.message for note in finding.related] == ["work reads it with no guard"]


def test_renames_are_paired_by_name_where_types_cannot_tell():
    old = langgraph("user_name: str", "city: str", "count: int")
    new = langgraph("home_city: str", "username: str", "tags: list[str]")
    assert sorted(finding.message.partition(", so")[0] for finding in findings(old, new)) == [
        "St.city was removed, which looks like a rename to home_city",
        "St.user_name was removed, which looks like a rename to username",
    ]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Any", "int"),
        ("int", "Any"),
        ("list", "list[int]"),
        ("dict[str, Any]", "dict[str, int]"),
        ("elsewhere.Thing", "int"),
        ("int", "elsewhere.Thing"),
        ("make_type()", "int"),
        ("int", "make_type()"),
    ],
)
def test_an_unknown_type_is_no_break(old, new):
    before = "import elsewhere\n"
    assert rules(langgraph(f"x: {old}", before=before), langgraph(f"x: {new}", before=before)) == []


def test_a_library_class_is_known_not_to_be_none():
    before = "from pandas import DataFrame\n"
    old, new = langgraph("x: DataFrame | None", before=before), langgraph("x: DataFrame", before=before)
    assert "holds None" in findings(old, new)[0].message


def test_strings_are_not_messages():
    before = "from langchain_core.messages import AnyMessage, BaseMessage\n"
    texts, base, any_ = (
        langgraph(f"x: list[{item}]", before=before) for item in ("str", "BaseMessage", "AnyMessage")
    )
    assert (rules(texts, base), rules(base, any_)) == (["field-retyped"], [])


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("list[int]", "Annotated[list[int], operator.add]", []),
        ("list[int] | None", "Annotated[list[int] | None, operator.add]", ["field-retyped"]),
        ("list[int] | None", "Annotated[list[int] | None, lambda a, b: (a or []) + b]", []),
        ("list[int]", "Annotated[Any, operator.or_]", ["field-retyped"]),
        ("Annotated[Any, operator.add]", "Annotated[Any, operator.or_]", ["field-retyped"]),
    ],
)
def test_a_new_reducer_must_take_the_stored_values(old, new, expected):
    assert rules(langgraph(f"x: {old}"), langgraph(f"x: {new}")) == expected


def test_a_class_in_several_fields_gets_one_finding():
    def source(*fields):
        return langgraph(
            "x: Item", "y: list[Item]", "z: Box", before=data("Item", *fields) + model("Box", "i: Item")
        )

    [finding] = findings(source("a: int"), source("a: int", "b: int"))
    assert finding.message.startswith("Item.b is new")


def test_a_moved_class_needs_its_old_module_to_export_it():
    def project(home, **more):
        return {
            "app.py": langgraph("x: Item", before=f"from {home} import Item\n"),
            f"{home}.py": item,
            **more,
        }

    item = "from dataclasses import dataclass\n" + data("Item", "a: int")
    [finding] = findings(project("old"), project("new"))
    assert (finding.rule, finding.location.path) == ("class-moved", "new.py")
    assert "`from new import Item`" in finding.help
    assert rules(project("old"), project("new", **{"old.py": "from new import Item"})) == []


def test_the_lock_remembers_a_removed_name_at_any_depth():
    def source(*fields, inner=()):
        return langgraph("x: Box", *fields, before=typed("Box", "k: bool", *inner))

    first, second = source("y: int", inner=["n: int"]), source()
    assert rules(first, second, second, first) == []
    found = findings(first, second, second, source("y: str", inner=["n: str"]))
    assert [finding.message.partition(", so")[0] for finding in found] == [
        "Box.n was removed as int and is back as str",
        "St.y was removed as int and is back as str",
    ]


def test_the_lock_remembers_the_class_of_a_removed_field():
    def source(annotation):
        return langgraph("x: int", "y: list[Item]", before=data("Item", f"a: {annotation}"))

    assert rules(source("int"), OLD, OLD, source("int")) == []
    assert rules(source("int"), OLD, OLD, source("str")) == ["field-retyped"]


def test_the_lock_remembers_the_name_that_an_alias_keeps():
    first = langgraph("x: Item", before=data("Item", "a: int"))
    aliased = langgraph("x: Part", before=data("Part", "a: int") + "Item = Part\n")
    assert rules(first, aliased, aliased, aliased) == []
    [finding] = findings(first, aliased, aliased, aliased.replace("Item = Part\n", ""))
    assert "was stored as app.Item" in finding.message


def test_a_reworked_nested_class_is_not_taken_for_a_rename():
    old = langgraph("x: Image", before=typed("Image", "mime: str", "base64: str"))
    assert (
        rules(old, langgraph("x: Image", before=typed("Image", "mime: str", "path: str", "size: int"))) == []
    )


def test_containers_in_a_union_are_each_compared_with_their_own():
    source = langgraph("x: list[A] | list[B]", before=data("A", "k: int") + data("B", "k: str"))
    assert rules(source, source) == []


@pytest.mark.parametrize(
    ("name", "body", "found"),
    [
        ("budget", "pass", []),
        ("budget", 'state.get("budget")', ["field-removed"]),
        ("retries", "pass", ["field-removed"]),
    ],
)
def test_an_unread_optional_field_is_a_rename_only_by_its_name(name, body, found):
    assert rules(langgraph("tries: int"), langgraph(f"{name}: NotRequired[int]", body=body)) == found
