"""A pydantic model's configuration and validators."""

from dataclasses import replace

from statepin.model.schema import Schema
from statepin.resolve import calls, containers, objects
from statepin.resolve.resolver import Resolver
from statepin.resolve.values import Call, Class, Definition, Mapping, Value


def setting(resolver: Resolver, classes: list[Class], name: str) -> Value | None:
    """The classes are a model and its ancestors, nearest first."""
    for cls in classes:
        names = objects.body_of(resolver, cls).names
        config = resolver.only(names.get("model_config") or names.get("Config"))
        found = cls.bases.value(None, name)
        if isinstance(config, Call):
            found = found or config.arguments.value(None, name)
        elif isinstance(config, Class):
            found = found or objects.class_attribute(resolver, config, name)
        elif isinstance(config, Mapping):
            entries = containers.in_force(resolver, config)
            found = found or next((each.value for each in entries if resolver.string(each.key) == name), None)
        if found:
            return found
    return None


def accepts_names(resolver: Resolver, classes: list[Class]) -> bool:
    """Whether a field with an alias may be given by its own name too."""
    settings = [setting(resolver, classes, name) for name in ("populate_by_name", "validate_by_name")]
    return any(each and resolver.constants(each) != [False] for each in settings)


def generated_alias(resolver: Resolver, classes: list[Class], name: str) -> list[str]:
    generator = resolver.external_name(setting(resolver, classes, "alias_generator")).rpartition(".")[2]
    pascal = "".join(word.title() for word in name.split("_"))
    aliases = {"to_pascal": pascal, "to_camel": pascal[:1].lower() + pascal[1:] if "_" in name else name}
    return [aliases[generator]] if generator in aliases else []


def applied(resolver: Resolver, classes: list[Class], schema: Schema) -> Schema:
    extra = resolver.string(setting(resolver, classes, "extra")) or schema.extra
    validated = {
        name
        for method in objects.methods_of(resolver, classes[0]).values()
        for name in _rewritten(resolver, method)
    }
    return replace(schema, extra=extra, validators=frozenset(validated))


def _rewritten(resolver: Resolver, method: Definition) -> list[str]:
    """The fields that a validator sees before their types are checked."""
    function = calls.undecorated(resolver, method) if "validator" in method.site.text else None
    names: list[str] = []
    for node in function.definition.decorators if function else ():
        call = calls.evaluator_for(resolver, function).value(node) if function else None
        if isinstance(call, Call) and "pydantic" in resolver.called_name(call):
            early = resolver.string(call.arguments.value(None, "mode")) in ("before", "wrap", "plain")
            if early or resolver.constants(call.arguments.value(None, "pre")) == [True]:
                names += [resolver.string(each.value) or "*" for each in call.arguments.positional] or ["*"]
    return names
