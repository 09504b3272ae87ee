"""Describes the labels that a step gives when it picks where a run goes next."""

from collections.abc import Iterator

from statepin.analysis.dataflow.provenance import keys_behind
from statepin.analysis.nodes.events import Returns
from statepin.analysis.resolve.resolver import Resolver
from statepin.analysis.resolve.values import Const, External, Located, Value
from statepin.model.graph import END, START
from statepin.model.location import Branches
from statepin.model.routing import Destination, Via

_ENDS = {"START": START, "END": END}


def as_label(value: Value) -> Const | None:
    """Returns a constant as it is, and a framework's `START` or `END` as the name that it stands for."""
    if isinstance(value, External) and (name := _ENDS.get(value.name.rpartition(".")[2])):
        return Const(name)
    return value if isinstance(value, Const) else None


def labels_in(
    resolver: Resolver, returns: Returns, via: Via, given: Located, when: Branches
) -> Iterator[Destination]:
    """Yields a destination for each thing that a label may be."""
    for option in resolver.options(given.value):
        label, returned = as_label(option), returns.exit_of(option)
        site = given.site
        if via is Via.RESULT and returned and returned.result:
            site, when = returned.result.site, returned.context.when
        if label is None:
            yield Destination(via, site.location, known=False, when=when)
        else:
            literal = label.site.location if label.site and site.contains(label.site) else None
            sure = returns.is_sure(option, given.value)
            behind = keys_behind(returned.context.tests if returned and via is Via.RESULT else ())
            yield Destination(via, site.location, label.value, True, sure, when, literal, behind)
