"""Checks class definitions: `invalid-schema-version` and `shadowed-schema-version`."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import cached_property

from mypy.nodes import Context, MypyFile, TypeInfo
from mypy.plugin import ClassDefContext
from mypy.semanal import SemanticAnalyzer

from statepin.mypy import CODES, is_state_class, version_assignment
from statepin.mypy.builders import Builders
from statepin.mypy.linter import Linter, Report
from statepin.mypy.memory import (
    ClassRecord,
    VersionSetting,
    recall,
    remember,
    setting_in_force,
    state_class,
    triggers,
)
from statepin.mypy.outside import may_be_set_outside
from statepin.mypy.reporting import linter_reports
from statepin.mypy.settings import read_setting
from statepin.rules.version import verdicts
from statepin.rules.version.verdicts import INVALID, SHADOWED, Declarations, StateClass

# Late among mypy's own patches. All the classes of an import cycle are read before any is checked.
_READ, _CHECK = 100, 101


class _Module:
    """The graphs of one module, worked out once for all its classes."""

    def __init__(self, analyzer: SemanticAnalyzer, linter: Linter) -> None:
        self.linter = linter
        self.tree = analyzer.cur_mod_node
        self.builders = Builders(self.tree)

    @cached_property
    def declarations(self) -> tuple[list[TypeInfo], list[TypeInfo]]:
        return self.builders.declarations()


# The modules that wait for their patches. mypy runs every hook of an import cycle before the first patch.
_waiting: dict[MypyFile, _Module] = {}


def check_definition(linter: Linter, ctx: ClassDefContext) -> None:
    """Schedules the check of a class for when its whole module has been analysed."""
    analyzer, info = ctx.api, ctx.cls.info
    # A hidden variable would become a member of an enum or a protocol.
    if not isinstance(analyzer, SemanticAnalyzer) or info.has_base("enum.Enum"):
        return
    module = _waiting.setdefault(analyzer.cur_mod_node, _Module(analyzer, linter))
    options, (_, outer_class, function) = analyzer.options, analyzer.scope.save()
    for trigger in triggers(info)[1:]:
        analyzer.add_plugin_dependency(trigger)

    def later(priority: int, work: Callable[[SemanticAnalyzer, TypeInfo, _Module], None]) -> None:
        def patch() -> None:
            _waiting.clear()
            # dmypy keeps a report for as long as the function or module that was in scope is unchanged.
            with (
                analyzer.file_context(module.tree, options),
                analyzer.scope.class_scope(outer_class) if outer_class else nullcontext(),
                analyzer.scope.function_scope(function) if function else nullcontext(),
            ):
                work(analyzer, info, module)

        analyzer.schedule_patch(priority, patch)

    later(_READ, _read)
    if is_state_class(info):
        later(_CHECK, _check)


def _read(analyzer: SemanticAnalyzer, info: TypeInfo, module: _Module) -> None:
    if info.is_protocol:
        return
    record = ClassRecord(read_setting(info, module.builders))
    if is_state_class(info):
        if record.setting.kind != "field" and may_be_set_outside(info, module.builders, analyzer.modules):
            record = ClassRecord(VersionSetting("class-variable"))
        outermost, nested = ({each.fullname for each in classes} for classes in module.declarations)
        if info.fullname in outermost | nested:
            record = ClassRecord(record.setting, "outermost" if info.fullname in outermost else "nested")
    remember(info, record, analyzer.named_type("builtins.str"))


def _check(analyzer: SemanticAnalyzer, info: TypeInfo, module: _Module) -> None:
    ancestors = [base for base in info.mro[1:] if is_state_class(base)]
    owner, setting = setting_in_force(info)
    statement = version_assignment(info) if owner is info else None
    line = (statement or info.defn).line
    reports = []
    if setting.kind in ("field", "not-a-string"):
        if all(setting_in_force(base)[0] is not owner for base in ancestors):
            is_field = setting.kind == "field"
            verdict = (verdicts.version_is_a_field if is_field else verdicts.version_is_not_a_string)(
                info.name
            )
            reports = [Report(INVALID, line, verdict.message, verdict.help)]
    else:
        subclass, parents = state_class(info), list(map(state_class, ancestors))
        declarations = _declarations(module, ancestors)
        if ancestor := verdicts.shadowed_ancestor(subclass, parents, declarations):
            verdict = verdicts.shadowing(subclass, ancestor, declarations)
            reports = [Report(SHADOWED, line, verdict.message, verdict.help)]
        if reports or (owner not in ancestors and _may_differ(subclass, parents)):
            answer = linter_reports(module.linter, analyzer, module.tree, f"{info.defn.line}:{info.name}")
            reports = reports if answer is None else answer
    for report in reports:
        place = Context(report.line)
        place.end_line = statement.end_line if statement and statement.line == report.line else None
        analyzer.fail(report.message, place, code=CODES[report.rule])
        analyzer.note(report.help, place, code=CODES[report.rule])


def _may_differ(subclass: StateClass, parents: list[StateClass]) -> bool:
    """Whether a class may shadow a version, where mypy can't tell one of the two."""
    versions = {each.version for each in parents} - {""}
    return bool(versions) and None in (subclass.version, *versions)


def _declarations(module: _Module, ancestors: list[TypeInfo]) -> Declarations:
    """Only this module's graphs and the ancestors' own count, so the order of checking changes nothing."""

    def classes(here: list[TypeInfo], role: str) -> set[StateClass]:
        return set(map(state_class, here + [base for base in ancestors if recall(base).declared == role]))

    outermost, nested = module.declarations
    return Declarations(classes(outermost, "outermost"), classes(nested, "nested"))
