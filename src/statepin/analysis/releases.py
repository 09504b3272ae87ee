"""Adjusts a model to the releases of the frameworks that a project uses."""

from collections.abc import Callable, Mapping

from statepin.analysis.frameworks.langgraph import releases as langgraph
from statepin.model.framework import Release
from statepin.model.graph import Graph
from statepin.model.project import Model

_ADJUSTERS = {"langgraph": langgraph.as_of}


def with_releases(model: Model, find: Callable[[str], Mapping[str, Release]], *, with_fields: bool) -> Model:
    """Returns the model for the releases that `find` gives for each graph's file."""
    done: dict[int, Graph] = {}

    def adjusted(graph: Graph) -> Graph:
        if id(graph) not in done:
            result = graph.with_subgraphs(adjusted)
            if adjust := _ADJUSTERS.get(graph.framework.name):
                result = adjust(result, find(graph.location.path), with_fields=with_fields)
            done[id(graph)] = result
        return done[id(graph)]

    return model._replace(graphs=tuple(map(adjusted, model.graphs)))
