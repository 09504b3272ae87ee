"""unrestorable-field and heavy-field."""

import json

import pytest

from tests.rules.state.spellings import assert_faulty, assert_sound, each, function, lint, program, rules

CLASSES = """
import collections, datetime, decimal, enum, pathlib, sqlite3, threading
T = typing.TypeVar("T")
class Tally:
    pass
class Page(BaseModel, typing.Generic[T]):
    rows: list[T]
class Lamp:
    class Colour(enum.Enum):
        RED = 1
    class Mode(str, enum.Enum):
        ON = "on"
    class Bulb(BaseModel):
        watts: int = 1
@dataclass
class Job:
    tries: int = field(init=False, default=0)
@dataclass
class Box:
    tally: Tally
class Crate(TypedDict):
    seen: set[tuple[int, int]]
class Shelf(BaseModel):
    seen: set[tuple[int, int]] = {(0, 1)}
    colour: Lamp.Colour = Lamp.Colour.RED
    below: Optional["Shelf"] = None
class Point(typing.NamedTuple):
    x: int
class Bag(dict):
    pass
"""


def saving(spelling, base="TypedDict"):
    annotation, value = spelling.split(" = ")
    return program(
        CLASSES,
        f"""
        class Run({base}):
            value: {annotation}
        builder = StateGraph(Run).add_node("node", lambda state: {{}}).add_edge(START, "node")
        graph = builder.compile(InMemorySaver())
        def round_trip():
            live = graph.invoke({{"value": {value}}}, THREAD)
            assert repr(dict(Run(**graph.get_state(THREAD).values))) == repr(live)
        round_trip()
        """,
    )


@each(
    "Optional[Tally] = Tally()",
    "dict[str, list[Tally]] = {'a': [Tally()]}",
    "Annotated[list[Tally], operator.add] = [Tally()]",
    "NotRequired['Tally'] = Tally()",
    "Box = Box(Tally())",
    "threading.Lock = threading.Lock()",
    "sqlite3.Connection = sqlite3.connect(':memory:')",
    "typing.Callable[[str], int] = len",
    "collections.abc.Callable = len",
    "type[Shelf] = Shelf",
)
def test_cannot_be_saved(spelling):
    assert_faulty(saving(spelling), "unrestorable-field", TypeError)


@each(
    "Lamp.Colour = Lamp.Colour.RED",
    "Lamp.Mode = Lamp.Mode.ON",
    "list[Lamp.Bulb] = [Lamp.Bulb()]",
    "Page[int] = Page[int](rows=[1])",
    "Job = Job()",
    "typing.Set[typing.Tuple[int, int]] = {(0, 1)}",
    "frozenset[tuple[int, ...]] = frozenset({(0, 1)})",
    "Crate = {'seen': {(0, 1)}}",
    "Bag = type('Bag', (Bag,), {'__repr__': lambda self: 'Bag'})()",
    "typing.DefaultDict[str, int] = collections.defaultdict(int)",
    "typing.Counter[str] = collections.Counter('a')",
    "collections.OrderedDict = collections.OrderedDict(a=1)",
)
def test_comes_back_changed(spelling):
    assert_faulty(saving(spelling), "unrestorable-field")


@each(
    "Shelf = Shelf()",
    "set[Point] = {Point(1)}",
    "Page = Page(rows=[1])",
    "dict[int, set[str]] = {1: {'a'}}",
    "datetime.datetime = datetime.datetime.now()",
    "decimal.Decimal | pathlib.Path | uuid.UUID = decimal.Decimal(1)",
    "list[AnyMessage] = [AIMessage('Hi')]",
    "Any = 1",
)
def test_survives(spelling):
    assert_sound(saving(spelling))


@each("Lamp.Colour = Lamp.Colour.RED", "set[tuple[int, int]] = {(0, 1)}", "Page[int] = Page[int](rows=[1])")
def test_a_pydantic_state_mends_it(spelling):
    assert_sound(saving(spelling, "BaseModel"))


@each("IntPage = Page[int]", "class IntPage(Page[int]): pass")
def test_a_parametrised_model_with_a_name(spelling):
    assert_sound(saving("IntPage = IntPage(rows=[1])").replace("class Lamp", f"{spelling}\nclass Lamp"))


def test_the_member_at_fault_is_named():
    (finding,) = lint(saving("list[Box] = []"))
    assert finding.message.startswith("`value.tally` holds Tally")
    assert [note.message for note in finding.related[:2]] == ["Box.tally is Tally", "Tally is defined here"]


def kept(annotation, ending="graph = builder.compile(InMemorySaver())", body="return {}", name="value"):
    return program(
        """
        import base64, io, json, threading, urllib.request
        import fitz, httpx, numpy as np, numpy.typing as npt, pdfplumber, pypdf, requests
        from pathlib import Path
        from langchain_community.document_loaders import PyPDFLoader
        from langchain_core.documents import Document
        from langgraph.channels import UntrackedValue
        from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
        from elsewhere import Thing, summarise
        class Store(typing.Protocol): ...
        class Scan(BaseModel):
            pixels: bytes
        """,
        f"class Run(TypedDict):\n    path: str\n    {name}: {annotation}",
        "async " + function("node(state)", body),
        "builder = StateGraph(Run).add_node(node)",
        ending,
    )


