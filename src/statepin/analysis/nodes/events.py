"""Walks the record of a run: its calls and exits in order, in the functions that were followed too."""

from collections.abc import Iterable, Iterator
from functools import cached_property

from statepin.analysis.resolve.values import Call, Const, Exit, Located, Operation, Value, seen_options
from statepin.source.syntax.source_file import Span

Event = Call | Exit


def walk(events: Iterable[Event]) -> Iterator[tuple[Event, int]]:
    """Yields each event with its depth. What a call's function does comes right after the call."""
    levels = [iter(events)]
    while levels:
        for event in levels[-1]:
            yield event, len(levels) - 1
            if type(event) is Call and event.context.events:
                levels.append(iter(event.context.events))
                break
        else:
            levels.pop()


class Returns:
    """Tells which `return` statement a result of a run comes from, and whether it can really be given."""

    def __init__(self, events: list[Event], trace: Iterable[Value]) -> None:
        self._events = events
        self._trace = trace

    def exit_of(self, option: Value) -> Exit | None:
        """Returns the innermost `return` that gives a value."""
        return self._by_option.get(option)

    def site_of(self, option: Value) -> Span | None:
        """Returns what that `return` gives."""
        found = self.exit_of(option)
        return found.result.site if found and found.result else None

    def is_sure(self, option: Value, given: Value) -> bool:
        """Whether one of a value's options can get through. A variable's may be ruled out by a test on it."""
        found = self.exit_of(option)
        held = found.result.value if found and found.result else given
        if len(seen_options(held)) == 1 and len(seen_options(given)) == 1:
            return not (option in self._tested and self._is_singled_out(option))
        is_falsy = isinstance(option, Const) and not option.value and option.value is not False
        return option not in self._tested and not (is_falsy and len(seen_options(held)) > 1)

    def _is_singled_out(self, option: Value) -> bool:
        """Whether a caller compares a helper's result with this very constant, as to translate it."""
        tests = [
            test for each, _, _ in self._exits for test in each.context.tests if isinstance(test, Operation)
        ]
        compared = [each.value for test in tests for each in test.operands if isinstance(each.value, Const)]
        return isinstance(option, Const) and any(each.value == option.value for each in compared)

    @cached_property
    def _exits(self) -> list[tuple[Exit, Located, int]]:
        events = walk(self._events)
        return [
            (each, each.result, depth) for each, depth in events if isinstance(each, Exit) and each.result
        ]

    @cached_property
    def _by_option(self) -> dict[Value, Exit]:
        found: dict[Value, Exit] = {}
        for each, result, _ in sorted(self._exits, key=lambda returned: -returned[2]):
            for option in seen_options(result.value):
                found.setdefault(option, each)
        return found

    @cached_property
    def _tested(self) -> set[Value]:
        tests = [test for each, _, _ in self._exits for test in each.context.tests]
        operations = [each for each in (*self._trace, *tests) if isinstance(each, Operation)]
        operands = [each.value for test in operations if test.operator != "format" for each in test.operands]
        operands += [each for test in tests if isinstance(test, Call) for each in test.arguments.values()]
        choices = map(seen_options, dict.fromkeys((*tests, *operands)))
        return {option for options in choices if len(options) > 1 for option in options}
