"""The labelled graphs and clustering methods of the entropy experiments."""

from collections.abc import Iterable
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, Field

from engine.arrays import Array
from engine.clustering.methods import check_method_name, clusterer
from engine.graph.datasets import DATASETS, load_dataset
from engine.graph.graph import Graph
from engine.models.blocks import power_law_weights, sample_dcsbm
from engine.studies.base import Count
from engine.studies.user_graphs import GraphSource, load, name_of

Probability = Annotated[float, Field(ge=0, le=1)]
Replicates = Annotated[Count, Field(le=10_000)]
# A built-in name or module:function. Checking it imports nothing.
Method = Annotated[str, AfterValidator(check_method_name)]
_GUESSED_EDGES = 50_000


def rough_edges(source: GraphSource) -> int:
    """For a cell's cost. Listing cells must not need a user's file or call their function."""
    is_dataset = isinstance(source, str) and source in DATASETS
    return load_dataset(str(source))[0].n_edges if is_dataset else _GUESSED_EDGES


def source_named(sources: Iterable[GraphSource], name: Any) -> GraphSource:
    return next(source for source in sources if name_of(source) == name)


def labelled_graph(source: GraphSource, key: int) -> tuple[Graph, Array]:
    """Undirected and loop-free. A function that samples the graph draws from `key`."""
    graph, labels = load(source, key, need_labels=True)
    assert labels is not None
    return graph.simple("An entropy study"), labels


def partition_by(method: str, graph: Graph, labels: Array, key: int, device: str) -> Array:
    """A method that takes k gets the labels'. Spectral steps use the study's plain Laplacian."""
    return clusterer(method)(graph, class_count(labels), key, regularised=False, device=device)


def class_count(labels: Array) -> int:
    return len(np.unique(labels[labels >= 0]))


def sample_with_hubs(
    sizes: list[int], p_in: float, p_out: float, exponent: float, key: int
) -> tuple[Graph, Array]:
    """A DC-SBM with power-law weights of mean 1. The heaviest pairs are linked for certain."""
    weights = power_law_weights(sum(sizes), exponent, largest=sum(sizes) ** 0.5, seed=key)
    return sample_dcsbm(sizes, p_in, p_out, weights=weights, clip=True, seed=key)
