"""Fills the parameters of a pytest test or fixture, from fixtures and from `parametrize`."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, product
from posixpath import dirname, join

from statepin.analysis.resolve import containers, functions, modules, objects
from statepin.analysis.resolve.resolver import Resolver
from statepin.analysis.resolve.scope import Context, Scope
from statepin.analysis.resolve.values import (
    Attribute,
    Call,
    Collection,
    Const,
    Definition,
    Element,
    Function,
    Hinted,
    Lazy,
    Located,
    Native,
    Value,
)
from statepin.source.files.import_paths import CONFTEST
from statepin.source.syntax.usage import takes_fixtures

Keywords = dict[str, Located]

_MOST_RUNS = 32


class _Request(Native):
    """The `request` of a fixture that has `params`."""

    followed = False

    def __init__(self, params: Value) -> None:
        self._params = params

    def attribute(self, access: Attribute) -> Value | None:
        return Element(self._params) if access.name == "param" else None

    def invoke(self, method: str, call: Call) -> Value | None:
        return replace(call, callee=Element(self._params)) if method == "param" else None


def runs_of(resolver: Resolver, function: Function) -> list[Keywords]:
    """Returns the arguments of each call that pytest makes. Any other function has one, with none."""
    if not takes_fixtures(function.definition):
        return [{}]
    marks = [
        each
        for each in _decorators(resolver, function)
        if isinstance(each, Call) and each.method == "parametrize"
    ]
    rows = islice(product(*filter(None, (_rows(resolver, mark) for mark in marks))), _MOST_RUNS)
    given = [{name: value for part in row for name, value in part.items()} for row in rows]
    return [_Fixtures(resolver, function, each).arguments(function) for each in given]


def _decorators(resolver: Resolver, function: Function) -> list[Value]:
    evaluator, owner = functions.evaluator_for(resolver, function), function.scope.owner
    return [*map(evaluator.value, function.definition.decorators), *(owner.decorators if owner else ())]


def _rows(resolver: Resolver, mark: Call) -> list[Keywords]:
    """Rows of plain data are left out, since a parameter that is unknown stands for them all."""
    written, values = mark.arguments.value(0, "argnames"), mark.arguments.get(1, "argvalues")
    if not (written and values) or "indirect" in mark.arguments.keywords:
        return []
    listed = [resolver.string(each.value) for each in containers.listed(resolver, written) or ()]
    names = [each.strip() for each in (resolver.string(written) or ",".join(filter(None, listed))).split(",")]
    items = containers.listed(resolver, resolver.only(values.value) or values.value)
    if items is None:
        return [{names[0]: values._replace(value=Element(values.value))}] if len(names) == 1 else []
    rows = []
    for value, site, *_ in items:
        columns = [Located(value, site)]
        if isinstance(value, Call) and resolver.called_name(value) == "pytest.param":
            columns = value.arguments.positional
        elif len(names) > 1:
            columns = [Located(each.value, each.site) for each in containers.listed(resolver, value) or ()]
        rows.append(dict(zip(names, columns, strict=False)))
    is_plain_data = all(_is_data(each.value) for row in rows for each in row.values())
    return [] if is_plain_data else rows


def _is_data(value: Value) -> bool:
    return isinstance(value, Const) or (
        isinstance(value, Collection) and all(_is_data(each.value) for each in value.items)
    )


class _Fixtures:
    """The fixtures of one run of a test, each made once."""

    def __init__(self, resolver: Resolver, test: Function, given: Keywords) -> None:
        self._resolver = resolver
        self._scope = test.scope
        self._values = given
        self._entered = {test.site}

    def arguments(self, function: Function) -> Keywords:
        found: Keywords = {}
        for name, _, annotation, _ in function.definition.parameters:
            if name not in self._values and (value := self._fixture(name)):
                self._values[name] = Located(value, function.site)
            if given := self._values.get(name):
                hint = annotation and functions.evaluator_for(self._resolver, function).located(annotation)
                is_hinted = hint and isinstance(given.value, Lazy) and given.value.result is None
                found[name] = given._replace(value=Hinted(given.value, hint)) if hint and is_hinted else given
        return found

    def _fixture(self, name: str) -> Value | None:
        resolver = self._resolver
        for function, mark in self._candidates(name):
            if function.site not in self._entered:
                self._entered.add(function.site)
                keywords = self.arguments(function)
                params = mark.arguments.get(None, "params") if isinstance(mark, Call) else None
                if params:
                    keywords["request"] = params._replace(value=_Request(params.value))
                owner = function.scope.owner
                receivers = [objects.abstract_instance(owner)] if owner else []
                arguments = functions.unknown_arguments(function.site, *receivers)
                arguments.keywords = keywords
                return resolver.call(
                    Call(function, arguments, function.site, Context(), function.scope), name
                )
        return None

    def _candidates(self, name: str) -> Iterator[tuple[Function, Value]]:
        """The fixtures of that name, nearest first, each with the decorator that makes it one."""
        resolver = self._resolver
        for scope in self._scopes(name):
            for function in self._functions(scope, name):
                for mark in _decorators(resolver, function):
                    given = mark.arguments.value(None, "name") if isinstance(mark, Call) else None
                    own_name = resolver.string(given) if given else function.definition.name
                    if own_name == name and _is_fixture_mark(resolver, mark):
                        yield function, mark

    def _functions(self, scope: Scope, name: str) -> Iterator[Function]:
        """An imported function of that name, and each decorated one that isn't a test and holds the word."""
        for own_name, value in list(scope.names.items()):
            found: Value | None = None
            if isinstance(value, Definition):
                if value.statement.decorators and not own_name.startswith("test") and name in value.site.text:
                    found = functions.undecorated(self._resolver, value)
            elif own_name == name and isinstance(value, Attribute):
                found = self._resolver.only(value)
            if isinstance(found, Function):
                yield found

    def _scopes(self, name: str) -> Iterator[Scope]:
        resolver, owner = self._resolver, self._scope.owner
        yield from (
            objects.body_of(resolver, cls) for cls in (objects.own_classes(resolver, owner) if owner else ())
        )
        yield self._scope.module
        resolver.sought.add(CONFTEST.removesuffix(".py"))
        folder = self._scope.file.path
        while folder:
            folder = dirname(folder)
            path = join(folder, CONFTEST)
            if resolver.roots.has_file(path) and name in resolver.file(path).text:
                resolver.imports[self._scope.file.path].add(path)
                yield modules.module_scope(resolver, path)


def _is_fixture_mark(resolver: Resolver, decorator: Value) -> bool:
    return (resolver.called_name(decorator) or resolver.external_name(decorator)).endswith(".fixture")
