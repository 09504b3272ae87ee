"""Each verdict on OpenArmature and statepin_runtime is held against a real resume."""

import pytest

from tests.store.verify.deploys import changed
from tests.support import needs_openarmature, needs_postgres

ORDER = """
class Line(BaseModel):
    sku: str

class Order(State):
    schema_version = "1"
    lines: list[Line] = []
    total: int = 0
    when: dict[int, datetime] = {}

RAN = []
async def price(state):
    RAN.append("price")
    return {"total": 5, "lines": [Line(sku="secret")], "when": {1: datetime(2024, 1, 2)}}
async def ship(state): raise RuntimeError("stop")

def build(saver=None):
    builder = GraphBuilder(Order).add_node("price", price).add_node("ship", ship)
    builder.set_entry("price").add_edge("price", "ship").add_edge("ship", END)
    return builder.with_checkpointer(saver).compile()
"""
MENDED = changed(ORDER, 'raise RuntimeError("stop")', "return {}")
NEW_FIELD = ("    total: int = 0\n", "    total: int = 0\n    payer: str\n")
APP = ("--app", "app:build")


def migrating(*steps, version="2"):
    calls = "".join(
        f'.with_state_migration("{old}", "{new}", lambda old: {body})' for old, new, body in steps
    )
    return 'version = "1"', f'version = "{version}"', "builder.with_", f"builder{calls}.with_"


def resumes(deploy):
    try:
        deploy.resume()
    except Exception as error:
        assert type(error).__name__.startswith("Checkpoint"), error
        return False
    return True