BOTH = pytest.mark.parametrize(
    ("annotation", "rule"), [("threading.Lock", "unrestorable-field"), ("bytes", "heavy-field")]
)


@BOTH
@each(
    "def build(saver): return builder.compile(checkpointer=saver)",
    "def build(saver=None): return builder.compile(checkpointer=saver)",
    "graph = builder.compile()\ngraph.checkpointer = InMemorySaver()",
    "graph = builder.compile(checkpointer=Thing())",
    "from langgraph.checkpoint.postgres import PostgresSaver\n"
    "with PostgresSaver.from_conn_string('') as saver:\n    graph = builder.compile(saver)",
    "graph = builder.compile(InMemorySaver(serde=JsonPlusSerializer()))",
    "StateGraph(MessagesState).add_node('inner', builder.compile()).compile(InMemorySaver())",
)
def test_evidence_of_saving(spelling, annotation, rule):
    assert rules(kept(annotation, spelling)) == [rule]


@BOTH
@each(
    "graph = builder.compile()",
    "graph = builder.compile(checkpointer=None)",
    "graph = builder.compile(InMemorySaver(serde=Thing()))",
    "StateGraph(MessagesState).add_node('inner', "
    "builder.compile(checkpointer=False)).compile(InMemorySaver())",
)
def test_no_evidence_or_a_custom_serializer(spelling, annotation, rule):
    assert rule not in rules(kept(annotation, spelling))


@BOTH
def test_evidence_outside_the_code(annotation, rule):
    source = kept(annotation, "graph = builder.compile()")
    assert rules(source, assume_checkpointed=True) == [rule]
    assert rules({"app.py": source, "langgraph.json": json.dumps({"graphs": {"run": "./app.py:graph"}})}) == [
        rule
    ]


@each(
    "Thing",
    "Store",
    "Annotated[bytes, UntrackedValue]",
    "Annotated[threading.Lock, UntrackedValue(object)]",
    "list[float]",
    "tuple[int, int]",
)
def test_types_that_are_left_alone(spelling):
    assert rules(kept(spelling)) == []


@each(
    "bytes | None",
    "dict[str, bytearray]",
    "np.ndarray",
    "npt.NDArray[np.float32]",
    "list[Document]",
    "list[Scan]",
)
def test_heavy_types(spelling):
    assert rules(kept(spelling)) == ["heavy-field"]


def test_names_tell_embeddings_and_digests_apart():
    assert rules(kept("list[list[float]]", name="chunk_embeddings")) == ["heavy-field"]
    assert rules(kept("bytes", name="content_sha256")) == []


@each(
    "value = open(state['path']).read()",
    "with open(state['path'], 'rb') as file:\n    value = file.read().decode()",
    "with Path(state['path']).open() as file:\n    value = file.readlines()",
    "value = Path(state['path']).read_bytes()",
    "value = (Path('in') / state['path']).read_text().strip()",
    "value = {'name': state['path'], 'text': Path(state['path']).read_text()}",
    "value = f'Contract: {Path(state[\"path\"]).read_text()}'",
    "value = Path(state['path']).read_text().split('\\n\\n')",
    "def load(path):\n    with open(path) as file:\n        return file.read()\nvalue = load(state['path'])",
    "value = requests.get(state['path']).text",
    "response = httpx.get(state['path'])\nvalue = response.content",
    "async with httpx.AsyncClient() as client:\n    value = (await client.get(state['path'])).text",
    "value = urllib.request.urlopen(state['path']).read()",
    "value = '\\n'.join(page.extract_text() for page in pypdf.PdfReader(state['path']).pages)",
    "value = ''\nfor page in fitz.open(state['path']):\n    value += page.get_text()",
    "with pdfplumber.open(state['path']) as pdf:\n"
    "    value = [page.extract_text() or '' for page in pdf.pages]",
    "value = [line.strip() for line in open(state['path'])]",
    "value = json.load(open(state['path']))",
    "value = Scan(pixels=Path(state['path']).read_bytes()).model_dump()",
    "value = PyPDFLoader(state['path']).load()",
    "value = base64.b64encode(Thing().render()).decode()",
)
def test_bulk_that_a_node_stores(spelling):
    assert rules(kept("Any", body=spelling + "\nreturn {'value': value}")) == ["heavy-field"]


@each(
    "value = len(Path(state['path']).read_text())",
    "value = Path(state['path']).read_text()[:200]",
    "value = Path(state['path']).read_text().splitlines()[0]",
    "value = 'clause' in Path(state['path']).read_text()",
    "value = summarise(Path(state['path']).read_text())",
    "value = summarise(Path(state['path']).read_text()).content",
    "value = Thing().invoke('Hi').text",
    "value = open(state['path']).read(16)",
    "value = open(state['path']).readline()",
    "value = [line for line in open(state['path']) if 'error' in line]",
    "value = [len(line) for line in open(state['path'])]",
    "value = json.load(open(state['path']))['title']",
    "value = requests.get(state['path']).status_code",
    "value = requests.get(state['path']).json()",
    "value = requests.get(state['path']).json()['id']",
    "value = len(pypdf.PdfReader(state['path']).pages)",
    "value = base64.b64encode(uuid.uuid4().bytes).decode()",
    "value = Path(state['path']).read_text()\nvalue = value.count('clause')",
)
def test_what_is_made_from_bulk(spelling):
    assert rules(kept("Any", body=spelling + "\nreturn {'value': value}")) == []
