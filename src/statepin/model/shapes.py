"""Sorts a field's type, at any depth, into the shapes that serializers have trouble with."""

from collections.abc import Iterator
from typing import NamedTuple

from statepin.model.framework import Framework
from statepin.model.graph import Graph
from statepin.model.saving import Holder, Shape
from statepin.model.schema import Field, Schema, SchemaKind
from statepin.model.types import ANY, Type, TypeKind

_CLASSES_BY_PACKAGE: dict[Shape, dict[str, str]] = {
    Shape.OBJECT: {
        "argparse": "Namespace",
        "asyncio": "Lock Event Queue Semaphore BoundedSemaphore Condition",
        "collections": "ChainMap UserDict UserList",
        "fractions": "Fraction",
        "httpx": "Response",
        "io": "BytesIO StringIO",
        "logging": "Logger",
        "pandas": "DataFrame Series",
        "PIL": "Image",
        "random": "Random",
        "range": "range",
        "requests": "Session Response",
        "string": "Template",
        "types": "SimpleNamespace",
    },
    Shape.RESOURCE: {
        "aiohttp": "ClientSession",
        "aiosqlite": "Connection",
        "anthropic": "Anthropic AsyncAnthropic",
        "asyncio": "Task Future",
        "asyncpg": "Connection Pool",
        "concurrent": "Future Executor ThreadPoolExecutor ProcessPoolExecutor",
        "ftplib": "FTP",
        "http": "HTTPConnection HTTPSConnection",
        "httpx": "Client AsyncClient",
        "io": "TextIOWrapper BufferedReader BufferedWriter",
        "openai": "OpenAI AsyncOpenAI AzureOpenAI AsyncAzureOpenAI",
        "playwright": "Page Browser BrowserContext",
        "psycopg": "Connection AsyncConnection",
        "pymongo": "MongoClient",
        "queue": "Queue SimpleQueue LifoQueue PriorityQueue",
        "redis": "Redis",
        "smtplib": "SMTP",
        "socket": "socket",
        "sqlalchemy": "Engine Connection Session AsyncEngine AsyncSession",
        "sqlite3": "Connection Cursor",
        "subprocess": "Popen",
        "threading": "Lock RLock Event Condition Semaphore BoundedSemaphore Barrier Thread Timer",
        "typing": "TextIO BinaryIO IO",
    },
    Shape.CALLABLE: {"collections": "Callable", "functools": "partial", "type": "type"},
    Shape.ITERATOR: {"collections": "Generator AsyncGenerator Coroutine Iterator AsyncIterator"},
    Shape.EXCEPTION: {name: name for name in ("BaseException", "Exception", "ValueError", "RuntimeError")},
    Shape.STANDARD_DICT: {"collections": "defaultdict OrderedDict Counter"},
    Shape.TEXTUAL_VALUE: {
        "complex": "complex",
        "pathlib": "PurePath PurePosixPath PureWindowsPath",
        "pydantic": "AnyUrl AnyHttpUrl HttpUrl",
    },
    Shape.BYTES: {"bytes": "bytes", "bytearray": "bytearray"},
    Shape.ARRAY: {"numpy": "ndarray NDArray"},
    Shape.SECRET: {"pydantic": "SecretStr SecretBytes"},
}

_FOREIGN_SHAPES = {
    (package, name): shape
    for shape, packages in _CLASSES_BY_PACKAGE.items()
    for package, names in packages.items()
    for name in names.split()
}

_SETS = {"set", "frozenset", "collections.abc.Set", "collections.abc.MutableSet"}
_MAPPINGS = {"dict", "collections.abc.Mapping", "collections.abc.MutableMapping"}
_SEQUENCES = {"list", "tuple", "collections.abc.Sequence", "collections.abc.MutableSequence"}
_CONTAINERS = {*_SETS, *_MAPPINGS, *_SEQUENCES, "collections.deque", "collections.abc.Iterable"}
_RICH_KEYS = {"uuid.UUID", "datetime.date", "datetime.datetime"}
_INERT_BASES = {"object", "Generic"}
_SELF_SAVING = {"model_dump", "get_secret_value", "_asdict", "__get_pydantic_core_schema__"}


class Part(NamedTuple):
    """A type that a field holds, with the way to it."""

    type: Type
    holder: Holder
    members: tuple[Field, ...] = ()
    """The fields of nested classes that lead to it, outermost first."""


def short_name(dotted: str) -> tuple[str, str]:
    """Returns a library class's package and bare name, which are the same however it is imported."""
    return dotted.partition(".")[0], dotted.rpartition(".")[2]


def foreign_shape(framework: Framework, dotted: str) -> Shape | None:
    """Returns the troublesome shape of a class from outside the project, if it is known to have one."""
    if name := framework.chat.own_name(dotted):
        return next((shape for shape, names in framework.chat.shapes if name in names), None)
    return _FOREIGN_SHAPES.get(short_name(dotted))


