"""What a new version covers, in a graph and in its subgraphs."""

import pytest

from tests.evolution.support import armature, declare, findings, langgraph, rules, typed

FILL = 'lambda old: {**old, "y": 1}'


def versioned(version, *fields, steps=(), **options):
    wiring = "\n".join(f'builder.with_state_migration("{a}", "{b}", {FILL})' for a, b in steps)
    return armature(f'schema_version = "{version}"', "x: int", *fields, wiring=wiring, **options)


def test_a_working_chain_covers_the_fields():
    assert rules(versioned(1), versioned(3, "y: int", steps=[(1, 2), (2, 3)])) == []


def test_a_chain_with_a_gap_covers_nothing():
    new = versioned(3, "y: int", steps=[(2, 3)])
    assert rules(versioned(1), new) == ["missing-migration", "unsafe-field-added"]


def test_a_pickle_is_never_migrated():
    old = versioned(1, store="")
    assert rules(old, versioned(2, "y: int", steps=[(1, 2)], store="")) == ["unsafe-field-added"]
    [finding] = findings(old, versioned(2, steps=[(1, 2)]))
    assert "a pickle can't be migrated" in finding.message


def test_a_migration_must_name_a_new_required_field():
    [finding] = findings(versioned(1), versioned(2, "y: int", "z: int", steps=[(1, 2)]))
    assert finding.message.startswith("St.z is new and no migration sets it")


def test_a_version_covers_no_node():
    new = versioned(2, steps=[(1, 2)]).replace('"first"', '"start"')
    assert rules(versioned(1), new) == ["node-changed"]


def test_the_printed_skeleton_is_a_migration_that_works():
    old, new = versioned(1, "note: str", "gone: bool"), versioned(2, "notes: str", "y: list[int]")
    [finding] = [each for each in findings(old, new) if each.rule == "missing-migration"]
    arguments = finding.help.partition("with_state_migration")[2].partition(". If")[0]
    source, target, migrate = eval(arguments)
    assert (source, target) == ("1", "2")
    assert migrate({"x": 1, "note": "n", "gone": True}) == {"x": 1, "notes": "n", "y": ...}


def test_an_earlier_version_must_keep_its_migration():
    second = versioned(2, steps=[(1, 2)])
    [finding] = findings(versioned(1), second, versioned(3, steps=[(2, 3)]))
    assert 'no chain of migrations leads there from "1"' in finding.message
    assert rules(second, versioned(2)) == ["missing-migration"]


def test_a_late_migration_from_an_earlier_version_is_no_break():
    assert rules(versioned(2), versioned(2, steps=[(1, 2)])) == []
    assert rules(versioned(2), versioned(2, steps=[(2, 3)])) == ["missing-migration"]


def nested(*fields, outer=1, package="openarmature", node='add_subgraph_node("sub", inner())'):
    before = declare("class Inner(State)", "item: int = 0", *fields) + declare(
        "def inner()",
        'return GraphBuilder(Inner).add_node("n", idle).add_edge("n", END).set_entry("n").compile()',
    )
    source = versioned(outer, "xs: list[int]", steps=[(1, 2)] * (outer == 2), before=before, package=package)
    return source.replace("    return builder.with_c", f"    builder.{node}\n    return builder.with_c")


def test_a_subgraphs_own_version_covers_nothing():
    assert rules(nested(), nested('schema_version = "2"')) == []
    assert rules(nested(), nested('schema_version = "2"', "y: int")) == ["unsafe-field-added"]


@pytest.mark.parametrize(
    ("package", "expected"), [("openarmature", []), ("statepin_runtime", ["unsafe-field-added"])]
)
def test_the_outer_version_covers_a_subgraph_only_where_migrations_see_it(package, expected):
    assert rules(nested(package=package), nested("y: int", outer=2, package=package)) == expected


def test_a_fan_outs_subgraph_starts_afresh():
    node = 'add_fan_out_node("sub", subgraph=inner(), items_field="xs", item_field="item", '
    node += 'collect_field="item", target_field="xs")'
    assert rules(nested("gone: int = 0", node=node), nested(node=node)) == []


def test_a_subgraph_is_whatever_its_node_runs():
    def source(factory, name, *fields):
        before = typed(name, *fields) + declare(
            f"def {factory}()",
            f'return StateGraph({name}).add_node("n", idle).add_edge("__start__", "n").compile()',
        )
        return langgraph("x: int", before=before, wiring=f'builder.add_node("sub", {factory}())')

    [finding] = findings(
        source("one", "A", "k: int", "a: str"), source("two", "B", "k: str", "b: bool", "c: bool")
    )
    assert finding.message.startswith("B.k changed from int to str")