SAME, PAYER = "old", '{**old, "payer": "me"}'
CHANGES = {
    "nothing": ((), None),
    "a default added": (("    total: int = 0\n", "    total: int = 0\n    payer: str = ''\n"), None),
    "a field added": (NEW_FIELD, "unsafe-field-added"),
    "a field removed": (("    total: int = 0\n", ""), "field-removed"),
    "a field renamed": (("total: int = 0", "totals: int"), "field-removed"),
    "a field retyped": (("total: int = 0", "total: str = ''"), "field-retyped"),
    "a deep field added": (("sku: str", "sku: str\n    count: int"), "unsafe-field-added"),
    "a deep field removed": (("sku: str", "code: str = ''"), None),
    "a dataclass refuses it": (
        ("class Line(BaseModel):\n    sku: str", "@dataclass\nclass Line:\n    code: str = ''"),
        "field-removed",
    ),
    "a class renamed": (("Line", "Row"), None),
    "no migration": (migrating(), "missing-migration"),
    "a gap": (migrating(("2", "3", SAME), version="3"), "missing-migration"),
    "a chain": ((*NEW_FIELD, *migrating(("1", "2", SAME), ("2", "3", PAYER), version="3")), None),
    "a migration that misses a field": ((*NEW_FIELD, *migrating(("1", "2", SAME))), "unsafe-field-added"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_state(versioned_deploy, change):
    edits, rule = CHANGES[change]
    versioned_deploy.release(ORDER).save()
    versioned_deploy.release(changed(MENDED, *edits))

    from_source, imported = versioned_deploy.broken(), versioned_deploy.broken(*APP)

    assert [found for found, _ in from_source] == [rule] * bool(rule)
    assert rule in dict(imported) if rule else imported == []
    assert "secret" not in str([from_source, imported])
    assert resumes(versioned_deploy) == (rule is None)


@pytest.mark.parametrize(
    ("edits", "message"),
    [
        ((*NEW_FIELD, *migrating(("1", "2", '{**old, "payer": old["name"]}'))), '"1" to "2" raises KeyError'),
        ((*NEW_FIELD, *migrating(("1", "2", '{**old, "payer": 1}'))), "`payer` is refused (string_type)"),
        (migrating(("1", "2", "None")), "returns NoneType, not a dict"),
        (("total: int = 0", "total: int = Field(9, gt=8)"), "`total` is refused (greater_than)"),
    ],
)
def test_what_only_running_the_code_can_show(versioned_deploy, edits, message):
    versioned_deploy.release(ORDER).save()
    versioned_deploy.release(changed(MENDED, *edits))

    assert versioned_deploy.broken() == []
    ((_, found),) = versioned_deploy.broken(*APP)

    assert message in found
    import app

    assert app.RAN == []
    with pytest.raises(Exception, match=r"migrat|valid|Order|NoneType"):
        versioned_deploy.resume()


def test_two_equally_short_chains(versioned_deploy):
    versioned_deploy.release(ORDER).save()
    steps = [(source, target, SAME) for source, target in ("1a", "1b", "a2", "b2")]

    assert versioned_deploy.release(changed(MENDED, *migrating(*steps))).broken() == [
        ("missing-migration", 'saved as version "1", but Order is now "2", and the migrations are ambiguous')
    ]
    assert not resumes(versioned_deploy)


def test_a_migration_is_undecided_until_it_is_run(versioned_deploy):
    versioned_deploy.release(ORDER).save()
    versioned_deploy.release(changed(MENDED, *NEW_FIELD, *migrating(("1", "2", PAYER))))

    assert [each["rule"] for each in versioned_deploy.verdict()["undecided"]] == ["missing-migration"]
    assert versioned_deploy.verdict(*APP)["undecided"] == []


@pytest.mark.parametrize(("node", "breaks_on"), [("price", "openarmature"), ("ship", "statepin_runtime")])
def test_a_renamed_node(versioned_deploy, node, breaks_on):
    versioned_deploy.release(ORDER).save()
    breaks = versioned_deploy.framework == breaks_on

    broken = versioned_deploy.release(changed(MENDED, f'"{node}"', '"renamed"')).broken()

    assert [rule for rule, _ in broken] == ["node-changed"] * breaks
    import app

    assert (not resumes(versioned_deploy) or app.RAN != []) == breaks


def test_a_completed_node_that_was_removed_is_no_break(versioned_deploy):
    versioned_deploy.release(ORDER).save()
    edits = (
        '.add_node("price", price)',
        "",
        'set_entry("price").add_edge("price", "ship")',
        'set_entry("ship")',
    )

    assert versioned_deploy.release(changed(MENDED, *edits)).broken() == []
    assert resumes(versioned_deploy)


def test_finished_runs_can_be_left_out(versioned_deploy):
    versioned_deploy.release(MENDED).save("done")
    versioned_deploy.release(ORDER).save("old")
    versioned_deploy.release(changed(MENDED, *NEW_FIELD))

    found = versioned_deploy.verdict("--unfinished-only")

    assert ([each["thread"] for each in found["broken"]], found["left_out"]) == (["old"], 1)
    assert versioned_deploy.verdict()["broken_finished"] == 1


@pytest.mark.parametrize("database", ["sqlite", pytest.param("postgres", marks=needs_postgres)])
def test_a_superseded_run_is_left_out(deploy, database, request):
    deploy.framework = "statepin_runtime"
    if database == "postgres":
        deploy.address = request.getfixturevalue("postgres_url")
    deploy.release(ORDER).save()
    deploy.release(changed(MENDED, *NEW_FIELD, *migrating(("1", "2", PAYER)))).resume()

    found = deploy.release(changed(MENDED, *NEW_FIELD, *migrating())).verdict()

    assert (found["status"], found["checked"], found["superseded"]) == (0, 1, 1)


@pytest.mark.parametrize("words", [(), APP])
def test_the_state_of_a_subgraph(versioned_deploy, words):
    nested = (
        "return builder.with_",
        'outer = GraphBuilder(Outer).add_subgraph_node("inner", builder.compile())\n'
        '    return outer.set_entry("inner").add_edge("inner", END).with_',
        "RAN = []",
        "class Outer(State):\n    total: int = 0\nRAN = []",
    )
    versioned_deploy.release(changed(ORDER, *nested)).save()

    assert versioned_deploy.broken(*words) == []
    assert versioned_deploy.release(changed(MENDED, *nested, "sku: str", "sku: int")).broken(*words) == [
        (
            "field-retyped",
            "inside `inner`, `lines.*` is refused (int_parsing), so Order will fail validation"
            if words
            else "inside `inner`, `lines[].sku` holds a str, but is now int, so Order will fail validation",
        )
    ]
    with pytest.raises(Exception, match=r"valid|Order"):
        versioned_deploy.resume()


PAGES = """
class Page(State):
    page: int = 0
    words: str = ""

class Book(State):
    pages: list[int] = [1, 2]
    words: list[str] = []

async def read(state):
    if state.page == 2: raise RuntimeError("stop")
    return {"words": "many"}

def build(saver=None):
    page = GraphBuilder(Page).add_node("read", read).set_entry("read").add_edge("read", END).compile()
    builder = GraphBuilder(Book).add_fan_out_node(
        "each", subgraph=page, items_field="pages", item_field="page", collect_field="words",
        target_field="words", concurrency=1,
    )
    return builder.set_entry("each").add_edge("each", END).with_checkpointer(saver).compile()
"""


def test_the_results_of_a_fan_out_are_validated_by_a_dry_run(versioned_deploy):
    versioned_deploy.release(PAGES).save()

    assert (versioned_deploy.broken(*APP), versioned_deploy.verdict(*APP)["undecided"]) == ([], [])
    versioned_deploy.release(
        changed(PAGES, "== 2", "== 3", 'str = ""', "int = 0", "[str]", "[int]", '"many"', "7")
    )

    assert [each["rule"] for each in versioned_deploy.verdict()["undecided"]] == ["field-retyped"]
    ((rule, message),) = versioned_deploy.broken(*APP)
    assert (rule, "results of the fan-out `each`" in message) == ("field-retyped", True)
    with pytest.raises(Exception, match="integer"):
        versioned_deploy.resume()


READ_ALL = ("== 2", "== 9")
VERSIONED_PAGES = changed(PAGES, "class Book(State):", 'class Book(State):\n    schema_version = "1"')
SHELF = """
class Shelf(State):
    books: Annotated[list[list[str]], operator.add] = []

def build(saver=None):
    builder = GraphBuilder(Shelf).add_fan_out_node(
        "books", subgraph=book(), count=1, collect_field="words", target_field="books"
    )
    return builder.set_entry("books").add_edge("books", END).with_checkpointer(saver).compile()
"""
NESTED_PAGES = changed(PAGES, "def build", "def book", ".with_checkpointer(saver)", "") + SHELF
FAN_OUT = PAGES[PAGES.index("add_fan_out_node") : PAGES.index("    return builder")]


def test_the_results_of_a_fan_out_must_fit_its_target(versioned_deploy):
    versioned_deploy.release(PAGES).save()
    versioned_deploy.release(changed(PAGES, *READ_ALL, "list[str]", "list[int]"))

    ((rule, message),) = versioned_deploy.broken(*APP)

    assert rule == "field-retyped"
    assert message.startswith(
        "`words.*` is refused (int_parsing), so the stored results of the fan-out `each`"
    )
    with pytest.raises(Exception, match=r"integer|validation"):
        versioned_deploy.resume()


@pytest.mark.parametrize(
    ("old", "edits", "rule"),
    [
        (
            changed(
                PAGES,
                "concurrency=1",
                'concurrency=1, extra_outputs={"seen": "page"}',
                "    pages:",
                "    seen: list[int] = []\n    pages:",
            ),
            ("seen: list[int]", "seen: list[str]"),
            "field-retyped",
        ),
        (NESTED_PAGES, (), None),
        (NESTED_PAGES, ("words: list[str]", "words: list[int]"), "field-retyped"),
        (NESTED_PAGES, ('words: str = ""', "words: int = 0"), "field-retyped"),
        (NESTED_PAGES, ('"each"', '"every"'), "node-changed"),
        (NESTED_PAGES, ("count=1", "count=2"), "node-changed"),
        (PAGES, ('"each"', '"every"'), "node-changed"),
    ],
    ids=["extra output", "nested", "nested target", "nested result", "nested rename", "count", "rename"],
)
def test_a_dry_run_refuses_the_fan_outs_that_the_runtime_does(deploy, old, edits, rule):
    deploy.framework = "statepin_runtime"
    deploy.release(old).save()
    deploy.release(changed(old, *READ_ALL, *edits))

    assert [found for found, _ in deploy.broken(*APP)] == [rule] * bool(rule)
    assert resumes(deploy) == (rule is None)


@pytest.mark.parametrize("words", [(), APP])
@pytest.mark.parametrize("failing_page", ["== 1", "== 2"], ids=["no result yet", "one result"])
def test_a_fan_out_that_became_a_plain_node(deploy, failing_page, words):
    deploy.framework = "statepin_runtime"
    deploy.release(changed(PAGES, "== 2", failing_page)).save()
    deploy.release(changed(PAGES, FAN_OUT, 'add_node("each", idle)\n') + "async def idle(state): return {}")

    assert deploy.broken(*words) == [
        ("node-changed", "it stopped inside `each`, which is no longer a fan-out, so the resume is refused")
    ]
    assert not resumes(deploy)


@pytest.mark.parametrize(("pages", "fits"), [("[1, 2, 3]", False), ("[3, 4]", True)])
def test_a_migration_must_keep_the_number_of_a_fan_outs_items(versioned_deploy, pages, fits):
    versioned_deploy.release(VERSIONED_PAGES).save()
    migration = f'builder.with_state_migration("1", "2", lambda old: {{**old, "pages": {pages}}}).set_entry'
    versioned_deploy.release(
        changed(VERSIONED_PAGES, *READ_ALL, '= "1"', '= "2"', "builder.set_entry", migration)
    )

    assert [rule for rule, _ in versioned_deploy.broken(*APP)] == ["node-changed"] * (not fits)
    if fits:
        assert versioned_deploy.resume().words == ["many", "many"]
    else:
        with pytest.raises(Exception, match="instance"):
            versioned_deploy.resume()


@needs_openarmature
def test_the_results_of_a_nested_fan_out_stay_undecided_on_openarmature(deploy):
    deploy.framework = "openarmature"
    # A failure takes the inner fan-out off the record, so this copies the store as a kill would leave it.
    copy = """import contextlib, sqlite3
def killed():
    with contextlib.closing(sqlite3.connect("store.db")) as store: store.execute("VACUUM INTO 'killed.db'")
    return "stop"
"""
    deploy.release(changed(NESTED_PAGES, '"stop"', "killed()") + copy).save()
    deploy.address = "killed.db"

    assert [each["message"] for each in deploy.verdict(*APP)["undecided"]] == [
        "the stored results of the fan-out `books/each` were not validated"
    ]


@needs_openarmature
def test_a_checkpointer_that_went_back_to_pickle(deploy):
    deploy.framework = "openarmature"
    deploy.release(ORDER).save()
    imported = "from openarmature.checkpoint import SQLiteCheckpointer\nRAN = []"

    deploy.release(changed(MENDED, "RAN = []", imported, "(saver)", '(SQLiteCheckpointer("store.db"))'))

    assert deploy.broken() == [
        ("field-retyped", "it is stored as JSON, but SQLiteCheckpointer is now set to read pickles")
    ]
    assert not resumes(deploy)