def parts_of(graph: Graph, field: Field) -> Iterator[Part]:
    """Yields a field's type and every type that it holds, outermost first."""
    holder = Holder.STATE if graph.state.kind is SchemaKind.PYDANTIC else Holder.BARE
    pending = [] if field.custom_saving else [Part(field.type, holder)]
    entered: set[tuple[str, Holder]] = set()
    for part in pending:
        yield part
        if part.type.kind is TypeKind.UNION or _is_container(part.type):
            pending += [Part(argument, part.holder, part.members) for argument in part.type.args]
        elif (schema := graph.class_of(part.type)) and (schema.key, part.holder) not in entered:
            entered.add((schema.key, part.holder))
            inner = _holder_inside(schema, part.holder)
            pending += [Part(argument, inner, part.members) for argument in part.type.args]
            pending += [
                Part(member.type, inner, (*part.members, member))
                for member in schema.fields
                if not member.custom_saving
            ]


def shapes_of(graph: Graph, annotation: Type) -> list[Shape]:
    """Lists the troublesome shapes that a type has itself, apart from what it holds."""
    if schema := graph.class_of(annotation):
        return list(_class_shapes(graph.framework, schema, annotation))
    if annotation.kind is not TypeKind.NAMED:
        return []
    first = {member.name for member in annotation.args[0].members} if annotation.args else set()
    if annotation.name in _SETS and "tuple" in first:
        return [Shape.SET_OF_TUPLES]
    if annotation.name in _MAPPINGS and "tuple" in first:
        return [Shape.TUPLE_KEYS]
    if annotation.name in _MAPPINGS and first & _RICH_KEYS:
        return [Shape.RICH_KEYS]
    shape = foreign_shape(graph.framework, annotation.name)
    return [shape] if shape else []


def is_plain_object(framework: Framework, schema: Schema) -> bool:
    """Tells whether a class is an ordinary one, which gives a serializer no form to save."""
    return Shape.OBJECT in _class_shapes(framework, schema, ANY)


def _is_container(annotation: Type) -> bool:
    special = _FOREIGN_SHAPES.get(short_name(annotation.name)) is Shape.STANDARD_DICT
    return annotation.kind is TypeKind.NAMED and (annotation.name in _CONTAINERS or special)


def _holder_inside(schema: Schema, outside: Holder) -> Holder:
    if schema.kind is SchemaKind.PYDANTIC:
        return Holder.MODEL
    # Pydantic takes a dataclass instance as it is, so only a dumped one is validated.
    if schema.kind is SchemaKind.DATACLASS and outside is Holder.STATE:
        return Holder.BARE
    return outside


def _class_shapes(framework: Framework, schema: Schema, annotation: Type) -> Iterator[Shape]:
    if schema.kind is SchemaKind.TYPED_DICT:
        return
    bases = {base.rpartition(".")[2] for base in schema.foreign_bases} - _INERT_BASES
    if schema.kind is SchemaKind.PLAIN:
        if schema.attributes & _SELF_SAVING:
            return
        yield from _plain_shapes(framework, schema, bases)
    if not schema.complete:
        return
    if "<locals>" in schema.qualified_name:
        yield Shape.LOCAL_CLASS
    elif "." in schema.qualified_name:
        yield Shape.NESTED_CLASS
    if schema.kind is SchemaKind.PYDANTIC:
        if annotation.args and not schema.aliased:
            yield Shape.PARAMETRISED_MODEL
        if "RootModel" in bases:
            yield Shape.ROOT_MODEL
        if any(field.alias for field in schema.fields) and "*" not in schema.validators:
            yield Shape.ALIASED_MODEL
    if any(not field.in_constructor for field in schema.fields):
        yield Shape.PARTIAL_DATACLASS
    if any(value and value.startswith("(") for _, value in schema.members):
        yield Shape.TUPLE_ENUM


def _plain_shapes(framework: Framework, schema: Schema, bases: set[str]) -> Iterator[Shape]:
    inherited = {foreign_shape(framework, base) for base in schema.foreign_bases}
    if schema.complete and not bases:
        yield Shape.OBJECT
    elif schema.attributes == {"__call__"} and not (bases or schema.fields):
        yield Shape.CALLABLE
    elif bases & {"dict", "list", "Dict", "List"} or Shape.STANDARD_DICT in inherited:
        yield Shape.COLLECTION_SUBCLASS
    elif bases & {"str", "int", "float"}:
        yield Shape.SCALAR_SUBCLASS
    else:
        yield from (shape for shape in (Shape.EXCEPTION, Shape.RESOURCE, Shape.OBJECT) if shape in inherited)
