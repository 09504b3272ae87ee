"""Writes and parses types in the lock's one spelling, which no version of Python changes."""

import ast
import re

from statepin.evolution.lock.snapshot import import_name
from statepin.model.types import ANY, Type, TypeKind, union

UNKNOWN = Type(TypeKind.UNKNOWN, "?")
DEEPEST = 40
"""Type arguments below this depth are kept as unknown."""

_STRING = r"""b?(?:'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*")"""
_KNOWN_ESCAPE = re.compile(r"""\\[\\'"abfnrtvxuUN]""")
_WORD = r"""[^ \t\n\r\[\],|'"?]+"""
_TOKEN = re.compile(rf"{_STRING}|{_WORD}|[^ \t]")
# Python's own repr escapes whatever its Unicode tables don't know, and those grow with each version.
_ESCAPED = re.compile(r"[\x00-\x1f\x7f-\xa0\u2028\u2029\ud800-\udfff'\\]")


def literal(text: str) -> str:
    """Returns the one spelling of a value, given any `repr` of it."""
    value = _string_in(text)
    return text if value is None else _quoted(value)


def spell(annotation: Type) -> str:
    """Writes a snapshot's type as text."""
    values = sorted(each.name for each in annotation.members if each.kind is TypeKind.LITERAL)
    others = [_spell_member(each) for each in annotation.members if each.kind is not TypeKind.LITERAL]
    others.sort(key=lambda text: (text == "None", text))
    return " | ".join([f"Literal[{', '.join(values)}]", *others] if values else others)


def is_literal(text: str) -> bool:
    """Tells whether a value's `repr` is a single token, which `parse` can read back."""
    return re.fullmatch(f"{_STRING}|{_WORD}", text) is not None


def class_type(stored_name: str, args: tuple[Type, ...] = ()) -> Type:
    """Returns the type that refers to a stored class."""
    return Type(TypeKind.CLASS, ".".join(filter(None, import_name(stored_name))), args, stored_name)


def parse(text: str) -> Type:
    """Reads a type that `spell` wrote. Raises ValueError for any other text."""
    tokens = _TOKEN.findall(text)[::-1]
    annotation = _union(tokens, 0)
    if tokens:
        raise ValueError(f'"{tokens[-1]}" is out of place')
    return annotation


def _quoted(value: str) -> str:
    def escape(match: re.Match[str]) -> str:
        return "\\'" if match[0] == "'" else ascii(match[0])[1:-1]

    return f"'{_ESCAPED.sub(escape, value)}'"


def _string_in(text: str) -> str | None:
    if text.startswith("b") or not re.fullmatch(_STRING, text):
        return None
    if "\\" not in text:
        return text[1:-1]
    # Python would warn of an unknown escape. No lock is written with one.
    if "\\" in _KNOWN_ESCAPE.sub("", text):
        return None
    try:
        return str(ast.literal_eval(text))
    except (SyntaxError, ValueError):
        return None


def _spell_member(member: Type) -> str:
    if member.kind in (TypeKind.ANY, TypeKind.UNKNOWN):
        return member.name
    name = member.key if member.kind is TypeKind.CLASS else member.name
    if not re.fullmatch(_WORD, name) or name in ("Any", "Literal"):
        name = _quoted(name)
    return f"{name}[{', '.join(map(spell, member.args))}]" if member.args else name


def _take(tokens: list[str], token: str) -> bool:
    found = tokens[-1:] == [token]
    if found:
        tokens.pop()
    return found


def _word(tokens: list[str]) -> str:
    if not tokens:
        raise ValueError("it ends too soon")
    if not is_literal(tokens[-1]):
        raise ValueError(f'"{tokens[-1]}" is out of place')
    return tokens.pop()


def _union(tokens: list[str], depth: int) -> Type:
    if depth > DEEPEST:
        raise ValueError("it is nested too deeply")
    members = [_member(tokens, depth)]
    while _take(tokens, "|"):
        members.append(_member(tokens, depth))
    return union(members)


def _member(tokens: list[str], depth: int) -> Type:
    if _take(tokens, "?"):
        return UNKNOWN
    word = _word(tokens)
    if word == "Any":
        return ANY
    args: list[Type] = []
    if _take(tokens, "["):
        while not args or _take(tokens, ","):
            is_value = word == "Literal"
            args.append(
                Type(TypeKind.LITERAL, literal(_word(tokens))) if is_value else _union(tokens, depth + 1)
            )
        if not _take(tokens, "]"):
            raise ValueError('a "]" is missing')
    if word == "Literal":
        if not args:
            raise ValueError("a Literal has no values")
        return union(args)
    quoted = _string_in(word)
    name = word if quoted is None else quoted
    return class_type(name, tuple(args)) if ":" in name else Type(TypeKind.NAMED, name, tuple(args))
