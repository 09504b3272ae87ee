"""Reads a class, with all that it inherits, as a schema."""

from collections.abc import Iterable

from statepin.analysis.resolve import mappings, objects
from statepin.analysis.resolve.annotations import typing_name
from statepin.analysis.resolve.resolver import Resolver
from statepin.analysis.resolve.values import (
    Call,
    Class,
    Collection,
    Const,
    Declaration,
    External,
    Located,
    Mapping,
    Subscript,
    Value,
)
from statepin.analysis.schemas import pydantic_settings
from statepin.analysis.schemas.annotated import markings_of
from statepin.analysis.schemas.fields import FieldRules, with_aliases, with_default
from statepin.analysis.schemas.types import TypeReader, named
from statepin.analysis.schemas.versions import VERSION, version_of
from statepin.model.schema import Ancestor, Field, InactiveReducer, Inactivity, Schema, SchemaKind, Storage
from statepin.model.types import Type, TypeKind

_UNTYPED = ("dict", "list", "str", "collections.abc.Mapping", "collections.abc.MutableMapping", "Any")
_KINDS = {"TypedDict": SchemaKind.TYPED_DICT, "NamedTuple": SchemaKind.NAMED_TUPLE}
MOST_CLASSES = 500


class SchemaReader:
    """Reads classes as one framework does, and each only once."""

    def __init__(self, resolver: Resolver, rules: FieldRules) -> None:
        self.resolver = resolver
        self._rules = rules
        self.types = TypeReader(resolver, self.class_type)
        self._schemas: dict[Value, Schema | None] = {}
        self._declared: dict[tuple[Class, SchemaKind, bool], list[Field]] = {}
        self._definitions: dict[str, Value] = {}

    def read(self, value: Value) -> Schema | None:
        """Returns a class's schema, or None if the value is no class that is known."""
        if isinstance(value, Subscript):
            value = self.resolver.options(value.base)[0]
        if isinstance(value, External):
            plain = named(value.name).name
            untyped = Schema(plain, plain.rpartition(".")[2], SchemaKind.UNTYPED, None, complete=False)
            return untyped if plain in _UNTYPED else self._rules.foreign_schema(value.name)
        if value not in self._schemas:
            self._schemas[value] = None
            if self.class_type(value):
                self._schemas[value] = (
                    self._class(value) if isinstance(value, Class) else self._functional(value)
                )
        return self._schemas[value]

    def is_foreign_typed_dict(self, name: str) -> bool:
        """Whether a dotted name is one of the framework's own TypedDicts."""
        schema = self._rules.foreign_schema(name)
        return schema is not None and schema.kind is SchemaKind.TYPED_DICT

    def definition(self, schema: Schema) -> Class | None:
        """Returns the class that a schema was read from."""
        found = self._definitions.get(schema.key)
        return found if isinstance(found, Class) else None

    def nested(self, fields: Iterable[Field]) -> tuple[Schema, ...]:
        """Returns the project's classes that the fields' types name, at any depth."""
        found: dict[str, Schema] = {}
        waiting = list(fields)
        for field in waiting:
            for each in field.type.walk():
                if each.key in self._definitions and each.key not in found and len(found) < MOST_CLASSES:
                    schema = self.read(self._definitions[each.key])
                    found.update({each.key: schema} if schema else {})
                    waiting += schema.fields if schema else ()
        aliased = self.types.aliased
        return tuple(each._replace(aliased=True) if key in aliased else each for key, each in found.items())

    def class_type(self, value: Value) -> Type | None:
        """Returns the type that stands for one of the project's classes."""
        if isinstance(value, Class):
            site, name = value.site, value.scope.qualify(value.name)
        elif isinstance(value, Call) and typing_name(self.resolver, value.callee) == "TypedDict":
            site, name = value.site, self.resolver.string(value.arguments.value(0)) or "TypedDict"
        else:
            return None
        self._definitions[site.key] = value
        return Type(TypeKind.CLASS, f"{self.resolver.roots.module_name(site.file.path)}.{name}", key=site.key)

    def _class(self, cls: Class) -> Schema:
        resolver = self.resolver
        order = objects.resolution_order(resolver, cls)
        outside = [(each, self.read(each)) for each in order if not isinstance(each, Class)]
        known = [schema for _, schema in outside if schema and schema.kind is not SchemaKind.UNTYPED]
        foreign = tuple(named(each.name).name for each, _ in outside if isinstance(each, External))
        kind = known[0].kind if known else self._kind(cls, foreign)
        framework = next((schema.framework for schema in known if schema.framework), "")
        own = objects.own_classes(resolver, cls)
        schema = Schema(
            key=cls.site.key,
            name=cls.name,
            kind=kind,
            location=cls.site.location,
            module=resolver.roots.module_name(cls.scope.file.path),
            qualified_name=cls.scope.qualify(cls.name),
            complete=all(_is_whole(each, base) for each, base in outside)
            and not (kind is SchemaKind.PLAIN and self._is_interface(cls)),
            foreign_bases=foreign,
            unknown_bases=tuple(_base_name(cls, each) for each, base in outside if not _is_whole(each, base)),
            framework=framework,
            version=version_of(resolver, cls) if framework else None,
            extra=known[0].extra if known else "ignore",
        )
        ancestors = tuple(filter(None, (self._ancestor(each, framework) for each in own[1:])))
        fields = {} if kind is SchemaKind.ENUM else self._fields(cls, schema)
        owners = {
            name: each.site.key for each in reversed(own) for name in objects.body_of(resolver, each).names
        }
        owners = {name: key for name, key in owners.items() if name not in fields and name != VERSION}
        schema = schema._replace(
            fields=tuple(fields.values()),
            ancestors=ancestors,
            attributes=frozenset(owners),
            attribute_owners=frozenset(owners.items()),
            members=self._members(cls) if kind is SchemaKind.ENUM else (),
        )
        return pydantic_settings.applied(resolver, own, schema) if kind is SchemaKind.PYDANTIC else schema

    def _kind(self, cls: Class, foreign: tuple[str, ...]) -> SchemaKind:
        for name in foreign:
            module, _, last = name.rpartition(".")
            if module == "enum":
                return SchemaKind.ENUM
            if "pydantic" in module and last in ("BaseModel", "BaseSettings", "RootModel"):
                return SchemaKind.PYDANTIC
            if module == "typing" and last in _KINDS:
                return _KINDS[last]
        is_dataclass = any(map(self._is_dataclass, objects.own_classes(self.resolver, cls)))
        return SchemaKind.DATACLASS if is_dataclass else SchemaKind.PLAIN

    def _is_interface(self, cls: Class) -> bool:
        """Its instances are of other classes, which may have any fields."""
        bases = [self.resolver.options(each.value)[0] for each in cls.bases.positional]
        origins = [each.base if isinstance(each, Subscript) else each for each in bases]
        return any(self.resolver.external_name(each).endswith((".Protocol", ".ABC")) for each in origins)

    def _is_dataclass(self, cls: Class) -> bool:
        resolver = self.resolver
        names = [resolver.external_name(each) or resolver.called_name(each) for each in cls.decorators]
        return any(name.endswith("dataclasses.dataclass") for name in names)

    def _ancestor(self, cls: Class, framework: str) -> Ancestor | None:
        """Of a state class's ancestors, only state classes count, and their versions are needed."""
        if not framework:
            return Ancestor(cls.site.key, cls.name, cls.site.location, None)
        base = self.read(cls)
        if base is None or not base.framework:
            return None
        return Ancestor(base.key, base.name, cls.site.location, base.version)

    def _fields(self, cls: Class, schema: Schema) -> dict[str, Field]:
        resolver, kind = self.resolver, schema.kind
        fields: dict[str, Field] = {}
        if kind is SchemaKind.TYPED_DICT:
            self._declare_keys(cls, fields, set())
            return fields
        own = objects.own_classes(resolver, cls)
        is_validated = kind in (SchemaKind.PYDANTIC, SchemaKind.DATACLASS)
        by_name = is_validated and pydantic_settings.accepts_names(resolver, own)
        generator = pydantic_settings.setting(resolver, own, "alias_generator")
        for each in reversed(objects.resolution_order(resolver, cls)):
            if not isinstance(each, Class):
                _declare(fields, foreign.fields if (foreign := self.read(each)) else ())
                continue
            for field in self._own_fields(each, kind, by_name):
                if generator and kind is SchemaKind.PYDANTIC and not field.other_names:
                    aliases = pydantic_settings.generated_alias(resolver, generator, field.name)
                    field = with_aliases(field, aliases, by_name)
                _declare(fields, [field])
        if schema.framework and not (schema.version and schema.version.fault):
            fields.pop(VERSION, None)
        return fields

    def _declare_keys(self, cls: Class, fields: dict[str, Field], entered: set[Class]) -> None:
        """A TypedDict takes its bases' keys from left to right, not in method resolution order."""
        entered.add(cls)
        for position, base in enumerate(objects.bases_of(self.resolver, cls)):
            if position == 0 and isinstance(base, Class) and base not in entered:
                self._declare_keys(base, fields, entered)
            elif schema := self.read(base):
                _declare(fields, schema.fields)
        _declare(fields, self._own_fields(cls, SchemaKind.TYPED_DICT, False))

    def _own_fields(self, cls: Class, kind: SchemaKind, by_name: bool) -> list[Field]:
        if (cls, kind, by_name) not in self._declared:
            objects.body_of(self.resolver, cls)
            total = self.resolver.constants(cls.bases.value(None, "total")) != [False]
            fields = []
            for name, declared in cls.declarations.items():
                private = name.startswith("_") or name == "model_config"
                if name != "__slots__" and not (private and kind is SchemaKind.PYDANTIC):
                    fields.append(self._field(name, declared, cls.name, kind, total=total, by_name=by_name))
            self._declared[cls, kind, by_name] = list(filter(None, fields))
        return self._declared[cls, kind, by_name]

    def _field(
        self, name: str, declared: Declaration, owner: str, kind: SchemaKind, *, total: bool, by_name: bool
    ) -> Field | None:
        annotation = declared.annotation
        if annotation is None or self.resolver.external_name(annotation.value) == "dataclasses.KW_ONLY":
            return None
        markings = markings_of(self.resolver, annotation)
        qualifiers = markings.qualifiers
        if "ClassVar" in qualifiers or (
            "Final" in qualifiers and declared.value and kind is SchemaKind.PYDANTIC
        ):
            return None
        field = Field(name, self.types.read(annotation), declared.site.location, owner)
        field = with_default(self.resolver, field, declared.value, markings, by_name)
        required = field.default is None
        if kind is SchemaKind.TYPED_DICT:
            required = "Required" in qualifiers or (total and "NotRequired" not in qualifiers)
        field = field._replace(required=required, understood=markings.understood)
        return self._rules.with_reducer(field, markings, annotation)

    def _functional(self, call: Value) -> Schema | None:
        resolver = self.resolver
        keys = resolver.only(call.arguments.value(1, "fields")) if isinstance(call, Call) else None
        if not isinstance(call, Call) or not isinstance(keys, Mapping):
            return None
        name = resolver.string(call.arguments.value(0)) or "TypedDict"
        total = resolver.constants(call.arguments.value(None, "total")) != [False]
        kind, fields = SchemaKind.TYPED_DICT, []
        for entry in (entries := mappings.in_force(resolver, keys)):
            if entry.value and (key := resolver.string(entry.key)) is not None:
                declared = Declaration(entry.key_site, Located(entry.value, entry.site), None)
                fields.append(self._field(key, declared, name, kind, total=total, by_name=False))
        module = resolver.roots.module_name(call.site.file.path)
        site = call.arguments.positional[0].site if call.arguments.positional else call.site
        known = tuple(filter(None, fields))
        schema = Schema(call.site.key, name, kind, site.location, module, name, known)
        return schema._replace(complete=len(known) == len(entries))

    def _members(self, cls: Class) -> tuple[tuple[str, str | None], ...]:
        objects.body_of(self.resolver, cls)
        is_text = "enum.StrEnum" in [self.resolver.external_name(each.value) for each in cls.bases.positional]
        members: list[tuple[str, str | None]] = []
        last = 0
        for name, declared in cls.declarations.items():
            if declared.value and not name.startswith("_"):
                value = self.resolver.only(declared.value.value)
                if value and self.resolver.called_name(value) == "enum.auto":
                    value = Const(name.lower() if is_text else last + 1)
                last = value.value if isinstance(value, Const) and isinstance(value.value, int) else last
                members.append((name, _literal(value)))
        return tuple(members)


