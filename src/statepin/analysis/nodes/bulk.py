"""Finds values that are large because of where they were read from."""

from collections.abc import Iterator

from statepin.analysis.dataflow.provenance import inputs_of
from statepin.analysis.dataflow.symbolic import FieldValue, slice_bounds
from statepin.analysis.resolve import containers, mappings
from statepin.analysis.resolve.resolver import Resolver
from statepin.analysis.resolve.values import (
    Attribute,
    Call,
    Collection,
    Const,
    Element,
    External,
    Instance,
    Mapping,
    Operation,
    Partial,
    Subscript,
    Value,
)
from statepin.model.behaviour import Bulk
from statepin.model.chat import ChatLibrary

_MOST_PARTS = 300
_FILE, _BODY, _PDF = "a file's contents", "a response's body", "a PDF's text"
_HTTP_CLIENTS = ("requests", "httpx", "aiohttp", "urllib", "urllib3")
_PDF_READERS = ("fitz", "pymupdf", "pymupdf4llm")
_OPENERS = ("builtins.open", "io.open", "codecs.open", "gzip.open", "aiofiles.open")
_BY_METHOD = {
    "read_text": _FILE,
    "read_bytes": _FILE,
    "extract_text": _PDF,
    "extractText": _PDF,
    "embed_documents": "embeddings",
    "aembed_documents": "embeddings",
}
_BY_FUNCTION = {
    **dict.fromkeys((*_OPENERS, "numpy.load", "docx2txt.process"), _FILE),
    **dict.fromkeys(("pandas.read_csv", "pandas.read_excel", "pandas.read_parquet"), _FILE),
    "PIL.Image.open": "an image",
    "pdfminer.high_level.extract_text": _PDF,
}
_KEEPING_METHODS = (
    *("decode", "encode", "strip", "lstrip", "rstrip", "lower", "upper", "replace", "split", "splitlines"),
    *("hex", "to_dict", "to_json", "to_csv", "tolist", "tobytes", "get_text", "model_dump"),
)
_KEEPING_ARGUMENTS = ("join", "format", "split_text", "split_documents")
_KEEPING_FUNCTIONS = (
    "builtins.str", "builtins.bytes", "builtins.bytearray", "bs4.BeautifulSoup", "io.BytesIO", "json.load",
    "json.loads", "json.dumps", "csv.reader", "csv.DictReader", "html.unescape", "re.sub",
    "textwrap.dedent", "textwrap.wrap", "unicodedata.normalize",
)  # fmt: skip
_SHORT_SOURCES = ("uuid.", "secrets.", "hashlib.", "hmac.", "os.urandom")


def bulk_in(resolver: Resolver, chat: ChatLibrary, value: Value) -> Bulk | None:
    """Returns something large that the value holds whole. A slice or a summary of it doesn't count."""
    seen: set[Value] = set()
    each_kept: set[Value] = set()
    waiting = [value]
    while waiting and len(seen) < _MOST_PARTS:
        for option in resolver.options(waiting.pop()):
            if option not in seen:
                seen.add(option)
                if isinstance(option, Call) and (what := _read_by(resolver, chat, option)):
                    return Bulk(what, option.site.location)
                if isinstance(option, Attribute) and _is_body(resolver, option):
                    return Bulk(_BODY, option.site.location)
                if isinstance(option, Collection):
                    # A loop with no test after its head keeps every element.
                    each_kept.update(test for item in option.items for test in item.context.tests[-1:])
                if isinstance(option, Element) and option in each_kept:
                    waiting.append(option.of)
                waiting += _kept_whole(resolver, chat, option)
    return None


def _is_body(resolver: Resolver, access: Attribute) -> bool:
    return access.name in ("text", "content") and _origin(resolver, access.base, _HTTP_CLIENTS)


