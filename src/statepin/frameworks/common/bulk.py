"""Values that are large because of where they were read from."""

from collections.abc import Iterator

from statepin.frameworks.common.probes import FieldValue
from statepin.model.behaviour import Bulk
from statepin.resolve import containers
from statepin.resolve.resolver import Resolver
from statepin.resolve.values import (
    Attribute,
    Call,
    Collection,
    Element,
    External,
    Instance,
    Mapping,
    Operation,
    Subscript,
    Value,
)

_MOST_PARTS = 300
_HTTP_CLIENTS = ("requests", "httpx", "aiohttp", "urllib")
_PDF_READERS = ("pypdf", "PyPDF2", "pdfplumber", "fitz", "pymupdf", "pdfminer", "pymupdf4llm")
_KEEPING_METHODS = (
    "decode",
    "encode",
    "strip",
    "lstrip",
    "rstrip",
    "lower",
    "upper",
    "replace",
    "splitlines",
)
_KEEPING_FUNCTIONS = ("builtins.str", "builtins.bytes", "builtins.bytearray")
_ENCODERS = ("b64encode", "standard_b64encode", "urlsafe_b64encode", "encodebytes")
_OPENERS = ("builtins.open", "io.open", "codecs.open", "gzip.open", "aiofiles.open")


def bulk_in(resolver: Resolver, value: Value) -> Bulk | None:
    """Something large that the value holds whole. A slice, a summary or a parse of it doesn't count."""
    seen: set[Value] = set()
    waiting = [value]
    while waiting and len(seen) < _MOST_PARTS:
        for option in resolver.options(waiting.pop()):
            if option not in seen:
                seen.add(option)
                if isinstance(option, Call | Attribute) and (what := _what(resolver, option)):
                    return Bulk(what, option.site.location)
                waiting += _kept_whole(resolver, option)
    return None


def _what(resolver: Resolver, value: Call | Attribute) -> str | None:
    if isinstance(value, Attribute):
        is_body = value.name in ("text", "content") and _comes_from(resolver, value.base, _HTTP_CLIENTS)
        return "a response's body" if is_body else None
    name, method = resolver.called_name(value), value.method
    receiver = value.callee.base if isinstance(value.callee, Attribute) else value.callee
    if name.startswith("base64.") and name.endswith(_ENCODERS):
        return (
            "base64 data"
            if any(bulk_in(resolver, each) or _is_buffer(resolver, each) for each in value.arguments.values())
            else None
        )
    if method in ("read_text", "read_bytes"):
        return "a file's contents"
    if method == "extract_text" or name.endswith(".extract_text"):
        return "a PDF's text"
    if (method == "get_text" or name.endswith(".to_markdown")) and _comes_from(
        resolver, receiver, _PDF_READERS
    ):
        return "a PDF's text"
    if method in ("read", "readlines", "text", "aread") and not value.arguments.positional:
        if _comes_from(resolver, receiver, _HTTP_CLIENTS):
            return "a response's body"
        for option in resolver.options(receiver):
            if isinstance(option, Call) and (
                option.method == "open" or resolver.called_name(option) in _OPENERS
            ):
                return "a file's contents"
    return None


def _is_buffer(resolver: Resolver, value: Value) -> bool:
    options = resolver.options(value)
    return any(
        isinstance(each, Call) and each.method in ("getvalue", "read", "tobytes", "screenshot")
        for each in options
    )


def _comes_from(resolver: Resolver, value: Value, packages: tuple[str, ...], depth: int = 8) -> bool:
    for option in resolver.options(value) if depth else ():
        if isinstance(option, External) and option.name.partition(".")[0] in packages:
            return True
        inner = None
        if isinstance(option, Call):
            inner = option.callee
        elif isinstance(option, Attribute | Subscript):
            inner = option.base
        elif isinstance(option, Element):
            inner = option.of
        if inner and _comes_from(resolver, inner, packages, depth - 1):
            return True
    return False


def _kept_whole(resolver: Resolver, value: Value) -> Iterator[Value]:
    match value:
        case Operation(operator="+" | "format" | "%"):
            yield from (each.value for each in value.operands)
        case Collection():
            yield from (item.value for item in containers.flattened(resolver, value))
        case Mapping():
            yield from (entry.value for entry in containers.in_force(resolver, value) if entry.value)
        case FieldValue():
            yield from (given.value for given, _, _ in value.added)
        case Instance(call=Call() as made):
            yield from made.arguments.values()
        case Call(callee=Attribute() as method) if method.name in _KEEPING_METHODS:
            yield method.base
        case Call() if (
            value.method in ("join", "format") or resolver.called_name(value) in _KEEPING_FUNCTIONS
        ):
            yield from value.arguments.values()
        case Call() if resolver.called_name(value).startswith("langchain") and resolver.called_name(
            value
        ).endswith(("Message", "Document")):
            yield from value.arguments.values()