def _literal(value: Value | None) -> str | None:
    """The `repr` of a constant, or of a tuple of them."""
    if isinstance(value, Collection) and value.kind == "tuple":
        items = [item.value.value for item in value.items if isinstance(item.value, Const)]
        return repr(tuple(items)) if len(items) == len(value.items) else None
    return repr(value.value) if isinstance(value, Const) else None


def _is_whole(base: Value, schema: Schema | None) -> bool:
    """Whether all the fields that a foreign base brings are known."""
    name = base.name if isinstance(base, External) else ""
    if name in ("builtins.str", "builtins.int", "builtins.float", "builtins.bytes"):
        return True
    if schema:
        return schema.complete
    return "pydantic" in name or name.partition(".")[0] in ("typing", "typing_extensions", "enum", "abc")


def _base_name(cls: Class, base: Value) -> str:
    if isinstance(base, External):
        return named(base.name).name
    return " or ".join(each.site.code for each in cls.bases.positional) or "class"


def _declare(fields: dict[str, Field], later: Iterable[Field]) -> None:
    for field in later:
        fields[field.name] = replacing(fields.get(field.name), field)


def replacing(earlier: Field | None, field: Field) -> Field:
    """A field that takes another's place, with a note of any reducer that is lost by it."""
    lost = earlier.reducer if earlier else None
    if earlier and earlier.inactive_reducer and earlier.inactive_reducer.cause is Inactivity.REDECLARED:
        lost = earlier.inactive_reducer.reducer
    if (
        lost
        and not (field.reducer or field.inactive_reducer)
        and field.understood
        and field.storage is Storage.SAVED
    ):
        return field._replace(inactive_reducer=InactiveReducer(lost, Inactivity.REDECLARED))
    return field