def _read_by(resolver: Resolver, chat: ChatLibrary, call: Call) -> str | None:
    if isinstance(call.callee, Partial):
        # As `asyncio.to_thread` makes it.
        call = Call(call.callee.callee, call.callee.arguments, call.site, call.context, call.scope)
    name, method = resolver.called_name(call), call.method
    if name.startswith("base64.") and name.endswith(("b64encode", "encodebytes")):
        is_short = all(_is_short(resolver, chat, each) for each in call.arguments.values())
        return None if is_short else "base64 data"
    if what := _BY_FUNCTION.get(name) or _BY_METHOD.get(method):
        return what
    if not isinstance(call.callee, Attribute):
        return None
    if method == "open" and _origin(resolver, call.callee.base, ("pathlib",)):
        return _FILE
    if method in ("get_text", "to_markdown") and _origin(resolver, call.callee.base, _PDF_READERS):
        return _PDF
    makers = [each for each in resolver.options(call.callee.base) if isinstance(each, Call)]
    names = [resolver.called_name(each) for each in makers]
    if method in ("load", "aload", "load_and_split"):
        is_loader = any(chat.own_name(each).endswith(chat.loader_suffix) for each in names)
        return "whole documents" if is_loader else None
    if method not in ("read", "readlines", "text", "aread") or call.arguments.positional:
        return None
    if _origin(resolver, call.callee.base, _HTTP_CLIENTS):
        return _BODY
    return _FILE if any(each.method == "open" for each in makers) or set(names) & set(_OPENERS) else None


def _is_short(resolver: Resolver, chat: ChatLibrary, value: Value) -> bool:
    """Whether what is encoded looks like a token, a digest or a line of text."""
    if any(resolver.called_name(part).startswith(_SHORT_SOURCES) for part in inputs_of(resolver, value)):
        return True
    is_text = all(
        isinstance(each, Const | Operation) or (isinstance(each, Call) and each.method == "encode")
        for each in resolver.options(value)
    )
    return is_text and bulk_in(resolver, chat, value) is None


def _is_chunk(access: Subscript) -> bool:
    """`text[i : i + size]` in a loop cuts a text into chunks, all of which are kept."""
    lower, upper, _ = slice_bounds(access) or (None, None, None)
    return isinstance(upper, Operation) and upper.operator == "+" and upper.operands[0].value is lower


def _origin(resolver: Resolver, value: Value, packages: tuple[str, ...], depth: int = 8) -> bool:
    """Whether a chain of calls and attributes starts in one of the packages."""
    for option in resolver.options(value) if depth else ():
        match option:
            case External() if option.name.partition(".")[0] in packages:
                return True
            case Call(callee=inner) | Attribute(base=inner) | Subscript(base=inner) | Element(of=inner):
                if _origin(resolver, inner, packages, depth - 1):
                    return True
    return False


def _container(value: Value) -> Value:
    return value.of if isinstance(value, Element) else value.base if isinstance(value, Subscript) else value


def _kept_whole(resolver: Resolver, chat: ChatLibrary, value: Value) -> Iterator[Value]:
    match value:
        case Operation(operator="+" | "format" | "%"):
            yield from (each.value for each in value.operands)
        case Collection():
            yield from (item.value for item in containers.flattened(resolver, value))
        case Mapping():
            yield from (entry.value for entry in mappings.in_force(resolver, value) if entry.value)
        case FieldValue():
            yield from (item.value for item in value.added)
        case Instance(call=Call() as made):
            yield from made.arguments.values()
        case Subscript() if value.context.looping and _is_chunk(value):
            yield value.base
        case Attribute(name="page_content"):
            yield from map(_container, resolver.options(value.base))
        case Call(callee=Attribute() as method) if method.name in _KEEPING_METHODS:
            yield method.base
        case Call():
            name = resolver.called_name(value)
            wraps = (
                name in _KEEPING_FUNCTIONS or chat.is_message(name) or chat.own_name(name) in chat.documents
            )
            if wraps or value.method in _KEEPING_ARGUMENTS:
                yield from value.arguments.values()
