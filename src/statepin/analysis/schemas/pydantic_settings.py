"""Reads a pydantic model's configuration and validators."""

from statepin.analysis.dataflow.provenance import inputs_of
from statepin.analysis.resolve import functions, mappings, objects
from statepin.analysis.resolve.resolver import Resolver
from statepin.analysis.resolve.scope import Context
from statepin.analysis.resolve.values import (
    Arguments,
    Call,
    Class,
    Const,
    Definition,
    Function,
    Located,
    Mapping,
    Value,
)
from statepin.model.schema import Schema

_RUNNING_FIRST = (".BeforeValidator", ".WrapValidator", ".PlainValidator", ".SkipValidation")
_CONFIG_NAMES = ("model_config", "Config", "__pydantic_config__")


def setting(resolver: Resolver, classes: list[Class], name: str) -> Value | None:
    """Returns a setting's value. The classes are a model and its ancestors, nearest first."""
    for cls in classes:
        names = objects.body_of(resolver, cls).names
        decorators = [
            each.arguments.value(None, "config") for each in cls.decorators if isinstance(each, Call)
        ]
        config = resolver.only(next(filter(None, [*map(names.get, _CONFIG_NAMES), *decorators]), None))
        found = cls.bases.value(None, name)
        if isinstance(config, Call):
            found = found or config.arguments.value(None, name)
        elif isinstance(config, Class):
            found = found or objects.class_attribute(resolver, config, name)
        elif isinstance(config, Mapping):
            entries = mappings.in_force(resolver, config)
            found = found or next((each.value for each in entries if resolver.string(each.key) == name), None)
        if found:
            return found
    return None


def accepts_names(resolver: Resolver, classes: list[Class]) -> bool:
    """Whether a field with an alias may be given by its own name too."""
    settings = [setting(resolver, classes, name) for name in ("populate_by_name", "validate_by_name")]
    return any(each and resolver.constants(each) != [False] for each in settings)


def generated_alias(resolver: Resolver, given: Value, name: str) -> list[str]:
    """Returns the alias that a model's generator gives a field, if that can be told."""
    if isinstance(function := resolver.only(given), Function):
        arguments = Arguments([Located(Const(name), function.site)])
        alias = resolver.string(Call(function, arguments, function.site, Context(), function.scope))
        return [alias] if alias else []
    generator = resolver.external_name(given).rpartition(".")[2]
    pascal = "".join(word.title() for word in name.split("_"))
    aliases = {
        "upper": name.upper(),
        "to_pascal": pascal,
        "to_camel": pascal[:1].lower() + pascal[1:] if "_" in name else name,
    }
    return [aliases[generator]] if generator in aliases else []


def applied(resolver: Resolver, classes: list[Class], schema: Schema) -> Schema:
    """Returns a model's schema with what its configuration, validators and serializers add."""
    extra = resolver.string(setting(resolver, classes, "extra")) or schema.extra
    methods = objects.methods_of(resolver, classes[0]).values()
    validators = [call for method in methods for call in _decorators(resolver, method, "validator")]
    serializers = [call for method in methods for call in _decorators(resolver, method, "serializer")]
    validated = {
        name for call in validators if _runs_first(resolver, call) for name in _fields(resolver, call)
    }
    validated.update(
        name
        for cls in classes
        for name, each in cls.declarations.items()
        if _names_a_validator(resolver, each.annotation)
    )
    if setting(resolver, classes, "coerce_numbers_to_str"):
        validated.update(
            each.name for each in schema.fields if any(part.name == "str" for part in each.type.walk())
        )
    serialized = {name for call in serializers for name in _fields(resolver, call)}
    if setting(resolver, classes, "json_encoders") or setting(resolver, classes, "ser_json_bytes"):
        serialized.add("*")
    fields = [
        each._replace(custom_saving=True) if serialized & {each.name, "*"} else each for each in schema.fields
    ]
    frozen = setting(resolver, classes, "frozen")
    return schema._replace(
        fields=tuple(fields),
        extra=extra,
        validators=frozenset(validated),
        thawed=resolver.constants(frozen) == [False],
    )


def _names_a_validator(resolver: Resolver, annotation: Located | None) -> bool:
    parts = inputs_of(resolver, annotation.value) if annotation else ()
    return any(
        (resolver.called_name(each) or resolver.external_name(each)).endswith(_RUNNING_FIRST)
        for each in parts
    )


def _decorators(resolver: Resolver, method: Definition, word: str) -> list[Value]:
    """Those of pydantic's that have the word in their name."""
    function = functions.undecorated(resolver, method) if method.statement.decorators else None
    if function is None:
        return []
    found = map(functions.evaluator_for(resolver, function).value, function.definition.decorators)
    names = {each: resolver.called_name(each) or resolver.external_name(each) for each in found}
    return [each for each, name in names.items() if "pydantic" in name and word in name]


def _runs_first(resolver: Resolver, validator: Value) -> bool:
    """Whether it sees a value before its type is checked."""
    if not isinstance(validator, Call):
        return False
    early = resolver.string(validator.arguments.value(None, "mode")) in ("before", "wrap", "plain")
    return early or resolver.constants(validator.arguments.value(None, "pre")) == [True]


def _fields(resolver: Resolver, decorator: Value) -> list[str]:
    named = decorator.arguments.positional if isinstance(decorator, Call) else []
    return [resolver.string(each.value) or "*" for each in named] or ["*"]
